//! A tensor's elements: its last two axes, at one index along each of the others. Only those that
//! show are read.

use std::ops::Range;
use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{Origin, ShownTensor};
use crate::app::tui::component::{Context, Handled};
use crate::app::tui::keys::{Action, Binding, Command, bind};
use crate::app::tui::runtime::{Job, JobResult, Worker};
use crate::app::tui::session::OpenModel;
use crate::app::tui::widgets::area::inside;
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::panel::{Labels, Panel, lines, select};
use crate::app::tui::widgets::theme::DIM;
use crate::base::error::Result;
use crate::base::text::{clip, pad, rounded};
use crate::inspect::dequantise::Numbers;
use crate::ir::{Model, ValueId};
use crate::weights::{Array, Element, TensorRef};

const CELL_WIDTH: usize = 11;
const INDEX_WIDTH: usize = 7;
/// Narrower rows are read in one go, since a typed field can only be read from its start.
const MAX_SPANNED_ROW: u64 = 8192;

#[derive(Clone, Copy)]
enum GridAction {
    ScrollFar(isize),
    NextSlice(isize),
    NextAxis,
}

pub const SCROLL: Binding = bind(
    &[("h", &Action::Sideways(-1)), ("l", &Action::Sideways(1))],
    "Scroll the grid sideways",
)
.hint("columns");
pub const SCROLL_FAR: Binding = bind(
    &[
        ("H", &GridAction::ScrollFar(-1)),
        ("L", &GridAction::ScrollFar(1)),
    ],
    "The same, faster",
);
pub const SLICE: Binding = bind(
    &[
        ("+", &GridAction::NextSlice(1)),
        ("-", &GridAction::NextSlice(-1)),
    ],
    "Next and previous slice",
)
.hint("slice");
pub const AXIS: Binding = bind(
    &[("x", &GridAction::NextAxis)],
    "Choose the axis to slice along",
)
.hint("axis");

/// A place along an axis.
#[derive(Clone, Copy)]
struct Index {
    at: u64,
    size: u64,
}

impl Index {
    fn step(&mut self, by: isize) {
        let last = self.size.saturating_sub(1);
        self.at = self.at.saturating_add_signed(by as i64).min(last);
    }
}

pub struct Grid {
    weight: ValueId,
    dims: Vec<i64>,
    slice: Vec<Index>,
    /// The axis of `slice` that the keys step along.
    axis: usize,
    row_count: u64,
    cursor: Cursor,
    first_column: Index,
    asked: Option<Window>,
    cells: Option<Cells>,
}

/// One line of the pane is the header.
fn height(area: Rect) -> usize {
    usize::from(inside(area).height).saturating_sub(1).max(1)
}

impl Grid {
    /// A vector is one column.
    pub fn new(weight: ValueId, dims: &[i64]) -> Self {
        let start = |size: Option<i64>| Index {
            at: 0,
            size: size.unwrap_or(1).max(0) as u64,
        };
        let mut sizes = dims.to_vec();
        let columns = if sizes.len() > 1 { sizes.pop() } else { None };
        Self {
            weight,
            dims: dims.to_vec(),
            row_count: start(sizes.pop()).size,
            slice: sizes.into_iter().map(|size| start(Some(size))).collect(),
            axis: 0,
            cursor: Cursor::default(),
            first_column: start(columns),
            asked: None,
            cells: None,
        }
    }

    pub fn is_of(&self, weight: ValueId, dims: &[i64]) -> bool {
        self.weight == weight && self.dims == dims
    }

    pub fn go(&mut self, motion: Motion, area: Rect) {
        let motion = match motion {
            Motion::Click(line) => Motion::Click(line.saturating_sub(1)),
            motion => motion,
        };
        self.cursor
            .go(motion, self.row_count as usize, height(area));
    }

    pub fn act(&mut self, command: Command) -> Handled {
        let stride = (self.first_column.size as isize / 20).max(1);
        match (command.get(), command.get()) {
            (Some(GridAction::ScrollFar(by)), _) => self.first_column.step(by * stride),
            (Some(GridAction::NextSlice(by)), _) => {
                if let Some(index) = self.slice.get_mut(self.axis) {
                    index.step(by);
                }
            }
            (Some(GridAction::NextAxis), _) => {
                self.axis = (self.axis + 1) % self.slice.len().max(1)
            }
            (_, Some(Action::Sideways(by))) => self.first_column.step(by),
            _ => return Handled::No,
        }
        Handled::Yes
    }

    /// `array` has the elements, unless the tensor is a weight.
    pub fn read_visible(
        &mut self,
        array: Option<&Array>,
        shown: ShownTensor,
        area: Rect,
        cx: &mut Context<'_>,
    ) {
        let (first, row_len) = (self.first_column.at, self.first_column.size);
        let slices_before = self.slice.iter().fold(0_u64, |before, index| {
            before.saturating_mul(index.size).saturating_add(index.at)
        });
        let rows = self.cursor.window(self.row_count as usize, height(area));
        let columns = usize::from(inside(area).width).saturating_sub(INDEX_WIDTH) / CELL_WIDTH;
        let window = Window {
            shown,
            start: slices_before
                .saturating_mul(self.row_count)
                .saturating_mul(row_len),
            row_len,
            rows: rows.start as u64..rows.end as u64,
            columns: first..row_len.min(first + columns.max(1) as u64),
        };
        if self.asked.as_ref() != Some(&window) {
            self.asked = Some(window.clone());
            let (opened, array) = (cx.session().opened().clone(), array.cloned());
            cx.run(ReadCells {
                opened,
                array,
                window,
            });
        }
    }

