//! The ways to a better number that improve nothing: silencing a tool, loosening its settings, and deleting code.

use super::metric_for;
use crate::{
    Result,
    gates::{Candidate, Gate, Halt, refuse_on},
    model::{FailedBy, Failure},
    text::{self, pattern},
    workspace::Change,
};
use regex::Regex;
use std::{collections::HashMap, sync::LazyLock};

static SUPPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i-u)\bnoqa\b|eslint-disable|@ts-(ignore|nocheck|expect-error)|#!?\[(cfg_attr\([ -~]*)?(allow|expect)\b|\bnolint",
        r"|(type|pyright|mypy|ty): *ignore|(pylint|rubocop|swiftlint): *(disable|skip)|shellcheck +disable|\bnosec\b",
        r"|(biome|prettier|istanbul|[cv]8)[- ]ignore|(oxlint|stylelint)-disable|pragma: *no cover|SuppressWarnings",
        r"|pragma +(warning|(gcc|clang) +diagnostic)|fmt: *(off|skip)",
    ))
});
/// The names of files that say what a tool looks at, or for.
static TOOL_SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i-u)^(\.?(ruff|clippy|mypy|pylintrc|flake8|golangci|rubocop|coveragerc|shellcheckrc|biome|pyrightconfig)",
        r"(\.(toml|ini|ya?ml|jsonc?))?|\.?(es|ox|style)lint(rc|\.config)[\w.]*|[tj]sconfig[\w.]*\.json|\.\w*ignore",
        r"|pyproject\.toml|setup\.cfg|tox\.ini|Cargo\.toml|package\.json)$",
    ))
});

pub(in crate::gates) struct Shortcuts;

impl Gate for Shortcuts {
    fn examine(&self, work: &mut Candidate) -> Result<(), Halt> {
        if metric_for(work).is_none() {
            return Ok(());
        }
        let (mut grave, mut removals) = (Vec::new(), Vec::new());
        for change in work.workspace.diff().changes()? {
            let (before, now) = work.workspace.diff().versions(&change)?;
            grave.extend(silencing(&change, &before, &now));
            let (gone, added) = (only_in(&before, &now).len(), only_in(&now, &before).len());
            let path = change.path.display();
            removals.extend(
                (gone > added && !change.deleted)
                    .then(|| format!("{path} has {} less", text::count(gone - added, "line"))),
            );
        }
        let summary = format!("with --no-judge, nothing can allow this: {}", text::some_of(&grave));
        refuse_on(
            (work.session.settings.no_judge && !grave.is_empty()).then(|| Failure::new(FailedBy::Measure, summary)),
        )?;
        work.shortcuts = [grave, removals].concat();
        Ok(())
    }
}

fn silencing(change: &Change, before: &str, now: &str) -> Vec<String> {
    let (path, name) = (change.path.display(), change.path.file_name().unwrap_or_default().to_string_lossy());
    let suppressions =
        |text: &str| text.lines().filter(|line| SUPPRESSION.is_match(line)).collect::<Vec<_>>().join("\n");
    let (old, new) = (suppressions(before), suppressions(now));
    let added = only_in(&new, &old)
        .into_iter()
        .map(|line| format!("{path} has a new suppression: {}", text::one_line(line, 200)));
    let whole = match change.deleted {
        true => Some(format!("{path} was deleted")),
        false if now.trim().is_empty() && before.lines().count() > 1 => Some(format!("{path} was emptied")),
        false => {
            TOOL_SETTINGS.is_match(&name).then(|| format!("{path} was changed, and tools take their settings from it"))
        }
    };
    whole.into_iter().chain(added).collect()
}

/// The lines that `text` has more often than `other`.
fn only_in<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    let mut left: HashMap<&str, isize> = HashMap::new();
    other.lines().for_each(|line| *left.entry(line.trim()).or_default() += 1);
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.filter(|line| left.get_mut(line).is_none_or(|count| std::mem::replace(count, *count - 1) <= 0)).collect()
}
