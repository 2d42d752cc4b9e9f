//! Other systems have no signals to listen for.

use super::Reach;

pub fn on_end(_: impl FnMut(u8)) -> std::io::Result<()> {
    Ok(())
}

pub fn survive_size_limit() {}

pub fn on_stop(_: impl FnMut()) -> std::io::Result<()> {
    Ok(())
}

pub fn on_hang_up(_: impl FnOnce()) -> std::io::Result<()> {
    Ok(())
}

pub fn end_by(signal: u8) -> ! {
    std::process::exit(128 + i32::from(signal))
}

pub fn stop(_: Reach) {}
