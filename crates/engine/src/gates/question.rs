//! What the judge and the reviewer have in common: a fresh call that sees the change and gives a verdict.

use super::GateRunner;
use crate::{
    Error, Result,
    calls::Session,
    model::{Decision, Ending, FailedBy, Failure, GateKind, Verdict},
    text,
    workspace::Workspace,
};
use ralph_agent::{Access, Call, FailureKind, Role};

const LONGEST_REASONS: usize = 4000;
const TRIES: u32 = 2;
const AGAIN: &str = "\nAn earlier reply could not be read as such an object, or was cut off. Keep this one short.\n";

pub(super) struct Question {
    pub gate: GateKind,
    pub task_id: String,
    pub attempt: u32,
    /// What is asked for. A pass stands while this and the files are the same.
    pub about: String,
}

impl Question {
    /// Puts the work to a model, unless it has passed on exactly these files. `prompt` is given the verdict's key.
    pub fn ask(
        &self,
        mut runner: GateRunner,
        prompt: impl FnOnce(&Workspace, &str) -> Result<String>,
    ) -> Result<Result<Verdict, Failure>, Ending> {
        let (session, settings) = (runner.session, &runner.session.settings);
        let (role, agent, by) = match self.gate {
            GateKind::Review => (Role::Reviewer, settings.agent_or(&settings.reviewer), FailedBy::Review),
            _ => (Role::Judge, settings.agent_or(&settings.judge), FailedBy::Judge),
        };
        let result = runner.run(self.gate, agent, &[&role.to_string(), &self.about], |workspace, result| {
            let prompt = session.mask(&prompt(workspace, &result.key)?);
            result.verdict = self.call(session, workspace, role, agent, prompt)?;
            let verdict = result.verdict.as_ref();
            result.passed = verdict.is_some_and(|verdict| verdict.decision != Decision::Unmet);
            let reasons = verdict.map_or("no readable verdict".to_owned(), Verdict::explanation);
            result.output = text::shorten(&reasons, LONGEST_REASONS);
            Ok(())
        })?;
        Ok(match result.verdict {
            Some(verdict) if result.passed => Ok(verdict),
            Some(verdict) => {
                let summary = format!("the {role} refused: {}", text::one_line(&verdict.reason, 200));
                Err(Failure { by, summary, detail: result.output })
            }
            None => Err(Failure::new(by, format!("the {role} gave no readable verdict"))),
        })
    }

    /// `None` if no reply could be read as a verdict.
    fn call(
        &self,
        session: &Session,
        workspace: &mut Workspace,
        role: Role,
        agent: &str,
        mut prompt: String,
    ) -> Result<Option<Verdict>, Ending> {
        let mut misfires = 0;
        for _ in 0..TRIES {
            let call = Call::new(role, Access::Run, prompt.clone(), &session.place);
            let call =
                Call { task_id: self.task_id.clone(), attempt: self.attempt, schema: Some(Verdict::schema()), ..call };
            let reply = workspace.checking(|| session.ask(agent, call))?.0?;
            let verdict = Verdict::read(&reply.text, &prompt).filter(|_| reply.failure.is_none() && !reply.cut);
            if verdict.is_some() {
                return Ok(verdict);
            }
            // A spent budget or a broken agent is not the work's fault, so the work is kept for the next run to judge.
            session.check_budget()?;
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
}
