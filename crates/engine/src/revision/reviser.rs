//! Writing the commit of one acceptance, undo or redo, and having it land.

use super::{checks::Checks, take_out::TakeOut};
use crate::{
    Error, Result,
    calls::Session,
    git::{Patch, Repo},
    land::{self, revision::RevisionLander},
    loops,
    model::{
        Board, Card, Completion, Held, Receipt, Settings, State,
        delivery::Cause,
        feedback::{Action, Becomes, Rejection, Revised, Revision},
        label,
    },
    source::{self, flags},
    text,
    workspace::{OwnFiles, Trees},
};
use ralph_exec::Env;
use ralph_plan::Task;

pub(crate) struct Reviser<'a> {
    pub session: &'a Session,
    /// The user's checkout, and the one at the session's place, whose ignored files the checks get.
    pub repo: &'a Repo,
    pub checked_in: &'a Repo,
    pub branch: &'a str,
    pub own: &'a OwnFiles,
    pub env: &'a Env,
}

/// A commit that lacks only the flags in the plan and the entry in the log.
struct Draft {
    revision: Revision,
    tree: String,
    /// What the message says above its trailers, and what the log says of the task.
    body: String,
    outcome: String,
}

impl Reviser<'_> {
    /// No run may have the checkout.
    pub fn perform(&self, key: &str, action: &Action) -> Result<Revision> {
        let state = self.session.state(State::clone);
        let keys = Board::keys(state.board.cards.iter().map(|card| &card.task));
        let gone = || Error::new("the task is no longer in the plan", "`ralph show` lists the tasks.");
        let card = keys.iter().position(|other| other == key).map(|at| &state.board.cards[at]).ok_or_else(gone)?;
        check_fits(card, action, &self.session.settings)?;
        let revision = if self.session.settings.completion == Completion::OnlyEdit {
            self.accept(&state, card)?
        } else {
            self.commit(&state, card, action)?
        };
        RevisionLander::new(&self.session.recorder, self.repo, revision.clone(), self.env)?.land()?;
        Ok(revision)
    }

    fn accept(&self, state: &State, card: &Card) -> Result<Revision> {
        let accepted = Task { title: format!("Accept: {}", card.task.title), ..card.task.clone() };
        let subject = land::subject(self.session.settings.commit_subject.as_deref(), &accepted, &state.start.name)?;
        let revised =
            Revised { task: card.task.id.clone(), key: state.board.key(&card.task), becomes: Becomes::Accepted };
        Ok(Revision { branch: self.branch.to_owned(), subject, tasks: vec![revised], ..Revision::default() })
    }

    fn commit(&self, state: &State, card: &Card, action: &Action) -> Result<Revision> {
        self.repo.check_not_mid_operation()?;
        self.repo.check_can_commit()?;
        let tip = super::take_out::tip(self.repo, state)?;
        let mut trees = Trees::open(self.checked_in, &self.session.recorder.dir)?;
        let Draft { mut revision, tree, body, outcome } = match action {
            Action::Accept => {
                let (revision, tree) = (self.accept(state, card)?, self.repo.tree_of(Some(&tip))?);
                Draft { revision, tree, body: String::new(), outcome: "A person has verified it.".to_owned() }
            }
            _ => self.take_out(TakeOut::new(self.repo, &mut trees, state, self.own, card, action)?, card, action)?,
        };
        let tree = self.with_own_files(&mut trees, &tip, tree, &mut revision, (card, &outcome))?;

        let keys = |accepted: bool| {
            let tasks = revision.tasks.iter().filter(|it| matches!(it.becomes, Becomes::Accepted) == accepted);
            tasks.map(|revised| revised.key.clone()).collect()
        };
        let plan = self.session.settings.task_source().unwrap_or_else(|| self.own.plan.to_string_lossy().into_owned());
        let receipt =
            Receipt { accepted: keys(true), undone: keys(false), plan, tree: tree.clone(), ..Receipt::default() };
        revision.subject = text::one_line(&self.session.mask(&revision.subject), 200);
        let message = self.session.mask(&format!("{}\n\n{body}{}", revision.subject, receipt.write()));
        revision.commit = self.repo.commit_tree(&tree, [&*tip], &message, self.repo.signs()?)?;
        Ok(Revision { from: tip, ..revision })
    }

    fn take_out(&self, mut out: TakeOut, card: &Card, action: &Action) -> Result<Draft> {
        let mut checks = Checks::new(self.session, self.checked_in);
        let tree = loop {
            let tree = out.settle()?;
            let broken = checks.broken_by(&mut out, &tree)?;
            if broken.is_empty() {
                break tree;
            }
            out.add(broken)?;
        };

        self.warn_of_conflicts(&out)?;

        let comment = match action {
            Action::Redo { comment, .. } => Some(self.session.mask(comment.trim())),
            _ => None,
        };
        let mut tasks = Vec::new();
        for other in out.cards() {
            let with_it = || {
                format!("it had to go when task {} was sent back, and is to be done on its new version", card.task.id)
            };
            let becomes = match &comment {
                Some(comment) => Becomes::Open(Rejection {
                    comment: if other.task.id == card.task.id { comment.clone() } else { with_it() },
                    diff: self.session.mask(&out.diff_of(other)?),
                }),
                None => Becomes::Skipped,
            };
            tasks.push(Revised {
                task: other.task.id.clone(),
                key: self.session.board(|it| it.key(&other.task)),
                becomes,
            });
        }
        let others = text::some_of(out.cards().skip(1).map(|card| label(&card.task)));
        let mut outcome = match &comment {
            Some(comment) => text::one_line(&format!("Sent back, to be done again. {comment}"), 1000),
            None => "Taken out, and skipped.".to_owned(),
        };
        outcome.extend((!others.is_empty()).then(|| format!(" With it: {others}.")));
        let reverts: String = out.commits().iter().map(|commit| format!("This reverts commit {commit}.\n")).collect();
        let subject = match &card.commit {
            Some(commit) => format!(
                "Revert \"{}\"",
                self.repo.git.text(&["log", "-1", "--no-show-signature", "--format=%s", commit, "--"])?
            ),
            None => format!("Reopen {}", label(&card.task)),
        };
        let revision = Revision {
            branch: self.branch.to_owned(),
            subject,
            tasks,
            deferred: checks.deferred,
            ..Revision::default()
        };
        Ok(Draft { revision, tree, body: format!("{}\n\n", format!("{outcome}\n\n{reverts}").trim_end()), outcome })
    }

    /// Where a conflict was resolved in a task's favour, its revert brings back what was there before either side.
    fn warn_of_conflicts(&self, out: &TakeOut) -> Result<()> {
        let resolved = out.state.board.cards.iter().filter_map(|card| match &card.cause {
            Some(Cause::Conflict { files, .. }) if card.has_landed() => Some(files),
            _ => None,
        });
        let mut changed = Vec::new();
        for commit in out.commits() {
            changed.extend(Patch::of(&self.repo.git, &commit)?.into_iter().flat_map(|patch| patch.files));
        }
        match text::some_of(resolved.flatten().filter(|file| changed.iter().any(|it| it == *file))) {
            files if files.is_empty() => Ok(()),
            files => self.session.recorder.warn(format!(
                "A conflict with the base was resolved in {files}. See that the base's side of it is still there."
            )),
        }
    }

    /// `tree` with the new flags and the entry, in those of the plan and the log that the branch has.
    fn with_own_files(
        &self,
        trees: &mut Trees,
        tip: &str,
        mut tree: String,
        revision: &mut Revision,
        (card, outcome): (&Card, &str),
    ) -> Result<String> {
        let OwnFiles { plan, activity, no_activity_log, .. } = self.own;
        if let Some(text) = self.repo.file_at(tip, plan)? {
            let revised = flags::revise(self.session.settings.plan_hints().parse(plan, &text)?, &revision.tasks)?;
            tree = trees.with_text(&tree, plan, revised.text())?;
        }
        if let Some(text) = self.repo.file_at(tip, activity)?.filter(|_| !no_activity_log) {
            let entry = source::log_entry(self.session, &card.task, outcome);
            tree = trees.with_text(&tree, activity, &format!("{text}\n{entry}"))?;
            revision.log = Some((activity.clone(), entry));
        }
        Ok(tree)
    }
}

