//! `ralph goal`: generate, gate, critique and judge, until one text is good.
//!
//! [`policy`] says which steps are due from the recorded state alone. Each step records what came of it, and steps
//! that are due together run side by side.

mod answer;
mod asking;
mod budget;
mod convergence;
mod decompose;
mod gates;
pub mod memory;
mod opening;
mod places;
mod policy;
#[cfg(test)]
mod policy_tests;
mod round;
mod search;
mod start;
mod tools;
mod verifier;

pub use crate::model::goal::{
    Candidate, CandidateId, Checked, GoalEvent, GoalSettings, Hurdle, LONGEST_GOAL, Part, Prompts, PromptsFrom,
    Pursuit, Round, Script, Verify,
};
#[doc(hidden)]
pub use start::GoalLaunch as Launch;
pub use start::{Consent, GoalLaunch};

use crate::{
    Result,
    calls::{Host, Session},
    journal::Request,
    model::{Ending, Event, Outcome},
};
use policy::{Due, GoalStep};
use ralph_exec::KeepAwake;
use std::{
    panic::{self, AssertUnwindSafe},
    sync::mpsc,
    thread,
};

/// Pursues a goal, or carries on with it, and hands the result to `deliver` before the last event.
/// An error means that the start-up checks failed and nothing was spent.
pub fn pursue(launch: GoalLaunch, host: &Host, deliver: &dyn Fn(&str) -> Result<()>) -> Result<Ending, Ending> {
    let _awake = KeepAwake::start(&host.env);
    let goal = start::start(launch, host)?;
    let recorder = &goal.session.recorder;
    let ending = host.control.attend(recorder, || goal.work());
    Ok(recorder.finish(goal.close(&ending, deliver).map_or_else(Into::into, |()| ending)))
}

/// `text` in a Markdown code fence that nothing in it can close.
pub fn fenced(text: &str) -> String {
    crate::prompts::fenced(text)
}

struct Goal {
    session: Session,
    settings: GoalSettings,
    places: places::Places,
    schema: Option<jsonschema::Validator>,
    known_tools: tools::KnownTools,
    memory: Option<memory::Memory>,
}

impl Goal {
    /// Starts whatever is due, and looks again each time a step ends.
    fn work(&self) -> Ending {
        let (report, reports) = mpsc::channel();
        let (mut in_flight, mut ending) = (Vec::<GoalStep>::new(), None);
        thread::scope(|scope| {
            loop {
                // After an ending, the calls in flight are still heard out, since they are paid for.
                if ending.is_none() {
                    let steps = self.due(&in_flight).unwrap_or_else(|last| {
                        ending = Some(last);
                        Vec::new()
                    });
                    let sharing = steps.len();
                    for step in steps {
                        in_flight.push(step.clone());
                        let report = report.clone();
                        scope.spawn(move || {
                            let result = panic::catch_unwind(AssertUnwindSafe(|| self.take(&step, sharing)));
                            report.send((step, result)).ok();
                        });
                    }
                }
                if let Some(ending) = ending.take_if(|_| in_flight.is_empty()) {
                    return ending;
                }
                if let Ok((step, result)) = reports.recv() {
                    in_flight.retain(|other| *other != step);
                    ending = ending.take().or(result.unwrap_or_else(|panic| panic::resume_unwind(panic)).err());
                }
            }
        })
    }

    /// The steps to start now. The end of the run, good or bad, comes back as the error.
    fn due(&self, in_flight: &[GoalStep]) -> Result<Vec<GoalStep>, Ending> {
        self.session.control.go_on()?;
        self.session.control.heed(&self.session.recorder)?;
        self.take_requests()?;
        self.session.recorder.state(|state| match policy::next(&state.goal, &self.settings) {
            Due::Finish(ending) => Err(ending),
            Due::Take(_) if self.session.control.is_stopping() => Err(self.session.control.ending()),
            Due::Take(steps) => Ok(budget::affordable(state, steps, in_flight)),
        })
    }

    /// Takes one step, with a share of the budget among `sharing` steps.
    fn take(&self, step: &GoalStep, sharing: usize) -> Result<(), Ending> {
        let turn = asking::Turn { goal: self, step, sharing };
        match step {
            GoalStep::Assess => turn.assess(),
            GoalStep::WritePrompts => turn.write_prompts(),
            GoalStep::WriteVerifier(disputed) => turn.write_verifier(disputed.as_ref()),
            GoalStep::VetVerifier => turn.vet_verifier(),
            GoalStep::Split => turn.split(),
            GoalStep::Open(round) => self.record(GoalEvent::RoundStarted(round.clone())),
            GoalStep::Generate(id) => turn.generate(id),
            GoalStep::Decide(tool) => self.decide(tool),
            GoalStep::Check(id) => self.check(id),
            GoalStep::Criticise(id) => turn.criticise(id),
            GoalStep::Judge(id) => turn.judge(id),
        }
    }

    fn take_requests(&self) -> Result<()> {
        let recorder = &self.session.recorder;
        for (seq, request) in recorder.requests()? {
            match request {
                Request::Stop { .. } => continue,
                Request::Steer { note } => recorder.record(Event::NoteSteered { note })?,
                _ => recorder.warn("A goal has no tasks to add, retry or reload. `ralph steer` leaves it a note.")?,
            }
            recorder.dismiss(seq)?;
        }
        Ok(())
    }

    /// Hands over the best result there is, unless the user cut the run short.
    fn close(&self, ending: &Ending, deliver: &dyn Fn(&str) -> Result<()>) -> Result<()> {
        if matches!(ending.outcome, Outcome::Paused | Outcome::Interrupted | Outcome::Terminated) {
            return Ok(());
        }
        if let Some(folder) = self.places.tidy() {
            self.session.recorder.notice(format!("The files that were written are in {}", folder.display()))?;
        }
        let Some((candidate, text)) = self.pursuit(decompose::result) else { return Ok(()) };
        deliver(&text)?;
        let achieved = ending.outcome == Outcome::Completed;
        self.session.recorder.record(Event::Goal(GoalEvent::Delivered { achieved, candidate, result: text }))
    }

    fn pursuit<T>(&self, read: impl FnOnce(&Pursuit) -> T) -> T {
        self.session.recorder.state(|state| read(&state.goal))
    }

    fn record(&self, event: GoalEvent) -> Result<(), Ending> {
        Ok(self.session.recorder.record(Event::Goal(event))?)
    }
}
