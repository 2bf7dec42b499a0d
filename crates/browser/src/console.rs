//! The errors that a page reports.

use serde_json::Value;

const MOST: usize = 20;
const LONGEST: usize = 500;

/// The latest errors, each once.
#[derive(Default)]
pub(crate) struct Console(Vec<String>);

impl Console {
    pub fn hear(&mut self, event: &str, params: &Value) {
        let Some(error) = error(event, params) else { return };
        let error: String = error.chars().take(LONGEST).collect();
        self.0.retain(|known| *known != error);
        if self.0.len() == MOST {
            self.0.remove(0);
        }
        self.0.push(error);
    }

    pub fn errors(&self) -> Option<String> {
        (!self.0.is_empty()).then(|| format!("Console errors:\n{}", self.0.join("\n")))
    }
}

fn error(event: &str, params: &Value) -> Option<String> {
    match event {
        "Runtime.exceptionThrown" => {
            let details = &params["exceptionDetails"];
            Some(format!("{} {}", text(&details["text"]), show(&details["exception"])))
        }
        "Runtime.consoleAPICalled" if params["type"] == "error" || params["type"] == "assert" => {
            Some(params["args"].as_array()?.iter().map(show).collect::<Vec<_>>().join(" "))
        }
        "Log.entryAdded" if params["entry"]["level"] == "error" => {
            let url = text(&params["entry"]["url"]);
            // The browser asks for an icon by itself.
            (!url.ends_with("/favicon.ico")).then(|| format!("{} {url}", text(&params["entry"]["text"])))
        }
        _ => None,
    }
}

/// A value of the page's, as the protocol describes it.
fn show(object: &Value) -> String {
    text(object.get("description").unwrap_or(&object["value"]))
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
