//! Tools: granted, asked for and refused.

use super::*;
use crate::model::{AGENT, Model};
use serde_json::{Value, json};

const PASS: (&str, &str) = ("judge", "verdict true");
/// Asks for the shell until it has it, or has been told that it will not.
const ASKS: &str = r#"if [ -n "$RALPH_TOOLS" ]; then echo "with **$RALPH_TOOLS**"
    elif grep -q 'were refused' "$PROMPT"; then echo without; else echo 'TOOL: shell to count'; fi"#;

/// Calls one tool, and answers with what came back.
fn calling(tool: &'static str, arguments: Value) -> Model {
    Model::start(move |request| match request["messages"].as_array().unwrap().last().unwrap() {
        last if last["role"] == "tool" => json!({"content": last["content"]}),
        _ => {
            json!({"tool_calls": [{"index": 0, "id": "1", "function": {"name": tool, "arguments": arguments.to_string()}}]})
        }
    })
}

fn with_generator(model: &Model, project: &Project, flags: &[&str]) -> Ran {
    let flags = [&[GOAL, "--generator", AGENT], flags].concat();
    model.serve(command(project, &cast(project, &[PASS]), &flags))
}

fn offered(model: &Model) -> Vec<String> {
    let tools = model.requests()[0]["tools"].as_array().cloned().unwrap_or_default();
    tools.iter().map(|tool| tool["function"]["name"].as_str().unwrap().to_owned()).collect()
}

fn uses_the_echo_server(project: &Project) {
    let model = calling("mcp__parrot__echo", json!({"message": "polly"}));
    let ran = with_generator(&model, project, &["--tool", "parrot"]).exits(0);
    assert_eq!(ran.stdout, "Echo: polly\n");
    assert!(offered(&model).iter().all(|tool| tool.starts_with("mcp__parrot__")));
    project
        .ralph(&["log", "--audit"])
        .says("the tool parrot is granted")
        .says(r#"mcp__parrot__echo {"message":"polly"}"#);
}

#[test]
fn an_mcp_server_over_stdio_serves_the_generator_unless_a_rule_denies_it() {
    let project = Project::folder();
    project.write("server.py", include_str!("mcp_server.py"));
    project.write("ralph.toml", "[mcp.parrot]\ncommand = 'python3'\nargs = ['server.py']\nenv = { PREFIX = 'Echo:' }");
    uses_the_echo_server(&project);

    project.write(".claude/settings.json", r#"{"permissions": {"deny": ["mcp__parrot"]}}"#);
    let model = calling("mcp__parrot__echo", json!({"message": "polly"}));
    with_generator(&model, &project, &["--tool", "parrot"]).says("Denied: the project's settings deny mcp__parrot");
}

#[test]
fn the_reference_mcp_server_serves_the_generator() {
    needs!("mcp-server-everything");
    let project = Project::folder().with_runners();
    project.write("ralph.toml", "[mcp.parrot]\ncommand = 'mcp-server-everything'");
    uses_the_echo_server(&project);
}

#[test]
fn a_server_that_cannot_start_is_found_before_any_call() {
    let (project, model) = (Project::folder(), calling("none", json!({})));
    project.write(
        "ralph.toml",
        "[mcp.a]\ncommand = 'sh'\nargs = ['-c', 'echo no config >&2']\n[mcp.b]\ncommand = 'absent'",
    );
    with_generator(&model, &project, &["--tool", "a"]).exits(2).complains("`a` exited with code 0: no config");
    with_generator(&model, &project, &["--tool", "b"]).exits(2).complains("`absent`, which was not found");
    assert!(project.calls().is_empty() && model.requests().is_empty());
}

#[test]
fn a_model_has_the_tools_that_were_granted_and_no_others() {
    let cases: [(&[&str], &[&str], &str); 3] = [
        (&[], &[], "Denied"),
        (&["--tool", "files"], &["read", "search", "write", "edit"], "Denied"),
        (&["--tool", "shell"], &["shell"], "42"),
    ];
    for (flags, tools, result) in cases {
        let model = calling("shell", json!({"command": "echo $((6 * 7))"}));
        assert!(with_generator(&model, &Project::folder(), flags).stdout.starts_with(result));
        assert_eq!(offered(&model), tools);
    }
}

#[test]
fn a_script_from_one_round_is_there_for_the_critic_and_later_rounds() {
    let project = Project::folder();
    let generator = "if [ -f count.sh ]; then sh count.sh; else echo 'echo seventeen' > count.sh; echo first; fi";
    let roles = [("generator", generator), ("critic", "sh count.sh"), ("judge", "[ -f count.sh ] || verdict false")];
    pursue(&project, &roles, &["--tool", "shell", "--loop", "1"]).exits(1).complains("files that were written are in");
    assert!(prompt(&project, "judge", "1.1").contains("seventeen"));
    assert_eq!(project.ralph(&["resume", "--loop", "2"]).exits(1).stdout, "seventeen\n");
}

#[test]
fn with_no_terminal_a_request_is_refused_and_the_generator_goes_on() {
    let project = Project::folder();
    assert_eq!(pursue(&project, &[("generator", ASKS), PASS], &[]).exits(0).stdout, "without\n");
    project.ralph(&["log", "--audit"]).says("requested the tool shell: to count").says("refused: there is no terminal");

    let project = Project::folder();
    pursue(&project, &[("generator", "echo TOOL: hammer"), PASS], &["--loop", "2"]).exits(1).complains("unknown tool");
    assert_eq!(calls_of(&project, "generator"), 3);
}

#[test]
fn at_a_terminal_the_user_is_asked_and_markdown_is_rendered() {
    const AT_A_TERMINAL: &str = "import os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execv(sys.argv[2], sys.argv[2:])
try:
    for line in os.fdopen(terminal, 'rb'):
        sys.stdout.buffer.write(line)
        if b'[y/N]' in line:
            os.write(terminal, sys.argv[1].encode())
except OSError:
    pass";
    for (answer, shown, recorded) in
        [("y\n", "with \u{1b}[1mshell", "granted, by the user"), ("\n", "without", "did not agree")]
    {
        let project = Project::folder();
        let goal = command(&project, &cast(&project, &[("generator", ASKS), PASS]), &[GOAL]);
        let mut python = project.command("python3");
        python.env("TERM", "xterm").args(["-c", AT_A_TERMINAL, answer]).arg(goal.get_program()).args(goal.get_args());
        Ran::from(python.output().unwrap()).says("asks for the tool `shell` (to count)").says(shown);
        project.ralph(&["log", "--audit"]).says(recorded);
    }
}

#[test]
fn pi_is_given_the_extension_that_was_granted() {
    let project = Project::folder();
    project.write(".pi/extensions/search.ts", "");
    project.write(
        "ralph.toml",
        "[agents.mine]\nuse = 'pi'\nprogram = 'sh'\nargs = ['-c', 'echo \"$@\" > \"$NOTES/args\"', 'pi']",
    );
    pursue(&project, &[], &["--tool", "search"]).exits(2).complains("one that can: pi");
    pursue(&project, &[], &["--tool", "search", "--generator", "mine", "--loop", "1"]);
    let extension = project.root.join(".pi/extensions/search.ts");
    let only = format!(
        "--no-extensions --exclude-tools read,grep,find,ls,edit,write,bash --extension {}",
        extension.display()
    );
    assert!(project.note("args").contains(&only), "{}", project.note("args"));
}
