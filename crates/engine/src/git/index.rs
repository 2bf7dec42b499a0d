//! An index file, as gitformat-index(5) describes it: the tree that it stands for, and the file with other entries.
//!
//! Only the everyday form is read: SHA-1, version 2 or 3, no conflicts, not sparse. For any other, ask git.

use super::objects::{Id, Objects, hex, id_of};
use rustix::fs::Stat;
use sha1::{Digest, Sha1};
use std::{
    cmp::Ordering,
    collections::{BTreeMap, HashMap},
    fs::Metadata,
    io::{self, Write},
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::Path,
    sync::LazyLock,
};

const KIND: u32 = 0o170000;
const REGULAR: u32 = 0o100000;
const FOLDER: u32 = 0o040000;
const SUBMODULE: u32 = 0o160000;
const ASSUMED_UNCHANGED: u16 = 0x8000;
const EXTENDED: u16 = 0x4000;
const STAGE: u16 = 0x3000;
const INTENT_TO_ADD: u16 = 0x2000;
const LONGEST_LENGTH: usize = 0xfff;
const SHORTEST_ENTRY: usize = 64;
static EMPTY_BLOB: LazyLock<Id> = LazyLock::new(|| id_of("blob", b""));

pub(crate) struct Index<'a> {
    version: u32,
    /// In the order of their paths.
    entries: Vec<Entry<'a>>,
    /// Each is followed by those inside it.
    folders: Vec<Folder<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub path: &'a [u8],
    pub mode: u32,
    pub id: &'a Id,
    /// The user has told git not to look at the file.
    is_marked: bool,
    /// All of it, as the file has it.
    bytes: &'a [u8],
}

/// What git has noted of a folder.
struct Folder<'a> {
    /// With a last slash, unless it is the top.
    path: Vec<u8>,
    name: &'a [u8],
    entries: &'a [u8],
    inside: usize,
    /// Its tree, unless something in it has changed since.
    id: Option<&'a Id>,
}

/// What an index is to hold for one path.
pub(crate) struct Record {
    path: Vec<u8>,
    /// Empty if it is to hold nothing.
    bytes: Vec<u8>,
}

impl Record {
    /// Without `file`, git reads the file again before it trusts the entry.
    pub fn new(path: &Path, mode: u32, id: &Id, file: Option<&Metadata>) -> Self {
        let mut record = Self::removal(path);
        // Git keeps the low 32 bits of each number.
        let numbers = file.map_or([0, 0, 0, 0, 0, 0, mode, 0, 0, 0], |file| {
            let [a, b, c, d] = [file.ctime(), file.ctime_nsec(), file.mtime(), file.mtime_nsec()].map(|it| it as u32);
            [a, b, c, d, file.dev() as u32, file.ino() as u32, mode, file.uid(), file.gid(), file.len() as u32]
        });
        let length = (record.path.len().min(LONGEST_LENGTH) as u16).to_be_bytes();
        record.bytes = [numbers.map(u32::to_be_bytes).as_flattened(), id, &length, &record.path, b"\0"].concat();
        record.bytes.resize(record.bytes.len().next_multiple_of(8), 0);
        record
    }

    pub fn removal(path: &Path) -> Self {
        Self { path: path.as_os_str().as_bytes().to_vec(), bytes: Vec::new() }
    }
}

impl<'a> Index<'a> {
    pub fn empty() -> Self {
        Self { version: 2, entries: Vec::new(), folders: Vec::new() }
    }

    pub fn parse(file: &'a [u8]) -> Option<Self> {
        let (without_checksum, _): (_, &Id) = file.split_last_chunk()?;
        let mut rest = Reader(without_checksum);
        let (b"DIRC", version @ (2 | 3)) = (rest.take()?, rest.number()?) else { return None };
        let count = rest.number()? as usize;
        let mut entries = Vec::with_capacity(count.min(file.len() / SHORTEST_ENTRY));
        for _ in 0..count {
            entries.push(rest.entry()?);
        }
        let mut folders = None;
        while let Some(name) = rest.take() {
            let length = rest.number()?;
            let mut extension = Reader(rest.0.split_off(..length as usize)?);
            match name {
                b"TREE" => folders = extension.folders(),
                // A capital marks an extension that a reader may pass over.
                [b'A'..=b'Z', ..] => {}
                _ => return None,
            }
        }
        // With no trees noted, git had better write them all and note them for next time.
        Some(Self { version, entries, folders: folders? })
    }

    /// In the order of their paths. `None` if git does not simply compare each with a file, as for a submodule.
    pub fn plain_entries(&self) -> Option<&[Entry<'a>]> {
        self.entries.iter().all(|entry| !entry.is_marked && entry.mode != SUBMODULE).then_some(&self.entries)
    }

