//! A client for the part of MCP that listing and calling a server's tools takes.

use crate::{Error, Server, text::shorten};
use ralph_exec::{Dialogue, Job, Place};
use serde_json::{Value, json};
use std::time::{Duration, Instant};

/// The protocol version to ask for. A server may answer with another, but all versions so far agree on the parts that
/// are used here.
const PROTOCOL: &str = "2025-06-18";
/// `npx` and `uvx` may have to download the server first.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const MOST_PAGES: usize = 20;

pub struct Client {
    name: String,
    dialogue: Dialogue,
    last_id: u64,
}

impl Server {
    /// Starts the server once, to find out before any call whether it works.
    pub fn try_out(&self, name: &str, place: &Place) -> Result<(), Error> {
        let hint =
            format!("Correct [mcp.{name}] in ralph.toml. In the sandbox it may need --allow-write or --pass-env.");
        Client::connect(name, self, place).map(drop).map_err(|cause| Error::new(cause, hint))
    }
}

impl Client {
    /// Starts the server in `place`, and returns its tools as it describes them.
    pub fn connect(name: &str, server: &Server, place: &Place) -> Result<(Self, Vec<Value>), String> {
        let mut job = Job::new(&server.command, &server.args, place);
        server.env.iter().for_each(|(name, value)| job.place.env.set(name, value));
        job.needs.env.extend(server.env.keys().cloned());
        let dialogue = Dialogue::start(job).map_err(|error| error.to_string())?;
        let mut client = Self { name: name.to_owned(), dialogue, last_id: 0 };

        let ralph = json!({"name": "ralph", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": ralph});
        client.request("initialize", hello, START_TIMEOUT)?;
        client.send(json!({"method": "notifications/initialized"}));
        let (mut tools, mut from) = (Vec::new(), json!({}));
        for _ in 0..MOST_PAGES {
            let page = client.request("tools/list", from, START_TIMEOUT)?;
            tools.extend(page["tools"].as_array().into_iter().flatten().cloned());
            let Some(cursor) = page["nextCursor"].as_str() else { break };
            from = json!({"cursor": cursor});
        }
        Ok((client, tools))
    }

    /// The text of a tool's result, or of its error.
    pub fn call(&mut self, tool: &str, arguments: &Value, timeout: Duration) -> Result<String, String> {
        let arguments = if arguments.is_null() { &json!({}) } else { arguments };
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments}), timeout)?;
        let block = |block: &Value| match block["text"].as_str().or(block["resource"]["text"].as_str()) {
            Some(text) => text.to_owned(),
            None => format!("[{} left out]", block["uri"].as_str().or(block["type"].as_str()).unwrap_or("content")),
        };
        let blocks = result["content"].as_array().into_iter().flatten().map(block);
        let text = blocks.reduce(|all, text| format!("{all}\n{text}"));
        let text = text.or_else(|| result.get("structuredContent").map(Value::to_string)).unwrap_or_default();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    fn request(&mut self, method: &str, params: Value, timeout: Duration) -> Result<Value, String> {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        let (began, server) = (Instant::now(), format!("the MCP server `{}`", self.name));
        while let Some(left) = timeout.checked_sub(began.elapsed()) {
            let line = self.dialogue.hear(left).map_err(|ended| format!("{server} {ended}"))?;
            // Some servers log to stdout.
            let Some(message) = line.and_then(|line| serde_json::from_str::<Value>(&line).ok()) else { continue };
            match (message.get("id"), message["method"].as_str(), message.get("error")) {
                (Some(id), Some("ping"), _) => self.send(json!({"id": id, "result": {}})),
                (Some(id), Some(_), _) => {
                    self.send(json!({"id": id, "error": {"code": -32601, "message": "Method not found"}}));
                }
                (Some(id), None, None | Some(Value::Null)) if *id == self.last_id => {
                    return Ok(message["result"].clone());
                }
                (Some(id), None, Some(error)) if *id == self.last_id => {
                    return Err(format!("{server} refused {method}: {}", shorten(&error["message"].to_string(), 2000)));
                }
                _ => {}
            }
        }
        Err(format!("{server} did not answer {method} within {} s", timeout.as_secs()))
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.dialogue.say(&message.to_string());
    }
}
