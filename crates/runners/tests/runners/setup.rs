//! The commands that install a project's dependencies.

use std::{fs, path::PathBuf};

#[test]
fn each_lock_file_has_its_installer() {
    let extras = "[project.optional-dependencies]\ndocs = []\ntest = [\n  \"pytest\",\n]\n[tool.x]\ndev = 1\n";
    let cases: [(&[_], &str, &str); 11] = [
        (&[("package-lock.json", "")], "", "npm ci --no-audit --no-fund"),
        (&[("pnpm-lock.yaml", ""), ("api/package.json", "{}")], "api", "pnpm install --frozen-lockfile"),
        (&[("yarn.lock", ""), (".yarnrc.yml", "")], "", "yarn install --immutable"),
        (&[("package.json", r#"{"workspaces": []}"#)], "", "npm install --no-package-lock --no-audit --no-fund"),
        (&[("package.json", r#"{"dependencies": {}}"#)], "", ""),
        (&[("uv.lock", ""), ("pyproject.toml", extras)], "", "uv sync --frozen --all-packages --extra test"),
        (&[("poetry.lock", "")], "", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction"),
        (&[("Cargo.lock", ""), ("go.sum", "")], "", "cargo fetch; go mod download"),
        (&[("api/go.sum", ""), ("api/a_test.go", "func TestA() {}")], "", "cd api && go mod download"),
        (&[("docs/package-lock.json", "")], "", ""),
        (&[("a/go.sum", ""), ("a/a_test.go", "func TestA() {}"), ("b/Cargo.lock", "")], "b", "cd b && cargo fetch"),
    ];
    for (files, dir, expected) in cases {
        let root = tempfile::tempdir().expect("a folder");
        for (path, text) in files.iter().map(|(path, text)| (root.path().join(path), text)) {
            fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, text)).expect("a file");
        }
        let paths: Vec<PathBuf> = files.iter().map(|(path, _)| path.into()).collect();
        let found = ralph_runners::find_setup(root.path(), dir.as_ref(), &paths);
        assert_eq!(Vec::from_iter(found.into_iter().map(|step| step.command)).join("; "), expected);
    }
}
