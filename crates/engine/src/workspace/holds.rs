//! Refs that keep `git gc` from the trees that a run has in hand and no commit holds yet.

use super::context::Context;
use crate::{
    Result,
    git::{self, Repo, ref_files},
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

/// Lets go of all that a loop and its jobs hold. A ref whose commit was pruned as it was written goes too, since it
/// would make every `git gc` and `git fetch` fail.
pub(crate) fn release_holds(repo: &Repo, name: &str) -> Result<()> {
    let mut refs = repo.refs(&[own_ref(name, "").trim_end_matches('/')])?;
    if refs.is_empty() {
        return Ok(());
    }
    let ids: String = refs.values().map(|id| format!("{id}\n")).collect();
    let answers = git::line(&repo.git.feed(&["cat-file", "--buffer", "--batch-check"], ids)?);
    let missing: Vec<&str> = answers.lines().filter_map(|answer| answer.strip_suffix(" missing")).collect();
    let held = own_ref(name, &format!("{FOLDER}/"));
    refs.retain(|name, id| name.starts_with(&held) || missing.contains(&id.as_str()));
    if refs.is_empty() { Ok(()) } else { repo.delete_refs(refs.into_keys()) }
}
