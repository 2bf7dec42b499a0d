//! What the judge and the reviewer have in common: a fresh call that sees the change and gives a verdict.

use super::Run;
use crate::{
    Error, Result,
    model::{Decision, Ending, Event, FailedBy, Failure, GateKind, Verdict},
    prompts, text,
};
use ralph_agent::{Access, Call, FailureKind, Role};
use serde_json::json;
use std::time::Instant;

/// A longer patch is given as a summary, with the files to read.
pub(super) const LONGEST_PATCH: usize = 60_000;
/// How many paths a prompt names.
pub(super) const LISTED: usize = 300;
const LONGEST_REASONS: usize = 4000;
const TRIES: u32 = 2;

pub(super) struct Question {
    pub gate: GateKind,
    pub task_id: String,
    pub attempt: u32,
    /// What is asked for. A pass stands while this and the files are the same.
    pub about: String,
}

impl Question {
    fn role(&self) -> Role {
        if self.gate == GateKind::Review { Role::Reviewer } else { Role::Judge }
    }

    fn refusal(&self, verdict: Option<Verdict>) -> Failure {
        let (role, by) = (self.role(), if self.gate == GateKind::Review { FailedBy::Review } else { FailedBy::Judge });
        match verdict {
            None => Failure { by, summary: format!("the {role} gave no readable verdict"), detail: String::new() },
            Some(verdict) => Failure {
                by,
                summary: format!("the {role} refused: {}", text::one_line(&verdict.reason, 200)),
                detail: text::shorten(&verdict.explanation(), LONGEST_REASONS),
            },
        }
    }
}

impl Run {
    /// Puts the work as it stands to a model, unless it has passed on exactly these files.
    /// `prompt` is given the key under which the verdict is recorded.
    pub(super) fn model_gate(
        &mut self,
        question: &Question,
        prompt: impl FnOnce(&Self, &str) -> Result<String>,
    ) -> Result<Result<Verdict, Failure>, Ending> {
        let (settings, role) = (&self.session.settings, question.role());
        let agent =
            settings.agent_or(if role == Role::Judge { &settings.judge } else { &settings.reviewer }).to_owned();
        let mut result = self.gate_result(question.gate, &agent, &[&role.to_string(), &question.about]);
        if let Some(verdict) = self.board(|board| board.pass(&result.tree, &result.key).cloned()).flatten() {
            return Ok(Ok(verdict));
        }
        self.record(Event::GateStarted { gate: question.gate, name: agent.clone() })?;
        let began = Instant::now();
        let verdict = self.ask_for_verdict(&agent, question, prompt(self, &result.key)?)?;
        result.seconds = began.elapsed().as_secs_f64();
        result.passed = verdict.as_ref().is_some_and(|verdict| verdict.decision != Decision::Unmet);
        result.output = (verdict.as_ref())
            .map_or("no readable verdict".to_owned(), |verdict| text::shorten(&verdict.explanation(), LONGEST_REASONS));
        result.verdict.clone_from(&verdict);
        let passed = result.passed;
        self.record(Event::GateFinished(Box::new(result)))?;
        Ok(match verdict {
            Some(verdict) if passed => Ok(verdict),
            verdict => Err(question.refusal(verdict)),
        })
    }

    /// `None` if no reply could be read as a verdict.
    fn ask_for_verdict(&mut self, agent: &str, question: &Question, prompt: String) -> Result<Option<Verdict>, Ending> {
        const AGAIN: &str =
            "\nAn earlier reply could not be read as such an object, or was cut off. Keep this one short.\n";
        let (role, mut prompt, mut misfires) = (question.role(), self.session.mask(&prompt), 0);
        for _ in 0..TRIES {
            let call = Call {
                task_id: question.task_id.clone(),
                attempt: question.attempt,
                schema: Some(Verdict::schema()),
                ..Call::new(role, Access::Run, prompt.clone(), &self.session.place)
            };
            let session = &self.session;
            let reply = self.workspace.checking(|| session.ask(agent, call))?.0?;
            let verdict = Verdict::read(&reply.text, &prompt).filter(|_| reply.failure.is_none() && !reply.cut);
            if verdict.is_some() {
                return Ok(verdict);
            }
            // Neither is the work's fault, so it is kept for the next run to judge.
            self.session.check_budget()?;
            if let Some(failure) = reply.failure.filter(|failure| failure.kind == FailureKind::Other) {
                misfires += 1;
                if misfires == TRIES {
                    let cause = format!("the {role} keeps failing: {}", text::one_line(&failure.message, 500));
                    let hint = format!("Check the {role}'s command and model name, then run again.");
                    return Err(Error::new(cause, hint).into());
                }
            }
            prompt.push_str(AGAIN);
        }
        Ok(None)
    }

    /// How the files differ from the tree `from`: as a patch or, when that is too long, as a summary that says so.
    pub(super) fn show_change(&self, from: &str) -> Result<String> {
        match self.workspace.patch(from, LONGEST_PATCH, &[])? {
            Some(patch) if patch.is_empty() => Ok(patch),
            Some(patch) => Ok(prompts::fenced(&patch)),
            None => prompts::render!("large-change", &json!({ "files": self.list_change(from)? })),
        }
    }

    /// A line for each file that differs from the tree `from`, with the size of the change.
    pub(super) fn list_change(&self, from: &str) -> Result<String> {
        let mut lines = self.workspace.change_sizes(from)?;
        let more = lines.len().saturating_sub(LISTED);
        lines.truncate(LISTED);
        lines.extend((more > 0).then(|| format!("and {more} more files")));
        Ok(prompts::fenced(&lines.join("\n")))
    }
}