    pub fn receive(&mut self, result: &mut JobResult) {
        let origin = self.asked.as_ref().map(|asked| asked.shown.origin);
        if let Some(cells) =
            result.take_if(|cells: &Cells| Some(cells.window.shown.origin) == origin)
        {
            self.cells = Some(cells);
        }
    }

    fn title(&self) -> String {
        let index = |(axis, index): (usize, &Index)| {
            if axis == self.axis {
                format!("‹{}›", index.at)
            } else {
                index.at.to_string()
            }
        };
        let mut indices: Vec<_> = self.slice.iter().enumerate().map(index).collect();
        indices.resize(self.dims.len(), ":".into());
        format!("Values [{}]", indices.join(", "))
    }

    pub fn draw(&self, frame: &mut Frame<'_>, panel: Panel, shown: ShownTensor) {
        let row_count = self.row_count as usize;
        let note = self.cursor.position(row_count, height(panel.area));
        let room = panel.frame(frame, Labels::new(&self.title(), &note));
        let (window, rows) = match &self.cells {
            Some(Cells { window, rows }) if window.shown == shown => (window, rows),
            _ => return,
        };
        let index = |text: String| Span::styled(format!("{text:>0$} ", INDEX_WIDTH - 1), DIM);
        let mut header = Line::from(index(String::new()));
        if self.dims.len() > 1 {
            let heading = |column| Span::styled(format!("{column:>CELL_WIDTH$}"), DIM);
            header.extend(window.columns.clone().map(heading));
        }
        // A lone column may take the whole line.
        let longest = if window.row_len == 1 {
            panel.width()
        } else {
            CELL_WIDTH - 1
        };
        let body = window.rows.clone().zip(rows).map(|(row, elements)| {
            let cells = elements.iter().map(|element| cell_text(element, longest));
            index(row.to_string()) + Span::raw(cells.collect::<String>())
        });
        lines(frame, room, std::iter::once(header).chain(body));

        let line = (self.cursor.index as u64).checked_sub(window.rows.start);
        if panel.focused
            && self.row_count > 0
            && let Some(line) = line
        {
            select(frame, room, line as usize + 1);
        }
    }
}

fn cell_text(element: &Element, longest: usize) -> String {
    let text = match *element {
        Element::Float(number) => rounded(number.into(), 4),
        Element::Double(number) => rounded(number, 4),
        _ => clip(&element.to_string(), longest),
    };
    pad(&format!("{text:>CELL_WIDTH$}"), CELL_WIDTH)
}

#[derive(Clone, PartialEq)]
struct Window {
    shown: ShownTensor,
    /// The position of the slice's first element.
    start: u64,
    row_len: u64,
    rows: Range<u64>,
    columns: Range<u64>,
}

impl Window {
    fn row_start(&self, row: u64) -> u64 {
        self.start.saturating_add(row.saturating_mul(self.row_len))
    }

    fn read(&self, tensor: TensorRef<'_>, model: &Model) -> Result<Vec<Vec<Element>>> {
        let real = self.shown.dequantiser(model)?;
        let numbers = Numbers::of(tensor, real.as_ref());
        let span = self.row_start(self.rows.start)..self.row_start(self.rows.end);
        let spanned = (self.row_len <= MAX_SPANNED_ROW)
            .then(|| numbers.elements(span.clone()))
            .transpose()?;
        let len = self.columns.end - self.columns.start;
        let row = |row: u64| {
            let first = self.row_start(row).saturating_add(self.columns.start);
            Ok(match &spanned {
                Some(all) => {
                    let rest = all.iter().skip((first - span.start) as usize);
                    rest.take(len as usize).cloned().collect()
                }
                None => numbers.elements(first..first.saturating_add(len))?,
            })
        };
        self.rows.clone().map(row).collect()
    }
}

struct ReadCells {
    opened: Arc<OpenModel>,
    array: Option<Array>,
    window: Window,
}

struct Cells {
    window: Window,
    rows: Vec<Vec<Element>>,
}

impl Job for ReadCells {
    type Output = Cells;

    /// The statistics pane says why a weight cannot be read.
    fn perform(self, _: &Worker<'_, Cells>) -> Option<Cells> {
        let model = self.opened.model();
        let window = self.window;
        let tensor = match &self.array {
            Some(array) => TensorRef::Array(array),
            None => window.shown.tensor(model)?.into(),
        };
        let rows = window.read(tensor, model).ok()?;
        Some(Cells { window, rows })
    }

    fn queue_id(&self) -> usize {
        (self.window.shown.origin != Origin::Weight).into()
    }
}
