//! Routes keys, pastes and clicks to their component.

use crossterm::event::{KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::keymap;
use super::workspace::{ComponentId, Workspace};
use crate::app::tui::component::{Gesture, Handled, Pane};
use crate::app::tui::keys::{Action, Command};
use crate::app::tui::runtime::Input;
use crate::app::tui::widgets::area::line_at;
use crate::app::tui::widgets::cursor::Motion;

const WHEEL_ROWS: isize = 3;

impl Workspace {
    pub fn input(&mut self, input: Input) {
        match input {
            Input::Key(key) => self.key(key),
            Input::Paste(text) => self.paste(&text),
            Input::Mouse(mouse) => self.mouse(mouse),
        }
    }

    fn key(&mut self, key: KeyEvent) {
        self.notice = None;
        let owner = self.key_target();
        let component = self.component(owner);
        let command = keymap::command(component.keys(self.view(owner)), key);
        match command.filter(|&command| !component.takes_as_text(command, key)) {
            Some(command) => self.command(command),
            None => self.with(owner, |component, cx| component.type_key(key, cx)),
        }
    }

    /// An overlay lets nothing through but quitting and help. Otherwise a command goes to the axes
    /// pane if that has the focus, then to the tab in front, and then to the shell or, if it is not
    /// the shell's, to the other tabs.
    pub(super) fn command(&mut self, command: Command) {
        if command.is(Action::Quit) {
            return self.quit();
        }
        let offer = |workspace: &mut Self, id| {
            workspace.with(id, |component, cx| component.act(command, cx))
        };
        match self.key_target() {
            overlay @ ComponentId::Overlay(_) => {
                if offer(self, overlay) == Handled::No && command.is(Action::Help) {
                    self.act(Action::Help);
                }
            }
            _ if self.focus.pane == Pane::Axes
                && offer(self, ComponentId::Axes) == Handled::Yes => {}
            _ => match (command.get(), command.get()) {
                (None, None) => self.offer_to_tabs(|tab, cx| tab.act(command, cx)),
                _ if offer(self, ComponentId::Tab(self.focus.tab)) == Handled::Yes => {}
                (Some(action), _) => self.act(action),
                (_, Some(action)) => self.fold(action),
            },
        }
    }

    /// Text that nobody takes is something to search for.
    fn paste(&mut self, text: &str) {
        loop {
            let target = self.key_target();
            if self.with(target, |component, cx| component.paste(text, cx)) == Handled::Yes {
                return;
            }
            // An overlay may close to let the text through.
            if self.key_target() == target {
                break;
            }
        }
        self.open_search();
        self.with(self.key_target(), |search, cx| search.paste(text, cx));
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let gesture = match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => Some(Gesture::Press(at)),
            MouseEventKind::Drag(MouseButton::Left) => Some(Gesture::Drag(at)),
            MouseEventKind::ScrollLeft => Some(Gesture::Sideways(-1)),
            MouseEventKind::ScrollRight => Some(Gesture::Sideways(1)),
            _ => None,
        };
        if self.overlays.is_empty()
            && let Some((gesture, (pane, _))) = gesture.zip(self.pane_at(at))
            && self.with_tab(self.focus.tab, |tab, cx| {
                tab.handle_gesture(pane, gesture, cx)
            }) == Handled::Yes
        {
            return;
        }
        match mouse.kind {
            MouseEventKind::ScrollDown => self.wheel(at, &Action::Move(Motion::By(WHEEL_ROWS))),
            MouseEventKind::ScrollUp => self.wheel(at, &Action::Move(Motion::By(-WHEEL_ROWS))),
            MouseEventKind::Down(MouseButton::Left) => self.click(at),
            _ => {}
        }
    }

    fn pane_at(&self, at: Position) -> Option<(Pane, Rect)> {
        let layout = self.front().layout(self.front_view());
        layout.into_iter().find(|(_, area)| area.contains(at))
    }

    fn wheel(&mut self, at: Position, action: &'static Action) {
        match (self.key_target(), *action, self.pane_at(at)) {
            (ComponentId::Overlay(_), ..) => self.command(Command::new(action)),
            (_, Action::Move(motion), Some((pane, _))) => self.move_in(pane, motion),
            _ => {}
        }
    }

    fn click(&mut self, at: Position) {
        if let ComponentId::Overlay(top) = self.key_target() {
            return self.with_overlay(top, |overlay, cx| overlay.click(at, cx));
        }
        match self.pane_at(at) {
            Some((Pane::Axes, area)) => {
                let motion = line_at(area, at).map_or(Motion::By(0), Motion::Click);
                self.move_in(Pane::Axes, motion);
                self.focus.pane = Pane::Axes;
            }
            Some((pane, area)) => self.with_tab(self.focus.tab, |tab, cx| {
                tab.click(pane, line_at(area, at), cx)
            }),
            None => {
                let titles = self.tab_titles();
                if let Some(title) = titles.iter().find(|title| title.area.contains(at)) {
                    self.open_tab(title.tab);
                }
            }
        }
    }
}
