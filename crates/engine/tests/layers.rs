//! Each module of the engine imports only from the rows below its own, so the modules can form no cycle.
#![allow(clippy::unwrap_used)]

use regex::Regex;
use std::{collections::BTreeSet, fs, path::Path};
use walkdir::WalkDir;

/// The top row first. Modules of one row do not import each other.
const ROWS: &[&[&str]] = &[
    // These only keep released paths compiling.
    &["run", "issues", "fleet", "event", "released"],
    &["hosted", "variants"],
    &["driver"],
    &["revision"],
    &["delivery", "goal", "planning", "verify"],
    &["loops", "history"],
    &["executor"],
    &["land"],
    &["gates"],
    &["attempt"],
    &["source"],
    &["forge"],
    &["calls"],
    &["workspace"],
    &["journal"],
    &["git"],
    &["policy"],
    &["model"],
    &["prompts", "dirs"],
    &["text"],
];

/// Any other name that came through the crate root would hide which module it is from.
const THROUGH_THE_ROOT: [&str; 2] = ["Error", "Result"];

#[test]
fn imports_point_down() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for entry in WalkDir::new(&src).sort_by_file_name() {
        let entry = entry.unwrap();
        let file = entry.path().strip_prefix(&src).unwrap().to_str().unwrap();
        if file.ends_with(".rs") && file != "lib.rs" {
            let faults = faults(file, &fs::read_to_string(entry.path()).unwrap());
            found.extend(faults.iter().map(|fault| format!("src/{file}: {fault}")));
        }
    }
    assert!(found.is_empty(), "{}\nMove what is shared to a lower row, or change ROWS.", found.join("\n"));
}

#[test]
fn every_way_to_write_a_wrong_import_is_found() {
    for (file, source, fault) in [
        ("git/mod.rs", "use crate::{Error, model::{A, B}, journal::Store};", "`journal` is not below `git`"),
        ("git/repo.rs", "fn f() { crate::calls::run(); }", "`calls` is not below `git`"),
        ("git/repo.rs", "use super::super::driver;", "`driver` is not below `git`"),
        ("git/repo.rs", "use super::{Git, super::{text, land}};", "`land` is not below `git`"),
        ("dirs.rs", "use super::prompts::render;", "`prompts` is not below `dirs`"),
        ("dirs.rs", "mod tests {\n    use super::*;\n}\nuse super::*;", "`*` comes through the crate root"),
        ("goal/mod.rs", "use crate::Settings;", "`Settings` comes through the crate root"),
        ("extra.rs", "", "`extra` is in no row"),
    ] {
        assert_eq!(faults(file, source), [fault], "{source}");
    }
    let allowed = "use super::Git; // Not crate::driver.\nuse crate::{Result, git::Repo, text::{self, count}};";
    assert_eq!(faults("git/repo.rs", allowed), [""; 0]);
    assert_eq!(faults("dirs.rs", "mod tests {\n    use super::*;\n}"), [""; 0]);
}

/// What is wrong with the imports of `file`, which is a path from `src`.
fn faults(file: &str, source: &str) -> Vec<String> {
    let row_of = |module: &str| ROWS.iter().position(|row| row.contains(&module));
    let path: Vec<&str> = file.trim_end_matches(".rs").trim_end_matches("/mod").split('/').collect();
    let module = path[0];
    let Some(own_row) = row_of(module) else { return vec![format!("`{module}` is in no row")] };
    let mut faults = Vec::new();
    for name in names_from_the_root(source, path.len()) {
        match row_of(&name) {
            Some(row) if row > own_row || name == module => {}
            Some(_) => faults.push(format!("`{name}` is not below `{module}`")),
            None if THROUGH_THE_ROOT.contains(&name.as_str()) => {}
            None => faults.push(format!("`{name}` comes through the crate root")),
        }
    }
    faults
}

/// The names that `source` looks up in the crate root, which is `file_depth` modules above it.
fn names_from_the_root(source: &str, file_depth: usize) -> BTreeSet<String> {
    let token = Regex::new(r##"//.*|r#"(?s:.*?)"#|"(?s:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|::|\w+|\S"##).unwrap();
    let tokens: Vec<&str> = token.find_iter(source).map(|t| t.as_str()).filter(|t| !t.starts_with("//")).collect();
    let mut names = BTreeSet::new();
    // Each open brace is marked with whether it began an inline module, in which `super` reaches one level less far.
    let mut braces = Vec::new();
    for (at, &token) in tokens.iter().enumerate() {
        match token {
            "{" => braces.push(at >= 2 && tokens[at - 2] == "mod"),
            "}" => drop(braces.pop()),
            "crate" | "super" if tokens[at + 1] == "::" => {
                let depth = file_depth + braces.iter().filter(|&&is_module| is_module).count();
                follow(&tokens[at..], depth, &mut names);
            }
            _ => {}
        }
    }
    names
}

/// Follows the path that `tokens` start with from a module at `depth`, and notes each name that it takes from the root.
fn follow(tokens: &[&str], depth: usize, names: &mut BTreeSet<String>) {
    match tokens {
        ["crate", "::", rest @ ..] => follow(rest, 0, names),
        ["super", "::", rest @ ..] => follow(rest, depth - 1, names),
        ["{", ..] => {
            let mut open = 0;
            for (at, &token) in tokens.iter().enumerate() {
                open += i32::from(token == "{") - i32::from(token == "}");
                if open == 0 {
                    return;
                }
                if open == 1 && matches!(token, "{" | ",") && tokens[at + 1] != "}" {
                    follow(&tokens[at + 1..], depth, names);
                }
            }
        }
        [name, ..] if depth == 0 => drop(names.insert((*name).to_owned())),
        _ => {}
    }
}
