//! What a job is given, and how it ends.

use std::time::Duration;

use ralph_exec::{Cancel, Ended, Error, Flow, Job, KeepAwake, Stream, detach};

use crate::support::*;

const SHORT: Option<Duration> = Some(Duration::from_millis(100));

#[test]
fn streams_and_exit_codes_come_through() {
    let (_dir, place) = place();
    let mut job = Job::shell("cat; echo err >&2; exit 3", &place);
    job.stdin = vec![b'x'; 3_000_000];
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let ended = job.run(&mut |stream, bytes| {
        if stream == Stream::Stdout { &mut stdout } else { &mut stderr }.extend_from_slice(bytes);
        Flow::Continue
    });
    assert!(ended.unwrap() == Ended::Exited(3) && stdout == job.stdin && stderr == b"err\n");
    let output = job.output().unwrap();
    assert!(output.ended == Ended::Exited(3) && output.stdout == job.stdin && output.stderr == b"err\n");
    assert_eq!(sh("kill -9 0", &place).0.to_string(), "was killed by SIGKILL");
}

#[test]
fn unread_input_blocks_nothing() {
    let (_dir, place) = place();
    for (command, timeout, ended) in [("true", None, Ended::Exited(0)), ("sleep 300", SHORT, Ended::TimedOut)] {
        let job = Job { stdin: vec![0; 3_000_000], timeout, ..Job::shell(command, &place) };
        assert_eq!(run(&job).0, ended);
        assert_eq!(job.output().unwrap().ended, ended);
    }
}

#[test]
fn the_environment_and_path_are_the_places() {
    let (dir, mut place) = place();
    assert_eq!(Job::new("env", [""; 0], &place).output().unwrap().stdout, b"PATH=/usr/bin:/bin:/usr/local/bin\n");
    write_program(&dir.path().join("bin/tool"), "#!/bin/sh\necho \"$1 $EDITOR $GIT_TERMINAL_PROMPT $HOME\"");
    place.env.set("PATH", "bin");
    place.env.set("EDITOR", "vi");
    assert_eq!(run(&Job::new("tool", ["$x *"], &place)).1, "$x * true 0 \n");
}

#[test]
fn a_program_runs_once_however_its_start_goes() {
    let (dir, place) = place();
    write_program(&dir.path().join("no-first-line"), "echo ran >> runs\n");
    assert_eq!(run(&Job::new("./no-first-line", [""; 0], &place)).0, Ended::Exited(0));
    for _ in 0..20 {
        sh("echo ran >> runs; kill -9 $PPID", &place);
    }
    assert_eq!(std::fs::read_to_string(dir.path().join("runs")).unwrap(), "ran\n".repeat(21));
}

#[test]
fn failures_to_start_name_their_cause() {
    let (dir, mut place) = place();
    place.ledger = Some(dir.path().join("ledger"));
    write(&dir.path().join("plain"), "");
    write_program(&dir.path().join("crlf"), "#!/bin/sh\r\ntrue\r\n");
    let errors = |program: &str, place| {
        let job = Job::new(program, [""; 0], place);
        [job.run(&mut |_, _| Flow::Continue).unwrap_err(), job.output().unwrap_err()]
    };
    assert!(errors("absent", &place).iter().all(|error| matches!(error, Error::NotFound(_))));
    assert!(errors("./plain", &place).iter().all(|error| matches!(error, Error::NotExecutable(_))));
    assert!(errors("./crlf", &place).iter().all(|error| matches!(error, Error::NoInterpreter(_))));
    assert_eq!(dir.path().join("ledger").read_dir().unwrap().count(), 0);
    let nowhere = ralph_exec::Place::new(dir.path().join("gone"), plain_env());
    assert!(errors("true", &nowhere).iter().all(|error| matches!(error, Error::NoFolder(_))));
}

#[test]
fn output_puts_off_the_idle_limit_but_not_the_timeout() {
    let (_dir, place) = place();
    assert_eq!(run(&Job { idle_timeout: SHORT, ..Job::shell("sleep 300", &place) }).0, Ended::Idle);
    let (idle_timeout, timeout) = (Some(Duration::from_secs(3)), Some(Duration::from_millis(3300)));
    let chatty = Job { idle_timeout, timeout, ..Job::shell("while echo .; do sleep 0.05; done", &place) };
    assert_eq!(run(&chatty).0, Ended::TimedOut);
    assert!(run(&Job { timeout: Some(Duration::MAX), ..Job::shell("true", &place) }).0.success());
}

#[test]
fn a_finished_program_may_exit_but_not_linger() {
    let (_dir, place) = place();
    let finish = |command| Job::shell(command, &place).run(&mut |_, _| Flow::Finish).unwrap();
    assert_eq!(finish("echo done; exit 4"), Ended::Exited(4));
    assert_eq!(finish("trap '' TERM; while echo done; do sleep 0.1; done"), Ended::Stopped);
}

