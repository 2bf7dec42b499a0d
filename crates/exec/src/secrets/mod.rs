//! Finding secrets in text and masking them.

mod shapes;
pub(crate) mod variables;

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use crate::Env;

/// No secret is shorter than this, so masking never lengthens text. It needs no escaping in JSON.
const MASK: &str = "[masked]";
/// How far back a token's shape looks, to see whether it starts a word.
const CONTEXT: usize = 2;

/// The secret values of an environment. Cheap to clone. Tokens of well-known shapes are masked even by the default.
#[derive(Clone)]
pub struct Secrets(Arc<Known>);

struct Known {
    values: Vec<Vec<u8>>,
    /// A bit for each pair of bytes that a secret can start with, which rules out nearly every position at once.
    starts: Vec<[u8; 32]>,
}

/// What stands at one position. A later variant outranks an earlier one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Found {
    Nothing,
    Secret(usize),
    /// The text ends before it is clear.
    Undecided,
}

impl Secrets {
    /// The values of variables that look secret, and the passwords in URLs.
    pub fn from_env(env: &Env) -> Self {
        let pairs = env.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)));
        Self::new(pairs.flat_map(|(name, value)| variables::spellings(name, value)).map(String::into_bytes).collect())
    }

    fn new(mut values: Vec<Vec<u8>>) -> Self {
        values.retain(|value| value.len() >= MASK.len());
        values.sort();
        values.dedup();
        let mut starts = vec![[0; 32]; 256];
        for start in values.iter().map(Vec::as_slice).chain(shapes::prefixes()) {
            starts[usize::from(start[0])][usize::from(start[1] / 8)] |= 1 << (start[1] % 8);
        }
        Self(Arc::new(Known { values, starts }))
    }

    /// `text` with `[masked]` in place of each secret.
    pub fn mask(&self, text: &str) -> String {
        String::from_utf8_lossy(&Masker::new(self).finish(text.as_bytes())).into_owned()
    }

    /// Masks every string in `value`.
    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_json(field)),
            _ => {}
        }
    }

    /// How much of `bytes` comes before what may be the start of a secret that was cut off.
    pub(crate) fn settled(&self, bytes: &[u8]) -> usize {
        self.scan(bytes, 0, false).1
    }

    /// How much of the start of `bytes` may be the end of a secret that was cut off.
    pub(crate) fn remnant(&self, bytes: &[u8]) -> usize {
        let endings = self.0.values.iter().flat_map(|value| (1..value.len()).map(|cut| &value[cut..]));
        let longest = endings.filter(|ending| bytes.starts_with(ending)).map(<[u8]>::len).max();
        let end = longest.unwrap_or(0).max(shapes::remnant(bytes));
        // Trimming into a whole secret would leave the rest of it unrecognised.
        let (spans, _) = self.scan(&bytes[..bytes.len().min(end + shapes::LONGEST)], 0, true);
        spans.iter().find(|span| span.start < end && end < span.end).map_or(end, |span| span.end)
    }

    /// The secrets from `at` on, and the position up to which more input can change nothing.
    fn scan(&self, bytes: &[u8], mut at: usize, complete: bool) -> (Vec<Range<usize>>, usize) {
        let starts = &self.0.starts[..];
        let mut spans: Vec<Range<usize>> = Vec::new();
        while at < bytes.len() {
            let row = &starts[bytes[at] as usize];
            let possible = if at + 1 < bytes.len() {
                row[(bytes[at + 1] / 8) as usize] >> (bytes[at + 1] % 8) & 1 == 1
            } else {
                *row != [0; 32]
            };
            if possible {
                // Secrets may overlap, so the search goes on inside one.
                let open = spans.last_mut().filter(|span| span.end > at);
                match (self.find(&bytes[..at], &bytes[at..], complete), open) {
                    (Found::Nothing, _) => {}
                    (Found::Secret(length), Some(span)) => span.end = span.end.max(at + length),
                    (Found::Secret(length), None) => spans.push(at..at + length),
                    // A secret that keeps overlapping itself is masked in pieces, so that the stream is not held back
                    // without end.
                    (Found::Undecided, Some(span)) if span.len() > shapes::LONGEST => {}
                    (Found::Undecided, Some(span)) => {
                        let start = span.start;
                        spans.pop();
                        return (spans, start);
                    }
                    (Found::Undecided, None) => break,
                }
            }
            at += 1;
        }
        (spans, at)
    }

    fn find(&self, before: &[u8], rest: &[u8], complete: bool) -> Found {
        let values = self.0.values.iter().map(|value| match value {
            _ if rest.starts_with(value) => Found::Secret(value.len()),
            _ if !complete && value.starts_with(rest) => Found::Undecided,
            _ => Found::Nothing,
        });
        values.fold(shapes::find(before, rest, complete), Found::max)
    }
}

impl Default for Secrets {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

/// Masks a stream, holding back only what may turn out to be a secret.
#[derive(Debug)]
pub struct Masker {
    secrets: Secrets,
    pending: Vec<u8>,
    /// The first bytes of `pending` were given out already, and stay as context.
    given: usize,
}

impl Masker {
    /// For a new stream.
    pub fn new(secrets: &Secrets) -> Self {
        Self { secrets: secrets.clone(), pending: Vec::new(), given: 0 }
    }

    /// Takes the next piece, and returns what is now safe to show.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.advance(bytes, false)
    }

    /// Takes the last piece, and returns all that is left.
    pub fn finish(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.advance(bytes, true)
    }

    pub(crate) fn held(&self) -> usize {
        self.pending.len() - self.given
    }

    fn advance(&mut self, bytes: &[u8], complete: bool) -> Vec<u8> {
        self.pending.extend_from_slice(bytes);
        let (spans, settled) = self.secrets.scan(&self.pending, self.given, complete);
        let mut masked = Vec::with_capacity(settled);
        let mut from = self.given;
        for span in spans {
            masked.extend_from_slice(&self.pending[from..span.start]);
            masked.extend_from_slice(MASK.as_bytes());
            from = span.end;
        }
        masked.extend_from_slice(&self.pending[from..settled]);
        self.given = settled.min(CONTEXT);
        self.pending.drain(..settled - self.given);
        masked
    }
}
