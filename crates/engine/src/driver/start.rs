//! Before anything is spent: every problem that can be found while the user is still at the keyboard.

use super::{Driver, Launch, banner, baseline};
use crate::{
    Error, Result,
    calls::{
        Host, Session, browser, redirect,
        sandbox::{self, Confinement},
        scratch,
    },
    delivery,
    executor::{self, Checkout, Site},
    forge,
    gates::{detect, hidden, integrity, measure},
    git::{Repo, user_settings},
    journal::{Recorder, Store},
    land::{self, revision::RevisionLander},
    loops::{self, Seen, SideBranch},
    model::{Carried, Completion, Ending, Event, Settings, Start},
    source::{Project, ReportBack, TaskSource, claims, relative},
    text,
    workspace::{self, Workspace},
};
use ralph_agent::{Catalog, Rules};
use ralph_exec::{Place, Policy};
use ralph_plan::Task;
use std::{path::PathBuf, sync::Arc};

pub(super) fn start(
    mut launch: Launch,
    host: &Host,
    mut source: Option<Box<dyn TaskSource>>,
) -> Result<Driver, Ending> {
    check_completion(&launch)?;
    if launch.repo.stand_in {
        launch.repo.make_stand_in(&host.env)?;
    }
    let store = Store::of(&launch.repo);
    let is_new = launch.existing.is_none();
    if is_new {
        // The commonest mistake is found before there is any state to clean up.
        launch.settings.plan_hints().read(&launch.plan)?;
    }
    let recorder = loops::open(&store, launch.existing.take(), &host.view, || {
        let stem = text::slug(&launch.plan.file_stem().unwrap_or_default().to_string_lossy());
        let plan = relative(&launch.plan, &launch.repo.root);
        loops::create(&store, launch.name.as_deref(), &stem, &launch.repo.root, Some(&plan), &host.env)
    })?;
    Workspace::recover(&recorder, &host.env, true)?;
    executor::recover(&recorder, &host.env)?;
    RevisionLander::recover(&recorder, &launch.repo, &host.env)?;
    // What a run that crashed could not say.
    user_settings::take_warning(&recorder.dir).into_iter().try_for_each(|warning| recorder.warn(warning))?;
    user_settings::copy(&launch.repo, &recorder.dir, &host.env)?;
    let host = &Host { env: user_settings::as_copied(&recorder.dir, &host.env), ..host.clone() };
    launch.repo.git = launch.repo.git.with_settings_of(&host.env);
    let started = host.control.attend(&recorder, || prepare(launch, host, &recorder));
    if started.is_err() {
        scratch::remove(&recorder, &host.env);
        user_settings::take_warning(&recorder.dir).into_iter().try_for_each(|warning| recorder.warn(warning))?;
    }
    if started.is_err() && is_new && !Workspace::needs_recovery(&recorder.dir)? {
        // A loop that never started must not be resumed, which would skip its baseline.
        loops::forget(&store, &recorder.of)?;
    }
    source.iter_mut().for_each(|source| source.record_in(&recorder));
    Ok(Driver { source, ..started? })
}

pub(super) fn check_completion(launch: &Launch) -> Result<()> {
    let (repo, settings) = (&launch.repo, &launch.settings);
    match settings.completion {
        Completion::OnlyEdit if settings.only_syncs => Err(Error::new(
            "the loop only edits, so it has no branch of its own to merge into",
            "Commit its work and use `git merge`.",
        )),
        Completion::OnlyEdit if settings.worktree => Err(Error::new(
            "with --completion only-edit, the work would be stranded in the worktree",
            "Drop --worktree to have your own files edited, or drop --completion to get commits on a branch.",
        )),
        Completion::OnlyEdit if repo.stand_in && settings.job_count() > 1 => Err(Error::new(
            "--jobs and --best-of work in git worktrees, and this folder is in no repository",
            "Run `git init` here, or leave the flag out.",
        )),
        Completion::OnlyEdit => Ok(()),
        _ if repo.stand_in => Err(Error::new(
            format!("{} is not in a git repository", repo.root.display()),
            "Run `git init` here, change to the project's folder, or commit nothing with --completion only-edit.",
        )),
        _ => Ok(()),
    }
}

