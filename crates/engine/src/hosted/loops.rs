//! The hosted loops of a checkout, each with its plan and its state file in Ralph's folder.

use super::{
    FOLDER, HostEvent, HostedLoop, note,
    state_file::{SUFFIX, Standing, StateFile},
    write_whole,
};
use crate::{
    Error, Result,
    journal::Store,
    loops::{self, Known, Status},
    model::State,
    text,
};
use ralph_exec::{Env, Secrets};
use std::path::{Path, PathBuf};

/// How a plan's line about its unproven items starts.
const UNPROVEN: &str = "> Unproven, since no gate could check them: ";

pub struct HostedLoops {
    pub root: PathBuf,
    pub store: Store,
    pub env: Env,
}

impl HostedLoops {
    /// Oldest first, after those that are only a state file.
    pub fn all(&self) -> Result<Vec<HostedLoop>> {
        let mut known = loops::list(&self.store)?;
        known.retain(|known| !known.of.archived);
        let mut all = self.files_in(&self.folder());
        // A state file does not hold the conditions themselves, so they cannot be carried on from one.
        all.retain(|found| !found.file.conditions && known.iter().all(|known| known.of.name != found.file.name));
        known.retain(|known| known.of.checkout == self.root && known.state.settings().hosted.is_some());
        Ok(all.into_iter().chain(known.into_iter().map(HostedLoop::of)).collect())
    }

    pub fn latest(&self, fits: impl Fn(&HostedLoop) -> bool) -> Result<Option<HostedLoop>> {
        Ok(self.all()?.into_iter().rfind(fits))
    }

    pub fn find(&self, name: &str) -> Result<Option<HostedLoop>> {
        self.latest(|hosted| hosted.file.name == name)
    }

    /// The loop that one of Ralph's own commands means by `name`, if that is a hosted one.
    pub fn pick(&self, name: Option<&str>, fits: impl Fn(&Known) -> bool) -> Result<Option<HostedLoop>> {
        match loops::pick(&self.store, name, fits) {
            Ok(known) if !known.of.archived => {
                Ok(known.state.settings().hosted.is_some().then(|| HostedLoop::of(known)))
            }
            _ => Ok(self.only_files()?.into_iter().find(|found| Some(&*found.file.name) == name)),
        }
    }

    /// The state files that have no loop in the journal.
    pub fn only_files(&self) -> Result<Vec<HostedLoop>> {
        let all = if self.folder().is_dir() { self.all()? } else { Vec::new() };
        Ok(all.into_iter().filter(|hosted| hosted.known.is_none()).collect())
    }

    pub fn archived(&self) -> Vec<HostedLoop> {
        self.files_in(&self.archive_folder())
    }

    /// What is wrong with the state files that cannot be read.
    pub fn unreadable(&self) -> Vec<Error> {
        StateFile::names(&self.folder()).iter().filter_map(|name| StateFile::read(&self.folder(), name).err()).collect()
    }

    fn files_in(&self, folder: &Path) -> Vec<HostedLoop> {
        let files = StateFile::names(folder).into_iter().filter_map(|name| StateFile::read(folder, &name).ok());
        let mut found: Vec<_> = files.map(|file| HostedLoop { root: self.root.clone(), file, known: None }).collect();
        found.sort_by(|a, b| a.file.started_at.cmp(&b.file.started_at));
        found
    }

    /// Brings a loop's state file and plan up to date with the journal, and returns the loop.
    pub(super) fn save(&self, name: &str) -> Result<HostedLoop> {
        let hosted = HostedLoop::of(loops::pick(&self.store, Some(name), |_| true)?);
        hosted.file.write(&hosted.root.join(FOLDER))?;
        if let (Some(plan), Some(known)) = (hosted.own_plan(), &hosted.known) {
            self.mark_unproven(&plan, &known.state)?;
        }
        Ok(hosted)
    }

