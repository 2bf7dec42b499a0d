//! Ways to take in output of any size in bounded memory.

mod excerpt;
mod lines;
mod tail;
mod transcript;

pub use excerpt::Excerpt;
pub use lines::Lines;
pub use transcript::{TRANSCRIPT_CAP, Transcript};

/// The note that replaces the middle of a stream.
fn gap(bytes: u64) -> String {
    format!("\n[... {bytes} bytes left out ...]\n")
}
