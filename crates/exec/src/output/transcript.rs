//! Output kept in a file.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::gap;
use super::tail::{Tail, from_whole_character, to_whole_character};
use crate::Secrets;
use crate::secrets::Masker;

/// The most bytes that one transcript takes on disk.
pub const TRANSCRIPT_CAP: usize = 8 * 1024 * 1024;
/// The tail is kept smaller than the head, because every running job holds its tail in memory until its stream ends.
const TAIL: usize = 1024 * 1024;
/// Leaves room for the line that marks the gap. Masking never lengthens text.
const HEAD: usize = TRANSCRIPT_CAP - TAIL - 64;

/// Output on disk, masked and capped (the start and the end are kept). Complete once dropped.
/// Writing never fails the call; the file is made on the first write, with its folders.
#[derive(Debug)]
pub struct Transcript {
    /// The path is kept only until the file is opened.
    path: Option<PathBuf>,
    file: Option<File>,
    secrets: Secrets,
    masker: Masker,
    room: usize,
    /// The bytes of a character that the head's end would split.
    split: Vec<u8>,
    tail: Tail,
}

impl Transcript {
    /// With no path, nothing is kept. An existing file is replaced.
    pub fn new(path: Option<&Path>, secrets: &Secrets) -> Self {
        Self {
            path: path.map(Path::to_owned),
            file: None,
            secrets: secrets.clone(),
            masker: Masker::new(secrets),
            room: HEAD,
            split: Vec::new(),
            tail: Tail::new(TAIL),
        }
    }

    /// Takes the next piece of the stream.
    pub fn write(&mut self, bytes: &[u8]) {
        if let Some(path) = self.path.take() {
            let _ = path.parent().map(fs::create_dir_all);
            self.file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path).ok();
        }
        if self.file.is_none() {
            return;
        }
        let (head, rest) = bytes.split_at(bytes.len().min(self.room));
        if !head.is_empty() {
            self.room -= head.len();
            let mut masked = std::mem::take(&mut self.split);
            masked.extend(self.masker.push(head));
            self.split = masked.split_off(to_whole_character(&masked).len());
            self.append(&masked);
        }
        self.tail.push(rest);
    }

    fn append(&mut self, bytes: &[u8]) {
        self.file.take_if(|file| file.write_all(bytes).is_err());
    }
}

impl Drop for Transcript {
    fn drop(&mut self) {
        let (tail, split) = (self.tail.to_vec(), std::mem::take(&mut self.split));
        let mut end = &tail[..];
        if self.tail.dropped == 0 {
            self.append(&split);
        } else {
            end = from_whole_character(&tail[self.secrets.remnant(&tail)..]);
            let trimmed = split.len() + self.masker.held() + tail.len() - end.len();
            self.append(gap(self.tail.dropped + trimmed as u64).as_bytes());
            self.masker = Masker::new(&self.secrets);
        }
        let masked = self.masker.finish(end);
        self.append(&masked);
    }
}
