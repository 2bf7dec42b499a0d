//! Bad input, and replies that are not as they should be.

use super::*;

#[test]
fn bad_input_exits_2_before_any_call() {
    let project = Project::folder();
    project.write("cut.json", "{\"type\": ");
    project.write("wrong.json", r#"{"type": "poem"}"#);
    project.write("ralph.toml", "[mcp.clock]\ncommand = 'true'");
    let agent = cast(&project, &[]);
    let cases: [(&[&str], &str); 12] = [
        (&[" \n"], "the goal is empty"),
        (&[], "the goal is empty"),
        (&[GOAL, "--goal", GOAL], "given twice"),
        (&[GOAL, "--loop", "0"], "--loop"),
        (&[GOAL, "--best-of", "9", "--beam", "9"], "81 candidates"),
        (&[GOAL, "--schema", "cut.json"], "not JSON"),
        (&[GOAL, "--schema", "wrong.json"], "not valid JSON Schema"),
        (&[GOAL, "--schema", "missing.json"], "missing.json"),
        (&[GOAL, "--tool", "hammer"], "unknown tool `hammer`"),
        (&[GOAL, "--tool", "clock"], "cannot take the tool `clock`"),
        (&[GOAL, "--output", "no/such/folder"], "cannot write the result"),
        (&[GOAL, "--critic", "nobody"], "unknown agent"),
    ];
    for (args, complaint) in cases {
        let ran = Ran::from(command(&project, &agent, args).output().unwrap()).exits(2).complains(complaint);
        assert_eq!(ran.stdout, "");
    }
    assert!(project.calls().is_empty() && project.status().is_null());
}

#[test]
fn a_goal_stays_text_from_an_argument_a_flag_or_stdin() {
    let text = "Say \"hi\" & 'bye'\n{{ 7 * 7 }} {% raw %} {goal} $(touch made) `touch made` 日本語";
    for args in [&[text][..], &["--goal", text], &["-"], &[]] {
        let project = Project::folder();
        project.write("goal.txt", &format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")));
        let mut command = command(&project, &cast(&project, &[("judge", "verdict true")]), args);
        Ran::from(command.stdin(fs::File::open(project.root.join("goal.txt")).unwrap()).output().unwrap()).exits(0);
        for role in ["feasibility", "prompts", "generator", "critic", "judge"] {
            assert!(prompt(&project, role, "1.1").contains(&format!("\n{text}\n")), "{role}");
        }
        assert!(!project.has("made"));
    }
}

#[test]
fn a_verdict_is_read_in_a_fence_or_amid_prose() {
    for judge in ["echo '```json'; verdict true; echo '```'", "echo 'I have read {it}.'; verdict true; echo Bye."] {
        let project = Project::folder();
        pursue(&project, &[("judge", judge)], &[]).exits(0);
        assert_eq!(project.calls().len(), 5);
    }
}

#[test]
fn a_cut_off_or_invalid_verdict_is_sent_back_once_and_is_never_a_pass() {
    for (judge, problem) in [
        (r#"printf '{"done": true, "reason": "cut'"#, "no whole JSON object"),
        ("verdict true 150", "/score"),
        (r#"echo '{"done": "true", "reason": "a string"}'"#, "/done"),
    ] {
        let project = Project::folder();
        pursue(&project, &[("judge", judge)], &["--loop", "1"])
            .exits(1)
            .says("draft 1")
            .complains("no readable verdict");
        assert_eq!(calls_of(&project, "judge"), 2);
        assert!(prompt(&project, "judge", "1.1").contains(problem));
    }
}

#[test]
fn an_empty_result_is_never_a_pass() {
    let roles = [("generator", "echo"), ("judge", "verdict true")];
    assert_eq!(pursue(&Project::folder(), &roles, &["--loop", "1"]).exits(1).complains("is empty").stdout, "");
}

#[test]
fn input_joins_the_goal_and_a_stdin_that_is_not_read_is_named() {
    let project = Project::folder();
    project.write("README", "\u{feff}The old words\r\n");
    let agent = cast(&project, &[("judge", "verdict true")]);
    for (flags, is_read) in [(&["--input", "README"][..], true), (&["--input", "-"], true), (&[], false)] {
        let stdin = fs::File::open(project.root.join("README")).unwrap();
        let ran = Ran::from(command(&project, &agent, flags).arg(GOAL).stdin(stdin).output().unwrap()).exits(0);
        assert_eq!(prompt(&project, "generator", "1.1").contains("The old words"), is_read, "{flags:?}");
        assert_eq!(ran.stderr.contains("stdin is not read"), !flags.contains(&"-"), "{flags:?}");
    }
}

#[test]
fn a_result_that_did_not_pass_replaces_a_file_only_once_that_is_kept() {
    let project = Project::folder();
    project.write("poem", "my own\n");
    let ran = pursue(&project, &[], &["--output", "poem", "--loop", "1"]).exits(1);
    assert_eq!(project.read("poem"), "draft 1\n");
    project.sh(last_word(&ran).split_once("what it held: ").unwrap().1);
    assert_eq!(project.read("poem"), "my own\n");
}
