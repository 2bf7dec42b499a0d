//! Before anything is spent: every problem that can be found while the user is still at the keyboard.

use super::{
    Launch, Project, Run,
    crew::{self, Crew, Link},
    deliver, hosted, land,
    project::relative,
    site::Site,
};
use crate::{
    Error, Result,
    calls::{
        Host, Session, browser,
        sandbox::{self, Confinement},
    },
    integrity,
    journal::{Recorder, Store},
    loops,
    model::{Completion, Ending, Settings},
    text,
    workspace::{self, Terms, Workspace},
};
use ralph_agent::{Catalog, Rules};
use ralph_exec::{Backend, Place, Policy};
use ralph_plan::{Plan, Task};
use std::{path::PathBuf, sync::Arc};

pub(super) fn start(mut launch: Launch, host: &Host) -> Result<(Run, Option<Crew>), Ending> {
    check_completion(&launch)?;
    if launch.repo.stand_in {
        launch.repo.make_stand_in(&host.env)?;
    }
    let store = Store::of(&launch.repo);
    let is_new = launch.existing.is_none();
    if is_new {
        // The commonest mistake is found before there is any state to clean up.
        Plan::read(&launch.plan, launch.settings.read_as.as_deref())?;
    }
    let recorder = loops::open(&store, launch.existing.take(), &host.view, || {
        let stem = text::slug(&launch.plan.file_stem().unwrap_or_default().to_string_lossy());
        let plan = relative(&launch.plan, &launch.repo.root);
        loops::create(&store, launch.name.as_deref(), &stem, &launch.repo.root, Some(&plan), &host.env)
    })?;
    Workspace::recover(&recorder, &host.env, true)?;
    crew::recover(&recorder, &host.env)?;
    let started = host.control.attend(&recorder, || prepare(launch, host, &recorder));
    if started.is_err() && is_new && !Workspace::needs_recovery(&recorder.dir)? {
        // A loop that never started must not be resumed, which would skip its baseline.
        loops::forget(&store, &recorder.of)?;
    }
    started
}

