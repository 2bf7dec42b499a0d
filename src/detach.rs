//! `ralph start`: the same command again in a process of its own, watched until its start-up checks have passed.

use crate::{
    commands::Exit,
    host::Here,
    output::{self, ERROR_MARK, STDOUT_MARK, Tone},
};
use ralph_engine::{Ending, Error, Store};
use ralph_exec::{Job, Place};
use std::{
    ffi::OsString,
    io::{BufRead, BufReader},
    time::Duration,
};

/// The daemon writes this line when its loop has started. What happens after that is read from the journal.
pub const STARTED: &str = "\u{4}";

/// What became of the process that was started.
pub enum Daemon {
    /// Its loop has started, and it runs on.
    Started,
    Exited(u8),
}

/// Where a line of the daemon's output was meant to go.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Stdout,
    Stderr,
    /// The first line of an error, which goes to stderr too.
    Error,
}

pub fn detach(here: &Here, store: &Store) -> Exit {
    here.catch_signals()?;
    let daemon = until_started(here, store, std::env::args_os().skip(1), &mut |origin, line| {
        match origin {
            Origin::Stdout => output::raw(line),
            Origin::Stderr | Origin::Error => output::tell(Tone::Plain, line),
        };
    })?;
    Ok(match daemon {
        Daemon::Started => 0,
        Daemon::Exited(code) => code,
    })
}

/// Starts `ralph ARGS` as a daemon, and passes on what it says until its loop has started or it has ended.
pub fn until_started(
    here: &Here,
    store: &Store,
    args: impl Iterator<Item = OsString>,
    said: &mut dyn FnMut(Origin, &str),
) -> Result<Daemon, Ending> {
    // After the start, only a panic or a goal's transcript is written here.
    let log =
        store.dir().join("daemons").join(format!("{}-{}.log", jiff::Timestamp::now().as_second(), std::process::id()));
    fs_err::create_dir_all(store.dir().join("daemons"))?;
    fs_err::write(&log, "")?;
    let args = [OsString::from("--daemon")].into_iter().chain(args);
    let job = Job::new(std::env::current_exe()?, args, &Place::new(&here.dir, here.env.clone()));
    let mut daemon = ralph_exec::detach(&job, &log)?;

    let (mut reader, mut line) = (BufReader::new(fs_err::File::open(&log)?), Vec::new());
    loop {
        let ended = daemon.try_wait()?;
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            let text = String::from_utf8_lossy(&line);
            match text.trim_end_matches('\n').strip_prefix(STDOUT_MARK) {
                Some(STARTED) => {
                    // `ralph mcp` outlives the daemon, which would stay a zombie if nothing waited for it.
                    std::thread::spawn(move || daemon.wait());
                    return Ok(Daemon::Started);
                }
                Some(text) => said(Origin::Stdout, text),
                None => match text.trim_end().strip_prefix(ERROR_MARK) {
                    Some(text) => said(Origin::Error, text),
                    None => said(Origin::Stderr, text.trim_end()),
                },
            }
            line.clear();
        }
        if let Some(status) = ended {
            fs_err::remove_file(&log)?;
            let killed =
                || Error::new(format!("the detached process ended early ({status})"), "Try `ralph run` to see why.");
            return Ok(Daemon::Exited(status.code().and_then(|code| u8::try_from(code).ok()).ok_or_else(killed)?));
        }
        if here.control.cancel().sleep(Duration::from_millis(10)) {
            // The next run cleans up after it, as after any crash.
            daemon.kill()?;
            daemon.wait()?;
            return Err(here.control.ending());
        }
    }
}
