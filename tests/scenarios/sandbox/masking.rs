//! Secrets in everything that a run writes.

use crate::support::{PASS, Project, Ran};
use serde_json::json;

/// The sandbox would withhold the secret, and then no program could print it.
const PASS_IT: [&str; 2] = ["--pass-env", "DB_PASSWORD"];
const SECRET: &str = "dummy-s3cret-value-1234";

/// The files under these paths that hold the secret.
fn holding_it(project: &Project, paths: &str) -> String {
    project.sh(&format!("grep -rlaF {SECRET} {paths} || [ $? = 1 ]"))
}

#[test]
fn a_secret_that_programs_print_is_masked_everywhere() {
    let check = "echo \"error: $DB_PASSWORD\"; grep -q '[23]' tries";
    for flags in [&PASS_IT[..], &[PASS_IT[0], PASS_IT[1], "--json"]] {
        let tasks = vec![
            json!({"id": "t1", "title": "A", "steps": ["look"], "check": check}),
            json!({"id": "t2", "title": "B"}),
        ];
        let project = Project::with_plan(tasks);
        let worker = "echo $RALPH_ATTEMPT > tries; echo \"$DB_PASSWORD\" >&2; echo \"said $DB_PASSWORD\"
            [ $RALPH_TASK_ID = t1 ] || echo \"BLOCKED: $DB_PASSWORD is refused\"";
        let refuse = r#"echo "{\"done\": false, \"reason\": \"saw $DB_PASSWORD\"}""#;
        let agent = project.agent(worker, &format!("if [ $RALPH_ATTEMPT = 2 ]; then {refuse}; else {PASS}; fi"));
        let ran = Ran::from(project.loop_command("run", &agent, flags).env("DB_PASSWORD", SECRET).output().unwrap());
        let Ran { stdout, stderr, .. } = ran.exits(1).says("saw [masked]");

        assert!(!stdout.contains(SECRET) && !stderr.contains(SECRET));
        assert!(project.note("worker-t1-2").contains("error: [masked]"));
        assert!(project.read("activity.md").contains("[masked] is refused"));
        assert_eq!(holding_it(&project, ". \"$NOTES\""), "", "the journal, transcripts, prompts or the log");
    }
}

#[test]
fn a_secret_in_the_plan_or_the_work_stays_out_of_prompts_and_commit_messages() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let title = format!("Rotate {SECRET} and {token}");
    let project = Project::with_plan(vec![
        json!({"id": "t1", "title": title, "steps": ["look"], "check": format!("test -f x # {SECRET}")}),
    ]);
    let agent = project.agent("echo \"$DB_PASSWORD\" > x", PASS);
    let ran =
        Ran::from(project.loop_command("run", &agent, &PASS_IT).env("DB_PASSWORD", SECRET).output().unwrap()).exits(0);

    assert_eq!(project.landed(), ["Rotate [masked] and [masked]"]);
    let texts = [
        ran.stdout,
        project.git("log"),
        project.read("activity.md"),
        project.note("worker-t1-1"),
        project.note("judge-t1-1"),
    ];
    for text in texts {
        assert!(text.contains("[masked]") && !text.contains(SECRET) && !text.contains(&token), "{text}");
    }
}

#[test]
fn a_secret_is_masked_before_a_title_is_cut() {
    let tasks = (70..140)
        .step_by(10)
        .map(|length| json!({"title": format!("{} {SECRET}", "x".repeat(length)), "passes": false, "check": "false"}));
    let project = Project::with_plan(tasks.collect());
    let run = project.loop_command("run", &project.agent(":", PASS), &["--max-attempts", "1"]);
    for mut command in [project.ralph_command(&["tasks"]), run] {
        let Ran { stdout, .. } = Ran::from(command.env("DB_PASSWORD", SECRET).output().unwrap()).says("x [masked]");
        assert!(!stdout.contains(&SECRET[..5]), "{stdout}");
    }
}
