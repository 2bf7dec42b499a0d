//! Asking something of a loop. A running one takes it between attempts, and a stopped one at once where it can.

use super::{Known, Status};
use crate::{
    Error, Result,
    git::Repo,
    journal::{Recorder, Request, Store},
    model::{Event, Held, NOTE_LIMIT},
    source::edits,
    text,
    workspace::Workspace,
};
use ralph_exec::Env;
use ralph_plan::{Plan, Task};
use std::{path::PathBuf, sync::Arc, thread, time::Duration};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Delivery {
    Done,
    /// It waits in the journal for the loop's next step.
    Queued,
}

/// Asks a running loop to stop. With `now`, returns once it has.
pub fn stop(store: &Store, known: &Known, now: bool) -> Result<()> {
    store.journal()?.send(&known.of, &Request::Stop { now })?;
    for _ in 0..if now { 1200 } else { 0 } {
        if !store.is_running(&known.of) {
            return Ok(());
        }
        thread::sleep(Duration::from_millis(50));
    }
    let late = || Error::new(format!("the loop {} has not stopped after a minute", known.of.name), "See `ralph log`.");
    if now { Err(late()) } else { Ok(()) }
}

pub fn steer(store: &Store, known: &Known, note: &str) -> Result<Delivery> {
    let note = check_note(note, "a note")?;
    deliver(store, known, Request::Steer { note: note.clone() }, Event::NoteSteered { note })
}

/// `note` as it is kept, if a prompt has room for it. `what` names it in the error.
pub(crate) fn check_note(note: &str, what: &str) -> Result<String> {
    let note = note.trim();
    if note.is_empty() || note.len() > NOTE_LIMIT {
        return Err(Error::new(
            format!("{what} takes 1 to {NOTE_LIMIT} bytes, and this one has {}", note.len()),
            "Put standing instructions in prompt.md, and anything long in a file that you name.",
        ));
    }
    Ok(note.to_owned())
}

/// Reopens a blocked task, or all of them but those that wait for an answer. Returns their ids.
pub fn retry(store: &Store, known: &Known, task: Option<&str>) -> Result<Vec<String>> {
    let blocked = known.state.board.cards.iter().filter(|card| matches!(card.held, Some(Held::Blocked { .. })));
    let blocked: Vec<String> = blocked.map(|card| card.task.id.clone()).collect();
    let has_asked = |id: &String| known.state.board.card(id).is_some_and(|card| card.feedback.question.is_some());
    let is_meant = |id: &&String| task.map_or(!has_asked(id), |task| task == *id);
    let chosen: Vec<String> = blocked.iter().filter(is_meant).cloned().collect();
    match task {
        _ if blocked.is_empty() => {
            return Err(Error::new(format!("the loop {} has no blocked task", known.of.name), "See `ralph status`."));
        }
        Some(task) if chosen.is_empty() => {
            return Err(Error::new(
                format!("task {task} is not blocked"),
                format!("Blocked: {}.", text::some_of(blocked)),
            ));
        }
        None if chosen.is_empty() => {
            let hint = "Give `ralph answer TASK TEXT`, or `ralph retry TASK` to leave the decision to the agent.";
            return Err(Error::new(format!("these tasks wait for an answer: {}", text::some_of(blocked)), hint));
        }
        _ => {}
    }
    for task in &chosen {
        deliver(store, known, Request::Retry { task: task.clone() }, Event::TaskRetried { task: task.clone() })?;
    }
    Ok(chosen)
}

pub fn add(store: &Store, known: &Known, task: Task, env: &Env) -> Result<Delivery> {
    let (settings, board) = (known.state.settings(), &known.state.board);
    check_plan_is_a_file(known)?;
    if task.title.trim().is_empty() {
        return Err(Error::new("the task has no text", "Say what is to be done: ralph add \"Fix the login page\""));
    }
    if settings.no_judge && task.checks.is_empty() && board.project_checks(settings).is_empty() {
        return Err(Error::new(
            "with --no-judge and no project check, nothing would gate this task",
            "Give it a --check.",
        ));
    }
    if let Some(unknown) = task.depends_on.iter().find(|id| board.card(id).is_none()) {
        return Err(Error::new(format!("the plan has no task {unknown}"), "`ralph tasks` lists the ids."));
    }
    if !plan_is_at_hand(store, known, env)? {
        return queue(store, known, &Request::Add { task: Box::new(task) });
    }
    let path = plan_path(known)?;
    let (plan, _) = settings.plan_hints().read(&path)?.with_task(&task)?;
    write_plan(store, known, plan, None)
}

