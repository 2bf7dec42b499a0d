//! What a job finds in its namespaces, which is the same whether Ralph or bubblewrap made them.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::Command;

use ralph_exec::{Ended, Flow, Job, Policy};

use crate::support::*;

const NOBODY: u32 = 65534;

#[test]
fn nothing_of_ralph_is_in_sight() {
    let own_name = std::env::current_exe().unwrap().file_name().unwrap().to_str().unwrap().to_owned();
    for world in World::with_namespaces() {
        assert_eq!(world.allows("cd /proc; echo [0-9]*"), "1 2\n");
        let seen = world.allows("cat /proc/1/cmdline /proc/1/environ /proc/1/maps; ls -l /proc/1/fd /proc/2/fd; :");
        assert!(!seen.contains(&own_name) && !seen.contains("socket:"), "{seen}");
        assert_eq!(world.allows("cd /proc/self/fd; echo [0-2] [4-9] ??"), "0 1 2 [4-9] ??\n");
    }
}

#[test]
fn no_process_has_the_right_to_undo_a_mount_or_to_change_the_kernel() {
    const SYS_ADMIN: u64 = 1 << 21;
    for world in World::with_namespaces() {
        let sets = world.allows("awk '/^Cap(Prm|Eff|Amb)/ { print $2 }' /proc/1/status /proc/self/status");
        let rights = Vec::from_iter(sets.lines().map(|set| u64::from_str_radix(set, 16).unwrap() & SYS_ADMIN));
        assert_eq!(rights, [0; 6], "{}", world.name());
        world.allows("grep -q 'NoNewPrivs:.1' /proc/self/status");
        world.allows("test -r /proc/sys/kernel/core_pattern && test ! -w /proc/sys/kernel/core_pattern");
        world.allows("test ! -w /proc/sysrq-trigger");
    }
}

#[test]
fn only_the_jobs_own_folders_are_mounted_writable() {
    for world in World::with_namespaces() {
        let probe =
            "cut -d ' ' -f 5 /proc/self/mountinfo | while read at; do test -d $at -a -w $at && echo $at; done; :";
        let listed = world.allows(probe);
        let is_own = |at: &&str| {
            ["/dev", "/dev/shm", "/dev/pts", "/proc", "/run", "/tmp"].contains(at)
                || [&world.home, &world.place.dir].iter().any(|own| at.starts_with(own.to_str().unwrap()))
        };
        assert_eq!(Vec::from_iter(listed.lines().filter(|at| !is_own(at))), [""; 0], "{}", world.name());
        assert!(listed.contains(world.place.dir.to_str().unwrap()));
    }
}

#[test]
fn there_are_terminals_and_shared_memory_but_no_disks() {
    for world in World::with_namespaces() {
        let devices = world.allows("cd /dev; ls | grep -vx core | xargs");
        assert_eq!(devices, "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero\n");
        assert_eq!(world.allows("exec 3<>/dev/ptmx; head -c 1 /dev/urandom >/dev/shm/x; ls /dev/pts"), "0\nptmx\n");
        assert_eq!(world.allows("ls /dev/shm"), "");
    }
}

#[test]
fn an_orphan_that_exits_is_reaped() {
    for world in World::with_namespaces() {
        let command = "(true & echo $! >orphan); while kill -0 $(cat orphan); do sleep 0.01; done";
        let timeout = Some(std::time::Duration::from_secs(60));
        assert_eq!(run(&Job { timeout, ..Job::shell(command, &world.place) }).0, Ended::Exited(0));
    }
}

#[test]
fn a_program_starts_as_it_would_outside() {
    for mut world in World::with_namespaces() {
        // With no `#!` line, the keeper is forked.
        write_program(
            &world.place.dir.join("script"),
            "pwd -P; umask; id -u; grep SigIgn /proc/self/status | cut -c 18-; exit 3",
        );
        symlink(&world.place.dir, world.outside.join("link")).unwrap();
        world.place.dir = world.outside.join("link");
        assert_eq!(world.allows("echo $PWD"), world.allows("pwd -P"));
        let outside = ralph_exec::Place { sandbox: None, ..world.place.clone() };
        for (program, args) in [("./script", &[][..]), ("sh", &["script"])] {
            assert_eq!(run(&Job::new(program, args, &world.place)), run(&Job::new(program, args, &outside)));
        }
    }
}

#[test]
fn more_files_can_be_protected_than_a_process_may_usually_open() {
    for mut world in World::with_namespaces().into_iter().filter(|world| world.name() != "bubblewrap") {
        let limit = world.allows("touch $(seq 1100); ulimit -n");
        world.set(Policy { read_only: (1..=1100).map(|file| file.to_string().into()).collect(), ..Policy::default() });
        assert_eq!(world.allows("test ! -w 1 && test ! -w 1100 && ulimit -n"), limit);
    }
}

#[test]
fn the_job_ends_with_its_keeper() {
    for world in World::with_namespaces() {
        let command = "exec 9>lock; flock 9; grep 'file locks' /proc/self/limits; (setsid sleep 300 &); exec sleep 300";
        let kill_keeper = &mut |_, tag: &[u8]| {
            let (parent, tag) = (format!("PPid:\t{}\n", std::process::id()), String::from_utf8_lossy(tag));
            for process in fs::read_dir("/proc").unwrap().flatten() {
                let has =
                    |file, text: &str| fs::read_to_string(process.path().join(file)).is_ok_and(|it| it.contains(text));
                if has("status", &parent) && has("limits", &tag) {
                    let pid = nix::unistd::Pid::from_raw(process.file_name().to_str().unwrap().parse().unwrap());
                    nix::sys::signal::kill(pid, nix::sys::signal::SIGKILL).unwrap();
                }
            }
            Flow::Continue
        };
        assert_eq!(Job::shell(command, &world.place).run(kill_keeper).unwrap(), Ended::Signalled(9));
        world.allows("flock -w 60 lock true");
    }
}

#[test]
fn namespaces_that_cannot_be_made_are_an_error_and_no_failure_of_the_program() {
    for mut world in World::with_namespaces().into_iter().filter(|world| world.name() != "bubblewrap") {
        world.set(Policy { hide: vec!["/bin/cat".into()], ..Policy::default() });
        let error = Job::shell(": >ran", &world.place).run(&mut |_, _| Flow::Continue).unwrap_err().to_string();
        assert!(error.contains("sandbox could not be set up") && error.contains("RALPH_BWRAP=1"), "{error}");
        assert!(!world.place.dir.join("ran").exists());
    }
}

/// Root's namespaces are made another way, so where root runs the tests, an ordinary user runs them again.
#[test]
fn all_of_this_holds_for_an_ordinary_user() {
    if !nix::unistd::geteuid().is_root() {
        return;
    }
    let (dir, _) = place();
    let tests = dir.path().join("tests-as-nobody");
    fs::set_permissions(dir.path(), fs::Permissions::from_mode(0o755)).unwrap();
    // A copy that this process wrote could still be open in another thread's fork, and so fail to start.
    assert!(Command::new("cp").arg(std::env::current_exe().unwrap()).arg(&tests).status().unwrap().success());
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -S -n 1024 && exec "$0" "$@""#]).arg(tests);
    let ran =
        command.args(["namespaces::", "network::", "sandbox::"]).current_dir("/").uid(NOBODY).gid(NOBODY).output();
    let ran = ran.unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stdout));
    eprint!("{}", String::from_utf8_lossy(&ran.stderr));
}
