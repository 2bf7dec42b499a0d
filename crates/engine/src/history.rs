//! What the work of a loop looked like, for its report. Any number of changes take the same few calls of git.

use crate::{
    Result,
    gates::integrity,
    git::{self, Git, Repo},
    workspace::{Change, kinds},
};
use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
};

const LARGEST_FILE: usize = 512 << 10;
/// The most that is read of all the files together.
const MOST_READ: usize = 16 << 20;
/// Why the files beyond that have no texts.
pub const NO_ROOM: &str = "the report is full";

/// The two ends of some work, as names that git knows.
#[derive(Debug, Clone)]
pub enum Span {
    /// From the first parent of `commit` to `tree`.
    Commit {
        commit: String,
        tree: String,
    },
    Trees {
        before: String,
        after: String,
    },
}

pub struct ChangedFile {
    pub path: PathBuf,
    pub added: bool,
    pub deleted: bool,
    /// Before and after, with no secret masked, or why they are left out.
    pub texts: Result<(String, String), &'static str>,
    /// What the change did to the tests, by the rules of the integrity gate.
    pub concern: Option<&'static str>,
}

/// The files that each span changed, or `None` where git no longer has it. Earlier spans get their texts first.
pub fn changes(repo: &Repo, spans: &[Span]) -> Result<Vec<Option<Vec<ChangedFile>>>> {
    if spans.is_empty() {
        return Ok(Vec::new());
    }
    let pairs = resolve(repo, spans)?;
    let listings = list(&repo.git, pairs.iter().flatten())?;
    let listing = |pair: &String| listings.get(pair).into_iter().flatten();
    let blobs =
        read(&repo.git, pairs.iter().flatten().flat_map(listing).flat_map(|file| ids(file).into_iter().flatten()))?;
    let files = |pair: &String| listing(pair).map(|file| describe(repo, file, &blobs)).collect();
    Ok(pairs.iter().map(|pair| pair.as_ref().map(files)).collect())
}

/// For each span, the ids of its two trees on a line.
fn resolve(repo: &Repo, spans: &[Span]) -> Result<Vec<Option<String>>> {
    let names = spans.iter().flat_map(|span| match span {
        Span::Commit { commit, tree } => [commit.clone(), format!("{commit}^"), tree.clone()],
        Span::Trees { before, after } => [before, before, after].map(String::clone),
    });
    let input: String = names.map(|name| format!("{name}^{{tree}}\n")).collect();
    let answers = git::line(&repo.git.feed(&["cat-file", "--buffer", "--batch-check=%(objectname)"], input)?);
    let ids: Vec<Option<&str>> = answers.lines().map(|line| Some(line).filter(|line| !line.contains(' '))).collect();
    let is_first_commit = |ids: &[Option<&str>]| matches!(ids, [Some(_), None, _]);
    let empty = ids.chunks(3).any(is_first_commit).then(|| repo.tree_of(None)).transpose()?;
    let pair = |ids: &[Option<&str>]| match ids {
        [Some(_), before, Some(after)] => Some(format!("{} {after}", before.or(empty.as_deref())?)),
        _ => None,
    };
    Ok(ids.chunks(3).map(pair).collect())
}

fn list<'a>(git: &Git, pairs: impl Iterator<Item = &'a String>) -> Result<HashMap<String, Vec<Change>>> {
    let input: String = pairs.collect::<HashSet<_>>().iter().map(|pair| format!("{pair}\n")).collect();
    let output = git.feed(&["diff-tree", "--stdin", "-r", "--raw", "-z", "--no-renames", "--no-abbrev"], input)?;
    let (mut listings, mut pair) = (HashMap::<String, Vec<Change>>::new(), String::new());
    let mut fields = git::fields(&output);
    while let (Some(head), Some(path)) = (fields.next(), fields.next()) {
        // Git repeats each pair on a line of its own, before the first of its files.
        let head = String::from_utf8_lossy(head);
        let mut lines = head.lines().rev();
        let change = lines.next().and_then(|entry| Change::from_raw(entry, path));
        pair = lines.next().map_or(pair, str::to_owned);
        listings.entry(pair.clone()).or_default().extend(change);
    }
    Ok(listings)
}

/// The object before and after, where there is one.
fn ids(change: &Change) -> [Option<&str>; 2] {
    [change.old_id(), change.new_id()]
}

/// The text of each object, or why there is none.
type Blobs = HashMap<String, Result<String, &'static str>>;

fn read<'a>(git: &Git, ids: impl Iterator<Item = &'a str>) -> Result<Blobs> {
    let (mut blobs, mut wanted, mut room) = (Blobs::new(), Vec::new(), MOST_READ);
    for (id, size) in git.blob_sizes(ids)? {
        if size > LARGEST_FILE || size > room {
            blobs.insert(id, Err(if size > LARGEST_FILE { "it is too large" } else { NO_ROOM }));
        } else {
            room -= size;
            wanted.push((id, size));
        }
    }
    for (id, bytes) in git.blobs(&wanted)? {
        let text = if bytes.contains(&0) { Err("it is not text") } else { Ok(String::from_utf8_lossy(&bytes).into()) };
        blobs.insert(id, text);
    }
    Ok(blobs)
}

fn describe(repo: &Repo, change: &Change, blobs: &Blobs) -> ChangedFile {
    let [before, after] = ids(change).map(|id| match id {
        Some(id) => blobs.get(id).cloned().unwrap_or(Err("git does not have it")),
        None => Ok(String::new()),
    });
    let mut texts = before.and_then(|before| Ok((before, after?)));
    // Where the texts are left out, the path alone still tells a test file.
    let (before, after) = texts.as_ref().map_or(("", ""), |(before, after)| (before, after));
    let concern = integrity::effect_on_tests(change, before, after);
    if kinds::is_secret(&repo.root.join(&change.path)) {
        texts = Err("it holds secrets");
    }
    ChangedFile { path: change.path.clone(), added: change.is_added(), deleted: change.deleted, texts, concern }
}
