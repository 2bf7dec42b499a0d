//! The tools of an MCP server.

use super::{OUTPUT_LIMIT, Refusal, Tool, Workspace};
use crate::{Server, mcp::Client, text::shorten};
use ralph_exec::Place;
use serde_json::{Value, json};
use std::{cell::RefCell, rc::Rc, time::Duration};

const TIMEOUT: Duration = Duration::from_secs(600);
/// The longest name for a tool that providers take.
const LONGEST_NAME: usize = 64;

struct ServerTool {
    /// `mcp__SERVER__TOOL`, as the coding CLIs and the rules of `settings.json` spell it.
    name: String,
    listed: Value,
    /// The tools of one server share its connection, so the server ends when the last of them is dropped.
    client: Rc<RefCell<Client>>,
}

pub fn tools_of(name: &str, server: &Server, place: &Place) -> Result<Vec<Box<dyn Tool>>, String> {
    let (client, listed) = Client::connect(name, server, place)?;
    let (client, mut tools) = (Rc::new(RefCell::new(client)), Vec::<Box<dyn Tool>>::new());
    for listed in listed {
        let full = format!("mcp__{name}__{}", listed["name"].as_str().unwrap_or_default());
        let mut name = full.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        if name.len() > LONGEST_NAME || tools.iter().any(|tool| tool.name() == name) {
            name.truncate(LONGEST_NAME - 6);
            name += &format!("_{}", tools.len());
        }
        tools.push(Box::new(ServerTool { name, listed, client: client.clone() }));
    }
    Ok(tools)
}

impl Tool for ServerTool {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> &str {
        self.listed["description"].as_str().unwrap_or_default()
    }

    fn schema(&self) -> Value {
        self.listed.get("inputSchema").cloned().unwrap_or_else(|| json!({"type": "object", "properties": {}}))
    }

    fn run(&self, input: &Value, workspace: &Workspace) -> Result<String, Refusal> {
        let covers = |denied: &str| match denied.strip_suffix('*') {
            Some(start) => self.name.starts_with(start),
            None => self.name.strip_prefix(denied).is_some_and(|rest| rest.is_empty() || rest.starts_with("__")),
        };
        if let Some(rule) = workspace.rules.deny.iter().find(|rule| covers(&rule.tool)) {
            return Err(rule.into());
        }
        let timeout = workspace.time_left.map_or(TIMEOUT, |left| left.min(TIMEOUT));
        let result = self.client.borrow_mut().call(self.listed["name"].as_str().unwrap_or_default(), input, timeout);
        result.map(|text| shorten(&text, OUTPUT_LIMIT)).map_err(|why| Refusal::Failed(shorten(&why, OUTPUT_LIMIT)))
    }
}
