//! What `ralph status` says of one loop.

use crate::{
    commands::hosted::unproven,
    output::{self, Tone},
    view::{self, Line, summary},
};
use ralph_engine::{
    Repo, Result, Store, Tally,
    feedback::Action,
    hosted,
    loops::{self, Behind, Following, Known, Status, Summaries},
    text,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// The number goes up whenever the same events give another overview.
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+1");

/// All that comes from the journal, and so can be kept. How far the branch is behind comes from git each time.
#[derive(Serialize, Deserialize)]
pub struct Overview {
    pub name: String,
    tone: Tone,
    figures: String,
    reason: String,
    branch: Option<String>,
    following: Option<Following>,
    details: Vec<Line>,
    json: Value,
}

impl Overview {
    pub fn of(store: &Store, known: &Known) -> Self {
        Self {
            name: known.of.name.clone(),
            tone: tone(known),
            figures: figures(known),
            reason: known.reason(),
            branch: known.state.start.branch.clone(),
            following: Following::of(&known.state),
            details: details(store, known),
            json: as_json(known),
        }
    }

    /// Calls `read` with the overviews that `store` keeps.
    pub fn kept<T>(store: &Store, read: impl FnOnce(Summaries<Self>) -> Result<T>) -> Result<T> {
        read(Summaries { store, version: VERSION, make: &|known| Self::of(store, known) })
    }

    /// One line, with the name filled up to `width`.
    pub fn row(&self, width: usize) -> Line {
        (self.tone, format!("{:<width$}  {}", self.name, self.figures))
    }

    pub fn in_full(&self, repo: Option<&Repo>) -> Vec<Line> {
        let mut lines = vec![self.row(0), (Tone::Plain, format!("  {}", self.reason))];
        lines.extend(self.branch.iter().map(|branch| (Tone::Faint, format!("  branch   {branch}"))));
        lines.extend(self.behind(repo).map(|Behind { base, commits, .. }| {
            let (commits, name) = (text::count(commits, "commit"), output::quoted(&self.name));
            (Tone::Warning, format!("  behind   {base} by {commits}, which `ralph sync {name}` merges in"))
        }));
        lines.extend(self.details.iter().cloned());
        lines
    }

    pub fn json(&self, repo: Option<&Repo>) -> Value {
        let mut json = self.json.clone();
        json["behind"] = json!(self.behind(repo));
        json
    }

    /// A base that git cannot compare with is no reason to say nothing of the loop.
    fn behind(&self, repo: Option<&Repo>) -> Option<Behind> {
        self.following.as_ref()?.behind(repo?).ok()?
    }
}

fn details(store: &Store, known: &Known) -> Vec<Line> {
    let (state, mut lines) = (&known.state, Vec::new());
    let name = output::quoted(&known.of.name);
    if state.delivery.is_merging() && known.status != Status::Running {
        lines.push((
            Tone::Warning,
            format!("  merging  its conflicts are still marked, and `ralph sync {name}` goes on"),
        ));
    }
    for (action, task) in loops::pending(store, known).unwrap_or_default() {
        let verb = match action {
            Action::Accept => "accept",
            Action::Undo { .. } => "undo",
            _ => "redo",
        };
        let when = (known.status != Status::Running).then(|| format!(", which `ralph resume {name}` does first"));
        lines.push((Tone::Warning, format!("  pending  {verb} {task}{}", when.unwrap_or_default())));
    }
    lines.extend(view::measure::standing(state));
    lines.extend(view::evidence::tally(state));
    lines.extend(unproven::lines(state));
    lines.extend(summary::needs(state));
    if let Some(next) = summary::next_step(known).filter(|_| known.status != Status::Running) {
        let hint = state.ending.iter().filter(|ending| !ending.hint.is_empty());
        lines.extend(hint.map(|ending| (Tone::Plain, format!("  {}", ending.hint))));
        lines.push((Tone::Plain, format!("  Next: {next}")));
    }
    lines
}

fn figures(known: &Known) -> String {
    let (state, (done, total)) = (&known.state, known.state.progress());
    let spent = summary::spending(&known.state.spent).map(|spent| format!(", {spent}")).unwrap_or_default();
    let unproven = match hosted::unproven(state).count() {
        0 => String::new(),
        count => format!(" ({count} unproven)"),
    };
    format!(
        "{:<11}  {done}/{total} done{unproven}, {}{spent}",
        known.status,
        text::count(state.iteration(), if state.is_goal() { "round" } else { "attempt" })
    )
}

fn tone(known: &Known) -> Tone {
    match known.status {
        Status::Running => Tone::Strong,
        Status::Completed => Tone::Good,
        Status::Blocked => Tone::Bad,
        Status::Paused | Status::Interrupted => Tone::Warning,
    }
}

fn as_json(known: &Known) -> Value {
    let tally = Tally::of(&known.state.board);
    let (state, (done, total)) = (&known.state, known.state.progress());
    json!({
        "name": known.of.name,
        "status": known.status,
        "reason": known.reason(),
        "iteration": state.iteration(),
        "tasks_done": done,
        "tasks_total": total,
        "tasks_unproven": hosted::unproven(state).count(),
        "tasks": tally.tasks,
        "grades": tally.grades,
        "hosted": state.settings().hosted.is_some(),
        "cost_usd": state.spent.cost(),
        "cost_usd_by_role": state.spent_by_role.iter().map(|(role, spent)| (role, spent.cost())).collect::<BTreeMap<_, _>>(),
        "tokens": state.spent.tokens,
        "plan": known.of.plan,
        "branch": state.start.branch,
        "behind": null,
        "number": state.measures.best().map(|best| json!({ "first": state.measures.first(), "best": best })),
    })
}
