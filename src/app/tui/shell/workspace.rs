//! The session with its tabs and overlays, and how each of them is called.

use std::path::PathBuf;

use ratatui::layout::Rect;

use super::bars::ScreenAreas;
use crate::app::tui::component::{Component, Context, Handled, Overlay, Pane, Tab, View};
use crate::app::tui::options::Options;
use crate::app::tui::panes::axes::AxesPane;
use crate::app::tui::runtime::{Effect, JobResult};
use crate::app::tui::session::{Change, Session};
use crate::app::tui::tabs;

/// The tab that the explorer opens on, and backs out to.
pub const HOME: usize = 0;

#[derive(Clone, Copy, PartialEq)]
pub enum ComponentId {
    Tab(usize),
    Axes,
    Overlay(usize),
}

#[derive(Clone, Copy)]
pub struct Focus {
    pub tab: usize,
    pub pane: Pane,
    pub zoomed: bool,
}

pub struct Workspace {
    pub(super) session: Session,
    pub(super) tabs: Vec<Box<dyn Tab>>,
    pub(super) axes: AxesPane,
    /// The last one is on top.
    pub(super) overlays: Vec<Box<dyn Overlay>>,
    pub(super) focus: Focus,
    pub(super) screen: Rect,
    /// Shown on the bottom line until the next key.
    pub(super) notice: Option<String>,
    pub(super) effects: Vec<Effect>,
}

impl Workspace {
    pub fn new(mut session: Session, options: &Options, screen: Rect) -> Self {
        session.prepare_runs(
            options.runner,
            options.inputs.clone(),
            options.session.clone(),
        );
        let view = View {
            session: &session,
            area: ScreenAreas::of(screen).body,
            focus: None,
            zoomed: false,
        };
        let tabs = Vec::from_iter(tabs::ALL.iter().map(|kind| (kind.new)(view, options)));
        let mut workspace = Self {
            focus: Focus {
                tab: HOME,
                pane: tabs[HOME].panes()[0],
                zoomed: false,
            },
            axes: AxesPane::new(session.model()),
            session,
            tabs,
            overlays: Vec::new(),
            screen,
            notice: None,
            effects: Vec::new(),
        };
        // This builds the index while the user takes in the first screen.
        workspace.search_again();
        // A forest's graph is a node or two. Its trees take the keys, since an input would take them as text.
        let session = &workspace.session;
        if session.opened().totals().has_trees && session.files().compared_path().is_none() {
            workspace.with_tab(tabs::position("Predict"), |tab, cx| {
                tab.open(tab.panes()[tab.panes().len() - 1], cx)
            });
        }
        workspace
    }

    pub fn resize(&mut self, screen: Rect) {
        self.screen = screen;
    }

    pub fn file_changed(&mut self, path: PathBuf) {
        self.change(Change::FileChanged(path));
    }

    pub fn receive(&mut self, mut result: JobResult) {
        if !result.is_valid_in(self.session.epoch()) {
            return;
        }
        let was_reading_trees = self.session.predictor().is_none();
        self.session.receive(&mut result);
        if was_reading_trees
            && self.focus.tab == tabs::position("Predict")
            && let Some(Err(error)) = self.session.predictor()
        {
            self.notify(error.to_string());
            self.open_tab(HOME);
        }
        self.take_outcomes();
        self.for_each(|component, cx| component.receive(&mut result, cx));
    }

    /// Lets every component catch up with what has happened.
    pub fn refresh_all(&mut self) {
        let front = self.focus.tab;
        self.for_each(|component, cx| component.refresh(cx));
        // A tab has come to the front by itself, and those before it do not know yet.
        if self.focus.tab != front {
            self.for_each(|component, cx| component.refresh(cx));
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.session.editing().is_busy()
            || self.front().is_waiting()
            || self.overlays.iter().any(|overlay| overlay.is_waiting())
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub(super) fn front(&self) -> &dyn Tab {
        &*self.tabs[self.focus.tab]
    }

    pub(super) fn areas(&self) -> ScreenAreas {
        let is_outdated = !self.session.files().outdated.is_empty();
        ScreenAreas::with_banner(self.screen, is_outdated.into())
    }

    /// The component that gets the keys.
    pub(super) fn key_target(&self) -> ComponentId {
        match self.overlays.len().checked_sub(1) {
            Some(top) => ComponentId::Overlay(top),
            None if self.focus.pane == Pane::Axes && self.axes.has_fields() => ComponentId::Axes,
            None => ComponentId::Tab(self.focus.tab),
        }
    }

    pub(super) fn component(&self, id: ComponentId) -> &dyn Component {
        match id {
            ComponentId::Tab(tab) => &*self.tabs[tab],
            ComponentId::Axes => &self.axes,
            ComponentId::Overlay(overlay) => &*self.overlays[overlay],
        }
    }

    pub(super) fn view(&self, id: ComponentId) -> View<'_> {
        let is_behind = matches!(id, ComponentId::Tab(tab) if tab != self.focus.tab);
        let view = View {
            session: &self.session,
            area: self.areas().body,
            focus: (!is_behind).then_some(self.focus.pane),
            zoomed: self.focus.zoomed,
        };
        match id {
            ComponentId::Axes => View {
                area: self.front().area_of(Pane::Axes, view),
                ..view
            },
            _ => view,
        }
    }

    pub(super) fn front_view(&self) -> View<'_> {
        self.view(ComponentId::Tab(self.focus.tab))
    }

