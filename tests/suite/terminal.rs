//! The real program in a pseudo-terminal.

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

/// Only a hang takes this long.
const GIVE_UP: Duration = Duration::from_secs(60);

struct Running {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    screen: vt100::Parser,
    modes_at_start: String,
}

impl Running {
    fn start(model: &str) -> Self {
        Self::of(&[crate::support::PROGRAM, model])
    }

    fn of(words: &[&str]) -> Self {
        let pair = native_pty_system()
            .openpty(PtySize {
                rows: 30,
                cols: 110,
                ..PtySize::default()
            })
            .unwrap();
        let modes_at_start = format!("{:?}", pair.master.get_termios());
        let mut command = CommandBuilder::from_argv(words.iter().map(Into::into).collect());
        command.cwd(env!("CARGO_MANIFEST_DIR"));
        let child = pair.slave.spawn_command(command).unwrap();
        let mut reader = pair.master.try_clone_reader().unwrap();
        let (sender, output) = channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send(buffer[..count].to_vec());
            }
        });
        Self {
            child,
            keys: pair.master.take_writer().unwrap(),
            master: pair.master,
            output,
            screen: vt100::Parser::new(30.try_into().unwrap(), 110.try_into().unwrap(), 0),
            modes_at_start,
        }
    }

    fn press(&mut self, keys: &str, until: &str) {
        self.keys.write_all(keys.as_bytes()).unwrap();
        while !self.screen.screen().contents().contains(until) {
            let bytes = self
                .output
                .recv_timeout(GIVE_UP)
                .unwrap_or_else(|_| panic!("no {until:?} in\n{}", self.screen.screen().contents()));
            self.screen.process(&bytes);
        }
    }

    /// Checks that the terminal is as it was, and returns the exit code with what is left on the
    /// screen.
    fn finish(mut self) -> (u32, String) {
        while let Ok(bytes) = self.output.recv_timeout(GIVE_UP) {
            self.screen.process(&bytes);
        }
        let screen = self.screen.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert_eq!(
            format!("{:?}", self.master.get_termios()),
            self.modes_at_start
        );
        (self.child.wait().unwrap().exit_code(), screen.contents())
    }
}

#[test]
fn search_then_axes_then_quit() {
    let mut running = Running::start("assets/tagger.onnx");
    running.press("", "tokens");
    running.press("/layer1relu\ra7\x1b[B131", "7x8x66");
    running.press("\t", "q quit");
    running.press("q", "");
    assert_eq!(running.finish(), (0, String::new()));
}

#[test]
fn a_signal_restores_the_terminal() {
    for (signal, status) in [("TERM", 143), ("HUP", 129)] {
        let mut running = Running::start("assets/iris.onnx");
        running.press("", "sepal_length");
        running.press("p5.1\r3.5\r1.4\r0.2", "P(setosa)      1.0000");
        let kill = format!("kill -{signal} {}", running.child.process_id().unwrap());
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(running.finish(), (status, String::new()));
    }
}

#[test]
fn a_lost_terminal_ends_the_program_even_if_no_signal_tells() {
    let size = PtySize::default();
    let terminal = native_pty_system().openpty(size).unwrap();
    let mut command = CommandBuilder::new(crate::support::PROGRAM);
    command.arg("assets/iris.onnx");
    command.cwd(env!("CARGO_MANIFEST_DIR"));
    command.set_controlling_tty(false);
    let mut child = terminal.slave.spawn_command(command).unwrap();
    let mut reader = terminal.master.try_clone_reader().unwrap();
    let mut screen = vt100::Parser::default();
    while !screen.screen().contents().contains("sepal_length") {
        let mut buffer = [0; 4096];
        let count = reader.read(&mut buffer).unwrap();
        screen.process(&buffer[..count]);
    }
    // A frame that is still to come would fail, and end the program for that reason.
    std::thread::sleep(Duration::from_millis(500));
    drop((reader, terminal));

    let mut killer = child.clone_killer();
    let (sender, ended) = channel();
    std::thread::spawn(move || sender.send(child.wait().unwrap()));
    let status = ended.recv_timeout(GIVE_UP).inspect_err(|_| {
        let _ = killer.kill();
    });
    assert!(!status.unwrap().success());
}

#[test]
fn a_file_that_is_no_model_leaves_one_line() {
    let (code, screen) = Running::start("Cargo.toml").finish();
    assert_eq!(
        (code, screen.trim()),
        (
            2,
            "onnxtui: Cargo.toml: not an ONNX model: it is a text file"
        )
    );
}

#[test]
fn the_model_may_come_on_standard_input() {
    let mut running = Running::of(&[
        "sh",
        "-c",
        "cat assets/tagger.onnx | \"$0\" - --no-mouse",
        crate::support::PROGRAM,
    ]);
    running.press("", "tokens");
    assert_eq!(
        running.screen.screen().mouse_protocol_mode(),
        vt100::MouseProtocolMode::None
    );
    running.press("a7\x1b[B131", "7x131");
    running.press("\x03", "");
    assert_eq!(running.finish().0, 0);
}

#[test]
fn a_new_export_is_picked_up() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    std::fs::copy("assets/tagger.onnx", &path).unwrap();
    let mut running = Running::start(path.to_str().unwrap());
    running.press("a7", "[7, length]");
    std::fs::write(&path, &std::fs::read("assets/baked.onnx").unwrap()[..100]).unwrap();
    running.press("", "last good model");
    std::fs::copy("assets/baked.onnx", &path).unwrap();
    running.press("", "[7, length, 384]");
    running.press("\x03", "");
    assert_eq!(running.finish().0, 0);
}

/// The inner shell stands for a wrapper such as `cargo run`. The outer one has job control.
#[test]
fn ctrl_z_stops_the_whole_job() {
    let script = r#"set -m; sh -c '"$0" assets/iris.onnx; true' "$0"; echo stopped; read -r _; fg"#;
    let mut running = Running::of(&["sh", "-c", script, crate::support::PROGRAM]);
    running.press("", "sepal_length");
    running.press("\x1a", "stopped");
    assert!(!running.screen.screen().alternate_screen());
    running.press("\r", "sepal_length");
    running.press("q", "");
    assert_eq!(running.finish().0, 0);
}
