//! How the running app is tried in a browser, and what is recorded of that.

use crate::{Error, Result, text};
use serde::{Deserialize, Serialize};
use std::{path::PathBuf, time::Duration};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BrowserSettings {
    pub serve: Option<String>,
    pub url: Option<String>,
    pub serve_timeout: Duration,
    pub chromium: Option<String>,
}

impl Default for BrowserSettings {
    fn default() -> Self {
        Self { serve: None, url: None, serve_timeout: Duration::from_secs(60), chromium: None }
    }
}

impl BrowserSettings {
    pub(crate) fn is_set(&self) -> bool {
        self.serve.is_some() || self.url.is_some()
    }

    /// The command and the address.
    pub(crate) fn app(&self) -> Result<(&str, &str)> {
        self.serve.as_deref().zip(self.url.as_deref()).ok_or_else(|| {
            Error::new(
                "trying the app in a browser takes both --serve and --url",
                "Say what starts it and where it answers, as in --serve 'npm start' --url http://localhost:3000.",
            )
        })
    }

    /// What a verdict on the running app depends on, besides the files.
    pub(crate) fn identity(&self) -> impl Iterator<Item = &str> {
        self.serve.iter().chain(&self.url).map(String::as_str)
    }

    /// Refuses a browser check that could never be followed. Any other check is let through.
    pub(crate) fn vet(&self, check: &str) -> Result<()> {
        let Some(steps) = ralph_browser::steps_of(check) else { return Ok(()) };
        let about = |why: &str| format!("the check `{}`: {why}", text::one_line(check, 200));
        let hint = || format!("Mend the check. These are the steps:\n{}", ralph_browser::GUIDE.trim_end());
        ralph_browser::parse(steps).map_err(|why| Error::new(about(&text::one_line(&why, 200)), hint()))?;
        self.app().map(drop).map_err(|error| Error::new(about(&error.cause), error.hint))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum BrowserEvent {
    #[serde(rename = "browser.screenshots")]
    Screenshots {
        /// `check`, or the role of the call.
        by: String,
        check: Option<String>,
        files: Vec<PathBuf>,
    },
}
