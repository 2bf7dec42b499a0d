//! Answers an agent that asks whether it may use a tool, with no person there.

use crate::{Access, Call, Rules, Tool, rules::Rule};
use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, SelectedPermissionOutcome, ToolCall,
    ToolCallContent, ToolKind,
};

/// Why the tool call is refused, if it is.
pub fn objection(tool: &ToolCall, call: &Call, rules: &Rules) -> Option<String> {
    let (has, is_granted) = (|access| call.access >= access, |tool| call.tools.contains(&tool));
    let is_allowed = match tool.kind {
        ToolKind::Think => true,
        ToolKind::Read | ToolKind::Search => has(Access::Read) || is_granted(Tool::Files),
        ToolKind::Execute => has(Access::Run) || is_granted(Tool::Shell),
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => has(Access::Write) || is_granted(Tool::Files),
        // The protocol has no kind for an MCP server's tools, but each agent names the server.
        ToolKind::Other if call.servers().keys().any(|server| is_served_by(tool, server)) => true,
        _ => has(Access::Write),
    };
    if !is_allowed {
        return Some(format!("a {}'s call has no such tool", call.role));
    }
    denying_rule(tool, call, rules).map(|rule| format!("the rule {} denies it", rule.written))
}

/// As in `mcp__SERVER__tool`, `SERVER_tool` or `tool (SERVER MCP Server)`.
fn is_served_by(tool: &ToolCall, server: &str) -> bool {
    tool.name.iter().chain([&tool.title]).any(|name| {
        let rest = name.trim_start_matches("mcp__").trim_start_matches("mcp.").strip_prefix(server);
        rest.is_some_and(|rest| rest.starts_with(['_', '.', '/'])) || name.contains(&format!("({server} MCP Server)"))
    })
}

fn denying_rule<'a>(tool: &ToolCall, call: &Call, rules: &'a Rules) -> Option<&'a Rule> {
    let about: fn(&Rule) -> bool = match tool.kind {
        ToolKind::Execute => {
            let command = tool.raw_input.as_ref().and_then(|input| input["command"].as_str());
            return rules.rule_for_command(command.unwrap_or(&tool.title), &call.place.dir);
        }
        ToolKind::Read | ToolKind::Search => Rule::is_about_reads,
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => Rule::is_about_edits,
        _ => return None,
    };
    let changed = tool.content.iter().filter_map(|content| match content {
        ToolCallContent::Diff(diff) => Some(&diff.path),
        _ => None,
    });
    let denied = rules.paths(about, &call.place.dir);
    tool.locations.iter().map(|location| &location.path).chain(changed).find_map(|path| denied.rule_for(path))
}

/// An answer for this once is preferred, because an agent may save a lasting one in the user's settings.
pub fn choose(options: &[PermissionOption], allow: bool) -> RequestPermissionOutcome {
    use PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways, RejectOnce};
    let kinds = if allow { [AllowOnce, AllowAlways] } else { [RejectOnce, RejectAlways] };
    match kinds.iter().find_map(|kind| options.iter().find(|option| option.kind == *kind)) {
        Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone())),
        None => RequestPermissionOutcome::Cancelled,
    }
}
