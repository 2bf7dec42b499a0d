//! Worktrees get their own dependencies, keep them up to date, and never run the checkout's code.

use super::{JOBS, ONCE, grade, in_a_row, project_of, worker_calls};
use crate::support::{HONEST, PASS, Project, runners};
use serde_json::json;

/// An npm project whose task 1 adds a package from a local archive, and whose task 2 ends once that has landed.
fn npm_project() -> (Project, String) {
    let tasks = [json!({"check": "node -e 'require(\"pad\")'"}), json!({})];
    let files = [("package.json", r#"{"name": "app", "scripts": {"test": "node index.js"}}"#), ("index.js", "\n")];
    let project = project_of(&tasks, &files);
    project.sh(r#"mkdir "$NOTES/pad"; cd "$NOTES/pad"; echo '{"name": "pad", "version": "1.0.0"}' > package.json
        touch index.js; npm pack --silent --pack-destination "$OLDPWD"; cd -; npm install --silent --no-audit"#);
    project.commit();
    let worker = r#"if [ $RALPH_TASK_ID = t1 ]; then
            npm install --silent --no-audit ./pad-1.0.0.tgz; echo 'require("pad")' > index.js
        else
            until git show ralph/prd:index.js | grep -q pad; do sleep 0.1; done; touch two
        fi"#;
    let agent = project.agent(worker, PASS);
    (project, agent)
}

#[test]
fn a_dependency_that_one_job_adds_reaches_the_others_and_verify() {
    needs!("npm", "pytest");
    for flags in [&["--setup", "npm ci --no-audit"][..], &[]] {
        let (project, agent) = npm_project();
        project.run(&agent, &[&JOBS, &ONCE, flags].concat()).exits(0);
        assert!(!project.has("node_modules/pad"), "the user's checkout is not set up");
        project.ralph(&["verify"]).exits(0);
    }
}

#[test]
fn a_manifest_that_its_lock_file_does_not_match_is_the_works_fault() {
    needs!("npm", "pytest");
    let (project, _) = npm_project();
    let worker = "npm install --silent --no-audit ./pad-1.0.0.tgz; git checkout -q package-lock.json";
    let flags = ["--worktree", "--max-attempts", "1", "--max-iterations", "1"];
    project.run(&project.agent(worker, PASS), &flags).exits(3).says("the setup `npm ci");
}

#[test]
fn a_setup_that_can_run_only_once_runs_again_and_verify_knows_it() {
    needs!("pytest");
    let project = project_of(&in_a_row(2), &[("deps.lock", "one\n")]);
    let setup = r#"mkdir local && cp deps.lock local/ && echo >> "$NOTES/setups""#;
    let agent = project.agent("if [ $RALPH_TASK_ID = t1 ]; then echo two > deps.lock; else touch two; fi", PASS);
    let flags = ["--worktree", "--setup", setup, "--check", "cmp deps.lock local/deps.lock"];
    project.run(&agent, &flags).exits(0);
    assert_eq!((worker_calls(&project).len(), project.note("setups").len()), (2, 2));
    project.git("switch -q ralph/prd");
    project.ralph(&["verify", "--allow-write", project.notes.to_str().unwrap()]).exits(0);
}

#[test]
fn worktrees_get_the_ignored_files_that_the_user_names() {
    needs!("pytest");
    let check = ["--check", "grep -q KEY .env"];
    for (include, flags, code) in [("", &[][..], 2), ("", &["--copy", ".env"], 0), (".env\n", &[], 0)] {
        let project = project_of(&[json!({})], &[(".worktreeinclude", include)]);
        project.write(".env", "KEY=1\n");
        let ran = project.run(&project.agent(HONEST, PASS), &[&JOBS, &check, flags].concat()).exits(code);
        assert_eq!(ran.stderr.contains("--copy"), code == 2);
        assert_eq!(project.git("log --all --format=%h -- .env"), "");
    }
}

/// A project with its package under `src`, and a `.venv` in which `pth` is how an installer made that importable.
fn editable(pth: &str) -> Project {
    let test = "import calc\n\n\ndef test_one():\n    assert calc.ONE == 1\n";
    let files = [
        ("src/calc/__init__.py", "ONE = 1\n"),
        ("tests/test_calc.py", test),
        ("pyproject.toml", "[tool.pytest.ini_options]\n"),
    ];
    let project = project_of(&[json!({})], &files);
    let site = project.sh("python3 -m venv --without-pip .venv; echo .venv/lib/*/site-packages");
    let pytest = project.sh(&format!("echo '{}'/venv/lib/*/site-packages", runners().display()));
    let source = project.root.join("src").display().to_string();
    project.write(&format!("{site}/a.pth"), &format!("{pytest}\n{}\n", pth.replace("SOURCE", &source)));
    let finder = format!(
        "import sys, importlib.util as util\nclass Finder:\n    @staticmethod\n    def find_spec(name, path, target=None):\n        \
         return util.spec_from_file_location(name, '{source}/calc/__init__.py') if name == 'calc' else None\n\
         sys.meta_path.append(Finder)\n"
    );
    project.write(&format!("{site}/__editable___calc_finder.py"), &finder);
    project.write(".venv/bin/pytest", "#!/bin/sh\nexec \"$(dirname \"$0\")/python\" -m pytest \"$@\"\n");
    project.sh("chmod +x .venv/bin/pytest");
    project
}

#[test]
fn an_editable_install_of_the_checkout_runs_the_worktrees_code() {
    needs!("pytest");
    for (pth, check, flags) in [
        ("SOURCE", "", &JOBS[..]),
        ("import __editable___calc_finder", "", &["--worktree"]),
        ("SOURCE", "PYTHONPATH=tests 'ROOT/.venv/bin/python' -m pytest", &["--worktree"]),
        ("import __editable___calc_finder", "cd 'ROOT' && .venv/bin/pytest", &["--jobs", "2", "--sandbox", "off"]),
    ] {
        let project = editable(pth);
        let worker = r#"case $RALPH_ATTEMPT in
            1) echo 'ONE = 2' > src/calc/__init__.py; .venv/bin/python -c 'import calc; print(calc.ONE)' > "$NOTES/seen";;
            2) rm -r src;;
            3) mkdir -p src/calc; printf 'ONE = 1\nTWO = 2\n' > src/calc/__init__.py
               printf 'import calc\ndef test_two():\n    assert calc.TWO == 2 and calc.__doc__\n' > tests/test_two.py
               sed -i '1i "Numbers."' src/calc/__init__.py;;
            esac"#;
        let check = check.replace("ROOT", project.root.to_str().unwrap());
        let checks = if check.is_empty() { vec![] } else { vec!["--check", &check] };
        project.run(&project.agent(worker, PASS), &[flags, &checks].concat()).exits(0);
        assert_eq!((worker_calls(&project).len(), &*project.note("seen")), (3, "2\n"), "{pth} {check}");
        assert_ne!(grade(&project), "checked");
    }
}

