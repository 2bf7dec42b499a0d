//! What a person should look at before trusting the work.

use super::{page::excerpt, tasks::Work};
use crate::{history::History, output::quoted, view};
use ralph_engine::{Decision, Grade, Held, State, Verdict, evidence::Effect, text};
use serde_json::{Value, json};

const ITEMS_SHOWN: usize = 25;

#[derive(Default)]
struct Item {
    task: Option<usize>,
    /// What the item is about besides its task, such as a file.
    subject: Option<String>,
    reason: String,
    /// The worker's, where it sets out options.
    words: String,
    /// Commands for the user to run, each with a label.
    commands: Vec<(&'static str, String)>,
}

impl Item {
    fn of(task: usize, reason: &str) -> Self {
        Self { task: Some(task), reason: reason.to_owned(), ..Self::default() }
    }

    fn about(subject: &str, reason: &str) -> Self {
        Self { subject: Some(subject.to_owned()), reason: reason.to_owned(), ..Self::default() }
    }
}

/// The groups that have anything in them, the gravest first.
pub fn groups(state: &State, history: &History, work: &Work) -> Vec<Value> {
    let [mut asking, mut blocked, mut unverified, mut unproven, mut judged, mut tests] = <[Vec<Item>; 6]>::default();
    for &(card, task) in work.cards.iter().filter(|(card, _)| !card.feedback.accepted) {
        let to_act_on = |reason: &str| Item { commands: view::task::commands(card, state), ..Item::of(task, reason) };
        match (&card.held, card.grade) {
            _ if let Some(asked) = &card.feedback.question => {
                asking
                    .push(Item { words: asked.options().collect::<Vec<_>>().join("\n"), ..to_act_on(&asked.question) });
            }
            (Some(Held::Blocked { reason, .. }), _) => blocked.push(to_act_on(reason)),
            (Some(Held::NeedsPerson(reason)), _) => unverified.push(to_act_on(reason)),
            _ if card.unproven => unproven.push(Item::of(task, "It was ticked on the agent's word alone.")),
            (_, Some(Grade::Judged)) if card.unchanged => judged.push(Item::of(task, "No file was changed.")),
            (_, Some(Grade::Judged)) => judged.push(Item::of(task, "No check or test of it went from red to green.")),
            (_, Some(Grade::Unjudged)) => unproven.push(Item::of(task, "No check failed, but none shows it is done.")),
            _ => {}
        }
        let by_name = || {
            card.evidence.iter().flat_map(|findings| &findings.changed).filter(|test| test.effect != Effect::Unknown)
        };
        for test in by_name() {
            let how = format!(
                "It was {}, and {}.",
                if test.new.is_some() { "changed" } else { "removed" },
                test.effect.clause()
            );
            tests.push(Item { task: Some(task), ..Item::about(&test.name, &how) });
        }
        let changed =
            work.changed_tests(task).filter(|(path, _)| by_name().all(|test| test.file.as_deref() != Some(path)));
        tests.extend(changed.map(|(path, how)| Item { task: Some(task), ..Item::about(&path.to_string_lossy(), how) }));
        tests.extend(work.is_lost(task).then(|| Item::of(task, "Unknown: git no longer has this work.")));
    }
    if let unread @ 1.. = work.unread() {
        let reason = "There was no room to read them, so tests inside code and settings inside manifests are not seen.";
        tests.insert(0, Item::about(&format!("Unknown for {}", text::count(unread, "changed file")), reason));
    }
    unverified.extend(history.acceptance.iter().flat_map(unverifiable));
    let result = history.delivered.as_ref().and_then(|(id, _)| state.goal.candidate(id.as_ref()?));
    if let (Some(goal), Some(result)) = (&state.settings().goal, result) {
        unverified.extend(result.verdict().into_iter().flat_map(unverifiable));
        let by_judge = result.passes() && goal.verify.is_none();
        judged.extend(by_judge.then(|| Item::about("The result", "No verifier checked it: see --verify.")));
    }
    let restored = history.restored.iter().map(|((path, task), (times, kept))| Item {
        task: *task,
        commands: kept.iter().map(|kept| ("Their version", quoted(&kept.to_string_lossy()))).collect(),
        ..Item::about(
            path,
            &format!("It was not the agent's to change, and was put back {}.", text::count(times, "time")),
        )
    });
    let flaky = state.board.flaky.iter().map(|name| Item::about(name, "It failed and passed on the same files."));
    let left_out = state.board.left_out.iter().map(|file| Item::about(file, "It is in no commit."));
    let groups = [
        ("questions", "warn", "Questions", asking),
        ("blocked", "bad", "Blocked", blocked),
        ("unverified", "warn", "Nothing could verify these", unverified),
        ("unproven", "warn", "Unproven", unproven),
        ("judged", "warn", "Only a judge vouched for these", judged),
        ("tests", "warn", "Tests that were changed", tests),
        ("flaky", "warn", "Flaky tests", flaky.collect()),
        ("left-out", "warn", "Files that were left out", left_out.collect()),
        ("restored", "warn", "Tampering that was put back", restored.collect()),
    ];
    let filled = groups.into_iter().filter(|(.., items)| !items.is_empty());
    filled
        .map(|(id, tone, title, items)| {
            let shown: Vec<_> = items.iter().take(ITEMS_SHOWN).map(|item| show(item, history, work)).collect();
            json!({"id": id, "tone": tone, "title": title, "count": items.len(), "shown": shown})
        })
        .collect()
}

fn unverifiable(verdict: &Verdict) -> Vec<Item> {
    let open = verdict.criteria.iter().filter(|criterion| criterion.status == Decision::Unverifiable);
    let mut items: Vec<_> = open.map(|it| Item::about(&it.criterion, &it.evidence)).collect();
    if items.is_empty() && verdict.decision == Decision::Unverifiable {
        items.push(Item::about("The work as a whole", &verdict.reason));
    }
    items
}

fn show(item: &Item, history: &History, work: &Work) -> Value {
    let task = item.task.map(|task| &history.tasks[task]);
    json!({
        "task": task.map(|task| excerpt(&format!("{}: {}", task.id, task.title), 200)),
        "anchor": item.task.filter(|&task| work.is_shown(task)),
        "subject": item.subject.as_ref().map(|subject| excerpt(subject, 300)),
        "reason": excerpt(&item.reason, 1200),
        "words": item.words,
        "commands": item.commands,
    })
}