/// Takes up the plan as the user edited it: the file itself or, if the loop put that back, the copy that it kept.
/// Returns how it differs.
pub fn reload(store: &Store, known: &Known, env: &Env) -> Result<(String, Delivery)> {
    check_plan_is_a_file(known)?;
    let (path, board) = (plan_path(known)?, &known.state.board);
    let hints = known.state.settings().plan_hints();
    let on_disk = hints.read(&path)?;
    let at_hand = plan_is_at_hand(store, known, env)?;
    let mut merged = edits::merge(on_disk.clone(), board)?;
    if at_hand && !(merged.changes.is_empty() && merged.refused_ticks.is_empty()) {
        // After a clean stop the file is the user's alone, ticks and all.
        merged.changes.extend(merged.refused_ticks.drain(..).map(|task| format!("ticked {task}")));
        merged.plan = on_disk;
    } else if merged.changes.is_empty() {
        merged = edits::displaced_edit(board, hints, &merged.plan.context).unwrap_or(merged);
    }
    let difference = merged.difference();
    let delivery = match at_hand {
        true => write_plan(store, known, merged.plan, Some(Event::PlanReloaded { difference: difference.clone() }))?,
        false => queue(store, known, &Request::Reload { text: merged.plan.text().to_owned() })?,
    };
    Ok((difference, delivery))
}

/// The next look at a task source would undo any change to its mirror.
fn check_plan_is_a_file(known: &Known) -> Result<()> {
    let settings = known.state.settings();
    let (plan, task) = match (&settings.issues.repo, &settings.source) {
        (Some(repo), _) => (format!("the issues of {repo}"), "an issue"),
        _ if settings.work.is_some() => {
            return Err(Error::new(
                "this loop has no plan to change",
                "Give `ralph do` the other work, or use `ralph steer`.",
            ));
        }
        (_, Some(source)) => (source.clone(), "a task"),
        _ => return Ok(()),
    };
    let hint = format!("Open or edit {task} there. The loop looks again between tasks.");
    Err(Error::new(format!("the plan of this loop is {plan}"), hint))
}

fn plan_path(known: &Known) -> Result<PathBuf> {
    let none =
        || Error::new(format!("the loop {} has no plan", known.of.name), "Name a loop that `ralph run` started.");
    Ok(known.of.checkout.join(known.of.plan.as_ref().ok_or_else(none)?))
}

/// Whether the file in the user's checkout is the loop's plan, and nobody else is using it.
fn plan_is_at_hand(store: &Store, known: &Known, env: &Env) -> Result<bool> {
    Ok(known.status != Status::Running
        && known.state.start.worktree.is_none()
        && !Workspace::needs_recovery(&store.loop_dir(&known.of))?
        && Repo::or_stand_in(&known.of.checkout, env)?.branch()? == known.state.start.branch)
}

fn write_plan(store: &Store, known: &Known, plan: Plan, first: Option<Event>) -> Result<Delivery> {
    let recorder = quiet_recorder(store, known)?;
    crate::workspace::overwrite(&plan_path(known)?, plan.text())?;
    let read = Event::PlanRead { tasks: plan.tasks, checks: plan.checks };
    first.into_iter().chain([read]).try_for_each(|event| recorder.record(event))?;
    Ok(Delivery::Done)
}

pub(super) fn deliver(store: &Store, known: &Known, request: Request, event: Event) -> Result<Delivery> {
    if known.status == Status::Running {
        return queue(store, known, &request);
    }
    quiet_recorder(store, known)?.record(event).map(|()| Delivery::Done)
}

fn queue(store: &Store, known: &Known, request: &Request) -> Result<Delivery> {
    store.journal()?.send(&known.of, request).map(|_| Delivery::Queued)
}

pub(crate) fn quiet_recorder(store: &Store, known: &Known) -> Result<Arc<Recorder>> {
    Recorder::open(store, known.of.clone(), Arc::new(|_, _| {})).map(Arc::new)
}
