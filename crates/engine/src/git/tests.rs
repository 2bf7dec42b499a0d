//! What Ralph reads and writes by itself is compared with what git makes of the same repository.

use super::{Commits, Index, Objects, PlainFiles, line, ref_files, scratch::Scratch};
use std::{collections::BTreeMap, fs, path::Path};

impl Scratch {
    /// The index with `paths` as the files have them, unless Ralph leaves that to git.
    fn index_with(&self, paths: &[&str]) -> Option<Vec<u8>> {
        let (objects, files) = (self.objects()?, PlainFiles::of(&self.repo, &self.settings())?);
        let before = self.index();
        let index = Index::parse(&before)?;
        let records = paths.iter().map(|path| files.store(Path::new(path), &objects, &index));
        index.with(&records.collect::<Option<Vec<_>>>()?)
    }

    fn objects(&self) -> Option<Objects> {
        Objects::of(&self.repo, &self.settings())
    }

    fn index(&self) -> Vec<u8> {
        fs::read(self.repo.git_dir.join("index")).expect("an index")
    }
}

#[test]
fn the_tree_of_an_index_and_its_differences_are_those_that_git_finds() {
    let scratch = Scratch::new("");
    let objects = scratch.objects().expect("the usual settings");
    for change in [
        "echo new > a/b/c/3",
        "chmod +x a0; ln -s a/1 link; echo x > 'a b'; echo y > a/é",
        "rm -r a/b; echo file > a/b",
        "rm a0; mkdir -p a0/deep/er; echo x > a0/deep/er/6",
        "mkdir module; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module",
        "git update-index --skip-worktree z/5; echo more >> a/1",
        "git update-index --no-skip-worktree z/5; rm -r ./*",
    ] {
        let before = scratch.index();
        scratch.sh(&format!("{change}; git add -A"));
        let after = scratch.index();
        let (before, after) = (Index::parse(&before).expect(change), Index::parse(&after).expect(change));
        let tree = after.write_tree(&objects).expect(change);

        let paths = before.differences(&after).into_iter().filter_map(|(old, new)| old.or(new));
        let paths: Vec<String> = paths.map(|entry| line(entry.path)).collect();
        // Git reads the trees here, before it has written any of them itself.
        let listed = scratch.sh(&format!("git -c core.quotePath=false diff-tree -r --name-only HEAD {tree}"));
        assert_eq!(paths.join("\n"), listed, "{change}");
        assert_eq!(tree, scratch.sh("git write-tree"), "{change}");
        scratch.sh("git commit -qm Next; git fsck --strict");
    }
}

#[test]
fn an_index_with_plain_files_is_byte_for_byte_the_one_that_git_writes() {
    let scratch = Scratch::new("");
    scratch.sh("echo '* text=auto eol=lf' > .gitattributes; git add -A; git commit -qm Text");
    for (change, paths) in [
        ("echo new > a/b/c/3", &["a/b/c/3"][..]),
        ("chmod +x a0; : > 'a b'; seq 9999 > a/long", &["a0", "a b", "a/long"]),
        ("mkdir -p 0/new zz; echo x > 0/new/6; printf '\\0\\1' > zz/7", &["zz/7", "0/new/6", "zz/7"]),
        ("rm -r a/b z", &["a/b/2", "a/b/c/3", "z/5", "never"]),
        ("ln -s a0 link; git add link; git write-tree; rm link; echo x > link", &["link"]),
    ] {
        scratch.sh(change);
        let ours = scratch.index_with(paths).expect(change);
        scratch.sh("git fsck --strict --no-dangling");
        scratch.repo.git.bytes(&[&["update-index", "--add", "--remove"], paths].concat()).expect(change);
        let theirs = scratch.index();
        assert_eq!(ours.escape_ascii().to_string(), theirs.escape_ascii().to_string(), "{change}");
        scratch.sh("git commit -qm Next");
    }
}

#[test]
fn a_file_that_git_might_store_otherwise_is_left_to_git() {
    let scratch = Scratch::new("");
    scratch.sh("cp -R .git .git.clean; echo .git.clean >> .git.clean/info/exclude");
    for (change, path) in [
        (r"printf 'a\r\n' > a/1", "a/1"),
        ("echo '1 filter=lfs' > a/.gitattributes", "a/1"),
        ("echo '* ident' > .gitattributes; git add .gitattributes; rm .gitattributes", "a/1"),
        ("echo '* working-tree-encoding=UTF-16' > .git/info/attributes", "a/1"),
        ("mkdir -p .git/user/git; echo '* ident' > .git/user/git/attributes", "a/1"),
        ("git config core.fileMode false", "a/1"),
        ("git config core.ignoreCase yes", "a/1"),
        ("git update-index --assume-unchanged a/1", "a/1"),
        ("git update-index --skip-worktree a/1", "a/1"),
        ("ln -sf 2 a/1", "a/1"),
        ("rm -r z; ln -s a z", "z/1"),
        ("rm a/1; mkfifo a/1", "a/1"),
        ("rm -r z; echo x > z", "z"),
        ("rm a0; mkdir a0; echo x > a0/1", "a0/1"),
        ("head -c 2000000 /dev/zero > big", "big"),
        ("mkdir GIT~1; echo x > GIT~1/config", "GIT~1/config"),
        ("echo x > é", "é"),
    ] {
        scratch.sh("rm -rf .git ./* .gitattributes; cp -R .git.clean .git; git reset -q --hard");
        assert!(scratch.index_with(&["a/1"]).is_some());
        scratch.sh(change);
        assert!(scratch.index_with(&[path]).is_none(), "{change}");
    }
}

