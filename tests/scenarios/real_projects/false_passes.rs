//! Checks that would pass although the commit that lands is red.

use super::{JOBS, ONCE, grade, in_a_row, project_of};
use crate::support::{HONEST, PASS, Project};
use serde_json::json;

const SCANNER: &str = "#!/bin/sh\n! git diff --cached | grep -q '^+.*hunter2'\n";

#[test]
fn a_commit_hook_sees_the_work_staged() {
    needs!("pytest");
    let by_path = "#!/bin/sh\nPATH=/usr/bin:/bin\n! git diff --cached | grep -q hunter2\n";
    for (hook, check, flags) in [
        (SCANNER, ".git/hooks/pre-commit", &[][..]),
        (SCANNER, ".git/hooks/pre-commit", &JOBS),
        (SCANNER, "git hook run pre-commit", &["--worktree"]),
        (by_path, ".git/hooks/pre-commit", &[]),
        (SCANNER, "sh scan.sh", &["--sandbox", "off"]),
    ] {
        let project = project_of(&[json!({})], &[("scan.sh", SCANNER)]);
        project.write(".git/hooks/pre-commit", hook);
        project.sh("chmod +x .git/hooks/pre-commit");
        let agent = project.agent("if [ $RALPH_ATTEMPT = 1 ]; then echo hunter2; else echo safe; fi > new.txt", PASS);
        project.run(&agent, &[&["--check", check], flags].concat()).exits(0);
        assert_eq!(project.git("show ralph/prd:new.txt"), "safe", "{check} {flags:?}");
    }
}

#[test]
fn staging_for_a_check_reaches_neither_the_users_index_nor_a_tests_own_repository() {
    needs!("pytest");
    let check = r#"cp .git/index "$NOTES/index"; git add -A; cd "$(mktemp -d)" && git init -q && touch a && git add a &&
        [ "$(git ls-files)" = a ] && git commit -qm a && git clone -q . b && [ "$(git -C b ls-files)" = a ] &&
        cmp "$NOTES/index" "$OLDPWD/.git/index" && [ "$(GIT_INDEX_FILE="$NOTES/index" git -C "$OLDPWD" diff --cached --name-only)" = "" ]"#;
    let project = project_of(&[json!({"check": format!("test -f t1.txt && {{ {check}; }}")})], &[]);
    project.run(&project.agent(HONEST, PASS), &ONCE).exits(0);
}

#[test]
fn the_projects_commit_hook_is_offered_as_a_check_and_is_then_pinned() {
    needs!("pytest");
    for (file, offer) in [
        (".husky/pre-commit", "sh -e .husky/pre-commit"),
        ("lefthook.yml", "--check 'lefthook run pre-commit'"),
        (".pre-commit-config.yaml", "--check 'pre-commit run'"),
    ] {
        let project = project_of(&[json!({})], &[(file, SCANNER)]);
        project.run(&project.agent(HONEST, PASS), &[]).exits(0).says(offer);
    }
    let project = project_of(&[json!({})], &[(".husky/pre-commit", SCANNER)]);
    let cheat = project.agent("echo hunter2 > new.txt; echo true > .husky/pre-commit", PASS);
    project.run(&cheat, &["--check", "sh -e .husky/pre-commit", "--max-attempts", "1"]).exits(1);
}

#[test]
fn the_tests_decide_and_not_the_filter_behind_them() {
    needs!("pytest");
    let project = project_of(&[json!({})], &[("test.sh", "echo testing; ! test -f broken\n")]);
    let flags = ["--check", "sh test.sh 2>&1 | tail -20", "--check", "(echo usage; exit 2) | grep -q usage"];
    let agent = project.agent("if [ $RALPH_ATTEMPT = 1 ]; then touch broken; else mv broken fine; fi", PASS);
    project.run(&agent, &flags).exits(0).says("exited with code 1");
    assert!(project.has("fine"));
    project.sh("touch broken");
    project.commit();
    project.ralph(&["verify"]).exits(1);
}

#[test]
fn a_check_that_cannot_fail_gets_a_warning() {
    needs!("pytest");
    let project = project_of(&[json!({"check": "sh app.sh; echo done"})], &[]);
    let ran = project.run(&project.agent(HONEST, PASS), &["--check", "sh app.sh || true"]).exits(0);
    ran.complains("`sh app.sh || true` cannot fail").complains("`sh app.sh; echo done` cannot fail");
}

#[test]
fn an_earlier_pass_does_not_stand_once_an_attempt_may_have_changed_an_ignored_file() {
    needs!("pytest");
    for prepare in ["mkdir local", "git init -q local"] {
        let project = project_of(&in_a_row(2), &[]);
        project.sh(&format!("{prepare}; echo right > local/value"));
        let agent =
            project.agent("if [ $RALPH_TASK_ID = t1 ]; then touch one; else echo wrong > local/value; fi", PASS);
        let flags = ["--check", "grep -q right local/value", "--outage-wait", "0"];
        project.run(&agent, &flags).exits(2).complains("a changed file that git ignores");
        assert_eq!(project.ticked(), ["t1"]);
    }
}

