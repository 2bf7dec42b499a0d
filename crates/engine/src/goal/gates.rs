//! The gates that need no model: the reply is whole, it fits the schema, and the verifier passes it.

use super::{CandidateId, Checked, Goal, GoalEvent, Hurdle, Script, Verify};
use crate::{
    Error, Result,
    calls::checks::CheckRun,
    model::{Ending, Event, GateKind},
    text,
};
use fs_err as fs;
use jiff::Timestamp;
use jsonschema::Validator;
use ralph_exec::{Ended, Job};
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;

const VIOLATIONS_SHOWN: usize = 20;

/// What a candidate is handed to.
pub enum Verifier<'a> {
    /// The user's, which runs in their folder.
    Command(&'a str),
    /// A model's, which runs in an empty one.
    Script(&'a Script),
}

pub fn compile(schema: &Value) -> Result<Validator> {
    jsonschema::options().should_validate_formats(true).build(schema).map_err(|error| {
        let cause = format!("the schema is not valid JSON Schema: {}", text::one_line(&error.to_string(), 500));
        Error::new(cause, "Mend the file that --schema names. A $ref can only point into that file.")
    })
}

/// A line for each way in which `value` does not fit.
pub fn violations(schema: &Validator, value: &Value) -> Option<String> {
    let line = |error: jsonschema::ValidationError| {
        let path = error.instance_path().to_string();
        format!("at {}: {}", if path.is_empty() { "the top" } else { &path }, text::one_line(&error.to_string(), 400))
    };
    schema.iter_errors(value).take(VIOLATIONS_SHOWN).map(line).reduce(|all, line| format!("{all}\n{line}"))
}

impl Goal {
    pub(super) fn check(&self, id: &CandidateId) -> Result<(), Ending> {
        let made = self.pursuit(|pursuit| pursuit.candidate(id).map(|c| (c.text.clone(), c.flaw.clone())));
        let (text, flaw) = made.unwrap_or_default();
        let checked = match flaw {
            Some(summary) => Checked { failed: Some(Hurdle::Reply), summary, output: String::new() },
            // The schema and the verifier are about the whole.
            None if id.part.is_some() => Checked::default(),
            None => self.gate(&text.unwrap_or_default())?,
        };
        self.record(GoalEvent::Checked { candidate: id.clone(), checked })
    }

    fn gate(&self, text: &str) -> Result<Checked, Ending> {
        let mut checked = Checked::default();
        if let Some(schema) = &self.schema {
            let parsed = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"));
            if let Some(output) = parsed.map_or_else(Some, |value| violations(schema, &value)) {
                let summary = "the result does not fit the schema".to_owned();
                return Ok(Checked { failed: Some(Hurdle::Schema), summary, output });
            }
            checked.summary = "the result fits the schema".to_owned();
        }
        let trusted = self.pursuit(|pursuit| pursuit.verifier.trusted.clone());
        let verifier = match (&self.settings.verify, &trusted) {
            (Some(Verify::Command(command)), _) => Verifier::Command(command),
            (Some(Verify::Auto), Some(script)) => Verifier::Script(script),
            _ => return Ok(checked),
        };
        let run = self.verify(&verifier, text)?;
        Ok(match run.ended.success() {
            true => Checked { failed: None, summary: "the verifier passed".to_owned(), output: run.output },
            false => {
                let summary = format!("the verifier failed: it {}", run.summary());
                Checked { failed: Some(Hurdle::Verifier), summary, output: run.output }
            }
        })
    }

    /// A verifier that tests the project says the same of every candidate, since a goal changes no file.
    pub(super) fn try_verifier_on_nothing(&self) -> Result<(), Ending> {
        static TESTS_A_PROJECT: LazyLock<Regex> =
            LazyLock::new(|| text::pattern(r"\b(pytest|jest|vitest|(npm|pnpm|yarn|cargo|go|make) (run )?test)\b"));
        let Some(Verify::Command(command)) = &self.settings.verify else { return Ok(()) };
        let doubt = if self.verify(&Verifier::Command(command), "")?.ended.success() {
            "The verifier passes with no candidate at all, so it shows nothing."
        } else if TESTS_A_PROJECT.is_match(command) && !command.contains("RALPH_RESULT") {
            "The verifier seems to test the project, and not the candidate."
        } else {
            return Ok(());
        };
        let advice = "A goal only writes a text. To have the project's files changed: ralph do TEXT --until CMD";
        Ok(self.session.recorder.warn(format!("{doubt} {advice}"))?)
    }

    /// Runs a verifier with `candidate` on its stdin and in the file `$RALPH_RESULT`.
    pub(super) fn verify(&self, verifier: &Verifier, candidate: &str) -> Result<CheckRun, Ending> {
        let session = &self.session;
        let (place, folder) = match verifier {
            Verifier::Command(_) => self.places.for_command(&session.place)?,
            Verifier::Script(_) => self.places.empty(&session.place)?,
        };
        let (name, mut job) = match verifier {
            Verifier::Command(command) => (*command, Job::shell(command, &place)),
            Verifier::Script(Script { script, .. }) => {
                fs::write(folder.path().join("verifier"), format!("{script}\n"))?;
                ("the model's verifier", Job::shell("chmod +x verifier && ./verifier", &place))
            }
        };
        let result = folder.path().join("result");
        job.stdin = if candidate.is_empty() { Vec::new() } else { format!("{candidate}\n").into_bytes() };
        fs::write(&result, &job.stdin)?;
        job.place.env.set("RALPH_RESULT", result);
        job.needs.write.push(folder.path().to_owned());

        let limits = &session.settings.limits;
        let elapsed = session.recorder.state(|state| state.elapsed(Timestamp::now()));
        let time_left = limits.time.map(|time| time.saturating_sub(elapsed));
        job.timeout = limits.check_timeout.into_iter().chain(time_left).min();
        session.recorder.record(Event::GateStarted { gate: GateKind::Check, name: name.to_owned() })?;
        let run = session.run_check(job)?;
        // A verifier that the run's own limit ended has given no verdict.
        if run.ended == Ended::TimedOut {
            session.check_budget()?;
        }
        Ok(run)
    }
}
