//! What the selection is, what it reads and what it writes.

use hashbrown::HashSet;
use ratatui::Frame;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use super::costs::CostTable;
use super::{GraphTab, origin};
use crate::app::tui::keys::{self, Action};
use crate::app::tui::session::Session;
use crate::app::tui::widgets::cells::cell;
use crate::app::tui::widgets::panel::{Panel, wrapped};
use crate::app::tui::widgets::theme::{self, ACCENT, DIM, ERROR, PLAIN, STRONG, WARNING};
use crate::base::text::{byte_size, clip, clip_start, counted, grouped, join, magnitude, width};
use crate::inspect::caption::Captions;
use crate::inspect::cost::Figures;
use crate::inspect::outline::{Chain, Outline, Place, Repeats, Section, Side};
use crate::inspect::structure;
use crate::inspect::summary::{list_text, metadata_text, storage_text};
use crate::ir::{Graph, Model, Node, Value, ValueKind, domain_text};

/// The rows are made anew for each frame, so their number is bounded.
const MAX_ROWS: usize = 3000;
/// A peak with more `max` terms takes several lines, and tells nothing at a glance.
const MAX_PEAK_CHOICES: usize = 1;
const MAX_PROBLEMS: usize = 20;
const SHOWN_ELEMENTS: usize = 8;
const INDENT: usize = 4;

pub struct PortRow {
    line: Line<'static>,
    /// Where Enter goes.
    pub target: Option<Place>,
    /// The name or the shape that the row shows.
    pub copied: Option<String>,
}

pub fn draw(frame: &mut Frame<'_>, panel: Panel, tab: &GraphTab, session: &Session) {
    let rows = rows(tab, session, panel.width());
    let mut title = title(tab.tree.place(), session.model());
    // A low pane has no line left for the result.
    if panel.height() < 4
        && let Some(result) = tab.tree.place().values(session.model()).next()
    {
        title.truncate(title.find(',').unwrap_or(title.len()));
        let captions = session.captions(tab.tree.outline());
        title += &format!(" → {}", captions.type_text(result));
    }
    panel.list(frame, &title, tab.ports, rows.len(), |row| {
        rows[row].line.clone()
    });
}

fn title(place: Place, model: &Model) -> String {
    match place {
        Place::Node(id) => node_title(model.node(id)),
        Place::Input(_) => "Input".into(),
        Place::Output(_) => "Output".into(),
        Place::Initializer(_) => "Initializer".into(),
        Place::Scope { .. } => "Scope".into(),
        Place::Repeats(_) => "Repeats".into(),
        Place::Chain(_) => "Chain".into(),
        Place::Group(Side::Inputs, _) => "Inputs".into(),
        Place::Group(Side::Outputs, _) => "Outputs".into(),
        Place::Graph(_) => "Subgraph".into(),
        Place::Function(_) => "Function".into(),
        Place::Section(..) | Place::Metadata(_) => "Model".into(),
    }
}

fn node_title(node: Node<'_>) -> String {
    if node.function().is_some() {
        let key = keys::name(Action::Accept);
        return format!("{}, a function ({key} opens it)", node.op_type());
    }
    let operator = node.operator();
    let domain = operator.dialect.unwrap_or(domain_text(node.domain()));
    let signature = operator.signature.as_ref();
    match signature.map(|it| it.since_version).or(node.opset()) {
        Some(version @ 1..) => format!("{}, {domain} v{version}", node.op_type()),
        _ => format!("{}, {domain}", node.op_type()),
    }
}

pub fn rows(tab: &GraphTab, session: &Session, width: usize) -> Vec<PortRow> {
    let model = session.model();
    let outline = tab.tree.outline();
    let item = tab.tree.selected();
    let place = tab.tree.place();
    let counted = tab.costs.of(tab.tree.outline());
    let is_section = matches!(place, Place::Section(..));

    let mut builder = PortsBuilder {
        session,
        width,
        rows: Vec::new(),
    };
    if !is_section {
        builder.text(&outline.full_name(item, model), 0, STRONG);
    }
    for problem in tab.problem_marks.at(item).take(MAX_PROBLEMS) {
        let style = theme::severity(problem.severity()).remove_modifier(Modifier::BOLD);
        builder.text(&format!("! {}", problem.message()), 0, style);
    }
    for phrase in origin::of(item, session.captions(outline)) {
        builder.text(&phrase.text, 0, theme::tone(phrase.tone));
    }
    match place {
        Place::Node(id) => builder.node(model.node(id)),
        Place::Input(value) | Place::Initializer(value) | Place::Output(value) => {
            builder.value(model.value(value))
        }
        Place::Graph(graph) => builder.graph(model.graph(graph)),
        Place::Function(function) => builder.graph(model.function(function).body()),
        Place::Metadata(index) => builder.text(&metadata_text(model, index), 0, PLAIN),
        Place::Scope { last, .. }
        | Place::Repeats(Repeats { last, .. })
        | Place::Chain(Chain { last, .. }) => builder.ending(model.node(last)),
        Place::Group(side, index) => {
            builder.group(side, outline.group(side, index), session.captions(outline))
        }
        Place::Section(Section::Inputs | Section::Outputs, _) => builder.graph(model.main_graph()),
        Place::Section(..) => builder.totals(outline, tab.headline.facts(), counted),
    }
    if !is_section
        && let Some(counted) = counted
        && let Some(figures) = counted.items[item]
    {
        builder.cost(figures, counted);
    }
    if builder.rows.len() >= MAX_ROWS {
        builder.text("… and more; `onnxtui nodes` lists all", 0, DIM);
    }
    builder.rows
}

