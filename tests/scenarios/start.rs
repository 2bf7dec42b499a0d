//! Before anything is spent: bad input, the baseline, the branch and the settings.

use crate::support::{HONEST, PASS, Project};
use serde_json::json;

const TWO_TASKS: &str = "# Plan\n\n- [ ] First\n- [ ] Second\n";

/// Exits 2 with the cause and a next step, and leaves no call, loop or branch behind.
#[track_caller]
fn refuses(project: &Project, flags: &[&str], cause: &str) {
    project.run(&project.agent(HONEST, PASS), flags).exits(2).complains(cause).complains("hint: ");
    assert_eq!(project.calls(), [""; 0]);
    assert_eq!(project.ralph(&["status", "--json"]).json(), json!([]));
    assert_eq!(project.sh("git branch --list 'ralph/*' 2>/dev/null; true"), "");
}

#[test]
fn a_plan_that_cannot_be_used_is_refused() {
    refuses(&Project::new(&[("app.sh", "")]), &[], "no plan here");
    refuses(&Project::with_tasks(1), &["gone.json"], "gone.json");
    refuses(&Project::new(&[("prd.json", "")]), &[], "prd.json");
    refuses(&Project::new(&[("prd.json", "[]")]), &[], "no tasks");
    refuses(&Project::new(&[("prd.json", "{\n  \"tasks\": [\n    {\"title\": }\n")]), &[], "prd.json:3");
    refuses(&Project::new(&[("plan.md", TWO_TASKS), ("tasks.md", TWO_TASKS)]), &[], "several plans");
}

#[test]
fn a_setting_that_cannot_be_used_is_refused_with_its_line() {
    for (settings, cause) in [
        ("check = ['true']\nmax-iteration = 3\n", "ralph.toml:2: unknown setting `max-iteration`"),
        ("max-iteration = 3\n", "`max-iterations`"),
        ("\nmax-time = 'soon'\n", "ralph.toml:2"),
        ("no-judge = 'yes'\n", "true or false"),
        ("check = “make”\n", "U+201C"),
        ("check = [true\n", "ralph.toml:1"),
        ("[agents.a]\nuse = 'claude'\nprogam = 'x'\n", "`program`"),
    ] {
        let project = Project::with_tasks(1);
        project.write("ralph.toml", settings);
        refuses(&project, &[], cause);
    }
    refuses(&Project::with_tasks(1), &["--commit-subject", "{titel}"], "{titel}");
    refuses(&Project::with_tasks(1), &["--branch", "a..b"], "not a valid branch");
    refuses(&Project::with_tasks(1), &["--prompt", "gone.md"], "gone.md");
    refuses(&Project::with_tasks(1), &["--protect", "[a"], "[a");
}

#[test]
fn an_agent_that_cannot_be_used_is_refused() {
    refuses(&Project::with_tasks(1), &["--judge", "clod"], "clod");
    refuses(&Project::with_tasks(1), &["--escalate", "cmd:no-such-program"], "no-such-program");
    refuses(&Project::with_tasks(1), &["--max-cost", "5"], "neither reported nor priced");
    refuses(&Project::with_plan(vec![json!({"title": "A", "agent": "nobody"})]), &[], "nobody");
}

#[test]
fn a_check_whose_program_is_missing_is_refused_even_where_a_red_one_is_not() {
    refuses(&Project::with_tasks(1), &["--check", "pytset -q"], "needs pytset");
}

#[test]
fn git_must_be_able_to_take_the_work() {
    let project = Project::folder();
    project.write("plan.md", TWO_TASKS);
    refuses(&project, &[], "not in a git repository");
    assert_eq!(project.ralph(&["tasks", "--json"]).exits(0).json()[1]["id"], "2");

    let project = Project::with_tasks(1);
    project.sh("git config --global --remove-section user && git config user.useConfigOnly true");
    refuses(&project, &[], "no identity");

    let project = Project::with_tasks(1);
    project.sh("git config commit.gpgsign true && git config gpg.program false");
    refuses(&project, &[], "cannot sign");

    let project = Project::with_tasks(1);
    project.write(".git/index.lock", "");
    refuses(&project, &[], "index.lock");
    assert!(project.has(".git/index.lock"));
}

