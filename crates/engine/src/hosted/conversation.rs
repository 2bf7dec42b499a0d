//! One conversation with the user's agent: which loops are its own, and starting and advancing them.

use super::{
    Ask, EndReason, HostEvent, HostedLoop, HostedLoops, HostedSettings, Standing, Turn, host_turn, note, write_whole,
};
use crate::{
    Error, Result,
    calls::Host,
    driver::{Launch, recover},
    git::Repo,
    journal::View,
    loops::{self, Known},
    model::Settings,
};
use ralph_plan::Plan;
use std::path::{Path, PathBuf};

/// Makes a plan of text that has no checklist.
const ONE_ITEM: &str = "\n## Checklist\n\n- [ ] Do all that this file asks for\n";
const CONFIG: &str = "ralph.toml";

/// A loop's settings, and the flags that they were parsed from.
pub struct Options {
    pub settings: Settings,
    pub flags: serde_json::Value,
}

/// Reads flags and `ralph.toml`, which the engine cannot.
pub trait SettingsReader {
    /// The options that a loop has, or would start with if it is only a state file.
    fn options(&self, hosted: &HostedLoop) -> Result<Options>;
    /// A host with the agents that the `ralph.toml` in `folder` defines.
    fn host(&self, folder: &Path, view: View) -> Result<Host>;
}

pub struct Conversation {
    pub repo: Repo,
    pub loops: HostedLoops,
    /// The conversation's id, if the host gives one.
    pub id: Option<String>,
    pub view: View,
    pub reader: Box<dyn SettingsReader>,
}

/// A turn that was taken, and the loop after it.
pub struct TurnTaken {
    pub turn: Turn,
    pub hosted: HostedLoop,
    /// The names of the loops that were paused to make this one the active one.
    pub paused: Vec<String>,
}

impl Conversation {
    pub fn active_checklist(&self) -> Result<Option<HostedLoop>> {
        self.loops.latest(is_active_checklist)
    }

    /// A conversation that has no id gets the latest conditions of any.
    pub fn open_conditions(&self) -> Result<Option<HostedLoop>> {
        self.loops.latest(|it| it.has_open_conditions() && (self.id.is_none() || it.owner() == self.id.as_deref()))
    }

    pub fn active_conditions(&self) -> Result<Option<HostedLoop>> {
        Ok(self.open_conditions()?.filter(HostedLoop::is_active))
    }

    /// The loop that a call means when it names none.
    pub fn active(&self) -> Result<Option<HostedLoop>> {
        Ok(self.active_checklist()?.or(self.active_conditions()?))
    }

    /// Moves a plan that no loop has out of the way of a new loop called `name`, and returns where it went.
    pub fn archive_stray_plan(&self, name: &str) -> Result<Option<PathBuf>> {
        let plan = self.loops.plan_path(name);
        if plan.symlink_metadata().is_err() {
            return Ok(None);
        }
        if loops::list(&self.loops.store)?.iter().any(|known| known.of.name == name && !known.of.archived) {
            return Err(Error::new(format!("there is already a loop called {name}"), "Send another `name`."));
        }
        self.loops.archive_plan(&plan, name).map(Some)
    }

