//! Running git so that nothing an agent planted runs with it.

mod commits;
mod config_hooks;
mod ignore_rules;
mod index;
mod ledger;
mod objects;
mod patch;
mod plain_files;
pub(crate) mod ref_files;
mod repo;
#[cfg(test)]
pub(crate) mod scratch;
mod settings;
#[cfg(test)]
mod tests;
pub(crate) mod tree;
pub(crate) mod user_settings;

pub(crate) use commits::Commits;
pub(crate) use ignore_rules::IgnoreRules;
pub(crate) use index::{Entry, Index, Record, in_folder};
pub(crate) use ledger::{Ledger, Receipted};
pub(crate) use objects::{Id, Objects, from_hex, hex};
pub(crate) use patch::Patch;
pub(crate) use plain_files::PlainFiles;
pub use repo::Repo;
pub(crate) use repo::{AGENT, IndexLock, UNFINISHED, head_ref};
pub(crate) use settings::Settings;

use crate::{Error, Result, text};
use config_hooks::ConfigHooks;
use ralph_error::DISK_FULL;
use ralph_exec::{Ended, Env, Flow, Job, Output, Place, Stream};
use std::{
    collections::{HashMap, HashSet},
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::Duration,
};

/// No hook or monitor runs, and no setting lets a changed file pass for unchanged.
const SETTINGS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.quotePath=false",
];

/// Variables that point git at another repository, as when Ralph is started from a hook.
pub(crate) const REDIRECTS: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

/// The folders in git's own that an agent may only read.
pub(crate) const GUARDED_FOLDERS: [&str; 2] = ["hooks", "info"];

/// A signing program may wait for a passphrase that never comes.
const TIMEOUT: Duration = Duration::from_mins(10);

#[derive(Clone)]
pub(crate) struct Git {
    /// Looked for once, and not at each call.
    program: PathBuf,
    place: Place,
    hooks: ConfigHooks,
}

impl Git {
    pub fn new(dir: &Path, env: &Env) -> Self {
        let mut env = env.clone();
        REDIRECTS.iter().for_each(|name| env.remove(name));
        for name in ["GIT_NO_REPLACE_OBJECTS", "GIT_LITERAL_PATHSPECS"] {
            env.set(name, "1");
        }
        env.set("GIT_OPTIONAL_LOCKS", "0");
        env.set("GIT_TERMINAL_PROMPT", "0");
        env.set("LANGUAGE", "C");
        user_settings::apply(&mut env);
        env.set(config_hooks::OFF, "false");
        let program = env.which("git", dir).unwrap_or_else(|| "git".into());
        Self { program, place: Place::new(dir, env), hooks: ConfigHooks::default() }
    }

    pub fn with(&self, variable: &str, value: impl AsRef<OsStr>) -> Self {
        let mut git = self.clone();
        git.place.env.set(variable, value.as_ref());
        git
    }

    /// Git for the submodule that is checked out at `dir`.
    pub fn in_submodule(&self, dir: &Path) -> Self {
        let mut git = self.with("GIT_DIR", dir.join(".git")).with("GIT_WORK_TREE", dir);
        git.place.env.remove("GIT_COMMON_DIR");
        git
    }

    /// Git that reads the user's settings from the copy that `env` names.
    pub fn with_settings_of(&self, env: &Env) -> Self {
        let mut git = self.clone();
        env.get(user_settings::VARIABLE).into_iter().for_each(|copy| git.place.env.set(user_settings::VARIABLE, copy));
        user_settings::apply(&mut git.place.env);
        git
    }

    pub fn feed(&self, args: &[&str], input: impl Into<Vec<u8>>) -> Result<Vec<u8>> {
        let mut job = self.job(args);
        job.stdin = input.into();
        let output = job.output()?;
        if output.ended.success() { Ok(output.stdout) } else { Err(explain(args, &output)) }
    }

    pub fn bytes(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.feed(args, [])
    }

    /// The output without its last newline.
    pub fn text(&self, args: &[&str]) -> Result<String> {
        self.bytes(args).map(|bytes| line(&bytes))
    }

