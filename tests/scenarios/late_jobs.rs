//! In a large repository, jobs are made while the first is at work already.

use crate::support::{HONEST, Project, Ran, wait_until};

/// Shell functions to record what happens and to wait for it. The notes are in git's folder, where every job may write.
const NOTES: &str = r#"note() { echo "$1" >> "$NOTES/order"; }
    noted() { grep -q "$1" "$NOTES/order"; }
    await() { for _ in $(seq 1200); do "$@" && break; sleep 0.05; done; }"#;

fn large(tasks: usize) -> Project {
    let mut project = Project::with_tasks(tasks);
    project.notes = project.root.join(".git/marks");
    project.sh("mkdir .git/marks many; cd many; seq -f 'a-name-of-some-length-%g' 12000 | xargs touch");
    project.commit();
    project
}

fn run(project: &Project, worker: &str, setup: &str, flags: &[&str]) -> Ran {
    let (agent, setup) = (format!("cmd:cat > /dev/null; {NOTES}; {worker}; {HONEST}"), format!("{NOTES}; {setup}"));
    let ran = project.ralph(&[&["run", "--agent", &agent, "--setup", &setup, "--reflect-every", "0"], flags].concat());
    assert_eq!(project.git("worktree list").lines().count(), 1);
    ran
}

#[test]
fn the_first_job_works_while_the_others_are_made_and_then_they_all_do() {
    let project = large(3);
    let worker = "note work$RALPH_JOB; for job in 1 2 3; do await noted work$job; done; note met";
    let setup = "[ $RALPH_JOB = 1 ] || await noted work1; note ready";
    run(&project, worker, setup, &["--jobs", "3"]).exits(0);
    let order = project.note("order");
    assert!(order.starts_with("ready\nwork1\n") && order.ends_with("met\nmet\nmet\n"), "{order}");
    assert_eq!(project.landed().len(), 3);
}

#[test]
fn where_an_agent_could_plant_a_filter_every_job_is_made_before_any_starts() {
    for flags in [["--sandbox", "off"], ["--allow-write", "many"]] {
        let project = large(2);
        let setup = "[ $RALPH_JOB = 1 ] || sleep 2; note ready";
        run(&project, "note work", setup, &[&["--jobs", "2"], &flags[..]].concat()).exits(0);
        assert_eq!(project.note("order"), "ready\nready\nwork\nwork\n", "{flags:?}");
    }
}

#[test]
fn a_job_is_not_made_once_the_work_has_run_out() {
    // Half of the cores check out at once, and the job after those has to wait for its turn.
    let jobs = std::thread::available_parallelism().unwrap().get().div_ceil(2) + 2;
    let project = large(jobs);
    project.write(".git/info/attributes", "app.sh filter=slow\n");
    let has_landed = format!("[ $(git rev-list --count main..ralph/prd) -ge {jobs} ]");
    let filter = format!("{NOTES}; landed() {{ {has_landed}; }}; case $PWD in *-job-1) ;; *) await landed;; esac; cat");
    project.write(".git/marks/slow", &filter);
    project.git(r#"config filter.slow.smudge 'sh "$NOTES/slow"'"#);
    run(&project, "note work$RALPH_JOB", "note ready", &["--jobs", &jobs.to_string()]).exits(0);
    let order = project.note("order");
    assert_eq!(order.matches("work1").count(), jobs, "{order}");
    assert!(order.matches("ready").count() < jobs, "{order}");
}

#[test]
fn what_an_agent_plants_while_a_job_is_made_does_not_become_that_jobs_pin() {
    let project = large(2);
    let plant = r#"echo /tmp > "$NOTES/../objects/info/alternates"; note planted"#;
    let worker = format!("noted planted || {{ {plant}; await noted dropped; }}");
    let setup = "[ $RALPH_JOB = 1 ] || await noted planted";
    let ran = std::thread::scope(|scope| {
        let running = scope.spawn(|| run(&project, &worker, setup, &["--jobs", "2"]));
        wait_until("the notice", || project.ralph(&["log"]).stdout.contains("made again later"));
        project.sh(&format!("{NOTES}; note dropped"));
        running.join().unwrap()
    });
    ran.exits(0);
    assert!(!project.has(".git/objects/info/alternates"));
    assert_eq!(project.landed().len(), 2);
}

#[test]
fn a_setup_that_fails_in_a_later_job_ends_the_run_once_the_work_in_hand_has_landed() {
    let project = large(3);
    let setup = "[ $RALPH_JOB = 1 ] || { await noted work; note failing; echo no room; exit 7; }";
    let ran = run(&project, "note work; await noted failing; sleep 1", setup, &["--jobs", "2"]);
    ran.exits(2).complains("no room");
    assert!(project.ticked().contains(&"t1".to_owned()));
}