    /// Keeps a line at the end of the plan that names the unproven items, since their ticks look like any other.
    fn mark_unproven(&self, plan: &Path, state: &State) -> Result<()> {
        let secrets = Secrets::from_env(&self.env);
        let titles: Vec<_> =
            super::unproven(state).map(|it| text::one_line(&secrets.mask(&it.task.title), 60)).collect();
        let (old, line) = (fs_err::read_to_string(plan)?, format!("{UNPROVEN}{}\n", titles.join("; ")));
        let is_current = if titles.is_empty() { !old.contains(UNPROVEN) } else { old.contains(&line) };
        if is_current || plan.extension().is_none_or(|kind| kind != "md") {
            return Ok(());
        }
        let rest: String = old.split_inclusive('\n').filter(|line| !line.starts_with(UNPROVEN)).collect();
        let last = if titles.is_empty() { String::new() } else { format!("\n{line}") };
        write_whole(plan, &format!("{}\n{last}", rest.trim_end()))
    }

    pub fn pause(&self, mut hosted: HostedLoop) -> Result<HostedLoop> {
        let Some(known) = &hosted.known else {
            hosted.file.set_standing(Standing::Paused);
            return hosted.file.write(&self.folder()).map(|()| hosted);
        };
        if known.status == Status::Running {
            loops::stop(&self.store, known, true)?;
        }
        note(&self.store, known, HostEvent::Paused)?;
        self.save(&hosted.file.name)
    }

    /// Deletes a loop's state. Its plan stays.
    pub fn cancel(&self, hosted: &HostedLoop) -> Result<()> {
        hosted.known.iter().try_for_each(|known| loops::cancel(&self.store, known, &self.env))?;
        hosted.remove_state_file()
    }

    pub fn archive(&self, hosted: &HostedLoop) -> Result<()> {
        hosted.known.iter().try_for_each(|known| loops::archive(&self.store, known, &self.env))?;
        // The loop may belong to another worktree of the repository, whose archive is its own.
        let home = Self { root: hosted.root.clone(), store: self.store.clone(), env: self.env.clone() };
        let mut file = StateFile { name: home.free_in_archive(&hosted.file.name), ..hosted.file.clone() };
        if let Some(plan) = hosted.own_plan() {
            let moved = home.archive_plan(&plan, &file.name)?;
            moved.strip_prefix(&home.root).unwrap_or(&moved).clone_into(&mut file.task_file);
        }
        if hosted.is_active() {
            file.set_standing(Standing::Paused);
        }
        file.write(&home.archive_folder())?;
        hosted.remove_state_file()
    }

    /// Moves a plan to the archive, and returns its new path.
    pub(super) fn archive_plan(&self, plan: &Path, name: &str) -> Result<PathBuf> {
        let to = self.archive_folder().join(format!("{}.md", self.free_in_archive(name)));
        fs_err::create_dir_all(self.archive_folder())?;
        fs_err::rename(plan, &to)?;
        Ok(to)
    }

    fn free_in_archive(&self, name: &str) -> String {
        let exists = |name: &str, end| self.archive_folder().join(format!("{name}{end}")).exists();
        text::free_name(name, |name| exists(name, ".md") || exists(name, SUFFIX))
    }

    /// Deletes the completed loops, and with `task_files` their plans in Ralph's folder. Returns their names.
    pub fn clean(&self, task_files: bool) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for hosted in self.all()?.into_iter().filter(|hosted| hosted.standing() == Standing::Completed) {
            self.cancel(&hosted)?;
            hosted.own_plan().filter(|_| task_files).map(fs_err::remove_file).transpose()?;
            names.push(hosted.file.name);
        }
        Ok(names)
    }

    /// Deletes every loop, and Ralph's folder with all that is in it.
    pub fn nuke(&self) -> Result<()> {
        self.all()?.iter().try_for_each(|hosted| self.cancel(hosted))?;
        if self.folder().exists() { Ok(fs_err::remove_dir_all(self.folder())?) } else { Ok(()) }
    }

    /// Deletes every state file, since one that is left would bring its loop back.
    pub fn remove_state_files(&self) -> Result<()> {
        for folder in [self.folder(), self.archive_folder()] {
            StateFile::names(&folder).iter().try_for_each(|name| StateFile::remove(&folder, name))?;
        }
        Ok(())
    }

    pub fn plan_path(&self, name: &str) -> PathBuf {
        self.folder().join(format!("{name}.md"))
    }

    pub(super) fn folder(&self) -> PathBuf {
        self.root.join(FOLDER)
    }

    fn archive_folder(&self) -> PathBuf {
        self.folder().join("archive")
    }
}
