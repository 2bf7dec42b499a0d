//! What each event looks like as text.

use super::{Line, evidence, summary};
use crate::output::{
    Tone::{Bad, Faint, Good, Plain, Strong, Warning},
    one_line,
};
use jiff::{Timestamp, tz::TimeZone};
use ralph_agent::Role;
use ralph_engine::{
    Decision, Entry, Event, State,
    event::{Attempt, FailedBy, GateKind, GateResult, Landing, LeftOut, Restored, Start},
    goal::GoalEvent,
    hosted::HostEvent,
    jobs::JobEvent,
    text,
};
use std::time::Duration;

/// How much of a failing gate's output is shown.
const OUTPUT_LINES: usize = 8;

pub fn of(entry: &Entry, state: &State) -> Vec<Line> {
    let lines = untagged(entry, state);
    let Some(job) = entry.job else { return lines };
    let said = lines.into_iter().filter(|(_, text)| !text.is_empty());
    said.map(|(tone, text)| (tone, format!("job {job:<2} {text}"))).collect()
}

fn untagged(entry: &Entry, state: &State) -> Vec<Line> {
    let line = match &entry.event {
        Event::LoopStarted(start) => return banner(start),
        Event::LoopFinished { ending, .. } => return summary::closing(ending, state, entry.at),
        Event::AttemptStarted(attempt) => return attempt_heading(attempt, state, entry.at),
        Event::GateFinished(result) => return gate(result),
        Event::CommitLanded(landing) | Event::EditLanded(landing) => return landed(landing),
        Event::Delivery(event) => return super::delivery::lines(event),
        Event::Feedback(event) => return super::feedback::lines(event, state),
        Event::Issue(event) => return super::issues::lines(event, state),
        Event::Measure(event) => return super::measure::lines(event),
        Event::Browser(event) => return super::browser::lines(event),
        Event::FilesRestored { files } => (Warning, format!("  put back {}", restored(files))),
        Event::FilesLeftOut { files } => return files.iter().take(OUTPUT_LINES).map(left_out).collect(),
        Event::WorkKept(kept) => return summary::kept(kept).into(),
        Event::CheckFlaky { command, tests } => {
            let what = if tests.is_empty() { format!("`{}`", one_line(command, 120)) } else { text::some_of(tests) };
            (Warning, format!("  flaky, and not through the work: {what}"))
        }
        Event::GateStarted { gate: GateKind::Setup, name } => (Faint, format!("  setup `{}`", one_line(name, 120))),
        Event::GateStarted { gate: GateKind::Baseline, name } => {
            (Faint, format!("  trying `{}` before any work", one_line(name, 120)))
        }
        // The gate's own line gives the verdict in words.
        Event::AgentText { role: Role::Judge | Role::Reviewer, text, .. } if text.starts_with("{\"") => {
            return Vec::new();
        }
        Event::AgentText { text, .. } if !text.is_empty() => {
            (Faint, format!("  │ {}", crate::output::shorten(text, 400)))
        }
        Event::AgentTool { name, input, .. } => (Plain, format!("  › {name} {}", one_line(input, 160))),
        Event::AgentDenied { name, input, reason, .. } => {
            (Warning, format!("  denied {name} {}: {reason}", one_line(input, 160)))
        }
        Event::SandboxDenied(denial) => {
            (Warning, format!("  the sandbox denied {}; allow it with {}", denial.what, denial.flag))
        }
        Event::WorkSetAside { saved, .. } => {
            (Plain, format!("  set the unfinished work aside at {saved}, to go on from"))
        }
        Event::AttemptFailed { failure, .. } if failure.by == FailedBy::Question => return Vec::new(),
        Event::AttemptFailed { failure, .. } => (Bad, format!("  not done: {}", failure.summary)),
        Event::AttemptMisfired { message, .. } => (Bad, format!("  no work was done: {message}")),
        Event::AttemptWorked { trouble: Some(trouble), .. } => {
            (Warning, format!("  {trouble}; its work goes to the gates"))
        }
        Event::AgentLimited { agent, until, reason } => {
            (Warning, format!("  {} is unavailable until {}: {reason}", one_line(agent, 60), clock(*until)))
        }
        Event::WaitStarted { until, reason } => {
            let (time, reason) = (text::duration(between(entry.at, *until)), one_line(reason, 200));
            (Warning, format!("  waiting {time} until {}: {reason}", clock(*until)))
        }
        Event::TaskPrechecked { task, red: false } => {
            (Faint, format!("  the check of task {task} passes already, so it proves nothing"))
        }
        Event::TaskBlocked { task, reason, .. } => (Bad, format!("  blocked {task}: {reason}")),
        Event::TaskReopened { task, failure } => (Warning, format!("  reopened {task}: {}", failure.summary)),
        Event::TaskRetried { task } => (Plain, format!("  task {task} is open again")),
        Event::TaskAdded { task, .. } => (Plain, format!("  added task {}: {}", task.id, one_line(&task.title, 120))),
        Event::PlanReloaded { difference } => (Plain, format!("  reloaded the plan: {difference}")),
        Event::PlanLooked { added: 0 } => (Plain, "  the planner found nothing to add".to_owned()),
        Event::CheckFound { command } => (Faint, format!("  detected the check `{command}`")),
        Event::CheckSkipped { command, program } => {
            (Warning, format!("  skipped the check `{command}`: {program} is not installed"))
        }
        Event::NoteSteered { note } => (Plain, format!("  note for the next attempts: {}", one_line(note, 200))),
        Event::NoteReflected { note: Some(_) } => (Faint, "  replaced the note on progress".to_owned()),
        Event::Host(HostEvent::Bypassed { reason }) => {
            (Warning, format!("  the conditions were bypassed: {}", one_line(reason, 200)))
        }
        Event::Job(JobEvent::Taken { worker, tries: 1, .. }) => (Faint, format!("  on {}", one_line(worker, 80))),
        Event::Job(JobEvent::Taken { worker, .. }) => (Warning, format!("  taken over by {}", one_line(worker, 80))),
        Event::Notice { text } => (Plain, format!("  {text}")),
        Event::Warning { text } => (Warning, format!("warning: {text}")),
        _ => return Vec::new(),
    };
    vec![line]
}

