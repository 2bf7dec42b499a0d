//! Which tasks have to go with the one that is taken out, and the tree that is left.

use crate::{
    Error, Result,
    git::{Patch, Repo},
    model::{Card, State, delivery::Cause, feedback::Action, label},
    text,
    workspace::{Merge, OwnFiles, Trees},
};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// How much of the rejected diff the next attempt is given.
const LONGEST_DIFF: usize = 12_000;

/// A task that cannot stay, and a clause that says why.
pub(super) type Tied<'a> = (&'a Card, String);

pub(super) struct TakeOut<'a> {
    repo: &'a Repo,
    pub trees: &'a mut Trees,
    pub state: &'a State,
    own: &'a OwnFiles,
    action: &'a Action,
    /// The branch's own commits, oldest first, from the parent of the loop's first.
    line: Vec<String>,
    /// The task that was asked for comes first.
    tasks: Vec<Tied<'a>>,
}

pub(super) fn tip(repo: &Repo, state: &State) -> Result<String> {
    let (branch, name) = (state.start.branch.as_deref().unwrap_or_default(), &state.start.name);
    if state.delivery.conflict.is_some() {
        let hint = format!("`ralph sync {name}` resolves them.");
        return Err(Error::new(format!("{branch} ends in a merge whose conflicts are still marked"), hint));
    }
    let gone = || Error::new(format!("the branch {branch} is gone"), "If it was merged, use `git revert` on the base.");
    repo.tip_of(branch)?.ok_or_else(gone)
}

/// Refuses at once what would be refused for any reason but a check.
pub(super) fn foresee(
    repo: &Repo,
    dir: &Path,
    state: &State,
    own: &OwnFiles,
    card: &Card,
    action: &Action,
) -> Result<()> {
    if *action == Action::Accept {
        return Ok(());
    }
    TakeOut::new(repo, &mut Trees::open(repo, dir)?, state, own, card, action)?.settle().map(drop)
}

impl<'a> TakeOut<'a> {
    pub fn new(
        repo: &'a Repo,
        trees: &'a mut Trees,
        state: &'a State,
        own: &'a OwnFiles,
        card: &'a Card,
        action: &'a Action,
    ) -> Result<Self> {
        let listed = repo.git.text(&["rev-list", "--first-parent", "--reverse", &tip(repo, state)?, "--"])?;
        let landed: BTreeSet<&String> = state.board.cards.iter().flat_map(commits_of).collect();
        let mut line: Vec<String> = listed.lines().map(str::to_owned).collect();
        line.drain(..line.iter().position(|commit| landed.contains(commit)).unwrap_or(0).saturating_sub(1));
        Ok(Self { repo, trees, state, own, action, line, tasks: vec![(card, String::new())] })
    }

