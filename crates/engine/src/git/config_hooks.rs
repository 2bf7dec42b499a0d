//! The hooks that git's config defines, as it can from version 2.54. `core.hooksPath` does not turn them off.

use super::{Git, fields, line};
use std::sync::{Arc, OnceLock};

/// Holds "false". Unlike `-c`, an option that reads its value from a variable takes a hook with any name.
pub(super) const OFF: &str = "RALPH_GIT_FALSE";

/// These commands set off no hook, so a process that runs only them need not look for any.
const QUIET: [&str; 9] =
    ["cat-file", "config", "for-each-ref", "log", "ls-files", "ls-tree", "merge-base", "rev-list", "rev-parse"];

/// Each hook's name and event. They are listed once for a [`Git`] and its clones.
#[derive(Clone, Default)]
pub(super) struct ConfigHooks(Arc<OnceLock<Vec<(String, String)>>>);

impl ConfigHooks {
    pub fn list(&self, git: &Git) -> &[(String, String)] {
        self.0.get_or_init(|| {
            // Git fails when there is none.
            let listing = git.bytes(&["config", "-z", "--get-regexp", r"^hook\..+\.event$"]).unwrap_or_default();
            let hook = |setting: &[u8]| {
                let setting = line(setting);
                let (key, event) = setting.split_once('\n')?;
                Some((key.strip_prefix("hook.")?.strip_suffix(".event")?.to_owned(), event.to_owned()))
            };
            fields(&listing).filter_map(hook).collect()
        })
    }

    /// The options that turn them off for this command. Version 2.54 can do so only by name.
    pub fn turned_off(&self, git: &Git, args: &[&str]) -> Vec<String> {
        if args.first().is_some_and(|command| QUIET.contains(command)) {
            return Vec::new();
        }
        self.list(git).iter().map(|(name, _)| format!("--config-env=hook.{name}.enabled={OFF}")).collect()
    }
}
