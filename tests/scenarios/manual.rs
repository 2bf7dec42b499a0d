//! Completions, man pages, and a manual that keeps up with the command line.

mod examples;

use crate::support::Project;
use regex::Regex;
use std::{
    fs,
    path::{Path, PathBuf},
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn page(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

/// The files at or below `paths` that have this extension.
fn files(paths: &[&str], extension: &str) -> Vec<PathBuf> {
    let (mut waiting, mut found) = (Vec::from_iter(paths.iter().map(|path| Path::new(ROOT).join(path))), Vec::new());
    while let Some(path) = waiting.pop() {
        waiting.extend(fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
        found.extend(path.extension().is_some_and(|kind| kind == extension).then_some(path));
    }
    found
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_that_exist() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| -> String {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
    };
    let readmes = ["README.md", "ARCHITECTURE.md", "integrations/pi/README.md", "examples", "docs"];
    for from in files(&readmes, "md") {
        for link in link.captures_iter(&fs::read_to_string(&from).unwrap()) {
            let to = if link[1].is_empty() { from.clone() } else { from.parent().unwrap().join(&link[1]) };
            assert!(to.exists(), "{}: {}", from.display(), &link[0]);
            let Some(wanted) = link.get(2) else { continue };
            let text = fs::read_to_string(to).unwrap();
            let found = text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str());
            assert!(found, "{}: {}", from.display(), &link[0]);
        }
    }
}

#[test]
fn the_troubleshooting_page_is_keyed_by_messages_that_ralph_has() {
    let is_product = |path: &PathBuf| !path.strip_prefix(ROOT).unwrap().to_string_lossy().contains("tests/");
    let sources = files(&["src", "crates"], "rs").into_iter().filter(is_product);
    let source: String = sources.map(|path| fs::read_to_string(path).unwrap()).collect();
    let text = page("docs/troubleshooting.md");
    let messages: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("### ")).collect();
    let unknown = messages.iter().filter(|message| message.split('…').any(|part| !source.contains(part.trim())));
    assert_eq!((Vec::from_iter(unknown), messages.is_empty()), (vec![], false));
}

#[test]
fn the_command_reference_is_current() {
    let generated = Project::folder().ralph(&["man", "--markdown"]).exits(0).stdout;
    let committed = page("docs/commands.md");
    assert!(generated == committed, "it is stale: run `target/debug/ralph man --markdown > docs/commands.md`");
}

#[test]
fn the_short_help_has_a_first_night_and_the_long_one_has_everything() {
    let project = Project::folder();
    let [short, long] = ["-h", "--help"].map(|flag| project.ralph(&[flag]).exits(0).stdout);
    assert!(short.contains("\n  review ") && !short.contains("nuke") && short.contains("ralph --help"), "{short}");
    assert!(long.contains("Tidy up:\n  list ") && long.contains("\n  nuke ") && long.contains("Exit codes"), "{long}");
    assert_eq!(project.ralph(&[]).exits(2).stderr, short);

    let [short, long] = ["-h", "--help"].map(|flag| project.ralph(&["run", flag]).exits(0).stdout);
    assert!(short.contains("--max-cost") && !short.contains("--ci-poll") && short.lines().count() < 30, "{short}");
    assert!(long.contains("Pull requests:") && long.contains("--ci-poll"), "{long}");
    project.ralph(&["run", "--ci-poll", "5s", "-h"]).exits(0).says("ralph run --help");
}

#[test]
fn bash_completes_commands_flags_and_their_values() {
    let project = Project::folder();
    project.write("ralph.bash", &project.ralph(&["completions", "bash"]).exits(0).stdout);
    let script = r#". ./ralph.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _ralph ralph "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"; echo "${COMPREPLY[*]}""#;
    project.write("complete", script);
    let offered = |typed: &str| project.sh(&format!("bash complete ralph {typed}"));
    assert_eq!(offered("wat"), "watch");
    assert_eq!(offered("run --max-co"), "--max-cost");
    assert_eq!(offered("start --sandbox re"), "required");
    assert_eq!(offered("ho"), "hook", "`host` is not for people");
    project.ralph(&["completions", "csh"]).exits(2).complains("bash").complains("zsh").complains("fish");
}

#[test]
fn every_command_has_a_man_page() {
    let project = Project::folder();
    project.ralph(&["man"]).exits(0).says(".TH ralph 1").says("ralph\\-run(1)").says("0 done");
    project.ralph(&["man", "man/man1"]).exits(0).says("man/man1");
    assert!(project.read("man/man1/ralph-run.1").contains("\\-\\-max\\-cost"));
    assert!(project.has("man/man1/ralph-hook-install.1") && !project.has("man/man1/ralph-host.1"));
    project.ralph(&["man", "man/man1/ralph.1"]).exits(2).complains("cannot write the man pages");
}

#[test]
fn the_manual_names_only_commands_and_flags_that_exist() {
    let project = Project::folder();
    let command = Regex::new(r"(?m)(?:^|^\$ |`)ralph ([a-z]+)((?:'[^'`\n]*'|[^`#|&\n])*)").unwrap();
    let (quoted, flag) = (Regex::new(r#"'[^']*'|"[^"]*""#).unwrap(), Regex::new(r" (--[a-z-]+)").unwrap());
    let mut helps = std::collections::HashMap::new();
    for page in files(&["README.md", "docs"], "md") {
        for line in command.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let help = helps.entry(line[1].to_owned()).or_insert_with(|| project.ralph(&[&line[1], "--help"]));
            assert_eq!(help.code, 0, "{}: {}", page.display(), &line[0]);
            for flag in flag.captures_iter(&quoted.replace_all(&line[2], "")) {
                let known = help.stdout.split([' ', ',', ']', '\n']).any(|word| word == &flag[1]);
                assert!(known, "{}: no {} in {}", page.display(), &flag[1], &line[0]);
            }
        }
    }
    assert!(helps.contains_key("run"));
}