    pub fn has(&self, path: &Path) -> bool {
        self.find(path.as_os_str().as_bytes()).is_ok()
    }

    /// The entry for `path`, or those in the folder of that name.
    pub fn entries_at(&self, path: &Path) -> &[Entry<'a>] {
        let path = path.as_os_str().as_bytes();
        if let Ok(place) = self.find(path) {
            return &self.entries[place..=place];
        }
        in_folder(&self.entries, 0, path)
    }

    fn find(&self, path: &[u8]) -> Result<usize, usize> {
        self.entries.binary_search_by(|entry| entry.path.cmp(path))
    }

    /// The file that `git update-index` would write. Marks, submodules, and a file in place of a folder or the other
    /// way round are left to git.
    pub fn with(&self, records: &[Record]) -> Option<Vec<u8>> {
        let records = BTreeMap::from_iter(records.iter().map(|record| (&record.path[..], &record.bytes[..])));
        let (mut entries, mut next, mut changed) =
            (Vec::with_capacity(self.entries.len() + records.len()), 0, Vec::new());
        for (&path, &bytes) in &records {
            let (at, old) = self.find(path).map_or_else(|at| (at, None), |at| (at, Some(self.entries[at])));
            let mut above = memchr::memchr_iter(b'/', path).map(|slash| &path[..slash]);
            if old.is_some_and(|old| old.is_marked || old.mode == SUBMODULE)
                || !in_folder(&self.entries, 0, path).is_empty()
                || above.any(|folder| self.find(folder).is_ok() || records.contains_key(folder))
            {
                return None;
            }
            entries.extend(self.entries.get(next..at)?.iter().map(|entry| entry.bytes));
            entries.extend((!bytes.is_empty()).then_some(bytes));
            next = at + usize::from(old.is_some());
            changed.extend((old != Reader(bytes).entry()).then_some(path));
        }
        entries.extend(self.entries[next..].iter().map(|entry| entry.bytes));

        let mut folders = Vec::new();
        for Folder { path, name, entries, inside, id } in &self.folders {
            let id = id.filter(|_| !changed.iter().any(|changed| changed.starts_with(path)));
            let (entries, id) = id.map_or((&b"-1"[..], &[][..]), |id| (entries, id));
            folders.extend([name, &b"\0"[..], entries, format!(" {inside}\n").as_bytes(), id].concat());
        }
        let [version, count, length] = [self.version, entries.len() as u32, folders.len() as u32].map(u32::to_be_bytes);
        let (start, end): ([&[u8]; 3], [&[u8]; 4]) =
            ([b"DIRC", &version, &count], [b"TREE", &length, &folders, &[0; 20]]);
        let mut file = [&start[..], &entries, &end].concat().concat();
        let (content, checksum): (_, &mut Id) = file.split_last_chunk_mut()?;
        *checksum = Sha1::digest(content).into();
        Some(file)
    }

    /// As `git write-tree`, except that it does not look whether the files' objects exist.
    pub fn write_tree(&self, objects: &Objects) -> io::Result<String> {
        let noted = self.folders.iter().filter_map(|folder| Some((&folder.path[..], folder.id?))).collect();
        Ok(hex(&write_folder(b"", &self.entries, &noted, objects)?))
    }

    /// Each path that differs, as it is here and as it is in `newer`.
    pub fn differences(&self, newer: &Self) -> Vec<(Option<Entry<'a>>, Option<Entry<'a>>)> {
        let (mut old, mut new) = (self.entries.iter().copied().peekable(), newer.entries.iter().copied().peekable());
        let mut differences = Vec::new();
        loop {
            let order = match (old.peek(), new.peek()) {
                (None, None) => return differences,
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some(old), Some(new)) => old.path.cmp(new.path),
            };
            let pair = (old.next_if(|_| order.is_le()), new.next_if(|_| order.is_ge()));
            if pair.0 != pair.1 {
                differences.push(pair);
            }
        }
    }
}

impl Entry<'_> {
    /// Whether `file` has the mode, the times, the inode and the size that were noted with this entry.
    pub fn describes(&self, file: &Stat) -> bool {
        let [changed, changed_ns, modified, modified_ns, _, inode, _, _, _, size] = self.numbers();
        [changed, changed_ns] == [file.st_ctime as u32, file.st_ctime_nsec as u32]
            && [modified, modified_ns] == [file.st_mtime as u32, file.st_mtime_nsec as u32]
            && [inode, size, self.mode] == [file.st_ino as u32, file.st_size as u32, mode_of(file.st_mode as _)]
            && (size != 0 || *self.id == *EMPTY_BLOB)
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.bytes
    }

    /// The size that its file had. Git notes 0 for one that it has not seen, or cannot trust by its times.
    pub fn noted_size(&self) -> u32 {
        let [.., size] = self.numbers();
        size
    }

    /// In the order in which [`Record::new`] writes them.
    fn numbers(&self) -> [u32; 10] {
        self.bytes.as_chunks().0.first_chunk().map_or([0; 10], |numbers| numbers.map(u32::from_be_bytes))
    }
}

