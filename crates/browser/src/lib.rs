//! Tries a web app in headless Chromium, as a user would.
//!
//! One process, which runs [`host`], starts both the app and the browser. Run as a single job, all three share one
//! sandbox and one loopback, and end together. It follows a check's fixed steps, or those that an agent sends by [`ask`].

mod app;
mod chromium;
mod console;
mod devtools;
mod keys;
mod mcp;
mod page;
mod session;
mod socket;
mod steps;

pub use app::address;
pub use chromium::find as find_chromium;
pub use mcp::serve_mcp;
pub use socket::ask;
pub use steps::{BrowserStep, GUIDE, parse, steps_of};

#[doc(hidden)]
pub use {BrowserStep as Step, Purpose as Errand};

use ralph_exec::Place;
use serde::{Deserialize, Serialize};
use std::{path::PathBuf, time::Duration};

/// The variable that gives an agent the socket of its browser.
pub const SOCKET_VARIABLE: &str = "RALPH_BROWSER";

/// The settings of the process that runs [`host`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setup {
    pub serve: String,
    pub url: String,
    /// How long the app may take to answer.
    pub timeout: Duration,
    pub chromium: PathBuf,
    /// An empty folder with a short path, for the socket, the browser's files and the screenshots.
    pub folder: PathBuf,
    pub errand: Purpose,
}

/// What the app and the browser are started for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Purpose {
    /// Find out whether the browser starts and the app's port is free.
    TryBrowser,
    /// Find out whether the app answers.
    TryApp,
    Follow(String),
    /// Follow the steps that come in on the socket.
    Listen,
}

#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Failure {
    /// The app did not start, or did not do what a step expects.
    #[error("{}", .0.trim_end())]
    App(String),
    /// The app could not be tried, which says nothing about it.
    #[error("{}", .0.trim_end())]
    Setup(String),
}

impl From<String> for Failure {
    fn from(why: String) -> Self {
        Self::App(why)
    }
}

impl Setup {
    pub fn socket(&self) -> PathBuf {
        self.folder.join("socket")
    }

    /// Where the screenshots would be, in the order of taking.
    pub fn screenshots(&self) -> impl Iterator<Item = PathBuf> {
        (1..=session::MOST_SCREENSHOTS).map(|number| self.screenshot(number))
    }

    fn screenshot(&self, number: usize) -> PathBuf {
        self.folder.join(format!("{number:02}.png"))
    }
}

/// Does in `place` what `setup` asks for. `tell` is called with each line to print.
pub fn host(setup: Setup, place: Place, tell: &mut dyn FnMut(&str)) -> Result<(), Failure> {
    let (purpose, socket, cancel) = (setup.errand.clone(), setup.socket(), place.cancel.clone());
    let mut session = session::AppSession::new(setup, place)?;
    match purpose {
        Purpose::TryBrowser => session.try_browser(),
        Purpose::TryApp => session.try_app(),
        Purpose::Follow(steps) => session.follow(&steps, tell),
        Purpose::Listen => socket::serve(session, &socket, &cancel, tell)
            .map_err(|error| Failure::Setup(format!("cannot listen at {}: {error}", socket.display()))),
    }
}