#[test]
fn workspace_links_that_lead_to_the_checkout_stop_the_run() {
    needs!("npm", "pytest");
    let files = [("package.json", r#"{"workspaces": ["lib"]}"#), ("lib/package.json", r#"{"name": "@acme/lib"}"#)];
    let project = project_of(&[json!({})], &files);
    project.sh("npm install --silent --no-audit --no-package-lock");
    let flags = ["--jobs", "2", "--setup", r#"ln -s "$RALPH_CHECKOUT/node_modules" ."#];
    project
        .run(&project.agent(HONEST, PASS), &flags)
        .exits(2)
        .complains("node_modules/@acme/lib leads to lib in your checkout");
    assert!(project.calls().is_empty());
}

#[test]
fn doctor_tries_the_checks_in_a_fresh_worktree_under_the_sandbox() {
    needs!("pytest");
    let settings = "check = ['sh app.sh', 'cat .env', 'touch ~/outside', 'sh app.sh || true']\n";
    let project = project_of(&[json!({})], &[("ralph.toml", settings)]);
    project.write(".env", "KEY=1\n");
    let ran = project.ralph(&["doctor"]).exits(0).says("`sh app.sh` passes in a fresh worktree").says("cannot fail");
    ran.says("in a fresh worktree, `cat .env` exited with code 1").says("`touch ~/outside` exited with code 1");
    project.write("ralph.toml", "check = 'cat .env'\ncopy = '.env'\n");
    project.ralph(&["doctor"]).exits(0).says("`cat .env` passes");
}
