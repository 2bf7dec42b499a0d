//! What was spent, by role and by task.

use super::page::excerpt;
use crate::{history::History, view::summary};
use ralph_engine::{Spent, State};
use serde_json::{Value, json};

const TASKS_SHOWN: usize = 12;

#[derive(Clone, Copy)]
pub struct Cost(pub Spent);

impl Cost {
    fn plus(self, Self(other): Self) -> Self {
        Self(Spent {
            calls: self.0.calls + other.calls,
            unpriced_calls: self.0.unpriced_calls + other.unpriced_calls,
            tokens: self.0.tokens.saturating_add(other.tokens),
            known_cost: self.0.known_cost + other.known_cost,
        })
    }

    /// `None` when no call had a price.
    pub fn dollars(self) -> Option<String> {
        let Spent { calls, unpriced_calls, known_cost, .. } = self.0;
        (unpriced_calls < calls)
            .then(|| format!("{}{}", if unpriced_calls > 0 { "≥ " } else { "" }, summary::dollars(known_cost)))
    }

    fn tokens(self) -> Option<String> {
        summary::tokens(self.0.tokens)
    }

    /// The size of this cost in dollars, or else in tokens, or else in calls, whichever `whole` has figures for.
    fn weight(self, whole: &Spent) -> f64 {
        match whole {
            Spent { known_cost: 0.0, tokens: 0, .. } => self.0.calls.into(),
            Spent { known_cost: 0.0, .. } => self.0.tokens as f64,
            _ => self.0.known_cost,
        }
    }
}

pub fn show(state: &State, history: &History) -> Value {
    let whole = &state.spent;
    let mut roles: Vec<_> = state.spent_by_role.iter().map(|(role, spent)| (role.to_string(), Cost(*spent))).collect();
    roles.sort_by(|a, b| b.1.weight(whole).total_cmp(&a.1.weight(whole)));
    let mut costly: Vec<_> = history.tasks.iter().filter(|task| task.spent.calls > 0).collect();
    costly.sort_by(|a, b| Cost(b.spent).weight(whole).total_cmp(&Cost(a.spent).weight(whole)));
    let rest = costly.split_off(costly.len().min(TASKS_SHOWN));
    let mut tasks: Vec<_> =
        costly.iter().map(|it| (excerpt(&format!("{}: {}", it.id, it.title), 90), Cost(it.spent))).collect();
    let others = rest.iter().map(|task| Cost(task.spent)).reduce(Cost::plus);
    tasks.extend(others.map(|cost| (format!("The other {}", rest.len()), cost)));
    json!({
        "dollars": Cost(*whole).dollars(),
        "tokens": Cost(*whole).tokens(),
        "budget": state.settings().limits.cost.map(|most| format!("${:.2} of ${most:.2}", state.spent_this_run.known_cost)),
        "roles": rows(&roles, whole),
        "tasks": rows(&tasks, whole),
    })
}

fn rows(costs: &[(String, Cost)], whole: &Spent) -> Vec<Value> {
    // The sum of the rest would dwarf every other bar.
    let most = costs.iter().take(TASKS_SHOWN).map(|(_, cost)| cost.weight(whole)).fold(f64::MIN_POSITIVE, f64::max);
    let row = |(label, cost): &(String, Cost)| {
        let bar = (cost.weight(whole) / most * 100.0).round().min(100.0);
        json!({"label": label, "calls": cost.0.calls, "tokens": cost.tokens(), "dollars": cost.dollars(), "bar": bar})
    };
    costs.iter().map(row).collect()
}
