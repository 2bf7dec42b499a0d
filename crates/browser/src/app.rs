//! Starting the app, and waiting until it answers.

use crate::{Failure, Setup};
use ralph_exec::{Job, Place, Service};
use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    time::{Duration, Instant},
};
use url::{Position, Url};

const ROUND: Duration = Duration::from_millis(50);
const CONNECT: Duration = Duration::from_secs(2);

/// Reads the value of `--url`.
pub fn address(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(is_web);
    url.ok_or_else(|| "give an http or https address, such as http://localhost:3000".to_owned())
}

pub(crate) fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

pub(crate) struct App(Service);

impl App {
    pub fn start(setup: &Setup, url: &Url, place: &Place) -> Result<Self, Failure> {
        check_free(url)?;
        let mut job = Job::shell(&setup.serve, place);
        job.place.env.set("PORT", url.port_or_known_default().unwrap_or_default().to_string());
        // Development servers would open a window on the user's desktop.
        job.place.env.set("BROWSER", "none");
        let mut server = Service::start(job).map_err(|error| Failure::Setup(error.to_string()))?;
        let began = Instant::now();
        let trouble = loop {
            let left = setup.timeout.saturating_sub(began.elapsed());
            match server.ended() {
                Some(ended) => break format!("{ended} before {url} answered. It must stay in the foreground"),
                None if left.is_zero() || place.cancel.sleep(ROUND) => {
                    let limit = setup.timeout.as_secs_f64();
                    break format!("did not answer at {url} within {limit} s. See --url and --serve-timeout");
                }
                None if answers(url, left) => return Ok(Self(server)),
                None => {}
            }
        };
        Err(Failure::App(format!("the app (`{}`) {trouble}.\n{}", setup.serve, server.output())))
    }

    /// How the server ended and what it printed, if it is gone.
    pub fn death(&mut self) -> Option<String> {
        let ended = self.0.ended()?;
        Some(format!("the app {ended} while it was in use.\n{}", self.0.output()))
    }
}

/// Fails if something answers before the app is started, because another program must not be mistaken for the app.
pub(crate) fn check_free(url: &Url) -> Result<(), Failure> {
    match connect(url) {
        Some(_) => Err(Failure::Setup(format!("something else already answers at {url}, so the app cannot be tried"))),
        None => Ok(()),
    }
}

fn connect(url: &Url) -> Option<TcpStream> {
    url.socket_addrs(|| None).ok()?.iter().find_map(|address| TcpStream::connect_timeout(address, CONNECT).ok())
}

/// A server may listen long before it has built its first page, so over plain HTTP a reply is waited for.
fn answers(url: &Url, timeout: Duration) -> bool {
    let Some(mut stream) = connect(url) else { return false };
    let (path, host) =
        (&url[Position::BeforePath..Position::AfterQuery], &url[Position::BeforeHost..Position::AfterPort]);
    let mut status = || {
        stream.set_read_timeout(Some(timeout)).ok()?;
        stream
            .write_all(format!("GET {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").as_bytes())
            .ok()?;
        let mut line = String::new();
        BufReader::new((&stream).take(200)).read_line(&mut line).ok()?;
        line.strip_prefix("HTTP/")?.split_whitespace().nth(1)?.parse::<u16>().ok()
    };
    // These statuses come from a proxy whose back end is still starting.
    url.scheme() == "https" || status().is_some_and(|status| !(502..=504).contains(&status))
}
