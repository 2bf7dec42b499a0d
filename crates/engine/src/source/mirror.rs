//! The plan that stands for a task source: the tasks that are open there, beside those that the loop has had.

use super::{Listing, PinnedPlan, Repeats, TaskSource, edits};
use crate::{
    Result,
    calls::Session,
    journal::{
        Store,
        known::{self, Known},
    },
    model::{Board, Card, Ending, Event, Held, Outcome, issues::IssueEvent, same_work},
    text,
    workspace::{self, Workspace},
};
use ralph_plan::{Plan, Status, Task};
use serde_json::{Value, json};
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

/// In the store, with a folder for each loop.
const MIRRORS: &str = "issues";
/// Keeps the plan within its size. The rest move up as these are done.
const MOST_OPEN: usize = 300;

#[derive(Default)]
pub struct Mirror {
    /// `None` when there is no task.
    pub plan: Option<Plan>,
    /// What was left out and why, a sentence each.
    pub left_out: Vec<String>,
}

/// The loops on a task source, oldest first.
pub(crate) fn loops_on(store: &Store, source: &str) -> Result<Vec<Known>> {
    let is_on =
        |known: &Known| known.state.settings().task_source().is_some_and(|its| its.eq_ignore_ascii_case(source));
    Ok(known::list(store)?.into_iter().filter(|known| !known.of.archived && is_on(known)).collect())
}

/// Where a new loop's mirror goes. The file's stem names the loop and its branch.
pub(crate) fn new_mirror_path(store: &Store, source: &str) -> Result<PathBuf> {
    let folder = text::digest([jiff::Timestamp::now().to_string(), std::process::id().to_string()]);
    let name = match *super::lookup(source)? {
        (scheme, "", _) => text::slug(source[scheme.len()..].split('.').next().unwrap_or_default()),
        (_, name, _) => name.to_owned(),
    };
    Ok(store.dir().join(MIRRORS).join(folder).join(format!("{name}.json")))
}

/// Deletes `plan` if it is a mirror, which is of no use without its loop.
pub(crate) fn remove_mirror(store: &Store, plan: &Path) -> Result<()> {
    match plan.parent().filter(|folder| folder.parent() == Some(&store.dir().join(MIRRORS))) {
        Some(folder) => Ok(workspace::remove(folder)?),
        None => Ok(()),
    }
}

/// Brings a loop's plan up to date with its source, when a run begins and whenever a task has ended.
pub(crate) fn follow(
    source: &mut dyn TaskSource,
    session: &Session,
    plan: &mut PinnedPlan,
    workspace: &mut Workspace,
) -> Result<(), Ending> {
    if session.state(|state| state.issues.is_current || state.board.worked.is_some()) {
        return Ok(());
    }
    list_again(source, session, plan, workspace)
}

/// The same, whether it is due or not.
pub(crate) fn list_again(
    source: &mut dyn TaskSource,
    session: &Session,
    plan: &mut PinnedPlan,
    workspace: &mut Workspace,
) -> Result<(), Ending> {
    let closed = if source.closes_at_once() { source.report_landed(&session.recorder) } else { Ok(()) };
    match closed.and(source.report_held(&session.recorder)) {
        // The other tasks need not wait for a report, which the end of the run tries again.
        Err(ending) if ending.outcome == Outcome::CannotRun => session.recorder.warn(ending.reason)?,
        reported => reported?,
    }
    let listing = source.list()?;
    let needs_person = |card: &&Card| !card.repair && matches!(card.held, Some(Held::NeedsPerson(_)));
    let mut verified = Vec::new();
    for card in session.board(|board| board.cards.iter().filter(needs_person).cloned().collect::<Vec<_>>()) {
        if listing.tasks.iter().all(|task| task.id != card.task.id) && source.is_closed(&card.task.id)? {
            verified.push(card.task.id);
        }
    }
    let loops = loops_on(&Store::of(&workspace.repo), &plan.project.plan_name())?;
    let mut mirror = session.board(|board| Mirror::new(&workspace.own().plan, listing, board, &loops, &verified))?;
    let mut difference = None;
    if let Some(mirrored) = mirror.plan.filter(|mirrored| mirrored.tasks != plan.tasks) {
        plan.check(&mirrored)?;
        let changes = session.board(|board| edits::merge(mirrored.clone(), board))?.changes;
        difference = (!changes.is_empty()).then(|| changes.join("; "));
        plan.take_up(mirrored, workspace)?;
    }
    session.state(|state| mirror.left_out.retain(|said| !state.issues.left_out.contains(said)));
    Ok(session.record(Event::Issue(IssueEvent::Listed { difference, left_out: mirror.left_out }))?)
}

