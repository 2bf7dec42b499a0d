//! `--verify auto`: a model writes the verifier, which has to earn its trust.

use super::{
    CandidateId, GoalEvent, Script, answer,
    asking::{Question, Turn, is_whole},
    gates::Verifier,
    round::read_verdict,
};
use crate::{
    model::{Decision, Ending, Verdict, answers},
    prompts::render,
    text::{self, pattern},
};
use ralph_agent::Role;
use ralph_exec::Ended;
use regex::Regex;
use serde_json::{Value, json};
use std::sync::LazyLock;

/// Stands in when the model gives no wrong candidate of its own.
const WRONG: &str = "This is a deliberately wrong answer.";

/// How a shell and Python say that the script itself is broken, and not the candidate.
static DOES_NOT_PARSE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)\A(\./verifier: (line )?\d+: syntax error|File "[^"]*/verifier", line \d+\n)"#));

impl Script {
    /// From `{"script", "wrong"}`, or from two fenced blocks in that order.
    fn read(reply: &str, prompt: &str) -> Self {
        let fields = |answer: &Value| {
            let wrong = answer.get("wrong").map(|wrong| wrong.as_str().map_or_else(|| wrong.to_string(), Into::into));
            Some((answer["script"].as_str()?.to_owned(), wrong))
        };
        let (script, wrong) = answers(reply, prompt).iter().find_map(fields).unwrap_or_else(|| {
            let mut blocks = answer::blocks(reply).into_iter();
            let bare = || if reply.trim_start().starts_with("#!") { reply.to_owned() } else { String::new() };
            (blocks.next().unwrap_or_else(bare), blocks.next())
        });
        let wrong = wrong.filter(|wrong| !wrong.trim().is_empty()).unwrap_or_else(|| WRONG.to_owned());
        Self { script: script.trim().to_owned(), wrong }
    }
}

impl Turn<'_> {
    pub fn write_verifier(&self, disputed: Option<&CandidateId>) -> Result<(), Ending> {
        let prompt = render!("goal-verifier", &self.verifier_values(disputed))?;
        let question = Question::new(Role::Verifier, prompt);
        let Some(reply) = self.ask(&question)? else { return Ok(()) };
        let verifier = if is_whole(&reply) { Script::read(&reply.text, &question.prompt) } else { Script::default() };
        self.goal.record(GoalEvent::VerifierWritten { verifier, disputed: disputed.cloned() })
    }

    pub fn vet_verifier(&self) -> Result<(), Ending> {
        let state = self.pursuit(|pursuit| pursuit.verifier.clone());
        let draft = state.draft.unwrap_or_default();
        if let Some(reason) = self.fault_in(&draft, state.trusted.as_ref())? {
            return self.goal.record(GoalEvent::VerifierRefused { reason });
        }
        if state.trusted.is_none() {
            return self.goal.record(GoalEvent::VerifierTrusted { consent: None });
        }
        let mut values = self.verifier_values(state.disputed.last());
        values["patched"] = json!(draft.script);
        let prompt = render!("goal-consent", &values)?;
        let question = Question { schema: Some(Verdict::schema()), ..Question::new(Role::Judge, prompt) };
        let Some(reply) = self.ask(&question)? else { return Ok(()) };
        self.goal.record(match read_verdict(&reply, &question.prompt) {
            Ok(Verdict { decision: Decision::Met, reason, .. }) => GoalEvent::VerifierTrusted { consent: Some(reason) },
            Ok(Verdict { reason, .. }) | Err(reason) => {
                GoalEvent::VerifierRefused { reason: format!("the judge did not consent to the patch: {reason}") }
            }
        })
    }

    /// Why `draft` cannot be trusted. A patch must also reject the wrong candidate of the verifier that it replaces.
    fn fault_in(&self, draft: &Script, replaced: Option<&Script>) -> Result<Option<String>, Ending> {
        if draft.script.is_empty() {
            return Ok(Some("the reply holds no whole script".to_owned()));
        }
        let wrong = [draft].into_iter().chain(replaced).map(|script| ("a deliberately wrong", script.wrong.as_str()));
        for (what, candidate) in [("an empty", "")].into_iter().chain(wrong) {
            let run = self.goal.verify(&Verifier::Script(draft), candidate)?;
            match run.ended {
                Ended::Exited(0) => return Ok(Some(format!("it passed {what} candidate"))),
                // The shell's codes for a program that could not be run, or was killed, start at 126.
                Ended::Exited(..126) if !DOES_NOT_PARSE.is_match(&run.output) => {}
                _ => return Ok(Some(format!("it {}: {}", run.summary(), text::shorten(&run.output, 1000)))),
            }
        }
        Ok(None)
    }

    fn verifier_values(&self, disputed: Option<&CandidateId>) -> Value {
        let settings = &self.goal.settings;
        self.pursuit(|pursuit| {
            let dispute = disputed.and_then(|id| pursuit.candidate(id)).map(|candidate| {
                json!({
                    "script": pursuit.verifier.trusted.as_ref().map(|trusted| &trusted.script),
                    "text": candidate.text,
                    "output": candidate.checked.as_ref().map(|checked| &checked.output),
                    "fault": candidate.critique.as_deref().and_then(answer::dispute).map(|f| text::shorten(f, 2000)),
                })
            });
            let problem = pursuit.verifier.refusals.last().filter(|_| disputed.is_none());
            json!({"goal": settings.text, "dispute": dispute, "problem": problem})
        })
    }
}
