//! The signals that end or stop the program, so that it can tidy up first.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "elsewhere.rs")]
mod system;

pub use system::{end_by, on_end, on_hang_up, on_stop, stop, survive_size_limit};

#[derive(Clone, Copy)]
pub enum Reach {
    Process,
    /// With whatever started it, such as `cargo run`, which is what the shell waits for.
    Job,
}