/// Those of `entries` that are in `folder`, whose path starts at `offset` in each of theirs.
pub(crate) fn in_folder<'e, 'a>(entries: &'e [Entry<'a>], offset: usize, folder: &[u8]) -> &'e [Entry<'a>] {
    let prefix = [folder, b"/"].concat();
    let from = &entries[entries.partition_point(|entry| entry.path[offset..] < prefix[..])..];
    &from[..from.partition_point(|entry| entry.path[offset..].starts_with(&prefix))]
}

/// The mode that git gives a file of this type and with these permissions.
pub(super) fn mode_of(file: u32) -> u32 {
    match file & KIND {
        REGULAR if file & 0o100 == 0 => REGULAR | 0o644,
        REGULAR => REGULAR | 0o755,
        other => other,
    }
}

/// Entries are equal if they give the same tree.
impl PartialEq for Entry<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.id, self.mode, self.path) == (other.id, other.mode, other.path)
    }
}

fn write_folder(
    folder: &[u8],
    mut entries: &[Entry],
    noted: &HashMap<&[u8], &Id>,
    objects: &Objects,
) -> io::Result<Id> {
    if let Some(&&id) = noted.get(folder) {
        return Ok(id);
    }
    let mut tree = Vec::new();
    while let Some(first) = entries.first() {
        let path = &first.path[folder.len()..];
        let (mode, name, id, count) = match path.iter().position(|&byte| byte == b'/') {
            None => (first.mode, path, *first.id, 1),
            Some(slash) => {
                let inner = &first.path[..=folder.len() + slash];
                let count = entries.iter().take_while(|entry| entry.path.starts_with(inner)).count();
                (FOLDER, &path[..slash], write_folder(inner, &entries[..count], noted, objects)?, count)
            }
        };
        write!(tree, "{mode:o} ")?;
        [name, b"\0", &id].iter().for_each(|part| tree.extend_from_slice(part));
        entries = &entries[count..];
    }
    objects.write("tree", &tree)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take<const N: usize>(&mut self) -> Option<&'a [u8; N]> {
        self.0.split_off(..N)?.first_chunk()
    }

    fn number(&mut self) -> Option<u32> {
        self.take().copied().map(u32::from_be_bytes)
    }

    fn flags(&mut self) -> Option<u16> {
        self.take().copied().map(u16::from_be_bytes)
    }

    fn until(&mut self, end: u8) -> Option<&'a [u8]> {
        let field = self.0.split_off(..memchr::memchr(end, self.0)?);
        self.take::<1>().and(field)
    }

    fn entry(&mut self) -> Option<Entry<'a>> {
        let start = self.0;
        let (_times_and_inode, mode, _owner_and_size) = (self.take::<24>()?, self.number()?, self.take::<12>()?);
        let (id, flags) = (self.take()?, self.flags()?);
        let more_flags = if flags & EXTENDED == 0 { 0 } else { self.flags()? };
        let path = self.until(0)?;
        let bytes;
        (bytes, self.0) = start.split_at_checked((start.len() - self.0.len()).next_multiple_of(8))?;
        let entry = Entry { path, mode, id, is_marked: flags & (ASSUMED_UNCHANGED | EXTENDED) != 0, bytes };
        (flags & STAGE == 0 && more_flags & INTENT_TO_ADD == 0 && mode != FOLDER).then_some(entry)
    }

    /// A folder in which something changed has -1 for its entries, and no id.
    fn folders(&mut self) -> Option<Vec<Folder<'a>>> {
        let mut folders = Vec::new();
        let mut around: Vec<(Vec<u8>, usize)> = Vec::new();
        while !self.0.is_empty() {
            let (name, entries) = (self.until(0)?, self.until(b' ')?);
            let inside = str::from_utf8(self.until(b'\n')?).ok()?.parse().ok()?;
            while around.pop_if(|(_, to_come)| *to_come == 0).is_some() {}
            let path = around.last_mut().map_or_else(Vec::new, |(parent, to_come)| {
                *to_come -= 1;
                [parent, name, b"/"].concat()
            });
            let id = if entries.starts_with(b"-") { None } else { Some(self.take()?) };
            around.push((path.clone(), inside));
            folders.push(Folder { path, name, entries, inside, id });
        }
        Some(folders)
    }
}
