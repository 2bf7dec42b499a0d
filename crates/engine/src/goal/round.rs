//! The three calls of a round.

use super::{
    Candidate, CandidateId, GoalEvent, Hurdle, Prompts, Pursuit, answer,
    asking::{Heard, Question, TRIES, Turn, is_whole},
    gates,
};
use crate::{
    Result,
    model::{Ending, Verdict, answers},
    prompts::render,
    text,
};
use ralph_agent::{Reply, Role};
use serde_json::{Value, json};

/// The most of a critique or a verdict that goes into another prompt.
const LONGEST_CRITICISM: usize = 8000;
/// After this many tools have been asked for or given, a request no longer earns the generator another call.
const MOST_REQUESTS: usize = 8;

impl Turn<'_> {
    pub fn generate(&self, id: &CandidateId) -> Result<(), Ending> {
        let (goal, is_whole_goal) = (self.goal, id.part.is_none());
        let mut values = self.values(id, |pursuit| pursuit.candidate(pursuit.candidate(id)?.parent.as_ref()?));
        let (_, on_request) = goal.tool_names();
        values["on_request"] = json!(on_request);
        values["refused"] = self.pursuit(|pursuit| {
            let refused = pursuit.decided.iter().filter_map(|(name, why)| Some(format!("{name} ({})", why.as_ref()?)));
            refused.take(MOST_REQUESTS).collect()
        });
        values["notes"] = goal.session.recorder.state(|state| json!(state.board.notes));
        values["number"] = json!(id.number);
        values["width"] = json!(goal.settings.width());
        let question = Question {
            system: Some(self.prompts().generator_prompt),
            schema: goal.settings.schema.clone().filter(|_| is_whole_goal),
            ..Question::new(Role::Generator, render!("goal-generator", &values)?)
        };
        let reply = match self.hear(&question, TRIES)? {
            Some(Heard::Reply(reply)) => reply,
            Some(Heard::Failure(reason)) => return goal.record(GoalEvent::Lost { candidate: id.clone(), reason }),
            None => return Ok(()),
        };

        let (text, request) = answer::without_request(&reply.text);
        if let Some((name, reason)) = request {
            let is_new = self.pursuit(|p| !p.decided.contains_key(&name) && p.decided.len() < MOST_REQUESTS);
            goal.record(GoalEvent::ToolRequested { candidate: id.clone(), name, reason })?;
            if text.is_empty() && is_new {
                return Ok(());
            }
        }
        let text = match (&goal.settings.schema, &goal.settings.verify) {
            (Some(_), _) if is_whole_goal => answer::json(text),
            (_, Some(_)) if is_whole_goal => answer::code(text, super::memory::asks_for_prose(&goal.settings.text)),
            _ => text.to_owned(),
        };
        let flaw = match &reply.failure {
            Some(failure) => Some(format!("the reply is not whole: {}", text::one_line(&failure.message, 300))),
            None if reply.cut => Some("the reply is over 1 MB, so its middle is missing".to_owned()),
            None => text.is_empty().then(|| "the reply is empty".to_owned()),
        };
        goal.record(GoalEvent::Generated { candidate: id.clone(), text, flaw })
    }

    pub fn criticise(&self, id: &CandidateId) -> Result<(), Ending> {
        let mut values = self.values(id, |pursuit| pursuit.candidate(id));
        values["verifier"] = self.pursuit(|pursuit| {
            let failed = pursuit.candidate(id).and_then(|candidate| candidate.checked.as_ref()?.failed);
            json!(pursuit.verifier.trusted.as_ref().filter(|_| failed == Some(Hurdle::Verifier)).map(|v| &v.script))
        });
        let system = Some(self.prompts().critique_prompt);
        let question = Question { system, ..Question::new(Role::Critic, render!("goal-critic", &values)?) };
        let Some(reply) = self.ask(&question)? else { return Ok(()) };
        self.goal.record(GoalEvent::Criticised { candidate: id.clone(), critique: reply.text.trim().to_owned() })
    }

    pub fn judge(&self, id: &CandidateId) -> Result<(), Ending> {
        let mut values = self.values(id, |pursuit| pursuit.candidate(id));
        values["problem"] = json!(self.pursuit(|pursuit| pursuit.problem(Role::Judge, Some(id))));
        let question = Question {
            system: Some(self.prompts().judge_prompt),
            schema: Some(Verdict::schema()),
            ..Question::new(Role::Judge, render!("goal-judge", &values)?)
        };
        let Some(reply) = self.ask(&question)? else { return Ok(()) };
        match read_verdict(&reply, &question.prompt) {
            Err(problem) if self.send_back(Role::Judge, &problem)? => Ok(()),
            verdict => self.goal.record(GoalEvent::Judged { candidate: id.clone(), verdict: verdict.ok() }),
        }
    }

    fn prompts(&self) -> Prompts {
        self.pursuit(|pursuit| pursuit.prompts.clone()).unwrap_or_else(Prompts::built_in)
    }

    /// What every role is told: the goal of `id`, and one result with what was said of it.
    fn values(&self, id: &CandidateId, shown: impl FnOnce(&Pursuit) -> Option<&Candidate>) -> Value {
        let (settings, (tools, _)) = (&self.goal.settings, self.goal.tool_names());
        self.pursuit(|pursuit| {
            let (part, shown) =
                (pursuit.parts().iter().find(|part| Some(&part.id) == id.part.as_ref()), shown(pursuit));
            // Once the parts have been assembled, the assembled result stands for them.
            let is_given = |other: &String| part.map_or(shown.is_none(), |part| part.depends_on.contains(other));
            let given = pursuit.parts().iter().filter(|other| is_given(&other.id)).map(|other| {
                json!({"goal": other.goal, "text": pursuit.best(Some(&other.id)).and_then(|best| best.text.as_ref())})
            });
            let shorten = |text: &str| text::shorten(text, LONGEST_CRITICISM);
            json!({
                "goal": settings.text,
                "part": part.map(|part| &part.goal),
                "given": given.collect::<Vec<_>>(),
                "schema": settings.schema.as_ref().filter(|_| part.is_none()).map(Value::to_string),
                "verified": settings.verify.is_some() && part.is_none(),
                "tools": tools,
                "shown": shown.map(|shown| json!({
                    "text": shown.text,
                    "checked": shown.checked,
                    "critique": shown.critique.as_deref().map(shorten),
                    "verdict": shown.verdict().map(|verdict| shorten(&verdict.explanation())),
                })),
            })
        })
    }
}

/// The verdict in a reply, if it fits the schema, or else what is wrong with it.
pub fn read_verdict(reply: &Reply, prompt: &str) -> Result<Verdict, String> {
    if !is_whole(reply) {
        return Err("the reply was cut off".to_owned());
    }
    let schema = jsonschema::validator_for(&Verdict::schema()).map_err(|error| error.to_string())?;
    for mut answer in answers(&reply.text, prompt).into_iter().filter(|answer| answer.get("done").is_some()) {
        // Models write null for a field that they mean to leave out.
        answer.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        gates::violations(&schema, &answer).map_or(Ok(()), Err)?;
    }
    Verdict::read(&reply.text, prompt).ok_or_else(|| "the reply has no whole JSON object with `done`".to_owned())
}
