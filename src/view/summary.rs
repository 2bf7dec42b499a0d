//! Where a loop stands: what landed, what needs a person, and the next command.

use super::{Line, task::on_task};
use crate::output::{
    Tone::{Bad, Faint, Good, Plain, Strong, Warning},
    quoted,
};
use jiff::Timestamp;
use ralph_engine::{
    Card, Completion, Ending, Held, Outcome, Spent, Stage, State, event::Kept, loops::Known, run::policy, text,
};
use std::collections::BTreeSet;

/// Only the latest of the landed tasks are listed, since git has them all.
const LANDED_SHOWN: usize = 12;

pub fn closing(ending: &Ending, state: &State, now: Timestamp) -> Vec<Line> {
    let (tone, word) = match ending.outcome {
        Outcome::Completed => (Good, "Done"),
        outcome if outcome.exit_code() == 1 => (Bad, "Not done"),
        _ => (Warning, "Paused"),
    };
    let (done, total) = state.board.progress();
    let mut figures = vec![
        format!("{done} of {} done", text::count(total, "task")),
        format!("{} in {}", text::count(state.board.run.iterations, "attempt"), text::duration(state.elapsed(now))),
    ];
    figures.extend(spending(&state.spent));
    let mut lines = vec![
        (Plain, String::new()),
        (tone, format!("{word}: {}", ending.reason.lines().next().unwrap_or_default())),
        (Plain, format!("  {}", figures.join(", "))),
    ];
    lines.extend(super::measure::standing(state));
    lines.extend(super::evidence::tally(state));
    let landed: Vec<_> = state.board.cards.iter().filter(|card| card.has_landed() && card.gated).collect();
    let earlier = landed.len().saturating_sub(LANDED_SHOWN);
    lines.extend((earlier > 0).then(|| (Faint, format!("  landed   {earlier} more before these"))));
    lines.extend(landed[earlier..].iter().map(|card| {
        let commit = short(card.commit.as_deref().unwrap_or_default());
        (Plain, format!("  landed   {commit}{}", label(state, &card.task.id)))
    }));
    let changed = landed.iter().flat_map(|card| &card.evidence).flat_map(|evidence| &evidence.changed);
    let changed: BTreeSet<_> = changed.map(|test| &test.name).collect();
    lines.extend(
        (!changed.is_empty()).then(|| (Warning, format!("  changed  existing tests: {}", text::some_of(changed)))),
    );
    let (flaky, left_out) = (text::some_of(&state.board.flaky), text::some_of(&state.board.left_out));
    lines.extend((!flaky.is_empty()).then(|| (Warning, format!("  flaky    {flaky}"))));
    lines.extend((!left_out.is_empty()).then(|| (Warning, format!("  left out {left_out}"))));
    lines.extend(state.kept.listed.iter().flat_map(kept));
    let more = Some(state.kept.more).filter(|&more| more > 0);
    lines.extend(more.map(|more| (Warning, format!("  kept     {more} more, which `ralph log --audit` lists"))));
    lines.extend(needs(state));
    lines.extend(way_back(state).filter(|_| ending.outcome == Outcome::Completed));
    lines.extend(super::delivery::standing(state));
    lines.extend(super::issues::standing(state));
    // Delivery shows its own hint, and an error's goes to stderr.
    let is_told = state.delivery.held || ending.outcome == Outcome::CannotRun || state.settings().hosted.is_some();
    lines.extend((!is_told && !ending.hint.is_empty()).then(|| (Plain, format!("  {}", ending.hint))));
    lines.push((Strong, format!("Next: {}", next_command(state))));
    lines
}

/// For a run that took the user's checkout to a branch of its own, and leaves it there.
fn way_back(state: &State) -> Option<Line> {
    let (start, settings) = (&state.start, state.settings());
    let (branch, base) = (start.branch.as_ref()?, quoted(start.base.as_ref()?));
    let stays = start.worktree.is_none() && settings.completion == Completion::Commit && settings.hosted.is_none();
    stays.then(|| (Plain, format!("  branch   {branch} is checked out; `git switch {base}` goes back")))
}

pub fn kept(kept: &Kept) -> [Line; 2] {
    [(Warning, format!("  kept     {}", kept.what)), (Plain, format!("           to bring it back: {}", kept.restore))]
}

/// The tasks that will not get done by themselves.
pub fn needs(state: &State) -> Vec<Line> {
    let mut lines = Vec::new();
    for card in state.board.cards.iter().filter(|card| card.held.is_some() || card.feedback.question.is_some()) {
        let task = label_of(&card.task.id, Some(card));
        match &card.held {
            _ if let Some(asked) = &card.feedback.question => {
                lines.push((Warning, format!("  asks     {task}")));
                lines.extend(super::task::question(asked, 11));
            }
            Some(Held::Blocked { reason, saved }) => {
                lines.extend([(Bad, format!("  blocked  {task}")), (Plain, format!("           {reason}"))]);
                lines.extend(
                    saved.iter().map(|saved| (Faint, format!("           its work: {} show {saved}", git(state)))),
                );
            }
            Some(Held::NeedsPerson(reason)) => {
                lines.extend([
                    (Warning, format!("  verify   {task}")),
                    (Plain, format!("           needs a person: {reason}")),
                ]);
            }
            None => {}
        }
    }
    if !lines.is_empty() && policy::ready(&state.board).is_empty() {
        let waiting = state.board.cards.iter().filter(|card| card.is_open() && card.held.is_none());
        let waiting = text::some_of(waiting.map(|card| &card.task.id));
        lines.extend((!waiting.is_empty()).then(|| (Plain, format!("  waiting  {waiting}, on a blocked task"))));
    }
    lines.extend(
        state
            .board
            .run
            .refusal
            .iter()
            .map(|why| (Warning, format!("  refused  {}", why.replace('\n', "\n           ")))),
    );
    lines
}

