//! Wherever there is a quick answer, it is git's.

use super::*;
use crate::git::scratch::Scratch;
use proptest::{
    prelude::*,
    sample::select,
    test_runner::{RngSeed, TestRunner},
};

struct Checkout {
    scratch: Scratch,
    quick: QuickStatus,
    folders: Folders,
}

impl Checkout {
    fn new() -> Self {
        let scratch = Scratch::new("");
        let (repo, settings) = (&scratch.repo, &scratch.settings());
        let quick = PlainFiles::of(repo, settings).and_then(|files| QuickStatus::of(repo, files, settings));
        let quick = quick.expect("the usual settings");
        Self { scratch, quick, folders: Folders::default() }
    }

    /// Whether there is a quick answer after `script`.
    #[track_caller]
    fn answers_after(&self, script: &str) -> bool {
        self.scratch.sh(script);
        let repo = &self.scratch.repo;
        let began = Moment::now(&repo.git_dir).expect("a moment");
        let Some(ours) = self.quick.read(&repo.git_dir.join("index"), &self.folders, began) else { return false };
        let mut gits = Status::read(&repo.git, None).expect("git");
        // Git orders a folder as if its name had a last slash.
        gits.ignored.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        let said = |it: Status| (it.branch, it.head, it.changed, it.untracked, it.ignored, it.nested);
        assert_eq!(said(ours), said(gits), "{script}");
        true
    }
}

#[test]
fn everyday_changes_need_no_git() {
    let checkout = Checkout::new();
    for script in [
        ":",
        "echo new > a/b/2; chmod +x a0; touch a/1; : > z/5",
        "touch -r a/1 .git/time; echo a/X > a/1; touch -r .git/time a/1",
        "mkdir -p new/deep empty; echo x > new/deep/file; ln -s nowhere link; echo x > 'a/b c'",
        "rm -r a/b; git add -A new",
        "mv a.b moved; mv z a.b",
        "git add -A; git update-index --chmod=+x a/1; touch -t 203701010000 .git/index",
        r"echo '*.bat text eol=crlf' > .git/info/attributes; printf 'a\r\n' > x.bat; git add x.bat; echo a > x.bat",
        "git add -A; git rm -q --cached link; git commit -qm Next; git switch -q --detach",
        r"printf '# é\n*.py[cod]\r\n/build/\n!keep.pyc  \n\\#*\\#\n**/logs/**\n' > .gitignore
          mkdir -p build/in a/build a/logs; touch x.pyc a/keep.pyc build/in/o a/build/o '#a#' a/logs/1",
        "echo '*' > new/.gitignore; mkdir new/cache; touch new/cache/x new/deep/more",
        "rm new/.gitignore .gitignore; echo build > .git/info/exclude",
        "mkdir -p .git/user/git; echo '*.pyc' > .git/user/git/ignore; git add -f build/in/o; touch build/in/p",
    ] {
        assert!(checkout.answers_after(script), "{script}");
    }
}

#[test]
fn what_is_out_of_the_ordinary_is_left_to_git() {
    for script in [
        "git init -q inner",
        "git init -q a/b",
        "mkfifo pipe",
        "rm a0; mkdir a0; touch a0/file",
        "mv a elsewhere; ln -s elsewhere a",
        "rm a0; ln -s a/1 a0",
        "git update-index --skip-worktree z/5; rm z/5",
        "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module",
        "touch new; git add -N new",
        r"printf 'a0\r\n' > a0",
        "echo 'a0 ident' > .gitattributes; touch a0",
        "touch é",
        "echo '{x,y}' > .gitignore; touch x",
        "echo '[[:digit:]]' > .gitignore; touch 1",
        "echo x > patterns; ln -s patterns .gitignore; touch x",
        "git switch -q --orphan unborn",
        "for n in $(seq 120); do echo $n > $n; done; git add -A; touch $(seq 120)",
    ] {
        assert!(!Checkout::new().answers_after(script), "{script}");
    }
}

#[test]
fn a_file_that_is_no_older_than_the_index_is_read_although_it_has_the_noted_times() {
    let checkout = Checkout::new();
    checkout.scratch.sh("echo other > .git/other");
    let (file, other) =
        (checkout.scratch.repo.git_dir.join("index"), checkout.scratch.sh("git hash-object -w .git/other"));
    let (before, about) = (fs::read(&file).expect("an index"), checkout.scratch.repo.root.join("a0").metadata());
    let record = git::Record::new("a0".as_ref(), 0o100644, &git::from_hex(&other).expect("an id"), about.as_ref().ok());
    fs::write(&file, Index::parse(&before).and_then(|index| index.with(&[record])).expect("an index")).expect("a file");
    // The second answer may go by what the first found.
    assert!(checkout.answers_after("touch -r a0 .git/index"));
    assert!(checkout.answers_after("touch -r a0 .git/index; git status --porcelain -- a0 | grep '^MM'"));
}

#[test]
fn seeded_changes_and_patterns_get_gits_answer() {
    let name = || select(&["a", "b", "c", "a0", "a.b", "x.log", "X1", ".x", "a b", "#a"][..]);
    let path = || prop::collection::vec(name(), 1..4).prop_map(|names| names.join("/"));
    let wild =
        select(&["*", "**", "?", "*.log", "a*", "*.*", "[a-c]", "[ab]0", "?.?", "X[0-9]", r"\#*", ".*", "."][..]);
    let parts = prop::collection::vec(prop_oneof![name(), wild], 1..4);
    let pattern = (select(&["", "", "/", "!", "!/"][..]), parts, select(&["", "", "/", " "][..]))
        .prop_map(|(start, parts, end)| format!("'{start}{}{end}'", parts.join("/")));
    let patterns = prop::collection::vec(pattern, 1..5).prop_map(|lines| lines.join(" "));
    let files = select(&[".gitignore", ".gitignore", "a/.gitignore", "a/b/.gitignore", ".git/info/exclude"][..]);
    let change = prop_oneof![
        6 => path().prop_map(|path| format!("p='{path}'; mkdir -p \"$(dirname \"$p\")\"; echo $$ > \"$p\"")),
        1 => path().prop_map(|path| format!("mkdir -p '{path}'")),
        1 => path().prop_map(|path| format!("rm -rf '{path}'")),
        1 => (path(), path()).prop_map(|(from, to)| format!("mv '{from}' '{to}'")),
        1 => path().prop_map(|path| format!("git add -f '{path}'")),
        3 => (patterns, files).prop_map(|(lines, file)| format!(r"printf '%s\n' {lines} > {file}")),
    ];
    let script = prop::collection::vec(change, 1..6).prop_map(|changes| format!("set +e; {}; :", changes.join("\n")));
    let cases = 12;
    let config = ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let answers = AtomicUsize::new(0);
    let outcome = TestRunner::new(config).run(&prop::collection::vec(script, 12), |scripts| {
        let checkout = Checkout::new();
        answers.fetch_add(scripts.iter().filter(|script| checkout.answers_after(script)).count(), Relaxed);
        Ok(())
    });
    assert_eq!(outcome, Ok(()));
    assert!(answers.into_inner() > 4 * cases as usize, "most of it was left to git");
}
