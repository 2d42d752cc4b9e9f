//! One slice of a tensor, as numbers or as a heat map. Only the elements that show are read.

use std::ops::Range;
use std::sync::Arc;

use image::RgbImage;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::heat::HeatMap;
use super::slice::{Channels, Index, Plane, Slice};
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
use crate::ir::ValueId;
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
    HeatMap,
    ChannelsLast,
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

pub const HEAT_MAP: Binding = bind(
    &[("m", &GridAction::HeatMap)],
    "Switch between numbers and a heat map",
)
.hint("map");
pub const CHANNELS_LAST: Binding = bind(
    &[("M", &GridAction::ChannelsLast)],
    "Slice along the last axis, as for NHWC, or along the first ones",
);

/// How slices show. It outlasts the tensor, so that one can step through a network's maps.
#[derive(Clone, Copy, Default)]
pub struct Look {
    pub is_heat_map: bool,
    channels: Channels,
}

impl Look {
    pub fn act(&mut self, command: Command) -> Handled {
        match (command.get(), self.channels) {
            (Some(GridAction::HeatMap), _) => self.is_heat_map = !self.is_heat_map,
            (Some(GridAction::ChannelsLast), Channels::First) => self.channels = Channels::Last,
            (Some(GridAction::ChannelsLast), Channels::Last) => self.channels = Channels::First,
            _ => return Handled::No,
        }
        Handled::Yes
    }
}

pub struct Grid {
    weight: ValueId,
    dims: Vec<i64>,
    look: Look,
    slice: Slice,
    /// What the tensor was made of, which then stands for its heat map.
    pub picture: Option<Arc<RgbImage>>,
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
    pub fn new(weight: ValueId, dims: &[i64]) -> Self {
        let slice = Slice::new(dims, Channels::First);
        Self {
            weight,
            dims: dims.to_vec(),
            look: Look::default(),
            first_column: Index::start(slice.plane().columns),
            slice,
            picture: None,
            cursor: Cursor::default(),
            asked: None,
            cells: None,
        }
    }

    pub fn set_look(&mut self, look: Look) {
        if std::mem::replace(&mut self.look, look).channels != look.channels {
            self.slice = Slice::new(&self.dims, look.channels);
            self.first_column = Index::start(self.slice.plane().columns);
            self.cursor = Cursor::default();
        }
    }

    fn row_count(&self) -> usize {
        self.slice.plane().rows as usize
    }

    pub fn is_of(&self, weight: ValueId, dims: &[i64]) -> bool {
        self.weight == weight && self.dims == dims
    }

    pub fn go(&mut self, motion: Motion, area: Rect) {
        let motion = match motion {
            Motion::Click(line) => Motion::Click(line.saturating_sub(1)),
            motion => motion,
        };
        self.cursor.go(motion, self.row_count(), height(area));
    }

