//! The two calls before the rounds: whether the goal can be done, and the roles' system prompts.

use super::{
    GoalEvent, Prompts, PromptsFrom,
    asking::{Heard, Question, Turn, is_whole},
};
use crate::{
    model::{Ending, answers},
    prompts::render,
    text,
};
use ralph_agent::Role;
use serde_json::{Value, json};

const LONGEST_PROMPT: usize = 8000;
/// The domain when none is named.
const ANY: &str = "general";

impl Prompts {
    pub(super) fn built_in() -> Self {
        Self {
            domain: ANY.to_owned(),
            generator_prompt: include_str!("../../prompts/goal-system-generator.md").to_owned(),
            critique_prompt: include_str!("../../prompts/goal-system-critic.md").to_owned(),
            judge_prompt: include_str!("../../prompts/goal-system-judge.md").to_owned(),
        }
    }

    fn read(answer: Value) -> Option<Self> {
        let mut prompts: Self = serde_json::from_value(answer).ok()?;
        prompts.domain = text::one_line(if prompts.domain.trim().is_empty() { ANY } else { &prompts.domain }, 100);
        let is_usable = |prompt: &String| prompt.contains(char::is_alphanumeric) && prompt.len() <= LONGEST_PROMPT;
        let all = [&prompts.generator_prompt, &prompts.critique_prompt, &prompts.judge_prompt];
        all.into_iter().all(is_usable).then(|| prompts.clone())
    }
}

/// The schema of an object that has these keys, of these types.
pub fn object_with(keys: &[(&str, &str)]) -> Value {
    let properties: serde_json::Map<_, _> =
        keys.iter().map(|&(key, kind)| (key.into(), json!({"type": kind}))).collect();
    json!({"type": "object", "required": properties.keys().collect::<Vec<_>>(), "properties": properties})
}

impl Turn<'_> {
    pub fn assess(&self) -> Result<(), Ending> {
        let (granted, on_request) = self.goal.tool_names();
        let values = json!({"goal": self.goal.settings.text, "tools": granted, "on_request": on_request});
        let schema = Some(object_with(&[("achievable", "boolean"), ("reason", "string")]));
        let question = Question { schema, ..Question::new(Role::Feasibility, render!("goal-feasibility", &values)?) };
        let Some(reply) = self.ask(&question)? else { return Ok(()) };
        let read = |answer: &Value| {
            let reason = answer["reason"].as_str().unwrap_or("no reason was given");
            Some((answer["achievable"].as_bool()?, text::shorten(reason, 4000)))
        };
        // Trying costs a few calls and proves nothing false, so only a clear refusal ends the goal.
        let unread = || (true, "the reply could not be read, so the goal is tried".to_owned());
        let answer = answers(&reply.text, &question.prompt).iter().filter_map(read).min();
        let (achievable, reason) = answer.unwrap_or_else(unread);
        self.goal.record(GoalEvent::Assessed { achievable, reason })
    }

    pub fn write_prompts(&self) -> Result<(), Ending> {
        let (goal, text) = (self.goal, self.goal.session.mask(&self.goal.settings.text));
        if let Some(prompts) = goal.memory.as_ref().and_then(|memory| memory.recall(&text)) {
            return goal.record(GoalEvent::Prompted { prompts, from: PromptsFrom::Memory });
        }
        let keys = ["domain", "generator_prompt", "critique_prompt", "judge_prompt"].map(|key| (key, "string"));
        let prompt = render!("goal-prompts", &json!({"goal": text}))?;
        let question = Question { schema: Some(object_with(&keys)), ..Question::new(Role::Prompts, prompt) };
        let written = match self.hear(&question, 1)? {
            Some(Heard::Reply(reply)) if is_whole(&reply) => {
                answers(&reply.text, &question.prompt).into_iter().rev().find_map(Prompts::read)
            }
            _ => None,
        };
        let Some(prompts) = written else {
            return goal.record(GoalEvent::Prompted { prompts: Prompts::built_in(), from: PromptsFrom::BuiltIn });
        };
        goal.record(GoalEvent::Prompted { prompts: prompts.clone(), from: PromptsFrom::Model })?;
        if let Some(Err(error)) = goal.memory.as_ref().map(|memory| memory.keep(&text, prompts)) {
            goal.session.recorder.warn(format!("The prompts were not remembered: {error}"))?;
        }
        Ok(())
    }
}
