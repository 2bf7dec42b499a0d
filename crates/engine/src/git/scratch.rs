//! A real repository for the tests that compare Ralph's own reading and writing with git's.

use super::{Repo, Settings, line};
use ralph_exec::{Env, Job, Place};
use tempfile::TempDir;

pub(crate) struct Scratch {
    pub repo: Repo,
    pub place: Place,
    _dir: TempDir,
}

impl Scratch {
    pub fn new(init: &str) -> Self {
        let dir = TempDir::new().expect("a folder");
        let mut env: Env = Env::current().iter().filter(|(name, _)| *name == "PATH").collect();
        env.set("GIT_CONFIG_NOSYSTEM", "1");
        env.set("XDG_CONFIG_HOME", dir.path().join(".git/user"));
        let place = Place::new(dir.path(), env);
        let script = format!(
            "git init -qb main {init} && git config user.name T && git config user.email t@example.com
             mkdir -p a/b/c a.b z && for f in a/1 a/b/2 a/b/c/3 a.b/4 a0 z/5; do echo $f > $f; done
             git add -A && git commit -qm Start"
        );
        sh(&script, &place);
        Self { repo: Repo::require(dir.path(), &place.env).expect("a repository"), place, _dir: dir }
    }

    pub fn sh(&self, script: &str) -> String {
        sh(script, &self.place)
    }

    pub fn settings(&self) -> Settings {
        Settings::of(&self.repo.git).expect("git").expect("its settings")
    }
}

fn sh(script: &str, place: &Place) -> String {
    let output = Job::shell(&format!("set -e; {script}"), place).output().expect("a shell");
    assert!(output.ended.success(), "{script}: {}", line(&output.stderr));
    line(&output.stdout)
}
