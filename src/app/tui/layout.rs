//! Where each pane goes. The view draws there, and the update looks there for the mouse and for page sizes.

use ratatui::layout::{Margin, Rect};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Tree,
    Ports,
    Attributes,
    Neighbours,
    Axes,
    Values,
    Weights,
    Statistics,
    Grid,
    Problems,
    Inputs,
    Result,
    Contributions,
    WhatIf,
    Trees,
    Diff,
    /// Under a list of problems or differences: the selected one in full.
    Detail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Graph,
    Values,
    Weights,
    Problems,
    Predict,
    Diff,
}

impl Tab {
    pub const ALL: [Self; 6] = [
        Self::Graph,
        Self::Values,
        Self::Weights,
        Self::Problems,
        Self::Predict,
        Self::Diff,
    ];

    pub fn panes(self) -> &'static [Pane] {
        match self {
            Self::Graph => &[
                Pane::Tree,
                Pane::Ports,
                Pane::Attributes,
                Pane::Neighbours,
                Pane::Axes,
            ],
            Self::Weights => &[Pane::Weights, Pane::Statistics, Pane::Grid],
            Self::Problems => &[Pane::Problems, Pane::Detail],
            Self::Diff => &[Pane::Diff, Pane::Detail],
            Self::Values => &[Pane::Values, Pane::Axes],
            Self::Predict => &[
                Pane::Inputs,
                Pane::Result,
                Pane::Contributions,
                Pane::WhatIf,
                Pane::Trees,
            ],
        }
    }
}

/// Below this width, side panes go under the main one, and only when they have the focus.
const NARROW: u16 = 70;

/// The columns of the top line that the tabs leave for the file's name.
const MIN_TITLE: usize = 18;

/// The top line, the panes' area, and the bottom line.
pub fn bands(screen: Rect) -> [Rect; 3] {
    let (top, rest) = cut_top(screen, 1);
    let (body, bottom) = cut_top(rest, rest.height.saturating_sub(1));
    [top, body, bottom]
}

/// The tabs' titles, at the right of the top line. Where that is short, the other tabs are just their digits.
pub fn tabs(top: Rect, tabs: &[Tab], current: Tab) -> Vec<(Tab, String, Rect)> {
    let full = |tab: Tab| format!(" {} {tab:?} ", tab as usize + 1);
    let fits =
        tabs.iter().map(|&tab| full(tab).len()).sum::<usize>() + MIN_TITLE <= top.width.into();
    let titles: Vec<_> = tabs
        .iter()
        .map(|&tab| {
            (
                tab,
                if fits || tab == current {
                    full(tab)
                } else {
                    format!(" {} ", tab as usize + 1)
                },
            )
        })
        .collect();
    let mut rest = cut_left(
        top,
        top.width
            .saturating_sub(titles.iter().map(|(_, title)| title.len() as u16).sum()),
    )
    .1;
    let place = |(tab, title): (Tab, String)| {
        let area;
        (area, rest) = cut_left(rest, title.len() as u16);
        (tab, title, area)
    };
    titles.into_iter().map(place).collect()
}

pub fn cut_top(area: Rect, height: u16) -> (Rect, Rect) {
    let height = height.min(area.height);
    (
        Rect { height, ..area },
        Rect {
            y: area.y + height,
            height: area.height - height,
            ..area
        },
    )
}

pub fn cut_left(area: Rect, width: u16) -> (Rect, Rect) {
    let width = width.min(area.width);
    (
        Rect { width, ..area },
        Rect {
            x: area.x + width,
            width: area.width - width,
            ..area
        },
    )
}

pub fn inside(pane: Rect) -> Rect {
    pane.inner(Margin::new(1, 1))
}

fn share(length: u16, percent: u32) -> u16 {
    (u32::from(length) * percent / 100) as u16
}

/// `wanted` is the number of lines that the axes pane or the result pane would like. A short screen gives the room of an
/// empty attributes pane to the ports.
pub fn panes(
    body: Rect,
    tab: Tab,
    focus: Pane,
    zoomed: bool,
    wanted: usize,
    has_attributes: bool,
) -> Vec<(Pane, Rect)> {
    let main = tab.panes()[0];
    let fitted = |most: u16| (wanted.min(usize::from(u16::MAX - 2)) as u16 + 2).min(most);
    let has_detail = tab.panes().contains(&Pane::Detail);
    if zoomed || body.height < if has_detail { 7 } else { 12 } {
        return vec![(focus, body)];
    }
    if body.width < NARROW && !has_detail {
        let lower = if matches!(focus, Pane::Inputs | Pane::Weights) {
            tab.panes()[1]
        } else {
            focus
        };
        let (top, bottom) = cut_top(body, share(body.height, 55));
        return if lower == main {
            vec![(main, body)]
        } else {
            vec![(main, top), (lower, bottom)]
        };
    }
    let areas = match tab {
        Tab::Graph => {
            let (tree, side) = cut_left(
                body,
                share(body.width, 58).max(body.width.saturating_sub(84)),
            );
            let (upper, axes) = cut_top(
                side,
                side.height
                    - fitted(share(
                        side.height,
                        if focus == Pane::Axes { 60 } else { 34 },
                    )),
            );
            // Where there is no room for all three, the neighbours take the attributes' place while they have the focus.
            let [for_ports, for_attributes] = match (focus, upper.height >= 22) {
                (Pane::Neighbours, _) => [35, 0],
                (Pane::Attributes, _) => [35, 100],
                (_, true) => [44, 38],
                (_, false) if has_attributes => [64, 100],
                (_, false) => [100, 0],
            };
            let (ports, rest) = cut_top(upper, share(upper.height, for_ports));
            let (attributes, neighbours) = cut_top(rest, share(rest.height, for_attributes));
            vec![tree, ports, attributes, neighbours, axes]
        }
        Tab::Weights => {
            let (list, right) = cut_left(body, share(body.width, 55).min(90));
            let (statistics, grid) = cut_top(
                right,
                share(right.height, if focus == Pane::Grid { 45 } else { 60 }).min(17),
            );
            vec![list, statistics, grid]
        }
        Tab::Problems | Tab::Diff => {
            let (list, detail) =
                cut_top(body, (body.height - (body.height / 4).clamp(6, 9)).max(4));
            vec![list, detail]
        }
        Tab::Values => {
            let (values, axes) = cut_top(body, body.height - fitted(share(body.height, 34)));
            vec![values, axes]
        }
        Tab::Predict => {
            let (inputs, right) = cut_left(body, share(body.width, 40).min(52));
            let (result, rest) = cut_top(right, fitted(share(right.height, 34)));
            let side_by_side = rest.width >= 72;
            let (middle, trees) = cut_top(
                rest,
                share(
                    rest.height,
                    if side_by_side {
                        50
                    } else if focus == Pane::Trees {
                        40
                    } else {
                        74
                    },
                ),
            );
            let (contributions, what_if) = if side_by_side {
                cut_left(middle, middle.width / 2)
            } else {
                cut_top(middle, middle.height / 2)
            };
            vec![inputs, result, contributions, what_if, trees]
        }
    };
    tab.panes()
        .iter()
        .copied()
        .zip(areas)
        .filter(|(_, area)| !area.is_empty())
        .collect()
}
