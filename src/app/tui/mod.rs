//! The explorer: one channel of events, an update that does no I/O, and a view that changes
//! nothing.

mod component;
mod keys;
mod options;
mod overlays;
mod panes;
mod runtime;
mod session;
mod shell;
mod tabs;
#[cfg(test)]
mod tests;
mod widgets;

use std::process::ExitCode;

pub use options::Options;
use runtime::Mouse;

/// Draws at once, loads the model on a worker, and returns when the user quits.
pub fn run(options: Options) -> anyhow::Result<ExitCode> {
    let mouse = if options.no_mouse {
        Mouse::Ignored
    } else {
        Mouse::Captured
    };
    runtime::run(mouse, |size| shell::Explorer::new(options, size))
}
