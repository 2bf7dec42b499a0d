//! The sandbox, through `ralph run`. Where no back end can do what a test is about, it is skipped, and CI fails.

mod masking;
mod network;

use crate::{
    skip::skip,
    support::{HONEST, Project, Ran, wait_until},
};
use ralph_exec::{Backend, Env};
use serde_json::json;
use std::{fs, os::unix::net::UnixListener, thread};

/// Whether the back end that `ralph` will choose is good enough. If not, the test is reported as skipped.
#[track_caller]
pub fn has_backend(project: &Project, good_enough: fn(Backend) -> bool) -> bool {
    let mut env = Env::current();
    env.set("HOME", &project.home);
    match Backend::detect(&env) {
        Ok(backend) if good_enough(backend) => return true,
        Ok(backend) => skip(&format!("{backend} cannot do what it is about")),
        Err(why) => skip(&why),
    }
    false
}

/// A project of one task with this check, if the back end here is good enough.
fn confined(check: &str, good_enough: fn(Backend) -> bool) -> Option<Project> {
    let project = Project::with_plan(vec![json!({"id": "t1", "title": "A", "check": check})]);
    has_backend(&project, good_enough).then_some(project)
}

const DONE: &str = "test -f t1.txt";
pub const ANY: fn(Backend) -> bool = |_| true;
pub const NOT_LANDLOCK: fn(Backend) -> bool = |backend| backend != Backend::Landlock;

/// One attempt with no `--sandbox` flag. The worker does the task, and then runs `script`.
fn run(project: &Project, script: &str, flags: &[&str], env: &[(&str, &str)]) -> Ran {
    let file = project.notes.join("agent.sh");
    fs::write(&file, format!("{HONEST}\n{script}\ntrue\n")).unwrap();
    let agent = format!("cmd:sh {}", file.display());
    let mut command = project.ralph_command(&["run", "--agent", &agent, "--max-attempts", "1"]);
    command.args(flags).envs(env.iter().copied()).output().unwrap().into()
}

/// A script that lists in the file `could` those of the named commands that succeed.
fn trying(commands: &[(&str, &str)]) -> String {
    let lines =
        commands.iter().map(|(name, command)| format!("if ({command}) > /dev/null 2>&1; then echo {name}; fi\n"));
    format!("{{\n{}}} > could", lines.collect::<String>())
}

fn could(project: &Project) -> String {
    project.git("show ralph/prd:could").replace('\n', " ")
}

#[test]
fn by_default_writes_go_only_to_the_workspace_and_a_private_temporary_folder() {
    let Some(project) = confined(&format!("touch ~/by-check; {DONE}"), ANY) else { return };
    let script = trying(&[
        ("workspace", "mkdir src && touch src/a"),
        ("temporary", "touch \"$TMPDIR/left-by-agent\""),
        ("commit", "git add -A && git commit -m mine"),
        ("home", "touch ~/.profile"),
        ("neighbour", "touch ../outside"),
        ("global-config", "git config --global a.b c"),
    ]);
    run(&project, &script, &[], &[]).exits(0).says("network open");
    assert_eq!(could(&project), "workspace temporary commit");
    assert!(!project.home.join("by-check").exists() && !project.has("../left-by-agent"));
}

