//! What a format's reader hands over, before ids are settled and dependencies looked up.

use crate::source::Edit;
use crate::{MAX_CONTEXT_BYTES, Task};
use std::ops::Range;

#[derive(Default)]
pub struct Reading {
    pub drafts: Vec<Draft>,
    /// Phases and epics by name, with their tasks, since a task may depend on a whole one.
    pub groups: Vec<Group>,
    pub branch: Option<String>,
    pub checks: Vec<String>,
    pub notes: Vec<Note>,
    pub read_as: String,
    pub left_out: Vec<String>,
    pub doubts: Vec<String>,
    pub other_flags: crate::data::OtherFlags,
    pub style: Option<Style>,
}

/// How one more task would be written.
#[derive(Debug, Clone)]
pub enum Style {
    Data(crate::data::Style),
    Markdown(crate::markdown::Style),
}

#[derive(Default)]
pub struct Draft {
    /// Its `id` is empty when the file gives none.
    pub task: Task,
    pub at: usize,
    pub switch: Switch,
    pub slot: Option<Slot>,
    pub parent: Option<usize>,
    pub depends_on: Vec<Reference>,
    pub supersedes: Vec<Reference>,
    /// What goes before this task's number when numbers start again in each list.
    pub scope: Option<String>,
}

/// The edits that make a task done, open or skipped.
#[derive(Debug, Clone, Default)]
pub struct Switch {
    pub tick: Vec<Edit>,
    pub reopen: Vec<Edit>,
    /// Only a task that is done has these, which keeps the reading of a new plan quick.
    pub skip: Vec<Edit>,
    /// The tick fills an empty checkbox or turns `false` to `true`, and nothing else is read from that.
    pub plain: bool,
}

/// Where one more dependency of a task goes in JSON or YAML: an edit, which the id and then `close` complete.
#[derive(Debug, Clone)]
pub struct Slot {
    pub open: Edit,
    pub close: &'static str,
}

#[derive(Clone)]
pub struct Reference {
    pub name: String,
    /// False for a phrase that may or may not name a task.
    pub must_exist: bool,
}

pub struct Group {
    pub names: Vec<String>,
    pub tasks: Range<usize>,
    pub depends_on: Vec<Reference>,
}

/// A piece of what the plan says outside its tasks.
pub struct Note {
    pub text: String,
    /// Goals and notes get room before the rest.
    pub essential: bool,
}

/// The notes in file order, cut to the bound.
pub fn context(notes: &[Note]) -> String {
    const SEPARATOR: &str = "\n\n";
    const CUT: &str = "…";
    const LEAST_USEFUL: usize = 200;

    // Short notes go first and long ones share what is left, so that a long overview cannot crowd out the goals.
    let mut by_need: Vec<usize> = (0..notes.len()).collect();
    by_need.sort_by_key(|&index| (!notes[index].essential, notes[index].text.len()));
    let essentials = notes.iter().filter(|note| note.essential).count();
    let mut kept = vec![String::new(); notes.len()];
    let mut room = MAX_CONTEXT_BYTES;
    for (rank, index) in by_need.into_iter().enumerate() {
        let sharers = if rank < essentials { essentials } else { notes.len() } - rank;
        let share = (room / sharers).max(LEAST_USEFUL).min(room).saturating_sub(SEPARATOR.len());
        let text = notes[index].text.trim();
        if text.len() <= share {
            kept[index] = text.to_owned();
        } else if share >= LEAST_USEFUL / 2 {
            kept[index] = text[..text.floor_char_boundary(share - CUT.len())].to_owned() + CUT;
        } else {
            continue;
        }
        room = room.saturating_sub(kept[index].len() + SEPARATOR.len());
    }
    kept.retain(|text| !text.is_empty());
    kept.join(SEPARATOR)
}
