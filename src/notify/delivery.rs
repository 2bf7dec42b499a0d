//! Sending notices on threads of their own, so that the loop never waits for one.

use super::{notice::Notice, program, target::Target, webhook};
use crate::output::{self, Tone};
use ralph_exec::Place;
use std::{
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

/// How long a notice waits for the one before it. The wait keeps them in order, and its limit gets past one that hangs.
const TURN: Duration = Duration::from_secs(1);
const LAST_CHANCE: Duration = Duration::from_secs(4);
/// Enough for a program that ignores SIGTERM to be killed.
const ENDING: Duration = Duration::from_secs(2);

static UNDER_WAY: Mutex<Vec<(Arc<Channel>, JoinHandle<()>)>> = Mutex::new(Vec::new());

/// One `--notify`.
pub struct Notifier {
    channel: Arc<Channel>,
    /// This channel closes when the latest notice has been sent or given up.
    latest: Option<Receiver<()>>,
}

struct Channel {
    label: String,
    target: Target,
    place: Place,
    has_failed: AtomicBool,
}

impl Notifier {
    pub fn new(label: String, target: Target, place: Place) -> Self {
        Self { channel: Arc::new(Channel { label, target, place, has_failed: AtomicBool::new(false) }), latest: None }
    }

    pub fn send(&mut self, notice: Notice) {
        let (busy, done) = mpsc::channel();
        let (channel, earlier) = (self.channel.clone(), self.latest.replace(done));
        let sending = thread::Builder::new().spawn(move || {
            let _busy = busy;
            if let Some(earlier) = earlier {
                earlier.recv_timeout(TURN).ok();
            }
            channel.deliver(&notice).unwrap_or_else(|why| channel.failed(&why));
        });
        match sending {
            Ok(thread) => {
                let mut under_way = UNDER_WAY.lock().unwrap_or_else(PoisonError::into_inner);
                under_way.retain(|(_, thread)| !thread.is_finished());
                under_way.push((self.channel.clone(), thread));
            }
            Err(error) => self.channel.failed(&error.to_string()),
        }
    }
}

impl Channel {
    fn deliver(&self, notice: &Notice) -> Result<(), String> {
        match &self.target {
            Target::Desktop => program::desktop(&self.place, notice),
            Target::Webhook(format, url) => webhook::post(*format, url, notice),
            Target::Command(command) => program::command(command, &self.place, notice),
        }
    }

    fn failed(&self, why: &str) {
        if !self.has_failed.swap(true, Ordering::Relaxed) {
            let (label, why) = (&self.label, why.trim_end_matches('.'));
            output::tell(
                Tone::Warning,
                &format!("warning: {label} failed: {why}. Try it by hand; the loop is not affected."),
            );
        }
    }
}

/// Gives the last notices a moment to go out, and then ends what is left.
pub fn finish() {
    let mut under_way = std::mem::take(&mut *UNDER_WAY.lock().unwrap_or_else(PoisonError::into_inner));
    wait(&mut under_way, LAST_CHANCE);
    for (channel, _) in &under_way {
        channel.failed("it had not finished when Ralph had to exit");
        channel.place.cancel.cancel();
    }
    // A request ends with the process.
    under_way.retain(|(channel, _)| !matches!(channel.target, Target::Webhook(..)));
    wait(&mut under_way, ENDING);
}

/// Waits for the deliveries, and keeps in the list those that have not finished in time.
fn wait(under_way: &mut Vec<(Arc<Channel>, JoinHandle<()>)>, limit: Duration) {
    let began = Instant::now();
    while !under_way.is_empty() && began.elapsed() < limit {
        thread::sleep(Duration::from_millis(10));
        under_way.retain(|(_, thread)| !thread.is_finished());
    }
}
