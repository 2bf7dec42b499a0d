//! What the processes that Ralph did not start are doing.

use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// A live process on this machine.
pub struct Running {
    /// The arguments after the program's name.
    pub args: Vec<String>,
    /// Its current folder.
    pub dir: PathBuf,
}

/// The live processes of a program, as far as this user may see them.
pub fn running(program: &str) -> Vec<Running> {
    let wanted =
        ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always).with_cwd(UpdateKind::Always);
    let mut system = System::new();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let live = system.processes_by_exact_name(program.as_ref()).filter(|it| it.status() != ProcessStatus::Zombie);
    live.filter_map(|process| {
        let args = process.cmd().iter().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect();
        Some(Running { args, dir: process.cwd()?.to_owned() })
    })
    .collect()
}

/// Whether a process has this file open. Only Linux tells.
pub fn is_open(file: &Path) -> bool {
    let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut descriptors = entries("/proc".into()).flat_map(|process| entries(process.join("fd")));
    descriptors.any(|descriptor| descriptor.read_link().is_ok_and(|target| target == file))
}

/// Waits until the other end of a pipe or a socket has been closed, and says whether it was. For a file it never returns.
pub fn wait_until_unread(stream: impl AsFd) -> bool {
    loop {
        let mut watched = [PollFd::new(stream.as_fd(), PollFlags::empty())];
        if poll(&mut watched, PollTimeout::NONE) != Err(Errno::EINTR) {
            return watched[0].revents().is_some_and(|seen| seen.intersects(PollFlags::POLLERR | PollFlags::POLLHUP));
        }
    }
}

/// Whether something is written to a pipe within `wait`. Nothing is read from it.
pub fn has_input(pipe: impl AsFd, wait: Duration) -> bool {
    let mut watched = [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)];
    let answered = poll(&mut watched, PollTimeout::try_from(wait).unwrap_or(PollTimeout::MAX)).is_ok();
    answered && watched[0].revents().is_some_and(|seen| seen.contains(PollFlags::POLLIN))
}
