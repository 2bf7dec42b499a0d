//! Going over to a tree that differs in a few plain files. `git read-tree` would go through the whole index for that.

use super::{change::Change, files::folders_above};
use crate::{
    Error, Result,
    git::{self, Git, Index, PlainFiles, Record},
};
use fs_err as fs;
use std::path::Path;

pub(super) struct SmallSwitch<'a> {
    root: &'a Path,
    index: Index<'a>,
    changes: &'a [Change],
}

impl<'a> SmallSwitch<'a> {
    /// `None` leaves it to git, as when a file that would be replaced is not as `index` has it.
    pub fn plan(changes: &'a [Change], index: &'a [u8], files: &'a PlainFiles) -> Option<Self> {
        let index = Index::parse(index).filter(|index| index.plain_entries().is_some())?;
        let is_safe = |change: &Change| {
            let (path, [old, new]) = (&change.path, change.entries());
            let can_be_replaced = match (old, index.entries_at(path)) {
                (None, []) => files.is_missing(path, &index) && !folders_above(path).any(|up| index.has(up)),
                (Some((mode, id)), [entry]) if index.has(path) => {
                    (mode, id) == (&format!("{:o}", entry.mode), &git::hex(entry.id))
                        && (files.matches(entry, &index) == Some(true) || files.is_missing(path, &index))
                }
                _ => false,
            };
            can_be_replaced && [old, new].iter().flatten().all(|(mode, _)| ["100644", "100755"].contains(mode))
        };
        changes.iter().all(is_safe).then_some(Self { root: files.root(), index, changes })
    }

    /// Changes the files, and returns the index that is to replace the old one. Git writes the new files, from an index
    /// at `scratch` that has only those.
    pub fn apply(self, git: &Git, scratch: &Path) -> Result<Vec<u8>> {
        let (deleted, written): (Vec<_>, Vec<_>) = self.changes.iter().partition(|change| change.deleted);
        for path in deleted.iter().map(|change| &change.path) {
            super::files::remove(&self.root.join(path))?;
            // Git leaves no folder empty. One that has other files cannot be removed.
            let above = Vec::from_iter(folders_above(path));
            above.iter().rev().try_for_each(|folder| fs::remove_dir(self.root.join(folder))).ok();
        }
        if !written.is_empty() {
            let records = written.iter().map(|change| change.redo().as_record(None));
            fs::write(scratch, with(&Index::empty(), records)?)?;
            git.with("GIT_INDEX_FILE", scratch).bytes(&["checkout-index", "--all", "--force"])?;
        }
        let about = |change: &Change| self.root.join(&change.path).symlink_metadata().ok();
        with(&self.index, self.changes.iter().map(|change| change.redo().as_record(about(change).as_ref())))
    }
}

fn with(index: &Index, records: impl Iterator<Item = Option<Record>>) -> Result<Vec<u8>> {
    let new = records.collect::<Option<Vec<_>>>().and_then(|records| index.with(&records));
    new.ok_or_else(|| Error::new("the index cannot hold the new files", "This is a bug: please report it."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{git::scratch::Scratch, workspace::change::between_trees};

    /// A repository with a branch of what `next` does, and with `local` done to its checkout.
    fn before_switch(next: &str, local: &str) -> Scratch {
        let scratch = Scratch::new("");
        scratch
            .sh(&format!("git switch -qc next; {next}; git add -A; git commit -qm Next; git switch -q main; {local}"));
        scratch
    }

    fn switched(next: &str, local: &str) -> Option<Scratch> {
        let scratch = before_switch(next, local);
        let (repo, file) = (&scratch.repo, scratch.repo.git_dir.join("index"));
        let (changes, before) =
            (between_trees(&repo.git, "main", "next").expect("git"), fs::read(&file).expect("a file"));
        let files = PlainFiles::of(repo, &scratch.settings())?;
        let after = SmallSwitch::plan(&changes, &before, &files)?.apply(&repo.git, &repo.git_dir.join("few"));
        fs::write(file, after.expect(next)).expect("an index");
        Some(scratch)
    }

    #[test]
    fn the_files_and_the_index_end_as_git_would_leave_them() {
        let look = "git ls-files --stage; git diff-files --name-only; find . -name .git -prune -o -print | sort
                    find . -name .git -prune -o -type f -perm -100 -print -o -type f -exec cksum {} + | sort";
        for (next, local) in [
            ("echo new > a/1; chmod +x a0; mkdir -p x/y; : > x/y/z", "echo mine >> z/5"),
            ("rm -r a/b z", "touch z/mine"),
            ("echo new > a/1; rm a0", "rm a/1 a0"),
            ("echo new > a/2", "echo 'a/2 text eol=crlf' > .gitattributes"),
        ] {
            let (ours, gits) = (switched(next, local).expect(next), before_switch(next, local));
            gits.sh("git read-tree -m -u main next");
            assert_eq!(ours.sh(look), gits.sh(look), "{next}");
            assert_eq!(ours.sh("git write-tree"), ours.sh("git rev-parse next^{tree}"), "{next}");
        }
    }

    #[test]
    fn what_could_lose_a_file_or_is_out_of_the_ordinary_is_left_to_git() {
        for (next, local) in [
            ("echo new > a0", "echo mine > a0"),
            ("rm a0", "echo mine > a0"),
            ("echo new > a0", "echo mine > a0; git add a0"),
            ("echo new > x", "echo mine > x"),
            ("echo new > x", "ln -s nowhere x"),
            ("mkdir x; echo new > x/y", "echo mine > x"),
            ("mkdir x; echo new > x/y", "ln -s z x"),
            ("rm a0; mkdir a0; echo new > a0/y", "rm a0"),
            ("rm -r z; echo new > z", "rm -r z"),
            ("ln -s a0 x", ":"),
            ("echo '* -text' > .gitattributes", ":"),
            ("echo new > x", "echo 'x ident' > .gitattributes"),
            ("echo new > x", "git config core.sparseCheckout true"),
        ] {
            assert!(switched(next, local).is_none(), "{next} over {local}");
        }
    }
}
