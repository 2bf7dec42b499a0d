//! Completions, man pages, and a manual that keeps up with the command line.

use crate::support::Project;
use regex::Regex;
use std::{fs, path::Path};

#[test]
fn the_command_reference_is_current() {
    let generated = Project::folder().ralph(&["man", "--markdown"]).exits(0).stdout;
    let committed = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md")).unwrap();
    assert!(generated == committed, "it is stale: run `target/debug/ralph man --markdown > docs/commands.md`");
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
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|kind| kind == "md")).chain([root.join("README.md")]);
    let command = Regex::new(r"(?m)(?:^|`)ralph ([a-z]+)((?:'[^'`\n]*'|[^`#|&\n])*)").unwrap();
    let (quoted, flag) = (Regex::new(r#"'[^']*'|"[^"]*""#).unwrap(), Regex::new(r" (--[a-z-]+)").unwrap());
    let mut helps = std::collections::HashMap::new();
    for page in pages {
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
