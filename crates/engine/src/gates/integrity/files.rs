//! The changed files that may bear on a check: which are put back, and which the judge is shown.

use super::{
    machinery::{self, Part},
    reported, tests_changed,
};
use crate::{
    Result,
    workspace::{Change, Edit, Rules, Workspace},
};
use ralph_syntax::{Role, role};
use regex::Regex;
use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

/// When a check has to pass.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Due {
    Now,
    /// It belongs to a later task, and may well be red for now.
    Later,
    /// A final check, or a project check that has never passed.
    AtTheEnd,
}

/// What the later gates have to know about the work.
#[derive(Default)]
pub(crate) struct Findings {
    /// Edits that give the pinned version of the changed machinery, and the checks that must pass on it.
    pub pinned: Vec<Edit>,
    pub pinned_checks: Vec<String>,
    /// The checks of landed tasks that name a changed file of tests. They must still pass.
    pub naming_checks: Vec<String>,
    /// The checks of other tasks, or of the end, that report on changed tests.
    pub other_checks: Vec<String>,
    /// A task's own check runs a script or a recipe that the agent wrote, or was free to change.
    pub own_check_is_the_agents: bool,
    /// What the judge is shown, by path.
    pub flagged: BTreeMap<String, String>,
}

/// What the work is held to.
pub(super) struct Terms<'a> {
    /// Where the checks start.
    pub dir: &'a Path,
    pub rules: &'a Rules,
    pub checks: &'a [(String, Due)],
    /// Those of the checks that are the tasks' own.
    pub own: &'a [String],
    /// The files whose tests are reported one by one, and whether the work only added tests to each.
    pub reported: &'a BTreeMap<PathBuf, bool>,
}

/// A changed file that may bear on a check.
#[derive(Clone)]
pub(super) struct File<'a> {
    pub path: &'a Path,
    change: &'a Change,
    pub existed: bool,
    pub deleted: bool,
    pub before: String,
    pub now: String,
    /// The user lets the work change it, so only the judge has a say.
    freed: bool,
    /// Its tests are reported one by one.
    reported: bool,
    /// It is reported, and its existing tests are as they were.
    pub only_adds: bool,
    /// The parts of it that checks rest on.
    uses: Vec<Use<'a>>,
}

#[derive(Clone)]
struct Use<'a> {
    check: &'a str,
    due: Due,
    part: Part,
}

/// What a change that has landed did to the tests, if anything.
pub(crate) fn effect_on_tests(change: &Change, before: &str, now: &str) -> Option<&'static str> {
    let (path, existed, deleted) = (&*change.path, !change.is_added(), change.deleted);
    let only_adds = role(path) == Role::Test && reported::only_adds(path, before.as_bytes(), now.as_bytes());
    let (before, now, (freed, reported, uses)) = (before.into(), now.into(), Default::default());
    let file = || File { path, change, existed, deleted, before, now, freed, reported, only_adds, uses };
    tests_changed::may_concern_tests(path).then(|| tests_changed::concern(&file()))?.map(|concern| concern.what)
}

/// Puts back the changes that no later gate could vouch for, and returns what those gates must know of the rest.
pub(super) fn inspect(workspace: &mut Workspace, terms: &Terms, judged: bool) -> Result<Findings> {
    let mut changes = workspace.diff().changes()?;
    let mut edits = Vec::new();
    for file in files_of_concern(workspace, &changes, terms)?.iter().filter(|file| !file.freed) {
        let allowed = if judged { file.allowed_with_judge() } else { file.allowed_without_judge() };
        if allowed.as_ref() != Some(&file.now) {
            edits.push(file.edit_to(allowed, workspace)?);
        }
    }
    if !edits.is_empty() {
        workspace.put_back(edits)?;
        changes = workspace.diff().changes()?;
    }
    let files = files_of_concern(workspace, &changes, terms)?;
    let mut findings = if judged { for_the_judge(workspace, &files)? } else { Findings::default() };
    for file in &files {
        let due = file.uses.iter().filter(|used| used.due == Due::Now && (file.reported || file.freed));
        findings.naming_checks.extend(due.filter(|used| used.part.is_altered(file)).map(|used| used.check.to_owned()));
        // For a file of tests, the evidence gate finds this out by running the check without it.
        let is_the_agents = |used: &&Use| used.part.is_new(file) || file.freed && used.part.is_altered(file);
        let is_own = |used: &Use| terms.own.iter().any(|own| own == used.check);
        findings.own_check_is_the_agents |=
            role(file.path) != Role::Test && file.uses.iter().filter(is_the_agents).any(is_own);
    }
    Ok(findings)
}

