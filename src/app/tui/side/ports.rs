//! What the selection is, what it reads and what it writes.

use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use super::wrapped;
use crate::app::tui::navigate::{definition, node_row};
use crate::app::tui::state::Explorer;
use crate::app::tui::theme::{self, ACCENT, DIM, PLAIN, STRONG};
use crate::base::text::{byte_size, clip, clip_start, counted, grouped, magnitude, width};
use crate::inspect::outline::{Kind, Section};
use crate::ir::{Graph, Node, Size, Value, ValueKind};

/// The rows are made anew for each frame, so their number is bounded.
const MAX_ROWS: usize = 3000;

pub struct PortRow {
    pub line: Line<'static>,
    /// Where Enter goes.
    pub target: Option<Kind>,
    /// The name or the shape that the row shows.
    pub copied: Option<String>,
}

struct Rows<'e> {
    explorer: &'e Explorer,
    width: usize,
    rows: Vec<PortRow>,
}

impl Explorer {
    pub fn port_rows(&self, width: usize) -> Vec<PortRow> {
        let model = self.model();
        let kind = self.tree.kind();
        let mut rows = Rows {
            explorer: self,
            width,
            rows: Vec::new(),
        };
        if !matches!(kind, Kind::Section(..)) {
            rows.text(&self.full_name(kind), 0, STRONG, None);
        }
        for problem in self.findings.at(self.tree.selected()).take(20) {
            rows.text(
                &format!("! {}", problem.message()),
                0,
                theme::severity(problem.severity()).remove_modifier(Modifier::BOLD),
                None,
            );
        }
        match kind {
            Kind::Node { id, .. } => rows.node(model.node(id)),
            Kind::Input(value) | Kind::Initializer(value) | Kind::Output(value) => {
                rows.value(model.value(value));
            }
            Kind::Graph(graph) => rows.graph(model.graph(graph)),
            Kind::Function(function) => rows.graph(model.function(function).body()),
            Kind::Metadata(index) => rows.text(&self.metadata_text(index), 0, PLAIN, None),
            Kind::Scope { last, nodes, .. } => {
                rows.text(
                    &format!("{}, ending with", counted(nodes as usize, "node")),
                    0,
                    DIM,
                    None,
                );
                rows.link("→", model.node(last));
                for value in model.node(last).writes() {
                    rows.typed(value, None);
                }
            }
            Kind::Section(Section::Inputs | Section::Outputs, _) => rows.graph(model.main_graph()),
            Kind::Section(..) => {
                let totals = &self.opened.totals;
                rows.text(
                    &format!(
                        "{}, {} parameters, {}",
                        counted(totals.nodes, "node"),
                        magnitude(totals.parameters),
                        byte_size(totals.bytes)
                    ),
                    0,
                    STRONG,
                    None,
                );
                rows.model_cost();
            }
        }
        if !matches!(kind, Kind::Section(..)) {
            rows.cost();
        }
        if rows.rows.len() >= MAX_ROWS {
            rows.text("… and more; `onnxtui nodes` lists all", 0, DIM, None);
        }
        rows.rows
    }

    /// A value's type, with a note if it is the file's word or lies behind a conflict.
    pub fn type_text(&self, value: Value<'_>) -> String {
        let found = self.type_of(value);
        let fact = self.shapes_for(value).map(|shapes| shapes.fact(value));
        match fact {
            Some(fact) if fact.declared => format!("{found} declared"),
            Some(fact)
                if fact.lineage.failed
                    && found
                        .shape()
                        .is_none_or(|shape| shape.contains(&Size::Unknown)) =>
            {
                format!(
                    "{} blocked",
                    found.dtype().map_or("?", |dtype| dtype.short_name())
                )
            }
            _ => found.to_string(),
        }
    }
}

