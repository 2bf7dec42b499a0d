//! A base that moved: it is merged in, its conflicts become a task, and everything is proven again.

use super::{Round, Run, Target};
use crate::{
    Result,
    model::{
        Ending, Event, GateKind, Held, Landing,
        delivery::{Cause, DeliveryEvent},
    },
    prompts, text,
};
use ralph_plan::{Plan, Task};
use serde_json::json;

/// In one run. A base that always moves before CI is through would otherwise be chased for ever.
const MOST_MOVES: u32 = 10;
const MOST_CONFLICTS: usize = 100;

impl Run {
    /// `base` is the base's last commit.
    pub(super) fn merge_base(&mut self, target: &Target, base: &str) -> Result<Round, Ending> {
        let name = format!("{}/{}", target.remote, target.base);
        if self.delivery(|delivery| delivery.base_moves) >= MOST_MOVES {
            let reason = format!("{name} moved again after it was merged in {MOST_MOVES} times");
            return Ok(Round::needs_person(reason, "Resume when it is quieter."));
        }
        // An edit that the user made to the plan between runs would be in the way of the base's.
        self.commit_own_files()?;
        let merge = self.workspace.try_merge(base)?;
        let files: Vec<String> = merge.conflicts.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        let is_ours = |path| self.workspace.own().contains(path);
        if files.len() > MOST_CONFLICTS || merge.conflicts.iter().any(|path| is_ours(path)) {
            return Ok(Round::needs_person(
                format!("{name} conflicts with the loop's work in {}", text::some_of(&files)),
                format!(
                    "An agent gets neither the plan, the settings nor over {MOST_CONFLICTS} files to resolve. \
                     Merge {name} into {} by hand, then resume.",
                    target.branch
                ),
            ));
        }

        self.note(DeliveryEvent::BaseMoved { base: name.clone(), commit: base.to_owned() })?;
        let subject = format!("Merge {name}{}", if files.is_empty() { "" } else { ", with its conflicts marked" });
        let (commit, tree) = self.workspace.write_merge(&merge, base, &format!("{subject}\n"))?;
        if !files.is_empty() {
            self.add_forge_task(conflict_task(&name, &files)?, Cause::Conflict { commit: commit.clone(), files })?;
        }
        let gated_tree = self.workspace.tree().to_owned();
        self.advance(Landing { commit, subject, tree, gated_tree, tasks: Vec::new(), ratcheted: Vec::new() })?;

        let path = self.workspace.root().join(&self.workspace.own().plan);
        let plan = Plan::read(&path, self.session.settings.read_as.as_deref())?;
        if plan.text() != self.plan.text() {
            self.check_plan(&plan)?;
            self.plan = plan;
            self.record(Event::PlanRead { tasks: self.plan.tasks.clone(), checks: self.plan.checks.clone() })?;
        }
        Ok(Round::BackToWork)
    }

    /// Takes a merge back once its conflicts have been given up on, so that nothing is built on the markers.
    pub(in crate::run) fn drop_failed_merge(&mut self) -> Result<()> {
        let Some(conflict) = self.delivery(|delivery| delivery.conflict.clone()) else { return Ok(()) };
        let given_up = self.board(|board| {
            board.card(&conflict.task.id).is_none_or(|card| matches!(card.held, Some(Held::Blocked { .. })))
        });
        if given_up && self.workspace.head() == Some(&conflict.commit) {
            self.workspace.undo_merge(&conflict.commit)?;
        } else if self.workspace.repo.contains(&self.site.branch, &conflict.commit)? {
            return Ok(());
        }
        self.note(DeliveryEvent::ConflictDropped { task: conflict.task.id })?;
        self.shelve_stray_work()
    }

    /// The run may have met a limit in the middle of a merge, or a person may have committed on top of one.
    pub(super) fn check_no_conflict_is_left(&mut self) -> Result<Option<Round>, Ending> {
        let Some(conflict) = self.delivery(|delivery| delivery.conflict.clone()) else { return Ok(None) };
        let untouched = self.workspace.head() == Some(&conflict.commit) || self.workspace.has_work();
        if untouched || self.first_failure(GateKind::Check, &conflict.task.checks)?.is_some() {
            let reason = format!("the merge {:.8} still has conflicts", conflict.commit);
            return Ok(Some(Round::needs_person(reason, "Resume, or resolve and commit them first.")));
        }
        self.note(DeliveryEvent::ConflictDropped { task: conflict.task.id })?;
        Ok(None)
    }
}

fn conflict_task(base: &str, files: &[String]) -> Result<Task> {
    let quoted = shlex::try_join(files.iter().map(String::as_str)).unwrap_or_default();
    let as_glob = |file: &String| {
        let escape = |c: char| if "\\*?[]{} ".contains(c) { format!("\\{c}") } else { c.to_string() };
        format!("/{}", file.chars().map(escape).collect::<String>())
    };
    Ok(Task {
        id: "conflict".to_owned(),
        title: format!("Merge {base} and resolve the conflicts"),
        description: prompts::render!("conflict", &json!({ "base": base, "files": files }))?,
        checks: vec![format!("git --literal-pathspecs grep -nE '^(<<<<<<<|>>>>>>>) ' -- {quoted}; test $? = 1")],
        // A test with markers in it cannot pass as it was.
        unprotect: files.iter().map(as_glob).collect(),
        ..Task::default()
    })
}