impl Mirror {
    /// `board` is the loop's own. Of the tasks that landed for a person to verify, `verified` are those they closed.
    pub(crate) fn new(
        path: &Path,
        listing: Listing,
        board: &Board,
        others: &[Known],
        verified: &[String],
    ) -> Result<Self> {
        let Listing { tasks: mut listed, mut left_out, repeats } = listing;
        for task in listed.iter_mut().filter(|_| repeats == Repeats::Never) {
            let settled = board.card(&task.id).filter(|card| card.has_landed() || card.feedback.undone);
            settled.into_iter().for_each(|card| task.clone_from(&card.task));
        }
        let own = |task: &Task| board.card(&task.id).filter(|card| same_work(&card.task, task));
        let has_landed =
            |card: &Card, task: &Task| card.has_landed() && (repeats == Repeats::Never || same_work(&card.task, task));
        for other in others.iter().filter(|it| it.of.plan.as_deref() != Some(path) && repeats != Repeats::InEachLoop) {
            let is_theirs = |task: &mut Task| {
                other.state.board.card(&task.id).is_some_and(|card| has_landed(card, task))
                    && !own(task).is_some_and(Card::has_landed)
            };
            let sign = if repeats == Repeats::WhenChanged { "#" } else { "" };
            let issues = text::some_of(listed.extract_if(.., is_theirs).map(|task| format!("{sign}{}", task.id)));
            let name = &other.of.name;
            left_out.extend((!issues.is_empty()).then(|| {
                format!("Left out {issues}: the loop {name} has landed that work (`ralph archive {name}` frees it).")
            }));
        }

        let mut place = 0;
        listed.retain_mut(|task| {
            let is_settled = |card: &&Card| card.task.status == Status::Done || card.feedback.undone;
            task.status = own(task).filter(is_settled).map(|card| card.task.status).unwrap_or_default();
            place += usize::from(task.status == Status::Open);
            place <= MOST_OPEN || board.card(&task.id).is_some_and(|card| card.task.status != Status::Skipped)
        });
        if place > MOST_OPEN {
            left_out.push(format!("Only the {MOST_OPEN} most important tasks are held at a time."));
        }

        let gone = board.cards.iter().filter(|card| !card.repair && listed.iter().all(|task| task.id != card.task.id));
        let gone = gone.map(|card| match card.has_landed() {
            true if verified.contains(&card.task.id) => Task { status: Status::Done, ..card.task.clone() },
            true => card.task.clone(),
            false => Task { status: Status::Skipped, ..card.task.clone() },
        });
        let mut tasks: Vec<Task> = gone.chain(listed.iter().cloned()).collect();
        let ids: HashSet<String> = tasks.iter().map(|task| task.id.clone()).collect();
        tasks.iter_mut().for_each(|task| task.depends_on.retain(|id| ids.contains(id)));
        let plan = (!tasks.is_empty()).then(|| Plan::parse(path, &Self::text(&tasks), None));
        Ok(Self { plan: plan.transpose()?, left_out })
    }

    pub(crate) fn text(tasks: &[Task]) -> String {
        format!("{:#}\n", json!({ "tasks": Vec::from_iter(tasks.iter().map(entry)) }))
    }
}

/// These keys and no others, so that nothing in an issue can name an agent or free a protected file.
fn entry(task: &Task) -> Value {
    json!({
        "id": task.id,
        "title": task.title,
        "description": task.description,
        "priority": task.priority,
        "acceptanceCriteria": task.criteria,
        "steps": task.steps,
        "dependsOn": task.depends_on,
        "check": task.checks,
        "passes": task.status == Status::Done,
        "skip": task.status == Status::Skipped,
    })
}
