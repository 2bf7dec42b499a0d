//! `ralph status` and `ralph list`.

use super::{
    Exit,
    hosted::{Summary, unproven},
};
use crate::{
    host::Here,
    output::{self, Tone},
    view::{self, summary},
};
use ralph_engine::{
    Board, Result, Tally,
    feedback::Action,
    hosted::{self, HostedLoop, Standing},
    loops::{self, Behind, Known, Status},
    text,
};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// The loops to show: those of the journal, and state files that no work has begun on here.
type Shown = (Vec<Known>, Vec<HostedLoop>);

pub fn status(here: &Here, name: Option<&str>, json: bool) -> Exit {
    let shown = chosen(here, name)?;
    let repo = here.repo()?.filter(|_| shown.0.is_empty() && !json);
    let elsewhere = repo.map(|repo| loops::on_remotes(&repo)).transpose()?.unwrap_or_default();
    show(here, &shown, json, |known| in_full(here, known))?;
    if let Some(first) = elsewhere.first() {
        let (all, first) = (text::some_of(&elsewhere), output::quoted(first));
        output::say(Tone::Plain, &format!("A remote has a loop on {all}. `git switch {first}` takes it up."));
    }
    Ok(0)
}

/// What `ralph status` prints.
pub fn lines(here: &Here, name: Option<&str>) -> Result<Vec<view::Line>> {
    Ok(as_lines(&chosen(here, name)?, |known| in_full(here, known)))
}

pub fn list(here: &Here, archived: bool, json: bool) -> Exit {
    let hosted = here.hosted_loops()?;
    let mut loops = loops::list(&hosted.store)?;
    loops.retain(|known| known.of.archived == archived);
    let mut files = if archived { hosted.archived() } else { hosted.only_files()? };
    files.retain(|found| loops.iter().all(|known| known.of.name != found.file.name));
    let width = loops.iter().map(|known| known.of.name.chars().count()).max().unwrap_or(0);
    show(here, &(loops, files), json, |known| vec![(tone(known), row(known, width))])
}

fn chosen(here: &Here, name: Option<&str>) -> Result<Shown> {
    let hosted = here.hosted_loops()?;
    let (store, mut files) = (&hosted.store, hosted.only_files()?);
    files.retain(|found| name.is_none_or(|name| found.file.name == name));
    let loops = match name {
        Some(_) if files.is_empty() => vec![loops::pick(store, name, |_| true)?],
        Some(_) => Vec::new(),
        None => loops::list(store)?.into_iter().filter(|known| !known.of.archived).collect(),
    };
    Ok((loops, files))
}

/// A base that git cannot compare with is no reason to say nothing of the loop.
fn behind(here: &Here, known: &Known) -> Option<Behind> {
    loops::behind(&here.repo().ok()??, known).ok()?
}

fn in_full(here: &Here, known: &Known) -> Vec<view::Line> {
    let state = &known.state;
    let mut lines = vec![(tone(known), row(known, 0)), (Tone::Plain, format!("  {}", known.reason()))];
    lines.extend(state.start.branch.iter().map(|branch| (Tone::Faint, format!("  branch   {branch}"))));
    lines.extend(behind(here, known).map(|Behind { base, commits, .. }| {
        let (commits, name) = (text::count(commits, "commit"), output::quoted(&known.of.name));
        (Tone::Warning, format!("  behind   {base} by {commits}, which `ralph sync {name}` merges in"))
    }));
    let name = output::quoted(&known.of.name);
    if state.delivery.is_merging() && known.status != Status::Running {
        lines.push((
            Tone::Warning,
            format!("  merging  its conflicts are still marked, and `ralph sync {name}` goes on"),
        ));
    }
    for (action, task) in here.store().and_then(|store| loops::pending(&store, known)).unwrap_or_default() {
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

fn show(here: &Here, shown: &Shown, json: bool, lines: impl Fn(&Known) -> Vec<view::Line>) -> Exit {
    if json {
        output::json(
            &shown
                .0
                .iter()
                .map(|known| as_json(here, known))
                .chain(shown.1.iter().map(file_as_json))
                .collect::<Vec<_>>(),
        );
    } else {
        view::print(&as_lines(shown, lines));
    }
    Ok(0)
}

fn as_lines((loops, files): &Shown, lines: impl Fn(&Known) -> Vec<view::Line>) -> Vec<view::Line> {
    if loops.is_empty() && files.is_empty() {
        return vec![(
            Tone::Plain,
            "There are no such loops here. Start one with `ralph run` or `ralph start`.".to_owned(),
        )];
    }
    loops.iter().flat_map(lines).chain(files.iter().map(|found| (Tone::Plain, Summary::of(found).row()))).collect()
}

fn row(known: &Known, width: usize) -> String {
    let (state, (done, total)) = (&known.state, known.state.progress());
    let spent = summary::spending(&known.state.spent).map(|spent| format!(", {spent}")).unwrap_or_default();
    let unproven = match hosted::unproven(state).count() {
        0 => String::new(),
        count => format!(" ({count} unproven)"),
    };
    format!(
        "{:<width$}  {:<11}  {done}/{total} done{unproven}, {}{spent}",
        known.of.name,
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

fn as_json(here: &Here, known: &Known) -> Value {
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
        "behind": behind(here, known),
        "number": state.measures.best().map(|best| json!({ "first": state.measures.first(), "best": best })),
    })
}

fn file_as_json(found: &HostedLoop) -> Value {
    let (about, tally) = (Summary::of(found), Tally::of(&Board::default()));
    json!({
        "name": about.name,
        "status": if about.status == Standing::Completed { Status::Completed } else { Status::Paused },
        "reason": format!("hosted: its state file says that it is {}", about.status.word()),
        "iteration": about.iteration,
        "tasks_done": about.tasks_done,
        "tasks_total": about.tasks_total,
        "tasks_unproven": about.tasks_unproven,
        "tasks": tally.tasks,
        "grades": tally.grades,
        "hosted": true,
        "cost_usd": null,
        "cost_usd_by_role": {},
        "tokens": 0,
        "plan": found.file.task_file,
        "branch": null,
        "behind": null,
        "number": null,
    })
}
