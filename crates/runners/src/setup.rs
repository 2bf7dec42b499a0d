//! How a fresh checkout of a project gets its dependencies.

use crate::suites::{Project, Suite, suite};
use serde_json::Value;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

const MANIFESTS: [&str; 18] = [
    "build.gradle",
    "build.gradle.kts",
    "Cargo.toml",
    "composer.json",
    "deno.json",
    "environment.yml",
    "Gemfile",
    "go.mod",
    "go.work",
    "mix.exs",
    "package.json",
    "Pipfile",
    "pnpm-workspace.yaml",
    "pom.xml",
    "pubspec.yaml",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
];

/// Whether a file declares a package, or what it depends on.
pub fn is_manifest(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let lists_requirements = name.ends_with(".txt") && path.to_string_lossy().contains("requirements");
    MANIFESTS.contains(&&*name) || name.ends_with(".csproj") || lists_requirements
}

pub fn is_lock_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let endings = [".lock", ".lockb", ".lockfile", "-lock.json", ".lock.json", "-lock.yaml", "-shrinkwrap.json"];
    endings.iter().any(|ending| name.ends_with(ending)) || ["go.sum", "go.work.sum"].contains(&&*name)
}

/// The commands, from the root, that install what the project in the folder `dir` needs. They cover `dir`, the folders
/// above it, and those below it that hold tests among the tracked `files`.
pub fn find_setup(root: &Path, dir: &Path, files: &[PathBuf]) -> Vec<Suite> {
    let below: Vec<PathBuf> = files.iter().filter(|file| file.starts_with(dir)).cloned().collect();
    let has_others =
        files.iter().any(|file| is_lock_file(file) && file.parent().is_some_and(|up| !dir.starts_with(up)));
    let project = Project { root, tests: if has_others { crate::test_files(root, &below) } else { Vec::new() } };
    let folders: BTreeSet<&Path> =
        project.tests.iter().flat_map(|file| file.ancestors().skip(1)).chain(dir.ancestors()).collect();
    let mut found = Vec::new();
    for &folder in &folders {
        let has = |name: &str| files.contains(&folder.join(name));
        let is_outermost_package = !folder.ancestors().skip(1).any(|above| project.has(above, "package.json"));
        let mut add = |program, command: &str| found.push(suite(folder, program, command.to_owned()));
        if has("pnpm-lock.yaml") {
            add("pnpm", "pnpm install --frozen-lockfile");
        } else if has("yarn.lock") {
            add("yarn", if has(".yarnrc.yml") { "yarn install --immutable" } else { "yarn install --frozen-lockfile" });
        } else if has("package-lock.json") || has("npm-shrinkwrap.json") {
            add("npm", "npm ci --no-audit --no-fund");
        } else if is_outermost_package && has_dependencies(&project.read(folder, "package.json")) {
            match has("pnpm-workspace.yaml") {
                true => add("pnpm", "pnpm install --no-lockfile"),
                false => add("npm", "npm install --no-package-lock --no-audit --no-fund"),
            }
        }
        if has("uv.lock") {
            add("uv", &format!("uv sync --frozen --all-packages{}", project.test_extras(folder)));
        } else if has("poetry.lock") {
            add("poetry", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction");
        }
        if has("Cargo.lock") {
            add("cargo", "cargo fetch");
        }
        if has("go.sum") {
            add("go", "go mod download");
        }
    }
    found
}

fn has_dependencies(package: &str) -> bool {
    let package: Value = serde_json::from_str(package.trim_start_matches('\u{feff}')).unwrap_or_default();
    let is_filled = |key: &&str| package[key].as_object().is_some_and(|entries| !entries.is_empty());
    ["dependencies", "devDependencies"].iter().any(is_filled) || !package["workspaces"].is_null()
}