    pub fn cards(&self) -> impl Iterator<Item = &'a Card> + use<'a, '_> {
        self.tasks.iter().map(|(card, _)| *card)
    }

    pub fn has(&self, card: &Card) -> bool {
        self.cards().any(|other| other.task.id == card.task.id)
    }

    /// Adds the tasks that depend on those so far, share a commit with them or conflict. Returns the tree without them.
    pub fn settle(&mut self) -> Result<String> {
        loop {
            self.cards().flat_map(commits_of).try_for_each(|commit| self.repo.check_has_change(commit))?;
            let tied = self.tied();
            if !tied.is_empty() {
                self.tasks.extend(tied);
                continue;
            }
            let merge = self.without(self.last())?;
            if merge.conflicts.is_empty() {
                return self.check_allowed().map(|()| merge.tree);
            }
            let why =
                format!("changed the same lines of {}", text::some_of(merge.conflicts.iter().map(|it| it.display())));
            let culprits = self.first_where(&why, |out, at| Ok(!out.without(at)?.conflicts.is_empty()))?;
            self.tasks.extend(culprits);
        }
    }

    pub fn add(&mut self, tasks: Vec<Tied<'a>>) -> Result<()> {
        for (card, why) in tasks {
            self.tasks.extend((!self.has(card)).then_some((card, why)));
        }
        self.check_allowed()
    }

    /// Without `--cascade`, only the task that was named may go.
    fn check_allowed(&self) -> Result<()> {
        let [(card, _), others @ ..] = &self.tasks[..] else { return Ok(()) };
        if matches!(self.action, Action::Undo { cascade: true } | Action::Redo { cascade: true, .. }) {
            return Ok(());
        }
        if others.is_empty() {
            return self.check_only_its_own(card);
        }
        let others: String = others.iter().map(|(card, why)| format!("\n  {} ({why})", label(&card.task))).collect();
        let cause = format!("task {} cannot go alone, so nothing was changed:{others}", card.task.id);
        Err(Error::new(cause, "Add --cascade to take them out too."))
    }

    /// An amend or a squash may have put a person's own work into the task's commit.
    fn check_only_its_own(&self, card: &Card) -> Result<()> {
        let Some((first, now)) = card.first_commit.as_ref().zip(card.commit.as_ref()) else { return Ok(()) };
        let (Some(its), Some(all)) = (Patch::of(&self.repo.git, first)?, Patch::of(&self.repo.git, now)?) else {
            return Ok(());
        };
        let is_added = |file: &&PathBuf| !self.own.is_aside(file) && !its.files.contains(*file);
        match text::some_of(all.files.iter().filter(is_added).map(|file| file.display())) {
            files if files.is_empty() => Ok(()),
            files => Err(Error::new(
                format!("the commit of task {} has come to change {files} too, so nothing was changed", card.task.id),
                "Add --cascade to take all of it out.",
            )),
        }
    }

    fn tied(&self) -> Vec<Tied<'a>> {
        // An open task can wait for one that is redone, but would run without one that is skipped.
        let is_undo = matches!(self.action, Action::Undo { .. });
        let tie = |card: &'a Card| {
            let shared = self.cards().find(|out| commits_of(out).any(|commit| commits_of(card).any(|it| it == commit)));
            let needed = self.cards().find(|out| card.task.depends_on.contains(&out.task.id));
            let needed = needed.filter(|_| card.commit.is_some() || is_undo && card.is_open());
            let why = shared.map(|out| format!("landed in one commit with {}", out.task.id));
            Some((card, why.or(needed.map(|out| format!("depends on {}", out.task.id)))?))
        };
        self.state.board.cards.iter().filter(|card| !self.has(card)).filter_map(tie).collect()
    }

    /// The commits to revert, the newest first.
    pub fn commits(&self) -> Vec<String> {
        self.placed_commits().into_iter().map(|(_, commit)| commit).collect()
    }

    /// The same, each with the place in the line at which the branch came to have it.
    fn placed_commits(&self) -> Vec<(usize, String)> {
        let mut placed = BTreeSet::new();
        for commit in self.cards().flat_map(commits_of) {
            let merged_at = || self.line.partition_point(|it| !self.repo.is_ancestor(commit, it).unwrap_or_default());
            let place = self.line.iter().position(|it| it == commit).unwrap_or_else(merged_at);
            placed.extend((place < self.line.len()).then(|| (place, commit.clone())));
        }
        placed.into_iter().rev().collect()
    }

    /// The place of the oldest commit to revert, and that of the branch's last.
    pub fn first(&self) -> usize {
        self.placed_commits().last().map_or(self.last(), |(place, _)| *place)
    }

    pub fn last(&self) -> usize {
        self.line.len().saturating_sub(1)
    }

    /// The tree of the commit at that place in the line.
    pub fn tree_at(&self, at: usize) -> Result<String> {
        self.repo.tree_of(self.line.get(at).map(String::as_str))
    }

    /// The same with the tasks taken out that it has by then, up to the first conflict.
    pub fn without(&mut self, at: usize) -> Result<Merge> {
        let mut merge = Merge { tree: self.tree_at(at)?, conflicts: Vec::new() };
        for (_, commit) in self.placed_commits().into_iter().filter(|(place, _)| *place <= at) {
            if merge.conflicts.is_empty() {
                merge = self.trees.revert(&commit, &merge.tree, self.own)?;
            }
        }
        Ok(merge)
    }

    /// The tasks of the commit from which on `is_bad` holds, as it does for the branch's last. It is found by halving.
    pub fn first_where(
        &mut self,
        why: &str,
        mut is_bad: impl FnMut(&mut Self, usize) -> Result<bool>,
    ) -> Result<Vec<Tied<'a>>> {
        let (mut good, mut bad) = (self.first(), self.last());
        while bad > good + 1 {
            let middle = good.midpoint(bad);
            *(if is_bad(self, middle)? { &mut bad } else { &mut good }) = middle;
        }
        let commit = &self.line[bad];
        let is_its = |card: &&Card| commits_of(card).any(|it| it == commit) && !self.has(card);
        let is_a_merge = |card: &&Card| matches!(card.cause, Some(Cause::Conflict { .. }));
        let cards = self.state.board.cards.iter().filter(is_its).filter(|card| !is_a_merge(card));
        let tasks: Vec<Tied> = cards.map(|card| (card, why.to_owned())).collect();
        if tasks.is_empty() {
            let subject = self.repo.git.text(&["log", "-1", "--no-show-signature", "--format=%s", commit, "--"])?;
            let id = self.cards().next().map_or("", |card| &card.task.id);
            return Err(Error::new(
                format!("task {id} cannot go, so nothing was changed: the commit {commit:.8} {subject:?} {why}"),
                "That commit is no task's. Take the work out by hand with `git revert`, or mend it with `ralph add TEXT`.",
            ));
        }
        Ok(tasks)
    }

    /// A task's work, for the prompt of its next attempt.
    pub fn diff_of(&self, card: &Card) -> Result<String> {
        let own = Vec::from_iter(
            self.own
                .plan_and_logs()
                .filter(|it| it.is_relative())
                .map(|it| format!(":(exclude,literal){}", it.display())),
        );
        let (git, mut diff) = (self.repo.git.with("GIT_LITERAL_PATHSPECS", "0"), String::new());
        for commit in commits_of(card) {
            let args = ["diff-tree", "-p", "-M", "--root", "--no-commit-id", "--no-ext-diff", commit, "--"];
            let args: Vec<&str> = args.into_iter().chain(own.iter().map(String::as_str)).collect();
            let too_long = || format!("It is too long to show here: `git show {commit}`.");
            diff.push_str(&format!("{}\n", git.at_most(LONGEST_DIFF, &args)?.unwrap_or_else(too_long)));
        }
        Ok(text::shorten(diff.trim_end(), LONGEST_DIFF))
    }
}

fn commits_of(card: &Card) -> impl Iterator<Item = &String> {
    card.earlier_commits.iter().chain(&card.commit)
}
