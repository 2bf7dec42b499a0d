//! The last of the start-up checks, which need the checkout, and the event that says the loop has started.

use super::{Launch, Run, crew::Crew};
use crate::{
    calls::sandbox::Confinement,
    model::{Ending, Event, Start},
};
use ralph_agent::Rules;

impl Run {
    pub(super) fn begin(
        &mut self,
        is_new: bool,
        launch: Launch,
        confinement: &Confinement,
        rules: &Rules,
        mut crew: Option<&mut Crew>,
    ) -> Result<(), Ending> {
        self.record(Event::PlanRead { tasks: self.plan.tasks.clone(), checks: self.plan.checks.clone() })?;
        self.follow_users_plan(&launch.plan)?;
        self.shelve_stray_work()?;
        if !self.workspace.has_work() {
            self.detect_checks(!is_new)?;
        }
        if launch.settings.hosted.is_none() {
            self.check_plan(&self.plan)?;
            crew.as_ref().map_or(Ok(()), |crew| self.await_workers(crew))?;
            if is_new {
                self.baseline()?;
            }
        }
        crew.as_mut().map_or(Ok(()), |crew| self.hire(crew))?;
        let mut banner = self.banner(confinement)?;
        banner.extend(crew.iter().filter_map(|crew| crew.link.as_ref()).flat_map(|link| link.banner()));
        let start = Start {
            name: self.session.recorder.of.name.clone(),
            banner,
            branch: Some(self.site.branch.clone()).filter(|branch| !branch.is_empty()),
            git_dir: launch.repo.stand_in.then(|| launch.repo.git_dir.clone()),
            worktree: self.site.worktree.clone(),
            tree: Some(self.workspace.tree().to_owned()),
            settings: launch.settings,
            flags: launch.flags,
            detached: launch.detached,
        };
        for left_out in &self.plan.left_out {
            self.session.recorder.notice(format!("Reading the plan: {left_out}"))?;
        }
        for warning in
            confinement.warnings.iter().cloned().chain(self.unenforced_rules(rules)?).chain(self.undeclared_order())
        {
            self.session.recorder.warn(warning)?;
        }
        self.record(Event::LoopStarted(Box::new(start)))?;
        Ok(crew.map_or(Ok(()), |crew| self.rejoin(crew))?)
    }
}
