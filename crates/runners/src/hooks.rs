//! The hooks' sources, and the folder that holds them while a loop runs.

use crate::{Recording, Request, shims::Shims, spare::Spare};
use ralph_error::Result;
use std::{
    fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

macro_rules! sources {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("../hooks/", $path)))),*] };
}

const SOURCES: &[(&str, &str)] = &sources![
    "node/jest.cjs",
    "node/mocha.cjs",
    "node/node-reporter.cjs",
    "node/node-test.cjs",
    "node/preload.cjs",
    "node/record.cjs",
    "node/vitest.cjs",
    "python/ralph_moved.py",
    "python/ralph_pytest.py",
    "python/ralph_record.py",
    "python/ralph_unittest.py",
    "python/sitecustomize.py",
    "shell/cargo.sh",
    "shell/git.sh",
    "shell/go-text.awk",
    "shell/go.sh",
    "shell/libtest.sh",
    "shell/quiet.sh",
    "shell/record.sh",
    "shell/rustdoc.sh",
    "shell/shim.sh",
];

#[derive(Debug, Clone)]
pub struct Hooks {
    pub(crate) dir: PathBuf,
    pub(crate) shims: Arc<Shims>,
    pub(crate) spare: Arc<Spare>,
}

impl Hooks {
    /// Writes the hooks to `dir`, where checks must be able to read and run them, but not to write.
    pub fn install(dir: &Path) -> Result<Self> {
        for (name, source) in SOURCES {
            let path = dir.join(name);
            if crate::read(&path) == *source {
                continue;
            }
            let folder = path.parent().unwrap_or(dir);
            fs::create_dir_all(folder)?;
            // Another loop's check may be reading the file, so it is replaced in one step.
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(source.as_bytes())?;
            let mode = if source.starts_with("#!") { 0o755 } else { 0o644 };
            file.as_file().set_permissions(fs::Permissions::from_mode(mode))?;
            file.into_temp_path().persist(&path).map_err(|error| error.error)?;
        }
        Ok(Self { dir: dir.canonicalize()?, shims: Arc::default(), spare: Arc::default() })
    }

    /// The folder to put first on `PYTHONPATH`.
    pub fn for_python(&self) -> PathBuf {
        self.dir.join("python")
    }

    /// Prepares to record one run of a check.
    pub fn record(&self, request: Request<'_>) -> Result<Recording> {
        Recording::start(self, request)
    }
}
