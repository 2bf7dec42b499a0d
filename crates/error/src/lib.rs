//! What went wrong, and what the user can do about it. Every crate of Ralph reports its errors in this form.

use std::io;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A cause and the next step.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    pub cause: String,
    pub hint: String,
}

/// The hint for every error that a full disk causes.
pub const DISK_FULL: &str = "The disk is full. Free some space and run again: the loop carries on from here.";

impl Error {
    pub fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: hint.into() }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let hint = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => DISK_FULL,
            _ => "Check that the path exists and that you may use it, then run again.",
        };
        Self::new(error.to_string(), hint)
    }
}
