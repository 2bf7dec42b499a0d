//! Lets an agent drive the browser. It uses a Unix socket, which reaches from one sandbox to another even if each has
//! its own network.

use crate::{Failure, session::AppSession};
use ralph_exec::Cancel;
use std::{
    io::{self, Read, Write},
    net::Shutdown,
    os::unix::net::{UnixListener, UnixStream},
    path::Path,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Duration,
};

const LONGEST_MESSAGE: u64 = 4 << 20;

/// What the steps printed. An error holds that too, and then why they stopped.
type StepsResult = Result<String, Failure>;

/// Follows the steps that come in on `socket`, and says when it is ready. A line of input, or the end of input, closes
/// the session.
pub(crate) fn serve(session: AppSession, socket: &Path, cancel: &Cancel, tell: &mut dyn FnMut(&str)) -> io::Result<()> {
    let listener = UnixListener::bind(socket)?;
    let session = Arc::new(Mutex::new(Some(session)));
    let shared = session.clone();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            if let Some(session) = shared.lock().unwrap_or_else(PoisonError::into_inner).as_mut() {
                // A caller that has gone away needs no answer.
                answer(&stream, session).ok();
            }
        }
    });
    tell("ready");
    io::stdin().read_line(&mut String::new())?;
    cancel.cancel();
    session.lock().unwrap_or_else(PoisonError::into_inner).take();
    Ok(())
}

fn answer(mut stream: &UnixStream, session: &mut AppSession) -> io::Result<()> {
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    let (steps, mut said) = (io::read_to_string(stream.take(LONGEST_MESSAGE))?, String::new());
    let reply: StepsResult = match session.follow(&steps, &mut |text| said.extend([text, "\n"])) {
        Ok(()) => Ok(said),
        Err(Failure::App(why)) => Err(Failure::App(said + &why)),
        Err(Failure::Setup(why)) => Err(Failure::Setup(said + &why)),
    };
    stream.write_all(&serde_json::to_vec(&reply)?)
}

/// Has the session behind `socket` follow `steps`.
pub fn ask(socket: &Path, steps: &str) -> StepsResult {
    let exchange = || -> io::Result<StepsResult> {
        let mut stream = UnixStream::connect(socket)?;
        stream.write_all(steps.as_bytes())?;
        stream.shutdown(Shutdown::Write)?;
        Ok(serde_json::from_str(&io::read_to_string(stream.take(LONGEST_MESSAGE))?)?)
    };
    exchange().map_err(|error| Failure::Setup(format!("the browser of this call cannot be reached: {error}")))?
}
