//! The tasks that a branch holds, by its commits alone: the receipts, less those that were reverted since.

use super::{Git, fields, line};
use crate::{
    Result,
    model::{Receipt, TaskReceipt},
    text,
};
use ralph_plan::Task;
use std::collections::HashSet;

const REVERTS: &str = "This reverts commit ";

pub(crate) struct Ledger {
    /// The commits that land tasks and still stand, oldest first.
    pub standing: Vec<Receipted>,
    /// The commits that do not, whether they have a receipt or not.
    reverted: Vec<String>,
}

pub(crate) struct Receipted {
    pub commit: String,
    pub tree: String,
    pub receipt: Receipt,
}

struct Logged {
    receipted: Receipted,
    message: String,
}

impl Ledger {
    /// Reads the commits that `tip` has and `others` lack.
    pub fn read(git: &Git, tip: &str, others: &[&str]) -> Result<Self> {
        let wanted =
            ["--grep=Ralph-Task: ", "--grep=Ralph-Undo: ", "--grep=Ralph-Accept: ", &format!("--grep={REVERTS}")];
        let options = ["log", "-z", "--topo-order", "--no-show-signature", "--format=%H %T %B"];
        let log = git.bytes(&[&options[..], &wanted, &[tip, "--not"], others, &["--"]].concat())?;
        let logged = |entry: String| {
            let [commit, tree, message] = <[&str; 3]>::try_from(entry.splitn(3, ' ').collect::<Vec<_>>()).ok()?;
            let receipted = Receipted { commit: commit.into(), tree: tree.into(), receipt: Receipt::read(message) };
            Some(Logged { receipted, message: message.to_owned() })
        };
        Ok(Self::of(fields(&log).map(line).filter_map(logged).collect()))
    }

    /// The newest commit is first, so that a revert which was itself reverted counts for nothing.
    fn of(log: Vec<Logged>) -> Self {
        let ids: Vec<String> = log.iter().map(|logged| logged.receipted.commit.clone()).collect();
        let (mut standing, mut reverted, mut subjects) = (Vec::new(), Vec::<String>::new(), Vec::<String>::new());
        let (mut undone, mut accepted) = (HashSet::new(), HashSet::new());
        for Logged { mut receipted, message } in log {
            let subject = message.lines().next().unwrap_or_default();
            let by_subject = subjects.iter().position(|other| other == subject).map(|at| subjects.remove(at));
            if by_subject.is_some() || reverted.iter().any(|id| receipted.commit.starts_with(id)) {
                reverted.push(receipted.commit);
                continue;
            }
            let receipt = &mut receipted.receipt;
            for id in message.lines().skip(1).filter_map(|line| line.strip_prefix(REVERTS)) {
                let id: String = id.chars().take_while(char::is_ascii_hexdigit).collect();
                // A rebase gives the commit another id, and leaves the revert's message as it was.
                let is_lost = receipt.undone.is_empty() && !ids.iter().any(|other| other.starts_with(&id));
                let quoted = subject.strip_prefix("Revert \"").and_then(|rest| rest.strip_suffix('"'));
                subjects.extend(quoted.filter(|_| is_lost).map(str::to_owned));
                reverted.extend((id.len() >= 7).then_some(id));
            }
            let name = |key: &String| (receipt.plan.clone(), key.clone());
            accepted.extend(receipt.accepted.iter().map(name));
            let is_in =
                |set: &HashSet<_>, task: &TaskReceipt| task.key.as_ref().is_some_and(|key| set.contains(&name(key)));
            let mut tasks = std::mem::take(&mut receipt.tasks);
            tasks.retain(|task| !is_in(&undone, task));
            // A squash may hold a task beside its undo, and beside the work that replaced it.
            for key in &receipt.undone {
                tasks.iter().position(|task| task.key.as_ref() == Some(key)).map(|at| tasks.remove(at));
            }
            tasks.iter_mut().for_each(|task| task.needs_person &= !is_in(&accepted, task));
            undone.extend(receipt.undone.iter().map(name));
            receipt.tasks = tasks;
            standing.extend((!receipted.receipt.tasks.is_empty()).then_some(receipted));
        }
        standing.reverse();
        Self { standing, reverted }
    }

    pub fn is_reverted(&self, commit: &str) -> bool {
        self.reverted.iter().any(|id| commit.starts_with(id))
    }

    /// The latest receipt for a task. Ids come back when a plan is used again for other work, so the title must agree too.
    pub fn find(&self, plan: &str, task: &Task, key: &str) -> Option<(&Receipted, &TaskReceipt)> {
        let title = text::one_line(&task.title, TaskReceipt::LONGEST_TITLE);
        let is_it = |it: &&TaskReceipt| {
            it.title == title && it.key.as_ref().map_or(!task.named || it.id == task.id, |its| its == key)
        };
        let mut of_plan = self.standing.iter().rev().filter(|it| it.receipt.plan == plan);
        of_plan.find_map(|it| Some((it, it.receipt.tasks.iter().rev().find(is_it)?)))
    }
}