struct PortsBuilder<'s> {
    session: &'s Session,
    width: usize,
    rows: Vec<PortRow>,
}

impl PortsBuilder<'_> {
    fn push(&mut self, line: Line<'static>, target: Option<Place>, copied: Option<String>) {
        self.rows.push(PortRow {
            line,
            target,
            copied,
        });
    }

    fn text(&mut self, text: &str, indent: usize, style: Style) {
        wrapped(text, indent, self.width, style).for_each(|line| self.push(line, None, None));
    }

    fn link(&mut self, arrow: &str, node: Node<'_>) {
        let label = clip_start(node.label(), self.width.saturating_sub(INDENT + 2));
        let arrow = Span::styled(format!("    {arrow} "), DIM);
        let line = arrow + Span::styled(label, theme::family(node.op().family));
        self.push(line, Some(Place::Node(node.id())), None);
    }

    fn typed(&mut self, value: Value<'_>, target: Option<Place>) {
        let shapes = self.session.shapes();
        let mut text = shapes.type_text(value);
        let inference = self.session.model().inference();
        if let Some(around) = shapes.around(value)
            && let Some(elements) = around.known_elements(inference, value)
        {
            let list = list_text(elements.iter(), elements.len(), SHOWN_ELEMENTS);
            text += &format!(" = {list}");
        }
        for line in wrapped(&text, INDENT, self.width, PLAIN) {
            self.push(line, target, shapes.literal(value));
        }
    }

    fn port(&mut self, side: Side, port: Option<&str>, value: Value<'_>, target: Option<Place>) {
        if self.rows.len() >= MAX_ROWS {
            return;
        }
        let port = port.map(|port| clip(port, 16) + " ").unwrap_or_default();
        let kind = match value.kind() {
            ValueKind::NodeOutput if side == Side::Outputs || self.width < 40 => Span::default(),
            ValueKind::Unknown => Span::styled("undefined ", ERROR),
            kind => Span::styled(kind.name().replace('_', " ") + " ", DIM),
        };
        let taken = INDENT + width(&port) + kind.width();
        let name = clip_start(value.name(), self.width.saturating_sub(taken));
        let side = Span::styled(if side == Side::Inputs { "in  " } else { "out " }, DIM);
        let line = side + Span::styled(port, ACCENT) + kind + Span::raw(name);
        let is_given = !value.is_skipped();
        self.push(line, target, is_given.then(|| value.name().into()));
        if is_given {
            self.typed(value, target);
        }
    }

    fn input(&mut self, port: Option<&str>, value: Value<'_>) {
        self.port(Side::Inputs, port, value, Place::definition(value));
    }

    fn consumers(&mut self, value: Value<'_>) {
        let room = MAX_ROWS.saturating_sub(self.rows.len());
        for (node, _) in value.consumers().take(room) {
            self.link("→", node);
        }
        if value.is_output() && !value.is_skipped() {
            let line = Span::styled("    → graph output", DIM).into();
            self.push(line, Some(Place::Output(value.id())), None);
        }
    }

    fn node(&mut self, node: Node<'_>) {
        if let Some(kernel) = node.kernel() {
            self.text(&format!("kernel: {kernel}"), 0, DIM);
        }
        for port in node.inputs() {
            self.input(port.name(), port.value());
        }
        let mut listed = HashSet::new();
        let captures = node.subgraphs().flat_map(Graph::captures);
        for value in captures.filter(|value| listed.insert(value.id())) {
            self.input(Some("captured"), value);
        }
        for port in node.outputs() {
            let first_reader = port.value().consumers().next();
            let first_reader = first_reader.map(|(reader, _)| Place::Node(reader.id()));
            self.port(Side::Outputs, port.name(), port.value(), first_reader);
            self.consumers(port.value());
        }
    }

    fn value(&mut self, value: Value<'_>) {
        self.text(&value.kind().name().replace('_', " "), INDENT, DIM);
        self.typed(value, None);
        let found = self.session.shapes().type_of(value);
        if let Some(declared) = value.declared_type().filter(|&declared| *declared != found) {
            self.text(&format!("the file declares {declared}"), INDENT, DIM);
        }
        if let Some(tensor) = value.tensor() {
            self.text(&storage_text(tensor), INDENT, DIM);
        }
        if let Some((node, _)) = value.producer() {
            self.link("←", node);
        }
        self.consumers(value);
    }

    fn graph(&mut self, graph: Graph<'_>) {
        for value in graph.inputs() {
            self.input(None, value);
        }
        for value in graph.captures() {
            self.input(Some("captured"), value);
        }
        for value in graph.outputs() {
            self.port(Side::Outputs, None, value, Place::definition(value));
        }
    }

    fn group(&mut self, side: Side, group: &structure::Group, captions: Captions<'_>) {
        let mut text = counted(group.members.len(), "value");
        if let Some(size) = captions.total_size(group) {
            text += &format!(", {size} in all");
        }
        self.text(&text, 0, PLAIN);
        for &member in group.members.iter().take(MAX_ROWS) {
            let value = captions.model.value(member);
            self.port(side, None, value, Some(side.place(member)));
        }
    }

    fn ending(&mut self, last: Node<'_>) {
        self.text("it ends with", 0, DIM);
        self.link("→", last);
        for value in last.writes() {
            self.typed(value, None);
        }
    }

    fn cost(&mut self, figures: Figures, counted: &CostTable) {
        if figures.parameters > 0 {
            let (count, bytes) = (grouped(figures.parameters), byte_size(figures.bytes));
            self.text(&format!("params {count} ({bytes})"), 0, DIM);
        }
        if !figures.macs.is_nothing() {
            let macs = figures.macs.words(|macs| counted.table.count_text(macs));
            self.text(&format!("MACs {macs}"), 0, DIM);
        }
    }

    fn totals(&mut self, outline: &Outline, headline: &[String], costs: Option<&CostTable>) {
        let totals = self.session.opened().totals();
        let aliases = self.session.opened().aliases();
        let nodes = counted(totals.nodes, "node");
        let (count, bytes) = (magnitude(totals.parameters), byte_size(totals.bytes));
        if totals.has_trees {
            self.text(&nodes, 0, STRONG);
        } else {
            self.text(&format!("{nodes}, {count} parameters, {bytes}"), 0, STRONG);
        }
        if !headline.is_empty() {
            self.text(&join(headline, ", "), 0, PLAIN);
        }
        let Some(costs) = costs else { return };
        if totals.has_trees {
            return self.operators(costs);
        }
        if let Some(figures) = costs.items[outline.main()] {
            let macs = figures.macs.words(|macs| aliases.brief(&costs.table, macs));
            self.text(&format!("MACs {macs}"), 0, PLAIN);
        }
        let mut peak = aliases.shorten(&costs.peak_text);
        if peak.matches("max(").count() > MAX_PEAK_CHOICES {
            let key = keys::name(Action::SetAxes);
            peak = format!("depend on the axes. Press {key} to set them.");
        }
        self.text(&format!("peak activations {peak}"), 0, PLAIN);
        if !costs.uncounted.is_empty() {
            self.text(&format!("not counted: {}", costs.uncounted), 0, WARNING);
        }
        self.operators(costs);
    }

    fn operators(&mut self, costs: &CostTable) {
        let name_width = self.width.saturating_sub(26).clamp(10, 24);
        let header = format!("{:name_width$}{:>7}{:>7} MACs", "", "nodes", "params");
        self.push(Span::styled(header, DIM).into(), None, None);
        let aliases = self.session.opened().aliases();
        for group in costs.operators.iter().take(MAX_ROWS) {
            let figures = group.figures;
            let macs = figures.macs.brief(|macs| aliases.brief(&costs.table, macs));
            let macs = clip(&macs, self.width.saturating_sub(name_width + 15));
            let (nodes, parameters) = (grouped(group.nodes), magnitude(figures.parameters));
            let name = cell(&group.name, name_width, theme::family(group.family));
            let numbers = Span::raw(format!("{nodes:>7}{parameters:>7} {macs}"));
            self.push(name + numbers, None, None);
        }
    }
}
