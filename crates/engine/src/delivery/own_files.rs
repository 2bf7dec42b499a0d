//! Conflicts in the plan and the logs. Those that only Ralph's own ticks and entries cause are nobody else's to resolve.

use crate::{
    Result,
    calls::Session,
    git::Repo,
    source::flags,
    workspace::{Merge, OwnFiles, Trees},
};
use std::path::Path;

/// `merge`, which is that of the commit `theirs` into `ours`, without such conflicts.
pub(crate) fn resolve(
    session: &Session,
    repo: &Repo,
    own: &OwnFiles,
    mut merge: Merge,
    [ours, theirs]: [&str; 2],
) -> Result<Merge> {
    if !merge.conflicts.iter().any(|path| own.is_aside(path)) {
        return Ok(merge);
    }
    let mut trees = Trees::open(repo, &session.recorder.dir)?;
    for path in std::mem::take(&mut merge.conflicts) {
        let resolved = if path == own.plan {
            merged_plan(session, repo, &trees, &path, [ours, theirs])?
        } else if own.is_aside(&path) {
            // Logs are merged by keeping both sides, so here one side has deleted it, or the project merges it its own way.
            repo.file_at(ours, &path)?.or(repo.file_at(theirs, &path)?)
        } else {
            None
        };
        match resolved {
            Some(text) => merge.tree = trees.with_text(&merge.tree, &path, &text)?,
            None => merge.conflicts.push(path),
        }
    }
    Ok(merge)
}

/// Their plan with the loop's ticks and added tasks. `None` if people's edits conflict too, or a version is no plan.
fn merged_plan(
    session: &Session,
    repo: &Repo,
    trees: &Trees,
    path: &Path,
    [ours, theirs]: [&str; 2],
) -> Result<Option<String>> {
    let hints = session.settings.plan_hints();
    let Some(base) = repo.git.ask(&["merge-base", ours, theirs])? else { return Ok(None) };
    let read = |commit| repo.file_at(commit, path).map(|text| hints.parse(path, &text?).ok());
    let (Some(base), Some(ours), Some(theirs)) = (read(&base)?, read(ours)?, read(theirs)?) else { return Ok(None) };
    let (Ok(ticked_base), Ok(ticked)) =
        (flags::replay(&base, &ours, base.clone()), flags::replay(&base, &ours, theirs))
    else {
        return Ok(None);
    };
    let merged = trees.merge_texts(ours.text(), ticked_base.text(), ticked.text())?;
    let merged = merged.filter(|text| hints.parse(path, text).is_ok());
    Ok(merged.or_else(|| flags::is_all_that_changed(&base, &ours).then(|| ticked.text().to_owned())))
}
