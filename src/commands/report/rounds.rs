//! A goal's rounds: each candidate, how it differs from the one that it started from, and its score.

use super::{diff::Differ, page::excerpt};
use crate::history::History;
use ralph_engine::{State, goal::Candidate};
use serde_json::{Value, json};

/// Only the latest candidates are shown.
const CANDIDATES_SHOWN: usize = 60;
const LONGEST_TEXT: usize = 30_000;
const LONGEST_RESULT: usize = 200_000;
const LONGEST_REMARK: usize = 6000;

pub fn show(state: &State, history: &History) -> Option<Value> {
    let (goal, all) = (state.settings().goal.as_ref()?, &state.goal.candidates);
    let earlier = all.len().saturating_sub(CANDIDATES_SHOWN);
    let differ = Differ::new();
    let delivered = history.delivered.as_ref();
    Some(json!({
        "text": excerpt(&goal.text, LONGEST_REMARK),
        "result": delivered.map(|(_, result)| excerpt(result, LONGEST_RESULT)),
        "chosen": delivered.and_then(|(id, _)| id.as_ref()).map(ToString::to_string),
        "parts": state.goal.parts().iter().map(|part| (&part.id, excerpt(&part.goal, 500))).collect::<Vec<_>>(),
        "earlier": earlier,
        "candidates": all[earlier..].iter().map(|it| candidate(it, state, &differ)).collect::<Vec<_>>(),
    }))
}

fn candidate(it: &Candidate, state: &State, differ: &Differ) -> Value {
    let text = |of: &Candidate| of.text.as_ref().map(|text| excerpt(text, LONGEST_TEXT));
    let parent = it.parent.as_ref().and_then(|id| state.goal.candidate(id));
    let words = text(it).map(|now| match parent.and_then(text) {
        Some(before) => differ.words(&before, &now),
        None => vec![[now, String::new(), String::new()]],
    });
    let failed_a_check = it.checked.as_ref().is_some_and(|checked| checked.failed.is_some());
    let (tone, standing, reason) = match &it.lost {
        Some(reason) => ("bad", "No result", excerpt(reason, 1000)),
        None if it.passes() => ("good", "Passed", it.reason()),
        None if it.judged || failed_a_check => ("bad", "Refused", it.reason()),
        None => ("plain", "Not judged", String::new()),
    };
    json!({
        "id": it.id.to_string(),
        "part": it.id.part,
        "round": it.id.round,
        "number": it.id.number,
        "has_rivals": state.settings().goal.as_ref().is_some_and(|goal| goal.width() > 1),
        "parent": parent.map(|parent| parent.id.to_string()),
        "round_of_parent": parent.map(|parent| parent.id.round),
        "tone": tone,
        "standing": standing,
        "reason": reason,
        "score": it.score().map(|score| score.round() as u8),
        "words": words,
        "is_cut": it.text.as_ref().is_some_and(|text| text.len() > LONGEST_TEXT),
        "check": it.checked.as_ref().map(|checked| excerpt(&checked.summary, 500)),
        "output": it.checked.as_ref().map(|checked| excerpt(&checked.output, LONGEST_REMARK)),
        "critique": it.critique.as_ref().map(|critique| excerpt(critique, LONGEST_REMARK)),
    })
}
