//! Enough of an MCP client to see each message. `scripts/real-clis host` uses the official one.

use crate::support::Project;
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Stdio},
};

pub struct Client {
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
    last_id: u64,
    pub progress: Vec<String>,
    /// What the user answers when asked.
    pub answer: Value,
}

impl Client {
    pub fn connect(project: &Project, capabilities: Value) -> Self {
        Self::connect_with(project, &[], capabilities)
    }

    pub fn connect_with(project: &Project, flags: &[&str], capabilities: Value) -> Self {
        let mut command = project.ralph_command(&["mcp"]);
        let mut server = command.args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut client = Self { server, lines, last_id: 0, progress: Vec::new(), answer: Value::Null };
        let info = json!({"name": "test", "version": "1"});
        client.request(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": info}),
        );
        client.send(json!({"method": "notifications/initialized"}));
        client
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    /// Sends a request, and returns its id.
    pub fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        loop {
            let message: Value = serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap();
            match message["method"].as_str() {
                Some("elicitation/create") => self.send(json!({"id": message["id"], "result": self.answer})),
                Some(_) => self.progress.extend(message["params"]["message"].as_str().map(str::to_owned)),
                None if message["id"] == id => return message["result"].clone(),
                None => {}
            }
        }
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value, is_error: bool, text: &str) {
        let result =
            self.request("tools/call", json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": 1}}));
        let said = result["content"][0]["text"].as_str().unwrap_or_default();
        assert!(result["isError"] == is_error && said.contains(text), "{text:?} was expected: {result:#}");
    }

    #[track_caller]
    pub fn gets(&mut self, tool: &str, arguments: Value, text: &str) {
        self.call(tool, arguments, false, text);
    }

    #[track_caller]
    pub fn is_refused(&mut self, tool: &str, arguments: Value, text: &str) {
        self.call(tool, arguments, true, text);
    }
}

impl Drop for Client {
    /// Waiting closes the server's input, which ends it.
    fn drop(&mut self) {
        self.server.wait().unwrap();
    }
}
