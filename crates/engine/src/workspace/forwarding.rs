//! The methods that callers have not yet moved away from. Each forwards to the type that owns it.

use super::{Change, Edit, Merge, Protection, Tip, Workspace};
use crate::{
    Result,
    model::{Attempt, jobs::Work},
};
use std::path::{Path, PathBuf};

impl Workspace {
    pub fn changes(&self) -> Result<Vec<Change>> {
        self.diff().changes()
    }

    pub fn changes_between(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        self.diff().changes_between(from, to)
    }

    pub fn patch(&self, from: &str, limit: usize, paths: &[&str]) -> Result<Option<String>> {
        self.diff().patch(from, limit, paths)
    }

    pub fn patch_size(&self) -> Result<usize> {
        self.diff().patch_size()
    }

    pub fn patch_of(&self, work: &Work, limit: usize) -> Result<Option<String>> {
        self.diff().patch_of(work, limit)
    }

    pub fn change_sizes(&self, from: &str) -> Result<Vec<String>> {
        self.diff().change_sizes(from)
    }

    pub fn existed(&self, change: &Change) -> bool {
        self.diff().existed(change)
    }

    pub fn versions(&self, change: &Change) -> Result<(String, String)> {
        self.diff().versions(change)
    }

    pub fn edit(&self, path: &Path, mode: &str, content: Vec<u8>) -> Result<Edit> {
        self.diff().edit(path, mode, content)
    }

    pub fn tree_with(&self, edits: &[Edit]) -> Result<String> {
        self.diff().tree_with(edits)
    }

    pub fn try_merge(&self, theirs: &str) -> Result<Merge> {
        self.diff().try_merge(theirs)
    }

    pub fn files(&self) -> Result<Vec<PathBuf>> {
        self.diff().files()
    }

    pub fn new_dependency_folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.diff().new_dependency_folders()
    }

    pub fn touched_repositories(&self) -> Vec<String> {
        self.diff().touched_repositories()
    }

    pub fn surroundings(&self) -> String {
        self.diff().user_files_digest()
    }

    pub fn save_work(&self, label: &str) -> Result<Option<String>> {
        self.saved().save_work(label)
    }

    pub fn save_attempt(&self, attempt: &Attempt, passed: bool) -> Result<Option<Work>> {
        self.saved().save_attempt(attempt, passed)
    }

    pub fn pin_own_files(&mut self) -> Result<()> {
        self.pins().pin_own_files()
    }

    pub fn write_plan(&self, text: &str) -> Result<()> {
        self.checkout.pins.write_plan(text)
    }

    pub fn append_log(&self, entry: &str) -> Result<()> {
        self.checkout.pins.append_log(entry)
    }

    pub fn new_notes(&self) -> Result<Vec<(PathBuf, String)>> {
        self.checkout.pins.new_notes()
    }

    pub fn tree_to_commit(&mut self) -> Result<String> {
        self.branch().tree_to_commit()
    }

    pub fn write_commit(&mut self, tree: &str, message: &str) -> Result<String> {
        self.branch().write_commit(tree, message)
    }

    pub fn advance(&mut self, commit: &str, tree: &str) -> Result<()> {
        self.branch().advance(commit, tree)
    }

    pub fn keep_edits(&mut self) -> Result<()> {
        self.branch().keep_edits()
    }

    pub fn write_merge(&mut self, merge: &Merge, theirs: &str, message: &str) -> Result<(String, String)> {
        self.branch().write_merge(merge, theirs, message)
    }

    pub fn undo_merge(&mut self, merge: &str) -> Result<()> {
        self.branch().undo_merge(merge)
    }

    pub fn check_head(&mut self) -> Result<()> {
        self.intake().check_head()
    }

    pub fn replay(&mut self, work: &Work, under: &str) -> Result<Merge> {
        self.intake().replay(work, under)
    }

    pub fn take_in(&mut self, merged: &str) -> Result<()> {
        self.intake().take_in(merged)
    }

    pub fn add_notes(&mut self, notes: &[(PathBuf, String)]) -> Result<()> {
        self.intake().add_notes(notes)
    }

    pub fn start_from(&mut self, tip: &Tip, iteration: u32) -> Result<()> {
        self.job().start_from(tip, iteration)
    }

    pub fn carry_on(&mut self, work: &Work) -> Result<()> {
        self.job().carry_on(work)
    }

    pub fn stand_where_made(&mut self, work: &Work) -> Result<()> {
        self.job().check_out_work(work)
    }

    pub fn show(&mut self, tree: &str) -> Result<()> {
        self.job().check_out_merge(tree)
    }

    pub fn lend(&mut self, protection: Protection) -> Result<()> {
        self.hand_to_agent(protection)
    }

    pub fn reclaim(&mut self, cut_short: bool) -> Result<()> {
        self.take_from_agent(cut_short)
    }

    pub fn hold_to(&mut self, protection: Protection) -> Result<()> {
        self.protect_named(protection)
    }

    pub fn visit(&mut self, tree: &str) -> Result<()> {
        self.preview(tree)
    }

    pub fn end_visit(&mut self, work: &str) -> Result<()> {
        self.end_preview(work)
    }
}
