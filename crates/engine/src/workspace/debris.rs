//! What an attempt leaves behind that belongs in no commit: debris, huge files and empty folders.
//!
//! It goes before the gates run, so that no check can lean on it.

use super::{
    checkout::CheckoutState,
    context::backup_path,
    files::{self, changed_at},
    handover::Handover,
    kinds,
    status::Status,
};
use crate::{
    Result,
    model::{Event, LeftOut},
    text::pattern,
};
use regex::Regex;
use std::{fs::File, io::Read, path::Path, sync::LazyLock};

/// Forges warn of a larger file, and refuse one of twice this size.
const LARGEST_FILE: u64 = 50 << 20;

static CORE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(vg)?core(\.(.*\.)?\d+)?$|\.(core|dmp|hprof)$"));
static LEFT_BY_A_TOOL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(nohup\.out|Thumbs\.db|\.coverage|\.nfs[0-9a-f]+|(npm|pnpm|yarn|lerna)-(debug|error)\.log|hs_err_pid\d+\.log)$",
        r"|\.(orig|rej|stackdump|heapsnapshot|profraw|pyc)$|^\..*\.sw[op]$|~$",
    ))
});

/// What a new file is, if it should stay out. `path` is from `root`.
fn kind(root: &Path, path: &Path) -> Option<String> {
    let (file, name) = (root.join(path), path.file_name()?.to_string_lossy());
    let size = file.symlink_metadata().ok().filter(|file| file.is_file())?.len();
    let is_binary = || {
        let mut start = Vec::new();
        File::open(&file).and_then(|file| file.take(1024).read_to_end(&mut start)).is_ok() && start.contains(&0)
    };
    let is_test_data = path.iter().any(|part| ["testdata", "fixtures"].iter().any(|name| part == *name));
    if CORE.is_match(&name) && !is_test_data && is_binary() {
        Some("a core dump".to_owned())
    } else if size > LARGEST_FILE {
        Some(format!("{} MiB, where a new file may have {}", size.div_ceil(1 << 20), LARGEST_FILE >> 20))
    } else {
        (LEFT_BY_A_TOOL.is_match(&name) && !is_test_data).then(|| "left behind by a tool".to_owned())
    }
}

/// Takes such files out of `status`. They move to the loop's backups, unless the user works among them and so they `stay`.
pub(super) fn leave_out(checkout: &mut CheckoutState, status: &mut Status, stay: bool) -> Result<()> {
    let (ctx, mut left_out) = (checkout.ctx.clone(), Vec::new());
    let is_new = |path: &Path| !checkout.user_files.contains(path) && !checkout.ignored.known().covers(path);
    let new = status.untracked.iter().filter(|path| is_new(path) && !kinds::is_litter(path));
    let mut found = Vec::from_iter(new.filter_map(|path| Some((path.clone(), kind(&ctx.repo.root, path)?))));
    // A folder of dependencies is refused as a whole.
    found.retain(|(path, _)| !files::folders_above(path).any(|up| kinds::is_dependency_folder(&ctx.in_checkout(up))));
    for (path, what) in found {
        // A task about "the core" does not ask for a file of that name.
        let protection = &checkout.handover.protection;
        if protection.rules()?.frees(&path) || path.extension().is_some() && protection.task_names(&path) {
            continue;
        }
        let kept = (!stay).then(|| backup_path(&path, &ctx.dir));
        match &kept {
            Some(kept) => files::relocate(&ctx.in_checkout(&path), kept)?,
            None => {
                checkout.ignored.know(path.clone());
                checkout.ignored.save()?;
            }
        }
        status.untracked.retain(|other| *other != path);
        left_out.push(LeftOut { path: path.to_string_lossy().into_owned(), what, kept });
    }
    if let Some(since) = changed_at(&Handover::file(&ctx.recorder.dir)).filter(|_| !stay) {
        for folder in checkout.new_empty_folders(since, status) {
            let place = ctx.in_checkout(&folder);
            let is_new = |above: &&Path| above.metadata().and_then(|it| it.created()).is_ok_and(|made| made >= since);
            if place.ancestors().take_while(is_new).take_while(|it| std::fs::remove_dir(it).is_ok()).count() > 0 {
                let (path, what) = (format!("{}/", folder.display()), "empty, and git holds no empty folder".into());
                left_out.push(LeftOut { path, what, kept: None });
            }
        }
    }
    left_out.truncate(100);
    if left_out.is_empty() { Ok(()) } else { ctx.recorder.record(Event::FilesLeftOut { files: left_out }) }
}
