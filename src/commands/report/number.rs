//! The number over the attempts, as the points of a chart.

use crate::view::measure;
use ralph_engine::State;
use serde_json::{Value, json};

const MOST_POINTS: usize = 500;

/// `x` and `y` are percentages of the chart, from its top left.
pub fn show(state: &State) -> Option<Value> {
    let (metric, points) = (state.settings().metric()?, &state.measures.points);
    let points = &points[points.len().saturating_sub(MOST_POINTS)..];
    let (low, high) = measure::range(points.iter().map(|point| point.value).chain(metric.target));
    let x = |place: usize| format!("{:.2}", 100.0 * place as f64 / points.len().saturating_sub(1).max(1) as f64);
    let y = |value: f64| format!("{:.2}", if high > low { 100.0 * (high - value) / (high - low) } else { 50.0 });
    let shown = points.iter().enumerate().map(|(place, it)| {
        json!({ "x": x(place), "y": y(it.value), "value": it.value.to_string(), "attempt": it.iteration, "landed": it.landed })
    });
    Some(json!({
        "command": metric.command,
        "course": measure::course(state)?,
        "bars": String::from_iter(measure::bars(state, 60).into_iter().map(|(bar, _)| bar)),
        "points": shown.collect::<Vec<_>>(),
        "target": metric.target.map(y),
        "low": low.to_string(),
        "high": high.to_string(),
    }))
}
