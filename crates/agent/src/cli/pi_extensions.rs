//! The extensions that the user has installed for pi.

use super::command_line;
use crate::{Catalog, Tool};
use serde_json::Value;
use std::{fs, path::Path};

impl Catalog {
    /// Those of the project at `root`, then the user's: the files and folders under `extensions/`, and what
    /// `settings.json` lists. Each is named after its file, folder or package.
    pub fn pi_extensions(&self, root: &Path) -> Vec<Tool> {
        let homes = [Some(root.join(".pi")), command_line::folder(&self.env, "PI_CODING_AGENT_DIR", ".pi/agent")];
        let mut tools = Vec::new();
        for home in homes.into_iter().flatten() {
            let found = fs::read_dir(home.join("extensions")).into_iter().flatten().flatten().map(|entry| entry.path());
            let mut sources: Vec<_> = found
                .filter(|path| path.is_dir() || path.extension().is_some_and(|e| e == "ts" || e == "js"))
                .collect();
            sources.sort();
            let settings = fs::read(home.join("settings.json")).unwrap_or_default();
            let settings: Value = serde_json::from_slice(&settings).unwrap_or_default();
            let listed = ["extensions", "packages"].into_iter().flat_map(|key| super::items(&settings[key]));
            for source in listed.filter_map(|item| item.as_str().or(item["source"].as_str())) {
                sources.push(match (source.strip_prefix("~/"), self.env.home()) {
                    (Some(rest), Some(user)) => user.join(rest),
                    _ if source.contains(':') => source.into(),
                    _ => home.join(source),
                });
            }
            tools.extend(sources.into_iter().map(|source| Tool::Extension { name: name_of(&source), source }));
        }
        tools
    }
}

/// `search` for `search.ts`, `npm:@scope/search@1.2` and `https://host/owner/search.git`.
fn name_of(source: &Path) -> String {
    let last = source.file_name().unwrap_or_default().to_string_lossy();
    let name = last.trim_start_matches("npm:").split('@').next().unwrap_or_default();
    [".ts", ".js", ".git"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name).to_owned()
}
