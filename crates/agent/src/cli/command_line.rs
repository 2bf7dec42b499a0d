//! A CLI's command line while it is put together.

use crate::{Call, Rules, providers};
use ralph_exec::{Env, Job};
use std::{ffi::OsStr, io, path::PathBuf};
use tempfile::TempDir;

/// The variables that the CLIs set for their children. A CLI that finds its own refuses to start, or joins its parent's
/// session.
const NESTING_MARKERS: &str = "CLAUDECODE CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_SESSION_ID CLAUDE_CODE_CHILD_SESSION \
    CLAUDE_CODE_SSE_PORT CODEX_SANDBOX CODEX_SANDBOX_NETWORK_DISABLED CODEX_THREAD_ID GEMINI_CLI \
    GEMINI_CLI_NO_RELAUNCH OPENCODE OPENCODE_PID PI_CODING_AGENT PI_SESSION_ID PI_SESSION_FILE \
    AMP_THREAD_ID AMP_CURRENT_THREAD_ID";

/// Where the subscriptions that pi and opencode can log in to are served.
pub const LOGIN_HOSTS: &str = "api.anthropic.com platform.claude.com api.openai.com auth.openai.com chatgpt.com \
    generativelanguage.googleapis.com openrouter.ai *.githubcopilot.com";

pub struct CommandLine<'a> {
    pub job: Job,
    pub call: &'a Call,
    pub model: Option<&'a str>,
    pub rules: &'a Rules,
    /// A named agent's own arguments.
    pub extra: &'a [String],
    /// What the CLI should hold itself to, by its own prices.
    pub max_cost: Option<f64>,
    /// Lives as long as the call.
    files: Option<TempDir>,
}

impl<'a> CommandLine<'a> {
    pub fn new(job: Job, call: &'a Call, model: Option<&'a str>, rules: &'a Rules, extra: &'a [String]) -> Self {
        Self { job, call, model, rules, extra, max_cost: call.max_cost, files: None }
    }

    pub fn args(&mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        self.job.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
    }

    /// Adds fixed arguments, given with spaces between them.
    pub fn flags(&mut self, flags: &'static str) {
        self.args(flags.split(' '));
    }

    pub fn model_as(&mut self, flag: &str) {
        self.args(self.model.into_iter().flat_map(|model| [flag, model]));
    }

    /// Adds `flag` with the path of a file that holds `content`.
    pub fn file(&mut self, flag: &str, name: &str, content: &str) -> io::Result<()> {
        let path = self.write(name, content)?;
        self.args([flag.as_ref(), path.as_os_str()]);
        Ok(())
    }

    /// The path of a new file that holds `content`.
    pub fn write(&mut self, name: &str, content: &str) -> io::Result<PathBuf> {
        let folder = self.files.take().map_or_else(|| TempDir::with_prefix("ralph-"), Ok)?;
        let folder = self.files.insert(folder).path();
        std::fs::write(folder.join(name), content)?;
        // The sandbox has a temporary folder of its own, and would not see this one.
        self.job.needs.write.push(folder.to_owned());
        Ok(folder.join(name))
    }

    /// Whether Ralph's sandbox is on. A CLI's own sandbox may fail to start inside it.
    pub fn is_sandboxed(&self) -> bool {
        self.call.place.sandbox.is_some()
    }
}

/// Keeps `path` read-only for this job, if it has a sandbox.
pub fn seal(job: &mut Job, path: PathBuf) {
    job.place.sandbox = job.place.sandbox.take().map(|sandbox| sandbox.with_read_only(path));
}

pub fn remove_nesting_markers(env: &mut Env) {
    NESTING_MARKERS.split(' ').for_each(|name| env.remove(name));
}

/// The folder that `variable` names, else `default` in the home folder.
pub fn folder(env: &Env, variable: &str, default: &str) -> Option<PathBuf> {
    env.get(variable).map(PathBuf::from).or_else(|| Some(env.home()?.join(default)))
}

/// Where macOS keeps logins. The program that renews one writes there itself.
pub fn keychains(env: &Env) -> Option<PathBuf> {
    Some(env.home()?.join("Library/Keychains")).filter(|folder| folder.exists())
}

/// A program's folders under the four XDG ones.
pub fn xdg_folders(env: &Env, program: &str) -> Vec<PathBuf> {
    [
        ("XDG_CONFIG_HOME", ".config"),
        ("XDG_DATA_HOME", ".local/share"),
        ("XDG_STATE_HOME", ".local/state"),
        ("XDG_CACHE_HOME", ".cache"),
    ]
    .into_iter()
    .filter_map(|(variable, default)| Some(folder(env, variable, default)?.join(program)))
    .collect()
}

/// The `usual` hosts, and those that the `overrides` variables name.
pub fn hosts(env: &Env, usual: &str, overrides: &[&str]) -> Vec<String> {
    let overridden = overrides.iter().filter_map(|variable| env.get(variable)).map(providers::host);
    words(usual).into_iter().chain(overridden).collect()
}

pub fn words(list: &str) -> Vec<String> {
    list.split(' ').map(String::from).collect()
}
