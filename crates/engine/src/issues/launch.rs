//! What comes before a loop on issues: finding it, the login, what earlier loops left to close, and the first mirror.

use super::{
    IssueSettings,
    fetch::Tracker,
    mirror::{Mirror, loops_on},
    report::{Reporter, to_close},
};
use crate::{
    Error, Result,
    calls::Host,
    forge::{Forge, Remote},
    git::Repo,
    journal::{Recorder, Store},
    loops::{Known, Status},
    model::{Board, Ending, Entry, Event, Outcome, State},
    run::Launch,
    text, workspace,
};
use fs_err as fs;
use jiff::Timestamp;
use ralph_exec::Secrets;
use std::path::{Path, PathBuf};

/// Its stem names the loop and its branch.
const MIRROR: &str = "issues.json";
/// In the store, with a folder for each loop.
const MIRRORS: &str = "issues";

/// The loop that running on the issues of `named` carries on with, if there is one, and where its mirror goes.
pub fn find_loop(repo: &Repo, named: &str, name: Option<&str>) -> Result<(PathBuf, Option<Known>)> {
    let store = Store::of(repo);
    let fits = |known: &Known| known.of.checkout == repo.root && name.is_none_or(|name| known.of.name == name);
    if let Some(plan) = loops_on(&store, named)?.into_iter().rfind(fits).and_then(|known| known.of.plan)
        && let Some(known) = crate::run::find_loop(repo, &plan, name)?
    {
        return Ok((plan, Some(known)));
    }
    let folder = text::digest([Timestamp::now().to_string(), std::process::id().to_string()]);
    Ok((store.dir().join(MIRRORS).join(folder).join(MIRROR), None))
}

/// What a run would work on, with nothing written here or on the forge. `own` is the loop that it would carry on.
pub fn look(
    checkout: Option<&Repo>,
    own: Option<&Path>,
    settings: &mut IssueSettings,
    host: &Host,
) -> Result<Mirror, Ending> {
    let forge = connect(checkout, settings, host)?;
    first_mirror(forge, checkout, own.unwrap_or(Path::new(MIRROR)), settings)
}

/// Works through the issues. `None` means that there was none to take, so that no loop was made.
pub fn run(mut launch: Launch, host: &Host) -> Result<Option<Ending>, Ending> {
    if launch.settings.forever {
        let hint = "Leave it out: new issues are taken between tasks, and by the next run.";
        return Err(Error::new("--forever adds tasks to a plan file, and this plan is issues", hint).into());
    }
    let forge = connect(Some(&launch.repo), &mut launch.settings.issues, host)?;
    close_for_earlier_loops(&forge, &mut launch, host)?;
    if launch.existing.is_some() {
        return crate::run::run(launch, host).map(Some);
    }
    let mirror = first_mirror(forge, Some(&launch.repo), &launch.plan, &mut launch.settings.issues)?;
    let Some(plan) = mirror.plan else {
        mirror.left_out.into_iter().for_each(|text| show(host, Event::Notice { text }));
        return Ok(None);
    };
    let (store, path) = (Store::of(&launch.repo), launch.plan.clone());
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    fs::write(&path, plan.text())?;
    let ended = crate::run::run(launch, host);
    let is_used = || Ok::<_, Error>(store.journal()?.loops()?.iter().any(|of| of.plan.as_ref() == Some(&path)));
    if ended.is_err() && is_used().is_ok_and(|used| !used) {
        // Why the loop did not start matters more than a file left in the store.
        remove_mirror(&store, &path).ok();
    }
    ended.map(Some)
}

/// Deletes `plan` if it is a mirror, which is of no use without its loop.
pub(crate) fn remove_mirror(store: &Store, plan: &Path) -> Result<()> {
    match plan.parent().filter(|folder| folder.parent() == Some(&store.dir().join(MIRRORS))) {
        Some(folder) => Ok(workspace::remove(folder)?),
        None => Ok(()),
    }
}

/// Settles which host has the issues, and shows that there is a login that can see them.
fn connect(checkout: Option<&Repo>, settings: &mut IssueSettings, host: &Host) -> Result<Forge, Ending> {
    let named = settings.repo.clone().unwrap_or_default();
    let remote_of = |repo: &Repo| Remote::of(repo, &repo.branch().ok()?.unwrap_or_default(), &host.env).ok();
    let remote = checkout.and_then(remote_of).filter(|remote| remote.repo.eq_ignore_ascii_case(&named));
    (settings.is_remote, settings.host) = (remote.is_some(), remote.and_then(|remote| remote.host));
    let told = host.clone();
    let forge = Forge::new(&host.env, &host.control, settings.host.as_deref(), &named)?
        .telling(move |until, reason| show(&told, Event::WaitStarted { until, reason: reason.to_owned() }));
    forge.repository()?;
    Ok(forge)
}

fn first_mirror(
    forge: Forge,
    checkout: Option<&Repo>,
    path: &Path,
    settings: &mut IssueSettings,
) -> Result<Mirror, Ending> {
    let loops = checkout.map(|repo| loops_on(&Store::of(repo), &forge.repo)).transpose()?.unwrap_or_default();
    let own = loops.iter().find(|known| known.of.plan.as_deref() == Some(path));
    let open = Tracker { forge, settings }.open()?;
    Ok(Mirror::new(path, open, own.map_or(&Board::default(), |own| &own.state.board), &loops, &[])?)
}

/// A finished loop is left behind with its branch, and its commits usually reach the forge only after that.
fn close_for_earlier_loops(forge: &Forge, launch: &mut Launch, host: &Host) -> Result<(), Ending> {
    let (store, secrets) = (Store::of(&launch.repo), Secrets::from_env(&host.env));
    for known in loops_on(&store, &forge.repo)? {
        let is_this = known.of.plan.as_ref() == Some(&launch.plan);
        if is_this || known.status == Status::Running || to_close(&known.state).next().is_none() {
            continue;
        }
        let recorder = Recorder::open(&store, known.of, host.view.clone())?;
        let tracker = Tracker { forge: forge.clone(), settings: &mut launch.settings.issues };
        match (Reporter { tracker, recorder: &recorder, secrets: &secrets }).close_proven() {
            Err(ending) if ending.outcome == Outcome::CannotRun => {
                recorder.warn(format!("An issue of the loop {} stays open: {}", recorder.of.name, ending.reason))?;
            }
            closed => closed?,
        }
    }
    Ok(())
}

/// For what happens before there is a loop to record it.
fn show(host: &Host, event: Event) {
    (host.view)(&Entry::new(event, Timestamp::now()), &State::default());
}
