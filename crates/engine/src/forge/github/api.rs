//! GitHub's API, through `gh api`, so that the login and the host's settings stay `gh`'s business.

use super::{
    answers::Answers,
    response::{self, Response},
};
use crate::{
    Error, Result,
    calls::Control,
    forge::remote,
    journal::Recorder,
    model::{Ending, Event, Outcome},
    text,
};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ralph_exec::{Ended, Env, Flow, Job, Place, Stream};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

const TIMEOUT: Duration = Duration::from_mins(2);
/// Of a longer answer, which only a log is, the start and the end are kept.
const LARGEST_ANSWER: usize = 32 << 20;
const MOST_PAGES: usize = 200;
/// How often a read is repeated when the network or the server fails. A write never is: it may have happened.
const RETRIES: u32 = 3;
const MOST_WAITS: u32 = 8;
/// GitHub's limits are by the hour.
const LONGEST_WAIT: Duration = Duration::from_mins(65);
/// What `gh` exits with when it has no login.
const NO_LOGIN: Ended = Ended::Exited(4);

type OnWait = Arc<dyn Fn(Timestamp, &str) + Send + Sync>;

/// One repository. Paths are relative to it, unless they start with a slash.
#[derive(Clone)]
pub(crate) struct Api {
    /// `OWNER/REPO`.
    pub repo: String,
    host: Option<String>,
    place: Place,
    control: Control,
    on_wait: OnWait,
    answers: Arc<Answers>,
    is_unreachable: Arc<AtomicBool>,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Repository {
    pub full_name: String,
    pub default_branch: String,
    /// These are told only to some logins.
    permissions: Option<Permissions>,
    pub allow_merge_commit: Option<bool>,
    pub allow_squash_merge: Option<bool>,
    pub allow_rebase_merge: Option<bool>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct Permissions {
    pull: bool,
    push: bool,
}

impl Repository {
    /// An app's token is told of no permission at all, not even to read, and may well push.
    pub fn is_read_only(&self) -> bool {
        self.permissions.as_ref().is_some_and(|may| may.pull && !may.push)
    }
}

impl Api {
    /// With no `host`, it is `gh`'s default.
    pub fn new(env: &Env, control: &Control, host: Option<&str>, repo: &str) -> Result<Self> {
        if !remote::is_full_name(repo) {
            let repo = text::one_line(repo, 200);
            return Err(Error::new(format!("{repo:?} is not the name of a repository"), "Write it as OWNER/REPO."));
        }
        let mut env = env.clone();
        ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"].iter().for_each(|name| env.remove(name));
        ["NO_COLOR", "GH_PROMPT_DISABLED", "GH_NO_UPDATE_NOTIFIER"].iter().for_each(|name| env.set(name, "1"));
        // Outside any checkout, so that `gh` reads nothing that an agent wrote.
        let place = Place { cancel: control.cancel(), ..Place::new("/", env) };
        if place.env.which("gh", &place.dir).is_none() {
            return Err(Error::new(
                "GitHub's `gh` is not on PATH",
                "Install it from https://cli.github.com, run `gh auth login`, then run again.",
            ));
        }
        let (repo, host) = (repo.to_owned(), host.map(str::to_owned));
        Ok(Self {
            repo,
            host,
            place,
            control: control.clone(),
            on_wait: Arc::new(|_, _| ()),
            answers: Arc::default(),
            is_unreachable: Arc::default(),
        })
    }

    /// `on_wait` is told until when, and why, before a rate limit is slept through.
    pub fn telling(self, on_wait: impl Fn(Timestamp, &str) + Send + Sync + 'static) -> Self {
        Self { on_wait: Arc::new(on_wait), ..self }
    }

    pub fn recording(self, recorder: &Arc<Recorder>) -> Self {
        let recorder = recorder.clone();
        // A journal that cannot be written fails the loop's own next step, which reports it.
        self.telling(move |until, reason| drop(recorder.record(Event::WaitStarted { until, reason: reason.into() })))
    }

    /// Also shows that there is a login, and that it can see the repository.
    pub fn repository(&self) -> Result<Repository, Ending> {
        let reply = self.request("GET", "", None)?;
        if reply.status == 404 {
            let cause = format!("GitHub has no repository {} that this login can see", self.repo);
            return Err(Error::new(cause, "Check the name, and the account that `gh auth status` shows.").into());
        }
        Ok(reply.json()?)
    }

    /// Whether the latest request got no answer, or only the server's own failure.
    pub fn is_unreachable(&self) -> bool {
        self.is_unreachable.load(Ordering::Relaxed)
    }

    pub fn can_write(&self, login: &str) -> Result<bool, Ending> {
        let reply = self.request("GET", &format!("collaborators/{}/permission", escape(login)), None)?;
        // A maintainer's `permission` is "write", and a triager's "read".
        Ok(reply.status != 404 && matches!(reply.json::<Value>()?["permission"].as_str(), Some("admin" | "write")))
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Ending> {
        Ok(self.request("GET", path, None)?.json()?)
    }

    pub fn send<T: DeserializeOwned>(&self, method: &str, path: &str, body: &Value) -> Result<T, Ending> {
        Ok(self.request(method, path, Some(body))?.json()?)
    }

    /// The items of every page.
    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>, Ending> {
        Ok(self.pages::<Vec<T>>(path)?.into_iter().flatten().collect())
    }

    pub fn pages<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>, Ending> {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let mut query = format!("per_page=100&{query}").trim_end_matches('&').to_owned();
        let mut pages = Vec::new();
        while pages.len() < MOST_PAGES {
            let reply = self.request("GET", &format!("{path}?{query}"), None)?;
            pages.push(reply.json()?);
            let Some(next) = reply.next_query() else { return Ok(pages) };
            query = next;
        }
        let cause = format!("GitHub lists more than {MOST_PAGES} pages of {path} in {}", self.repo);
        Err(Error::new(cause, "Narrow the list, as --label does for issues.").into())
    }

    /// The `data` of the answer.
    pub fn graphql<T: DeserializeOwned>(&self, query: &str, variables: Value) -> Result<T, Ending> {
        let body = json!({ "query": query, "variables": variables });
        Ok(self.exchange("POST", "graphql", Some(&body), query.starts_with("query"))?.data()?)
    }

    /// The answer, whatever its status, once any rate limit has passed.
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Response, Ending> {
        let path = path.strip_prefix('/').map_or_else(|| format!("repos/{}/{path}", self.repo), str::to_owned);
        self.exchange(method, path.trim_end_matches('/'), body, method == "GET")
    }

    /// A file's text. Newer versions of `gh` hold back one with colours in it, unless given a flag that older ones lack.
    pub fn download(&self, path: &str) -> Result<Option<String>, Ending> {
        let whole = format!("repos/{}/{path}", self.repo);
        let reply = match self.call("GET", &whole, None, &["--allow-escape-sequences"])? {
            Ok(reply) if reply.ok() => reply,
            _ => self.request("GET", path, None)?,
        };
        Ok(reply.ok().then_some(reply.body))
    }

    fn exchange(&self, method: &str, path: &str, body: Option<&Value>, reads: bool) -> Result<Response, Ending> {
        let (mut retries, mut waits) = (0, 0);
        loop {
            self.is_unreachable.store(false, Ordering::Relaxed);
            let answer = if method == "GET" { self.read(path)? } else { self.call(method, path, body, &[])? };
            let is_unreachable = !answer.as_ref().is_ok_and(|reply| reply.status < 500);
            let now = Timestamp::now();
            if let Some(wait) = answer.as_ref().ok().and_then(|reply| reply.rate_limit(now)) {
                waits += 1;
                if waits > MOST_WAITS || wait > LONGEST_WAIT {
                    let reason = format!("GitHub's rate limit holds for another {}", text::duration(wait));
                    return Err(Ending::new(Outcome::LimitReached, reason));
                }
                (self.on_wait)(now + wait, "GitHub's rate limit");
                self.control.sleep(wait)?;
            } else if reads && retries < RETRIES && is_unreachable {
                self.control.sleep(Duration::from_secs(1 << retries))?;
                retries += 1;
            } else {
                self.is_unreachable.store(is_unreachable, Ordering::Relaxed);
                return Ok(answer?);
            }
        }
    }

    fn read(&self, path: &str) -> Result<Result<Response>, Ending> {
        let earlier = self.answers.earlier(path);
        let unless = earlier.as_ref().and_then(Response::etag).map(|etag| format!("--header=If-None-Match: {etag}"));
        let reply = self.call("GET", path, None, unless.as_deref().as_slice())?;
        Ok(reply.map(|reply| self.answers.settle(path, earlier, reply)))
    }

    /// The inner error is one that may pass: no answer came.
    fn call(&self, method: &str, path: &str, body: Option<&Value>, flags: &[&str]) -> Result<Result<Response>, Ending> {
        let mut args = [&["api", "--include", "--method", method], flags].concat();
        args.extend(self.host.iter().flat_map(|host| ["--hostname", host]));
        args.extend(body.iter().flat_map(|_| ["--input", "-", "--header", "Content-Type: application/json"]));
        args.push(path);
        let mut job = Job::new("gh", args, &self.place);
        job.stdin = body.map(Value::to_string).unwrap_or_default().into();
        job.timeout = Some(TIMEOUT);
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let ended = job.run(&mut |stream, bytes| {
            let kept = if stream == Stream::Stdout { &mut stdout } else { &mut stderr };
            kept.extend_from_slice(bytes);
            if kept.len() > LARGEST_ANSWER {
                kept.drain(LARGEST_ANSWER / 4..LARGEST_ANSWER * 3 / 4);
            }
            Flow::Continue
        })?;
        self.control.go_on()?;
        if ended == NO_LOGIN {
            return Err(Error::new("`gh` is not logged in", response::LOG_IN).into());
        }
        let asked = format!("{method} {}", path.split('?').next().unwrap_or(path));
        let reply = Response::read(&asked, &stdout).filter(|_| matches!(ended, Ended::Exited(_)));
        Ok(reply.ok_or_else(|| {
            let said = text::one_line(&self.place.secrets.mask(&String::from_utf8_lossy(&stderr)), 500);
            Error::new(
                format!("GitHub did not answer {asked}: `gh` {ended}: {said}"),
                "Check the network and `gh auth status`, then run again.",
            )
        }))
    }
}

/// `text` as one part of a path or a query. This also keeps `gh` from filling in `:owner` or `{branch}`.
pub(crate) fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}