pub fn clock(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%a %H:%M:%S %Z").to_string()
}

pub fn between(from: Timestamp, to: Timestamp) -> Duration {
    to.duration_since(from).try_into().unwrap_or_default()
}

/// The time that is left, as `1:02:03`.
pub fn countdown(now: Timestamp, until: Timestamp) -> String {
    let left = between(now, until).as_secs();
    format!("{}:{:02}:{:02}", left / 3600, left / 60 % 60, left % 60)
}

fn banner(start: &Start) -> Vec<Line> {
    let rows = start.banner.iter().map(|(label, value)| (Plain, format!("  {label:<8} {value}")));
    [(Strong, format!("ralph: loop {}", start.name))].into_iter().chain(rows).collect()
}

fn attempt_heading(attempt: &Attempt, state: &State, now: Timestamp) -> Vec<Line> {
    let (done, total) = state.board.progress();
    let mut about = vec![format!("attempt {}", attempt.number), text::duration(state.elapsed(now))];
    about.extend(summary::spending(&state.spent));
    about.extend((attempt.agent != state.settings().agent).then(|| one_line(&attempt.agent, 60)));
    let heading =
        |id: &String| (Strong, format!("[{done}/{total}] {} ({})", summary::label(state, id), about.join(", ")));
    [(Plain, String::new())].into_iter().chain(attempt.tasks.iter().map(heading)).collect()
}

fn gate(result: &GateResult) -> Vec<Line> {
    // A task's check is meant to be red before any work. If it is not, `task.prechecked` says so.
    if result.gate == GateKind::Precheck {
        return Vec::new();
    }
    let what = super::gates::subject(result.gate, &result.name);
    let time = text::duration(Duration::from_secs_f64(result.seconds));
    // What the tests showed is told with the landing or the failure.
    if result.gate == GateKind::Evidence {
        return vec![(Faint, format!("  looked for evidence in the changed tests ({time})"))];
    }
    let heading = match &result.verdict {
        Some(verdict) if verdict.decision == Decision::Unverifiable => {
            (Warning, format!("  ? {what} could not verify all of it"))
        }
        Some(verdict) if result.passed => (Good, format!("  ✓ {what}: {}", one_line(&verdict.reason, 200))),
        _ if result.passed => (Good, format!("  ✓ {what} ({time})")),
        _ => (Bad, format!("  ✗ {what} ({time})")),
    };
    let is_check = !result.gate.is_model() && result.gate != GateKind::HeldOut;
    // A check's first line says how it ended, which the attempt's own line repeats.
    let output = result.output.lines().skip(usize::from(is_check)).filter(|line| !line.trim().is_empty());
    let output: Vec<&str> =
        output.filter(|_| !result.passed && !matches!(result.gate, GateKind::Baseline | GateKind::LastGood)).collect();
    let last = output[output.len().saturating_sub(OUTPUT_LINES)..].iter();
    [heading]
        .into_iter()
        .chain(last.map(|line| (Faint, format!("    {}", crate::output::shorten(line, 200)))))
        .collect()
}

