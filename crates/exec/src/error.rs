//! Why a program could not be run.

use std::io;
use std::path::PathBuf;

/// A failure to start or watch a program. How a started program ended is an [`Ended`](crate::Ended).
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error("{0} was not found; install it, or check its name and PATH")]
    NotFound(String),
    #[error("{} is not executable; run `chmod +x` on it", .0.display())]
    NotExecutable(PathBuf),
    #[error("{} names an interpreter that does not exist; check its #! line, which must not end in CRLF", .0.display())]
    NoInterpreter(PathBuf),
    #[error("the folder {} does not exist; create it or choose another", .0.display())]
    NoFolder(PathBuf),
    #[error("could not {action}: {cause}")]
    Io { action: String, cause: io::Error },
    #[error("the sandbox could not be set up: {0}")]
    Sandbox(String),
}

impl Error {
    /// For `map_err`: `action` completes "could not".
    pub(crate) fn io(action: impl std::fmt::Display) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action: action.to_string(), cause }
    }
}

impl From<Error> for ralph_error::Error {
    fn from(error: Error) -> Self {
        Self::new(error.to_string(), "Check that the program is installed and on PATH, then run again.")
    }
}
