//! True-or-false keys that Ralph does not know, one of which may be how the plan says that a task is done.

use super::flag;
use super::node::Node;
use crate::source::Source;
use crate::{Error, Status, error, words};
use std::collections::BTreeMap;

const LIKE_DONE: [&str; 20] = [
    "accepted",
    "built",
    "checked",
    "closed",
    "delivered",
    "deployed",
    "finished",
    "fixed",
    "implemented",
    "merged",
    "ok",
    "resolved",
    "shipped",
    "succeeded",
    "success",
    "tested",
    "validated",
    "verified",
    "working",
    "works",
];

#[derive(Default)]
pub struct OtherFlags {
    /// Each key, and on how many open tasks it is true.
    keys: BTreeMap<String, usize>,
    has_usual_flag: bool,
    has_done_key: bool,
    has_tasks: bool,
}

impl OtherFlags {
    pub(super) fn learn(&mut self, source: &Source, task: &Node, status: Status) {
        let is_flagged = flag::has_flag(task);
        (self.has_usual_flag, self.has_tasks) = (self.has_usual_flag || is_flagged, true);
        for entry in task.entries() {
            self.has_done_key |= source.done_key.is_some_and(|key| words::fold(key) == entry.folded);
            let value = entry.node.text().filter(|_| entry.field.is_none()).map(str::to_lowercase);
            if let Some(value @ ("true" | "false" | "yes" | "no")) = value.as_deref() {
                let seems_done = matches!(value, "true" | "yes") && status == Status::Open && !is_flagged;
                *self.keys.entry(entry.key.to_string()).or_default() += usize::from(seems_done);
            }
        }
    }

    fn like_done(&self) -> Vec<&str> {
        let is_like_done = |key: &&str| {
            let folded = words::fold(key);
            LIKE_DONE.contains(&folded.strip_prefix("is").unwrap_or(&folded))
        };
        self.keys.keys().map(String::as_str).filter(is_like_done).collect()
    }

    /// The key to read the plan by, if it has no usual flag and just one like it. With several, only the user can say.
    pub fn lone_key(&self, source: &Source) -> Result<Option<String>, Error> {
        if let Some(key) = source.done_key.filter(|_| self.has_tasks && !self.has_done_key) {
            let cause = format!("no task has the key `{}` that --done-key names", key.escape_debug());
            return Err(error::in_file(source.path, cause, "Mend its spelling, or give one task that key."));
        }
        match &self.like_done()[..] {
            _ if self.has_usual_flag => Ok(None),
            [key] => Ok(Some((*key).to_owned())),
            keys if keys.iter().any(|key| self.keys[*key] > 0) => {
                let cause =
                    format!("the plan is ambiguous: a task could be done when `{}` is true", keys.join("` or `"));
                Err(error::in_file(source.path, cause, format!("Choose with `--done-key {}`, or another.", keys[0])))
            }
            _ => Ok(None),
        }
    }

    /// A sentence for each key that is true on tasks which have no flag, and so are read as open.
    pub fn doubts(&self) -> impl Iterator<Item = String> {
        let like_done = self.like_done();
        let in_doubt = move |(key, count): &(&String, &usize)| {
            **count > 0 && (!self.has_usual_flag || like_done.contains(&key.as_str()))
        };
        self.keys.iter().filter(in_doubt).take(5).map(|(key, &count)| {
            let (key, tasks) = (words::clip(key), words::count(count, "task"));
            format!("`{key}` is true on {tasks} that Ralph reads as open. If it means done, give `--done-key {key}`.")
        })
    }
}
