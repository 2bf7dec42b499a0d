//! A call of npm, make or one of their relatives, and the scripts or recipes that it runs.

use super::{
    machinery::{Kind, Part, Project, within},
    recipes,
};
use ralph_agent::test_names::is_test;
use std::path::{Path, PathBuf};

pub(super) const TOOLS: [&str; 9] = ["npm", "pnpm", "yarn", "bun", "turbo", "lerna", "make", "gmake", "just"];
/// As a selector, this stands for every package of a workspace.
const ALL: &str = "*";

pub(super) struct Invocation<'a> {
    tool: &'a str,
    dir: PathBuf,
    file: Option<&'a str>,
    /// The words that are no options.
    names: Vec<&'a str>,
    /// The names, folders or patterns by which it picks packages of a workspace.
    selectors: Vec<&'a str>,
}

impl<'a> Invocation<'a> {
    pub fn find(words: &[&'a str], dir: &Path, root: &Path) -> Option<Self> {
        let mut rest = words.iter().copied().take_while(|word| *word != "--");
        let tool = rest.find_map(|word| word.rsplit('/').next().filter(|name| TOOLS.contains(name)))?;
        let mut call = Self { tool, dir: dir.to_owned(), file: None, names: Vec::new(), selectors: Vec::new() };
        while let Some(word) = rest.next() {
            let joined = word.strip_prefix("-C").filter(|dir| !dir.is_empty()).map(|dir| ("-C", dir));
            let (flag, value) =
                joined.or(word.split_once('=')).map_or((word, None), |(flag, value)| (flag, Some(value)));
            match (tool, flag) {
                (_, "-C" | "--prefix" | "--cwd" | "--dir" | "--directory") => {
                    call.dir = within(root, &call.dir, value.or_else(|| rest.next())?)?;
                }
                (_, "-f" | "--file") => call.file = value.or_else(|| rest.next()),
                ("npm", "-w" | "--workspace") | ("yarn", "workspace") | (_, "-F" | "--filter" | "--scope") => {
                    call.selectors.extend(value.or_else(|| rest.next()));
                }
                ("npm", "-ws" | "--ws" | "--workspaces") | ("pnpm", "-r" | "--recursive") | ("yarn", "workspaces") => {
                    call.selectors.push(ALL);
                }
                // As in `pnpm exec turbo`.
                (_, "turbo" | "lerna") => call.tool = flag,
                _ if value.is_none() && !flag.starts_with('-') && flag.parse::<u32>().is_err() => call.names.push(flag),
                _ => {}
            }
        }
        if matches!(call.tool, "turbo" | "lerna") && call.selectors.is_empty() {
            call.selectors.push(ALL);
        }
        Some(call)
    }

    pub fn parts(&self, project: &Project) -> Vec<Part> {
        match self.tool {
            "make" | "gmake" => self.recipes(&["GNUmakefile", "makefile", "Makefile"], project),
            "just" => self.recipes(&["justfile", "Justfile"], project),
            _ => self.scripts(project),
        }
    }

    fn scripts(&self, project: &Project) -> Vec<Part> {
        let names = self.names.iter().filter(|name| !["run", "run-script", "foreach", "exec"].contains(name));
        let names = names.take(if matches!(self.tool, "turbo") { usize::MAX } else { 1 });
        let mut kinds = Vec::from_iter(names.map(|&name| Kind::Script(if name == "t" { "test" } else { name }.into())));
        let mut files = vec![self.dir.join("package.json")];
        if !self.selectors.is_empty() {
            let selected = project.packages.iter().filter(|file| self.selects(file, project));
            files = selected.map(|file| file.to_path_buf()).collect();
            kinds.extend(self.selectors.iter().any(|selector| *selector != ALL).then_some(Kind::Name));
        }
        files.iter().flat_map(|file| kinds.iter().map(|kind| Part { file: file.clone(), kind: kind.clone() })).collect()
    }

    /// A pattern is taken to select every package but the workspace's own.
    fn selects(&self, manifest: &Path, project: &Project) -> bool {
        let package = recipes::package(&(project.old_text)(manifest));
        let name = package["name"].as_str().unwrap_or_default();
        self.selectors.iter().any(|&selector| {
            let is_pattern = selector.contains(['*', '{', '[', '!']) || selector.contains("...");
            is_pattern && *manifest != self.dir.join("package.json")
                || [Some(name), name.rsplit('/').next()].contains(&Some(selector))
                || within(project.root, &self.dir, selector).is_some_and(|folder| manifest.starts_with(folder))
        })
    }

    /// `usual` are the files that the tool looks for, in that order.
    fn recipes(&self, usual: &[&str], project: &Project) -> Vec<Part> {
        let files = self.file.as_ref().map_or(usual, std::slice::from_ref);
        let files: Vec<PathBuf> = files.iter().filter_map(|file| within(project.root, &self.dir, file)).collect();
        let names = if self.names.is_empty() { &[""] } else { &self.names[..] };
        let mut parts = Vec::new();
        for name in names {
            parts.extend(files.iter().map(|file| Part { file: file.clone(), kind: Kind::Recipe((*name).into()) }));
        }
        if let Some(in_use) = files.iter().rposition(|file| (project.existed)(file)) {
            // Make does nothing for a target that exists as a file.
            let targets = self.names.iter().map(|name| self.dir.join(name)).filter(|target| is_test(target));
            parts.extend(files[..in_use].iter().cloned().chain(targets).map(|file| Part { file, kind: Kind::Absent }));
        }
        parts
    }
}
