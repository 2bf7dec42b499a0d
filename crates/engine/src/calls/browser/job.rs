//! Starting the job that holds the app and the browser. It is confined like any check, and they end with it.

use crate::{
    Error, Result,
    calls::{
        Host,
        checks::{self, CheckRun},
    },
    model::{Settings, browser::BrowserSettings},
    text,
};
use ralph_browser::{Purpose, Setup};
use ralph_exec::{Ended, Job, Place};
use std::{
    fs::Permissions,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};
use tempfile::TempDir;

/// Chromium's own sockets go in the folder too, and a socket's whole path must fit in about 100 bytes.
const LONGEST_TMPDIR: usize = 30;
const LARGEST_SCREENSHOT: u64 = 10 << 20;

pub(crate) struct BrowserJob {
    pub job: Job,
    pub setup: Setup,
    _folder: TempDir,
}

/// What it takes to make a [`BrowserJob`].
pub(crate) struct Browser {
    pub settings: BrowserSettings,
    /// Ralph's own binary.
    pub program: PathBuf,
    /// Where a relative `--chromium` starts from.
    pub root: PathBuf,
    /// How the names of its temporary folders start.
    prefix: String,
}

impl Browser {
    /// `owner` is a folder that belongs to this run alone, and that a resumed run has again.
    pub fn new(settings: &Settings, host: &Host, root: &Path, owner: &Path) -> Self {
        let prefix = format!("ralph-{:.8}", text::digest([owner.as_os_str().as_encoded_bytes()]));
        Self { settings: settings.browser.clone(), program: host.program.clone(), root: root.to_owned(), prefix }
    }

    /// Removes the folders that a killed run left, since a profile may hold logins to the app.
    pub fn sweep(&self, place: &Place) {
        let entries = temporary_folder(place).read_dir().into_iter().flatten().flatten();
        for left in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&self.prefix)) {
            fs_err::remove_dir_all(left.path()).ok();
        }
    }

    pub fn job(&self, purpose: Purpose, place: &Place) -> Result<BrowserJob> {
        let (serve, url) = self.settings.app()?;
        let named = self.settings.chromium.as_deref();
        let chromium = ralph_browser::find_chromium(named, &place.env, &self.root).ok_or_else(|| {
            Error::new(
                named.map_or("no Chromium or Chrome is on PATH".into(), |name| {
                    format!("--chromium {name} was not found")
                }),
                "Install one, as with `apt install chromium`, or give its path with --chromium.",
            )
        })?;
        let folder = tempfile::Builder::new()
            .prefix(&self.prefix)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(temporary_folder(place))?;
        let (serve, url, timeout) = (serve.to_owned(), url.to_owned(), self.settings.serve_timeout);
        let setup = Setup { serve, url, timeout, chromium, folder: folder.path().to_owned(), errand: purpose };
        let told = serde_json::to_string(&setup).map_err(std::io::Error::other)?;
        let mut job = Job::new(&self.program, ["browser-host", &told], place);
        job.needs.write.push(setup.folder.clone());
        checks::forbid_byte_code(&mut job);
        Ok(BrowserJob { job, setup, _folder: folder })
    }
}

fn temporary_folder(place: &Place) -> &Path {
    let named = place.env.get("TMPDIR").filter(|dir| dir.len() <= LONGEST_TMPDIR).map(Path::new);
    named.filter(|dir| dir.is_absolute() && dir.is_dir()).unwrap_or(Path::new("/tmp"))
}

impl BrowserJob {
    /// Runs it as a check. What keeps the app from being tried at all is an error, and no verdict on the work.
    pub fn run(&self, timeout: Option<Duration>, transcript: Option<&Path>) -> Result<CheckRun> {
        let run = checks::run(Job { timeout, ..self.job.clone() }, transcript)?;
        if run.ended == Ended::Exited(2) {
            let hint = match run.output.contains("already answers") {
                true => "Stop that program, or give the app another port in --serve and --url. Then run again.",
                false => "Check that the browser starts by hand, or name another with --chromium. Then run again.",
            };
            return Err(Error::new(run.output, hint));
        }
        Ok(run)
    }

    /// Copies the screenshots to files whose paths start with `prefix`, once the job has ended.
    pub fn keep_screenshots(&self, prefix: &Path) -> Result<Vec<PathBuf>> {
        // The app could write here too, and a link would bring out a file that the sandbox hides.
        let is_plain = |path: &PathBuf| {
            path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_SCREENSHOT)
        };
        let keep = |(number, from): (usize, PathBuf)| {
            let mut to = prefix.to_owned();
            to.as_mut_os_string().push(format!("-{number:02}.png"));
            prefix.parent().map_or(Ok(()), fs_err::create_dir_all)?;
            fs_err::copy(from, &to)?;
            Ok(to)
        };
        (1..).zip(self.setup.screenshots().filter(is_plain)).map(keep).collect()
    }
}
