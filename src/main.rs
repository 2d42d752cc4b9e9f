//! The `onnxtui` program.

fn main() -> std::process::ExitCode {
    onnxtui::run_cli()
}
