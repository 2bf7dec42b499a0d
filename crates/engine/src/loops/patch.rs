//! A loop's work as a patch, for a person to read.

use super::Known;
use crate::{Error, Result, git::Repo};
use ralph_exec::Env;

const LONGEST_PATCH: usize = 1 << 20;

/// The change that one commit made, or that between two trees.
pub fn patch(known: &Known, revisions: &[String], env: &Env) -> Result<String> {
    diff(known, revisions, &[], env)
}

/// The same without the ticks and the activity log.
pub fn work_patch(known: &Known, revisions: &[String], env: &Env) -> Result<String> {
    let plan = known.of.plan.iter().filter(|plan| plan.is_relative());
    let log = plan.clone().next().map_or("activity.md".into(), |plan| plan.with_file_name("activity.md"));
    let own = plan.chain([&log]).map(|path| format!(":(exclude,literal,icase){}", path.display()));
    diff(known, revisions, &own.collect::<Vec<_>>(), env)
}

fn diff(known: &Known, revisions: &[String], paths: &[String], env: &Env) -> Result<String> {
    let options = ["diff-tree", "--patch", "--stat", "--root", "--no-commit-id", "-M", "--end-of-options"];
    let args = options.into_iter().chain(revisions.iter().map(String::as_str)).chain(["--"]);
    let repo = Repo::or_stand_in(&known.of.checkout, env)?;
    if let [commit] = revisions {
        repo.check_has_change(commit)?;
    }
    let git = repo.git.with("GIT_LITERAL_PATHSPECS", "0");
    let patch = git.at_most(LONGEST_PATCH, &args.chain(paths.iter().map(String::as_str)).collect::<Vec<_>>())?;
    let hint = || format!("Read it with `git diff-tree -p {}`.", revisions.join(" "));
    patch.ok_or_else(|| Error::new("the diff is over 1 MB", hint()))
}
