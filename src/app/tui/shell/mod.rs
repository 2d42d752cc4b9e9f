//! The header, the tab bar, and the routing of keys and results.

mod actions;
mod bars;
mod input;
pub mod keymap;
mod requests;
mod startup;
mod view;
mod workspace;

use std::collections::VecDeque;

use ratatui::Frame;
use ratatui::layout::{Rect, Size};

use super::keys::{Action, Layer};
use super::options::Options;
use super::runtime::{Effect, Event, Input, Program};
use super::widgets::plain;
use startup::{Startup, StartupStep};
use workspace::Workspace;

const MAX_WAITING_INPUT: usize = 4096;

pub struct Explorer {
    options: Options,
    screen: Rect,
    stage: Stage,
    /// Input whose meaning depends on a result that is on its way, such as the model itself.
    waiting: VecDeque<Input>,
}

enum Stage {
    Startup(Startup),
    Open(Box<Workspace>),
}

impl Explorer {
    pub fn new(options: Options, size: Size) -> Self {
        Self {
            stage: Stage::Startup(Startup::new(&options)),
            options,
            screen: size.into(),
            waiting: VecDeque::new(),
        }
    }

    /// Quitting and suspending never wait their turn.
    fn urgent_action(&self, input: &Input) -> Option<Action> {
        let Input::Key(key) = input else { return None };
        // Before the model is there, `q` quits unless a key that is waiting will have opened a
        // field.
        let is_in_list = matches!(self.stage, Stage::Startup(_))
            && !self.waiting.iter().any(keymap::opens_field);
        let layers: &[_] = if is_in_list { &[Layer::Lists] } else { &[] };
        let action = keymap::command(layers, *key)?.get()?;
        matches!(action, Action::Quit | Action::Suspend).then_some(action)
    }

    fn input(&mut self, input: Input) -> Vec<Effect> {
        match (self.urgent_action(&input), &mut self.stage) {
            (Some(Action::Suspend), _) => return vec![Effect::Suspend],
            (Some(_), Stage::Startup(_)) => return vec![Effect::Exit(0)],
            (Some(_), Stage::Open(workspace)) => workspace.quit(),
            (None, Stage::Startup(startup)) if startup.is_picking() => {
                return startup.pick(&input, self.screen, &self.options);
            }
            (None, _) if self.waiting.len() < MAX_WAITING_INPUT => self.waiting.push_back(input),
            (None, _) => {}
        }
        Vec::new()
    }

    fn take(&mut self, event: Event) -> Vec<Effect> {
        match (event, &mut self.stage) {
            // The status by which shells report a signal.
            (Event::Terminate(signal), _) => return vec![Effect::Exit(128 + signal)],
            (Event::Input(input), _) => return self.input(input),
            (Event::Resize(size), stage) => {
                self.screen = size.into();
                if let Stage::Open(workspace) = stage {
                    workspace.resize(self.screen);
                }
            }
            (Event::FileChanged(path), Stage::Open(workspace)) => workspace.file_changed(path),
            (Event::FileChanged(_), Stage::Startup(_)) | (Event::Stop, _) => {}
            (Event::JobResult(result), Stage::Open(workspace)) => workspace.receive(result),
            (Event::JobResult(result), Stage::Startup(startup)) => match startup.receive(result) {
                StartupStep::Wait => {}
                StartupStep::PickAgain => self.waiting.clear(),
                StartupStep::Fail(message) => return vec![Effect::Fail(message)],
                StartupStep::Open(session, watch) => {
                    self.stage =
                        Stage::Open(Workspace::new(*session, &self.options, self.screen).into());
                    return vec![Effect::Watch(watch)];
                }
            },
        }
        Vec::new()
    }

    #[cfg(test)]
    pub fn workspace(&self) -> Option<&Workspace> {
        match &self.stage {
            Stage::Open(workspace) => Some(workspace),
            Stage::Startup(_) => None,
        }
    }
}

impl Program for Explorer {
    fn start(&mut self) -> Vec<Effect> {
        match &mut self.stage {
            Stage::Startup(startup) if !startup.is_picking() => startup.load(&self.options),
            _ => Vec::new(),
        }
    }

    fn update(&mut self, event: Event) -> Vec<Effect> {
        let mut effects = self.take(event);
        if let Stage::Open(workspace) = &mut self.stage {
            workspace.refresh_all();
            while !workspace.is_waiting()
                && let Some(input) = self.waiting.pop_front()
            {
                workspace.input(input);
                workspace.refresh_all();
            }
            effects.extend(workspace.take_effects());
        }
        effects
    }

    fn draw(&self, frame: &mut Frame<'_>) {
        match &self.stage {
            Stage::Startup(startup) => startup.draw(frame),
            // The terminal may have shrunk since the last event, and the panes are laid out for the
            // size in that event.
            Stage::Open(_) if frame.area().union(self.screen) != frame.area() => {}
            Stage::Open(workspace) => workspace.draw(frame),
        }
        if self.options.no_colour {
            plain::without_colour(frame.buffer_mut());
        }
        if self.options.ascii {
            plain::in_ascii(frame.buffer_mut());
        }
    }
}
