//! Serves every role but the worker, with text in and text out.

use super::{Guide, TextModel, shorten};
use crate::{AgentReply, AgentStep, Call};
use serde_json::Value;

const ASK_FOR_JSON: &str = include_str!("json.md");

pub fn answer(model: &dyn TextModel, call: &Call, on_step: &mut dyn FnMut(AgentStep)) -> AgentReply {
    let keys = call.schema.as_ref().map(required_keys).unwrap_or_default();
    let listed: Vec<String> = keys.iter().map(|(key, kind)| format!("{key} ({kind})")).collect();
    let ask =
        if keys.is_empty() { String::new() } else { format!("\n\n{} {}.", ASK_FOR_JSON.trim(), listed.join(", ")) };

    let system = call.system.as_deref().map(|system| shorten(system, model.room() / 3));
    let room = model.room().saturating_sub(ask.len() + system.as_ref().map_or(0, |system| system.len()));
    if call.prompt.len() > room || system.as_deref() != call.system.as_deref() {
        on_step(AgentStep::Notice("the prompt is too long for this model, so its middle was left out".to_owned()));
    }
    let prompt = shorten(&call.prompt, room).into_owned() + &ask;
    let asked = Call { system: system.map(String::from), prompt, ..call.clone() };

    let start = match (keys.first(), call.schema.as_ref().and_then(|schema| schema["type"].as_str())) {
        (Some((key, _)), _) => format!("{{{key}:"),
        (None, Some("object")) => "{".to_owned(),
        (None, Some("array")) => "[".to_owned(),
        _ => return model.complete(&asked, on_step),
    };
    let is_whole = |text: &str| serde_json::from_str::<Value>(text).is_ok();
    model.complete_guided(&asked, &Guide { start: &start, is_whole: &is_whole, ..Guide::default() }, on_step)
}

/// The keys that an object must have, in JSON's quotes, each with its type.
fn required_keys(schema: &Value) -> Vec<(String, &str)> {
    let keys = schema["required"].as_array().into_iter().flatten();
    keys.filter_map(|key| {
        Some((key.to_string(), schema["properties"][key.as_str()?]["type"].as_str().unwrap_or("any")))
    })
    .collect()
}
