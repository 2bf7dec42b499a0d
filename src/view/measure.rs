//! The number that a loop improves, as text.

use super::Line;
use crate::output::Tone::{Bad, Faint, Good, Plain};
use ralph_engine::{
    State,
    measure::{Difference, MeasureEvent},
    text,
};

pub fn lines(event: &MeasureEvent) -> Vec<Line> {
    vec![match event {
        MeasureEvent::Taken { value, runs, .. } => {
            let (low, high) = range(runs.iter().copied());
            let noise = if low < high { format!(", and varies from {low} to {high}") } else { String::new() };
            (Faint, format!("  the number is {value}{noise}"))
        }
        MeasureEvent::Compared(it) => {
            let (tone, mark) = if it.difference == Difference::Gain { (Good, '✓') } else { (Bad, '✗') };
            (
                tone,
                format!(
                    "  {mark} the number: {} → {} ({} of each)",
                    it.before,
                    it.after,
                    text::count(it.new_runs.len(), "run")
                ),
            )
        }
        _ => return Vec::new(),
    }]
}

/// Where the number began, where it is, and where it is to go.
pub fn course(state: &State) -> Option<String> {
    let target = state.settings().metric()?.target.map(|target| format!(", target {target}")).unwrap_or_default();
    Some(format!("{} → {}{target}", state.measures.first()?, state.measures.best()?))
}

pub fn standing(state: &State) -> Option<Line> {
    let bars: String = bars(state, 40).into_iter().map(|(bar, _)| bar).collect();
    course(state).map(|course| (Plain, format!("  number   {course}  {bars}")))
}

/// A bar for each of the last `most` measurements, and whether it landed.
pub fn bars(state: &State, most: usize) -> Vec<(char, bool)> {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let points = &state.measures.points[state.measures.points.len().saturating_sub(most)..];
    let (low, high) = range(points.iter().map(|point| point.value));
    let bar = |value: f64| BARS[(((value - low) / (high - low) * 7.0).round() as usize).min(7)];
    points.iter().map(|point| (bar(point.value), point.landed)).collect()
}

pub fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)))
}
