//! Tools that are granted by name, to a call that has none otherwise.

use crate::Call;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::PathBuf};

#[derive(Debug, Clone, PartialEq)]
pub enum Tool {
    /// Running commands.
    Shell,
    /// Reading, searching and writing files.
    Files,
    /// Every tool of an MCP server.
    Server { name: String, server: Server },
    /// One of pi's extensions, as its `--extension` takes it.
    Extension { name: String, source: PathBuf },
}

/// An `[mcp.NAME]` table: a server that speaks MCP over stdio.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Server {
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

impl Tool {
    /// As `--tool` spells it.
    pub fn name(&self) -> &str {
        match self {
            Self::Shell => "shell",
            Self::Files => "files",
            Self::Server { name, .. } | Self::Extension { name, .. } => name,
        }
    }

    /// The agents that can take it, for a hint.
    pub fn takers(&self) -> &'static str {
        match self {
            Self::Shell => "a model behind an API, acp:, cmd:, or a coding CLI other than amp",
            Self::Files => "a model behind an API, acp:, cmd:, or a coding CLI other than amp and codex",
            Self::Server { .. } => "a model behind an API, acp:, or a coding CLI other than amp",
            Self::Extension { .. } => "pi",
        }
    }
}

impl Call {
    /// The granted MCP servers, by name.
    pub(crate) fn servers(&self) -> BTreeMap<&str, &Server> {
        let servers = self.tools.iter().filter_map(|tool| match tool {
            Tool::Server { name, server } => Some((name.as_str(), server)),
            _ => None,
        });
        servers.collect()
    }

    /// An agent's own names for the granted built-in tools.
    pub(crate) fn granted<'a>(&self, shell: &[&'a str], files: &[&'a str]) -> Vec<&'a str> {
        let all = [(Tool::Shell, shell), (Tool::Files, files)].into_iter();
        all.filter(|(tool, _)| self.tools.contains(tool)).flat_map(|(_, names)| names).copied().collect()
    }
}
