//! What opens over the dashboard: a diff, or why a task or a candidate failed.

use super::rows::{Row, Subject};
use crate::{
    output::{
        self,
        Tone::{self, Bad, Plain, Strong},
    },
    screen::{Pager, widgets},
    view::{evidence, task},
};
use ralph_engine::{Card, Completion, Held, State, goal::Candidate};

pub fn diff(title: String, patch: &str) -> Pager {
    // Cleaned whole first, since a secret may span lines.
    let patch = output::clean(if patch.is_empty() { "Nothing changed." } else { patch });
    Pager::new(title, patch.lines().map(widgets::diff_line).collect())
}

pub fn details(row: &Row) -> Pager {
    let sections = match row.subject {
        Subject::Task(card) => about_task(card),
        Subject::Candidate(candidate) => about_candidate(candidate),
    };
    let mut lines = Vec::new();
    for (tone, heading, body) in sections.into_iter().filter(|(.., body)| !body.trim().is_empty()) {
        lines.push(widgets::span(tone, heading));
        lines.extend(output::clean(&body).trim_end().lines().chain([""]).map(|line| widgets::span(Plain, line)));
    }
    lines.pop();
    Pager::new(format!("{}, {}", row.id(), row.stage.mark_and_word().1), lines)
}

type Section = (Tone, &'static str, String);

fn about_task(card: &Card) -> Vec<Section> {
    let (task, mut sections) = (&card.task, Vec::new());
    sections.extend(card.grade.map(|grade| (evidence::tone(grade), "Grade", grade.to_string())));
    sections.extend(task::sections(card).into_iter().map(|(tone, label, items)| (tone, label, items.join("\n"))));
    sections.extend(card.saved_work().map(|saved| (Strong, "Its work is saved as", saved.clone())));
    sections.push((Strong, "Task", format!("{}\n{}", task.title, task.description)));
    sections.push((Strong, "Criteria", task.criteria.join("\n")));
    sections.push((Strong, "Checks", task.checks.join("\n")));
    sections.push((Strong, "Depends on", task.depends_on.join(", ")));
    sections
}

fn about_candidate(candidate: &Candidate) -> Vec<Section> {
    let failed = candidate.checked.iter().filter(|checked| checked.failed.is_some());
    vec![
        (Bad, "No result", candidate.lost.clone().unwrap_or_default()),
        (Bad, "Failure", failed.map(|checked| format!("{}\n{}", checked.summary, checked.output)).collect()),
        (Strong, "The judge", candidate.verdict().map(|verdict| verdict.explanation()).unwrap_or_default()),
        (Strong, "The critic", candidate.critique.clone().unwrap_or_default()),
        (Strong, "Text", candidate.text.clone().unwrap_or_else(|| "Not written yet.".to_owned())),
    ]
}

/// What a candidate changed in the one that it started from.
pub fn revision(candidate: &Candidate, state: &State) -> Option<Pager> {
    let parent = candidate.parent.as_ref().and_then(|parent| state.goal.candidate(parent));
    let whole = |text: &str| output::clean(text).lines().map(|line| format!("{line}\n")).collect::<String>();
    let before = whole(parent.and_then(|parent| parent.text.as_deref()).unwrap_or_default());
    let after = whole(candidate.text.as_ref()?);
    let patch = similar::TextDiff::from_lines(&before, &after).unified_diff().to_string();
    Some(diff(format!("Diff of {}", candidate.id), &patch))
}

/// The commit, or the two trees, that show a task's latest recorded work, and what that work is.
pub fn work(card: &Card, state: &State) -> Option<(&'static str, Vec<String>)> {
    let (id, jobs) = (&card.task.id, &state.jobs);
    let own_ref = |name| ralph_engine::loops::own_ref(&state.start.name, name);
    let only_edits = state.settings().completion == Completion::OnlyEdit;
    let queued = jobs.queue.iter().find(|queued| queued.attempt.tasks.contains(id)).map(|queued| &queued.work);
    if let Some(commit) = &card.commit {
        Some(("Landed work", vec![commit.clone()]))
    } else if card.gated {
        only_edits.then(|| ("All edits of the loop, with those", vec![own_ref("start"), own_ref("landed")]))
    } else if let Some(Held::Blocked { saved, .. }) = &card.held {
        Some(("Saved work", vec![saved.clone()?]))
    } else if let Some(work) = queued.or(jobs.kept.get(id).map(|kept| &kept.work)) {
        Some(("Work so far", vec![work.base.clone(), work.commit.clone()]))
    } else {
        let worked = state.board.worked.as_ref().filter(|worked| worked.attempt.tasks.contains(id));
        let tree = worked.map(|worked| &worked.tree).or(card.last_failure.as_ref().map(|(tree, _)| tree))?;
        let base = if only_edits { own_ref("landed") } else { format!("refs/heads/{}", state.start.branch.as_ref()?) };
        (!tree.is_empty()).then(|| ("Work so far", vec![base, tree.clone()]))
    }
}
