//! A cancellation token that both sleeping threads and `poll` can wait on.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

/// Tells work on other threads to end.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<Token>);

#[derive(Debug, Default)]
struct Token {
    state: Mutex<State>,
    changed: Condvar,
    /// Holding the parent keeps cancellation flowing from the root when a token in the middle is dropped.
    _parent: Option<Cancel>,
    /// A byte is written to this pipe on cancellation.
    wake_pipe: Option<(PipeReader, PipeWriter)>,
}

#[derive(Debug, Default)]
struct State {
    cancelled: bool,
    children: Vec<Weak<Token>>,
}

impl Cancel {
    /// Cancels this token and its children, for good. It takes a lock, so keep it out of signal handlers.
    pub fn cancel(&self) {
        let mut state = self.state();
        if std::mem::replace(&mut state.cancelled, true) {
            return;
        }
        self.0.changed.notify_all();
        if let Some((_, writer)) = &self.0.wake_pipe {
            let _ = (&*writer).write(&[0]);
        }
        for child in state.children.drain(..).filter_map(|child| child.upgrade()) {
            Self(child).cancel();
        }
    }

    /// Whether this token or one above it was cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.state().cancelled
    }

    /// Sleeps, and returns true at once when cancelled.
    pub fn sleep(&self, time: Duration) -> bool {
        let woken = self.0.changed.wait_timeout_while(self.state(), time, |state| !state.cancelled);
        woken.unwrap_or_else(PoisonError::into_inner).0.cancelled
    }

    /// A token that is cancelled with this one, and can also be cancelled alone.
    pub fn child(&self) -> Self {
        self.adopt(None)
    }

    /// Returns a guard that cancels this token when it is dropped, which also happens in a panic.
    pub fn on_drop(&self) -> impl Drop + use<> {
        struct Guard(Cancel);
        impl Drop for Guard {
            fn drop(&mut self) {
                self.0.cancel();
            }
        }
        Guard(self.clone())
    }

    /// A pipe that becomes readable on cancellation, for as long as the returned token lives.
    pub(crate) fn watch(&self) -> io::Result<(Self, PipeReader)> {
        let (reader, writer) = io::pipe()?;
        Ok((self.adopt(Some((reader.try_clone()?, writer))), reader))
    }

    fn adopt(&self, wake_pipe: Option<(PipeReader, PipeWriter)>) -> Self {
        let child = Self(Arc::new(Token { _parent: Some(self.clone()), wake_pipe, ..Token::default() }));
        let mut state = self.state();
        if state.cancelled {
            child.cancel();
        } else {
            state.children.retain(|child| child.strong_count() > 0);
            state.children.push(Arc::downgrade(&child.0));
        }
        child
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