pub(super) fn check_completion(launch: &Launch) -> Result<()> {
    let (repo, settings) = (&launch.repo, &launch.settings);
    match settings.completion {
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

fn prepare(mut launch: Launch, host: &Host, recorder: &Arc<Recorder>) -> Result<(Run, Option<Crew>), Ending> {
    let checkout = &launch.repo;
    let is_new = recorder.state(|state| state.runs == 0);
    let (read_as, is_hosted) = (launch.settings.read_as.clone(), launch.settings.hosted.is_some());
    // On another branch the plan may be older or missing. It is read for good once the loop is on its own.
    let named = Plan::read(&launch.plan, read_as.as_deref()).ok().and_then(|plan| plan.branch);
    let site = recorder
        .state(|state| Site::choose(checkout, &recorder.of, state, &launch.settings, named.as_deref(), &host.env))?;
    let mut project = Project::find(&checkout.root, &launch.plan, &launch.settings)?;
    let plan_is_tracked = checkout.tracks(&project.own.plan)?;
    if site.worktree.is_some() && !plan_is_tracked {
        project.own.plan = checkout.root.join(&project.own.plan);
    }

    let rule_files: Vec<PathBuf> = project.rule_files.iter().map(|file| checkout.root.join(file)).collect();
    let rules = Rules::read(&rule_files, site.root(), &host.env)?;
    let catalog = host.catalog(&checkout.root, rules.clone());
    launch.settings.cluster.take_if(|_| is_hosted);
    if launch.settings.agent.is_empty() {
        choose_agent(&mut launch.settings, &catalog)?;
    }
    // Conditions call the judge only over changed tests, and can do without it.
    if launch.settings.is_conditions() && catalog.agent(launch.settings.agent_or(&launch.settings.judge)).is_err() {
        launch.settings.no_judge = true;
    }
    let policy = match checkout.stand_in {
        true => Policy { hide: vec![Store::of(checkout).dir().to_owned()], ..Policy::default() },
        false => sandbox::policy_for(checkout, site.worktree.is_some()),
    };
    let confinement = Confinement::new(&launch.settings.sandbox, policy, &rules, &host.env)?;
    let place = Place { sandbox: confinement.sandbox.clone(), ..host.place(site.root()) };
    let place = deliver::without_pushing(place, &launch.settings, &site, &host.env)?;
    let session = Session::new(recorder.clone(), launch.settings.clone(), host, catalog, place);
    check_settings(&session.settings, &project, |agent| session.agent(agent).map(drop))?;

    browser::check_ready(&session)?;
    deliver::check_ready(&session, &site)?;
    let link = Link::open(&session.settings, recorder, checkout, host)?;
    let commits = launch.settings.completion != Completion::OnlyEdit;
    if commits {
        checkout.check_can_commit()?;
    }
    if site.worktree.is_none() {
        checkout.check_not_mid_operation()?;
        checkout.check_unlocked(&site.branch)?;
        if commits && !is_hosted {
            workspace::check_committed(checkout, &project.own, recorder)?;
        }
    }
    let entered = site.enter(&session, &host.env).and_then(|repo| {
        let path = repo.root.join(&project.own.plan);
        if is_new && site.worktree.is_some() && plan_is_tracked {
            crate::workspace::overwrite(&path, &fs_err::read_to_string(&launch.plan)?)?;
        }
        if is_hosted {
            hosted::take_claims(recorder, &path, read_as.as_deref())?;
        }
        let plan = Plan::read(&path, read_as.as_deref())?;
        let terms = terms(&session, &site, &project, &plan);
        Ok((Workspace::take(repo, recorder, terms, &host.env)?, plan))
    });
    if entered.is_err() && is_new {
        site.abandon()?;
    }
    let (workspace, plan) = entered?;

    let mut run = Run { session, workspace, site, project, plan };
    // Work that jobs left is finished by a job, even if this run has only one.
    let left_by_jobs = recorder.state(|state| !state.jobs.kept.is_empty() || state.jobs.attempts().next().is_some());
    let mut crew = (!is_hosted && (launch.settings.job_count() > 1 || left_by_jobs || link.is_some()))
        .then(|| Crew::new(host, &run.session, link));
    match run.begin(is_new, launch, &confinement, &rules, crew.as_mut()) {
        Ok(()) => Ok((run, crew)),
        Err(ending) => {
            crew.map_or(Ok(()), |crew| run.dismiss(crew))?;
            run.workspace.hand_back()?;
            if is_new {
                run.site.abandon()?;
            }
            Err(ending)
        }
    }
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
                return Err(error.into());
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
    settings.agents_here().try_for_each(check_agent)?;
    land::subject(settings.commit_subject.as_deref(), &Task::default(), "")?;
    project.protection(settings).rules().map(drop)
}

pub(super) fn terms(session: &Session, site: &Site, project: &Project, plan: &Plan) -> Terms {
    let settings = &session.settings;
    let own_checks = plan.tasks.iter().flat_map(|task| &task.checks);
    let checks = own_checks.chain(&plan.checks).chain(&settings.checks).chain(&settings.final_checks);
    let backend = session.place.sandbox.as_ref().map(ralph_exec::Sandbox::backend);
    Terms {
        branch: site.branch.clone(),
        only_edit: settings.completion == Completion::OnlyEdit,
        hosted: settings.hosted.is_some(),
        own: project.own.clone(),
        protection: project.protection(settings),
        machinery: checks.flat_map(|check| integrity::named_files(check, site.root())).collect(),
        unconfined: backend.is_none() || !settings.sandbox.allow_write.is_empty(),
        config_is_the_users: (site.worktree.is_some() || settings.hosted.is_some())
            && backend.is_some_and(|backend| backend != Backend::Landlock),
    }
}
