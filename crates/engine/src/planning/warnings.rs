//! What makes a task likely to go badly, as far as its text shows.

use crate::{
    model::label,
    text::{self, pattern},
};
use ralph_plan::{Status, Task};
use regex::Regex;
use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

/// A task that needs more of any of these is several tasks.
const MOST_POINTS: usize = 15;
const MOST_FILES: usize = 12;
const MOST_CHARACTERS: usize = 4000;

static POINT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[ \t]*(?:[-*+]|[0-9]+[.)]) "));
static FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)[\w.-]+(?:/[\w.-]+)+\.[a-z]{1,5}\b"));
static EVERYTHING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix-u) \b (?:build|implement|create|write|rewrite|port|migrate) \s+ (?:the\s+|an?\s+)? (?:entire|whole) \s+
        (?:[\w-]+\s+){0,2} (?:app|application|product|project|system|platform|codebase|backend|frontend|site|website) \b",
    )
});

/// What shows a task to be too much for one attempt, if anything does.
pub(super) fn too_big(task: &Task) -> Option<String> {
    let listed = || task.steps.iter().chain(&task.criteria);
    let texts = || [&task.title, &task.description].into_iter().chain(listed());
    let points = listed().count() + POINT.find_iter(&task.description).count();
    let files: HashSet<_> = texts().flat_map(|text| FILE.find_iter(text)).map(|file| file.as_str()).collect();
    let characters: usize = texts().map(|text| text.chars().count()).sum();
    let signs = [
        (points > MOST_POINTS).then(|| format!("{points} steps and criteria")),
        (files.len() > MOST_FILES).then(|| format!("{} files", files.len())),
        (characters > MOST_CHARACTERS).then(|| format!("{characters} characters of text")),
        EVERYTHING.is_match(&task.title).then(|| "a whole system to build".to_owned()),
    ];
    signs.into_iter().flatten().next()
}

/// A line for each kind of weakness among the open tasks, with what to do about it.
pub fn warnings(tasks: &[Task]) -> Vec<String> {
    let open = || tasks.iter().filter(|task| task.status == Status::Open);
    let bare = open().filter(|task| task.checks.is_empty() && task.criteria.is_empty() && task.steps.is_empty());
    let big = open().filter_map(|task| Some(format!("{} ({})", text::shorten(&label(task), 80), too_big(task)?)));
    let mut first_with = HashMap::new();
    let repeats = ralph_plan::order(tasks).into_iter().filter(|task| !task.checks.is_empty()).filter(|task| {
        let first = first_with.entry(&task.checks).or_insert(&task.id);
        **first != task.id
    });
    let kinds = [
        (
            bare.map(label).collect::<Vec<_>>(),
            "with no check and no criteria",
            "Such a task is proven only if its work brings a test that fails without it. Otherwise it is only judged.",
        ),
        (big.collect(), "likely too big for one attempt", "Split each, by hand or with `ralph plan --split ID`."),
        (
            repeats.map(label).collect(),
            "with the same check as an earlier one",
            "It will pass before the work starts, and so prove nothing. Give each a check of its own.",
        ),
    ];
    let warning = |(tasks, what, advice): (Vec<String>, &str, &str)| {
        const SHOWN: usize = 8;
        let lines: String = tasks.iter().take(SHOWN).map(|task| format!("\n  {task}")).collect();
        let more = if tasks.len() > SHOWN { format!("\n  and {} more", tasks.len() - SHOWN) } else { String::new() };
        format!("{} {what}:{lines}{more}\n{advice}", text::count(tasks.len(), "task"))
    };
    kinds.into_iter().filter(|(tasks, ..)| !tasks.is_empty()).map(warning).collect()
}
