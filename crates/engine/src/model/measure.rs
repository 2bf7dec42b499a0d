//! A number to improve: what is asked, what was measured, and when a difference is more than noise.

use super::{Event, FailedBy, feedback::FeedbackEvent};
use crate::text;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How many of the attempts that did not help the next one is told of.
const MOST_TRIED: usize = 6;
/// Runs of each side before a noisy difference may be given up, and before it may be believed.
const FEWEST_RUNS: usize = 4;
const MOST_RUNS: usize = 8;
/// Of the 64 pairs of an old and a new run, the old may win this many. Chance does as well 7 times in 1,000 (Mann-Whitney).
const MOST_LOST: f64 = 9.0;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metric {
    pub command: String,
    pub maximize: bool,
    pub target: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Difference {
    Gain,
    NoGain,
    /// It looks better, but not by more than the runs differ among themselves.
    Noise,
}

impl Metric {
    pub fn is_better(&self, new: f64, old: f64) -> bool {
        if self.maximize { new > old } else { new < old }
    }

    pub fn is_reached(&self, value: f64) -> bool {
        self.target.is_some_and(|target| !self.is_better(target, value))
    }

    /// What as many runs of the old files and of the new show, or `None` if it takes more. Ranks are compared, so that
    /// one run that the machine held up decides nothing.
    pub fn compare(&self, baseline: &[f64], old: &[f64], new: &[f64]) -> Option<Difference> {
        let looks_better = self.is_better(median(new), median(old));
        if ![baseline, old, new].into_iter().any(varies) {
            return if looks_better { (new.len() > 1).then_some(Difference::Gain) } else { Some(Difference::NoGain) };
        }
        let loss = |(new, old): (&f64, &f64)| if new == old { 0.5 } else { f64::from(self.is_better(*old, *new)) };
        let lost: f64 = new.iter().flat_map(|new| old.iter().map(move |old| (new, old))).map(loss).sum();
        match new.len() {
            FEWEST_RUNS.. if lost > MOST_LOST => {
                Some(if looks_better { Difference::Noise } else { Difference::NoGain })
            }
            MOST_RUNS.. => Some(Difference::Gain),
            _ => None,
        }
    }
}

pub(crate) fn varies(runs: &[f64]) -> bool {
    runs.windows(2).any(|pair| pair[0] != pair[1])
}

/// Of an even number, the upper one, so that it is a number which the command printed.
pub fn median(runs: &[f64]) -> f64 {
    let mut runs = runs.to_vec();
    runs.sort_by(f64::total_cmp);
    runs.get(runs.len() / 2).copied().unwrap_or_default()
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type")]
#[non_exhaustive]
pub enum MeasureEvent {
    /// Files that hold no attempt's work were measured.
    #[serde(rename = "measure.taken")]
    Taken { tree: String, value: f64, runs: Vec<f64> },
    /// A new series starts, to which the earlier numbers do not belong.
    #[serde(rename = "measure.begun")]
    Begun { command: String, maximize: bool },
    #[serde(rename = "measure.compared")]
    Compared(Comparison),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub iteration: u32,
    pub tasks: Vec<String>,
    pub before: f64,
    pub after: f64,
    pub difference: Difference,
    pub old_runs: Vec<f64>,
    pub new_runs: Vec<f64>,
    /// The files that the attempt changed, in short.
    pub files: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// 0 is before any work.
    pub iteration: u32,
    pub value: f64,
    /// It is the branch's number from here on.
    pub landed: bool,
}

/// The course of the number, folded from the events.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Measures {
    pub points: Vec<Point>,
    /// The command that gave them, and whether higher is better.
    pub(crate) of: (String, bool),
    /// The tree that the branch's number is known for, and its runs.
    pub(crate) tree: String,
    pub(crate) runs: Vec<f64>,
    /// The comparisons and the workers' accounts of the attempts that have yet to land or fail, by iteration.
    compared: BTreeMap<u32, Comparison>,
    accounts: BTreeMap<u32, String>,
    /// The latest attempts that did not help, a line each.
    pub(crate) tried: Vec<String>,
    /// Attempts in a row with no gain.
    pub(crate) misses: u32,
    /// A step was given up, and none has landed since.
    pub(crate) is_spent: bool,
    pub(crate) has_gained: bool,
}

impl Measures {
    pub fn first(&self) -> Option<f64> {
        self.points.first().map(|point| point.value)
    }

    /// The branch's number.
    pub fn best(&self) -> Option<f64> {
        self.points.iter().rfind(|point| point.landed).map(|point| point.value)
    }

    pub(crate) fn gain_of(&self, task: &String) -> Option<&Comparison> {
        self.compared.values().rfind(|it| it.tasks.contains(task) && it.difference == Difference::Gain)
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::Measure(MeasureEvent::Begun { command, maximize }) => {
                *self = Self { of: (command.clone(), *maximize), ..Self::default() };
            }
            Event::Measure(MeasureEvent::Taken { tree, value, runs }) => {
                let iteration = self.points.last().map_or(0, |point| point.iteration);
                self.points.push(Point { iteration, value: *value, landed: true });
                (self.tree, self.runs) = (tree.clone(), runs.clone());
            }
            _ if self.points.is_empty() => {}
            Event::Measure(MeasureEvent::Compared(it)) => drop(self.compared.insert(it.iteration, it.clone())),
            Event::AttemptReported { iteration, account } => {
                self.accounts.insert(*iteration, text::one_line(account, 300));
            }
            Event::AttemptFailed { iteration, failure, .. } => {
                let (compared, account) = (self.compared.remove(iteration), self.accounts.remove(iteration));
                if matches!(failure.by, FailedBy::Question | FailedBy::Conflict) {
                    return;
                }
                self.misses += 1;
                let point = |it: &Comparison| Point { iteration: *iteration, value: it.after, landed: false };
                self.points.extend(compared.as_ref().map(point));
                let files = compared.map(|it| format!(" It changed {}.", it.files)).unwrap_or_default();
                let said = account.map(|said| format!(" It said: {said}")).unwrap_or_default();
                self.tried.push(format!("Not accepted: {}.{files}{said}", text::one_line(&failure.summary, 200)));
                self.tried.drain(..self.tried.len().saturating_sub(MOST_TRIED));
            }
            Event::CommitLanded(landing) | Event::EditLanded(landing) => {
                let Some(gain) = landing.tasks.iter().find_map(|it| self.gain_of(&it.task)).cloned() else { return };
                self.compared.remove(&gain.iteration);
                self.accounts.remove(&gain.iteration);
                self.points.push(Point { iteration: gain.iteration, value: gain.after, landed: true });
                (self.tree, self.runs) = (landing.tree.clone(), gain.new_runs);
                (self.misses, self.is_spent, self.has_gained) = (0, false, true);
            }
            Event::TaskBlocked { .. } => self.is_spent = true,
            Event::TaskRetried { .. } | Event::Feedback(FeedbackEvent::Answered { .. } | FeedbackEvent::Landed(_)) => {
                (self.misses, self.is_spent) = (0, false);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In how many of 2,000 trials a change that multiplies the number by `factor` is taken for a gain.
    fn gains(factor: f64, noise: fn(&mut dyn FnMut() -> f64) -> f64) -> usize {
        let mut seed = 1u64;
        let mut uniform = || {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 11) as f64 / (1u64 << 53) as f64
        };
        let mut run = |level: f64| level * (1.0 + noise(&mut uniform));
        let mut is_gain = || {
            let (baseline, mut old, mut new) = ([run(1.0), run(1.0), run(1.0)], Vec::new(), Vec::new());
            loop {
                old.push(run(1.0));
                new.push(run(factor));
                if let Some(difference) = Metric::default().compare(&baseline, &old, &new) {
                    return difference == Difference::Gain;
                }
            }
        };
        (0..2000).filter(|_| is_gain()).count()
    }

    #[test]
    fn noise_of_5_percent_is_seldom_a_gain_and_hides_none_of_15() {
        fn normal(uniform: &mut dyn FnMut() -> f64) -> f64 {
            0.05 * ((0..12).map(|_| uniform()).sum::<f64>() - 6.0)
        }
        let flat = |uniform: &mut dyn FnMut() -> f64| 0.1 * uniform() - 0.05;
        let held_up = |uniform: &mut dyn FnMut() -> f64| normal(uniform) + f64::from(uniform() < 0.02);
        for noise in [normal, flat, held_up] {
            let (idle, real) = (gains(1.0, noise), gains(0.85, noise));
            println!("{idle} and {real} of 2000");
            assert!(idle <= 100 && real >= 1800, "{idle} and {real} of 2000");
        }
    }

    #[test]
    fn a_steady_number_takes_two_runs_to_gain_and_one_not_to() {
        let (down, up) = (Metric::default(), Metric { maximize: true, target: Some(9.0), ..Metric::default() });
        assert_eq!(down.compare(&[8.0; 3], &[8.0], &[7.0]), None);
        assert_eq!(down.compare(&[8.0; 3], &[8.0; 2], &[7.0; 2]), Some(Difference::Gain));
        assert_eq!(down.compare(&[8.0; 3], &[8.0], &[8.0]), Some(Difference::NoGain));
        assert_eq!(up.compare(&[8.0; 3], &[8.0], &[7.0]), Some(Difference::NoGain));
        assert_eq!([8.0, 9.0, 10.0].map(|value| up.is_reached(value)), [false, true, true]);
    }
}
