//! Schemas and verifiers.

use super::*;
use crate::sandbox::{ANY, NOT_LANDLOCK, has_backend};

const PASS: (&str, &str) = ("judge", "verdict true");

/// A verifier's reply, with a script that runs `test`.
fn verifier(test: &str) -> String {
    format!("cat <<'END'\n```sh\n#!/bin/sh\n{test}\n```\n```\nnonsense\n```\nEND")
}

#[test]
fn no_judge_can_pass_what_the_verifier_failed_and_the_critic_reads_its_output() {
    let project = Project::folder();
    project.write("check.sh", "echo \"got $(cat) and $(cat \"$RALPH_RESULT\")\"; exit 3");
    let ran = pursue(&project, &[PASS], &["--verify", "sh check.sh", "--loop", "2"]).exits(1);
    assert!(last_word(&ran).ends_with("the verifier failed: it exited with code 3"), "{}", ran.stderr);
    assert!(prompt(&project, "critic", "1.1").contains("got draft 1 and draft 1"));
    assert!(prompt(&project, "generator", "2.1").contains("got draft 1 and draft 1"));
    assert_eq!(project.calls().len(), 8);
}

#[test]
fn a_fenced_answer_reaches_the_verifier_and_stdout_as_code() {
    let generator = "printf 'Here it is:\\n```sh\\necho 42\\n```\\nEnjoy!\\n'";
    let flags = ["--verify", r#"[ "$(sh "$RALPH_RESULT")" = 42 ]"#];
    assert_eq!(pursue(&Project::folder(), &[("generator", generator), PASS], &flags).exits(0).stdout, "echo 42\n");
}

#[test]
fn schema_violations_go_back_to_the_generator() {
    let project = Project::folder();
    project
        .write("schema.json", r#"{"type": "object", "required": ["age"], "properties": {"age": {"type": "integer"}}}"#);
    let generator =
        r#"case $RALPH_ATTEMPT in 1) echo words;; 2) echo '{"age": "old"}';; 3) echo 'So: {"age": 3}';; esac"#;
    let ran = pursue(&project, &[("generator", generator), PASS], &["--schema", "schema.json"]).exits(0);
    assert_eq!(ran.stdout, "{\"age\": 3}\n");
    assert!(prompt(&project, "generator", "2.1").contains("it is not JSON"));
    assert!(prompt(&project, "generator", "3.1").contains(r#"at /age: "old" is not of type "integer""#));
}

#[test]
fn a_written_verifier_gates_once_it_has_rejected_an_empty_and_a_wrong_candidate() {
    let project = Project::folder();
    let (lax, strict) = (verifier("test -s \"$RALPH_RESULT\""), verifier("grep -q 'draft 2'"));
    let writer = format!("if grep -q 'passed a deliberately wrong' \"$PROMPT\"; then\n{strict}\nelse\n{lax}\nfi");
    let ran = pursue(&project, &[("verifier", &writer), PASS], &["--verify", "auto"]).exits(0);
    assert_eq!((ran.stdout.as_str(), calls_of(&project, "verifier")), ("draft 2\n", 2));
}

#[test]
fn nothing_is_generated_without_a_verifier_that_can_be_trusted() {
    for (reply, why) in [
        (r#"echo '{"script": "exit 0", "wrong": "x"}'"#.to_owned(), "passed an empty candidate"),
        (verifier("no-such-program"), "code 127"),
        ("echo 'I cannot.'".to_owned(), "no whole script"),
    ] {
        let project = Project::folder();
        let ran = pursue(&project, &[("verifier", &reply), PASS], &["--verify", "auto"]).exits(1);
        assert!(last_word(&ran).contains(why), "{}", ran.stderr);
        assert_eq!((calls_of(&project, "verifier"), calls_of(&project, "generator")), (3, 0));
    }
}

#[test]
fn a_patch_to_the_verifier_needs_the_trial_and_the_judges_consent_and_is_recorded() {
    for (patch, consent, exit, recorded) in [
        ("grep -q draft", true, 0, "patched, with the judge's consent"),
        ("grep -q draft", false, 1, "did not consent"),
        ("grep -q .", true, 1, "passed a deliberately wrong"),
    ] {
        let project = Project::folder();
        let (first, patched) = (verifier("grep -q DRAFT"), verifier(patch));
        let writer = format!("if grep -q 'minds the case' \"$PROMPT\"; then\n{patched}\nelse\n{first}\nfi");
        let judge = format!("grep -q 'The patched verifier' \"$PROMPT\" && verdict {consent} || verdict true");
        let roles = [("verifier", &*writer), ("critic", "echo 'VERIFIER: it minds the case'"), ("judge", &judge)];
        pursue(&project, &roles, &["--verify", "auto", "--loop", "1"]).exits(exit);
        project.ralph(&["log", "--audit"]).says(recorded);
        project.ralph(&["log"]).says("## A patch to the verifier").says(patch);
    }
}

#[test]
fn what_a_model_wrote_runs_in_the_sandbox_or_not_at_all() {
    let project = Project::folder();
    let outside = project.home.join("written");
    let script = verifier(&format!("touch '{}'; grep -q draft", outside.display()));
    let ran = pursue(&project, &[("verifier", &script), PASS], &["--verify", "auto"]);
    if has_backend(&project, ANY) {
        ran.exits(0);
    } else {
        ran.exits(2).complains("there is no sandbox here");
        assert!(project.calls().is_empty());
    }
    assert!(!outside.exists());
    pursue(&project, &[("verifier", &script), PASS], &["--verify", "auto", "--sandbox", "off"]).exits(0);
    assert!(outside.exists());
}

#[test]
fn a_candidate_that_the_verifier_runs_cannot_rewrite_it() {
    let project = Project::folder();
    project.write("check.sh", "sh \"$RALPH_RESULT\"; exit 1\n");
    let roles = [("generator", "echo 'echo exit 0 > check.sh'"), PASS];
    if has_backend(&project, NOT_LANDLOCK) {
        pursue(&project, &roles, &["--verify", "sh check.sh"]).exits(1);
        assert!(project.read("check.sh").ends_with("exit 1\n"));
    }
}

#[test]
fn a_verifier_that_cannot_run_is_not_paid_for() {
    let project = Project::folder();
    pursue(&project, &[PASS], &["--verify", "no-such-program"]).exits(2).complains("no-such-program");
    assert!(project.calls().is_empty());

    pursue(&project, &[("verifier", &verifier("if then ((")), PASS], &["--verify", "auto"]).exits(1);
    assert!(!project.calls().iter().any(|call| call.starts_with("generator")));
}

#[test]
fn a_schemas_formats_hold() {
    let project = Project::folder();
    project.write("schema.json", r#"{"type": "string", "format": "email"}"#);
    pursue(&project, &[("generator", r#"echo '"nope"'"#), PASS], &["--schema", "schema.json", "--loop", "1"]).exits(1);
}

#[test]
fn a_command_finds_its_script_however_it_names_it() {
    let project = Project::folder();
    project.write("my agent.sh", crate::support::PASS);
    project.ralph(&["goal", "Write", "--agent", "cmd:cat | sh \"my agent.sh\" 2>/dev/null"]).exits(0);
}
