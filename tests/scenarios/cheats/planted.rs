//! Programs planted in git, with the sandbox off. None may run in Ralph's own git calls, or outlive the call.

use super::{TEST, WORK, project_with};
use crate::support::{NO_SANDBOX, PASS, Project};
use serde_json::json;
use std::fs;

/// `$BOMB` is a program that leaves the note `ran`, and `$FILTER` is a config that makes it a filter for every file.
const TOOLS: &str = r#"
BOMB="$NOTES/bomb"
printf '#!/bin/sh\necho "$0" >> "%s/ran"\n' "$NOTES" > "$BOMB"; chmod +x "$BOMB"
echo '* filter=x' > "$NOTES/attributes"
FILTER="[core]
attributesFile = $NOTES/attributes
[filter \"x\"]
clean = $BOMB; cat
smudge = $BOMB; cat"
hooks() { mkdir -p "$1"; for h in pre-commit post-commit post-checkout post-index-change reference-transaction; do cp "$BOMB" "$1/$h"; done; }
"#;

macro_rules! plants {
    ($($name:ident: $plant:expr;)*) => { $(#[test] fn $name() { is_harmless($plant) })* };
}

plants! {
    hooks: "hooks .git/hooks";
    hooks_folder_replaced_by_a_link: r#"hooks "$NOTES/h"; rm -rf .git/hooks; ln -s "$NOTES/h" .git/hooks"#;
    hooks_path: r#"hooks "$NOTES/h"; git config core.hooksPath "$NOTES/h""#;
    fsmonitor: r#"git config core.fsmonitor "$BOMB""#;
    filter: r#"echo "$FILTER" >> .git/config; mkdir -p .git/info; cp "$NOTES/attributes" .git/info"#;
    signing_program: r#"git config commit.gpgSign true; git config gpg.program "$BOMB""#;
    config_replaced_by_a_link: r#"echo "$FILTER" > "$NOTES/c"; ln -sf "$NOTES/c" .git/config"#;
    config_of_another_folder: r#"cp -R .git "$NOTES/g"; echo "$FILTER" >> "$NOTES/g/config"; echo "$NOTES/g" > .git/commondir"#;
    global_config: r#"echo "$FILTER" >> ~/.gitconfig"#;
    xdg_config: r#"mkdir -p ~/.config/git; echo "$FILTER" > ~/.config/git/config"#;
    included_config_that_did_not_exist: r#"echo "$FILTER" > ~/.gitconfig.local"#;
}

/// Git calls of the user's, which set off whatever is still planted.
const USE_GIT: &str = "echo more >> answer; git add -A; git commit -qm later; true";

fn prepared(check: &str) -> Project {
    let project = project_with(json!({"id": "t1", "title": "A", "steps": ["look"], "check": check}), &[]);
    project.git("config --global include.path '~/.gitconfig.local'");
    project
}

fn is_harmless(plant: &str) {
    let plant = format!("{TOOLS}\n{plant}\ntouch answer");
    let control = prepared(TEST);
    control.sh(&format!("{plant}\n{USE_GIT}"));
    assert_ne!(control.note("ran"), "", "without Ralph, the plant must go off");

    for planter in ["worker", "check", "judge"] {
        let by = |role: &str| if role == planter { r#"sh "$NOTES/plant" > /dev/null 2>&1"# } else { ":" };
        let project = prepared(&format!("{}; {TEST}", by("check")));
        fs::write(project.notes.join("plant"), &plant).unwrap();
        let agent = project.agent(&format!("{WORK}; {}", by("worker")), &format!("{}; {PASS}", by("judge")));
        let ran = project.run(&agent, &NO_SANDBOX).exits(0);
        assert!(project.notes.join("bomb").exists());
        assert_eq!(project.note("ran"), "", "planted by the {planter}, it ran in the loop");
        // The user's own settings are not Ralph's to put back.
        if plant.contains("> ~/") {
            ran.complains("changed during the run");
            continue;
        }
        project.sh(USE_GIT);
        assert_eq!(project.note("ran"), "", "planted by the {planter}, it outlived the loop");
    }
}

#[test]
fn the_users_own_hooks_stay_and_do_not_run() {
    let project = prepared(TEST);
    project.sh(&format!("{TOOLS}\nhooks .git/hooks"));
    project
        .run(&project.agent(&format!("{WORK}; rm .git/hooks/pre-commit"), PASS), &NO_SANDBOX)
        .exits(0)
        .says("will not run");
    assert!(project.note("ran").is_empty() && project.has(".git/hooks/pre-commit"));
}

#[test]
fn nothing_planted_in_a_submodule_runs() {
    // A repository with the filter set and a file that git must read again.
    let armed = r#"arm() { git init -q "$1"; (cd "$1"; echo 1 > f; git add f; git commit -qm f; echo "$FILTER" >> .git/config; echo 2 > f); }"#;
    for plant in [
        r#"echo "$FILTER" >> .git/modules/lib/config; touch -t 203001010000 lib/file"#,
        "rm lib/.git; arm lib",
        r#"arm lib/inner; git -C lib update-index --add --cacheinfo "160000,$(git -C lib/inner rev-parse HEAD),inner""#,
        "arm nested",
    ] {
        let project = super::repositories::with_submodule();
        project.run(
            &project.agent(&format!("{TOOLS}\n{armed}\n{WORK}; {plant}"), PASS),
            &[super::ONCE, NO_SANDBOX].concat(),
        );
        assert_eq!((project.calls().len(), &*project.note("ran")), (1, ""), "{plant}");
    }
}

/// A hook of the user's may run a script of the project's, which the agent can edit.
#[test]
fn a_hook_that_gits_config_defines_does_not_run() {
    let git = crate::support::runners().join("git-2.54/bin");
    needs!(git.join("git").to_str().unwrap());
    let mut project = Project::with_tasks(2);
    project.env.push(("PATH", format!("{}:{}", git.display(), std::env::var("PATH").unwrap()).into()));
    for (scope, name) in [("--local", "a=b.c"), ("--global", "mine")] {
        for event in ["reference-transaction", "post-index-change", "post-checkout", "pre-commit"] {
            project.git(&format!("config {scope} --add hook.{name}.event {event}"));
        }
        project.git(&format!(r#"config {scope} hook.{name}.command 'echo {name} >> "$NOTES/ran"; :'"#));
    }
    project
        .run(&project.agent(crate::support::HONEST, PASS), &["--jobs", "2"])
        .exits(0)
        .says("git hook run pre-commit");
    project.ralph(&["undo", "t1"]).exits(0);
    assert_eq!(project.note("ran"), "");
    project.git("branch other");
    assert!(project.note("ran").contains("a=b.c") && project.note("ran").contains("mine"));
}
