//! What landing means for a loop: a commit on its branch, or edits that stay in the files.

use crate::{
    Result,
    calls::Session,
    model::{Completion, Event, Landing, Receipt, Settings},
    workspace::Workspace,
};

pub(crate) trait Destination {
    /// Lands the files as they stand. It fills in the landing's `commit` and `tree`.
    fn land(&self, session: &Session, workspace: &mut Workspace, landing: Landing, receipt: Receipt) -> Result<()>;

    /// Lands what has changed in the plan and the log, if anything has.
    fn land_own_files(&self, _: &Session, _: &mut Workspace, _: Landing) -> Result<()> {
        Ok(())
    }

    fn commits(&self) -> bool;
}

pub(crate) fn destination(settings: &Settings) -> &'static dyn Destination {
    if settings.completion == Completion::OnlyEdit { &Files } else { &Branch }
}

struct Branch;

impl Destination for Branch {
    fn land(&self, session: &Session, workspace: &mut Workspace, landing: Landing, receipt: Receipt) -> Result<()> {
        let receipt = Receipt { tree: workspace.branch().tree_to_commit()?, ..receipt };
        let body = session.mask(&receipt.write());
        commit(session, workspace, Landing { tree: receipt.tree, ..landing }, &body)
    }

    fn land_own_files(&self, session: &Session, workspace: &mut Workspace, landing: Landing) -> Result<()> {
        workspace.settle_own_files()?;
        let tree = workspace.branch().tree_to_commit()?;
        if tree == workspace.tree() { Ok(()) } else { commit(session, workspace, Landing { tree, ..landing }, "") }
    }

    fn commits(&self) -> bool {
        true
    }
}

fn commit(session: &Session, workspace: &mut Workspace, landing: Landing, body: &str) -> Result<()> {
    let message = format!("{}\n\n{body}", landing.subject);
    let commit = workspace.branch().write_commit(&landing.tree, &format!("{}\n", message.trim_end()))?;
    advance(session, workspace, Landing { commit, ..landing })
}

/// A compare-and-swap of the branch between two records, so that a crash can neither lose nor repeat it.
pub(crate) fn advance(session: &Session, workspace: &mut Workspace, landing: Landing) -> Result<()> {
    session.record(Event::CommitPrepared(landing.clone()))?;
    workspace.branch().advance(&landing.commit, &landing.tree)?;
    session.record(Event::CommitLanded(landing))
}

/// Nothing is committed: the work becomes what later attempts start from and are rolled back to.
struct Files;

impl Destination for Files {
    fn land(&self, session: &Session, workspace: &mut Workspace, landing: Landing, _: Receipt) -> Result<()> {
        let landing = Landing { tree: landing.gated_tree.clone(), ..landing };
        session.record(Event::EditPrepared(landing.clone()))?;
        workspace.branch().keep_edits()?;
        session.record(Event::EditLanded(landing))
    }

    fn commits(&self) -> bool {
        false
    }
}
