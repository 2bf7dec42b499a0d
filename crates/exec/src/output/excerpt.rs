//! Output cut down for a prompt or a message.

use super::gap;
use super::tail::{Tail, from_whole_character, to_whole_character};
use crate::Secrets;

/// The start and the end of a stream, in bounded memory.
#[derive(Debug, Clone)]
pub struct Excerpt {
    head: Vec<u8>,
    head_limit: usize,
    tail: Tail,
}

impl Excerpt {
    /// Keeps the first `head` and the last `tail` bytes.
    pub fn new(head: usize, tail: usize) -> Self {
        Self { head: Vec::new(), head_limit: head, tail: Tail::new(tail) }
    }

    /// Takes the next piece of the stream.
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(self.head_limit - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.push(rest);
    }

    /// Whether anything was left out.
    pub fn is_cut(&self) -> bool {
        self.tail.dropped > 0
    }

    /// Mentions how much was left out, and never splits a character.
    pub fn text(&self) -> String {
        self.join(&self.head, &self.tail.to_vec(), 0)
    }

    /// [`text`](Self::text) with secrets masked. Masking that text afterwards would miss a secret that the cut split.
    pub fn masked(&self, secrets: &Secrets) -> String {
        if !self.is_cut() {
            return secrets.mask(&self.text());
        }
        let tail = self.tail.to_vec();
        let (end, start) = (secrets.settled(&self.head), secrets.remnant(&tail));
        secrets.mask(&self.join(&self.head[..end], &tail[start..], self.head.len() - end + start))
    }

    fn join(&self, head: &[u8], tail: &[u8], trimmed: usize) -> String {
        if !self.is_cut() {
            return String::from_utf8_lossy(&[head, tail].concat()).into_owned();
        }
        let (start, end) = (to_whole_character(head), from_whole_character(tail));
        let trimmed = trimmed + head.len() - start.len() + tail.len() - end.len();
        let gap = gap(self.tail.dropped + trimmed as u64);
        format!("{}{gap}{}", String::from_utf8_lossy(start), String::from_utf8_lossy(end))
    }
}
