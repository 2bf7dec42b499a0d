//! What opens over the dashboard: a diff, or why a task or a candidate failed.

use super::{
    rows::{Row, Subject},
    widgets,
};
use crate::{
    output::{
        self,
        Tone::{self, Bad, Faint, Good, Plain, Strong, Warning},
    },
    view::evidence,
};
use ralph_engine::{Card, Completion, Held, State, goal::Candidate};
use ratatui::{
    Frame,
    layout::Rect,
    text::{Line, Span},
};

pub struct Page {
    title: String,
    lines: Vec<Span<'static>>,
    /// `lines` as they were last wrapped, and where they were drawn.
    rows: Vec<Line<'static>>,
    area: Rect,
    top: usize,
}

impl Page {
    fn new(title: String, lines: Vec<Span<'static>>) -> Self {
        Self { title, lines, rows: Vec::new(), area: Rect::ZERO, top: 0 }
    }

    pub fn diff(title: String, patch: &str) -> Self {
        let line = |line: &str| match line {
            _ if ["diff ", "--- ", "+++ "].iter().any(|start| line.starts_with(start)) => widgets::span(Strong, line),
            _ if line.starts_with('+') => widgets::span(Good, line),
            _ if line.starts_with('-') => widgets::span(Bad, line),
            _ if line.starts_with("@@") => widgets::styled(widgets::LIVE, line),
            _ => widgets::span(Plain, line),
        };
        // Cleaned whole first, since a secret may span lines.
        let patch = output::clean(if patch.is_empty() { "Nothing changed." } else { patch });
        Self::new(title, patch.lines().map(line).collect())
    }

    pub fn details(row: &Row) -> Self {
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
        Self::new(format!("{}, {}", row.id(), row.stage.mark_and_word().1), lines)
    }

    pub fn scroll(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows);
    }

    pub fn height(&self) -> usize {
        self.area.height.saturating_sub(1).into()
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        if std::mem::replace(&mut self.area, area).width != area.width {
            self.rows = self.lines.iter().flat_map(|line| widgets::wrap(line, area.width)).collect();
        }
        self.top = self.top.min(self.rows.len().saturating_sub(self.height()));
        let last = self.rows.len().min(self.top + self.height());
        let place = widgets::span(Faint, format!("{}-{last} of {}", last.min(self.top + 1), self.rows.len()));
        let body = widgets::panel(frame, area, vec![widgets::span(Strong, &self.title)], vec![place]);
        body.rows().zip(&self.rows[self.top..]).for_each(|(area, row)| widgets::put(frame, area, row));
    }
}

type Section = (Tone, &'static str, String);

fn about_task(card: &Card) -> Vec<Section> {
    let (task, mut sections) = (&card.task, Vec::new());
    match &card.held {
        Some(Held::Blocked { reason, saved }) => {
            sections.push((Bad, "Blocked", reason.clone()));
            sections.push((Strong, "Its work is saved as", saved.clone().unwrap_or_default()));
        }
        Some(Held::NeedsPerson(reason)) => sections.push((Warning, "Needs a person", reason.clone())),
        None => {}
    }
    let failure = card.last_failure.iter().map(|(_, failure)| format!("{}\n{}", failure.summary, failure.detail));
    sections.extend(failure.map(|failure| (Bad, "Last failure", failure)));
    sections.extend(card.grade.map(|grade| (evidence::tone(grade), "Grade", grade.to_string())));
    let findings = evidence::sections(card.evidence.as_deref(), card.unchanged).into_iter();
    sections.extend(findings.map(|(tone, label, items)| (tone, label, items.join("\n"))));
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
pub fn revision(candidate: &Candidate, state: &State) -> Option<Page> {
    let parent = candidate.parent.as_ref().and_then(|parent| state.goal.candidate(parent));
    let whole = |text: &str| output::clean(text).lines().map(|line| format!("{line}\n")).collect::<String>();
    let before = whole(parent.and_then(|parent| parent.text.as_deref()).unwrap_or_default());
    let after = whole(candidate.text.as_ref()?);
    let patch = similar::TextDiff::from_lines(&before, &after).unified_diff().to_string();
    Some(Page::diff(format!("Diff of {}", candidate.id), &patch))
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
