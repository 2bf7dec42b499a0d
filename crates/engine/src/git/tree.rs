//! Comparing and merging trees without starting git. A tree that is in a pack, or is out of the ordinary, gives `None`.

use super::objects::{Id, Objects, from_hex, hex};
use std::collections::{BTreeMap, BTreeSet};

const FOLDER: &str = "40000";
/// A submodule is not among these, since its settings can have git pass over it.
const MODES: [&str; 4] = [FOLDER, "100644", "100755", "120000"];

/// A mode and an id.
pub(crate) type Item = (&'static str, Id);

/// A file's path, and what it is in the older tree and in the newer.
pub(crate) type Difference = (Vec<u8>, [Option<Item>; 2]);

/// The items of one folder by name. That of a folder has a last slash, which puts them in git's order.
#[derive(Default)]
struct Tree(BTreeMap<Vec<u8>, Item>);

/// As `git diff-tree -r --no-renames`.
pub(crate) fn differences(objects: &Objects, from: &str, to: &str) -> Option<Vec<Difference>> {
    let mut found = Vec::new();
    compare(objects, b"", [Some(from_hex(from)?), Some(from_hex(to)?)], &mut found).map(|()| found)
}

fn compare(objects: &Objects, folder: &[u8], ids: [Option<Id>; 2], found: &mut Vec<Difference>) -> Option<()> {
    let trees = [Tree::read(objects, ids[0])?, Tree::read(objects, ids[1])?];
    for (name, items) in side_by_side(&trees).filter(|(_, [old, new])| old != new) {
        let path = [folder, name].concat();
        if name.ends_with(b"/") {
            compare(objects, &path, items.map(id), found)?;
        } else {
            found.push((path, items));
        }
    }
    Some(())
}

/// As `git merge-tree`, where no file was changed on both sides. Then nothing can conflict, and no rename matters.
pub(crate) fn merge(objects: &Objects, base: &str, ours: &str, theirs: &str) -> Option<String> {
    merge_folder(objects, Some(from_hex(base)?), from_hex(ours)?, from_hex(theirs)?).map(|id| hex(&id))
}

fn merge_folder(objects: &Objects, base: Option<Id>, ours: Id, theirs: Id) -> Option<Id> {
    let trees = [Tree::read(objects, base)?, Tree::read(objects, Some(ours))?, Tree::read(objects, Some(theirs))?];
    let mut merged = Tree::default();
    for (name, [base, ours, theirs]) in side_by_side(&trees) {
        let item = if ours == base {
            theirs
        } else if theirs == base {
            ours
        } else if name.ends_with(b"/") {
            Some((FOLDER, merge_folder(objects, id(base), id(ours)?, id(theirs)?)?))
        } else {
            return None;
        };
        merged.0.extend(item.map(|item| (name.clone(), item)));
    }
    merged.write(objects)
}

/// The tree of a commit.
pub(crate) fn of_commit(objects: &Objects, commit: &str) -> Option<String> {
    let commit = objects.read("commit", &from_hex(commit)?)?;
    String::from_utf8(commit.strip_prefix(b"tree ")?.get(..40)?.to_vec()).ok()
}

/// Each name in any of `trees`, with what each has of that name.
fn side_by_side<const N: usize>(trees: &[Tree; N]) -> impl Iterator<Item = (&Vec<u8>, [Option<Item>; N])> {
    let names = BTreeSet::from_iter(trees.iter().flat_map(|tree| tree.0.keys()));
    names.into_iter().map(|name| (name, trees.each_ref().map(|tree| tree.0.get(name).copied())))
}

fn id(item: Option<Item>) -> Option<Id> {
    item.map(|(_, id)| id)
}

impl Tree {
    /// With no id, it is empty.
    fn read(objects: &Objects, id: Option<Id>) -> Option<Self> {
        let content = id.map_or(Some(Vec::new()), |id| objects.read("tree", &id))?;
        let (mut tree, mut rest) = (Self::default(), &content[..]);
        while !rest.is_empty() {
            let (label, after) = rest.split_at(memchr::memchr(0, rest)?);
            let (mode, name) = MODES.iter().find_map(|mode| Some((*mode, label.strip_prefix(mode.as_bytes())?)))?;
            let slash: &[u8] = if mode == FOLDER { b"/" } else { b"" };
            let id;
            (id, rest) = after[1..].split_first_chunk()?;
            let name = [name.strip_prefix(b" ").filter(|name| !name.contains(&b'/'))?, slash].concat();
            if tree.0.last_key_value().is_some_and(|(last, _)| *last >= name) {
                return None;
            }
            tree.0.insert(name, (mode, *id));
        }
        Some(tree)
    }

    /// Git keeps no empty folder, nor a file and a folder of one name.
    fn write(&self, objects: &Objects) -> Option<Id> {
        let mut content = Vec::new();
        for (name, (mode, id)) in &self.0 {
            let folder = name.strip_suffix(b"/");
            if folder.is_some_and(|folder| self.0.contains_key(folder)) {
                return None;
            }
            content.extend([mode.as_bytes(), b" ", folder.unwrap_or(name), b"\0", id].concat());
        }
        if content.is_empty() { None } else { objects.write("tree", &content).ok() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::{self, scratch::Scratch};

    /// Each is made on a branch of its own, and then compared and merged with each of the others.
    const CHANGES: [&str; 16] = [
        "echo new > a/1",
        "echo other > a/1; echo new > a/b/2",
        "chmod +x a0; ln -sf a0 z/5",
        "echo x > x",
        "mkdir x; echo y > x/y",
        "mkdir x; echo z > x/z; echo new > a/b/c/new",
        "rm a0; mkdir a0; echo y > a0/y",
        "rm -r a.b; echo file > a.b",
        "rm a/b/2",
        "rm -r a/b/c",
        "mv a/b a/moved",
        "mv a/b/c z/c",
        "mv a/1 z/1",
        "mv a/1 a.b/1",
        "mv z a/b/z",
        "echo 'é' > 'a/b é'; echo x > a-",
    ];

    #[test]
    fn wherever_there_is_an_answer_it_is_gits() {
        let scratch = Scratch::new("");
        let (git, objects) = (&scratch.repo.git, Objects::of(&scratch.repo, &scratch.settings()).expect("objects"));
        let tree = |commit: &str| of_commit(&objects, commit).expect("a tree");
        let commit = |change| {
            scratch.sh(&format!("git switch -qd main; {change}; git add -A; git commit -qm C; git rev-parse HEAD"))
        };
        let (base, commits) = (tree(&scratch.sh("git rev-parse main")), CHANGES.map(commit));
        let mut merged = 0;
        for (place, ours) in commits.iter().enumerate() {
            for theirs in &commits[..place] {
                let listed = git.bytes(&["diff-tree", "-r", "-z", "--no-renames", "--name-only", ours, theirs]);
                let found = differences(&objects, &tree(ours), &tree(theirs)).expect("the differences");
                assert!(found.iter().map(|(path, _)| &path[..]).eq(git::fields(&listed.expect("git"))), "{found:?}");

                let Some(answer) = merge(&objects, &base, &tree(ours), &tree(theirs)) else { continue };
                assert_eq!(git.ask(&["merge-tree", "--write-tree", ours, theirs]).expect("git"), Some(answer));
                merged += 1;
            }
        }
        assert_eq!(merged, 95, "of the 120 pairs, the others are left to git");
    }

    #[test]
    fn a_submodule_a_pack_and_a_damaged_tree_are_left_to_git() {
        let forge = "place() { echo .git/objects/$(git rev-parse $1 | sed 's|..|&/|'); }
                     cp -f $(place HEAD:a.b) $(place HEAD:z)";
        let link = "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),z/sub; git commit -qm Link";
        let pipe = "z=.git/objects/$(git rev-parse HEAD:z | sed 's|..|&/|'); rm -f $z; mkfifo $z";
        let twice =
            "git reset -q --soft $(git commit-tree -p HEAD -m T $({ git ls-tree @; git ls-tree @; } | git mktree))";
        for script in [":", link, "git repack -adq", forge, pipe, twice] {
            let scratch = Scratch::new("");
            scratch.sh(&format!("echo new > z/5; git commit -qam Next; {script}"));
            let objects = Objects::of(&scratch.repo, &scratch.settings()).expect("objects");
            let [from, to] = ["HEAD~", "HEAD"].map(|commit| scratch.repo.tree_of(Some(commit)).expect("a tree"));
            assert_eq!(differences(&objects, &from, &to).is_some(), script == ":", "{script}");
        }
    }
}
