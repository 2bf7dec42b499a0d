//! The manual's `console` examples, run with a scripted agent on a small project with real tests.

use super::page;
use crate::support::Project;
use regex::Regex;
use std::{fs, os::unix::fs::symlink};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scenarios/manual");
const WITH_A_QUESTION: &str = "echo '- [ ] Round discounted totals' >> plan.md";

/// Runs the commands of `text` in one shell's manner, after `prepare`. Each must print what the text says that it does.
fn follow(text: &str, prepare: &str) {
    needs!("pytest");
    let project = Project::new(&[]).with_runners();
    symlink(env!("CARGO_BIN_EXE_ralph"), project.notes.join("ralph")).unwrap();
    let settings = format!("agent = 'scripted'\n[agents.scripted]\nuse = \"cmd:sh '{HERE}/agent.sh'\"\n");
    fs::create_dir_all(project.home.join(".config/ralph")).unwrap();
    fs::write(project.home.join(".config/ralph/ralph.toml"), settings).unwrap();
    project.sh(&format!("sh '{HERE}/shop.sh' && {prepare} && pwd > \"$NOTES/folder\""));
    project.commit();
    project.sh("git clone -q --bare . ../shop.git && git remote add origin ../shop.git && git clone -q ../shop.git ../colleague");

    let blocks = text.split("```console").skip(1).map(|block| block.split("```").next().unwrap());
    let examples: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
        let printed = project.sh(&format!(
            "PATH=$NOTES:$PATH GITHUB_STEP_SUMMARY=$NOTES/summary; cd \"$(cat \"$NOTES/folder\")\"\n\
             echo start; {{ {command}\n}} 2>&1; pwd > \"$NOTES/folder\"; echo end"
        ));
        assert!(pattern(shown).is_match(&printed), "$ {command}\n{printed}\n\nThe manual has:\n{shown}");
    }
}

/// Commits and times differ from run to run, and a line `…` stands for any lines.
fn pattern(shown: &str) -> Regex {
    let varying = Regex::new(r"\b([0-9a-f]{8}|\d+(\\\.\d)?s)\b").unwrap();
    let line = |line: &str| match line {
        "…" => r"(.*\n)*".to_owned(),
        _ => varying.replace_all(&regex::escape(line), r"([0-9a-f]{8}|[0-9.m ]+s)").into_owned() + r"\n",
    };
    Regex::new(&format!(r"\Astart\n{}end\z", shown.lines().map(line).collect::<String>())).unwrap()
}

#[test]
fn the_readme_shows_a_real_run() {
    follow(&page("README.md"), ":");
}

#[test]
fn the_guide_leads_to_a_merged_night() {
    follow(&page("docs/guide.md"), WITH_A_QUESTION);
}

#[test]
fn every_recipe_prints_what_it_says() {
    for recipe in page("docs/recipes.md").split("\n## ").skip(1) {
        let prepare = match recipe.lines().next().unwrap() {
            "A monorepo" => "mkdir -p packages/api && mv shop tests plan.md pyproject.toml packages/api",
            "A team" => WITH_A_QUESTION,
            _ => ":",
        };
        follow(recipe, prepare);
    }
}

#[test]
fn an_example_that_differs_is_noticed() {
    let shown = pattern("landed 0123abcd in 3s\n…\nDone\n");
    assert!(shown.is_match("start\nlanded 89ef0123 in 0.4s\nmore\nDone\nend"));
    assert!(!shown.is_match("start\nblocked 89ef0123 in 0.4s\nDone\nend"));
    assert!(!shown.is_match("start\nlanded 89ef0123 in 0.4s\nDone\nerror\nend"));
}
