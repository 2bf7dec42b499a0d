//! Taking the checkout from the user at the start of a run.

use super::{
    Workspace, change,
    checkout::CheckoutState,
    files::PathSet,
    git_pins::git_files,
    handover::{Handover, Terms},
    hosted,
    kinds::{self, DependencyFolders},
    last_run::{LastRun, refuse_uncommitted},
    only_edit,
    saved::SavedWork,
};
use crate::{Result, git::Repo, journal::Recorder};
use ralph_exec::Env;
use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

impl Workspace {
    /// Takes a checkout that is on the loop's branch and, if it is to get commits, has passed `check_committed`.
    pub fn take(repo: Repo, recorder: &Arc<Recorder>, terms: Terms, env: &Env) -> Result<Self> {
        let last = LastRun::read(&repo, recorder)?;
        let mut handover = Handover::new(&repo, &recorder.dir, &terms, recorder.job.is_some())?;
        let landed = last.as_ref().and_then(|last| last.base_tree_under(handover.base.commit.as_deref()));
        if let Some(tree) = landed.filter(|_| !handover.mode.is_shared()) {
            handover.base.tree = tree;
        }
        let mut workspace = Self::open(repo, recorder, handover, false)?;
        let Self { ctx, mode, checkout, .. } = &mut workspace;
        checkout.handover.users_index.copy_to(ctx, &mut checkout.index)?;
        match last {
            Some(last) if mode.hosted => hosted::read_hosts_work(checkout, last.handover)?,
            last => sort_files(checkout, last.as_ref(), mode.only_edit)?,
        }
        if mode.only_edit {
            // This tree may be the only copy of the user's edits.
            ctx.set_ref("landed", &checkout.base().tree)?;
        }
        if mode.is_shared() {
            checkout.handover.users_index.keep(ctx, checkout.handover.base.commit.clone())?;
        }
        let mut git_files = git_files(&ctx.repo, checkout.handover.nested.submodules(), env, terms.unconfined)?;
        git_files.retain(|file| !terms.config_is_the_users || *file != ctx.repo.common_dir.join("config"));
        checkout.git_pins.pin(&git_files)?;

        // No tree would show a change to a file that git ignores or that is outside the checkout.
        let (rules, known) = (terms.protection.rules()?, checkout.ignored.known().iter());
        let ignored = known.filter(|path| rules.protects(path) || terms.machinery.iter().any(|file| file == path));
        let outside = ctx.own.settings.iter().map(PathBuf::as_path).filter(|path| path.is_absolute());
        checkout.pins.pin_only(ignored.chain(outside))?;
        checkout.hand_to_ralph()?;
        Ok(workspace)
    }
}

/// Tells the user's files from the work that the last run left.
fn sort_files(checkout: &mut CheckoutState, last: Option<&LastRun>, only_edit: bool) -> Result<()> {
    let (last_tree, kept, leftovers) = match last {
        Some(last) => (last.tree.clone(), &last.work, &last.leftovers),
        None => (checkout.tree().to_owned(), &BTreeSet::new(), &PathSet::default()),
    };
    checkout.ignored.forget_known();
    let (status, own) = (checkout.status()?, &checkout.ctx.own);
    let (mut users, mut folders) = (Vec::new(), DependencyFolders::new(&checkout.ctx.repo.root, checkout.index.git()));
    for path in status.untracked.iter().chain(&status.changed) {
        if [&own.plan, &own.activity].contains(&path) || last.is_some_and(|last| last.left(path)) {
            continue;
        }
        match folders.around(path)? {
            Some(folder) => checkout.ignored.know(folder),
            None if kinds::is_litter(path) => checkout.ignored.know(path.clone()),
            None => users.push(path.clone()),
        }
    }
    if only_edit {
        only_edit::claim_project_files(checkout, &mut users, &last_tree)?;
    }
    let still_held: BTreeSet<_> = users.iter().chain(kept).map(PathBuf::as_path).collect();
    checkout.user_files.retain(|path| still_held.contains(path))?;
    checkout.keep_user_files(users)?;
    checkout.snapshot(status)?;

    let since_the_stop = change::paths(checkout.index.changes(&last_tree, checkout.tree())?);
    if only_edit {
        only_edit::set_base(checkout, last, &since_the_stop)?;
    }
    let work = checkout.changes()?;
    refuse_uncommitted(work.iter().map(|change| change.path.clone()).filter(|path| since_the_stop.contains(path)))?;
    // The user may have committed a file that the kept work had taken over from them.
    let settled: Vec<PathBuf> = kept.difference(&change::paths(work)).cloned().collect();
    let changed = settled.iter().filter(|path| checkout.user_files.originals().differs(path));
    SavedWork(checkout).save_originals(&changed.cloned().collect::<Vec<_>>())?;
    checkout.user_files.release(&settled)?;

    checkout.handover.nested.accept(leftovers);
    checkout.ignored.know_all(leftovers)?;
    checkout.ignored.save()
}