/// What the user does next about a loop that is not running. A loop whose conditions were bypassed has no next step.
pub fn next_step(known: &Known) -> Option<String> {
    let step = if known.awaits_host() { "tell your agent to go on".to_owned() } else { next_command(&known.state) };
    known.state.hosting.bypassed.is_none().then_some(step)
}

pub fn next_command(state: &State) -> String {
    if state.is_goal() {
        return super::goal::next_command(state);
    }
    let (name, board) = (quoted(&state.start.name), &state.board);
    let (resume, has_work) = (format!("ralph resume {name}"), policy::has_work(board));
    let first = |stage| board.cards.iter().find(|card| Stage::of(card) == stage).map(|card| &card.task.id);
    let outcome = state.ending.as_ref().map(|ending| ending.outcome);
    let retry = format!("mend the cause, then `ralph retry {name} && {resume}`");

    // Where the run itself could not go on, its hint comes first, and nothing else would help.
    if outcome == Some(Outcome::CannotRun) {
        return format!("`{resume}`");
    }
    // Nothing else can land while a repair is blocked.
    if !has_work && board.cards.iter().any(|it| it.repair && it.cause.is_none() && Stage::of(it) == Stage::Blocked) {
        return retry;
    }
    let mut steps = Vec::from_iter(
        first(Stage::Waiting).map(|id| format!("`{} && {resume}`", on_task("answer", id, "your answer", state))),
    );
    let elsewhere = || super::issues::next_command(state).or_else(|| super::delivery::next_command(state));
    if let Some(command) = elsewhere().filter(|_| steps.is_empty() && !has_work) {
        return command;
    }
    steps.extend(has_work.then(|| format!("{}`{resume}`", if steps.is_empty() { "" } else { "for the open tasks, " })));
    if first(Stage::Blocked).is_some() {
        steps.push(if steps.is_empty() { retry } else { format!("for what is blocked, {retry}") });
    }
    if let Some(id) = first(Stage::NeedsPerson) {
        steps.push(format!(
            "verify {id} with `ralph review {name}`, or yourself and then `{}`",
            on_task("accept", id, "", state)
        ));
    }
    let review = match state.settings().completion {
        Completion::OnlyEdit => {
            let [start, landed] = ["start", "landed"].map(|end| ralph_engine::loops::own_ref(&state.start.name, end));
            format!("{} diff {start} {landed}", git(state))
        }
        _ => format!("git log -p {}", quoted(state.start.branch.as_deref().unwrap_or_default())),
    };
    match outcome {
        _ if !steps.is_empty() => steps.join("; "),
        Some(Outcome::Completed) if board.grades().next().is_none() => format!("review the work with `{review}`"),
        Some(Outcome::Completed) => {
            format!("review the work with `ralph review {name}`, the weakest first, or `{review}`")
        }
        Some(Outcome::NeedsPerson) if !state.settings().only_syncs => {
            format!("verify the criteria yourself; `{review}` shows the work")
        }
        _ => format!("`{resume}`"),
    }
}

/// How to call git on the loop's saved work.
pub fn git(state: &State) -> String {
    let folder = state.start.git_dir.as_ref().map(|dir| format!(" --git-dir {}", quoted(&dir.to_string_lossy())));
    format!("git{}", folder.unwrap_or_default())
}

/// A commit's short name and a space, or nothing for work that landed without one.
pub fn short(commit: &str) -> String {
    if commit.is_empty() { String::new() } else { format!("{commit:.8} ") }
}

/// The cost and the tokens, as far as they are known.
pub fn spending(spent: &Spent) -> Option<String> {
    let cost = match spent.cost() {
        _ if spent.known_cost == 0.0 => None,
        Some(cost) => Some(dollars(cost)),
        None => Some(format!("at least {}", dollars(spent.known_cost))),
    };
    let tokens = tokens(spent.tokens).map(|tokens| format!("{tokens} tokens"));
    [cost, tokens].into_iter().flatten().reduce(|cost, tokens| format!("{cost}, {tokens}"))
}

pub fn dollars(cost: f64) -> String {
    if cost < 0.095 { format!("${cost:.3}") } else { format!("${cost:.2}") }
}

/// `None` when none were counted.
pub fn tokens(count: u64) -> Option<String> {
    match count {
        0 => None,
        1..10_000 => Some(count.to_string()),
        10_000..1_000_000 => Some(format!("{}k", count / 1000)),
        _ => Some(format!("{:.1}M", count as f64 / 1e6)),
    }
}

pub fn label(state: &State, id: &str) -> String {
    label_of(id, state.board.card(id))
}

fn label_of(id: &str, card: Option<&Card>) -> String {
    let label = crate::output::one_line(&format!("{id}: {}", card.map_or("", |card| &card.task.title)), 100);
    if card.is_some_and(|card| card.unproven) { format!("{label} (unproven)") } else { label }
}