fn prepare(mut launch: Launch, host: &Host, recorder: &Arc<Recorder>) -> Result<Driver, Ending> {
    let (repo, is_new) = (&launch.repo, recorder.state(|state| state.runs == 0));
    let report_back = ReportBack::new(&repo.root, host);
    integrity::scripts::protect(&repo.root, &mut launch.settings);
    // On another branch the plan may be older or missing. It is read for good once the loop is on its own.
    let named = launch.settings.plan_hints().read(&launch.plan).ok().and_then(|plan| plan.branch);
    let site = recorder
        .state(|state| Site::choose(repo, &recorder.of, state, &launch.settings, named.as_deref(), &host.env))?;
    SideBranch::of(recorder, repo).iter().try_for_each(|side| side.check_is_pulled(recorder))?;
    let mut project = Project::find(&repo.root, &launch.plan, &launch.settings)?;
    let plan_is_tracked = repo.tracks(&project.own.plan)?;
    if site.worktree.is_some() && !plan_is_tracked {
        project.own.plan = repo.root.join(&project.own.plan);
    }
    let (session, confinement) = open_session(&mut launch.settings, &site, &project, host, recorder)?;
    browser::check_ready(&session)?;
    delivery::check_ready(&session, &site)?;
    let executor = executor::choose(&session, repo, host)?;
    check_checkout(&session, &site, &project)?;

    let entered = site.enter(&session, &host.env).and_then(|repo| {
        let (path, hints) = (repo.root.join(&project.own.plan), session.settings.plan_hints());
        if is_new && site.worktree.is_some() && plan_is_tracked {
            workspace::overwrite(&path, &fs_err::read_to_string(&launch.plan)?)?;
        }
        if session.settings.hosted.is_some() {
            claims::take_claims(recorder, &path, hints)?;
        }
        let plan = hints.read(&path)?;
        Ok((site.take(repo, &session, &project, &plan, &host.env)?, plan))
    });
    if entered.is_err() && is_new {
        site.abandon()?;
    }
    let (workspace, plan) = entered?;
    let mut driver = Driver {
        checkout: Checkout::new(session, workspace, project, plan),
        site,
        executor,
        source: None,
        report_back,
        env: host.env.clone(),
    };
    let Err(ending) = begin(&mut driver, launch, &confinement, is_new) else { return Ok(driver) };
    driver.executor.finish(&mut driver.checkout)?;
    driver.checkout.workspace.hand_back()?;
    if is_new {
        driver.site.abandon()?;
    }
    Err(ending)
}

/// Settles which agents there are, and the sandbox that they and the checks run in.
fn open_session(
    settings: &mut Settings,
    site: &Site,
    project: &Project,
    host: &Host,
    recorder: &Arc<Recorder>,
) -> Result<(Session, Confinement)> {
    let repo: &Repo = &site.checkout;
    let rule_files: Vec<PathBuf> = project.rule_files.iter().map(|file| repo.root.join(file)).collect();
    let rules = Rules::read(&rule_files, site.root(), &host.env)?;
    let catalog = host.catalog(&repo.root, rules.clone());
    if settings.agent.is_empty() {
        choose_agent(settings, &catalog)?;
    }
    // Conditions call the judge only over changed tests, and can do without it.
    if settings.is_conditions() && catalog.agent(settings.agent_or(&settings.judge)).is_err() {
        settings.no_judge = true;
    }
    let hidden_files = &mut settings.evidence.hidden_files;
    *hidden_files = hidden_files.take().map(|folder| folder.canonicalize().unwrap_or(folder));
    let mut policy = match repo.stand_in {
        true => Policy { hide: vec![Store::of(repo).dir().to_owned()], ..Policy::default() },
        false => sandbox::policy_for(repo, site.worktree.is_some()),
    };
    policy.hide.extend(settings.evidence.hidden_files.clone());
    let confinement = Confinement::new(&settings.sandbox, policy, &rules, &host.env)?;
    let mut place = Place { sandbox: confinement.sandbox.clone(), ..host.place(site.root()) };
    redirect::mark(&mut place, &repo.root);
    let place = forge::without_pushing(place, settings, repo, &site.branch, &host.env)?;
    let session = Session::new(recorder.clone(), settings.clone(), host, catalog, place);
    check_settings(settings, project, |agent| session.agent(agent).map(drop))?;
    Ok((session, confinement))
}

fn check_checkout(session: &Session, site: &Site, project: &Project) -> Result<()> {
    let (repo, commits) = (&site.checkout, land::destination(&session.settings).commits());
    if commits {
        repo.check_can_commit()?;
    }
    if site.worktree.is_none() {
        repo.check_not_mid_operation()?;
        repo.check_unlocked(&site.branch)?;
        if commits && session.settings.hosted.is_none() {
            workspace::check_committed(repo, &project.own, &session.recorder)?;
        }
    }
    Ok(())
}

