//! A loop that is started in one package of a larger repository.

use super::{JOBS, ONCE, grade};
use crate::support::{PASS, Project, Ran};

const TEST: &str = "require('node:test')('answer', () => require('node:assert').equal(require('./answer.js'), 42));\n";
const WORK: &str = r#"basename "$PWD" > "$NOTES/started-in"; cd "$(git rev-parse --show-toplevel)"
    echo 'module.exports = 42' > packages/api/answer.js; touch shared.txt"#;

fn monorepo(plan: &str) -> Project {
    Project::new(&[
        ("packages/api/plan.md", plan),
        ("packages/api/package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("packages/api/answer.js", "module.exports = 0\n"),
        ("test/root.sh", "test -f shared.txt\n"),
    ])
}

fn run_in_package(project: &Project, worker: &str, flags: &[&str]) -> Ran {
    let mut command = project.loop_command("run", &project.agent(worker, PASS), flags);
    command.current_dir(project.root.join("packages/api")).output().unwrap().into()
}

#[test]
fn the_agent_and_the_checks_start_in_the_package_and_verify_does_too() {
    for flags in [&[][..], &JOBS] {
        let project = monorepo("- [ ] Answer\n  - check: `npm test`\n");
        project.write("packages/api/answer.test.js", TEST);
        project.commit();
        run_in_package(&project, WORK, &[flags, &ONCE].concat()).exits(0).says("start in packages/api");
        assert_eq!((&*project.note("started-in"), grade(&project)), ("api\n", "checked".into()));
        assert!(project.has("shared.txt") && project.git("log -1").contains("Ralph-Dir: packages/api"));
        project.ralph(&["verify"]).exits(0);
    }
}

#[test]
fn its_checks_are_detected_its_tests_are_evidence_and_a_resumed_loop_keeps_the_folder() {
    let project = monorepo("- [ ] Start\n- [ ] Answer\n");
    std::fs::write(project.notes.join("answer.test.js"), TEST).unwrap();
    run_in_package(&project, "touch one", &["--max-iterations", "1"]).exits(3).says("detected the check `npm test`");
    let agent = project.agent(&format!(r#"cp "$NOTES/answer.test.js" .; {WORK}"#), PASS);
    project.ralph(&["resume", "--agent", &agent, "--max-iterations", "5"]).exits(0).says("Task 2 is tested");
    assert_eq!(project.ralph(&["verify", "--json"]).exits(0).json()["tasks"][1]["grade"], "tested");
}

#[test]
fn a_check_that_names_a_path_at_the_root_keeps_the_loop_there_unless_dir_says_otherwise() {
    for (check, flags, folder) in [
        ("sh test/root.sh", &[][..], "my project\n"),
        ("cd packages/api && grep -q 42 answer.js", &[], "my project\n"),
        ("test -f shared.txt", &["--dir", "../.."], "my project\n"),
        ("sh root.sh || test -f ../shared.txt", &["--dir", "../../test"], "test\n"),
    ] {
        let project = monorepo(&format!("- [ ] Answer\n  - check: `{check}`\n"));
        run_in_package(&project, WORK, &[flags, &ONCE].concat()).exits(0).says("see --dir");
        assert_eq!(project.note("started-in"), folder, "{check}");
    }
    run_in_package(&monorepo("- [ ] Answer\n"), WORK, &["--dir", "/"])
        .exits(2)
        .complains("not a folder of this project");
}

#[test]
fn a_loop_that_began_at_the_root_stays_there() {
    let project = monorepo("- [ ] Start\n- [ ] Answer\n");
    project.run(&project.agent("touch one", PASS), &["packages/api/plan.md", "--max-iterations", "1"]).exits(3);
    run_in_package(&project, WORK, &[]).exits(0);
    assert_eq!(project.note("started-in"), "my project\n");
}
