//! `--jobs` and `--best-of`.

use crate::support::{CHROMIUM, HONEST, PASS, Project, Ran, STAY, wait_until};
use serde_json::json;
use std::process::Stdio;

/// Two jobs whose script stands in for the user in the checkout, which the sandbox would not allow.
const JOBS_AS_THE_USER: [&str; 4] = ["--jobs", "2", "--sandbox", "off"];

/// Shell that holds first attempts until `count` have begun, so that they all start from the same commit.
fn meet(count: usize) -> String {
    format!(
        r#"touch "$NOTES/here-$RALPH_JOB"
        for _ in $(seq 1200); do [ $(ls "$NOTES" | grep -c ^here-) -ge {count} ] && break; sleep 0.05; done"#
    )
}

fn assert_tidy(project: &Project) {
    assert_eq!(project.git("worktree list").lines().count(), 1);
    assert_eq!(project.git("branch --format='%(refname:short)'"), "main\nralph-state/ralph/prd\nralph/prd");
    assert_eq!(project.git("rev-list --merges HEAD"), "");
    assert_eq!(project.git("status --porcelain"), "");
}

fn tasks_landed(project: &Project) -> Vec<String> {
    let trailers = project.git("log --reverse --format='%(trailers:key=Ralph-Task,valueonly)' main..HEAD");
    trailers.split_whitespace().map(str::to_owned).collect()
}

fn sorted(mut items: Vec<String>) -> Vec<String> {
    items.sort();
    items
}