#[test]
fn a_commit_is_the_one_that_git_writes_in_that_second() {
    let scratch = Scratch::new("");
    let git = scratch.repo.git.with("TZ", "IST-5:30").with("GIT_AUTHOR_NAME", "Zoë van Other");
    let objects = scratch.objects().expect("the usual settings");
    let (tree, parents) = (scratch.sh("git rev-parse HEAD^{tree}"), [scratch.sh("git rev-parse HEAD")]);
    let (mut commits, message) = (Commits::default(), "Süßes\n\nRalph-Task: t1\n");
    let commit = commits.write(&git, &objects, &tree, &parents, message).expect("a commit");

    let date = format!("@{} +0530", scratch.sh(&format!("git log -1 --format=%ct {commit}")));
    let dated = git.with("GIT_AUTHOR_DATE", &date).with("GIT_COMMITTER_DATE", &date);
    assert_eq!(line(&dated.feed(&["commit-tree", &tree, "-p", &parents[0]], message).expect("git")), commit);
    assert_eq!(commits.write(&dated, &objects, &tree, &parents, message), None);
}

#[test]
fn an_unusual_index_is_left_to_git() {
    for change in [
        "git update-index --index-version 4",
        "echo x > new; git add -N new",
        "git update-index --split-index",
        "git sparse-checkout set --sparse-index z",
        "printf '100644 %s 2\\tclash\\n' $(git rev-parse HEAD:a0) | git update-index --index-info",
    ] {
        let scratch = Scratch::new("");
        scratch.sh(change);
        assert!(Index::parse(&scratch.index()).is_none(), "{change}");
    }
}

#[test]
fn unusual_objects_are_left_to_git() {
    for init in ["--object-format=sha256", "--shared=group", "&& git config core.fsync all"] {
        assert!(Scratch::new(init).objects().is_none(), "{init}");
    }
}

#[test]
fn ref_files_say_what_git_says_or_nothing() {
    let scratch = Scratch::new("");
    let (repo, prefixes) = (&scratch.repo, ["refs/heads", "refs/stash"]);
    for change in [
        "git branch topic/one; git tag -am v1 v1; git update-ref refs/headstrong HEAD",
        "git pack-refs --all",
        "git commit -qm Next --allow-empty; echo x > a0; git stash -q",
        "git branch -qD topic/one; git checkout -q --detach",
    ] {
        scratch.sh(change);
        let listed = scratch.sh("git for-each-ref --format='%(refname) %(objectname)' refs/heads refs/stash");
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        let refs: BTreeMap<String, String> = pairs.map(|(name, id)| (name.into(), id.into())).collect();
        assert_eq!(ref_files::list(&repo.common_dir, &prefixes), Some(refs), "{change}");
        let branch = Some(scratch.sh("git branch --show-current")).filter(|name| !name.is_empty());
        let head = (branch, scratch.sh("git rev-parse HEAD"));
        assert_eq!(ref_files::head(&repo.git_dir, &repo.common_dir), Some(head), "{change}");
    }
    for odd in ["git symbolic-ref refs/heads/odd refs/heads/main", "mkfifo .git/refs/heads/odd"] {
        scratch.sh(&format!("rm -f .git/refs/heads/odd; {odd}"));
        assert_eq!(ref_files::list(&repo.common_dir, &prefixes), None, "{odd}");
    }
}

#[test]
fn a_branch_moves_as_git_moves_it_or_not_at_all() {
    let scratch = Scratch::new("");
    let (repo, from) = (&scratch.repo, scratch.sh("git rev-parse HEAD"));
    let to = scratch.sh("git commit-tree -m Next -p HEAD HEAD^{tree}");
    let entry = "T <t@example.com> 1800000000 +0100\tlanded";
    let advance = |branch, from| ref_files::advance(&repo.git_dir, &repo.common_dir, branch, [from, &to], entry);
    let files =
        |dir| scratch.sh(&format!("cd {dir}; find . -name '*.lock'; git show-ref; cat logs/HEAD logs/refs/heads/*"));

    scratch.sh("git branch other; git pack-refs --all");
    let before = files(".git");
    assert_eq!((advance("main", &to), advance("other", &from)), (None, None));
    for lock in ["HEAD.lock", "refs/heads/main.lock"] {
        scratch.sh(&format!("touch .git/{lock}"));
        assert_eq!(advance("main", &from), None);
        scratch.sh(&format!("rm .git/{lock}"));
    }
    assert_eq!(files(".git"), before);

    scratch.sh("mkdir twin; cp -R .git twin");
    scratch.sh(&format!(
        "GIT_COMMITTER_DATE='1800000000 +0100' git -C twin update-ref -m landed refs/heads/main {to} {from}"
    ));
    assert_eq!(advance("main", &from), Some(()));
    assert_eq!(files(".git"), files("twin/.git"));
}

#[test]
fn a_lock_that_cannot_be_written_for_lack_of_room_is_not_called_stale() {
    let stderr = b"fatal: sha1 file '.git/index.lock' write error. Out of diskspace".to_vec();
    let output = ralph_exec::Output { ended: ralph_exec::Ended::Exited(128), stdout: Vec::new(), stderr };
    assert_eq!(super::explain(&["update-index"], &output).hint, ralph_error::DISK_FULL);
}

#[test]
fn a_planted_commondir_brings_in_no_filter() {
    let scratch = Scratch::new("");
    scratch.sh("cp -r .git planted; echo '* filter=x' > planted/info/attributes; echo ../planted > .git/commondir
                git --git-dir planted config filter.x.smudge 'touch ran; cat'; rm a0");
    scratch.repo.git.bytes(&["checkout-index", "a0"]).expect("git");
    assert!(!scratch.repo.root.join("ran").exists());
    scratch.sh("rm a0; git checkout-index a0; test -e ran");
}