#[test]
fn commits_are_signed_when_the_user_signs() {
    let project = Project::with_tasks(1);
    let signer = r"#!/bin/sh
cat > /dev/null; printf '\n[GNUPG:] SIG_CREATED D\n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\nx\n-----END PGP SIGNATURE-----\n'";
    std::fs::write(project.notes.join("sign"), signer).unwrap();
    project.sh("chmod +x $NOTES/sign && git config commit.gpgsign true && git config gpg.program $NOTES/sign");
    project.run(&project.agent(HONEST, PASS), &[]).exits(0);
    assert!(project.git("cat-file commit HEAD").contains("gpgsig -----BEGIN PGP SIGNATURE"));
}

#[test]
fn a_task_that_nothing_would_gate_is_refused() {
    refuses(&Project::new(&[("plan.md", TWO_TASKS)]), &["--no-judge"], "nothing would gate");
}

#[test]
fn a_red_baseline_stops_every_new_loop_until_a_way_on_is_chosen() {
    let check = ["--check", "echo no database; test -f repair.txt"];
    let project = Project::new(&[("plan.md", TWO_TASKS), ("app.sh", "")]);
    refuses(&project, &check, "no database");
    refuses(&project, &check, "--baseline ratchet");
    assert_eq!(project.git("branch --show-current"), "main");

    project.run(&project.agent(HONEST, PASS), &[&check[..], &["--baseline", "repair", "--no-judge"]].concat()).exits(0);
    assert_eq!(project.calls(), ["worker repair 1", "worker 1 1", "worker 2 1"]);
}

#[test]
fn a_wrong_check_that_is_first_given_on_a_resume_is_charged_to_no_task() {
    let project = Project::new(&[("plan.md", &format!("{TWO_TASKS}- [ ] Third\n")), ("app.sh", "")]);
    let agent = project.agent(HONEST, PASS);
    project.run(&agent, &["--check", "true", "--no-judge", "--max-iterations", "1"]).exits(3);

    project.run(&agent, &["--check", "echo no database; false"]).exits(2).complains("no database");
    project.run(&agent, &["--check", "pytets"]).exits(2).complains("needs pytets");
    assert_eq!(project.calls(), ["worker 1 1"]);
    project.run(&agent, &["--check", "test -f app.sh", "--max-iterations", "2"]).exits(0);
}

#[test]
fn a_ratchet_gates_from_when_it_first_passes() {
    let project = Project::with_tasks(3);
    let worker = format!("{HONEST}; case $RALPH_TASK_ID.$RALPH_ATTEMPT in t1.1) ;; t3.1) rm ok;; *) touch ok;; esac");
    project.run(&project.agent(&worker, PASS), &["--check", "test -f ok"]).exits(0).says("ratchet");
    assert_eq!(project.calls(), ["worker t1 1", "worker t2 1", "worker t3 1", "worker t3 2"]);
}

#[test]
fn with_one_open_task_a_red_check_is_its_own() {
    let project = Project::new(&[("plan.md", "- [x] Old\n- [ ] Mend it\n"), ("app.sh", "")]);
    project
        .run(&project.agent("[ $RALPH_ATTEMPT = 1 ] && touch x || touch ok", PASS), &["--check", "test -f ok"])
        .exits(0)
        .says("The one open task has to make `test -f ok` pass.");
    assert_eq!(project.calls(), ["worker 2 1", "worker 2 2"]);
}

#[test]
fn a_check_that_a_new_project_grows_is_found_and_kept() {
    let project = Project::new(&[]);
    project.write("plan.md", TWO_TASKS);
    let worker = r"case $RALPH_TASK_ID.$RALPH_ATTEMPT in
        1.1) printf 'test:\n\ttest -f ok\n' > Makefile; touch ok;; 2.1) rm ok;; *) touch ok more;; esac";
    project.run(&project.agent(worker, PASS), &[]).exits(0).says("detected the check `make test`");

    assert!(project.note("worker-2-2").contains("`make test` exited"));
    assert_eq!(project.git("ls-files"), "Makefile\nactivity.md\nmore\nok");
    assert_eq!(project.read("plan.md"), TWO_TASKS.replace("[ ]", "[x]"));
}