    pub fn act(&mut self, command: Command) -> Handled {
        let stride = (self.first_column.size as isize / 20).max(1);
        match (command.get(), command.get()) {
            (Some(GridAction::ScrollFar(by)), _) => self.first_column.step(by * stride),
            (Some(GridAction::NextSlice(by)), _) => self.slice.step(by),
            (Some(GridAction::NextAxis), _) => self.slice.next_axis(),
            (_, Some(Action::Sideways(by))) if self.look.is_heat_map => self.slice.step(by),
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
        let rows = self.cursor.window(self.row_count(), height(area));
        let columns = usize::from(inside(area).width).saturating_sub(INDEX_WIDTH) / CELL_WIDTH;
        let window = Window {
            shown,
            plane: self.slice.plane(),
            map_room: self.look.is_heat_map.then(|| inside(area)),
            rows: rows.start as u64..rows.end as u64,
            columns: first..row_len.min(first + columns.max(1) as u64),
        };
        if self.asked.as_ref() != Some(&window) {
            self.asked = Some(window.clone());
            let (opened, array) = (cx.session().opened().clone(), array.cloned());
            cx.run(ReadCells {
                opened,
                array,
                picture: self.picture.clone(),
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

    pub fn draw(&self, frame: &mut Frame<'_>, panel: Panel, shown: ShownTensor) {
        let row_count = self.row_count();
        let cells = self
            .cells
            .as_ref()
            .filter(|cells| cells.window.shown == shown);
        let title = format!("Values {}", self.slice);
        if let Some(Cells {
            content: Content::Map(map),
            ..
        }) = cells
        {
            let title = if self.picture.is_some() {
                "Picture"
            } else {
                &title
            };
            let room = panel.frame(frame, Labels::new(title, &map.legend));
            return map.raster.draw(frame.buffer_mut(), room);
        }
        let note = self.cursor.position(row_count, height(panel.area));
        let room = panel.frame(frame, Labels::new(&title, &note));
        let Some(Cells {
            window,
            content: Content::Rows(rows),
        }) = cells
        else {
            return;
        };
        let index = |text: String| Span::styled(format!("{text:>0$} ", INDEX_WIDTH - 1), DIM);
        let mut header = Line::from(index(String::new()));
        if self.dims.len() > 1 {
            let heading = |column| Span::styled(format!("{column:>CELL_WIDTH$}"), DIM);
            header.extend(window.columns.clone().map(heading));
        }
        // A lone column may take the whole line.
        let longest = if window.plane.columns == 1 {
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
            && row_count > 0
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
    plane: Plane,
    /// Given for a heat map, which shows the whole slice.
    map_room: Option<Rect>,
    rows: Range<u64>,
    columns: Range<u64>,
}

impl Window {
    fn rows(&self, numbers: Numbers<'_>) -> Result<Vec<Vec<Element>>> {
        let plane = self.plane;
        let count = (self.rows.end - self.rows.start).saturating_mul(plane.columns);
        let span = plane.span(self.rows.start, 0, count);
        let spanned = (plane.columns.saturating_mul(plane.stride) <= MAX_SPANNED_ROW)
            .then(|| numbers.elements(span.clone()))
            .transpose()?;
        let len = self.columns.end - self.columns.start;
        let row = |row: u64| {
            let positions = self
                .columns
                .clone()
                .map(|column| plane.position(row, column));
            match &spanned {
                Some(all) => {
                    let elements = positions.filter_map(|at| all.get((at - span.start) as usize));
                    Ok(elements.cloned().collect())
                }
                None if plane.stride == 1 => {
                    numbers.elements(plane.span(row, self.columns.start, len))
                }
                None => {
                    let singles = positions.map(|at| numbers.elements(at..at.saturating_add(1)));
                    Ok(singles.collect::<Result<Vec<_>>>()?.concat())
                }
            }
        };
        self.rows.clone().map(row).collect()
    }
}

struct ReadCells {
    opened: Arc<OpenModel>,
    array: Option<Array>,
    picture: Option<Arc<RgbImage>>,
    window: Window,
}

struct Cells {
    window: Window,
    content: Content,
}

enum Content {
    Rows(Vec<Vec<Element>>),
    Map(HeatMap),
}

impl Job for ReadCells {
    type Output = Cells;

    /// The statistics pane says why a weight cannot be read.
    fn perform(self, worker: &Worker<'_, Cells>) -> Option<Cells> {
        let model = self.opened.model();
        let window = self.window;
        let tensor = match &self.array {
            Some(array) => TensorRef::Array(array),
            None => window.shown.tensor(model)?.into(),
        };
        let real = window.shown.dequantiser(model).ok()?;
        let numbers = Numbers::of(tensor, real.as_ref());
        let is_wanted = || !worker.is_superseded();
        let map = window.map_room.and_then(|room| match &self.picture {
            Some(picture) => Some(HeatMap::of_picture(picture, room)),
            None => HeatMap::of(numbers, window.plane, room, &is_wanted).ok(),
        });
        let content = match map {
            Some(_) if !is_wanted() => return None,
            Some(map) => Content::Map(map),
            None => Content::Rows(window.rows(numbers).ok()?),
        };
        Some(Cells { window, content })
    }

    fn queue_id(&self) -> usize {
        (self.window.shown.origin != Origin::Weight).into()
    }
}
