use crate::support::{Project, Ran};
use std::{fs, os::unix::fs::PermissionsExt};

const KEY: &str = "made-up-key-0123456789abcdef";

/// `ralph doctor` with nothing on PATH but these scripts, which note how they were called.
fn doctor(project: &Project, programs: &[(&str, &str)], variables: &[(&str, &str)]) -> Ran {
    let bin = project.notes.join("bin");
    fs::create_dir(&bin).unwrap();
    for (name, script) in programs {
        fs::write(project.notes.join(name), format!("#!/bin/sh\necho \"{name} $*\" >> \"$NOTES/calls\"\n{script}\n"))
            .unwrap();
        // A file that this process wrote may still be open in another test's child, and could not be run.
        project.sh(&format!(r#"cp "$NOTES/{name}" "$NOTES/bin/""#));
        fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut command = project.ralph_command(&["doctor"]);
    Ran::from(command.env("PATH", bin).envs(variables.iter().copied()).output().unwrap()).exits(0)
}

#[test]
fn doctor_says_what_works_without_a_call_or_a_secret() {
    let project = Project::folder();
    project.write("ralph.toml", "[agents.mine]\nuse = 'cmd:TOKEN=written-in-the-file true'\n");
    let programs = [
        ("claude", "echo '9.9 (fake)'"),
        ("codex", "echo \"cannot start with $ANTHROPIC_API_KEY\" >&2; exit 1"),
        ("git", "echo 'git version 2.20.1'"),
        ("gh", "[ $1 = --version ] && echo 'gh version 3' || { echo 'Token: part-of-a-token'; exit 1; }"),
        ("chromium", "echo 'Chromium 200'"),
    ];
    let ran = doctor(&project, &programs, &[("ANTHROPIC_API_KEY", KEY)])
        .says("✓ claude      9.9 (fake); paid by ANTHROPIC_API_KEY")
        .says("✗ codex       `--version` exited with code 1")
        .says("npm install -g @google/gemini-cli")
        .says("✓ default     claude")
        .says("✓ mine")
        .says("ANTHROPIC_API_KEY is set")
        .says("git version 2.20.1 is too old")
        .says("gh auth login")
        .says("✓ browser     Chromium 200")
        .says(" sandbox ");
    for secret in [KEY, "part-of-a-token", "written-in-the-file"] {
        assert!(!ran.stdout.contains(secret) && !ran.stderr.contains(secret), "{secret}");
    }
    assert!(project.calls().iter().all(|call| call.ends_with(" --version") || call == "gh auth status"));
}

#[test]
fn doctor_reports_a_bare_machine_and_broken_files() {
    let project = Project::new(&[("ralph.toml", "max-cots = 1"), ("prd.json", "{")]);
    (doctor(&project, &[], &[]).says("no agent is ready").says("Install git 2.31").says("Install Chromium"))
        .says("`max-cost`")
        .says("✗ plan");
}

#[test]
fn doctor_names_an_old_cli_and_why_bubblewrap_fails() {
    let programs = [
        ("claude", "echo '1.0.9 (Claude Code)'"),
        ("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"),
    ];
    let ran =
        doctor(&Project::folder(), &programs, &[("RALPH_BWRAP", "1")]).says("✗ claude      claude 1.0.9 is too old");
    if cfg!(target_os = "linux") {
        ran.says("uid map: Permission denied").says("/etc/apparmor.d/bwrap");
    }
}

#[test]
fn a_try_calls_each_agent_in_the_sandbox_and_says_what_stopped_it() {
    let project = Project::new(&[("tools/agent.sh", "echo hello > hello.txt; sh try.sh")]);
    let works = "cmd:sh tools/agent.sh";
    project.ralph(&["doctor", "--try", "--agent", works]).exits(0).says("wrote a file, ran a command and answered");

    let settings = format!(
        "agent = '{works}'\njudge = 'cmd:echo Please run /login >&2; false'\n\
         [agents.stateful]\nuse = 'cmd:mkdir ~/.its-state'\n[agents.idle]\nuse = 'cmd:echo I will not.'\n"
    );
    project.write("ralph.toml", &settings);
    (project.ralph(&["doctor", "--try"]).exits(2).says("✓ cmd:sh      wrote a file").says("its login was refused"))
        .says(&format!("Allow it with --allow-write {}/.its-state", project.home.display()))
        .says("it did not write a file or run a command or report its output")
        .says("It said: I will not.");
    assert_eq!(project.git("status --porcelain"), "?? ralph.toml");
    project.write("ralph.toml", "max-cost = 5");
    project.ralph(&["doctor", "--try", "--agent", works]).exits(2).says("--max-cost cannot be kept");
}
