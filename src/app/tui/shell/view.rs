//! Draws the workspace. Nothing here changes it.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::workspace::{ComponentId, Workspace};
use super::{bars, keymap};
use crate::app::tui::component::Pane;
use crate::app::tui::keys::{self, Action, Binding};
use crate::app::tui::tabs;
use crate::app::tui::widgets::area::{cut_left, cut_right};
use crate::app::tui::widgets::cells::progress;
use crate::app::tui::widgets::panel::{Panel, draw_line};
use crate::app::tui::widgets::theme::{PLAIN, SELECTED};

/// The columns of the top line that the tabs leave for the file's name.
const MIN_SUMMARY_WIDTH: usize = 18;

#[derive(Clone, Copy)]
enum TitleForm {
    Spaced,
    Tight,
    Digit,
}

pub struct TabTitle {
    pub tab: usize,
    text: String,
    pub area: Rect,
}

impl Workspace {
    pub fn draw(&self, frame: &mut Frame<'_>) {
        let areas = self.areas();
        self.draw_header(frame, areas.header);
        self.draw_footer(frame, areas.footer);
        if let Some(text) = self.session.files().outdated.values().next() {
            bars::draw_notice(frame, areas.banner, text);
        }
        let hiding = self
            .overlays
            .iter()
            .rposition(|overlay| overlay.fills_screen());
        if hiding.is_none() {
            self.draw_tab(frame);
        }
        for overlay in hiding.unwrap_or(0)..self.overlays.len() {
            self.overlays[overlay].draw(frame, self.view(ComponentId::Overlay(overlay)));
        }
    }

    fn draw_tab(&self, frame: &mut Frame<'_>) {
        let tab = self.front();
        let view = self.front_view();
        if let Some(text) = tab.placeholder(&self.session) {
            let title = tabs::ALL[self.focus.tab].title;
            return Panel::focused(view.area).message(frame, title, &text, PLAIN);
        }
        for (pane, area) in tab.layout(view) {
            let focused = view.is_on(pane) && self.overlays.is_empty();
            let panel = Panel { area, focused };
            match pane {
                Pane::Axes => self.axes.draw(frame, panel, view),
                Pane::Own(_) => tab.draw(frame, pane, panel, view),
            }
        }
        tab.draw_over(frame, view);
    }

    /// The titles at the right of the top line. Where room is short, inactive tabs are just their
    /// digits.
    pub(super) fn tab_titles(&self) -> Vec<TabTitle> {
        let header = self.areas().header;
        let offered = (0..self.tabs.len())
            .filter(|&tab| self.tabs[tab].unavailable_reason(&self.session).is_none());
        let text_in = |form: TitleForm, tab: usize| {
            let (digit, title) = (keymap::DIGITS[tab], tabs::ALL[tab].title);
            match form {
                _ if tab == self.focus.tab => format!(" {digit} {title} "),
                TitleForm::Spaced => format!(" {digit} {title} "),
                TitleForm::Tight => format!(" {digit} {title}"),
                TitleForm::Digit => format!(" {digit} "),
            }
        };
        let width_in =
            |form| -> usize { offered.clone().map(|tab| text_in(form, tab).len()).sum() };
        let fits = |&form: &TitleForm| width_in(form) + MIN_SUMMARY_WIDTH <= header.width.into();
        let mut forms = [TitleForm::Spaced, TitleForm::Tight].into_iter();
        let form = forms.find(fits).unwrap_or(TitleForm::Digit);
        let (_, mut rest) = cut_right(header, width_in(form) as u16);
        let place = |tab| {
            let text = text_in(form, tab);
            let area;
            (area, rest) = cut_left(rest, text.len() as u16);
            TabTitle { tab, text, area }
        };
        offered.map(place).collect()
    }

    fn draw_header(&self, frame: &mut Frame<'_>, area: Rect) {
        let titles = self.tab_titles();
        let free = titles.first().map_or(0, |first| first.area.x - area.x);
        bars::draw_summary(frame, cut_left(area, free).0, &self.session);
        for TabTitle { tab, text, area } in titles {
            let is_front = tab == self.focus.tab;
            draw_line(frame, area, text, if is_front { SELECTED } else { PLAIN });
        }
    }

    fn draw_footer(&self, frame: &mut Frame<'_>, area: Rect) {
        if let Some(text) = &self.notice {
            return bars::draw_notice(frame, area, text);
        }
        if let Some(keys) = self.overlays.last().and_then(|overlay| overlay.hinted()) {
            return bars::draw_hints(frame, area, keys.bindings);
        }
        if let Some((stage, share)) = &self.session.converting().progress
            && self.overlays.is_empty()
        {
            let text = format!(
                "{} {stage}  {} cancels",
                progress(*share, 12),
                keys::name(Action::Back)
            );
            return bars::draw_notice(frame, area, &text);
        }
        if let Some((share, node)) = self.session.run_progress() {
            let cancel = keys::name(Action::Back);
            let text = format!("running {}  {cancel} cancels  {node}", progress(share, 12));
            return bars::draw_notice(frame, area, &text);
        }
        let owner = self.key_target();
        let component = self.component(owner);
        let view = self.view(owner);
        let is_useful = |binding: &&Binding| {
            let mut commands = binding.commands();
            commands
                .next()
                .is_some_and(|(_, command)| match command.get() {
                    Some(action) => self.can_use(action),
                    None => component.can_use(command, view),
                })
        };
        let bindings = keymap::active_bindings(component.keys(view));
        bars::draw_hints(frame, area, bindings.filter(is_useful));
    }
}
