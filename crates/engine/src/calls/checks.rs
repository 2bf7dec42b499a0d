//! Running a shell command as a gate, and cutting its output to what matters.

use crate::{
    Error, Result,
    calls::{Session, redirect},
    model::{Ending, Event},
    text::{self, pattern},
};
use ralph_exec::{Denial, Ended, Excerpt, Flow, Job, Lines, Place, Transcript};
use ralph_syntax::shell;
use regex::Regex;
use std::{path::Path, sync::LazyLock, time::Duration};

const HEAD: usize = 1000;
const TAIL: usize = 3500;
/// Room for the lines about a failure that fall between the two.
const MIDDLE: usize = 1500;

pub(crate) struct CheckRun {
    pub ended: Ended,
    pub output: String,
    pub denials: Vec<Denial>,
}

static TROUBLE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)\b(fail|error|panic|assert|expected|exception|not ok)|[a-z]Error\b"));
static FINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)(\.\.\. ok|passed)\b|^\s*(ok|pass)\b"));

/// Python trusts its byte code if the source has the same size and second, which a quick fix can have.
pub(crate) fn forbid_byte_code(job: &mut Job) {
    job.place.env.set("PYTHONDONTWRITEBYTECODE", "1");
}

/// The job for a check in the project at `place`, which starts in its folder `dir`.
pub(crate) fn job(command: &str, dir: &Path, place: &Place, timeout: Option<Duration>) -> Job {
    let mut place = place.clone();
    redirect::variables(&mut place);
    if ralph_browser::steps_of(command).is_some() {
        return Job { timeout, ..Job::shell(command, &starting_in(dir, place)) };
    }
    let mut script = shell::with_filters_seen_through(&redirect::command(command, &place));
    // A `~` is expanded only at the start of a value.
    if !script.contains("PYTHONPATH=~") {
        script = shell::with_assignments_prefixed(&script, "PYTHONPATH", r#""${RALPH_PYTHON:+$RALPH_PYTHON:}""#);
    }
    if dir != Path::new("") {
        script = format!("cd {} || exit\n{script}", text::quoted(&Path::new(".").join(dir)));
    }
    Job { timeout, ..Job::shell(&script, &place) }
}

/// The place for a program that starts in the project's folder `dir`, and may still write to all of the project.
pub(crate) fn starting_in(dir: &Path, mut place: Place) -> Place {
    if dir != Path::new("") && place.dir.join(dir).is_dir() {
        place.sandbox = place.sandbox.map(|sandbox| sandbox.with_writable(place.dir.clone()));
        place.dir.push(dir);
        place.env.set("PWD", &place.dir);
    }
    place
}

/// Whether a check runs a commit hook, or a tool that is made for one.
pub(crate) fn is_commit_hook(command: &str) -> bool {
    static HOOK: LazyLock<Regex> = LazyLock::new(|| pattern(r"pre-?commit|lint-staged|lefthook|--staged|--cached"));
    HOOK.is_match(command)
}

pub(crate) fn run(mut job: Job, transcript: Option<&Path>) -> Result<CheckRun> {
    forbid_byte_code(&mut job);
    let secrets = &job.place.secrets;
    let mut transcript = Transcript::new(transcript, secrets);
    let (mut excerpt, mut lines) = (Excerpt::new(HEAD, TAIL), Lines::new(4096));
    let (mut troubles, mut room) = (Vec::new(), 4 * MIDDLE);
    let ended = job.run(&mut |_, bytes| {
        transcript.write(bytes);
        excerpt.push(bytes);
        if room > 0 {
            lines.push(bytes, &mut |line| {
                if room > 0 && TROUBLE.is_match(line) && !FINE.is_match(line) {
                    room = room.saturating_sub(line.len());
                    troubles.push(secrets.mask(line));
                }
            });
        }
        Flow::Continue
    })?;
    let mut output = excerpt.masked(secrets);
    troubles.retain(|line| excerpt.is_cut() && !output.contains(line.as_str()));
    if !troubles.is_empty() {
        let lines: Vec<String> = troubles.iter().map(|line| text::shorten(line, 300)).collect();
        output = format!("{output}\n\nFrom the part that was left out:\n{}", text::shorten(&lines.join("\n"), MIDDLE));
    }
    let mut output = text::without_escapes(output.trim());
    let shown = if ended.success() { "" } else { &output };
    let denials = job.place.sandbox.as_ref().map(|sandbox| sandbox.denials(shown, &job.place)).unwrap_or_default();
    for Denial { what, flag } in &denials {
        output.push_str(&format!("\n\nThe sandbox denied {what}. The user can allow it with {flag}."));
    }
    Ok(CheckRun { ended, output, denials })
}

impl CheckRun {
    /// How it ended, with the way out where Ralph itself was the obstacle.
    pub fn summary(&self) -> String {
        match (self.ended, self.denials.first()) {
            (Ended::TimedOut, _) => "timed out (see --check-timeout)".to_owned(),
            (ended, Some(Denial { what, flag })) => {
                format!("{ended}; the sandbox denied {what} (allow it with {flag})")
            }
            (ended, None) => ended.to_string(),
        }
    }
}

impl Session {
    pub fn check_job(&self, command: &str) -> Job {
        job(command, self.settings.dir(), &self.place, self.settings.limits.check_timeout)
    }

    /// Runs a shell command. One that is written `browser: STEPS` is followed in the browser instead.
    pub fn run_check(&self, job: Job) -> Result<CheckRun, Ending> {
        let command = job.args.last().and_then(|command| command.to_str()).unwrap_or_default();
        let run = match ralph_browser::steps_of(command) {
            Some(steps) => self.follow_steps(command, steps, &job.place)?,
            None => run(job, Some(&self.transcript("check")))?,
        };
        // A check that was interrupted has given no verdict.
        self.control.go_on()?;
        run.denials.iter().try_for_each(|denial| self.recorder.record(Event::SandboxDenied(denial.clone())))?;
        Ok(run)
    }

    /// No attempt will mend a check whose program is not on the machine, so it must not pass for one that is merely red.
    pub fn check_installed(&self, check: &str) -> Result<()> {
        let is_name = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let Some(program) = check.split_whitespace().next().filter(is_name) else { return Ok(()) };
        // The shell is asked, since it also knows its own words, such as `if` and `cd`.
        if Job::shell(&format!("command -v {program}"), &self.place).output()?.ended.success() {
            return Ok(());
        }
        Err(Error::new(
            format!("the check `{}` needs {program}, which was not found", text::one_line(check, 200)),
            "Install it, or mend the command.",
        ))
    }

    /// Records what the network proxy refused during a call at `place`, and the denials that its `complaint` shows.
    pub fn record_denials(&self, complaint: &str, place: &Place) -> Result<()> {
        let denials = self.place.sandbox.iter().flat_map(|sandbox| sandbox.denials(complaint, place));
        denials.map(Event::SandboxDenied).try_for_each(|event| self.recorder.record(event))
    }
}
