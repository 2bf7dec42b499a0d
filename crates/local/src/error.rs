//! Why a model cannot be loaded or run.

use crate::Error;
use std::{fmt::Display, path::Path};

pub(crate) fn unsupported(what: impl Display) -> Error {
    Error::new(
        format!("the embedded engine does not support {what}"),
        "choose an instruction-tuned `llama` or `qwen2` model, or serve this one with Ollama and use `ollama:MODEL`",
    )
}

pub(crate) fn unreadable(path: &Path, why: impl Display) -> Error {
    Error::new(
        format!("cannot read {}: {why}", path.display()),
        "check that the model is complete, or delete it and fetch it again",
    )
}

pub(crate) fn unwritable(path: &Path, why: impl Display) -> Error {
    Error::new(
        format!("cannot write {}: {why}", path.display()),
        "free some disk space, or set HF_HOME to a folder that you can write to",
    )
}

pub(crate) fn failed(why: impl Display) -> Error {
    Error::new(format!("the model failed to run: {why}"), "check that its files belong together, or try another")
}