fn landed(landing: &Landing) -> Vec<Line> {
    let tone = if landing.tasks.is_empty() { Faint } else { Good };
    let mut lines = vec![(tone, format!("  landed {}{}", summary::short(&landing.commit), landing.subject))];
    for landed in &landing.tasks {
        if landed.unproven {
            lines.push((Warning, format!("  task {} is unproven: it had no gate", landed.task)));
        } else if let Some(grade) = landed.grade {
            lines.push((evidence::tone(grade), format!("    Task {} is {grade}", landed.task)));
        }
    }
    // The tasks of one landing share their work.
    lines.extend(landing.tasks.iter().take(1).flat_map(|it| evidence::lines(it.evidence.as_deref(), it.unchanged)));
    lines.extend(
        landing.ratcheted.iter().map(|check| (Plain, format!("  `{check}` has passed, and gates from now on"))),
    );
    lines
}

fn left_out(LeftOut { path, what, kept }: &LeftOut) -> Line {
    let kept = kept.as_ref().map(|kept| format!("; it is at {}, and --unprotect lets it in", kept.display()));
    (Warning, format!("  left out {} ({what}){}", one_line(path, 200), kept.unwrap_or_default()))
}

fn restored(files: &[Restored]) -> String {
    let names = text::some_of(files.iter().map(|file| &file.path));
    let plan_was_edited = files.iter().any(|file| file.is_plan && file.kept.is_some());
    format!("{names}{}", if plan_was_edited { " (if the edit to the plan was yours: ralph reload)" } else { "" })
}

/// The event as a line of the audit log, if it belongs there.
pub fn audit(entry: &Entry) -> Option<String> {
    let what = match &entry.event {
        Event::AttemptStarted(attempt) => {
            format!("attempt  task {}, number {}", attempt.tasks.join(", "), attempt.number)
        }
        Event::CallStarted { role, agent, transcript } => {
            format!("call     {role}: {agent} (transcript {})", transcript.display())
        }
        Event::AgentTool { role, name, input } => format!("tool     {role}: {name} {input}"),
        Event::AgentDenied { role, name, input, reason } => format!("denied   {role}: {name} {input} ({reason})"),
        Event::SandboxDenied(denial) => format!("denied   sandbox: {} (allow it with {})", denial.what, denial.flag),
        Event::GateStarted { gate, name } if !gate.is_model() && *gate != GateKind::Evidence => {
            format!("command  {name}")
        }
        Event::Goal(event) => {
            let label = match event {
                GoalEvent::ToolRequested { .. } => "request",
                GoalEvent::ToolGranted { .. } => "grant",
                GoalEvent::ToolRefused { .. } => "denied",
                GoalEvent::VerifierTrusted { .. } | GoalEvent::VerifierRefused { .. } => "verifier",
                _ => return None,
            };
            format!("{label:<8} {}", super::goal::aside(event)?)
        }
        Event::WorkKept(kept) => format!("kept     {} (to bring it back: {})", kept.what, kept.restore),
        Event::FilesRestored { files } => {
            let file = |file: &Restored| match &file.kept {
                Some(kept) => format!("{} (what was there is kept at {})", file.path, kept.display()),
                None => file.path.clone(),
            };
            format!("put back {}", files.iter().map(file).collect::<Vec<_>>().join(", "))
        }
        _ => return None,
    };
    Some(format!("{:.0}  {}", entry.at, what.replace('\n', "\\n")))
}