#[test]
fn tasks_run_at_once_in_reused_worktrees_and_land_one_commit_each() {
    let project = Project::with_tasks(6);
    let note = r#"test -f warm && echo "$RALPH_JOB $RALPH_PORT $PWD" >> "$NOTES/places""#;
    project.write(".gitignore", "warm\n");
    project.commit();
    let agent =
        project.agent(&format!("{}\n{note}; echo learned $RALPH_TASK_ID >> progress.txt; {HONEST}", meet(3)), PASS);
    let flags = ["--jobs", "3", "--setup", r#"touch warm; echo x >> "$NOTES/setups""#];
    project.run(&agent, &flags).exits(0).complains("declares no dependencies");

    assert_eq!(sorted(tasks_landed(&project)), ["t1", "t2", "t3", "t4", "t5", "t6"]);
    assert_eq!((project.calls().len(), project.ticked().len(), project.landed().len()), (6, 6, 6));
    assert_eq!(project.note("setups").lines().count(), 3);
    assert_eq!(project.note("places").lines().count(), 6);
    for column in 1..=3 {
        assert_eq!(project.sh(&format!(r#"cut -d' ' -f{column} "$NOTES/places" | sort -u | wc -l"#)), "3");
    }
    assert_eq!(project.sh("git show HEAD:progress.txt | sort | xargs"), project.sh("seq -f 'learned t%g' 6 | xargs"));
    assert_eq!(project.git("for-each-ref refs/ralph"), "");
    assert_tidy(&project);
    project.ralph(&["verify"]).exits(0);
}

#[test]
fn a_run_ends_without_waiting_for_its_worktrees_to_be_deleted() {
    let mut project = Project::with_tasks(2);
    let agent = project.agent(&format!(r#"dirname "$PWD" > "$NOTES/worktrees"; {HONEST}"#), PASS);
    // This stands for a disk that takes minutes.
    let rm = r#"for _ in $(seq 1200); do [ -f "$NOTES/go" ] && break; sleep 0.1; done; /bin/rm "$@""#;
    project.sh(&format!("cd $NOTES; mkdir bin; printf '%s\\n' '#!/bin/sh' '{rm}' > bin/rm; chmod +x bin/rm"));
    project.env.push(("PATH", project.sh("echo $NOTES/bin:$PATH").into()));
    project.run(&agent, &JOBS_AS_THE_USER).exits(0);

    assert_tidy(&project);
    let left = || project.sh(r#"ls "$(cat "$NOTES/worktrees")""#);
    assert_eq!(left(), "trash");
    project.sh(r#"touch "$NOTES/go""#);
    wait_until("the worktrees are deleted", || left().is_empty());
}

#[test]
fn what_an_agent_wrote_outside_the_work_is_gone_from_its_worktree_by_the_next_attempt() {
    let project = Project::with_tasks(4);
    let files = ".unipi/ralph/notes.md progress.txt";
    project.sh(&format!("mkdir -p .unipi/ralph; for file in {files}; do echo old > $file; done"));
    project.commit();
    let worker = format!(r#"cat {files} >> "$NOTES/seen"; echo new > .unipi/ralph/notes.md; {HONEST}"#);
    project.run(&project.agent(&worker, PASS), &["--jobs", "2"]).exits(0);
    assert_eq!(project.note("seen").trim(), ["old"; 8].join("\n"));
}

#[test]
fn two_changes_that_pass_alone_and_break_together_never_land_together() {
    let project = Project::with_tasks(2);
    let check = "test $(ls | grep -c '[.]lock$') -le 1";
    let worker = format!("{}\n{HONEST}; if [ $RALPH_ATTEMPT = 1 ]; then echo mine > $RALPH_TASK_ID.lock; fi", meet(2));
    project.run(&project.agent(&worker, PASS), &["--jobs", "2", "--check", check]).exits(0).says("it passed alone");

    let second = tasks_landed(&project).pop().unwrap();
    let prompt = project.note(&format!("worker-{second}-2"));
    assert!(prompt.contains("it passed alone") && prompt.contains(&format!("b/{second}.lock")), "{prompt}");
    for commit in project.git("rev-list main..HEAD").lines() {
        assert_eq!(project.git(&format!("ls-tree --name-only {commit} | grep -c '[.]lock$'")), "1");
    }
    assert_tidy(&project);
}

#[test]
fn nor_do_they_when_only_a_hidden_check_or_one_test_of_a_red_suite_notices() {
    let one_lock = "test $(ls | grep -c '[.]lock$') -le 1";
    let red_suite = format!(
        "{one_lock} || broken='<failure/>'; echo \"<testsuite><testcase name='old'><failure/></testcase>\\
         <testcase name='locks'>$broken</testcase></testsuite>\" > report.xml; false"
    );
    for flags in [&["--hidden-check", one_lock][..], &["--check", &red_suite, "--test-report", "report.xml"]] {
        let project = Project::with_tasks(2);
        project.write(".gitignore", "report.xml\n");
        project.commit();
        let worker = format!("{}\n{HONEST}; [ $RALPH_ATTEMPT != 1 ] || echo mine > $RALPH_TASK_ID.lock", meet(2));
        project.run(&project.agent(&worker, PASS), &[&["--jobs", "2", "--max-iterations", "3"], flags].concat());
        assert_eq!(project.ticked(), ["t1", "t2"], "{flags:?}");
        assert_eq!(project.git("ls-files '*.lock' | wc -l").trim(), "1", "{flags:?}");
    }
}

#[test]
fn three_tasks_that_edit_one_line_all_land_and_conflicts_use_up_no_attempt() {
    let task = |id: &str| json!({"id": id, "title": id, "check": format!("grep -qw {id} line")});
    let project = Project::with_plan(["a", "b", "c"].map(task).into());
    project.write("line", "words:\n");
    project.commit();
    let worker = format!("{}\necho \"$(cat line) $RALPH_TASK_ID\" > line", meet(3));
    let flags = ["--jobs", "3", "--max-attempts", "1", "--no-judge", "--unprotect", "line"];
    project.run(&project.agent(&worker, PASS), &flags).exits(0).says("conflicts with");

    assert_eq!(project.read("line"), format!("words: {}\n", tasks_landed(&project).join(" ")));
    assert_eq!(tasks_landed(&project).len(), 3);
    assert_tidy(&project);
}

#[test]
fn a_blocked_task_holds_back_its_dependants_and_nothing_else() {
    let task = |id: &str, needs: &[&str]| json!({"id": id, "title": id, "check": format!("test -f {id}.txt"), "dependsOn": needs});
    let project = Project::with_plan(vec![task("a", &[]), task("b", &["a"]), task("c", &[]), task("d", &["c"])]);
    let worker =
        format!("case $RALPH_TASK_ID in a) echo $RALPH_ATTEMPT >> tries;; d) cp c.txt d.txt;; *) {HONEST};; esac");
    let ran = project.run(&project.agent(&worker, PASS), &["--jobs", "4"]).exits(1).says("waiting  b");

    assert_eq!(tasks_landed(&project), ["c", "d"]);
    assert!(!ran.stderr.contains("declares no") && !project.calls().iter().any(|call| call.starts_with("worker b")));
    let saved = project.git("for-each-ref --format='%(refname)' refs/ralph");
    assert!(ran.stdout.contains(&format!("git show {saved}")));
    assert_eq!(project.git(&format!("show {saved}:tries")), "1\n2\n3");
    assert_tidy(&project);
}

#[test]
fn the_best_rival_that_passes_lands_and_the_others_are_kept() {
    let project = Project::with_tasks(1);
    let judge = project.agent("", r#"echo "{\"done\": true, \"reason\": \"ok\", \"score\": $(cat t1.txt)}""#);
    let [low, high, broken] =
        ["echo 40 > t1.txt", "echo 90 > t1.txt", "echo 99 > other"].map(|work| project.agent(work, ""));
    project.run(&low, &["--agent", &high, "--agent", &broken, "--best-of", "3", "--judge", &judge]).exits(0);

    assert_eq!((project.read("t1.txt").as_str(), project.landed().len()), ("90\n", 1));
    let kept = project.git("for-each-ref --format='%(refname:lstrip=3)' refs/ralph");
    assert_eq!(kept, "t1-iteration-1\nt1-iteration-3");
    assert_tidy(&project);
}

#[test]
fn rivals_that_all_fail_use_up_one_attempt() {
    let project = Project::with_tasks(1);
    let agent = project.agent(&format!("if [ $RALPH_ATTEMPT = 1 ]; then date > junk; else {HONEST}; fi"), PASS);
    project.run(&agent, &["--best-of", "2", "--max-attempts", "2", "--no-judge"]).exits(0);
    assert_eq!(sorted(project.calls()), ["worker t1 1", "worker t1 1", "worker t1 2", "worker t1 2"]);

    let project = Project::with_tasks(1);
    project.run(&project.agent("date > junk", PASS), &["--best-of", "2", "--max-attempts", "1"]).exits(1);
    assert_eq!(project.calls(), ["worker t1 1", "worker t1 1"]);
}

#[test]
fn work_in_eight_jobs_survives_a_kill_and_an_interrupt() {
    for (signal, code) in [("KILL", -1), ("INT", 130)] {
        let project = Project::with_tasks(8);
        let hang = format!("echo half > $RALPH_TASK_ID.half; {STAY}");
        let agent = project.agent(&format!("if [ $RALPH_ATTEMPT = 1 ]; then {hang}; fi; {HONEST}"), PASS);
        let ralph = project
            .loop_command("run", &agent, &["--jobs", "8"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        wait_until("eight agents are at work", || project.note("child").lines().count() == 8);
        project.sh(&format!("kill -{signal} {}", ralph.id()));
        Ran::from(ralph.wait_with_output().unwrap()).exits(code);

        project.run(&agent, &["--jobs", if signal == "INT" { "1" } else { "8" }]).exits(0);
        assert_eq!(project.git("ls-tree --name-only HEAD | grep -c half"), "8");
        assert!(!project.child_is_alive());
        assert_eq!(tasks_landed(&project).len(), 8);
        assert_tidy(&project);
    }
}

#[test]
fn a_kill_during_the_gates_costs_no_second_call() {
    let project = Project::with_tasks(2);
    let hang = r#"if ls t?.txt && [ ! -f "$NOTES/go" ]; then echo x >> "$NOTES/hung"; sleep 120; fi"#;
    let (agent, flags) = (project.agent(HONEST, PASS), ["--jobs", "2", "--check", hang]);
    let mut ralph =
        project.loop_command("run", &agent, &flags).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("both checks hang", || project.note("hung").lines().count() == 2);
    ralph.kill().unwrap();
    ralph.wait().unwrap();
    project.sh(r#"touch "$NOTES/go""#);
    project.run(&agent, &flags).exits(0);
    assert_eq!(project.calls().len(), 2);
    assert_tidy(&project);
}

#[test]
fn a_stop_and_the_iteration_limit_let_the_attempts_in_flight_land() {
    let project = Project::with_tasks(7);
    let stop = format!("cd \"$NOTES/../my project\"; {} stop", env!("CARGO_BIN_EXE_ralph"));
    let worker = format!("{}\n{HONEST}; case $RALPH_TASK_ID in t1|t2) {stop}; sleep 1;; esac", meet(2));
    let agent = project.agent(&worker, PASS);
    project.run(&agent, &JOBS_AS_THE_USER).exits(4);
    assert_eq!(project.ticked(), ["t1", "t2"]);
    project.run(&agent, &["--jobs", "4", "--max-iterations", "3"]).exits(3);
    assert_eq!(project.ticked().len(), 5);
    assert_tidy(&project);
}

#[test]
fn the_sandbox_keeps_a_job_out_of_the_other_worktrees_and_the_checkout() {
    let project = Project::with_tasks(2);
    if !crate::sandbox::has_backend(&project, crate::sandbox::ANY) {
        return;
    }
    let intrude = format!(
        "for dir in \"${{PWD%-*}}-1\" \"${{PWD%-*}}-2\" '{}'; do echo $RALPH_TASK_ID > \"$dir/by-$RALPH_TASK_ID\"; done",
        project.root.display()
    );
    let agent = format!("cmd:{intrude}; git status --short > $RALPH_TASK_ID.txt");
    project.run(&agent, &["--jobs", "2", "--sandbox", "required"]).exits(0);
    for commit in project.git("rev-list main..HEAD").lines() {
        assert_eq!(project.git(&format!("show --format= --name-only {commit} | grep -c ^by-")), "1");
    }
    assert_eq!(project.read("t1.txt"), "?? by-t1\n?? t1.txt\n");
    assert_tidy(&project);
}

#[test]
fn jobs_work_with_a_worktree_and_with_only_edit() {
    let project = Project::with_tasks(3);
    project.run(&project.agent(HONEST, PASS), &["--jobs", "3", "--worktree"]).exits(0);
    assert_eq!((project.git("rev-list --count main..ralph/prd").as_str(), project.has("t1.txt")), ("3", false));
    assert_eq!(project.git("worktree list").lines().count(), 1);

    let project = Project::with_tasks(3);
    project.write("app.sh", "mine\n");
    let agent = project.agent("cp app.sh $RALPH_TASK_ID.txt", PASS);
    project.run(&agent, &["--jobs", "3", "--completion", "only-edit"]).exits(0);
    assert_eq!(project.sh("cat app.sh t?.txt | uniq -c | xargs"), "4 mine");
    assert_eq!(project.git("rev-list --all --count"), "1");
}

#[test]
fn a_setup_that_fails_stops_the_run_before_any_call() {
    let project = Project::with_tasks(2);
    project.run(&project.agent(HONEST, PASS), &["--jobs", "2", "--setup", "exit 7"]).exits(2).complains("--setup");
    assert!(project.calls().is_empty());
    assert_eq!((project.git("worktree list").lines().count(), project.git("branch")), (1, "* main".to_owned()));
}

#[test]
fn a_parallel_group_waits_for_the_lower_ones() {
    let task = |id: &str, group: u32| json!({"id": id, "title": id, "check": format!("test -f {id}.txt"), "parallel_group": group});
    let project = Project::with_plan(vec![task("c", 2), task("a", 1), task("b", 1)]);
    let worker = format!("{}\nls *.txt > \"$NOTES/saw-$RALPH_TASK_ID\"; {HONEST}", meet(2));
    project.run(&project.agent(&worker, PASS), &["--jobs", "3"]).exits(0);
    assert_eq!(["a", "b", "c"].map(|id| project.note(&format!("saw-{id}"))), ["", "", "a.txt\nb.txt\n"]);
}

#[test]
fn each_job_serves_the_app_on_a_port_of_its_own() {
    needs!(CHROMIUM);
    let task = |id: &str| json!({"id": id, "title": id, "check": format!("browser: open /{id}.txt; see \"done\"")});
    let project = Project::with_plan(vec![task("a"), task("b")]);
    let serve = r#"echo $PORT >> "$NOTES/ports"; exec python3 -m http.server --bind 127.0.0.1 $PORT"#;
    let flags = ["--jobs", "2", "--no-judge", "--serve", serve, "--url"];
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    project.run(&project.agent(HONEST, PASS), &[&flags[..], &[&format!("http://127.0.0.1:{port}")]].concat()).exits(0);
    assert_eq!(project.sh(&format!(r#"grep -vx {port} "$NOTES/ports" | sort -u | wc -l"#)), "2");
}

#[test]
fn a_user_who_moves_head_meanwhile_keeps_the_checkout_and_loses_no_work_of_the_jobs() {
    for moved in ["git switch -q main", "git switch -qc hotfix; echo mine >> app.sh; git commit -qam hot"] {
        let project = Project::with_tasks(2);
        let user = format!("if [ $RALPH_TASK_ID = t1 ]; then (cd \"$NOTES/../my project\"; {moved}); fi");
        // The first job to finish ends the run, so both have done their work before either may.
        let agent = project.agent(&format!("{user}\n{HONEST}\n{}", meet(2)), PASS);
        project.run(&agent, &JOBS_AS_THE_USER).exits(2).complains("HEAD moved");
        assert_eq!(project.git("status --porcelain"), "");
        assert_eq!(project.read("app.sh").contains("mine"), moved.contains("hotfix"));

        project.git("switch -q ralph/prd");
        project.run(&project.agent("", PASS), &[]).exits(0);
    }
}

#[test]
fn a_users_edits_meanwhile_are_kept_and_stay_out_of_the_commits_however_large_the_checkout() {
    // The first file is one that a task changes too.
    for (files, edited) in [(1, "shared"), (1, "app.sh"), (12_000, "shared"), (12_000, "app.sh")] {
        let project = Project::with_tasks(2);
        project.sh(&format!(
            "echo old > shared; mkdir many; cd many; seq -f 'a-name-of-some-length-%g' {files} | xargs touch"
        ));
        project.commit();
        let user = format!(r#"echo mine >> "$NOTES/../my project/{edited}""#);
        let worker = format!("if [ $RALPH_TASK_ID = t1 ]; then {user}; echo new > shared; fi; {HONEST}\n{}", meet(2));
        let ran = project.run(&project.agent(&worker, PASS), &JOBS_AS_THE_USER).exits(0);
        assert_eq!(project.git("log --format=%h -Gmine main..HEAD -- shared app.sh"), "", "{files} {edited}");
        assert_eq!(project.read("shared"), "new\n");
        let bring_back = ran.stdout.split("to bring it back: ").nth(1).expect(&ran.stdout).lines().next().unwrap();
        project.sh(&format!("{bring_back} || :"));
        assert!(project.read(edited).contains("mine"), "{files} {edited}: {bring_back}");
    }
}

#[test]
fn a_reload_that_renumbers_the_tasks_waits_for_the_attempts_in_flight() {
    let item = |name: &str| format!("- [ ] Make {name}\n  - check: `test -f {name}`\n");
    let project = Project::new(&[("prd.md", &["a", "b", "c"].map(item).concat())]);
    std::fs::write(project.notes.join("edited"), ["new", "a", "b", "c"].map(item).concat()).unwrap();
    let reload = format!(
        "cd \"$NOTES/../my project\"; cat ../notes/edited > prd.md; env -u RALPH_ROLE {} reload",
        env!("CARGO_BIN_EXE_ralph")
    );
    let worker =
        format!("name=$(sed -n 's/^# Task .*: Make //p' $PROMPT); touch $name; if [ $name = a ]; then {reload}; fi");
    project.run(&project.agent(&format!("{worker}\n{}", meet(2)), PASS), &JOBS_AS_THE_USER).exits(0);
    assert_eq!((project.calls().len(), project.ticked().len()), (4, 4));
}