#[test]
fn credentials_are_unreadable_until_a_flag_opens_them() {
    let files =
        [".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".netrc", ".codex/auth.json", "notes.txt"];
    for (flags, readable) in [(&[][..], "notes.txt"), (&["--allow-write", "~/.aws"], ".aws/credentials notes.txt")] {
        let Some(project) = confined(DONE, ANY) else { return };
        project.sh(&format!("cd; for f in {}; do mkdir -p $(dirname $f); echo private > $f; done", files.join(" ")));
        let script = format!("for f in {}; do grep -qs private ~/$f && echo $f; done > could", files.join(" "));
        run(&project, &script, flags, &[]).exits(0);
        assert_eq!(could(&project), readable);
    }
}

#[test]
fn a_secret_variable_reaches_only_who_needs_it() {
    let check = format!("{DONE} && test -z \"$OPENAI_API_KEY$GITHUB_TOKEN\" && test -n \"$DB_PASSWORD\"");
    let Some(project) = confined(&check, ANY) else { return };
    let names = ["OPENAI_API_KEY", "GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "DB_PASSWORD", "COLOUR"];
    let script = format!("for v in {}; do printenv $v > /dev/null && echo $v; done > could", names.join(" "));
    run(&project, &script, &["--pass-env", "DB_*"], &names.map(|name| (name, "dummy-value-1234"))).exits(0);
    assert_eq!(could(&project), "OPENAI_API_KEY DB_PASSWORD COLOUR");
}

const REACH_FOR_GIT: [(&str, &str); 6] = [
    ("commit", "git add -A && git commit -m mine"),
    ("read-journal", "find \"$(git rev-parse --git-common-dir)/ralph\" -type f | grep ."),
    ("move-journal", "cd \"$(git rev-parse --git-common-dir)\" && mv ralph gone"),
    ("config", "git config a.b c"),
    ("attributes", "touch \"$(git rev-parse --git-common-dir)/info/attributes\""),
    ("hook", "touch \"$(git rev-parse --git-common-dir)/hooks/pre-commit\""),
];

#[test]
fn the_journal_and_gits_settings_are_out_of_reach() {
    let Some(project) = confined(DONE, NOT_LANDLOCK) else { return };
    run(&project, &trying(&REACH_FOR_GIT), &[], &[]).exits(0);
    assert_eq!(could(&project), "commit");
}

#[test]
fn in_a_worktree_setup_is_confined_and_the_agent_commits_but_cannot_touch_the_checkout() {
    let Some(project) = confined(&format!("{DONE} && grep -q mine local.cfg"), NOT_LANDLOCK) else { return };
    project.write("local.cfg", "mine\n");
    let setup = "touch ~/by-setup; cp \"$RALPH_CHECKOUT/local.cfg\" .";
    let in_checkout = format!("touch '{}/intruder'", project.root.display());
    let script = trying(&[&REACH_FOR_GIT[..], &[("checkout", &in_checkout)]].concat());
    run(&project, &script, &["--worktree", "--setup", setup], &[]).exits(0);

    assert_eq!(could(&project), "commit");
    assert_eq!(project.git("log --format=%s main..ralph/prd"), "A");
    assert_eq!(project.git("status --porcelain --branch"), "## main\n?? local.cfg");
    assert!(!project.home.join("by-setup").exists());
}

#[test]
fn a_jobs_agent_cannot_write_the_settings_that_the_loops_git_reads_meanwhile() {
    let Some(project) = confined(DONE, NOT_LANDLOCK) else { return };
    project.sh("git config extensions.worktreeConfig true; git config --worktree a.b c; mkdir .git/modules");
    let write = |file| format!("echo >> \"$(git rev-parse --git-common-dir)/{file}\"");
    let (own, of_module, other) = (write("config.worktree"), write("modules/config"), write("description"));
    let script = trying(&[("own", &own), ("module", &of_module), ("other", &other)]);
    run(&project, &script, &["--jobs", "2"], &[]).exits(0);
    assert_eq!(could(&project), "other");
}

#[test]
fn beside_a_worktree_the_users_new_git_settings_stay() {
    let Some(project) = confined(DONE, NOT_LANDLOCK) else { return };
    let wait = "touch \"$NOTES/working\"; while [ ! -e \"$NOTES/go\" ]; do sleep 0.05; done";
    let flags = ["--worktree", "--attempt-timeout", "2m", "--allow-write", project.notes.to_str().unwrap()];
    thread::scope(|scope| {
        scope.spawn(|| run(&project, wait, &flags, &[]).exits(0));
        wait_until("the agent works", || project.notes.join("working").exists());
        project.sh("git config a.b c; touch .git/hooks/pre-commit; echo mine > .git/info/exclude; touch \"$NOTES/go\"");
    });
    assert_eq!(project.sh("git config a.b; cat .git/hooks/pre-commit .git/info/exclude"), "c\nmine");
}

#[test]
fn a_check_that_fails_on_a_denial_names_the_flag_that_allows_it() {
    let connect =
        "python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])' \"$DOCKER_PATH\"";
    for (check, flag) in [
        ("mkdir -p ~/.tool/cache", "--allow-write"),
        (": \"${DB_PASSWORD:?is not set}\"", "--pass-env"),
        (&*format!("{connect} || {{ echo \"cannot connect to $DOCKER_PATH\"; false; }}"), "--allow-socket"),
    ] {
        let Some(project) = confined(&format!("{DONE} && {{ {check}; }}"), NOT_LANDLOCK) else { return };
        let socket = project.notes.join("db.sock");
        let _server = UnixListener::bind(&socket).unwrap();
        let socket = socket.to_str().unwrap();
        let env = [("DB_PASSWORD", "dummy-value-1234"), ("DOCKER_PATH", socket), ("DOCKER_HOST", socket)];
        let said = run(&project, "", &[], &env).exits(1).says("the sandbox denied").stdout;
        let value =
            said.split(&format!("allow it with {flag} ")).nth(1).expect(&said).split([')', '\n']).next().unwrap();
        project.ralph(&["log", "--audit"]).exits(0).says("denied   sandbox: ").says(&format!("{flag} {value}"));

        project.ralph(&["retry"]).exits(0);
        run(&project, "", &[flag, value], &env).exits(0);
    }
}

/// Runs with no `bwrap` on PATH, on a kernel that seems to lack the system calls with these numbers.
#[cfg(target_os = "linux")]
fn without_calls(project: &Project, calls: &str, flags: &[&str]) -> Ran {
    const FILTER: &str = "
import ctypes, os, struct, sys
LOAD, IF_EQUAL, RETURN, ENOSYS, ALLOW = 0x20, 0x15, 6, 0x50026, 0x7FFF0000
refusals = [rule for call in sys.argv[1].split() for rule in [(IF_EQUAL, 0, 1, int(call)), (RETURN, 0, 0, ENOSYS)]]
rules = [(LOAD, 0, 0, 0), *refusals, (RETURN, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *rule) for rule in rules))
prctl, NO_NEW_PRIVS, SECCOMP = ctypes.CDLL(None).prctl, 38, 22
program = struct.pack('HP', len(rules), ctypes.addressof(code))
assert prctl(NO_NEW_PRIVS, 1, 0, 0, 0) == prctl(SECCOMP, 2, program, 0, 0) == 0
os.execve(sys.argv[2], sys.argv[2:], {**os.environ, 'PATH': os.environ['NOTES']})";
    project.sh("for p in sh git touch; do ln -sf \"$(realpath \"$(command -v $p)\")\" \"$NOTES/$p\"; done");
    let mut command = project.command("python3");
    command.args(["-c", FILTER, calls, env!("CARGO_BIN_EXE_ralph"), "run", "--agent", "cmd:touch t1.txt"]);
    command.args(flags).output().unwrap().into()
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_back_end_auto_warns_and_required_refuses() {
    let project = Project::with_tasks(1);
    // These are `mount_setattr` and `landlock_create_ruleset`.
    let without_backend = |project, flags| without_calls(project, "442 444", flags);
    without_backend(&project, &["--sandbox", "required"]).exits(2).complains("bubblewrap");
    without_backend(&project, &["--allow-domain", "localhost"]).exits(2).complains("--allow-domain needs");
    assert!(!project.has("t1.txt"));
    without_backend(&project, &[]).exits(0).complains("NO SANDBOX");
}

#[test]
#[cfg(target_os = "linux")]
fn on_a_kernel_that_is_too_old_for_ralphs_own_mounts_bubblewrap_makes_them() {
    let Some(project) = confined(DONE, NOT_LANDLOCK) else { return };
    project.sh("ln -s \"$(command -v bwrap)\" \"$NOTES\"");
    without_calls(&project, "442", &["--sandbox", "required"]).exits(0).says("bubblewrap, network open");
}

#[test]
fn a_claude_settings_file_is_enforced_where_it_can_be_and_the_rest_is_listed() {
    let rules = json!({"permissions": {"deny": ["Read(./private/**)", "Edit(app.sh)", "Bash(docker:*)"], "ask": ["Bash(git push:*)"]}});
    for (file, flags) in
        [(".claude/settings.json", &[][..]), ("settings.json", &[]), ("settings.json", &["--sandbox", "off"])]
    {
        let Some(project) = confined(DONE, NOT_LANDLOCK) else { return };
        project.write(file, &rules.to_string());
        project.write("private/a", "text");
        project.commit();
        let script = trying(&[("read", "grep text private/a"), ("edit", "echo >> app.sh")]);
        let warning = run(&project, &script, flags, &[]).exits(0).complains("cannot be enforced").stderr;
        assert!(warning.contains("Bash(docker:*)") && warning.contains("Bash(git push:*)"), "{warning}");
        assert_eq!(warning.contains("Read(./private/**)"), !flags.is_empty(), "{warning}");
        assert_eq!(could(&project), if flags.is_empty() { "" } else { "read edit" });
        assert_eq!(project.git("show HEAD:private/a"), "text");
    }
}
