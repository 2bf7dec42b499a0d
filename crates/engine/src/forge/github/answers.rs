//! GitHub's earlier answers. A question that names one costs nothing of the rate limit while that one still holds.

use super::response::Response;
use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

const MOST_KEPT: usize = 64;
const LARGEST_KEPT: usize = 2 << 20;
const NOT_MODIFIED: u16 = 304;

/// By the path that was asked for.
#[derive(Default)]
pub(super) struct Answers(Mutex<HashMap<String, Response>>);

impl Answers {
    pub fn earlier(&self, path: &str) -> Option<Response> {
        self.lock().get(path).cloned()
    }

    /// The answer that `reply` stands for, to a question that named the `earlier` one.
    pub fn settle(&self, path: &str, earlier: Option<Response>, reply: Response) -> Response {
        if reply.ok() && reply.etag().is_some() && reply.body.len() <= LARGEST_KEPT {
            let mut kept = self.lock();
            if kept.len() >= MOST_KEPT {
                kept.clear();
            }
            kept.insert(path.to_owned(), reply.clone());
        }
        earlier.filter(|_| reply.status == NOT_MODIFIED).unwrap_or(reply)
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Response>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
