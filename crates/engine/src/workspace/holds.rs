//! Refs that keep `git gc` from the trees that a run has in hand and no commit holds yet.

use super::context::Context;
use crate::{
    Result,
    git::{Repo, ref_files},
    journal::Recorder,
    model::own_ref,
};

const FOLDER: &str = "held";

/// Holds `tree` in place of the last one with this label.
pub(super) fn hold(ctx: &Context, label: &str, tree: &str) -> Result<()> {
    let name = name(&ctx.recorder, label);
    if ref_files::set(&ctx.repo.common_dir, &name, tree).is_none() {
        ctx.repo.git.bytes(&["update-ref", &name, tree])?;
    }
    Ok(())
}

pub(super) fn name(recorder: &Recorder, label: &str) -> String {
    let job = recorder.job.map(|job| format!("-{job}")).unwrap_or_default();
    own_ref(&recorder.of.name, &format!("{FOLDER}/{label}{job}"))
}

/// Lets go of all that a loop and its jobs hold.
pub(crate) fn release_holds(repo: &Repo, name: &str) -> Result<()> {
    let held = repo.refs(&[&own_ref(name, FOLDER)])?;
    if held.is_empty() { Ok(()) } else { repo.delete_refs(held.into_keys()) }
}
