//! Trying the running app in a real browser: by fixed steps as a check, or by an agent during its call.

mod for_call;
mod job;

pub(crate) use job::{Browser, BrowserJob};

use crate::{
    Error, Result,
    calls::{
        Session,
        checks::{self, CheckRun},
    },
    model::{Ending, Event, Settings, browser::BrowserEvent},
    text,
};
use ralph_browser::Purpose;
use ralph_exec::Place;

/// Makes sure that the browser starts and that the app's port is free.
pub(crate) fn check_ready(session: &Session) -> Result<()> {
    let settings = &session.settings;
    settings.checks.iter().chain(&settings.final_checks).try_for_each(|check| settings.browser.vet(check))?;
    if !settings.browser.is_set() {
        return Ok(());
    }
    session.browser.sweep(&session.place);
    // A worktree may not be there yet.
    let place = Place { dir: session.browser.root.clone(), ..session.place.clone() };
    let run = session.browser.job(Purpose::TryBrowser, &place)?.run(None, None)?;
    if run.ended.success() || place.cancel.is_cancelled() {
        return Ok(());
    }
    let cause = format!("the trial of the browser {}\n{}", run.summary(), run.output);
    Err(Error::new(cause, "`ralph doctor` says what works on this machine."))
}

pub(crate) fn describe(settings: &Settings) -> Option<String> {
    let (serve, url) = settings.browser.app().ok()?;
    Some(format!("`{}` at {url}, tried in headless Chromium", text::one_line(serve, 80)))
}

impl Session {
    /// Follows a check's steps in a newly started app.
    pub fn follow_steps(&self, check: &str, steps: &str, place: &Place) -> Result<CheckRun> {
        self.settings.browser.vet(check)?;
        let browser = self.browser.job(Purpose::Follow(steps.to_owned()), place)?;
        let run = browser.run(self.settings.limits.check_timeout, Some(&self.transcript("check")))?;
        self.keep_screenshots(&browser, "check", Some(check))?;
        Ok(run)
    }

    /// Starts the app once, if there is one, and says why it did not answer.
    pub fn try_app(&self) -> Result<Option<String>, Ending> {
        if !self.settings.browser.is_set() {
            return Ok(None);
        }
        let place = checks::starting_in(self.settings.dir(), self.place.clone());
        let run = self.browser.job(Purpose::TryApp, &place)?.run(None, Some(&self.transcript("app")))?;
        self.control.go_on()?;
        Ok((!run.ended.success()).then_some(run.output))
    }

    fn keep_screenshots(&self, browser: &BrowserJob, by: &str, check: Option<&str>) -> Result<()> {
        let files = browser.keep_screenshots(&self.evidence("screenshots", by))?;
        if files.is_empty() {
            return Ok(());
        }
        let (by, check) = (by.to_owned(), check.map(|check| self.mask(check)));
        self.recorder.record(Event::Browser(BrowserEvent::Screenshots { by, check, files }))
    }
}