    /// Writes `text` as the plan of a new loop and starts that. The plan is removed again if no loop comes of it.
    pub fn start_with_text(&self, name: &str, text: &str, options: Options) -> Result<TurnTaken> {
        let plan = self.loops.plan_path(name);
        fs_err::create_dir_all(self.loops.folder())?;
        fs_err::write(&plan, if text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") })?;
        let started = self.start(name, &plan, options);
        if started.is_err() && self.loops.find(name)?.is_none() {
            fs_err::remove_file(&plan)?;
        }
        started
    }

    /// Creates a loop that this conversation owns, and returns its first iteration.
    pub fn start(&self, name: &str, plan: &Path, mut options: Options) -> Result<TurnTaken> {
        if plan.starts_with(self.loops.folder()) && !ralph_plan::holds_tasks(plan) {
            fs_err::write(plan, fs_err::read_to_string(plan)? + ONE_ITEM)?;
        }
        Plan::read(plan, None)?;
        options.settings.hosted.get_or_insert_default().owner.clone_from(&self.id);
        let first = self.take_turn(name, plan, None, options, Ask::Look)?;
        first.hosted.known.iter().try_for_each(|known| self.pin_agents(known))?;
        self.pause_others(first)
    }

    /// Makes a loop the host's to work on again. It keeps any `changed` options from now on.
    pub fn resume(&self, hosted: &HostedLoop, changed: Option<Options>) -> Result<TurnTaken> {
        if let Some(known) = &hosted.known {
            if hosted.standing() == Standing::Completed {
                return Err(Error::new(format!("the loop {} is completed", known.of.name), "Start a new one."));
            }
            note(&self.loops.store, known, HostEvent::Resumed)?;
            if changed.is_some() {
                self.pin_agents(known)?;
            }
            if let Some(owner) = self.id.clone() {
                note(&self.loops.store, known, HostEvent::Owned { owner })?;
            }
        }
        let taken = self.advance_with(hosted, changed.map_or_else(|| self.reader.options(hosted), Ok)?, Ask::Look)?;
        if matches!(taken.turn, Turn::Work { .. }) { self.pause_others(taken) } else { Ok(taken) }
    }

    /// Takes a turn under the loop's own settings, so that an edit of `ralph.toml` weakens nothing.
    pub fn advance(&self, hosted: &HostedLoop, ask: Ask) -> Result<TurnTaken> {
        self.advance_with(hosted, self.reader.options(hosted)?, ask)
    }

    pub(super) fn advance_with(&self, hosted: &HostedLoop, mut options: Options, ask: Ask) -> Result<TurnTaken> {
        let (name, plan) = (&hosted.file.name, hosted.plan()?);
        if let Some(known) = &hosted.known {
            options.settings.hosted.clone_from(&known.state.settings().hosted);
            return self.take_turn(name, &plan, Some(known), options, ask);
        }
        // A loop that is only a state file is entered in the journal first, at the iteration that the file names.
        let earlier_iterations = hosted.file.iteration.saturating_sub(1);
        options.settings.hosted = Some(HostedSettings { earlier_iterations, ..HostedSettings::default() });
        let first = self.start(name, &plan, options)?;
        let goes_on = ask != Ask::Look && matches!(first.turn, Turn::Work { .. });
        if goes_on { self.advance(&first.hosted, ask) } else { Ok(first) }
    }

    /// The host is about to stop. Its checklist goes to the gates only with a `promise` that it is complete, and its
    /// `conditions` only after that has held. Returns the turns that were taken, in that order.
    pub fn finish(&self, promise: bool, conditions: Option<HostedLoop>) -> Result<Vec<TurnTaken>> {
        let mut turns = Vec::<TurnTaken>::new();
        for hosted in self.active_checklist()?.filter(|_| promise).into_iter().chain(conditions) {
            if turns.iter().all(|taken| taken.hosted.end_reason() == Some(EndReason::Completed)) {
                turns.push(self.advance(&hosted, Ask::Finish)?);
            }
        }
        Ok(turns)
    }

    fn take_turn(
        &self,
        name: &str,
        plan: &Path,
        known: Option<&Known>,
        options: Options,
        ask: Ask,
    ) -> Result<TurnTaken> {
        recover(&self.repo, &self.loops.env, &self.view)?;
        let pinned = known.map(|known| self.loops.store.loop_dir(&known.of)).filter(|dir| dir.join(CONFIG).exists());
        let host = self.reader.host(pinned.as_ref().unwrap_or(&self.repo.root), self.view.clone())?;
        let (repo, plan, Options { settings, flags }) = (self.repo.clone(), plan.to_owned(), options);
        let (existing, new_name) = (known.map(|known| known.of.clone()), known.is_none().then(|| name.to_owned()));
        let launch = Launch { repo, plan, existing, name: new_name, settings, flags, detached: false };
        let turn = host_turn(launch, &host, ask).map_err(|ending| Error::new(ending.reason, ending.hint))?;
        Ok(TurnTaken { turn, hosted: self.loops.save(name)?, paused: Vec::new() })
    }

    /// Keeps a copy of `ralph.toml` for the agents that it defines, so that the host cannot redefine its own reviewer.
    fn pin_agents(&self, known: &Known) -> Result<()> {
        let text = fs_err::read_to_string(self.repo.root.join(CONFIG)).unwrap_or_default();
        write_whole(&self.loops.store.loop_dir(&known.of).join(CONFIG), &text)
    }

    /// Only one checklist may be active, because `ralph_done` names no loop.
    fn pause_others(&self, mut taken: TurnTaken) -> Result<TurnTaken> {
        for other in self.loops.all()?.into_iter().filter(is_active_checklist) {
            if !taken.hosted.file.conditions && other.file.name != taken.hosted.file.name {
                taken.paused.push(self.loops.pause(other)?.file.name);
            }
        }
        Ok(taken)
    }
}

fn is_active_checklist(hosted: &HostedLoop) -> bool {
    !hosted.file.conditions && hosted.is_active()
}