/// Refuses an action that makes no sense for the task as it stands.
pub(super) fn check_fits(card: &Card, action: &Action, settings: &Settings) -> Result<()> {
    let (id, is_redo) = (&card.task.id, matches!(action, Action::Redo { .. }));
    let refuse = |cause: &str, hint: String| Err(Error::new(format!("task {id} {cause}"), hint));
    if let Action::Redo { comment, .. } = action
        && !comment.trim().is_empty()
    {
        loops::check_note(comment, "a comment")?;
    }
    match &card.held {
        _ if card.feedback.undone && is_redo => Ok(()),
        _ if card.feedback.undone => refuse("is undone already", format!("`ralph redo {id}` opens it again.")),
        Some(Held::Blocked { .. }) => refuse("has not landed", format!("`ralph show --task {id}` says what it needs.")),
        _ if !card.has_landed() => refuse("has not landed", "`ralph show` lists the tasks that have.".to_owned()),
        _ if *action == Action::Accept => Ok(()),
        _ if settings.completion == Completion::OnlyEdit => refuse(
            "has no commit, as the loop only edits",
            format!("`ralph show --task {id}` has its diff, for `git apply -R`."),
        ),
        _ if card.commit.is_none() => refuse(
            "came already ticked, so no commit of the loop has its work",
            "Untick it in the plan to have it done.".to_owned(),
        ),
        _ if matches!(card.cause, Some(Cause::Conflict { .. })) => {
            refuse("is a merge of the base", "Mend it with a new task: `ralph add TEXT`.".to_owned())
        }
        _ => Ok(()),
    }
}
