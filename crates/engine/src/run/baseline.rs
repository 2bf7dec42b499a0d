//! The project's checks before any work: which there are, and what to do about a red one.

use super::{Run, detect};
use crate::{
    Error, Result, git,
    model::{Baseline, Completion, Ending, Event, GateKind, Settings, label},
    text,
};
use ralph_plan::{Plan, Status, Task};
use std::path::Path;

impl Run {
    /// Looks for the usual checks, unless some were set. One found `later` than the start gates once it has passed.
    pub(super) fn detect_checks(&self, later: bool) -> Result<()> {
        if !self.board(|board| board.detects_checks(&self.session.settings)) {
            return Ok(());
        }
        for detect::Detected { command, missing } in detect::checks(self.workspace.root(), &self.session.place.env) {
            if self.board(|board| board.found_checks.contains(&command) || board.skipped_checks.contains(&command)) {
                continue;
            }
            if let Some(program) = missing {
                self.record(Event::CheckSkipped { command, program: program.to_owned() })?;
                continue;
            }
            if later {
                self.record(Event::CheckDeferred { command: command.clone() })?;
            }
            self.record(Event::CheckFound { command })?;
        }
        Ok(())
    }

    /// A check that was found later may be green already, and then the very next task must keep it so.
    pub(super) fn detect_new_checks(&mut self) -> Result<(), Ending> {
        let known = self.deferred_checks();
        self.detect_checks(true)?;
        for check in self.deferred_checks().into_iter().filter(|check| !known.contains(check)) {
            self.check(GateKind::Baseline, &check)?;
        }
        Ok(())
    }

    /// Runs the project checks once, when a loop is created.
    pub(super) fn baseline(&mut self) -> Result<(), Ending> {
        self.warn_of_untracked_project()?;
        self.try_app()?;
        let mut red = Vec::new();
        for check in self.gating_checks() {
            red.extend(self.check(GateKind::Baseline, &check)?.map(|failure| (check, failure)));
        }
        let Some((_, first)) = red.first() else { return Ok(()) };
        if self.session.settings.baseline.is_none() {
            red.iter().try_for_each(|(check, _)| self.session.check_installed(check))?;
        }
        let open: Vec<&Task> = self.plan.tasks.iter().filter(|task| task.status == Status::Open).collect();
        let baseline = match (self.session.settings.baseline, &open[..]) {
            (Some(baseline), _) => baseline,
            (None, [only]) => {
                let checks = text::some_of(red.iter().map(|(check, _)| format!("`{check}`")));
                self.session.recorder.notice(format!("The one open task has to make {checks} pass."))?;
                return Ok(self.record(Event::TaskPrechecked { task: only.id.clone(), red: true })?);
            }
            _ if open.iter().all(|task| !task.checks.is_empty()) || self.is_new_project()? => Baseline::Ratchet,
            _ => Baseline::Stop,
        };
        Ok(match baseline {
            Baseline::Repair => self.add_repair(red),
            Baseline::Ratchet => {
                red.into_iter().try_for_each(|(command, _)| self.record(Event::CheckDeferred { command }))
            }
            Baseline::Stop => Err(Error::new(
                format!("a project check is red before any work: {}\n\n{}", first.summary, first.detail).trim_end(),
                "If a service is missing or the command has a typo, mend that. Otherwise run again with \
                 --baseline repair, which adds a first task to make it green, or with --baseline ratchet, \
                 which gates on it from when it first passes.",
            )),
        }?)
    }

    /// An app that does not start is most often a typo in --serve or --url, which no attempt could mend.
    fn try_app(&mut self) -> Result<(), Ending> {
        let session = &self.session;
        let Some(why) = self.workspace.undoing(|| session.try_app())?? else { return Ok(()) };
        if session.settings.baseline.map_or(self.is_new_project()?, |baseline| baseline != Baseline::Stop) {
            return Ok(session.recorder.warn(format!("Before any work, {why}"))?);
        }
        let hint =
            "Mend --serve or --url. If it is the plan's job to make the app start, run again with --baseline ratchet.";
        Err(Error::new(format!("before any work, {why}"), hint).into())
    }

    /// Straight after `cargo new` and the like, the gates would pass on a project that no clone can build.
    fn warn_of_untracked_project(&self) -> Result<()> {
        if self.session.settings.completion == Completion::OnlyEdit || !self.is_new_project()? {
            return Ok(());
        }
        let untracked = self.workspace.repo.git.bytes(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let code = git::fields(&untracked).map(git::path).filter(|path| !self.is_paper(path));
        match text::some_of(code.map(|path| path.display().to_string())) {
            files if files.is_empty() => Ok(()),
            files => self.session.recorder.warn(format!(
                "The project's own files are not in git yet: {files}. Ralph commits only what the agent changes, \
                 so commit them yourself, or a clone will lack them."
            )),
        }
    }

    fn is_new_project(&self) -> Result<bool> {
        Ok(self.workspace.repo.tracked_files()?.iter().all(|path| self.is_paper(path)))
    }

    /// Whether a file is a plan, a setting, a document or a dotfile, and so no code.
    fn is_paper(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        self.workspace.own().contains(path)
            || path.iter().any(|part| part.to_string_lossy().starts_with('.'))
            || path.starts_with("docs")
            || [".md", ".markdown", ".txt", ".rst", ".adoc", ".pdf"].iter().any(|kind| name.ends_with(kind))
            || ["license", "licence", "readme", "copying", "notice", "prd."].iter().any(|start| name.starts_with(start))
    }

    pub(super) fn check_plan(&self, plan: &Plan) -> Result<()> {
        let settings = &self.session.settings;
        let has_checks = self.board(|board| !board.project_checks(settings).is_empty());
        check_plan(plan, settings, has_checks, |agent| self.session.agent(agent).map(drop))
    }
}

/// Refuses a plan with an open task that cannot be attempted, or that nothing would gate.
pub(super) fn check_plan(
    plan: &Plan,
    settings: &Settings,
    has_checks: bool,
    check_agent: impl Fn(&String) -> Result<()>,
) -> Result<()> {
    let open = || plan.tasks.iter().filter(|task| task.status == Status::Open);
    plan.checks.iter().try_for_each(|check| settings.browser.vet(check))?;
    for task in open() {
        let in_task = |error: Error| Error::new(format!("task {}: {error}", label(task)), error.hint);
        task.agent.iter().filter(|_| settings.cluster.is_none()).try_for_each(&check_agent).map_err(in_task)?;
        task.checks.iter().try_for_each(|check| settings.browser.vet(check)).map_err(in_task)?;
        let protection = crate::workspace::Protection { unprotect: task.unprotect.clone(), ..Default::default() };
        if !task.unprotect.is_empty() {
            protection.rules().map_err(in_task)?;
        }
    }
    let gated = !settings.no_judge || !plan.checks.is_empty() || has_checks;
    match text::some_of(open().filter(|task| !gated && task.checks.is_empty()).map(label)) {
        tasks if tasks.is_empty() => Ok(()),
        tasks => Err(Error::new(
            format!("with --no-judge and no project check, nothing would gate these tasks: {tasks}"),
            "Give --check CMD, give each task a `check` of its own, or drop --no-judge.",
        )),
    }
}
