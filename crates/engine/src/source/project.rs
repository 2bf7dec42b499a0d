//! The files around a plan that shape a run: the prompt, the logs and the agents' settings.

use crate::{
    Error, Result,
    model::Settings,
    prompts,
    workspace::{OwnFiles, Protection},
};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::path::{Path, PathBuf};

const LONGEST_PROMPT: u64 = 1 << 20;

/// Paths are relative to the root, or absolute when outside it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Project {
    /// The static part of every worker's prompt.
    pub instructions: String,
    pub prompt_file: Option<PathBuf>,
    /// The Claude Code settings files whose rules apply.
    pub rule_files: Vec<PathBuf>,
    pub(crate) own: OwnFiles,
    /// Where the agent and the checks start.
    #[serde(default)]
    pub(crate) dir: PathBuf,
    /// What the plan mirrors, if it is not the user's own file.
    source: Option<String>,
}

/// `path` relative to `root` if it is inside, with links resolved as far as it exists. Git's folder is outside.
pub(crate) fn relative(path: &Path, root: &Path) -> PathBuf {
    let path = root.join(path);
    let path = path.canonicalize().unwrap_or(path);
    let inside = path.strip_prefix(root).ok().filter(|inside| !inside.starts_with(".git"));
    inside.map_or_else(|| path.clone(), Path::to_owned)
}

impl Project {
    pub fn find(root: &Path, plan: &Path, settings: &Settings) -> Result<Self> {
        let plan = relative(plan, root);
        // A mirror is in the store, which the agent cannot see, so its logs go to the root.
        let source = settings.task_source();
        let beside = plan.parent().filter(|_| source.is_none()).unwrap_or(Path::new("")).to_owned();
        let named = |folder: &Path, name: &str| {
            let names = fs::read_dir(root.join(folder)).into_iter().flatten().flatten().map(|entry| entry.file_name());
            // The exact spelling wins over another case of it.
            names.filter(|found| found.eq_ignore_ascii_case(name)).max().map(|found| folder.join(found))
        };
        let usual = || {
            [&beside, Path::new("")].into_iter().filter_map(|folder| named(folder, "prompt.md")).find(|p| *p != plan)
        };
        let prompt_file = settings.prompt.clone().or_else(usual).map(|file| relative(&file, root));
        let instructions = prompt_file.as_ref().map(|file| read_prompt(&root.join(file))).transpose()?;

        let mut rule_files = Vec::from([".claude/settings.json", ".claude/settings.local.json"].map(PathBuf::from));
        // Many projects have a settings.json of their own that has nothing to do with agents.
        let loose = beside.join("settings.json");
        let has_rules = |text: String| ["\"permissions\"", "\"sandbox\""].iter().any(|key| text.contains(key));
        if !rule_files.contains(&loose) && fs::read_to_string(root.join(&loose)).is_ok_and(has_rules) {
            rule_files.push(loose);
        }
        rule_files.retain(|file| root.join(file).is_file());

        let activity = named(&beside, "activity.md").unwrap_or_else(|| beside.join("activity.md"));
        if activity == plan {
            return Err(Error::new(
                "the plan is called activity.md, like the log beside it",
                "Give the plan another name.",
            ));
        }
        let mut progress = Vec::from(["progress.txt", "progress.md"].map(|name| beside.join(name)));
        progress.retain(|log| *log != plan);
        let (dir, no_activity_log) = (settings.dir().to_owned(), settings.no_activity_log);
        let settings = ["ralph.toml", "ralph.local.toml"].map(PathBuf::from).into_iter();
        let settings = settings.chain(prompt_file.clone()).chain(rule_files.clone()).collect();
        let own = OwnFiles { plan, activity: relative(&activity, root), no_activity_log, progress, settings };
        Ok(Self {
            instructions: instructions.unwrap_or_else(|| prompts::BUILT_IN.to_owned()),
            prompt_file,
            rule_files,
            own,
            dir,
            source,
        })
    }

    /// What people, prompts and commits call the plan.
    pub(crate) fn plan_name(&self) -> String {
        self.source.clone().unwrap_or_else(|| self.own.plan.to_string_lossy().into_owned())
    }

    pub(crate) fn protection(&self, settings: &Settings) -> Protection {
        Protection {
            files: self.own.settings.clone(),
            prompt_folders: self.own.activity.parent().into_iter().chain([Path::new("")]).map(Path::to_owned).collect(),
            protect: settings.protect.clone(),
            unprotect: settings.unprotect.clone(),
            task_text: String::new(),
            dir: settings.dir().to_owned(),
        }
    }
}

fn read_prompt(file: &Path) -> Result<String> {
    let unreadable = |error: std::io::Error| {
        Error::new(format!("cannot read the prompt: {error}"), "Give --prompt a text file that is saved as UTF-8.")
    };
    let mut bytes = Vec::new();
    fs::File::open(file).and_then(|file| file.take(LONGEST_PROMPT + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > LONGEST_PROMPT {
        return Err(Error::new(
            format!("the prompt {} is over 1 MB", file.display()),
            "Every attempt pays for it: shorten it.",
        ));
    }
    Ok(std::io::read_to_string(&bytes[..]).map_err(unreadable)?.trim_start_matches('\u{feff}').to_owned())
}
