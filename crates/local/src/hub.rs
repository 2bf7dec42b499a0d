//! Downloads files from a Hugging Face repository.

use crate::{Error, LoadProgress, Settings, error};
use reqwest::{Client, StatusCode};
use std::{fs, io::Write, path::Path, time::Duration};
use tokio::runtime::{Builder, Runtime};

const SILENCE: Duration = Duration::from_secs(120);

pub struct Hub<'a> {
    repo: String,
    settings: &'a Settings,
    client: Client,
    runtime: Runtime,
}

impl<'a> Hub<'a> {
    pub fn new(repo: &str, settings: &'a Settings) -> Result<Self, Error> {
        let client = Client::builder().read_timeout(SILENCE).build().map_err(|error| unreachable(repo, &error))?;
        let runtime = Builder::new_current_thread().enable_all().build().map_err(|error| unreachable(repo, &error))?;
        Ok(Self { repo: repo.to_owned(), settings, client, runtime })
    }

    /// Downloads a file that the repository must have.
    pub fn require(&self, file: &str, to: &Path, on_progress: &mut dyn FnMut(LoadProgress)) -> Result<(), Error> {
        if self.fetch(file, to, on_progress)? {
            return Ok(());
        }
        Err(Error::new(
            format!(
                "`{}` is neither a path here nor a repository with {file} at {}",
                self.repo, self.settings.endpoint
            ),
            "check the spelling; name a GGUF file in a repository as OWNER/REPO/FILE.gguf",
        ))
    }

    /// Downloads a file, or returns false if there is none. `to` appears only once it is whole.
    pub fn fetch(&self, file: &str, to: &Path, on_progress: &mut dyn FnMut(LoadProgress)) -> Result<bool, Error> {
        self.runtime.block_on(self.stream(file, to, on_progress))
    }

    async fn stream(&self, file: &str, to: &Path, on_progress: &mut dyn FnMut(LoadProgress)) -> Result<bool, Error> {
        let url = format!("{}/{}/resolve/main/{file}", self.settings.endpoint.trim_end_matches('/'), self.repo);
        let broken = |error: reqwest::Error| unreachable(&url, &error.without_url());
        let mut request = self.client.get(&url);
        if let Some(token) = &self.settings.token {
            request = request.bearer_auth(token);
        }
        let response = request.send().await.map_err(broken)?;
        let mut response = match response.status() {
            StatusCode::NOT_FOUND => return Ok(false),
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                return Err(Error::new(
                    format!("`{}` is no path here, and {url} answered {status}", self.repo),
                    "check the spelling; for a private or gated model, accept its terms and set HF_TOKEN",
                ));
            }
            _ => response.error_for_status().map_err(broken)?,
        };

        let part = to.with_added_extension("part");
        let unwritable = |error| error::unwritable(&part, error);
        let mut out = fs::File::create(&part).map_err(unwritable)?;
        let (mut done, total) = (0, response.content_length());
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            out.write_all(&chunk).map_err(unwritable)?;
            done += chunk.len() as u64;
            on_progress(LoadProgress::Downloading { file, done, total });
        }
        out.sync_all().and_then(|()| fs::rename(&part, to)).map_err(unwritable)?;
        Ok(true)
    }
}

fn unreachable(what: &str, error: &dyn std::error::Error) -> Error {
    let causes: Vec<_> = std::iter::successors(Some(error), |&error| error.source()).map(|e| e.to_string()).collect();
    Error::new(
        format!("cannot download {what}: {}", causes.join(": ")),
        "check the network and HF_ENDPOINT and try again, or name a model on disk with `local:PATH`",
    )
}
