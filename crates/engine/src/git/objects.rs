//! Reading and writing loose objects without starting git, which costs far more than either.

use super::{Repo, Settings};
use flate2::{Compression, read::ZlibDecoder, write::ZlibEncoder};
use rustix::fs::OFlags;
use sha1::{Digest, Sha1};
use std::{
    fs::{self, File, Permissions},
    io::{self, Read, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    time::SystemTime,
};

pub(crate) type Id = [u8; 20];

/// Past this size, starting git is the smaller part of the cost.
pub(super) const LARGEST: u64 = 1 << 20;

/// Settings that change how an object is named, encoded, synced or shared. With any of them, git writes every object
/// itself.
const SPECIAL: [&str; 5] = [
    "core.sharedrepository",
    "core.fsync",
    "extensions.objectformat",
    "extensions.compatobjectformat",
    "i18n.commitencoding",
];

/// The loose objects of a repository that has git's usual settings for them.
#[derive(Clone)]
pub(crate) struct Objects {
    dir: PathBuf,
}

impl Objects {
    pub fn of(repo: &Repo, settings: &Settings) -> Option<Self> {
        let is_special = settings.iter().any(|(key, _)| SPECIAL.iter().any(|special| key.starts_with(special)));
        let is_elsewhere = repo.git.place.env.get_os("GIT_OBJECT_DIRECTORY").is_some();
        (!is_special && !is_elsewhere).then(|| Self { dir: repo.common_dir.join("objects") })
    }

    /// Whether the object is stored loose. One that is not may still be in a pack.
    pub fn has(&self, id: &str) -> bool {
        self.place(id).is_file()
    }

    /// The content of a loose object of this kind. Agents can write in the folder, so it must match its id.
    pub(super) fn read(&self, kind: &str, id: &Id) -> Option<Vec<u8>> {
        let mut stored = Vec::new();
        ZlibDecoder::new(open(&self.place(&hex(id))).ok()?).take(LARGEST).read_to_end(&mut stored).ok()?;
        let content = stored.split_off(memchr::memchr(0, &stored)? + 1);
        (id_of(kind, &content) == *id).then_some(content)
    }

    pub(super) fn write(&self, kind: &str, content: &[u8]) -> io::Result<Id> {
        let id = id_of(kind, content);
        let place = self.place(&hex(&id));
        // A new time keeps `git gc` from pruning an old copy that nothing refers to yet.
        if open(&place).and_then(|file| file.set_modified(SystemTime::now())).is_ok() {
            return Ok(id);
        }
        // A tree is mostly ids, which do not compress, and a small file takes a whole block of the disk anyway.
        let level = if kind == "blob" && content.len() > 4096 { Compression::fast() } else { Compression::none() };
        let mut stored = ZlibEncoder::new(Vec::new(), level);
        stored.write_all(header(kind, content).as_bytes())?;
        stored.write_all(content)?;
        let folder = place.parent().unwrap_or(&self.dir);
        fs::create_dir_all(folder)?;
        // Git knows a draft by this prefix, and clears away one that a crash left.
        let mut draft = tempfile::Builder::new()
            .prefix("tmp_obj_")
            .permissions(Permissions::from_mode(0o444))
            .tempfile_in(folder)?;
        draft.write_all(&stored.finish()?)?;
        draft.persist(place)?;
        Ok(id)
    }

    fn place(&self, id: &str) -> PathBuf {
        let (folder, file) = id.split_at_checked(2).unwrap_or_default();
        self.dir.join(folder).join(file)
    }
}

/// Opening a pipe would wait forever.
pub(super) fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed()).open(path)
}

pub(super) fn id_of(kind: &str, content: &[u8]) -> Id {
    Sha1::new().chain_update(header(kind, content)).chain_update(content).finalize().into()
}

fn header(kind: &str, content: &[u8]) -> String {
    format!("{kind} {}\0", content.len())
}

pub(crate) fn hex(id: &Id) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn from_hex(text: &str) -> Option<Id> {
    let bytes = (0..text.len()).step_by(2).map(|at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok());
    bytes.collect::<Option<Vec<_>>>()?.try_into().ok()
}
