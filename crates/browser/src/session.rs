//! The app and the browser together, following steps.

use crate::{
    Failure, Setup,
    app::{self, App},
    page::Page,
    steps::{self, Action},
};
use ralph_exec::Place;
use std::fs;
use url::Url;

/// How much of a page's text `read` gives, and how much goes with a failure.
const READ: usize = 12_000;
const GLANCE: usize = 1200;
/// Later pictures take the place of the last one.
pub const MOST_SCREENSHOTS: usize = 30;

/// The app and the browser. Each starts when it is first needed, and ends when this is dropped.
pub(crate) struct AppSession {
    setup: Setup,
    url: Url,
    place: Place,
    page: Option<Page>,
    app: Option<App>,
    screenshots: usize,
}

impl AppSession {
    pub fn new(setup: Setup, place: Place) -> Result<Self, Failure> {
        let url = app::address(&setup.url).map_err(Failure::Setup)?;
        Ok(Self { setup, url, place, page: None, app: None, screenshots: 0 })
    }

    pub fn try_browser(&self) -> Result<(), Failure> {
        app::check_free(&self.url)?;
        self.new_page().map(drop)
    }

    pub fn try_app(&self) -> Result<(), Failure> {
        App::start(&self.setup, &self.url, &self.place).map(drop)
    }

    /// Follows `steps` up to the first that fails, and takes a screenshot at the end. `tell` is called for each step.
    pub fn follow(&mut self, steps: &str, tell: &mut dyn FnMut(&str)) -> Result<(), Failure> {
        let steps =
            steps::parse(steps).map_err(|why| Failure::Setup(format!("{why}. The steps:\n{}", steps::GUIDE)))?;
        for step in &steps {
            let taken = self.take(&step.action);
            match self.app.as_mut().and_then(App::death).map_or(taken, |death| Err(Failure::App(death))) {
                Ok(said) => tell(format!("ok: {step}\n{said}").trim_end()),
                Err(Failure::App(why)) => return Err(Failure::App(format!("failed: {step}: {why}{}", self.scene()))),
                Err(failure) => return Err(failure),
            }
        }
        if steps.last().is_some_and(|step| step.action != Action::Screenshot) {
            self.screenshot().ok();
        }
        Ok(())
    }

    /// Describes the app and the page after a failure. If either has died it is dropped, so that the next step starts
    /// it again.
    fn scene(&mut self) -> String {
        self.screenshot().ok();
        let seen = self.page.iter().flat_map(|page| [page.errors(), page.read(GLANCE).ok()]);
        let scene = seen.flatten().map(|text| format!("\n{text}")).collect();
        self.page.take_if(|page| page.is_lost());
        self.app.take_if(|app| app.death().is_some());
        scene
    }

    fn take(&mut self, action: &Action) -> Result<String, Failure> {
        if *action == Action::Restart {
            (self.page, self.app) = (None, None);
        }
        if self.app.is_none() {
            self.app = Some(App::start(&self.setup, &self.url, &self.place)?);
        }
        let is_new = self.page.is_none();
        let page = self.page.take().map_or_else(|| self.new_page(), Ok)?;
        let page = &*self.page.insert(page);
        if is_new && !matches!(action, Action::Open { .. }) {
            page.open(&self.url)?;
        }
        match action {
            Action::Open { address, status } => open(page, &self.url, address, *status)?,
            Action::Click(target) => page.click(target)?,
            Action::Type { text, field } => page.fill(field, text)?,
            Action::Select { option, field } => page.select(field, option)?,
            Action::Press(key) => page.press(key)?,
            Action::See(text) => page.see(text)?,
            Action::SeeNo(text) => page.see_no(text)?,
            Action::NoErrors => {
                page.settle()?;
                page.errors().map_or(Ok(()), |_| Err("the console has errors".to_owned()))?;
            }
            Action::Read => return Ok(page.settle().and_then(|()| page.read(READ))?),
            Action::Errors => {
                page.settle()?;
                return Ok(page.errors().unwrap_or_else(|| "No console errors.".to_owned()));
            }
            Action::Screenshot => return Ok(self.screenshot()?),
            Action::Restart => {}
        }
        Ok(String::new())
    }

    fn new_page(&self) -> Result<Page, Failure> {
        Page::start(&self.setup.chromium, &self.setup.folder, &self.place).map_err(Failure::Setup)
    }

    /// Returns the file's path.
    fn screenshot(&mut self) -> Result<String, String> {
        let picture = self.page.as_ref().ok_or("no page is open")?.screenshot()?;
        self.screenshots = (self.screenshots + 1).min(MOST_SCREENSHOTS);
        let path = self.setup.screenshot(self.screenshots);
        fs::write(&path, picture).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Ok(path.display().to_string())
    }
}

fn open(page: &Page, base: &Url, address: &str, expected: Option<u16>) -> Result<(), String> {
    let url = base.join(address).ok().filter(app::is_web).ok_or("only http and https pages can be opened")?;
    let status = page.open(&url)?;
    match expected.map_or(status < 400, |expected| status == u64::from(expected)) {
        true => Ok(()),
        false => Err(format!("{url} answered with status {status}")),
    }
}
