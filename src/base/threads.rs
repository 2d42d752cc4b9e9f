//! Work on a second thread.

use std::panic::resume_unwind;
use std::thread::{Builder, scope};

/// As much as the main thread has, for the deepest nesting that the limits allow.
pub const STACK_BYTES: usize = 8 << 20;

/// Does both at once, or one after the other where the system gives no thread.
pub fn join<A, B: Send>(first: impl FnOnce() -> A, second: impl Fn() -> B + Sync) -> (A, B) {
    scope(|scope| {
        let builder = Builder::new().stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, &second);
        let first = first();
        let second = match thread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
            Err(_) => second(),
        };
        (first, second)
    })
}
