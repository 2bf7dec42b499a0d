//! `.unipi/ralph/NAME.state.json`, in the shape that `@pi-unipi/ralph` wrote and that other tools read.
//!
//! For a loop in the journal the file is only a view, so editing it changes nothing.

use super::write_whole;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};

pub const SUFFIX: &str = ".state.json";
const LARGEST: u64 = 1 << 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StateFile {
    pub name: String,
    pub task_file: PathBuf,
    pub iteration: u32,
    /// 0 is no limit.
    pub max_iterations: u32,
    /// 0 is all that are left.
    pub items_per_iteration: u32,
    pub reflect_every: u32,
    pub reflect_instructions: String,
    pub active: bool,
    /// The oldest files have only `active`.
    pub status: Option<Standing>,
    pub started_at: String,
    pub last_reflection_at: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed_at: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub conditions: bool,
    /// The ids of the ticked items that no gate saw.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unproven: Vec<String>,
    #[serde(flatten)]
    pub others: Map<String, Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Active,
    Paused,
    Completed,
}

impl Standing {
    pub fn word(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Paused => "paused",
            Self::Completed => "completed",
        }
    }
}

impl StateFile {
    fn path(folder: &Path, name: &str) -> PathBuf {
        folder.join(format!("{name}{SUFFIX}"))
    }

    /// The loop takes its name from the file's name, since the name inside the file could be any path.
    pub(super) fn read(folder: &Path, name: &str) -> Result<Self> {
        let path = Self::path(folder, name);
        let unreadable =
            |why: String| Error::new(format!("cannot read {}: {why}", path.display()), "Mend the file, or delete it.");
        if !fs_err::metadata(&path).is_ok_and(|file| file.is_file() && file.len() <= LARGEST) {
            return Err(unreadable("it is no file of at most 1 MB".to_owned()));
        }
        let text = fs_err::read_to_string(&path)?;
        let file: Self =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| unreadable(error.to_string()))?;
        Ok(Self { name: name.to_owned(), ..file })
    }

    /// The names of the loops that have a file in `folder`.
    pub(super) fn names(folder: &Path) -> Vec<String> {
        let files = fs_err::read_dir(folder).into_iter().flatten().flatten();
        let mut names: Vec<String> =
            files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(SUFFIX)?.to_owned())).collect();
        names.sort();
        names
    }

    pub(super) fn standing(&self) -> Standing {
        self.status.unwrap_or(if self.active { Standing::Active } else { Standing::Paused })
    }

    pub(super) fn set_standing(&mut self, standing: Standing) {
        (self.status, self.active) = (Some(standing), standing == Standing::Active);
        self.completed_at = (standing == Standing::Completed).then(|| self.completed_at.take().unwrap_or_else(now));
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        write_whole(&Self::path(folder, &self.name), &format!("{:#}\n", serde_json::to_value(self).unwrap_or_default()))
    }

    pub(super) fn remove(folder: &Path, name: &str) -> Result<()> {
        match fs_err::remove_file(Self::path(folder, name)) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }
}

pub fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
