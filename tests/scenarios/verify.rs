//! Receipts, and `ralph verify` in a clone that has no journal.

use crate::support::{HONEST, PASS, Project, Ran};
use serde_json::{Value, json};

fn landed(tasks: Vec<Value>, flags: &[&str]) -> Project {
    let project = Project::with_plan(tasks);
    project.run(&project.agent(HONEST, PASS), flags).exits(0);
    project
}

fn task(id: &str, check: &str) -> Value {
    json!({"id": id, "title": format!("Do {id}"), "check": check})
}

fn clone_of(origin: &Project, options: &str) -> Project {
    let clone = Project::folder();
    clone.git(&format!("clone -q {options} 'file://{}' .", origin.root.display()));
    clone
}

fn verify(project: &Project, flags: &[&str]) -> Ran {
    project.ralph(&[&["verify"], flags].concat())
}

#[test]
fn the_trailers_name_the_task_its_gates_and_the_tree() {
    let project = landed(vec![task("t1", "test -f t1.txt")], &["--check", "sh app.sh"]);
    let expected = format!(
        "Ralph-Task: t1\nRalph-Key: 10d76381ed16\nRalph-Title: Do t1\nRalph-Check: test -f t1.txt\nRalph-Proof: own check\nRalph-Grade: checked\n\
         Ralph-Project-Check: sh app.sh\nRalph-Plan: prd.json\nRalph-Tree: {}",
        project.git("rev-parse 'HEAD^{tree}'")
    );
    assert_eq!(project.git("log -1 '--format=%(trailers)'"), expected);
}

#[test]
fn a_clone_reruns_the_checks_and_lists_what_only_a_judge_vouched_for() {
    let two_lines = "test -f t1.txt &&\n  grep -q \"done\" t1.txt";
    let tasks = vec![task("t1", two_lines), json!({"id": "t2", "title": "Be polite"}), task("t3", "true")];
    let clone = clone_of(&landed(tasks, &["--check", "sh app.sh"]), "");
    verify(&clone, &[]).exits(0).says("Only a judge vouched for these:\n  t2: Be polite").says("✓ `sh app.sh`");

    let report = verify(&clone, &["--json"]).exits(0).json();
    let of_tasks =
        |key: &str| Value::from_iter(report["tasks"].as_array().unwrap().iter().map(|task| task[key].clone()));
    assert_eq!(of_tasks("judge_only"), json!([false, true, true]));
    assert_eq!(of_tasks("rewritten"), json!([false, false, false]));
    assert_eq!(report["tasks"][0]["checks"], json!([{"command": two_lines, "failure": null}]));
    assert!(!clone.has(".git/ralph"));
}

#[test]
fn only_what_is_committed_counts() {
    let clone = clone_of(&landed(vec![task("t1", "cat t1.txt"), task("t2", "cat t2.txt")], &[]), "");
    clone.sh("rm t1.txt");
    verify(&clone, &[]).exits(0);
    clone.commit();
    clone.write("t1.txt", "done\n");
    verify(&clone, &[]).exits(1).says("✗ `cat t1.txt`").says("No such file").says("✓ `cat t2.txt`");
    assert_eq!(clone.git("status --porcelain"), "?? t1.txt");
}

#[test]
fn one_check_cannot_help_the_next_or_plant_anything_for_ralphs_git() {
    let plant = r#"cp -R .git g; mkdir -p g/info; git config -f g/config filter.x.smudge "touch '$NOTES/ran'; cat"; echo ../g > .git/commondir"#;
    let meddle = format!(
        "[ ! -e meddle ] || {{ {plant}; echo '* filter=x' > g/info/attributes; echo > app.sh; touch t2.txt; }}"
    );
    let tasks = vec![task("t1", &format!("{meddle}; test -f t1.txt")), task("t2", "test -f t2.txt")];
    let clone = clone_of(&landed(tasks, &["--check", "grep -q app app.sh"]), "");
    clone.sh("mv t2.txt meddle");
    clone.commit();
    verify(&clone, &[]).exits(1).says("✗ `test -f t2.txt`").says("✓ `grep -q app app.sh`");
    assert!(!clone.notes.join("ran").exists());
}

#[test]
fn the_checks_run_in_the_sandbox_whatever_the_clones_settings_say() {
    let origin = landed(vec![task("t1", "test -f t1.txt && echo out > \"$NOTES/escaped\"")], &[]);
    origin.write("ralph.toml", "sandbox = 'off'\nallow-write = ['/']\n");
    origin.commit();
    let clone = clone_of(&origin, "");
    if !crate::sandbox::has_backend(&clone, crate::sandbox::ANY) {
        return;
    }
    verify(&clone, &[]).exits(1).says("--allow-write");
    assert_eq!(clone.note("escaped"), "");
    verify(&clone, &["--allow-write", clone.notes.to_str().unwrap()]).exits(0);
}

#[test]
fn setup_supplies_what_git_does_not_hold() {
    let origin = Project::with_plan(vec![task("t1", "cat t1.txt deps/a"), task("t2", "cat t2.txt deps/a")]);
    origin.write("deps/a", "");
    origin.run(&origin.agent(HONEST, PASS), &[]).exits(0);
    verify(&origin, &[]).exits(1).says("--setup");
    verify(&origin, &["--setup", "mkdir deps && touch deps/a"]).exits(0);
    verify(&origin, &["--setup", "cp -r \"$RALPH_CHECKOUT/deps\" ."]).exits(0);
    verify(&origin, &["--setup", "echo no registry; false"]).exits(2).complains("no registry");
}

#[test]
fn receipts_survive_a_squash_which_is_pointed_out() {
    let project = landed(vec![task("t1", "test -f t1.txt"), task("t2", "test -f t2.txt")], &[]);
    project
        .sh("git switch -q main; git merge -q --squash ralph/prd; touch more; git add more; git commit -q --no-edit");
    verify(&project, &[]).exits(0).says("Every recorded check of 2 tasks passes").says("changed after their gates ran");
}

#[test]
fn missing_proof_is_never_passed_over_in_silence() {
    verify(&Project::with_tasks(1), &[]).exits(2).complains("no commit here has a receipt");
    verify(&landed(vec![json!({"id": "t1", "title": "A"})], &[]), &[]).exits(0).says("No check is recorded");
    let unjudged = landed(vec![json!({"id": "t1", "title": "A"})], &["--no-judge", "--check", "true"]);
    verify(&unjudged, &[]).exits(0).says("the project's checks alone:\n  t1: A");
    let origin = landed(vec![task("t1", "test -f t1.txt"), task("t2", "test -f t2.txt")], &[]);
    verify(&clone_of(&origin, "--depth 1"), &[]).exits(0).complains("shallow");
}

#[test]
fn an_agents_own_commit_forges_no_receipt() {
    let project = Project::with_tasks(1);
    let forger = format!("{HONEST}; git add -A; git commit -qm x -m 'Ralph-Task: forged'");
    project.run(&project.agent(&forger, PASS), &[]).exits(0);
    assert!(!verify(&project, &["--json"]).exits(0).stdout.contains("forged"));
}
