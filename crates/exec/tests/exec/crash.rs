//! `kill -9` of the process that runs a job. This test binary, started again, plays that process.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::path::Path;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{SIGKILL, SIGSTOP, kill};
use nix::unistd::Pid;
use ralph_exec::{Place, end_orphans};

use crate::support::*;

#[test]
#[ignore = "the other tests here start it, to kill it"]
fn owner() {
    // Under `cargo test -- --ignored` no test has started it, and there is nothing to own.
    let Some(dir) = std::env::var_os("OWNER_DIR") else { return };
    let place = Place { ledger: Some(Path::new(&dir).join("ledger")), ..Place::new(dir, plain_env()) };
    sh(&format!("{STRAY}; echo $PPID >keeper; echo $$ >program; exec sleep 300"), &place);
}

/// The owner, and the ids of its keeper, its program and the stray.
fn start_owner(dir: &Path) -> (Child, [i32; 3]) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let owner = command.args(["--ignored", "--exact", "crash::owner"]).env("OWNER_DIR", dir).stdout(Stdio::null());
    (owner.spawn().unwrap(), ["keeper", "program", "stray"].map(|name| pid_in(&dir.join(name))))
}

#[test]
fn the_keeper_ends_the_job_when_its_owner_dies() {
    let (dir, _) = place();
    let (mut owner, pids) = start_owner(dir.path());
    owner.kill().unwrap();
    owner.wait().unwrap();
    eventually("the job is gone", || !pids.into_iter().any(is_alive));
}

#[test]
fn orphans_are_found_when_the_keeper_died_too() {
    let (dir, _) = place();
    let ledger = dir.path().join("ledger");
    assert_eq!(end_orphans(&ledger).unwrap(), 0);
    let (mut owner, [keeper, program, stray]) = start_owner(dir.path());
    assert_eq!(end_orphans(&ledger).unwrap(), 0, "its owner is alive");

    kill(Pid::from_raw(owner.id() as i32), SIGSTOP).unwrap();
    let state = format!("/proc/{}/stat", owner.id());
    eventually("the owner stops", || std::fs::read_to_string(&state).unwrap().contains(") T "));
    kill(Pid::from_raw(keeper), SIGKILL).unwrap();
    owner.kill().unwrap();
    owner.wait().unwrap();
    eventually("the keeper is gone", || !is_alive(keeper));
    assert!(is_alive(program) && is_alive(stray));

    assert_eq!(end_orphans(&ledger).unwrap(), 2);
    assert!(!is_alive(program) && !is_alive(stray));
    assert_eq!(ledger.read_dir().unwrap().count(), 0);
}

#[test]
fn a_process_that_reuses_a_recorded_id_is_left_alone() {
    let (dir, _) = place();
    let mut bystander = Command::new("sleep").arg("300").spawn().unwrap();
    let record = dir.path().join("52000000000000aa");
    write(&record, &format!("{} 1", bystander.id()));
    assert_eq!(end_orphans(dir.path()).unwrap(), 0);
    assert!(bystander.try_wait().unwrap().is_none() && !record.exists());
    bystander.kill().unwrap();
    bystander.wait().unwrap();
}
