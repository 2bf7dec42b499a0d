//! Making [`Mounts`] with system calls, in a mount namespace that began as a copy of the machine's.
//!
//! All is prepared beforehand, since the process that makes them may neither allocate nor lock. It needs Linux 5.12.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use libc::{MOUNT_ATTR_NODEV, MOUNT_ATTR_NOSUID, MOUNT_ATTR_RDONLY};
use nix::errno::Errno;
use nix::fcntl::AT_FDCWD;
use nix::mount::{MsFlags, mount};
use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
use nix::sys::stat::{Mode, SFlag, fstat, mknod, umask};
use nix::unistd::{mkdir, symlinkat};

use super::mounts::{Mount, Mounts};

const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
    ("stderr", "/proc/self/fd/2"),
    ("ptmx", "pts/ptmx"),
];
const WITH_DEVICES: u64 = MOUNT_ATTR_NOSUID;
const WRITABLE: u64 = WITH_DEVICES | MOUNT_ATTR_NODEV;
const READ_ONLY: u64 = WRITABLE | MOUNT_ATTR_RDONLY;
const FOLDER_MODE: Mode = Mode::from_bits_retain(0o755);
const NONE: Option<&CStr> = None;

pub struct Mounter(Vec<Step>);

struct Step {
    path: CString,
    /// Outermost first. Inside an empty folder they have to be made.
    folders_above: Vec<CString>,
    action: Action,
}

enum Action {
    /// Shows what the machine has at the path. `tree` holds that from before the first step hid or limited anything.
    Show {
        limits: u64,
        tree: AtomicI32,
    },
    Limit {
        limits: u64,
        flags: libc::c_int,
    },
    New {
        kind: &'static CStr,
        flags: MsFlags,
        options: &'static CStr,
    },
    Folder,
    Unreadable,
    LinkTo(CString),
}

impl Mounter {
    pub fn new(mounts: Mounts) -> io::Result<Self> {
        let show = |limits| Action::Show { limits, tree: AtomicI32::new(-1) };
        let empty = |options| Action::New { kind: c"tmpfs", flags: MsFlags::MS_NODEV, options };
        let (device, no_programs) = (|name: &str| Path::new("/dev").join(name), MsFlags::MS_NOEXEC);
        let limits = if mounts.is_root_writable { WRITABLE } else { READ_ONLY };
        let mut steps: Vec<(PathBuf, Action)> = vec![
            ("/".into(), Action::Limit { limits, flags: libc::AT_RECURSIVE }),
            ("/proc".into(), Action::New { kind: c"proc", flags: no_programs | MsFlags::MS_NODEV, options: c"" }),
            ("/dev".into(), empty(c"mode=755")),
            (device("pts"), Action::New { kind: c"devpts", flags: no_programs, options: c"ptmxmode=666,mode=620" }),
            (device("shm"), Action::Folder),
        ];
        steps.extend(DEVICES.map(|name| (device(name), show(WITH_DEVICES))));
        for (name, target) in DEVICE_LINKS {
            steps.push((device(name), Action::LinkTo(c_path(target.as_ref())?)));
        }
        for (path, mount) in mounts.list {
            let action = match mount {
                Mount::Writable => show(WRITABLE),
                Mount::Devices => show(WITH_DEVICES),
                Mount::ReadOnly => show(READ_ONLY),
                Mount::Private => empty(c"mode=1777"),
                Mount::Empty => empty(c"mode=755"),
                Mount::Unreadable => Action::Unreadable,
                Mount::LinkTo(target) => Action::LinkTo(c_path(&target)?),
                Mount::Seal => Action::Limit { limits: READ_ONLY, flags: 0 },
            };
            steps.push((path, action));
        }
        steps.into_iter().map(|(path, action)| Step::new(&path, action)).collect::<io::Result<_>>().map(Self)
    }

    /// A failure comes with the number of its step.
    pub fn mount(&self) -> Result<(), (usize, Errno)> {
        // Without this, the machine would get these mounts too.
        mount(NONE, c"/", NONE, MsFlags::MS_REC | MsFlags::MS_SLAVE, NONE).map_err(|errno| (0, errno))?;
        umask(Mode::empty());
        // A rule may protect thousands of files, and each is held open for a while. The program keeps its own limit.
        let _ = getrlimit(RLIMIT_NOFILE).and_then(|(_, most)| setrlimit(RLIMIT_NOFILE, most, most));
        for pass in [Step::hold_source, Step::take] {
            for (number, step) in self.0.iter().enumerate() {
                pass(step).map_err(|errno| (number, errno))?;
            }
        }
        Ok(())
    }

