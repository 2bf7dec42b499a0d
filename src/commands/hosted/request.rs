//! One call from a host, and the flags and settings that the engine's side of it runs with.

use super::checklists::{USUAL_ITEMS, pace};
use crate::{
    config::{Config, Flags},
    host::Here,
    options::RunOptions,
    output, view,
};
use ralph_engine::{
    Entry, Event, Host, Repo, Result, State, Store, View,
    hosted::{Conversation, HostedLoop, HostedLoops, Options, SettingsReader},
};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// The keys of `ralph.toml` that are about a loop with workers of its own.
const NOT_HOSTED: [&str; 7] = ["name", "worktree", "forever", "baseline", "branch", "dry-run", "read-as"];

/// Takes a line about a call that is still under way.
pub type ProgressSink = Arc<dyn Fn(&str) + Send + Sync>;

pub struct HostRequest {
    pub here: Here,
    pub conversation: Conversation,
    pub reader: FlagReader,
    pub progress: ProgressSink,
}

#[derive(Clone)]
pub struct FlagReader {
    here: Here,
    root: PathBuf,
    /// The flags that the host started Ralph with.
    pub given: Flags,
}

impl HostRequest {
    pub fn new(here: &Here, given: Flags, session: Option<String>, progress: ProgressSink) -> Result<Self> {
        let repo = Repo::or_stand_in(&here.dir, &here.env)?;
        let reader = FlagReader { here: here.clone(), root: repo.root.clone(), given };
        let conversation = Conversation {
            loops: HostedLoops { root: repo.root.clone(), store: Store::of(&repo), env: here.env.clone() },
            repo,
            id: session.filter(|session| !session.is_empty()),
            view: view_into(progress.clone()),
            reader: Box::new(reader.clone()),
        };
        Ok(Self { here: here.clone(), conversation, reader, progress })
    }

    /// A request with no flags, whose progress nobody reads.
    pub fn quiet(here: &Here, session: Option<String>) -> Result<Self> {
        Self::new(here, Flags::default(), session, Arc::new(|_| {}))
    }
}

impl FlagReader {
    /// What a new loop starts from: the host's flags, then the project's, and then only-edit.
    pub fn defaults(&self) -> Result<Flags> {
        let project = NOT_HOSTED.into_iter().fold(Config::read(&self.root, &self.here)?.flags, Flags::without);
        let mut usual = Flags::default().with("completion", "only-edit");
        // The host offers its own model for the gates in a variable, because a flag would beat the project's choice.
        if let Some(agent) = self.here.env.get("RALPH_HOST_AGENT") {
            usual = usual.with("agent", agent);
        }
        Ok(self.given.clone().over(project).over(usual))
    }

    pub fn for_new_checklist(&self, pace: Flags) -> Result<Options> {
        options(pace.over(self.defaults()?).over(Flags::default().with("items-per-iteration", USUAL_ITEMS)))
    }

    /// A loop's options with some of its flags changed.
    pub fn changed(&self, hosted: &HostedLoop, changed: Flags) -> Result<Options> {
        let Some(known) = &hosted.known else {
            let file = &hosted.file;
            let pace = pace(Some(file.max_iterations), Some(file.items_per_iteration), Some(file.reflect_every));
            return self.for_new_checklist(changed.over(pace));
        };
        options(changed.over(Flags::stored(&known.state.start.flags)))
    }
}

impl SettingsReader for FlagReader {
    fn options(&self, hosted: &HostedLoop) -> Result<Options> {
        let Some(known) = &hosted.known else { return self.changed(hosted, Flags::default()) };
        let (mut settings, flags) = (known.state.settings().clone(), known.state.start.flags.clone());
        // The stored settings leave out the notifiers, whose addresses are secret.
        settings.notify = Flags::stored(&flags).values("notify").to_vec();
        Ok(Options { settings, flags })
    }

    fn host(&self, folder: &Path, view: View) -> Result<Host> {
        Ok(self.here.host(&Config::read(folder, &self.here)?, view))
    }
}

pub fn options(flags: Flags) -> Result<Options> {
    Ok(Options { settings: flags.parse::<RunOptions>()?.settings(), flags: serde_json::json!(flags) })
}

fn view_into(progress: ProgressSink) -> View {
    Arc::new(move |entry: &Entry, state: &State| match &entry.event {
        // Each turn is a run of its own, which is no news to the host.
        Event::LoopStarted(_) | Event::LoopFinished { .. } => {}
        Event::Warning { text } => progress(&output::clean(&format!("warning: {text}"))),
        _ => {
            let lines = view::lines::of(entry, state).into_iter().map(|(_, line)| output::clean(line.trim()));
            lines.filter(|line| !line.is_empty()).for_each(|line| progress(&line));
        }
    })
}
