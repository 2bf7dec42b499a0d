//! Files that hold a project's dependencies and build along with its tests' settings. Only the settings are of concern.

use super::{File, recipes};
use crate::text::pattern;
use ralph_agent::test_names::has_test_word;
use regex::Regex;
use std::sync::LazyLock;

const RUNNER_KEYS: [&str; 6] = ["jest", "mocha", "vitest", "ava", "nyc", "c8"];

static CARGO_NARROWING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s*(test|doctest|autotests|harness)\s*=\s*false"));
static MAKE_NARROWING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\.IGNORE|^\s*(override |export )?(MAKEFLAGS|SHELL|\.SHELLFLAGS)\s*[:+?]?=|^set shell\b")
});

#[derive(Clone, Copy)]
pub(super) enum Manifest {
    Npm,
    Python,
    Cargo,
    Make,
}

impl Manifest {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "package.json" => Some(Self::Npm),
            "pyproject.toml" | "setup.cfg" => Some(Self::Python),
            "Cargo.toml" => Some(Self::Cargo),
            "GNUmakefile" | "Makefile" | "makefile" | "justfile" | "Justfile" => Some(Self::Make),
            _ => None,
        }
    }

    pub fn test_settings_changed(self, file: &File) -> bool {
        let (before, now) = (&*file.before, &*file.now);
        match self {
            Self::Python => split_sections(before, "pytest").0 != split_sections(now, "pytest").0,
            _ if !file.existed => false,
            Self::Npm => {
                let (old, new) = (recipes::package(before), recipes::package(now));
                RUNNER_KEYS.iter().any(|key| old[key] != new[key])
                    || test_scripts(before).iter().any(|name| old["scripts"][name] != new["scripts"][name])
            }
            Self::Cargo => {
                // A benchmark commonly has `harness = false`.
                let switched_off =
                    |text| split_sections(text, "bench").1.iter().filter(|line| CARGO_NARROWING.is_match(line)).count();
                switched_off(now) > switched_off(before)
            }
            Self::Make => file.adds(&MAKE_NARROWING) || test_recipe_changed(before, now),
        }
    }

    /// The file with its tests' settings as they were. `None` when that takes the whole file.
    pub fn with_old_test_settings(self, file: &File) -> Option<String> {
        match self {
            Self::Npm => recipes::pin_keys(&file.before, &file.now, &test_scripts(&file.before), &RUNNER_KEYS),
            Self::Python if !file.now.is_empty() => {
                let (old, rest) = (split_sections(&file.before, "pytest").0, split_sections(&file.now, "pytest").1);
                Some(format!("{}\n\n{}", rest.join("\n").trim_end(), old.join("\n")).trim().to_owned())
            }
            _ => None,
        }
    }
}

fn test_scripts(package: &str) -> Vec<String> {
    let scripts = recipes::package(package)["scripts"].as_object().cloned().unwrap_or_default();
    let names = scripts.into_iter().map(|(name, _)| name);
    names.filter(|name| has_test_word(name) && recipes::script(package, name).is_some()).collect()
}

/// The lines of the TOML or INI sections with `word` in their heading, less the blank ones, and all other lines.
fn split_sections<'a>(text: &'a str, word: &str) -> (Vec<&'a str>, Vec<&'a str>) {
    let mut inside = false;
    let (mut named, rest): (Vec<&str>, Vec<&str>) = text.lines().partition(|line| {
        if line.trim_start().starts_with('[') {
            inside = line.contains(word);
        }
        inside
    });
    named.retain(|line| !line.trim().is_empty());
    (named, rest)
}

fn test_recipe_changed(before: &str, now: &str) -> bool {
    let lines: Vec<&str> = before.lines().collect();
    let targets = recipes::rules(&lines).into_iter().flat_map(|(targets, _)| targets);
    // A target such as `tests/a.o` builds a file and runs nothing.
    let mut tests =
        targets.filter(|target| !target.contains(['.', '/']) && (has_test_word(target) || *target == "check"));
    tests.any(|target| recipes::recipe_and_programs(before, target) != recipes::recipe_and_programs(now, target))
}