impl Rows<'_> {
    fn has_room(&self) -> bool {
        self.rows.len() < MAX_ROWS
    }

    fn push(&mut self, spans: Vec<Span<'static>>, target: Option<Kind>) {
        self.rows.push(PortRow {
            line: spans.into(),
            target,
            copied: None,
        });
    }

    fn text(&mut self, text: &str, indent: usize, style: Style, target: Option<Kind>) {
        self.rows.extend(
            wrapped(text, indent, self.width, style).map(|line| PortRow {
                line,
                target,
                copied: None,
            }),
        );
    }

    /// Makes the rows from `first` on copy `text`.
    fn offer(&mut self, first: usize, text: Option<String>) {
        for row in &mut self.rows[first..] {
            row.copied.clone_from(&text);
        }
    }

    fn link(&mut self, arrow: &str, node: Node<'_>) {
        let label = clip_start(node.label(), self.width.saturating_sub(6));
        self.push(
            vec![
                Span::styled(format!("    {arrow} "), DIM),
                Span::styled(label, theme::operator(node.op_type())),
            ],
            Some(node_row(node)),
        );
    }

    fn typed(&mut self, value: Value<'_>, target: Option<Kind>) {
        let mut text = self.explorer.type_text(value);
        if let Some(folded) = self
            .explorer
            .shapes_for(value)
            .and_then(|shapes| shapes.known_elements(self.explorer.model().inference(), value))
        {
            text = format!(
                "{text} = {}",
                crate::inspect::summary::list_text(folded.iter(), folded.len(), 8)
            );
        }
        let first = self.rows.len();
        self.text(&text, 4, PLAIN, target);
        self.offer(first, self.explorer.shape_literal(value));
    }

    fn port(&mut self, side: &str, port: Option<&str>, value: Value<'_>, target: Option<Kind>) {
        if !self.has_room() {
            return;
        }
        let port = port.map(|port| clip(port, 16) + " ").unwrap_or_default();
        let kind = match value.kind() {
            ValueKind::NodeOutput if side == "out" || self.width < 40 => String::new(),
            ValueKind::Unknown => "undefined ".into(),
            kind => kind.name().replace('_', " ") + " ",
        };
        let name = clip_start(
            value.name(),
            self.width.saturating_sub(4 + width(&port) + kind.len()),
        );
        let kind_style = if value.kind() == ValueKind::Unknown {
            theme::ERROR
        } else {
            DIM
        };
        self.push(
            vec![
                Span::styled(format!("{side:<4}"), DIM),
                Span::styled(port, ACCENT),
                Span::styled(kind, kind_style),
                Span::raw(name),
            ],
            target,
        );
        if !value.is_skipped() {
            self.offer(self.rows.len() - 1, Some(value.name().into()));
            self.typed(value, target);
        }
    }

    fn consumers(&mut self, value: Value<'_>) {
        for (node, _) in value
            .consumers()
            .take(MAX_ROWS.saturating_sub(self.rows.len()))
        {
            self.link("→", node);
        }
        if value.is_output() && !value.is_skipped() {
            self.push(
                vec![Span::styled("    → graph output", DIM)],
                Some(Kind::Output(value.id())),
            );
        }
    }

    fn node(&mut self, node: Node<'_>) {
        if let Some(kernel) = node.kernel() {
            self.text(&format!("kernel: {kernel}"), 0, DIM, None);
        }
        for port in node.inputs() {
            self.port("in", port.name(), port.value(), definition(port.value()));
        }
        let mut listed = hashbrown::HashSet::new();
        for value in node
            .subgraphs()
            .flat_map(Graph::captures)
            .filter(|value| listed.insert(value.id()))
        {
            self.port("in", Some("captured"), value, definition(value));
        }
        for port in node.outputs() {
            self.port(
                "out",
                port.name(),
                port.value(),
                port.value()
                    .consumers()
                    .next()
                    .map(|(reader, _)| node_row(reader)),
            );
            self.consumers(port.value());
        }
    }

    fn value(&mut self, value: Value<'_>) {
        self.text(&value.kind().name().replace('_', " "), 4, DIM, None);
        self.typed(value, None);
        if let Some(declared) = value
            .declared_type()
            .filter(|&declared| *declared != self.explorer.type_of(value))
        {
            self.text(&format!("the file declares {declared}"), 4, DIM, None);
        }
        if let Some(tensor) = value.tensor() {
            self.text(&crate::inspect::summary::storage_text(tensor), 4, DIM, None);
        }
        if let Some((node, _)) = value.producer() {
            self.link("←", node);
        }
        self.consumers(value);
    }

    fn cost(&mut self) {
        let Some((costs, of)) = self.explorer.cost_of(self.explorer.tree.selected()) else {
            return;
        };
        if of.parameters > 0 {
            self.text(
                &format!(
                    "params {} ({})",
                    grouped(of.parameters),
                    byte_size(of.bytes)
                ),
                0,
                DIM,
                None,
            );
        }
        if of.macs != 0 {
            self.text(
                &format!("MACs {}", costs.table.count_text(of.macs)),
                0,
                DIM,
                None,
            );
        }
    }

    fn model_cost(&mut self) {
        let Some(costs) = &self.explorer.costs else {
            return;
        };
        let total = self
            .explorer
            .tree
            .outline
            .items
            .iter()
            .position(|item| matches!(item.kind, Kind::Section(Section::Nodes, _)))
            .and_then(|item| self.explorer.cost_of(item));
        if let Some((_, of)) = total {
            self.text(
                &format!("MACs {}", costs.table.magnitude_text(of.macs)),
                0,
                PLAIN,
                None,
            );
        }
        self.text(&format!("peak activations {}", costs.peak), 0, PLAIN, None);
        if !costs.uncounted.is_empty() {
            self.text(
                &format!("not counted: {}", costs.uncounted),
                0,
                theme::WARNING,
                None,
            );
        }
        let name_width = self.width.saturating_sub(22).min(24);
        self.push(
            vec![Span::styled(
                format!("{:name_width$}{:>7}{:>7} MACs", "", "nodes", "params"),
                DIM,
            )],
            None,
        );
        for (op, nodes, of) in costs.operators.iter().take(MAX_ROWS) {
            let figures = format!(
                "{:>7}{:>7} {}",
                grouped(nodes),
                magnitude(of.parameters),
                clip(&costs.table.magnitude_text(of.macs), self.width)
            );
            self.push(
                vec![
                    Span::styled(
                        crate::base::text::pad(&clip(op, name_width), name_width),
                        theme::operator(op),
                    ),
                    Span::raw(figures),
                ],
                None,
            );
        }
    }

    fn graph(&mut self, graph: Graph<'_>) {
        for value in graph.inputs() {
            self.port("in", None, value, definition(value));
        }
        for value in graph.captures() {
            self.port("in", Some("captured"), value, definition(value));
        }
        for value in graph.outputs() {
            self.port("out", None, value, definition(value));
        }
    }
}
