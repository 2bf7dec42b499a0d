//! Which file `ralph plan` writes, and what it may do to it. All of this is settled before anything is spent.

use super::{
    init::{self, is_starter},
    plan::Arguments,
};
use crate::{host::Here, output};
use ralph_engine::{
    Error, Held, Result,
    loops::{Known, Status},
    planning::{self, Work},
    run, text,
};
use std::path::{Path, PathBuf};

pub struct Target {
    pub path: PathBuf,
    /// What the file held when the planner began, if there was one.
    before: Option<Vec<u8>>,
    /// The loop that has run this plan.
    pub known: Option<Known>,
}

impl Target {
    pub fn choose(here: &Here, root: &Path, arguments: &Arguments, spec: Option<&Path>) -> Result<Self> {
        let is_spec = |path: &Path| spec.is_some_and(|spec| path.canonicalize().ok() == spec.canonicalize().ok());
        let adds = arguments.extend || arguments.split.is_some();
        let found =
            [&here.dir, root].map(|dir| Vec::from_iter(init::plans_in(dir).into_iter().filter(|p| !is_spec(p))));
        let found = found.into_iter().find(|plans| !plans.is_empty()).unwrap_or_default();
        let path = match (&arguments.output, &found[..]) {
            (Some(named), _) => here.dir.join(named),
            (None, [only]) => only.clone(),
            (None, []) if adds => return Err(Error::new("there is no plan here", "Name it with --plan FILE.")),
            (None, []) => {
                let free = ["prd.md", "prd.json"].map(|name| root.join(name)).into_iter().find(|path| !path.exists());
                free.ok_or_else(|| Error::new("prd.md and prd.json are taken", "Name a new file with --output FILE."))?
            }
            (None, plans) => {
                let plans = text::some_of(plans.iter().map(|plan| here.show(plan)));
                let hint = "Name the one you mean with --plan FILE, or a new one with --output FILE.";
                return Err(Error::new(format!("there are several plans: {plans}"), hint));
            }
        };
        let shown = here.show(&path);
        if is_spec(&path) {
            return Err(Error::new(format!("{shown} is the specification itself"), "Give the plan a file of its own."));
        }
        let before = read(&path)?;
        if before.as_ref().is_some_and(|bytes| !is_starter(&String::from_utf8_lossy(bytes)))
            && !adds
            && !arguments.force
        {
            return Err(Error::new(
                format!("{shown} exists already"),
                "Add to it with --extend, write another plan with --output FILE, or replace it with --force.",
            ));
        }
        Ok(Self { known: idle_loop(here, &path)?, path, before })
    }

    pub fn work(&self, here: &Here, arguments: &Arguments, hints: ralph_plan::Hints) -> Result<Work> {
        let plan = || hints.read(Path::new(&here.show(&self.path)));
        let Some(id) = &arguments.split else {
            return Ok(if arguments.extend { Work::Extend(plan()?) } else { Work::New });
        };
        let plan = plan()?;
        let task = plan.tasks.iter().find(|task| task.id == *id && task.status == ralph_plan::Status::Open);
        let unknown = || Error::new(format!("the plan has no open task {id}"), "`ralph tasks` lists the ids.");
        let task = Box::new(task.ok_or_else(unknown)?.clone());
        Ok(Work::Split { why: self.why_blocked(id), plan, task })
    }

    /// Why the loop gave a task up, with the output of the gate that last refused it.
    pub fn why_blocked(&self, id: &str) -> Option<String> {
        let card = self.known.as_ref()?.state.board.card(id)?;
        let Some(Held::Blocked { reason, .. }) = &card.held else { return None };
        Some(format!("{reason}\n{}", card.last_failure.as_ref().map_or("", |(_, failure)| &failure.detail)))
    }

    /// Writes the plan. If that cannot be done, or would undo an edit made meanwhile, it is kept elsewhere.
    pub fn save(&self, here: &Here, text: &str) -> Result<()> {
        let extension = self.path.extension().unwrap_or_default().to_string_lossy();
        let write = || {
            idle_loop(here, &self.path)?;
            if read(&self.path)? != self.before {
                return Err(Error::new(format!("{} changed while the planner worked", here.show(&self.path)), ""));
            }
            let Some(before) = self.before.as_deref().map(String::from_utf8_lossy) else {
                self.path.parent().map_or(Ok(()), fs_err::create_dir_all)?;
                return Ok(init::create(&self.path, text)?);
            };
            if !is_starter(&before) {
                let kept = planning::keep(&before, &extension, &here.env)?;
                output::tell(output::Tone::Faint, &format!("The plan as it was is kept in {}", kept.display()));
            }
            // The plan is written in place, so that the file keeps its mode and links.
            Ok(fs_err::write(&self.path, text)?)
        };
        write().map_err(|error| match planning::keep(text, &extension, &here.env) {
            Ok(kept) => Error::new(error.cause, format!("The planner's version is in {}", kept.display())),
            Err(_) => error,
        })
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    Ok(path.symlink_metadata().is_ok().then(|| fs_err::read(path)).transpose()?)
}

/// The plan of a running loop cannot be rewritten, because the loop would put back the version that it pinned.
fn idle_loop(here: &Here, plan: &Path) -> Result<Option<Known>> {
    let Some(repo) = here.repo()? else { return Ok(None) };
    match run::find_loop(&repo, plan, None)? {
        Some(Known { of, status: Status::Running, .. }) => Err(Error::new(
            format!("the loop {} is running this plan", of.name),
            format!("Give it a task with `ralph add`, or first `ralph stop {}`.", output::quoted(&of.name)),
        )),
        known => Ok(known),
    }
}
