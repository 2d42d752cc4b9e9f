//! Takes over the terminal, and gives it back on every way out.

use std::io::{self, BufWriter, Stdout};
use std::sync::mpsc::Sender;

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    self as input, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEventKind,
};
use crossterm::{cursor, execute, terminal};
use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::{Rect, Size};
use ratatui::{Frame, Terminal};

use super::{Event, Input};
use crate::app::signals::{self, Reach};

/// The number of SIGHUP, which a lost terminal counts as on any system.
const HANG_UP: u8 = 1;

#[derive(Clone, Copy)]
pub enum Mouse {
    Captured,
    Ignored,
}

pub struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    mouse: Mouse,
    shown: Buffer,
}

fn enter(mouse: Mouse) -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(
        io::stdout(),
        terminal::EnterAlternateScreen,
        input::EnableBracketedPaste
    )?;
    match mouse {
        Mouse::Captured => execute!(io::stdout(), input::EnableMouseCapture),
        Mouse::Ignored => Ok(()),
    }
}

fn leave() {
    let _ = execute!(
        io::stdout(),
        input::DisableBracketedPaste,
        input::DisableMouseCapture,
        terminal::LeaveAlternateScreen,
        cursor::Show
    );
    let _ = terminal::disable_raw_mode();
}

fn forward_input(events: &Sender<Event>) {
    loop {
        let event = match input::read() {
            Ok(input::Event::Key(key)) if key.kind != KeyEventKind::Release => {
                Event::Input(Input::Key(without_alt_gr(key)))
            }
            Ok(input::Event::Mouse(mouse)) if mouse.kind != MouseEventKind::Moved => {
                Event::Input(Input::Mouse(mouse))
            }
            Ok(input::Event::Paste(text)) => Event::Input(Input::Paste(text)),
            Ok(input::Event::Resize(width, height)) => Event::Resize(Size::new(width, height)),
            Ok(_) => continue,
            Err(_) => return drop(events.send(Event::Terminate(HANG_UP))),
        };
        if events.send(event).is_err() {
            return;
        }
    }
}

fn forward_signals(events: Sender<Event>) -> io::Result<()> {
    let stops = events.clone();
    signals::on_stop(move || drop(stops.send(Event::Stop)))?;
    let hang_ups = events.clone();
    signals::on_hang_up(move || drop(hang_ups.send(Event::Terminate(HANG_UP))))?;
    signals::on_end(move |signal| drop(events.send(Event::Terminate(signal))))
}

/// Windows reports a character that is typed with AltGr as having Ctrl and Alt held too.
fn without_alt_gr(mut key: KeyEvent) -> KeyEvent {
    let alt_gr = KeyModifiers::CONTROL | KeyModifiers::ALT;
    if cfg!(windows) && matches!(key.code, KeyCode::Char(_)) && key.modifiers.contains(alt_gr) {
        key.modifiers -= alt_gr;
    }
    key
}

impl Screen {
    pub fn open(events: &Sender<Event>, mouse: Mouse) -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            leave();
            report(panic);
            // A worker's panic must end the program too, or the screen would go on without it.
            std::process::exit(101);
        }));
        forward_signals(events.clone())?;
        let output = BufWriter::with_capacity(1 << 16, io::stdout());
        let screen = Self {
            terminal: Terminal::new(CrosstermBackend::new(output))?,
            mouse,
            shown: Buffer::default(),
        };
        enter(mouse)?;
        let events = events.clone();
        std::thread::Builder::new().spawn(move || forward_input(&events))?;
        Ok(screen)
    }

    pub fn size(&self) -> io::Result<Size> {
        self.terminal.size()
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        self.shown.clone_from(self.terminal.draw(draw)?.buffer);
        Ok(())
    }

    /// Even a frame that changes nothing sends some bytes, and resets the blinking of the cursor.
    pub fn would_change(&mut self, draw: impl FnOnce(&mut Frame<'_>)) -> bool {
        draw(&mut self.terminal.get_frame());
        let trial = self.terminal.current_buffer_mut();
        let differs = *trial != self.shown;
        trial.reset();
        differs
    }

    /// Through the terminal itself, so that it works over SSH.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
    }

    /// Returns when the shell resumes the program, with the size that the terminal then has.
    pub fn suspend(&mut self, reach: Reach) -> io::Result<Size> {
        leave();
        signals::stop(reach);
        enter(self.mouse)?;
        let size = self.size()?;
        self.terminal
            .resize(Rect::new(0, 0, size.width, size.height))
            .map(|()| size)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        leave();
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::{Mouse, Screen};

    const IN_TERMINAL: &str = "ONNXTUI_TEST_IN_TERMINAL";

    /// The test runs itself again in a pseudo-terminal, where it panics.
    #[test]
    fn a_panic_on_a_worker_restores_the_terminal_and_ends_the_program() {
        if std::env::var_os(IN_TERMINAL).is_some() {
            let screen = Screen::open(&std::sync::mpsc::channel().0, Mouse::Captured).unwrap();
            // Only the hook may restore the terminal.
            std::mem::forget(screen);
            let _ = std::thread::spawn(|| panic!("a worker's last words")).join();
            return;
        }
        let terminal = native_pty_system().openpty(PtySize::default()).unwrap();
        let modes_at_start = terminal.master.get_termios();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args([
            "--exact",
            "--nocapture",
            std::thread::current().name().unwrap(),
        ]);
        command.env(IN_TERMINAL, "1");
        command.env("RUST_BACKTRACE", "0");
        let mut child = terminal.slave.spawn_command(command).unwrap();
        drop(terminal.slave);
        let mut output = Vec::new();
        // Linux reports the end of a pseudo-terminal's output as an error.
        let _ = terminal
            .master
            .try_clone_reader()
            .unwrap()
            .read_to_end(&mut output);

        let mut parser = vt100::Parser::default();
        parser.process(&output);
        let screen = parser.screen();
        assert!(
            screen.contents().contains("a worker's last words"),
            "{}",
            screen.contents()
        );
        assert!(!screen.alternate_screen() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert_eq!(terminal.master.get_termios(), modes_at_start);
        assert_eq!(child.wait().unwrap().exit_code(), 101);
    }
}
