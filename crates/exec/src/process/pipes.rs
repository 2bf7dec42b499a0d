//! A child's three standard streams, served from one thread so that none can block another.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::Stream;

/// The buffer is small, because most programs print little, and after a fork each page that is written costs a fault.
const FIRST_CHUNK: usize = 1024;
const CHUNK: usize = 64 * 1024;
/// The most that a pipe can hold by default. The last read stops there, so that a writer that lives on cannot prolong
/// it.
const PIPE_CAPACITY: usize = 1024 * 1024;

pub struct Pipes<'a> {
    stdin: Option<PipeWriter>,
    unsent: &'a [u8],
    outputs: [(Stream, Option<PipeReader>); 2],
    buffer: Vec<u8>,
}

impl<'a> Pipes<'a> {
    /// Also returns the child's ends: its input, output and errors.
    pub fn new(input: &'a [u8]) -> io::Result<(Self, [OwnedFd; 3])> {
        let ((child_in, stdin), (stdout, child_out), (stderr, child_err)) = (io::pipe()?, io::pipe()?, io::pipe()?);
        for fd in [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()] {
            fcntl(fd, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        }
        let pipes = Self {
            stdin: (!input.is_empty()).then_some(stdin),
            unsent: input,
            outputs: [(Stream::Stdout, Some(stdout)), (Stream::Stderr, Some(stderr))],
            buffer: vec![0; FIRST_CHUNK],
        };
        Ok((pipes, [child_in.into(), child_out.into(), child_err.into()]))
    }

    /// Waits for the streams, one of `others` or the deadline, and moves what it can.
    /// Returns which of `others` are readable.
    pub fn pump<const N: usize>(
        &mut self,
        others: [Option<BorrowedFd>; N],
        deadline: Option<Instant>,
        on_output: &mut dyn FnMut(Stream, &[u8]),
    ) -> io::Result<[bool; N]> {
        let outputs = self.outputs.iter().map(|(_, pipe)| pipe.as_ref().map(AsFd::as_fd));
        let readers = others.into_iter().chain(outputs).flatten().map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        let writer = self.stdin.iter().map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLOUT));
        let mut fds: Vec<_> = readers.chain(writer).collect();
        // `poll` counts whole milliseconds; rounding down would spin through the last one.
        let left = deadline.map(|at| at.saturating_duration_since(Instant::now()) + Duration::from_micros(999));
        let timeout = left.map_or(PollTimeout::NONE, |left| left.try_into().unwrap_or(PollTimeout::MAX));
        match poll(&mut fds, timeout) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        let mut events = fds.iter().map(|fd| fd.any().unwrap_or(true));
        let ready = others.map(|fd| fd.is_some() && events.next() == Some(true));
        self.send();
        self.receive(on_output);
        Ok(ready)
    }

    /// Delivers what the pipes still hold, without waiting for whoever else has them open.
    pub fn drain(&mut self, on_output: &mut dyn FnMut(Stream, &[u8])) {
        for _ in 0..=PIPE_CAPACITY / CHUNK {
            if !self.receive(on_output) {
                break;
            }
        }
    }

    /// Whether both outputs have reached their end.
    pub fn are_closed(&self) -> bool {
        self.outputs.iter().all(|(_, pipe)| pipe.is_none())
    }

    fn send(&mut self) {
        let Some(pipe) = &mut self.stdin else { return };
        match pipe.write(self.unsent) {
            Ok(count) => self.unsent = &self.unsent[count..],
            Err(error) if is_transient(&error) => {}
            Err(_) => self.unsent = &[],
        }
        if self.unsent.is_empty() {
            self.stdin = None;
        }
    }

    fn receive(&mut self, on_output: &mut dyn FnMut(Stream, &[u8])) -> bool {
        let mut received = false;
        for (stream, slot) in &mut self.outputs {
            let Some(pipe) = slot else { continue };
            match pipe.read(&mut self.buffer) {
                Ok(count @ 1..) => {
                    received = true;
                    on_output(*stream, &self.buffer[..count]);
                    if count == FIRST_CHUNK {
                        self.buffer.resize(CHUNK, 0);
                    }
                }
                Err(error) if is_transient(&error) => {}
                Ok(0) | Err(_) => *slot = None,
            }
        }
        received
    }
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
