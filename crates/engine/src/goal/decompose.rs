//! `--decompose`: splitting a goal into parts, and saying which of them hold.

use super::{
    CandidateId, GoalEvent, Part, Pursuit,
    asking::{Question, Turn, is_whole},
    opening::object_with,
};
use crate::{
    model::{Ending, answers},
    prompts::render,
    text,
};
use ralph_agent::Role;
use serde_json::{Value, json};

const MOST_PARTS: usize = 12;

impl Turn<'_> {
    pub fn split(&self) -> Result<(), Ending> {
        let problem = self.pursuit(|pursuit| pursuit.problem(Role::Planner, None));
        let values = json!({"goal": self.goal.settings.text, "most": MOST_PARTS, "problem": problem});
        let schema = Some(object_with(&[("subgoals", "array")]));
        let question = Question { schema, ..Question::new(Role::Planner, render!("goal-planner", &values)?) };
        let Some(reply) = self.ask(&question)? else { return Ok(()) };
        let answers = if is_whole(&reply) { answers(&reply.text, &question.prompt) } else { Vec::new() };
        let listed = answers.iter().rev().find_map(|answer| answer["subgoals"].as_array());
        let parts = match listed.map_or(Err("the reply has no whole JSON object with `subgoals`".into()), |l| read(l)) {
            Ok(parts) => parts,
            Err(problem) if self.send_back(Role::Planner, &problem)? => return Ok(()),
            Err(problem) => {
                self.goal.session.recorder.warn(format!("The goal is pursued whole, since {problem}."))?;
                Vec::new()
            }
        };
        self.goal.record(GoalEvent::Split { parts })
    }
}

fn read(listed: &[Value]) -> Result<Vec<Part>, String> {
    if !(1..=MOST_PARTS).contains(&listed.len()) {
        return Err(format!("there are {} sub-goals, and there must be 1 to {MOST_PARTS}", listed.len()));
    }
    let id = |id: &Value| text::one_line(&id.as_str().map_or_else(|| id.to_string(), Into::into), 60);
    let mut parts: Vec<Part> = Vec::new();
    for (item, position) in listed.iter().zip(1..) {
        let own = item.get("id").map(id).filter(|id| !id.is_empty()).unwrap_or_else(|| format!("{position}"));
        let goal = item["goal"].as_str().or(item.as_str()).map(str::trim).filter(|goal| !goal.is_empty());
        let goal = goal.ok_or_else(|| format!("the sub-goal {own} has no `goal`"))?.to_owned();
        if parts.iter().any(|part| part.id == own) {
            return Err(format!("two sub-goals have the id {own}"));
        }
        let depends_on = match item.get("dependsOn").or(item.get("depends_on")) {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::Array(ids)) => ids.iter().map(id).collect(),
            Some(one) => vec![id(one)],
        };
        parts.push(Part { id: own, goal, depends_on });
    }
    let mut reachable: Vec<&String> = Vec::new();
    while let Some(stuck) = parts.iter().find(|part| !reachable.contains(&&part.id)) {
        let is_next =
            |part: &&Part| !reachable.contains(&&part.id) && part.depends_on.iter().all(|id| reachable.contains(&id));
        let why = || format!("the sub-goal {} waits on a cycle or on an id that does not exist", stuck.id);
        reachable.push(&parts.iter().find(is_next).ok_or_else(why)?.id);
    }
    Ok(parts)
}

fn standing(pursuit: &Pursuit, part: &Part) -> &'static str {
    match pursuit.best(Some(&part.id)) {
        Some(best) if best.passes() => "holds",
        Some(_) => "does not hold",
        None => "was not attempted",
    }
}

pub fn which_hold(pursuit: &Pursuit) -> String {
    let each = pursuit.parts().iter().map(|part| format!("{} {}", part.id, standing(pursuit, part)));
    each.collect::<Vec<_>>().join(", ")
}

/// The best result for the whole or, with none, what there is of the parts.
pub fn result(pursuit: &Pursuit) -> Option<(Option<CandidateId>, String)> {
    match pursuit.best(None) {
        Some(best) => Some((Some(best.id.clone()), best.text.clone().filter(|text| !text.is_empty())?)),
        None => Some((None, partial_result(pursuit)?)),
    }
}

/// The best result of each part, under a heading that says whether it holds. `None` when no part has one.
fn partial_result(pursuit: &Pursuit) -> Option<String> {
    let text = |part: &Part| pursuit.best(Some(&part.id)).and_then(|best| best.text.clone());
    pursuit.parts().iter().find_map(text)?;
    let section = |part: &Part| {
        let heading = format!("## {} {}: {}", part.id, standing(pursuit, part), text::one_line(&part.goal, 200));
        text(part).map_or(heading.clone(), |text| format!("{heading}\n\n{text}"))
    };
    Some(pursuit.parts().iter().map(section).collect::<Vec<_>>().join("\n\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_that_could_not_be_finished_is_refused() {
        let problem = |plan: Value| read(plan.as_array().unwrap()).unwrap_err();
        assert!(problem(json!([])).contains("1 to 12"));
        assert!(problem(json!([{"id": "a"}])).contains("no `goal`"));
        assert!(problem(json!([{"id": 1, "goal": "x"}, {"id": "1", "goal": "y"}])).contains("two sub-goals"));
        assert!(problem(json!([{"id": "a", "goal": "x", "dependsOn": ["z"]}])).contains("does not exist"));
        let cycle = json!([{"id": "a", "goal": "x", "dependsOn": "b"}, {"id": "b", "goal": "y", "dependsOn": ["a"]}]);
        assert!(problem(cycle).contains("cycle"));
        let forward = read(&[json!({"goal": "x", "dependsOn": [2]}), json!("y")]).unwrap();
        assert_eq!(forward[0].depends_on, [forward[1].id.clone()]);
    }
}