fn for_the_judge(workspace: &Workspace, files: &[File]) -> Result<Findings> {
    let mut findings = Findings::default();
    for file in files {
        let what = if file.altered().next().is_some() {
            if !file.freed {
                findings.pinned.push(file.edit_to(file.pinned(), workspace)?);
                let due = file.altered().filter(|used| used.due == Due::Now);
                findings.pinned_checks.extend(due.map(|used| used.check.to_owned()));
            }
            "a check's own machinery was changed"
        } else if let Some(concern) = tests_changed::concern(file) {
            concern.what
        } else if file.uses.iter().any(|used| used.due != Due::AtTheEnd && used.part.is_new(file)) {
            "a check rests on it, and the agent wrote it"
        } else {
            continue;
        };
        findings.flagged.insert(file.path.to_string_lossy().into_owned(), what.to_owned());
    }
    if !findings.pinned.is_empty() {
        // When tests move and the recipe follows them, the old recipe needs them where they were.
        let moved = files.iter().filter(|file| file.deleted && !file.freed && file.altered().next().is_none());
        findings.pinned.extend(moved.map(|file| file.change.undo()));
    }
    findings.pinned_checks.sort();
    findings.pinned_checks.dedup();
    Ok(findings)
}

fn files_of_concern<'a>(workspace: &Workspace, changes: &'a [Change], terms: &Terms<'a>) -> Result<Vec<File<'a>>> {
    let existed = |path: &Path| match changes.iter().find(|change| change.path == path) {
        Some(change) => workspace.diff().existed(change),
        None => workspace.root().join(path).exists(),
    };
    let old_text = |path: &Path| match changes.iter().find(|change| change.path == path) {
        Some(change) => workspace.diff().versions(change).map(|(before, _)| before).unwrap_or_default(),
        None => std::fs::read_to_string(workspace.root().join(path)).unwrap_or_default(),
    };
    let packages = changes.iter().filter(|change| change.path.ends_with("package.json"));
    let packages = Vec::from_iter(packages.map(|change| &*change.path));
    let project =
        machinery::Project { root: workspace.root(), existed: &existed, old_text: &old_text, packages: &packages };
    let mut all_uses = Vec::new();
    for (check, due) in terms.checks {
        let parts = machinery::of(check, terms.dir, &project);
        all_uses.extend(parts.into_iter().map(|part| Use { check, due: *due, part }));
    }
    let mut files = Vec::new();
    for change in changes {
        let (path, deleted) = (&*change.path, change.deleted);
        let uses: Vec<Use> = all_uses.iter().filter(|used| used.part.file == path).cloned().collect();
        if !uses.is_empty() || tests_changed::may_concern_tests(path) {
            let (before, now) = workspace.diff().versions(change)?;
            let (existed, freed) = (workspace.diff().existed(change), terms.rules.frees(path));
            let (reported, only_adds) = (terms.reported.contains_key(path), terms.reported.get(path) == Some(&true));
            files.push(File { path, change, existed, deleted, before, now, freed, reported, only_adds, uses });
        }
    }
    Ok(files)
}

/// A version of the file is its text, or `None` for the whole file as it was.
impl File<'_> {
    fn altered(&self) -> impl Iterator<Item = &Use<'_>> {
        self.uses.iter().filter(|used| !self.reported && used.part.is_altered(self))
    }

    /// The version with all machinery as it was.
    fn pinned(&self) -> Option<String> {
        self.altered().try_fold(self.now.clone(), |text, used| used.part.pin(&self.before, &text))
    }

    /// Machinery may change only once its pinned version has passed, which cannot be asked of a check that is not due.
    fn allowed_with_judge(&self) -> Option<String> {
        if self.altered().any(|used| used.due == Due::Now) { Some(self.now.clone()) } else { self.pinned() }
    }

    fn allowed_without_judge(&self) -> Option<String> {
        let rest = File { now: self.pinned()?, ..self.clone() };
        let needs_judge = tests_changed::concern(&rest).is_some_and(|concern| concern.needs_judge);
        if needs_judge { tests_changed::without_concern(&rest) } else { Some(rest.now) }
    }

    fn edit_to(&self, version: Option<String>, workspace: &Workspace) -> Result<Edit> {
        match version.filter(|text| *text != self.before) {
            Some(text) => workspace.diff().edit(self.path, "100644", format!("{text}\n").into_bytes()),
            None => Ok(self.change.undo()),
        }
    }

    /// Whether a line that is new has one of these marks.
    pub fn adds(&self, marks: &Regex) -> bool {
        let old_lines: HashSet<&str> = self.before.lines().map(str::trim).collect();
        self.now.lines().any(|line| marks.is_match(line) && !old_lines.contains(line.trim()))
    }
}