#[test]
fn a_stopped_program_can_clean_up() {
    let (dir, place) = place();
    let job = Job::shell("trap ': >cleaned; exit' TERM; echo ready; while :; do sleep 0.05; done", &place);
    assert_eq!(job.run(&mut |_, _| Flow::Abort).unwrap(), Ended::Stopped);
    assert!(dir.path().join("cleaned").exists());
}

#[test]
fn cancelling_flows_down_and_never_up() {
    let root = Cancel::default();
    let (grandchild, sibling) = (root.child().child(), root.child());
    sibling.cancel();
    assert!(!root.is_cancelled() && !grandchild.sleep(Duration::from_millis(1)));
    std::thread::scope(|scope| {
        let sleeper = scope.spawn(|| grandchild.sleep(Duration::MAX));
        root.cancel();
        assert!(sleeper.join().unwrap());
    });
    let (dir, mut place) = place();
    place.cancel = root.child();
    assert_eq!(sh(": >ran", &place).0, Ended::Cancelled);
    assert!(!dir.path().join("ran").exists());
}

#[test]
fn a_detached_program_appends_to_its_log() {
    let (dir, place) = place();
    let log = dir.path().join("logs/run.log");
    let job = Job { stdin: b"in\n".to_vec(), ..Job::shell("cat; echo err >&2", &place) };
    for _ in 0..2 {
        assert!(detach(&job, &log).unwrap().wait().unwrap().success());
    }
    assert_eq!(std::fs::read_to_string(log).unwrap(), "in\nerr\nin\nerr\n");
}

#[test]
fn keeping_awake_lasts_until_dropped() {
    let (dir, mut place) = place();
    place.env.set("PATH", dir.path());
    assert!(KeepAwake::start(&place.env).is_none());
    let file = dir.path().join("pid");
    write_program(&dir.path().join("caffeinate"), &format!("#!/bin/sh\necho $$ >{file:?}\nexec /bin/$2"));
    let awake = KeepAwake::start(&place.env);
    assert!(is_alive(pid_in(&file)));
    drop(awake);
    assert!(!is_alive(pid_in(&file)));
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;

    #[test]
    fn children_lead_a_session_with_default_signals() {
        let (_dir, place) = place();
        nix::sys::signal::SigSet::from(nix::sys::signal::SIGUSR1).thread_block().unwrap();
        let job = Job::new("cat", ["/proc/self/status"], &place);
        for status in [run(&job).1, String::from_utf8(job.output().unwrap().stdout).unwrap()] {
            let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim();
            assert_eq!(field("NSsid:"), field("NSpid:"));
            // The C library reserves the two signals above the standard ones.
            assert!(field("SigBlk:").ends_with("00000000") && field("SigIgn:").ends_with("0000000"), "{status}");
        }
    }

    #[test]
    fn a_stray_dies_however_the_job_ends() {
        let cases = [
            ("exit 0", Ended::Exited(0)),
            ("echo abort; sleep 300", Ended::Stopped),
            ("echo cancel; sleep 300", Ended::Cancelled),
            ("kill -9 $PPID; sleep 300", Ended::Signalled(9)),
        ];
        std::thread::scope(|scope| {
            for (ending, expected) in cases {
                scope.spawn(move || {
                    let (dir, place) = place();
                    let ended = Job::shell(&format!("{STRAY}; {ending}"), &place).run(&mut |_, bytes| {
                        if bytes == b"cancel\n" {
                            place.cancel.cancel();
                        }
                        if bytes == b"abort\n" { Flow::Abort } else { Flow::Continue }
                    });
                    assert_eq!(ended.unwrap(), expected);
                    assert!(!is_alive(pid_in(&dir.path().join("stray"))), "{ending}");
                });
            }
        });
    }

    #[test]
    fn a_stray_dies_when_the_reader_panics() {
        let (dir, place) = place();
        let job = Job::shell(&format!("{STRAY}; echo; sleep 300"), &place);
        assert!(std::thread::spawn(move || job.run(&mut |_, _| panic!("on purpose"))).join().is_err());
        assert!(!is_alive(pid_in(&dir.path().join("stray"))));
    }

    #[test]
    fn one_job_never_ends_anothers_processes() {
        let ((dir, first), (_other, second)) = (place(), place());
        std::thread::scope(|scope| {
            scope.spawn(|| sh(&format!("{STRAY}; sleep 300"), &first));
            let stray = pid_in(&dir.path().join("stray"));
            sh("sleep 300 &", &second);
            sh("kill -9 $PPID", &second);
            let survived = is_alive(stray);
            first.cancel.cancel();
            assert!(survived);
        });
    }

    #[test]
    fn a_helpers_daemon_does_not_hold_up_its_output() {
        let (dir, place) = place();
        let output = Job::shell(&format!("{STRAY}; echo done"), &place).output().unwrap();
        let stray = nix::unistd::Pid::from_raw(pid_in(&dir.path().join("stray")));
        nix::sys::signal::kill(stray, nix::sys::signal::SIGKILL).unwrap();
        assert_eq!(output.stdout, b"done\n");
    }
}
