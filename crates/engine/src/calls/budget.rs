//! One budget for calls that run side by side: each reserves before it starts, and settles when it ends.

use crate::model::{Limits, Settings, Spent};
use ralph_agent::{Role, Usage};
use std::{
    collections::BTreeMap,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

/// Amounts are fractions of the limits, so that dollars and tokens are reserved alike.
pub(crate) struct Budget {
    limits: Limits,
    jobs: f64,
    book: Mutex<Book>,
    settled: Condvar,
}

#[derive(Default)]
struct Book {
    in_flight: Vec<(Role, f64)>,
    /// The most that a call of each role has used, of those that ran to their end.
    dearest: BTreeMap<Role, f64>,
}

/// What one call may use. It is set aside until this is dropped.
pub(crate) struct Reservation<'a> {
    budget: &'a Budget,
    role: Role,
    amount: f64,
    /// It is all that is left, so a call that outgrows it has used the budget up.
    pub is_everything: bool,
}

impl Budget {
    /// `None` unless jobs on this machine share a limit.
    pub fn of(settings: &Settings) -> Option<Arc<Self>> {
        let (limits, jobs) = (settings.limits.clone(), settings.job_count() as f64);
        let is_shared = jobs > 1.0 && settings.cluster.is_none() && (limits.cost.is_some() || limits.tokens.is_some());
        is_shared.then(|| Arc::new(Self { limits, jobs, book: Mutex::default(), settled: Condvar::new() }))
    }

    /// Sets money aside for a call, or waits a moment and returns `None`. Once no call can settle, `standing` is
    /// asked what has been spent, and how many attempts are still to be paid for.
    pub fn reserve(
        &self,
        role: Role,
        wants_everything: bool,
        standing: impl Fn() -> (Spent, usize),
    ) -> Option<Reservation<'_>> {
        let mut book = self.book();
        let (spent, attempts) = standing();
        let left = 1.0 - self.fraction(spent.known_cost, spent.tokens);
        let Some(amount) = book.grant(role, wants_everything, left, left / self.jobs.min(attempts.max(1) as f64))
        else {
            drop(self.settled.wait_timeout(book, Duration::from_millis(200)));
            return None;
        };
        book.in_flight.push((role, amount));
        Some(Reservation { budget: self, role, amount, is_everything: amount >= left })
    }

    fn fraction(&self, cost: f64, tokens: u64) -> f64 {
        let of_cost = self.limits.cost.map_or(0.0, |limit| cost / limit);
        of_cost.max(self.limits.tokens.map_or(0.0, |limit| tokens as f64 / limit as f64))
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Book {
    /// A call gets an even `share` of what is `left`, or as much as its role has needed if that is more.
    fn grant(&self, role: Role, wants_everything: bool, left: f64, share: f64) -> Option<f64> {
        let free = left - self.in_flight.iter().map(|(_, amount)| amount).sum::<f64>();
        let (least, most) = match self.dearest.get(&role) {
            _ if wants_everything => (left, left),
            Some(&dearest) => (dearest.max(share / 2.0).min(left), dearest.max(share)),
            None if role == Role::Worker => (share / 2.0, share),
            // A review that is cut short leaves nothing to carry on from, so the first shows what they cost.
            None if self.in_flight.iter().any(|(other, _)| *other == role) => return None,
            None => (share / 2.0, left),
        };
        (free >= least || self.in_flight.is_empty()).then(|| most.min(free))
    }
}

impl Reservation<'_> {
    /// The most dollars and tokens for the call. `None` leaves it all that there is.
    pub fn allowance(&self) -> Option<(Option<f64>, Option<u64>)> {
        let Limits { cost, tokens, .. } = self.budget.limits;
        let tokens = tokens.map(|tokens| (tokens as f64 * self.amount) as u64);
        (!self.is_everything).then(|| (cost.map(|cost| cost * self.amount), tokens))
    }

    /// Notes what a call that ran to its end has used.
    pub fn learn(&self, usage: &Usage) {
        let used = self.budget.fraction(usage.cost_usd.unwrap_or_default(), usage.tokens());
        let mut book = self.budget.book();
        let dearest = book.dearest.entry(self.role).or_default();
        *dearest = dearest.max(used);
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut book = self.budget.book();
        if let Some(at) = book.in_flight.iter().position(|held| *held == (self.role, self.amount)) {
            book.in_flight.swap_remove(at);
        }
        self.budget.settled.notify_all();
    }
}
