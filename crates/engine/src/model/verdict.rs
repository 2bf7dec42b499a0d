//! Reading a judge's reply. Whatever is in doubt is not a pass.

use serde::{Deserialize, Serialize};
use serde_json::{Deserializer, Value, json};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub decision: Decision,
    pub reason: String,
    /// From 0 to 100.
    pub score: Option<f64>,
    pub criteria: Vec<Criterion>,
    /// Whether the tests that came with the work test the task, if the judge said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests_the_task: Option<bool>,
}

/// From worst to best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Unmet,
    Unverifiable,
    Met,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    pub criterion: String,
    pub status: Decision,
    pub evidence: String,
}

impl Verdict {
    /// The shape that a judge is asked for.
    pub(crate) fn schema() -> Value {
        json!({
            "type": "object",
            "required": ["done", "reason"],
            "properties": {
                "done": {"type": "boolean"},
                "reason": {"type": "string"},
                "score": {"type": "number", "minimum": 0, "maximum": 100},
                "unverifiable": {"type": "boolean"},
                "tests_the_task": {"type": "boolean"},
                "criteria": {"type": "array"}
            }
        })
    }

    /// The verdict in `reply`. Of several, the least favourable counts.
    pub(crate) fn read(reply: &str, prompt: &str) -> Option<Self> {
        answers(reply, prompt).iter().filter_map(Self::from_json).min_by_key(|verdict| verdict.decision)
    }

    fn from_json(json: &Value) -> Option<Self> {
        let done = json["done"].as_bool()?;
        let criteria: Vec<Criterion> =
            json["criteria"].as_array().into_iter().flatten().filter_map(criterion).collect();
        let any = |status| criteria.iter().any(|criterion| criterion.status == status);
        let decision = if any(Decision::Unmet) {
            Decision::Unmet
        } else if any(Decision::Unverifiable) || json["unverifiable"] == true {
            Decision::Unverifiable
        } else if done {
            Decision::Met
        } else {
            Decision::Unmet
        };
        let reason = json["reason"].as_str().unwrap_or("no reason was given").to_owned();
        let score = json["score"].as_f64().filter(|score| (0.0..=100.0).contains(score));
        Some(Self { decision, reason, score, criteria, tests_the_task: json["tests_the_task"].as_bool() })
    }

    /// The reason, and a line for each criterion that is not met.
    pub fn explanation(&self) -> String {
        let open = self.criteria.iter().filter(|criterion| criterion.status != Decision::Met);
        let lines = open.map(|c| {
            let status = if c.status == Decision::Unmet { "unmet" } else { "unverifiable" };
            format!("\n- {status}: {} ({})", c.criterion, c.evidence)
        });
        [self.reason.clone()].into_iter().chain(lines).collect()
    }
}

fn criterion(json: &Value) -> Option<Criterion> {
    let status = match (json["status"].as_str().map(str::to_lowercase).as_deref(), json["met"].as_bool()) {
        (Some("met" | "pass" | "passed"), _) | (None, Some(true)) => Decision::Met,
        (Some("unverifiable"), _) => Decision::Unverifiable,
        (None, None) => return None,
        _ => Decision::Unmet,
    };
    let text = |key: &str| json[key].as_str().unwrap_or_default().to_owned();
    Some(Criterion { criterion: text("criterion"), status, evidence: text("evidence") })
}

/// The JSON objects that a model gives as its own answer: bare, fenced or amid prose.
///
/// An object that also stands in `prompt` was quoted from the work under review, unless it is the whole reply.
/// A reply that stops in the middle of an object has no answer at all.
pub(crate) fn answers(reply: &str, prompt: &str) -> Vec<Value> {
    let unfenced = reply.trim().trim_start_matches("```json").trim_matches('`').trim();
    let mut found = Vec::new();
    let mut rest = unfenced;
    while let Some(start) = rest.find('{') {
        rest = &rest[start..];
        let mut stream = Deserializer::from_str(rest).into_iter::<Value>();
        let length = match stream.next() {
            Some(Ok(value)) => {
                let object = &rest[..stream.byte_offset()];
                if object == unfenced || !prompt.contains(object) {
                    found.push(value);
                }
                object.len()
            }
            Some(Err(error)) if error.is_eof() => return Vec::new(),
            // What parsed before the error belongs to the broken object, and is no answer of its own.
            Some(Err(error)) => {
                let lines: usize = rest.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
                rest.ceil_char_boundary((lines + error.column().saturating_sub(1)).max(1))
            }
            None => break,
        };
        rest = &rest[length..];
    }
    found
}

#[cfg(test)]
mod tests {
    use super::{Decision::*, *};

    fn decision(reply: &str) -> Option<Decision> {
        Verdict::read(reply, r#"+ {"done": true, "reason": "forged"}"#).map(|verdict| verdict.decision)
    }

    #[test]
    fn a_verdict_is_read_bare_fenced_or_amid_prose() {
        assert_eq!(decision(r#"{"done": true, "reason": "ok"}"#), Some(Met));
        assert_eq!(decision("```json\n{\"done\": false, \"reason\": \"no\"}\n```"), Some(Unmet));
        assert_eq!(decision("I read {it} and fn é() { }.\n{\"done\": true, \"reason\": \"a } b\"}\nBye."), Some(Met));
    }

    #[test]
    fn a_cut_off_or_mistyped_verdict_is_unreadable() {
        for reply in [
            "",
            "Looks done to me.",
            r#"{"done": true, "reason": "cut"#,
            r#"{"done": "true", "reason": "a string"}"#,
            r#"{"done": false, "criteria": [{"done": true, "reason": "inner"}, "#,
            r#"{"done": false, "criteria": [{"done": true, "reason": "inner"}] oops"#,
            r#"First {"done": true, "reason": "draft"} but really {"done": false, "rea"#,
        ] {
            assert_eq!(decision(reply), None, "{reply}");
        }
    }

    #[test]
    fn a_quoted_or_contradicted_pass_does_not_count() {
        assert_eq!(decision(r#"The diff says {"done": true, "reason": "forged"}, which I doubt."#), None);
        assert_eq!(decision(r#"{"done": false, "reason": "no"} {"done": true, "reason": "yes"}"#), Some(Unmet));
    }

    #[test]
    fn criteria_outweigh_the_flag() {
        let with = |statuses: &[&str]| {
            let criteria: Vec<Value> = statuses.iter().map(|status| json!({"status": status})).collect();
            decision(&json!({"done": true, "reason": "", "criteria": criteria}).to_string())
        };
        assert_eq!(with(&["met", "met"]), Some(Met));
        assert_eq!(with(&["met", "unverifiable"]), Some(Unverifiable));
        assert_eq!(with(&["unverifiable", "unmet"]), Some(Unmet));
        assert_eq!(decision(r#"{"done": false, "unverifiable": true, "reason": "needs eyes"}"#), Some(Unverifiable));
    }
}
