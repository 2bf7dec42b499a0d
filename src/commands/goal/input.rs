//! What a goal takes from the user: its text, its schema, a place for its result, and consent to tools.

use crate::{
    host::Here,
    output::{self, Tone},
};
use ralph_engine::{
    Error, Result,
    goal::{Consent, LONGEST_GOAL},
};
use std::{
    io::{self, IsTerminal, Read, Seek},
    os::{fd::AsFd, unix::fs::FileTypeExt},
    path::Path,
    sync::{Arc, Mutex, OnceLock, PoisonError, mpsc},
    thread,
    time::{Duration, Instant},
};

/// A question that has had no answer for this long is given up, since the user has probably left.
const WAIT_FOR_CONSENT: Duration = Duration::from_mins(5);

/// The goal as it was given or, for `-` or none, as it is piped in, followed by the text of `--input`.
pub fn goal(given: Option<String>, input: Option<&Path>) -> Result<String> {
    let is_piped = given.as_deref().is_none_or(|text| text == "-");
    let is_input_piped = input.is_some_and(|file| file.ends_with("-") && !file.exists());
    if is_piped && is_input_piped {
        return Err(Error::new("the goal and --input both ask for stdin", "Give the goal as an argument."));
    }
    let goal = tidy(&match given {
        Some(text) if !is_piped => text,
        None if io::stdin().is_terminal() => String::new(),
        _ => read(io::stdin(), "the goal")?,
    });
    let Some(file) = input.filter(|_| !goal.is_empty()) else { return Ok(goal) };
    let text = if is_input_piped { read(io::stdin(), "--input") } else { read(fs_err::File::open(file)?, "--input") };
    match tidy(&text?) {
        text if text.is_empty() => {
            Err(Error::new("--input is empty", "Name a file that holds the text, or leave it out."))
        }
        text => Ok(format!("{goal}\n\n<input>\n{text}\n</input>")),
    }
}

fn tidy(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim().to_owned()
}

/// Warns of a stdin that holds something which nothing has read, and says whether it did.
///
/// To read it unasked would take the rest of the list from a shell's `while read` loop.
pub fn warn_of_stdin() -> bool {
    let is_filled = |mut stdin: std::fs::File| {
        let (found, position) = (stdin.metadata().ok()?, stdin.stream_position());
        Some(match found.file_type().is_fifo() {
            true => ralph_exec::has_input(stdin, Duration::from_millis(20)),
            false => found.is_file() && position.ok()? < found.len(),
        })
    };
    let is_filled =
        io::stdin().as_fd().try_clone_to_owned().ok().and_then(|stdin| is_filled(stdin.into())) == Some(true);
    if is_filled {
        output::tell(Tone::Warning, "warning: stdin is not read. To have the goal be about it, add `--input -`.");
    }
    is_filled
}

pub fn schema(path: &Path) -> Result<serde_json::Value> {
    let text = read(fs_err::File::open(path)?, "the schema")?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        Error::new(format!("the schema {} is not JSON: {error}", path.display()), "Give --schema a JSON Schema file.")
    })
}

fn read(source: impl Read, what: &str) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(LONGEST_GOAL as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > LONGEST_GOAL {
        return Err(Error::new(format!("{what} is over 1 MB"), "Every call pays for it: shorten it."));
    }
    String::from_utf8(bytes).map_err(|_| Error::new(format!("{what} is not UTF-8 text"), "Save it as UTF-8."))
}

/// Finds a mistake in `--output` before the result has been paid for.
pub fn check_output(file: &Path) -> Result<()> {
    let folder = file.parent().unwrap_or(file);
    let usable = match file.metadata() {
        // Opening a named pipe would wait for its reader.
        Ok(found) if !found.is_file() && !found.is_dir() => Ok(()),
        Ok(_) => std::fs::File::options().append(true).open(file).map(drop),
        Err(_) => tempfile::tempfile_in(folder).map(drop),
    };
    usable.map_err(|error| {
        let cause = format!("cannot write the result to {}: {}", file.display(), error.kind());
        Error::new(cause, "Give --output a file in a folder that exists and that you may write to.")
    })
}

/// A way to ask about a tool, if the user is at a terminal.
pub fn consent(here: &Here) -> Option<Consent> {
    if !ralph_exec::has_terminal() {
        return None;
    }
    let cancel = here.control.cancel();
    let typed = OnceLock::new();
    Some(Arc::new(move |name, reason| {
        let is_first = typed.get().is_none();
        let lines = typed.get_or_init(|| Mutex::new(typed_lines())).lock().unwrap_or_else(PoisonError::into_inner);
        // A late answer to an earlier question must not be taken as the answer to this one.
        while !is_first && lines.try_recv().is_ok() {}
        let reason = if reason.is_empty() { String::new() } else { format!(" ({reason})") };
        output::tell(Tone::Strong, &format!("The generator asks for the tool `{name}`{reason}. Grant it? [y/N]"));
        let asked = Instant::now();
        while !cancel.is_cancelled() && asked.elapsed() < WAIT_FOR_CONSENT {
            match lines.recv_timeout(Duration::from_millis(100)) {
                Ok(answer) => return ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()),
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
                Err(mpsc::RecvTimeoutError::Timeout) => {}
            }
        }
        false
    }))
}

/// Reads on a thread of its own, since a read from the terminal cannot be cancelled.
fn typed_lines() -> mpsc::Receiver<String> {
    let (send, lines) = mpsc::channel();
    thread::spawn(move || io::stdin().lines().map_while(io::Result::ok).try_for_each(|line| send.send(line)));
    lines
}