    pub fn path_of(&self, step: usize) -> Option<&CStr> {
        Some(&self.0.get(step)?.path)
    }
}

impl Step {
    fn new(path: &Path, action: Action) -> io::Result<Self> {
        let mut folders_above = path.ancestors().skip(1).map(c_path).collect::<io::Result<Vec<_>>>()?;
        folders_above.reverse();
        Ok(Self { path: c_path(path)?, folders_above, action })
    }

    fn hold_source(&self) -> nix::Result<()> {
        if let Action::Show { limits, tree } = &self.action {
            let held = match copy_of(&self.path, *limits) {
                Err(Errno::ENOENT) => -1,
                copy => copy?.into_raw_fd(),
            };
            tree.store(held, Relaxed);
        }
        Ok(())
    }

    fn take(&self) -> nix::Result<()> {
        let path = self.path.as_c_str();
        match &self.action {
            Action::Show { tree, .. } => match tree.load(Relaxed) {
                -1 => Ok(()),
                // SAFETY: `hold_source` opened this in the same process, and nothing else owns it.
                tree => self.attach(&unsafe { OwnedFd::from_raw_fd(tree) }),
            },
            Action::Limit { limits, flags } => limit(libc::AT_FDCWD, path, *flags, *limits),
            Action::New { kind, flags, options } => {
                let new = || mount(Some(*kind), path, Some(*kind), *flags | MsFlags::MS_NOSUID, Some(*options));
                self.with_mount_point(new, || mkdir(path, FOLDER_MODE))
            }
            Action::Folder => mkdir(path, FOLDER_MODE),
            Action::Unreadable => self.attach(&copy_of(c"/dev/null", READ_ONLY)?),
            Action::LinkTo(target) => self.with_mount_point(|| symlinkat(target.as_c_str(), AT_FDCWD, path), || Ok(())),
        }
    }

    fn attach(&self, tree: &OwnedFd) -> nix::Result<()> {
        let (from, to, flags) = (tree.as_raw_fd(), self.path.as_ptr(), libc::MOVE_MOUNT_F_EMPTY_PATH);
        // SAFETY: the call only reads the two strings.
        let attach = || unsafe { libc::syscall(libc::SYS_move_mount, from, c"".as_ptr(), libc::AT_FDCWD, to, flags) };
        let make = || match fstat(tree)?.st_mode & libc::S_IFMT {
            libc::S_IFDIR => mkdir(self.path.as_c_str(), FOLDER_MODE),
            _ => mknod(self.path.as_c_str(), SFlag::S_IFREG, Mode::S_IRUSR, 0),
        };
        self.with_mount_point(|| Errno::result(attach()).map(drop), make)
    }

    /// Calls `act`. If its place is missing, it is called again once `make` has made that.
    fn with_mount_point(
        &self,
        act: impl Fn() -> nix::Result<()>,
        make: impl FnOnce() -> nix::Result<()>,
    ) -> nix::Result<()> {
        match act() {
            Err(Errno::ENOENT) => {
                // Most of them exist, and one that cannot be made fails the next call.
                self.folders_above.iter().for_each(|folder| _ = mkdir(folder.as_c_str(), FOLDER_MODE));
                make().and_then(|()| act())
            }
            done => done,
        }
    }
}

/// What is mounted at and below `path`, as mounts that are attached nowhere.
fn copy_of(path: &CStr, limits: u64) -> nix::Result<OwnedFd> {
    let flags = libc::OPEN_TREE_CLONE | libc::OPEN_TREE_CLOEXEC | libc::AT_RECURSIVE.cast_unsigned();
    // SAFETY: the call only reads `path`, and returns a new descriptor that nothing else owns.
    let tree = unsafe {
        OwnedFd::from_raw_fd(
            Errno::result(libc::syscall(libc::SYS_open_tree, libc::AT_FDCWD, path.as_ptr(), flags))? as _
        )
    };
    limit(tree.as_raw_fd(), c"", libc::AT_EMPTY_PATH | libc::AT_RECURSIVE, limits).map(|()| tree)
}

fn limit(at: RawFd, path: &CStr, flags: libc::c_int, limits: u64) -> nix::Result<()> {
    let change = libc::mount_attr { attr_set: limits, attr_clr: 0, propagation: 0, userns_fd: 0 };
    // SAFETY: the call only reads `path` and `change`.
    let code = unsafe {
        libc::syscall(libc::SYS_mount_setattr, at, path.as_ptr(), flags, &raw const change, size_of_val(&change))
    };
    Errno::result(code).map(drop)
}

pub fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_encoded_bytes())?)
}
