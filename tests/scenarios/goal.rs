//! `ralph goal`, with a script in every role.

mod gates;
mod input;
pub mod resuming;
mod rounds;
mod searching;
mod tools;

use crate::support::{Project, Ran};
use std::{fs, process::Command};

const GOAL: &str = "Write a haiku about rain";

/// What each role says unless a test has it say something else.
const USUAL: [(&str, &str); 5] = [
    ("feasibility", r#"echo '{"achievable": true, "reason": "it is only text"}'"#),
    (
        "prompts",
        r#"echo '{"domain": "poetry", "generator_prompt": "You are a poet. Dwell on rain.",
            "critique_prompt": "You are a reviewer.", "judge_prompt": "You are an editor."}'"#,
    ),
    ("generator", r#"echo "draft $RALPH_ATTEMPT""#),
    ("critic", r#"echo "fault $RALPH_ATTEMPT""#),
    ("judge", r#"verdict false"#),
];

/// For the scripts: `verdict DONE [SCORE]`, and `meet NAME COUNT`, which returns once that many calls are in it.
const PRELUDE: &str = r#"
KEY="$RALPH_ROLE-$RALPH_TASK_ID-$RALPH_ATTEMPT.$RALPH_CANDIDATE"
PROMPT="$NOTES/$KEY"
cat > "$PROMPT"
echo "$RALPH_ROLE $RALPH_ATTEMPT" >> "$NOTES/calls"
verdict() { echo "{\"done\": $1, \"score\": ${2:-null}, \"reason\": \"ruling $RALPH_ATTEMPT\"}"; }
meet() { echo >> "$NOTES/$1"; until [ "$(wc -l < "$NOTES/$1")" -ge "$2" ]; do sleep 0.02; done; }
"#;

/// An agent that runs these scripts in these roles. Each call leaves its prompt in a note, which [`prompt`] reads.
fn cast(project: &Project, roles: &[(&str, &str)]) -> String {
    let cases: String = roles.iter().chain(&USUAL).map(|(role, script)| format!("{role})\n{script}\n;;\n")).collect();
    let path = project.notes.join("cast.sh");
    fs::write(&path, format!("{PRELUDE}case $RALPH_ROLE in\n{cases}esac\n")).unwrap();
    format!("cmd:sh {}", path.display())
}

/// The prompt of a role for one candidate of the whole goal, such as `2.1`.
fn prompt(project: &Project, role: &str, candidate: &str) -> String {
    project.note(&format!("{role}-goal-{candidate}"))
}

/// `ralph goal` with these arguments. The time limit only ends a test that has failed.
fn command(project: &Project, agent: &str, args: &[&str]) -> Command {
    let mut command = project.agent_command("goal", agent);
    command.args(["--attempt-timeout", "90s"]).args(args);
    command
}

fn pursue(project: &Project, roles: &[(&str, &str)], flags: &[&str]) -> Ran {
    command(project, &cast(project, roles), flags).arg(GOAL).output().unwrap().into()
}

fn calls_of(project: &Project, role: &str) -> usize {
    project.calls().iter().filter(|call| call.starts_with(role)).count()
}

fn last_word(ran: &Ran) -> &str {
    ran.stderr.lines().last().unwrap()
}