#[test]
fn a_usual_check_whose_program_is_missing_is_named_and_skipped() {
    let project = Project::with_tasks(1);
    project.write("go.mod", "module x\n");
    project.sh(
        "mkdir $NOTES/bin; for tool in git sh cat tr; do ln -s $(realpath $(command -v $tool)) $NOTES/bin/$tool; done",
    );
    let mut run = project.loop_command("run", &project.agent(HONEST, PASS), &[]);
    crate::support::Ran::from(run.env("PATH", project.notes.join("bin")).output().unwrap())
        .exits(0)
        .says("go is not installed");
}

#[test]
fn the_branch_is_the_named_one_the_current_one_or_a_free_one() {
    let lands_on = |prepare: &str, flags: &[&str]| {
        let project = Project::with_tasks(1);
        project.sh(prepare);
        project.run(&project.agent(HONEST, PASS), flags).exits(0);
        project.git("branch --show-current")
    };
    assert_eq!(lands_on("git switch -qc feature", &[]), "feature");
    assert_eq!(lands_on("git branch ralph/prd", &[]), "ralph/prd-2");
    assert_eq!(lands_on("git switch -q --detach", &["--name", "my night"]), "ralph/my-night");
    assert_eq!(lands_on("git switch -qc feature", &["--branch", "main"]), "main");
    assert_eq!(lands_on(r#"sed '1s|{|{"branchName": "ralph/x",|' prd.json > p; mv p prd.json"#, &[]), "ralph/x");
}

#[test]
fn a_run_from_a_subfolder_works_at_the_root_and_a_namesake_plan_gets_a_new_loop() {
    let plan = "- [ ] 日本語のタスク\n  - check: `test -f 1.txt`\n";
    let project = Project::new(&[("a/plan.md", plan), ("b/plan.md", &plan.replace("1.txt", "b.txt"))]);
    let mut run = project.loop_command("run", &project.agent(HONEST, PASS), &[]);
    assert!(run.current_dir(project.root.join("a")).output().unwrap().status.success());
    project.run(&project.agent("touch b.txt", PASS), &["b/plan.md"]).exits(0).says("loop plan-2");
    assert_eq!(
        project.git("diff --name-only main"),
        "1.txt\na/activity.md\na/plan.md\nb.txt\nb/activity.md\nb/plan.md"
    );
}

#[test]
fn a_flag_beats_the_file_however_the_file_was_saved() {
    let project = Project::with_tasks(3);
    project.write("ralph.toml", "\u{feff}# Mine\r\n\r\nMax_Iterations = 1\r\ncheck = 'true'\r\nSANDBOX = 'Off'\r\n");
    let agent = project.agent(HONEST, PASS);
    project.ralph(&["run", "--agent", &agent]).exits(3).says("1 of 3");
    project.ralph(&["run", "--max-iterations", "2"]).exits(0);
}

#[test]
fn the_banner_names_hooks_that_will_not_run() {
    let project = Project::with_tasks(1);
    project.sh("printf '#!/bin/sh\\nexit 1\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    let ran = project.run(&project.agent(&format!("printf '\\033[2Jhello\\n'; {HONEST}"), PASS), &[]);
    assert!(!ran.exits(0).says("pre-commit will not run").says("hello").stdout.contains('\u{1b}'));
    assert!(project.has(".git/hooks/pre-commit"));
}

#[test]
fn a_dry_run_shows_the_order_the_gates_and_the_very_prompt_and_runs_nothing() {
    let second = json!({"id": "t1", "title": "Second", "priority": 2});
    let project = Project::with_plan(vec![
        second,
        json!({"id": "t2", "title": "First", "priority": 1, "check": "test -f t2.txt"}),
    ]);
    let agent = project.agent(HONEST, PASS);
    let shown = project.run(&agent, &["--dry-run", "--check", "touch $NOTES/ran"]).exits(0);
    let shown =
        shown.says("1. t2: First\n      `test -f t2.txt`, `touch $NOTES/ran`\n").says("`touch $NOTES/ran`, the judge");
    assert!(project.calls().is_empty() && !project.notes.join("ran").exists() && !project.has(".git/ralph"));

    project.run(&agent, &["--check", "touch $NOTES/ran"]).exits(0);
    assert!(shown.stdout.ends_with(&project.note("worker-t2-1")));
}

#[test]
fn a_dry_run_is_refused_in_the_words_that_the_run_would_be() {
    let project = Project::with_plan(vec![json!({"id": "t1", "title": "No check"})]);
    let agent = project.agent(HONEST, PASS);
    let refused = |flags: &[&str], why: &str| {
        let dry = project.run(&agent, &[flags, &["--dry-run"]].concat()).exits(2).says("t1: No check").complains(why);
        assert_eq!(dry.stderr, project.run(&agent, flags).exits(2).stderr);
    };
    refused(&["--no-judge"], "nothing would gate");
    refused(&["--judge", "nobody"], "unknown agent");
    refused(&["--max-cost", "1"], "cannot be kept");
    refused(&["--worktree", "--completion", "only-edit"], "stranded");
    // Nothing is loaded to find out whether it could be.
    let code = if cfg!(feature = "local") { 0 } else { 2 };
    project.run("local:/no/such/model", &["--dry-run"]).exits(code);
    project.write("app.sh", "echo edited\n");
    refused(&[], "uncommitted changes to app.sh");
    project.run(&agent, &["--dry-run", "--worktree"]).exits(0);
}

#[test]
fn a_project_that_was_never_committed_is_warned_of() {
    let project = Project::new(&[]);
    project.write("plan.md", "- [ ] Write\n  - check: `test -f 1.txt`\n");
    project.write("app.sh", "echo app\n");
    project.run(&project.agent(HONEST, PASS), &[]).exits(0).complains("not in git yet: app.sh. ");

    let project = Project::with_tasks(1);
    project.write("scratch.sh", "echo mine\n");
    assert_eq!(project.run(&project.agent(HONEST, PASS), &[]).exits(0).stderr, "");
}

#[test]
fn the_demo_is_a_real_project_whose_checks_start_red() {
    let project = Project::folder();
    let ran = project.loop_command("demo", &project.agent("", PASS), &["copy"]).output().unwrap();
    crate::support::Ran::from(ran).exits(1).says("my project/copy").says("blocked");
    assert!(project.calls().iter().all(|call| call.starts_with("worker")), "no task's check passed beforehand");
}

#[test]
fn the_scripted_demo_needs_no_agent_and_can_be_verified() {
    let project = Project::folder();
    project.ralph(&["demo", "--scripted", "copy"]).exits(0).says("3 checked");
    project.sh(&format!("cd copy && '{}' verify && test -z \"$(git status --short)\"", env!("CARGO_BIN_EXE_ralph")));
}

#[test]
fn a_named_branch_that_only_the_remote_has_is_carried_on_from_there() {
    let project = Project::with_tasks(1);
    project.sh("git switch -qc feature; touch pushed; git add -A; git commit -qm Pushed; git switch -q main");
    project.sh("git clone -q --bare . $NOTES/remote; git remote add origin $NOTES/remote; git fetch -q; git branch -qD feature");
    project.run(&project.agent(HONEST, PASS), &["--branch", "feature"]).exits(0);
    assert_eq!(project.landed(), ["Pushed", "Write file 1"]);
}

#[test]
fn a_tick_that_nothing_checks_is_not_called_proven() {
    let project = Project::new(&[("plan.md", "- [x] Said to be done\n")]);
    project.run(&project.agent(HONEST, PASS), &[]).exits(0).says("1 task with no check came already ticked");
}

#[test]
fn a_run_says_what_it_left_out_of_the_plan() {
    let project = Project::new(&[("plan.md", "- [ ] A\n```\n- [ ] Swallowed by a fence that is never closed\n")]);
    project.run(&project.agent(HONEST, PASS), &[]).exits(0).says("Left out 1 checkbox in code fences");
}

#[test]
fn a_loop_follows_its_project_to_a_new_folder() {
    let mut project = Project::with_tasks(2);
    project.run(&project.agent(HONEST, PASS), &["--max-iterations", "1"]).exits(3);
    let moved = project.root.with_file_name("moved");
    std::fs::rename(std::mem::replace(&mut project.root, moved.clone()), moved).unwrap();
    project.ralph(&["resume"]).exits(0);
}
