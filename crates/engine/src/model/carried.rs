//! As much of a loop as another clone needs. It travels in git, so it has no transcript, no secret and no path.

use super::{Board, Card, Ending, Held, Spent, State, delivery::PullRequest, work::Work};
use ralph_plan::Task;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The flags that travel. None of them widens the sandbox, names a file outside the project or is a secret.
#[rustfmt::skip]
const FLAGS: &[&str] = &[
    "acceptance", "agent", "attempt-timeout", "base", "baseline", "best-of", "check", "check-timeout", "ci-poll",
    "ci-timeout", "commit-subject", "completion", "dir", "done-key", "escalate", "fallback", "final-check", "forever",
    "idle-timeout", "items-per-iteration", "jobs", "judge", "judge-always", "label", "max-attempts", "max-ci-repairs",
    "max-cost", "max-iterations", "max-time", "max-tokens", "merge-condition", "no-activity-log", "no-judge", "planner",
    "probe", "protect", "read-as", "reflect-every", "require", "review", "reviewer", "serve", "setup",
    "test-report", "tester", "unprotect", "url",
];
/// Another clone has no use for these, so it is not told of them.
const NOT_MISSED: [&str; 4] = ["branch", "name", "notify", "worktree"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Carried {
    pub name: String,
    /// From the repository's root, or the name of a task source.
    pub plan: String,
    pub base: Option<String>,
    /// The branch's last commit.
    pub head: Option<String>,
    pub flags: Map<String, Value>,
    /// What `ralph do` was asked for.
    pub work: Option<Work>,
    /// The names of the flags that stayed behind.
    pub left_behind: BTreeSet<String>,
    pub ending: Option<Ending>,
    pub iteration: u32,
    pub spent: Spent,
    pub cards: Vec<Card>,
    pub notes: Vec<String>,
    pub plan_checks: Vec<String>,
    pub found_checks: Vec<String>,
    pub deferred_checks: BTreeSet<String>,
    pub pull: Option<PullRequest>,
    /// The commit of each ref that the cards name.
    pub saved: BTreeMap<String, String>,
}

impl Carried {
    /// The caller adds what only git knows.
    pub(crate) fn of(state: &State) -> Self {
        let board = &state.board;
        let mut cards = board.cards.clone();
        for card in &mut cards {
            // What a job has kept for a task is where its next attempt starts.
            let kept = state.jobs.kept.get(&card.task.id).map(|kept| kept.work.saved.clone());
            card.resume_from = card.resume_from.take().or(kept);
        }
        Self {
            name: state.start.name.clone(),
            base: state.start.base.clone(),
            flags: state.start.flags.as_object().cloned().unwrap_or_default(),
            work: state.settings().work.clone(),
            left_behind: board.left_behind.clone(),
            ending: state.ending.clone(),
            iteration: board.iteration,
            spent: state.spent,
            cards,
            notes: board.notes.iter().cloned().collect(),
            plan_checks: board.plan_checks().to_vec(),
            found_checks: board.found_checks.clone(),
            deferred_checks: board.deferred_checks.clone(),
            pull: state.delivery.pull.clone(),
            ..Self::default()
        }
    }

    /// The flags that made the loop stricter in another clone, and that it has not been given here.
    pub(crate) fn missing_guards(state: &State) -> impl Iterator<Item = &String> {
        let guards = ["allow-domain", "hidden-check", "hidden-files"];
        state.board.left_behind.iter().filter(move |it| guards.contains(&&***it) && state.start.flags.get(it).is_none())
    }

    /// Its open tasks that nobody here has touched, of which another clone can only know more.
    pub(crate) fn untouched(&self) -> Self {
        let is_untouched = |card: &&Card| card.attempts == 0 && !card.gated && card.feedback.is_empty();
        Self { cards: self.cards.iter().filter(is_untouched).cloned().collect(), ..Self::default() }
    }

    pub(crate) fn saved_refs(&self) -> impl Iterator<Item = &String> {
        self.cards.iter().flat_map(|card| card.saved_work().into_iter().chain(&card.resume_from))
    }

    /// Drops all that must not travel. It is done on both sides, since anyone who can push may have written it.
    pub(crate) fn confine(&mut self) {
        let is_id = |id: &String| matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_inside = |path: &Value| path.as_str().is_some_and(|path| super::is_inside(path.as_ref()));
        let (flags, left_behind) = (&mut self.flags, &mut self.left_behind);
        flags.retain(|flag, values| {
            let values = values.as_array().map_or(&[][..], Vec::as_slice);
            let travels = match &**flag {
                "prompt" => values.iter().all(is_inside),
                "sandbox" => values == ["required"],
                flag => FLAGS.contains(&flag),
            };
            left_behind.extend((!travels && !NOT_MISSED.contains(&&**flag)).then(|| flag.clone()));
            travels
        });
        let own = super::own_ref(&self.name, "");
        let is_label = |label: &str| label.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        self.saved.retain(|name, id| name.strip_prefix(&own).is_some_and(is_label) && is_id(id));
        self.head.take_if(|head| !is_id(head));
        self.base.take_if(|base| base.starts_with('-'));
        // What came from the forge is asked of it again.
        self.cards.retain(|card| card.cause.is_none() || card.has_landed());
        for card in &mut self.cards {
            card.commit.take_if(|commit| !is_id(commit));
            card.first_commit.take_if(|commit| !is_id(commit));
            card.earlier_commits.retain(is_id);
            card.resume_from.take_if(|saved| !self.saved.contains_key(saved));
            card.last_failure.iter_mut().for_each(|(tree, _)| tree.clear());
            if let Some(Held::Blocked { saved, .. }) = &mut card.held {
                saved.take_if(|saved| !self.saved.contains_key(saved));
            }
        }
    }

    /// Takes in what changed elsewhere since `common`. Where both changed a task, only the feedback is theirs.
    pub(crate) fn merge(&mut self, common: &Self, theirs: Self) {
        let by_key = |cards: &[Card]| -> HashMap<String, Card> {
            Board::keys(cards.iter().map(|card| &card.task)).into_iter().zip(cards.iter().cloned()).collect()
        };
        let same = |a: &Card, b: &Card| serde_json::to_value(a).ok() == serde_json::to_value(b).ok();
        let (before, keys) = (by_key(&common.cards), Board::keys(self.cards.iter().map(|card| &card.task)));
        let places: HashMap<&String, usize> = keys.iter().zip(0..).collect();
        for (key, card) in Board::keys(theirs.cards.iter().map(|card| &card.task)).iter().zip(theirs.cards) {
            match (places.get(key).map(|&place| &mut self.cards[place]), before.get(key)) {
                (Some(ours), Some(old)) if same(ours, old) => {
                    // Ids may be positions, which the plan here decides.
                    *ours = Card { task: Task { status: card.task.status, ..ours.task.clone() }, ..card };
                }
                (Some(ours), old) if card.feedback != old.map(|old| old.feedback.clone()).unwrap_or_default() => {
                    ours.take_feedback(card.feedback);
                }
                (None, None) if card.repair => self.cards.push(card),
                _ => {}
            }
        }
        self.notes.retain(|note| theirs.notes.contains(note) || !common.notes.contains(note));
        let added = theirs.notes.into_iter().filter(|note| !common.notes.contains(note));
        self.notes.extend(Vec::from_iter(added.filter(|note| !self.notes.contains(note))));
        if theirs.deferred_checks != common.deferred_checks {
            self.deferred_checks = theirs.deferred_checks;
        }
        if theirs.iteration > self.iteration {
            (self.iteration, self.spent, self.ending) = (theirs.iteration, theirs.spent, theirs.ending);
        }
        self.pull = self.pull.take().or(theirs.pull);
        self.left_behind.extend(theirs.left_behind);
        self.saved.extend(theirs.saved);
    }
}
