//! A progress bar that shows only when the work is long and standard error is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(700);
const STEPS: u64 = 1000;

pub struct Meter(pub ProgressBar);

impl Meter {
    /// Without a total, it shows the bytes read.
    pub fn new(total: Option<u64>) -> Self {
        let template = if total.is_some() {
            "{bar:30} {percent:>3}%  {eta} left  {wide_msg}"
        } else {
            "{spinner} {bytes} read"
        };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        Self(ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden()).with_style(style))
    }

    pub fn of_shares() -> Self {
        Self::new(Some(STEPS))
    }

    /// Shows the progress that `work` reports, and clears the bar afterwards.
    pub fn during<T>(work: impl FnOnce(crate::inspect::Progress<'_>) -> T) -> T {
        let meter = Self::of_shares();
        work(&|share| meter.reach(share))
    }

    /// Starts again, for the next stage of the work.
    pub fn begin(&self, stage: String) {
        self.0.set_message(stage);
        self.0.set_position(0);
        self.0.reset_eta();
    }

    pub fn show_if_slow(&self) {
        if self.0.is_hidden() && self.0.elapsed() > PATIENCE {
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
    }

    /// Always true: a command is cancelled by its signal.
    pub fn reach(&self, share: f64) -> bool {
        let step = (share * STEPS as f64) as u64;
        if step != self.0.position() {
            self.0.set_position(step);
            self.show_if_slow();
        }
        true
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
