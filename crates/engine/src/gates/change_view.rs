//! A change as a model is shown it, within the room that a prompt has.

use crate::{Result, prompts, workspace::Workspace};
use serde_json::json;
use std::path::{Path, PathBuf};

/// The room for a patch, in bytes.
pub(super) const LONGEST_PATCH: usize = 60_000;
/// How many paths a prompt names.
pub(super) const LISTED: usize = 300;
/// A longer patch is not even read to be cut.
const LONGEST_READ: usize = 16 << 20;
/// Less of a file's patch than this shows only its heading.
const LEAST_SHARE: usize = 1000;

/// How the files differ from the tree `from`. A patch that is too long loses its generated files first, and the other
/// files share the room.
pub(super) fn show_change(workspace: &Workspace, from: &str) -> Result<String> {
    let diff = workspace.diff();
    match diff.patch(from, LONGEST_PATCH, &[])? {
        Some(patch) if patch.is_empty() => return Ok(patch),
        Some(patch) => return Ok(prompts::fenced(&patch)),
        None => {}
    }
    let paths = Vec::from_iter(diff.changes_between(from, workspace.tree())?.into_iter().map(|change| change.path));
    let mut generated: Vec<PathBuf> = diff.marked_generated(&paths)?;
    generated.extend(paths.into_iter().filter(|path| is_generated(path)));
    generated.truncate(LISTED);
    let patch = diff.patch_without(from, LONGEST_READ, &generated)?.unwrap_or_default();
    let values = json!({
        "files": list_change(workspace, from)?,
        "generated": crate::text::some_of(generated.iter().map(|path| path.display())),
        "patch": share_room(&patch, LONGEST_PATCH),
    });
    prompts::render!("large-change", &values)
}

/// A line for each file that differs from the tree `from`, with the size of the change.
pub(super) fn list_change(workspace: &Workspace, from: &str) -> Result<String> {
    let mut lines = workspace.diff().change_sizes(from)?;
    let more = lines.len().saturating_sub(LISTED);
    lines.truncate(LISTED);
    lines.extend((more > 0).then(|| format!("and {more} more files")));
    Ok(prompts::fenced(&lines.join("\n")))
}

fn is_generated(path: &Path) -> bool {
    let endings = [".min.js", ".min.css", ".js.map", ".css.map", ".pb.go", "_pb2.py", "_pb2.pyi", ".g.dart"];
    ralph_runners::is_lock_file(path) || endings.iter().any(|ending| path.to_string_lossy().ends_with(ending))
}

/// The short files whole, and an equal part of each of the others, in the patch's own order.
fn share_room(patch: &str, mut room: usize) -> String {
    let starts: Vec<usize> =
        [0].into_iter().chain(patch.match_indices("\ndiff --git ").map(|(at, _)| at + 1)).collect();
    let ends = starts.iter().skip(1).copied().chain([patch.len()]);
    let mut files: Vec<(usize, &str)> =
        starts.iter().zip(ends).map(|(&start, end)| (start, &patch[start..end])).collect();
    files.sort_by_key(|(_, text)| text.len());
    let (count, mut shown) = (files.len(), Vec::new());
    for (rank, (start, text)) in files.into_iter().enumerate() {
        let share = (room / (count - rank)).max(LEAST_SHARE);
        let part = &text[..text.floor_char_boundary(share)];
        let Some(left) = room.checked_sub(part.len()) else { break };
        let rest = text[part.len()..].lines().count();
        shown.push((
            start,
            if rest == 0 { part.to_owned() } else { format!("{part}\n[{rest} more lines are not shown]\n") },
        ));
        room = left;
    }
    shown.sort();
    shown.into_iter().map(|(_, text)| text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_files_are_whole_and_the_long_ones_share_the_rest_equally() {
        let file = |name: &str, lines| format!("diff --git {name:8}\n{}", "+23456789\n".repeat(lines));
        let cut = |name, left_out| format!("{}\n[{left_out} more lines are not shown]\n", file(name, 198));
        let patch = [file("first", 900), file("short", 8), file("last", 500)].concat();
        assert_eq!(share_room(&patch, 4100), [cut("first", 702), file("short", 8), cut("last", 302)].concat());
    }
}
