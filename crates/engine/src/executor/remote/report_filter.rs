//! Which of a worker's events join the journal. A worker can tell of its own attempt, and of nothing else.

use super::messages::{ATTACHMENTS, Return};
use crate::{
    calls::fleet::Report,
    model::{Attempt, Event, browser::BrowserEvent, jobs::JobEvent},
};
use std::{
    collections::HashMap,
    path::{Component, Path, PathBuf},
};

/// It gives the same events for the same reports, so a count says where a run that crashed had got to.
pub(super) struct ReportFilter {
    pub attempt: Attempt,
    /// Where the workers' transcripts arrive.
    attachments: PathBuf,
    /// How many events are in the journal already.
    recorded: u32,
    admitted: u32,
    /// The try that has the attempt now.
    current: Option<String>,
    waiting: bool,
    /// How many calls each try has been heard to finish.
    paid: HashMap<String, usize>,
}

impl ReportFilter {
    pub fn new(attempt: Attempt, attachments: PathBuf, recorded: u32) -> Self {
        Self { attempt, attachments, recorded, admitted: 0, current: None, waiting: false, paid: HashMap::new() }
    }

    /// The server has lost the reports so far. Returns whether there were any.
    pub fn start_over(&mut self) -> bool {
        let had_any = self.recorded > 0 || self.admitted > 0;
        (self.recorded, self.admitted, self.current, self.waiting) = (0, 0, None, false);
        had_any
    }

    pub fn was_taken(&self) -> bool {
        self.current.is_some() || self.recorded > 0
    }

    pub fn is_at_work(&self) -> bool {
        self.was_taken() && !self.waiting
    }

    /// The events of `report` that are to be recorded.
    pub fn admit(&mut self, report: Report) -> Vec<Event> {
        let mut events: Vec<Event> = report.events.into_iter().filter_map(|e| self.vet(&report.from, e)).collect();
        let known = (self.recorded.saturating_sub(self.admitted) as usize).min(events.len());
        self.admitted += events.len() as u32;
        events.split_off(known)
    }

    /// The calls that a try returned with its work, and whose reports never came.
    pub fn unreported<'a>(&self, returned: &'a Return) -> impl Iterator<Item = &'a Event> + use<'a> {
        let calls = returned.calls.iter().filter(|event| matches!(event, Event::CallFinished { .. }));
        calls.skip(self.paid.get(&returned.from).copied().unwrap_or_default())
    }

    fn vet(&mut self, from: &str, mut event: Event) -> Option<Event> {
        if matches!(&event, Event::Job(JobEvent::Taken { iteration, .. }) if *iteration == self.attempt.iteration) {
            (self.current, self.waiting) = (Some(from.to_owned()), false);
            return Some(event);
        }
        // Even a try that has lost the attempt cost money.
        if matches!(event, Event::CallFinished { .. }) {
            *self.paid.entry(from.to_owned()).or_default() += 1;
            return Some(event);
        }
        if self.current.as_deref() != Some(from) {
            // A worker that could not even begin says why.
            return matches!(event, Event::Warning { .. }).then_some(event);
        }
        self.waiting = matches!(event, Event::WaitStarted { .. });
        match &mut event {
            Event::CallStarted { transcript, .. } => *transcript = self.arrival(transcript)?,
            Event::Browser(BrowserEvent::Screenshots { files, .. }) => {
                *files = files.iter().filter_map(|file| self.arrival(file)).collect();
            }
            Event::FilesRestored { files } => files.iter_mut().for_each(|file| {
                // `ralph reload` must never offer a worker's version of the plan.
                (file.kept, file.is_plan) = (file.kept.as_ref().and_then(|kept| self.arrival(kept)), false);
            }),
            Event::FilesLeftOut { files } => files.iter_mut().for_each(|file| file.kept = None),
            // A command from another machine is not one to offer the user.
            Event::WorkKept(kept) => event = Event::Notice { text: format!("The worker kept {}.", kept.what) },
            Event::AttemptWorked { iteration, .. } | Event::AttemptReported { iteration, .. }
                if *iteration == self.attempt.iteration => {}
            Event::TaskPrechecked { task, .. } if self.attempt.tasks.contains(task) => {}
            Event::AgentText { .. }
            | Event::AgentTool { .. }
            | Event::AgentDenied { .. }
            | Event::AgentLimited { .. }
            | Event::WaitStarted { .. }
            | Event::SandboxDenied(_)
            | Event::CheckFlaky { .. }
            | Event::GateStarted { .. }
            | Event::GateFinished(_)
            | Event::Notice { .. }
            | Event::Warning { .. } => {}
            _ => return None,
        }
        Some(event)
    }

    /// Where a file of the worker's will be on this machine. Views read these paths, so none may lead elsewhere.
    fn arrival(&self, path: &Path) -> Option<PathBuf> {
        let parts: Vec<Component> = path.components().collect();
        let folder = parts.iter().rposition(|part| ATTACHMENTS.iter().any(|name| part.as_os_str() == *name))?;
        let is_plain = parts[folder..].iter().all(|part| matches!(part, Component::Normal(_)));
        is_plain.then(|| self.attachments.join(parts[folder..].iter().collect::<PathBuf>()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn filter(recorded: u32) -> ReportFilter {
        let attempt = Attempt { iteration: 7, tasks: vec!["a".into()], number: 1, agent: "x".into(), escalated: false };
        ReportFilter::new(attempt, "/here".into(), recorded)
    }

    fn admit(filter: &mut ReportFilter, from: &str, events: Value) -> Value {
        json!(filter.admit(serde_json::from_value(json!({"from": from, "events": events})).unwrap()))
    }

    fn taken() -> Value {
        json!({"type": "job.taken", "iteration": 7, "worker": "w", "tries": 1})
    }

    fn notice(text: &str) -> Value {
        json!({"type": "loop.notice", "text": text})
    }

    #[test]
    fn a_worker_speaks_of_its_own_attempt_alone() {
        let call = |path: &str| json!({"type": "call.started", "role": "worker", "agent": "x", "transcript": path});
        let said = json!([
            taken(),
            {"type": "sweep.finished", "passed": true},
            {"type": "task.prechecked", "task": "b", "red": true},
            {"type": "job.finished", "iteration": 7},
            {"type": "queue.checked", "iteration": 7, "tree": "t", "passed": [], "failure": null},
            call("/there/transcripts/../../secret"),
            call("/there/transcripts/1.log"),
        ]);
        assert_eq!(admit(&mut filter(0), "w", said), json!([taken(), call("/here/transcripts/1.log")]));
    }

    #[test]
    fn of_a_try_that_lost_the_attempt_only_the_cost_counts() {
        let mut filter = filter(0);
        admit(&mut filter, "first", json!([taken()]));
        admit(&mut filter, "second", json!([taken()]));
        let (role, usage) = (ralph_agent::Role::Worker, ralph_agent::Usage::default());
        let cost = json!(Event::CallFinished { role, agent: "x".into(), usage, seconds: 1.0, failure: None });
        assert_eq!(admit(&mut filter, "first", json!([notice("late"), cost])), json!([cost]));
    }

    #[test]
    fn after_a_crash_nothing_is_recorded_twice() {
        let mut filter = filter(3);
        assert_eq!(admit(&mut filter, "w", json!([taken(), notice("1")])), json!([]));
        assert_eq!(admit(&mut filter, "w", json!([notice("2"), notice("3")])), json!([notice("3")]));
        assert!(filter.start_over());
        assert_eq!(admit(&mut filter, "w", json!([taken()])), json!([taken()]));
    }
}
