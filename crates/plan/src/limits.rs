//! Refusing a plan that is too large to read, or that holds what no program could be given.

use crate::draft::Reading;
use crate::source::Source;
use crate::{Error, MAX_COMMAND_BYTES, MAX_PARTS, MAX_TASKS, Status, error};
use std::path::Path;

const SPLIT: &str = "Split it into several plans.";

/// Looks at the text before any memory is spent on it.
pub fn check_parts(path: &Path, text: &str) -> Result<(), Error> {
    let is_part = |pair: &&[u8]| match pair {
        [b',', b'\n' | b'\r'] | [b'\r', b'\n'] => false,
        pair => b"\n\r,[{".contains(&pair[0]),
    };
    if text.len() <= MAX_PARTS || text.as_bytes().windows(2).filter(is_part).count() <= MAX_PARTS {
        return Ok(());
    }
    let cause = format!("the plan has too many tasks or values: the limit is {MAX_PARTS} lines, commas and brackets");
    Err(error::in_file(path, cause, SPLIT))
}

pub fn check_count(source: &Source, tasks: usize) -> Result<(), Error> {
    match tasks {
        ..=MAX_TASKS => Ok(()),
        _ => Err(error::in_file(source.path, format!("the plan has more than {MAX_TASKS} tasks"), SPLIT)),
    }
}

/// These values go to a shell, to git or into the environment.
pub fn check_values(source: &Source, reading: &Reading) -> Result<(), Error> {
    let refusal = |what: &str, value: &String| match value.len() {
        _ if value.contains('\0') => {
            Some((format!("{what} holds a NUL character"), "Remove it: no program can take one."))
        }
        ..=MAX_COMMAND_BYTES => None,
        _ => Some((format!("{what} is over {MAX_COMMAND_BYTES} bytes"), "Put it in a script, and name that.")),
    };
    let checks = reading.checks.iter().map(|check| ("the plan's check", check));
    let mut of_plan = checks.chain(reading.branch.iter().map(|branch| ("the plan's branch", branch)));
    if let Some((cause, hint)) = of_plan.find_map(|(what, value)| refusal(what, value)) {
        return Err(error::in_file(source.path, cause, hint));
    }
    for draft in reading.drafts.iter().filter(|draft| draft.task.status == Status::Open) {
        let task = &draft.task;
        let mut values = (task.checks.iter().map(|check| ("this task's check", check)))
            .chain(task.agent.iter().map(|agent| ("this task's agent", agent)))
            .chain(task.unprotect.iter().map(|glob| ("this task's `unprotect`", glob)))
            .chain([("this task's id", &task.id)]);
        if let Some((cause, hint)) = values.find_map(|(what, value)| refusal(what, value)) {
            return Err(source.error(draft.at, cause, hint));
        }
    }
    Ok(())
}