    /// Calls a component, and then does what it has asked for.
    fn call<R>(
        &mut self,
        id: ComponentId,
        call: impl FnOnce(Components<'_>, &mut Context<'_>) -> R,
    ) -> R {
        let view = self.view(id);
        let mut cx = Context::new(View {
            session: &self.session,
            area: view.area,
            focus: view.focus,
            zoomed: view.zoomed,
        });
        let components = Components {
            tabs: &mut self.tabs,
            axes: &mut self.axes,
            overlays: &mut self.overlays,
        };
        let result = call(components, &mut cx);

        if let (ComponentId::Tab(tab), Some(pane)) = (id, cx.view().focus) {
            let zoomed = cx.view().zoomed;
            self.focus = Focus { tab, pane, zoomed };
        }
        for request in cx.into_requests() {
            self.handle_request(request, id);
        }
        result
    }

    pub(super) fn with<R>(
        &mut self,
        id: ComponentId,
        call: impl FnOnce(&mut dyn Component, &mut Context<'_>) -> R,
    ) -> R {
        self.call(id, |components, cx| match id {
            ComponentId::Tab(tab) => call(&mut *components.tabs[tab], cx),
            ComponentId::Axes => call(components.axes, cx),
            ComponentId::Overlay(overlay) => call(&mut *components.overlays[overlay], cx),
        })
    }

    pub(super) fn with_tab<R>(
        &mut self,
        tab: usize,
        call: impl FnOnce(&mut dyn Tab, &mut Context<'_>) -> R,
    ) -> R {
        self.call(ComponentId::Tab(tab), |components, cx| {
            call(&mut *components.tabs[tab], cx)
        })
    }

    pub(super) fn with_axes(&mut self, call: impl FnOnce(&mut AxesPane, &mut Context<'_>)) {
        self.call(ComponentId::Axes, |components, cx| {
            call(components.axes, cx)
        });
    }

    pub(super) fn with_overlay(
        &mut self,
        overlay: usize,
        call: impl FnOnce(&mut dyn Overlay, &mut Context<'_>),
    ) {
        self.call(ComponentId::Overlay(overlay), |components, cx| {
            call(&mut *components.overlays[overlay], cx)
        });
    }

    /// Asks the tabs in turn, the one in front first, until one takes it.
    pub(super) fn offer_to_tabs(
        &mut self,
        mut offer: impl FnMut(&mut dyn Tab, &mut Context<'_>) -> Handled,
    ) {
        let front = self.focus.tab;
        let others = (0..self.tabs.len()).filter(|&tab| tab != front);
        for tab in [front].into_iter().chain(others) {
            if self.with_tab(tab, &mut offer) == Handled::Yes {
                return;
            }
        }
    }

    pub(super) fn for_each(&mut self, mut call: impl FnMut(&mut dyn Component, &mut Context<'_>)) {
        // From the top down, since an overlay may close itself.
        let overlays = (0..self.overlays.len()).rev().map(ComponentId::Overlay);
        let tabs = (0..self.tabs.len()).map(ComponentId::Tab);
        for id in overlays.chain(tabs).chain([ComponentId::Axes]) {
            self.with(id, &mut call);
        }
    }

    #[cfg(test)]
    pub fn session(&self) -> &Session {
        &self.session
    }

    #[cfg(test)]
    pub fn home(&self) -> &dyn Tab {
        &*self.tabs[HOME]
    }
}

/// The part of a workspace that a call may change.
struct Components<'w> {
    tabs: &'w mut [Box<dyn Tab>],
    axes: &'w mut AxesPane,
    overlays: &'w mut [Box<dyn Overlay>],
}
