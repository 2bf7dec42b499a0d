//! Questions, answers and changes to what has landed, as text.

use super::{Line, summary, task};
use crate::output::{
    Tone::{Faint, Plain, Warning},
    one_line,
};
use ralph_engine::{State, feedback::FeedbackEvent};

pub fn lines(event: &FeedbackEvent, state: &State) -> Vec<Line> {
    vec![match event {
        FeedbackEvent::Asked { task, question, .. } => {
            let how = task::on_task("answer", task, "your answer", state);
            return vec![
                (Warning, format!("  task {task} asks: {}", question.question)),
                (Plain, format!("    `{how}`")),
            ];
        }
        FeedbackEvent::Answered { task, answer } => (Plain, format!("  answer for {task}: {}", one_line(answer, 200))),
        FeedbackEvent::Noted { task, note } => (Plain, format!("  note for {task}: {}", one_line(note, 200))),
        FeedbackEvent::NoteRemoved { note, .. } => (Plain, format!("  removed the note: {}", one_line(note, 200))),
        FeedbackEvent::Accepted { task } => (Plain, format!("  accepted {task}")),
        FeedbackEvent::Landed(it) => (Plain, format!("  landed {}{}", summary::short(&it.commit), it.subject)),
        FeedbackEvent::Refused { reason, hint } => (Warning, format!("  {reason}\n  {hint}")),
        FeedbackEvent::Gone { task, is_ticked_again: false } => {
            (Warning, format!("  task {task} is open again: its work is off the branch"))
        }
        FeedbackEvent::Moved { task, commit } => (Faint, format!("  task {task} is now in {commit:.8}")),
        _ => return Vec::new(),
    }]
}
