//! The repository, its plans, and what its checks would do tonight.

use super::{Doctor, Finding, State, works};
use crate::{commands::onboarding::init, output};
use ralph_engine::{
    Ending, Repo, Settings,
    run::{self, detect},
    text,
    verify::{self, CheckResult, Rehearsal},
};
use std::{path::PathBuf, sync::Arc};

/// How much of a failed check's output is shown.
const OUTPUT_LINES: usize = 8;

impl Doctor<'_> {
    pub(super) fn project(&self) -> Vec<Finding> {
        let (here, repo) = (self.here, Repo::find(self.root, &self.here.env).transpose());
        let mut findings = vec![match repo.clone().map(|repo| repo?.check_can_commit()) {
            None => State::Absent.of("repository", "this folder is in none", "Run `git init` before `ralph run`."),
            Some(Ok(())) => works("repository", "git can commit here"),
            Some(Err(error)) => State::Broken.of("repository", error.cause, error.hint),
        }];
        let mut settings = self.settings();
        let found = [&here.dir, self.root].into_iter().map(init::plans_in).find(|plans| !plans.is_empty());
        let plans = found.unwrap_or_default();
        findings.extend(self.plans(&plans, &mut settings));
        let plan = plans.first().cloned().unwrap_or_default();
        match run::start_folder(self.root, &here.dir, &plan, &settings, true) {
            Ok(dir) => settings.dir = dir,
            Err(error) => findings.push(State::Broken.of("settings", error.cause, error.hint)),
        }
        findings.extend(self.checks(&settings));
        if let Some(Ok(repo)) = repo {
            findings.extend(
                self.in_repository(&repo, &settings)
                    .unwrap_or_else(|ending| vec![State::Broken.of("worktree", ending.reason, ending.hint)]),
            );
        }
        findings
    }

    /// The checks of a lone plan join those in `settings`.
    fn plans(&self, plans: &[PathBuf], settings: &mut Settings) -> Vec<Finding> {
        let mut findings = Vec::new();
        for path in plans.iter().take(8) {
            match settings.plan_hints().read(path) {
                Ok(plan) => {
                    let detail = format!("{}, {}", self.here.show(path), text::count(plan.tasks.len(), "task"));
                    findings.push(State::Works.of("plan", detail, plan.doubts.join("\n")));
                    settings.checks.extend(plan.checks.into_iter().filter(|_| plans.len() == 1));
                }
                Err(error) => findings.push(State::Broken.of("plan", error.cause, error.hint)),
            }
        }
        findings.extend(plans.is_empty().then(|| {
            State::Absent.of("plan", "none", "Write a `- [ ]` line for each task in plan.md, or run `ralph plan`.")
        }));
        findings
    }

    fn checks(&self, settings: &Settings) -> Vec<Finding> {
        let detected = detect::checks(&self.root.join(settings.dir()), &self.here.env).into_iter();
        let detected = detected.filter(|_| settings.checks.is_empty()).map(|check| match check.missing {
            None => works("check", format!("`{}`, detected", check.command)),
            Some(program) => {
                State::Broken.of("check", format!("`{}` cannot run", check.command), format!("Install {program}."))
            }
        });
        let unfailing = detect::unfailing(&settings.checks).into_iter();
        detected.chain(unfailing.map(|warning| State::Broken.of("check", warning, ""))).collect()
    }

    fn in_repository(&self, repo: &Repo, settings: &Settings) -> Result<Vec<Finding>, Ending> {
        let hook = detect::commit_hook(repo, settings.dir())?.filter(|hook| !settings.checks.contains(hook));
        let offer = |hook| {
            State::Absent.of("hooks", "Ralph's commits run none", format!("To run yours, add the check `{hook}`."))
        };
        let host = self.here.host(self.config, Arc::new(|_, _| {}));
        let Rehearsal { setup, checks } = verify::rehearse(repo, settings, &host)?.unwrap_or_default();
        let setup = setup.map(|setup| tried("setup", setup, "Give the right command as `setup` in ralph.toml."));
        let remedy =
            "If it passes in your checkout, a worktree lacks something: see --setup, --copy and --allow-write.";
        let checks = checks.into_iter().map(|check| tried("check", check, remedy));
        Ok(setup.into_iter().chain(checks).chain(hook.map(offer)).collect())
    }
}

fn tried(subject: &str, CheckResult { command, failure }: CheckResult, remedy: &str) -> Finding {
    let command = output::one_line(&command, 120);
    let Some(failure) = failure else { return works(subject, format!("`{command}` passes in a fresh worktree")) };
    let (ended, said) = failure.split_once('\n').unwrap_or((&failure, ""));
    let lines: Vec<String> =
        said.lines().filter(|line| !line.trim().is_empty()).map(|it| output::one_line(it, 200)).collect();
    let last = lines[lines.len().saturating_sub(OUTPUT_LINES)..].join("\n");
    State::Broken.of(
        subject,
        format!("in a fresh worktree, `{command}` {ended}"),
        format!("{last}\n{remedy}").trim_start(),
    )
}
