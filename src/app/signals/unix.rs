//! Signals on Unix.

use std::io;
use std::sync::Arc;

use libc::{SIG_DFL, SIG_IGN, SIGTSTP, c_int};
use rustix::event::{PollFd, PollFlags, poll};
use signal_hook::iterator::Signals;

use super::Reach;

/// All that end a process and can be caught, but for those that report a fault in it.
fn ending() -> Vec<c_int> {
    use libc::{
        SIGABRT, SIGALRM, SIGHUP, SIGINT, SIGPROF, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGVTALRM,
        SIGXCPU,
    };
    let common = [
        SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGABRT, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGVTALRM,
        SIGPROF,
    ];
    #[cfg(target_os = "linux")]
    let others = [libc::SIGIO, libc::SIGPWR, libc::SIGSYS, libc::SIGTRAP]
        .into_iter()
        .chain(libc::SIGRTMIN()..=libc::SIGRTMAX());
    #[cfg(not(target_os = "linux"))]
    let others = [libc::SIGSYS, libc::SIGTRAP];
    common.into_iter().chain(others).collect()
}

/// Returns what the process does on `signal`, and replaces that if `new` is given.
#[expect(
    unsafe_code,
    reason = "no safe crate reads or restores a signal's action"
)]
fn exchange(signal: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: all zeros is a valid action, and `new` is one that the system gave out, or the
    // default.
    unsafe {
        let mut old = std::mem::zeroed();
        libc::sigaction(
            signal,
            new.map_or(std::ptr::null(), std::ptr::from_ref),
            &mut old,
        );
        old
    }
}

/// One that the caller has told us to ignore, as nohup does, stays ignored.
fn listen(mut wanted: Vec<c_int>, mut handle: impl FnMut(u8) + Send + 'static) -> io::Result<()> {
    wanted.retain(|&signal| exchange(signal, None).sa_sigaction != SIG_IGN);
    let mut signals = Signals::new(wanted)?;
    let forward = move || {
        for signal in signals.forever() {
            handle(signal as u8);
        }
    };
    std::thread::Builder::new().spawn(forward).map(drop)
}

/// `handle` gets the signal's number, and must end the program.
pub fn on_end(handle: impl FnMut(u8) + Send + 'static) -> io::Result<()> {
    listen(ending(), handle)
}

/// From now on, a write past the limit on a file's size fails, and does not end the program.
pub fn survive_size_limit() {
    let _ = signal_hook::flag::register(libc::SIGXFSZ, Arc::default());
}

/// `handle` is to call [`stop`].
pub fn on_stop(mut handle: impl FnMut() + Send + 'static) -> io::Result<()> {
    listen(vec![SIGTSTP], move |_| handle())
}

/// Calls `handle` when the terminal has gone. No SIGHUP tells of that under `setsid`, or if it is
/// ignored, and crossterm would go on reading nothing for ever.
pub fn on_hang_up(handle: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let wait = move || {
        let terminal = io::stdout();
        let mut watched = [PollFd::new(&terminal, PollFlags::HUP)];
        let _ = rustix::io::retry_on_intr(|| poll(&mut watched, None));
        if watched[0].revents().contains(PollFlags::HUP) {
            handle();
        }
    };
    std::thread::Builder::new().spawn(wait).map(drop)
}

/// Ends the program as the signal would have.
pub fn end_by(signal: u8) -> ! {
    let _ = signal_hook::low_level::emulate_default_handler(signal.into());
    std::process::exit(128 + i32::from(signal))
}

/// Returns when the program is resumed, or at once if there is no shell that could resume it.
#[expect(unsafe_code, reason = "the standard library sends no signals")]
pub fn stop(reach: Reach) {
    let ours = exchange(SIGTSTP, None);
    let mut default = ours;
    default.sa_sigaction = SIG_DFL;
    exchange(SIGTSTP, Some(&default));
    let target = match reach {
        Reach::Process => std::process::id() as libc::pid_t,
        Reach::Job => 0,
    };
    // SAFETY: it takes no pointers.
    unsafe { libc::kill(target, SIGTSTP) };
    exchange(SIGTSTP, Some(&ours));
}