    /// For questions that git answers with a failure: `None` is no.
    pub fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.job(args).output()?;
        Ok(output.ended.success().then(|| line(&output.stdout)))
    }

    /// The output, or `None` as soon as it passes `limit` bytes.
    pub fn at_most(&self, limit: usize, args: &[&str]) -> Result<Option<String>> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let ended = self.job(args).run(&mut |stream, bytes| {
            (if stream == Stream::Stdout { &mut stdout } else { &mut stderr }).extend_from_slice(bytes);
            if stdout.len() > limit { Flow::Abort } else { Flow::Continue }
        })?;
        if stdout.len() > limit {
            return Ok(None);
        }
        if ended.success() { Ok(Some(line(&stdout))) } else { Err(explain(args, &Output { ended, stdout, stderr })) }
    }

    /// For a merge, which exits with 1 when it leaves conflicts.
    pub fn despite_conflicts(&self, args: &[&str]) -> Result<Vec<u8>> {
        let output = self.job(args).output()?;
        let merged = matches!(output.ended, Ended::Exited(0 | 1)) && !output.stdout.is_empty();
        if merged { Ok(output.stdout) } else { Err(explain(args, &output)) }
    }

    /// Git whose calls to a remote end when the run at `place` is interrupted, or is found to have crashed.
    pub fn attended(&self, place: &Place) -> Self {
        let place = Place { cancel: place.cancel.clone(), ledger: place.ledger.clone(), ..self.place.clone() };
        Self { place, ..self.clone() }
    }

    /// For a command that talks to a remote.
    pub fn reach(&self, args: &[&str]) -> Result<String> {
        const LONGEST_ANSWER: usize = 1 << 20;
        self.at_most(LONGEST_ANSWER, args).map(Option::unwrap_or_default).map_err(|error| {
            Error::new(
                self.place.secrets.mask(&error.cause),
                "Check that git can fetch from and push to the remote without asking for a password, then run again.",
            )
        })
    }

    /// The id and the size of each of these objects that is a blob, once each.
    pub fn blob_sizes<'a>(&self, ids: impl Iterator<Item = &'a str>) -> Result<Vec<(String, usize)>> {
        let mut seen = HashSet::new();
        let input: String = ids.filter(|id| seen.insert(*id)).map(|id| format!("{id}\n")).collect();
        let answers = line(&self.feed(&["cat-file", "--buffer", "--batch-check"], input)?);
        let blob = |answer: &str| {
            let (id, size) = answer.split_once(" blob ")?;
            Some((id.to_owned(), size.parse().ok()?))
        };
        Ok(answers.lines().filter_map(blob).collect())
    }

    /// The content of some of the blobs that [`Self::blob_sizes`] gave, by id.
    pub fn blobs(&self, wanted: &[(String, usize)]) -> Result<HashMap<String, Vec<u8>>> {
        let input: String = wanted.iter().map(|(id, _)| format!("{id}\n")).collect();
        let output = self.feed(&["cat-file", "--buffer", "--batch=%(objectname)"], input)?;
        let (mut blobs, mut at) = (HashMap::new(), 0);
        for (id, size) in wanted {
            let start = at + id.len() + 1;
            blobs.extend(output.get(start..start + size).map(|bytes| (id.clone(), bytes.to_vec())));
            at = start + size + 1;
        }
        Ok(blobs)
    }

    /// The paths in the index.
    pub fn tracked_files(&self) -> Result<Vec<PathBuf>> {
        Ok(fields(&self.bytes(&["ls-files", "-z"])?).map(path).collect())
    }

    /// The paths of the submodules in the index.
    pub fn submodules(&self) -> Result<Vec<PathBuf>> {
        let listing = self.bytes(&["ls-files", "--stage", "-z"])?;
        let links = fields(&listing).filter(|entry| entry.starts_with(b"160000"));
        Ok(links.filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1)).map(path).collect())
    }

    /// Whether the config defines a hook for this event.
    pub fn has_config_hook(&self, event: &str) -> bool {
        self.hooks.list(self).iter().any(|(_, of)| of == event)
    }

    fn job(&self, args: &[&str]) -> Job {
        let hooks = self.hooks.turned_off(self, args);
        let settings = SETTINGS.iter().flat_map(|setting| ["-c", setting]).chain(hooks.iter().map(String::as_str));
        let mut job = Job::new(&self.program, settings.chain(args.iter().copied()), &self.place);
        job.timeout = Some(TIMEOUT);
        job
    }
}

pub(crate) fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end_matches('\n').to_owned()
}

/// The fields of output that was asked for with `-z`.
pub(crate) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

pub(crate) fn path(bytes: &[u8]) -> PathBuf {
    PathBuf::from(OsStr::from_bytes(bytes))
}

/// Paths as input for `-z --stdin`.
pub(crate) fn path_list<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.as_os_str().as_bytes().iter().copied().chain([0])).collect()
}

fn explain(args: &[&str], output: &Output) -> Error {
    let said = text::one_line(&String::from_utf8_lossy(&output.stderr), 1000);
    let hint = if ["No space left", "quota exceeded", "Out of diskspace"].iter().any(|words| said.contains(words)) {
        DISK_FULL
    } else if said.contains(".lock") {
        "If no git command is running, that lock is stale: delete it and run again."
    } else {
        "Mend what git reports and run again."
    };
    let command = args.iter().step_by(2).find(|word| **word != "-c").unwrap_or(&"");
    Error::new(format!("`git {command}` {}: {said}", output.ended), hint)
}
