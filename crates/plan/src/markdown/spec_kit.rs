//! Spec-kit's order: tasks go one after another, and only neighbours that are marked `[P]` may run side by side.

use crate::draft::Draft;
use crate::source::Source;

/// Gives each task its parallel group, if the plan is spec-kit's. `sections` are the headings that the tasks stand under.
pub fn group(source: &Source, drafts: &mut [Draft], sections: impl Iterator<Item = Option<usize>>) {
    let has_id = |draft: &&Draft| {
        let number = draft.task.id.strip_prefix('T').unwrap_or_default();
        number.get(..3).is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_digit()))
    };
    let is_in_specs = source.path.ends_with("tasks.md") && source.path.iter().any(|part| part == "specs");
    let is_numbered = drafts.iter().filter(has_id).count() * 2 > drafts.len();
    if !is_numbered || !(is_in_specs || drafts.iter().any(is_marked)) {
        return;
    }
    let (mut group, mut open_section) = (0, None);
    for (draft, section) in drafts.iter_mut().zip(sections) {
        let marked_in = is_marked(draft).then_some(section);
        group += u32::from(marked_in.is_none() || marked_in != open_section);
        (draft.task.parallel_group, open_section) = (Some(group), marked_in);
    }
}

/// The mark stands among the tags that open the title, as in `[US1] [P] Add the model`.
fn is_marked(draft: &Draft) -> bool {
    let words = draft.task.title.split_whitespace().map(|word| word.trim_matches(['*', '`']));
    words.take_while(|word| word.starts_with('[')).any(|tags| tags.contains("[P]"))
}
