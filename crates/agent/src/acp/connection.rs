//! The protocol's messages, over the standard streams of a supervised program.
//!
//! The crate's own connection is asynchronous and queues without bound, so only its messages are used.

use super::turn::Turn;
use crate::Call;
use agent_client_protocol::{
    Error, JsonRpcMessage, JsonRpcRequest, JsonRpcResponse,
    v1::schema::{RequestPermissionRequest, SessionNotification},
};
use ralph_exec::{Dialogue, Ended, Job, Transcript};
use serde::Serialize;
use serde_json::{Value, json};
use std::time::Duration;

/// Why a request has no answer to go on with.
pub enum Stopped {
    Refused(Error),
    /// The program has ended, with these last words.
    Gone(Ended, String),
    OverBudget,
}

pub struct Connection {
    dialogue: Dialogue,
    transcript: Transcript,
    last_id: u64,
}

impl Connection {
    pub fn start(job: Job, call: &Call) -> Result<Self, ralph_exec::Error> {
        let transcript = Transcript::new(call.transcript.as_deref(), &call.place.secrets);
        Ok(Self { dialogue: Dialogue::start(job)?, transcript, last_id: 0 })
    }

    /// Sends a request, and has `turn` take in all that comes before its answer. The job's limits bound the wait.
    pub fn request<R: JsonRpcRequest + Serialize>(
        &mut self,
        request: R,
        turn: &mut Turn,
    ) -> Result<R::Response, Stopped> {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": request.method(), "params": request}));
        while !turn.is_over_budget() {
            let mut message = self.hear()?;
            let (id, params) = (message["id"].take(), message["params"].take());
            match (message["method"].as_str(), message.get("error").filter(|error| !error.is_null())) {
                (Some(method), _) if id.is_null() => notify(method, params, turn),
                (Some(method), _) => self.answer(id, method, &params, turn),
                (None, _) if id != self.last_id => {}
                (None, Some(error)) => {
                    let unreadable = |_| Error::internal_error().data(error.clone());
                    return Err(Stopped::Refused(serde_json::from_value(error.clone()).unwrap_or_else(unreadable)));
                }
                (None, None) => {
                    return R::Response::from_json(request.method(), message["result"].take())
                        .map_err(Stopped::Refused);
                }
            }
        }
        Err(Stopped::OverBudget)
    }

    /// The next message. Some agents also log to stdout.
    fn hear(&mut self) -> Result<Value, Stopped> {
        loop {
            match self.dialogue.hear(Duration::from_secs(60)) {
                Ok(None) => {}
                Ok(Some(line)) => {
                    self.transcript.write(format!("{line}\n").as_bytes());
                    if let Some(message) = serde_json::from_str(&line).ok().filter(Value::is_object) {
                        return Ok(message);
                    }
                }
                Err(words) => {
                    self.transcript.write(format!("[the agent {words}]\n").as_bytes());
                    let (ended, stderr) = self.dialogue.ending().unwrap_or((Ended::Exited(127), words));
                    return Err(Stopped::Gone(ended, stderr));
                }
            }
        }
    }

    fn answer(&mut self, id: Value, method: &str, params: &Value, turn: &mut Turn) {
        let answer = RequestPermissionRequest::parse_message(method, params).map(|request| turn.decide(request));
        self.send(match answer {
            Ok(answer) => json!({"id": id, "result": answer}),
            Err(error) => json!({"id": id, "error": error}),
        });
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.dialogue.say(&message.to_string());
    }
}

/// A notification that cannot be read is ignored, as the protocol asks.
fn notify(method: &str, mut params: Value, turn: &mut Turn) {
    // Claude's adapter sends a null here beside its cost, which would be lost with it.
    if let Some(used) = params.pointer_mut("/update/used").filter(|used| used.is_null()) {
        *used = json!(0);
    }
    if let Ok(notification) = SessionNotification::parse_message(method, &params) {
        turn.update(notification.update);
    }
}
