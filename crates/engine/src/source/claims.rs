//! A hosted loop's plan. The host writes in it: notes, new items and ticks. A tick is a claim, and nothing may be taken away.

use crate::{
    Result,
    journal::Recorder,
    model::{Card, Event, Restored, State, hosted::HostEvent},
    policy,
};
use fs_err as fs;
use ralph_plan::{Hints, Plan, Status, Task};
use std::path::{Path, PathBuf};

fn kept_plan(recorder: &Recorder) -> PathBuf {
    recorder.dir.join("hosted-plan")
}

/// Keeps the plan as a turn leaves it, to put back if the host weakens it.
pub(crate) fn keep_plan(recorder: &Recorder, plan: &Plan) -> Result<()> {
    Ok(crate::workspace::replace(&kept_plan(recorder), plan.text())?)
}

/// Records the host's ticks as claims and takes them out of the plan at `path`. Ticks that a new loop finds stand.
pub(crate) fn take_claims(recorder: &Recorder, path: &Path, hints: Hints) -> Result<()> {
    let Ok(kept) = fs::read_to_string(kept_plan(recorder)) else { return Ok(()) };
    let (kept, edited) = (hints.parse(path, &kept)?, hints.read(path).ok());
    let known: Vec<Task> = recorder
        .state(|state| state.board.cards.iter().filter(|card| !card.repair).map(|card| card.task.clone()).collect());
    let new_ticks = |plan: &Plan| -> Vec<Task> {
        let mut done: Vec<&Task> = known.iter().filter(|task| task.status == Status::Done).collect();
        let ticks = plan.tasks.iter().filter(|task| task.status == Status::Done);
        ticks.filter(|task| !take_match(&mut done, task)).cloned().collect()
    };
    let titles: Vec<String> = edited.iter().flat_map(new_ticks).map(|task| task.title).collect();
    if !titles.is_empty() {
        recorder.record(Event::Host(HostEvent::Claimed { titles }))?;
    }
    let mut plan = match edited.filter(|edited| asks_as_much(edited, &known, &kept)) {
        Some(edited) => edited,
        None => {
            put_back(recorder, path, &kept)?;
            kept
        }
    };
    let ticks = new_ticks(&plan);
    for task in &ticks {
        plan = plan.with_done(&task.id, false)?;
    }
    if ticks.is_empty() { Ok(()) } else { crate::workspace::overwrite(path, plan.text()) }
}

/// Whether every known item is still there with its gates, and no new one lifts any.
fn asks_as_much(edited: &Plan, known: &[Task], kept: &Plan) -> bool {
    let mut missing: Vec<&Task> = known.iter().collect();
    let mut added = edited.tasks.iter().filter(|task| !take_match(&mut missing, task));
    added.all(|task| task.unprotect.is_empty() && task.supersedes.is_empty() && task.require.is_none())
        && missing.iter().all(|task| task.status == Status::Skipped)
        && kept.checks.iter().all(|check| edited.checks.contains(check))
}

/// Removes the item that `task` is a later reading of, if there is one. Hosts like to add a remark to a title.
fn take_match(items: &mut Vec<&Task>, task: &Task) -> bool {
    let gates = |task: &Task| {
        (
            task.checks.clone(),
            task.criteria.clone(),
            task.unprotect.clone(),
            task.supersedes.clone(),
            task.require.clone(),
        )
    };
    let fits = |item: &Task| task.title.starts_with(&item.title) && gates(item) == gates(task);
    let found = items.iter().enumerate().filter(|(_, item)| task.status != Status::Skipped && fits(item));
    let closest = found.min_by_key(|(_, item)| task.title.len() - item.title.len()).map(|(place, _)| place);
    closest.map(|place| items.remove(place)).is_some()
}

fn put_back(recorder: &Recorder, path: &Path, plan: &Plan) -> Result<()> {
    let moment = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.6f").to_string();
    let folder = recorder.dir.join("put-back").join(moment);
    let kept = path.is_file().then(|| folder.join(path.file_name().unwrap_or_default()));
    if let Some(kept) = &kept {
        fs::create_dir_all(folder)?;
        fs::copy(path, kept)?;
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::write(path, plan.text())?;
    let path = path.strip_prefix(&recorder.of.checkout).unwrap_or(path).to_string_lossy().into_owned();
    recorder.record(Event::FilesRestored { files: vec![Restored { path, kept, is_plan: true }] })
}

/// The current item, and the claimed ones that wait for nothing outside this attempt.
pub(crate) fn submitted(state: &State) -> Vec<&Card> {
    let board = &state.board;
    let Some(&current) = policy::ready(board).first() else { return Vec::new() };
    let open = || board.cards.iter().filter(|card| card.is_open() && card.held.is_none());
    let mut cards = vec![current];
    let mut claims: Vec<&String> = state.hosting.claimed.iter().collect();
    for card in open() {
        // Of twin titles, only as many count as were ticked.
        let claimed = claims.iter().position(|title| **title == card.task.title).map(|place| claims.remove(place));
        cards.extend(claimed.filter(|_| card.task.id != current.task.id).map(|_| card));
    }
    let waits = |card: &Card, cards: &[&Card]| {
        let mut needed = open().filter(|other| card.task.depends_on.contains(&other.task.id));
        needed.any(|other| cards.iter().all(|card| card.task.id != other.task.id))
    };
    while let Some(place) = cards.iter().position(|card| waits(card, &cards)) {
        cards.remove(place);
    }
    cards
}
