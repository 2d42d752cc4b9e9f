//! What the commands do, as a library. Each result serialises as its command's `--json` does, and
//! `write_text` writes what the command prints.

mod arrays;
pub mod check;
#[cfg(feature = "run")]
pub mod compare;
#[cfg(feature = "run")]
pub mod convert;
pub mod cost;
pub mod diff;
pub mod draw;
pub mod explain;
mod find;
pub mod outline;
#[cfg(feature = "run")]
pub mod profile;
#[cfg(feature = "run")]
pub mod run;
#[cfg(feature = "run")]
pub mod runtime;
pub mod serialise;
pub mod text;
#[cfg(feature = "run")]
pub mod verify;
