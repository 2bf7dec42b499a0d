//! A small language model that runs in this process, on the CPU, with no server and no key.

mod attention;
mod chat;
mod convert;
mod error;
mod gguf;
mod hub;
mod layer;
mod math;
mod matrix;
mod memory;
mod model;
mod network;
mod sample;
mod store;

pub use model::Model;
pub use ralph_error::Error;

use std::path::PathBuf;

/// The model that plain `local` stands for.
pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

/// Where models come from and where they are kept.
#[derive(Clone)]
pub struct Settings {
    /// The folder for downloaded and converted models.
    pub cache: Option<PathBuf>,
    pub endpoint: String,
    pub token: Option<String>,
}

impl Settings {
    /// Reads the variables that Hugging Face's own tools do, through `get`.
    pub fn from_variables(get: impl Fn(&str) -> Option<String>) -> Self {
        let under = |name, rest| get(name).map(|folder| PathBuf::from(folder).join(rest));
        Self {
            cache: under("HF_HOME", "ralph")
                .or_else(|| under("XDG_CACHE_HOME", "huggingface/ralph"))
                .or_else(|| under("HOME", ".cache/huggingface/ralph")),
            endpoint: get("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned()),
            token: get("HF_TOKEN"),
        }
    }
}

/// What [`Model::load`] is doing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum LoadProgress<'a> {
    /// Another process is filling the cache.
    Waiting,
    /// A file is being downloaded. `done` and `total` count bytes.
    Downloading {
        file: &'a str,
        done: u64,
        total: Option<u64>,
    },
    /// The weights are being converted. `done` and `total` count tensors.
    Converting {
        done: u64,
        total: u64,
    },
    Loading,
}

#[doc(hidden)]
pub use LoadProgress as Progress;

/// One turn of a fresh conversation.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub system: Option<&'a str>,
    pub prompt: &'a str,
    /// Words that the reply is made to begin with. They are not repeated in its text.
    pub start: &'a str,
    /// The longest reply.
    pub max_tokens: usize,
    /// At 0 the likeliest token is always taken.
    pub temperature: f32,
    pub seed: u64,
    /// A text that the reply rewrites, and rewrites of it that failed. Sampling leans away from them.
    pub original: &'a str,
    pub failed: &'a [String],
}

impl<'a> Request<'a> {
    /// Asks for the likeliest reply, limited only by the context.
    pub fn new(prompt: &'a str) -> Self {
        Self {
            system: None,
            prompt,
            start: "",
            max_tokens: usize::MAX,
            temperature: 0.0,
            seed: 0,
            original: "",
            failed: &[],
        }
    }
}

/// What [`Model::complete`] is doing. Each event is a chance to stop it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Event<'a> {
    /// The prompt is being read. The numbers count its tokens.
    Reading { done: usize, total: usize },
    /// One token of the reply. Its text is empty while a character is incomplete.
    Token(&'a str),
}

/// A reply, whole or not.
#[derive(Debug, Clone, PartialEq)]
pub struct Completion {
    pub text: String,
    /// The prompt's tokens, or 0 when it was too long to read.
    pub input_tokens: usize,
    pub output_tokens: usize,
    pub stop: Stop,
}

/// Why a reply ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// The model ended its turn.
    Finished,
    /// The caller broke off.
    Asked,
    /// It was cut off at `max_tokens`.
    TooLong,
    /// It was cut off because it kept repeating itself.
    Looping,
    /// The prompt, or the prompt and the reply, did not fit.
    ContextFull,
}
