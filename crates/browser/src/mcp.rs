//! The browser as an MCP server with one tool.

use crate::{GUIDE, ask};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
        ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
};
use serde_json::json;
use std::{io, path::PathBuf};

const TOOL: &str = "steps";

struct Server {
    socket: PathBuf,
}

/// Speaks MCP on the standard streams until the client leaves, and passes its steps to the session behind `socket`.
pub fn serve_mcp(socket: PathBuf) -> io::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
        let running = Server { socket }.serve(rmcp::transport::stdio()).await.map_err(io::Error::other)?;
        running.waiting().await.map(drop).map_err(io::Error::other)
    })
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let about =
            format!("Tries the project's web app in a real browser. The page stays open between calls.\n\n{GUIDE}");
        let steps = json!({"type": "string", "description": r#"Such as: open /; click "Add"; read; errors"#});
        let schema = json!({"type": "object", "properties": {"steps": steps}, "required": ["steps"]});
        Ok(ListToolsResult::with_all_items(vec![Tool::new(TOOL, about, rmcp::model::object(schema))]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let steps = request.arguments.as_ref().and_then(|arguments| arguments.get("steps")?.as_str());
        let Some(steps) = steps.filter(|_| request.name == TOOL).map(str::to_owned) else {
            return Err(ErrorData::invalid_params("the one tool is `steps`, and it takes the text `steps`", None));
        };
        let socket = self.socket.clone();
        let reply = tokio::task::spawn_blocking(move || ask(&socket, &steps)).await;
        Ok(match reply.map_err(|error| ErrorData::internal_error(error.to_string(), None))? {
            Ok(said) => CallToolResult::success(vec![ContentBlock::text(said)]),
            Err(failure) => CallToolResult::error(vec![ContentBlock::text(failure.to_string())]),
        }
        .into())
    }
}