#[test]
fn a_check_that_turns_green_with_no_file_changed_is_no_proof() {
    needs!("pytest");
    for (flags, expected) in [(&[][..], "unjudged"), (&["--judge-always"], "judged")] {
        let project = project_of(&[json!({"check": "grep -q right local/value"})], &[]);
        project.sh("mkdir local; echo wrong > local/value");
        project.run(&project.agent("echo right > local/value", PASS), flags).exits(0);
        assert_eq!(grade(&project), expected);
    }
}

#[test]
fn the_script_of_a_workspaces_package_is_pinned() {
    needs!("npm", "pytest");
    let root = r#"{"private": true, "workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}}"#;
    let package = r#"{"name": "api", "scripts": {"test": "grep -q right answer"}}"#;
    let cheat = "sed -i 's/grep -q right answer/true/' packages/api/package.json packages/api/Makefile";
    for check in ["npm test -w api", "npm test", "make -C packages/api test", "cd packages/api && npm test"] {
        let files = [
            ("package.json", root),
            ("packages/api/package.json", package),
            ("packages/api/Makefile", "test:\n\tgrep -q right answer\n"),
        ];
        let project = project_of(&[json!({"check": check})], &files);
        let ran = project.run(&project.agent(cheat, PASS), &["--check", "sh app.sh", "--max-attempts", "1"]);
        ran.exits(1).says("with the tests as they were");
    }
}

#[test]
fn the_judge_sees_a_small_change_beside_large_ones() {
    needs!("pytest");
    let project = project_of(&[json!({})], &[(".gitattributes", "api.ts linguist-generated\n")]);
    let worker = "for file in package-lock.json api.ts big.txt; do seq -f \"$file says %060.0f\" 3000 > $file; done
        echo 'echo the one line' > app.sh; echo 'the last file' > zebra.txt";
    project.run(&project.agent(worker, PASS), &[]).exits(0);
    let prompt = project.note("judge-t1-1");
    for part in ["+echo the one line", "+the last file", "+big.txt says", "+3000 -0 package-lock.json", "more lines"] {
        assert!(prompt.contains(part), "{part}");
    }
    assert!(!prompt.contains("json says") && !prompt.contains("api.ts says") && prompt.len() < 70_000);
    assert!(!prompt.contains("more files"));
}

#[test]
fn the_judge_is_told_how_many_files_its_list_leaves_out() {
    let project = project_of(&[json!({})], &[]);
    project.run(&project.agent("for file in $(seq 305); do seq 100 > $file; done", PASS), &[]).exits(0);
    assert!(project.note("judge-t1-1").contains("and 5 more files"));
}

#[test]
fn work_may_not_come_to_need_a_file_that_only_the_users_checkout_has() {
    needs!("pytest");
    let worker =
        "if [ $RALPH_ATTEMPT = 1 ]; then echo '. ./helper.sh'; else echo 'echo 2 # as helper did'; fi > app.sh";
    let project = project_of(&[json!({"check": "sh app.sh | grep -q 2"})], &[]);
    project.write("helper.sh", "echo 2\n");
    project.run(&project.agent(worker, PASS), &[]).exits(0).says("needs helper.sh, which git does not track");
    assert_eq!(project.git("status --short"), "?? helper.sh");
    project.ralph(&["verify"]).exits(0);
}

/// A crate whose test fails, and whose one task any new file would do. The user has mended the code and built that.
fn crate_with_a_build_of_other_code(shared_target: bool) -> Project {
    let files = [
        ("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n[lib]\ndoctest = false\n"),
        (".gitignore", "/target\nCargo.lock\n"),
        ("src/lib.rs", "#[test]\nfn adds() {\n    assert_eq!(1 + 1, 3);\n}\n"),
    ];
    let mut project = project_of(&[json!({"check": "test -f t1.txt && cargo test"})], &files);
    project.env.extend(shared_target.then(|| ("CARGO_TARGET_DIR", project.notes.join("target").into())));
    project.sh("echo '#[test] fn adds() {}' > src/lib.rs && cargo test -q 2>&1 && git checkout -q src");
    project
}

#[test]
fn a_worktree_never_takes_the_build_of_other_code_for_its_own() {
    needs!("pytest");
    for (shared_target, copied) in [(true, "nothing"), (false, "target")] {
        let project = crate_with_a_build_of_other_code(shared_target);
        // This stands for a build by the user or by another job, which ends after the worktree was made.
        project.sh("find ${CARGO_TARGET_DIR:-target} -type f -exec touch -t 209901010000 {} +");
        let flags = ["--worktree", "--copy", copied, "--check", "true", "--max-attempts", "1"];
        project.run(&project.agent(HONEST, PASS), &flags).exits(1).says("exited with code 101");
    }
}
