//! Refusing a plan that a merge left half done. Read as it is, it would hold both sides' tasks and ticks.

use crate::{Error, source::Source};

const MARKERS: [&str; 3] = ["<<<<<<< ", "=======", ">>>>>>> "];

pub fn refuse(source: &Source) -> Result<(), Error> {
    if !source.text.contains(MARKERS[0]) {
        return Ok(());
    }
    // A block of code may show a conflict, unless it is the block that holds the tasks.
    let (mut fence, mut seen, mut start) = (None, 0, 0);
    for range in source.lines() {
        let line = &source.text[range.clone()];
        if let Some(language) = line.trim_start().strip_prefix("```").filter(|_| seen == 0) {
            fence = fence.xor(Some(language.trim()));
        } else if line.starts_with(MARKERS[seen]) && fence.is_none_or(|it| ["json", "jsonc", "yaml"].contains(&it)) {
            (start, seen) = (if seen == 0 { range.start } else { start }, seen + 1);
        }
        if seen == MARKERS.len() {
            let hint = "Resolve the conflict and remove its markers. If they are an example, indent them.";
            return Err(source.error(start, "the plan has the conflict markers of a merge", hint));
        }
    }
    Ok(())
}
