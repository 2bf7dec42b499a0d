//! A loop's work as a patch, for a person to read.

use super::Known;
use crate::{Error, Result, git::Repo};
use ralph_exec::Env;

const LONGEST_PATCH: usize = 1 << 20;

/// The change that one commit made, or that between two trees.
pub fn patch(known: &Known, revisions: &[String], env: &Env) -> Result<String> {
    let options = ["diff-tree", "--patch", "--stat", "--root", "--no-commit-id", "-M", "--end-of-options"];
    let args: Vec<&str> = options.into_iter().chain(revisions.iter().map(String::as_str)).chain(["--"]).collect();
    let patch = Repo::or_stand_in(&known.of.checkout, env)?.git.at_most(LONGEST_PATCH, &args)?;
    let hint = || format!("Read it with `git diff-tree -p {}`.", revisions.join(" "));
    patch.ok_or_else(|| Error::new("the diff is over 1 MB", hint()))
}
