//! The line at the bottom of a terminal: how far the plan is, the time, the cost, and a countdown while waiting.

use super::{lines, summary};
use crate::{
    history::{Activity, Occupation},
    output,
};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};
use jiff::Timestamp;
use ralph_engine::{Entry, Event, State};
use std::{
    fmt::Write,
    io::IsTerminal,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

pub struct ProgressLine {
    bar: ProgressBar,
    waiting_until: Arc<Mutex<Option<Timestamp>>>,
    activity: Mutex<Activity>,
    wanted: bool,
}

impl ProgressLine {
    pub fn new(wanted: bool) -> Self {
        let waiting_until: Arc<Mutex<Option<Timestamp>>> = Arc::default();
        let until = waiting_until.clone();
        let countdown = move |_: &ProgressState, line: &mut dyn Write| {
            let until = *until.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(until) = until {
                write!(line, "resumes in {}  ", lines::countdown(Timestamp::now(), until)).ok();
            }
        };
        let template = "{spinner} {bar:16.green/dim} {pos}/{len}  {elapsed_precise}  {countdown:.yellow}{wide_msg}";
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::hidden().with_style(style.with_key("countdown", countdown).progress_chars("━━─"));
        Self { bar, waiting_until, activity: Mutex::default(), wanted: wanted && std::io::stdout().is_terminal() }
    }

    /// Brings the line up to date, and keeps it out of the way while `print` runs.
    pub fn update<T>(&self, entry: &Entry, state: &State, print: impl FnOnce() -> T) -> T {
        if !self.wanted {
            return print();
        }
        *self.waiting_until.lock().unwrap_or_else(PoisonError::into_inner) =
            state.waiting.as_ref().map(|(until, _)| *until);
        let (done, total) = state.board.progress();
        self.bar.set_length(total as u64);
        self.bar.set_position(done as u64);
        let mut activity = self.activity.lock().unwrap_or_else(PoisonError::into_inner);
        activity.apply(entry);
        if let Some(latest) = &activity.latest {
            let what = match latest {
                Occupation::Call(role) => &format!("the {role} is at work"),
                Occupation::Gate { name } => name,
                Occupation::Wait { reason } => reason,
            };
            let spent = summary::spending(&state.spent).map(|spent| format!("{spent}  ")).unwrap_or_default();
            let message = format!("{spent}{}", output::one_line(what, 200));
            if message != self.bar.message() {
                self.bar.set_message(message);
            }
        }
        match entry.event {
            Event::LoopStarted(_) => {
                self.bar.set_draw_target(ProgressDrawTarget::stdout());
                self.bar.reset_elapsed();
                self.bar.enable_steady_tick(Duration::from_millis(250));
            }
            Event::LoopFinished { .. } => self.bar.finish_and_clear(),
            _ => {}
        }
        self.bar.suspend(print)
    }
}