/// The start-up checks that need the checkout, and then the event that says that the loop has started.
fn begin(driver: &mut Driver, launch: Launch, confinement: &Confinement, is_new: bool) -> Result<(), Ending> {
    let Driver { checkout, site, executor, .. } = driver;
    let session = checkout.session.clone();
    checkout.plan.record_reading()?;
    let commits = land::destination(&session.settings).commits() && session.settings.hosted.is_none();
    if let Some(head) = checkout.workspace.head().filter(|_| commits && !is_new) {
        loops::follow_branch(&session.recorder, &site.checkout, head)?;
    }
    checkout.plan.clear_stale_ticks(&mut checkout.workspace)?;
    if site.worktree.is_some() {
        checkout.plan.follow_original(&launch.plan, &mut checkout.workspace)?;
    }
    checkout.plan.set_aside_stray_work(&mut checkout.workspace)?;
    if !checkout.workspace.has_work() {
        detect::record(&session, checkout.workspace.root(), !is_new)?;
    }
    hidden::pin(&session, &site.checkout)?;
    if session.settings.hosted.is_none() {
        checkout.plan.check(&checkout.plan)?;
        executor.check_ready(&session)?;
        // What passed on another machine may not on this one.
        if is_new || session.state(|state| state.is_adopted) {
            baseline::run(checkout, &mut **executor)?;
        } else {
            baseline::run_new_checks(checkout, &mut **executor)?;
        }
        measure::begin(checkout.gates())?;
    }
    // This makes the jobs, so that a --setup that fails stops the run while the user is still there.
    executor.capacity(checkout)?;
    let lines = banner::lines(checkout, site, confinement)?.into_iter().chain(executor.describe());
    let start = Start {
        name: session.recorder.of.name.clone(),
        banner: lines.map(|(label, value)| (label.to_owned(), value)).collect(),
        branch: Some(site.branch.clone()).filter(|branch| !branch.is_empty()),
        base: session.state(|state| state.start.base.clone()).or_else(|| site.base()),
        git_dir: launch.repo.stand_in.then(|| launch.repo.git_dir.clone()),
        worktree: site.worktree.clone(),
        tree: Some(checkout.workspace.tree().to_owned()),
        settings: launch.settings,
        flags: launch.flags,
        detached: launch.detached,
    };
    for left_out in &checkout.plan.left_out {
        session.recorder.notice(format!("Reading the plan: {left_out}"))?;
    }
    for warning in confinement.warnings.iter().cloned().chain(banner::warnings(checkout)?) {
        session.recorder.warn(warning)?;
    }
    session.record(Event::LoopStarted(Box::new(start)))?;
    let missing = session.state(|state| text::some_of(Carried::missing_guards(state).map(|flag| format!("--{flag}"))));
    if !missing.is_empty() {
        session.recorder.warn(format!("In another clone this loop had {missing}, and here it runs without."))?;
    }
    session.state(|state| Seen::note(&session.recorder.dir, state, checkout.workspace.head()))?;
    Ok(executor.resume(&session)?)
}

/// A hosted loop that has no agent to call goes without the judge, but not without a gate that was asked for.
fn choose_agent(settings: &mut Settings, catalog: &Catalog) -> Result<()> {
    if settings.cluster.is_some() && !settings.calls_agent() {
        // Each worker has its own, and there is none here to look at progress.
        settings.reflect_every = 0;
        return Ok(());
    }
    match catalog.first_ready() {
        Ok(agent) => settings.agent = agent,
        Err(error) => {
            settings.no_judge |= settings.judge.is_none();
            if settings.calls_agent() {
                return Err(error);
            }
        }
    }
    Ok(())
}

/// `check_agent` is given each agent that the settings may call.
pub(super) fn check_settings(
    settings: &Settings,
    project: &Project,
    check_agent: impl Fn(&String) -> Result<()>,
) -> Result<()> {
    if settings.no_judge && settings.evidence.judge_always {
        return Err(Error::new("--judge-always asks for the judge, and --no-judge for none", "Leave one of them out."));
    }
    settings.agents_here().try_for_each(check_agent)?;
    land::subject(settings.commit_subject.as_deref(), &Task::default(), "")?;
    project.protection(settings).rules().map(drop)
}
