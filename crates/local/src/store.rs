//! Turns a model's name into one GGUF file on disk, downloading and converting only when it must.

use crate::{Error, LoadProgress, Settings, convert, error, hub::Hub};
use std::{
    fs::{self, File, TryLockError},
    hash::{DefaultHasher, Hash, Hasher},
    io,
    path::{Path, PathBuf},
};

/// The GGUF file for a file, a safetensors folder, `OWNER/REPO` or `OWNER/REPO/FILE.gguf`.
pub fn locate(name: &str, settings: &Settings, on_progress: &mut dyn FnMut(LoadProgress)) -> Result<PathBuf, Error> {
    let path = Path::new(name);
    if path.is_file() {
        return Ok(path.to_owned());
    }
    if path.is_dir() {
        let key = folder_key(path).map_err(|error| error::unreadable(path, error))?;
        return cached(&key, settings, on_progress, |_, out, on_progress| convert::to_gguf(path, out, on_progress));
    }
    let parts: Vec<&str> = name.split('/').collect();
    let plain = parts.iter().all(|part| is_plain(part));
    let key = parts.join("--");
    match parts[..] {
        [owner, repo, file] if plain && file.ends_with(".gguf") => {
            cached(key.trim_end_matches(".gguf"), settings, on_progress, |_, out, on_progress| {
                Hub::new(&format!("{owner}/{repo}"), settings)?.require(file, out, on_progress)
            })
        }
        [_, repo] if plain && !repo.ends_with(".gguf") => {
            cached(&key, settings, on_progress, |work, out, on_progress| {
                download(&Hub::new(name, settings)?, work, on_progress)?;
                convert::to_gguf(work, out, on_progress)
            })
        }
        _ => Err(Error::new(
            format!("there is no model at `{name}`"),
            "name a GGUF file, a folder of safetensors, or a Hugging Face repository as OWNER/REPO",
        )),
    }
}

/// Whether a name is safe both in a URL and as a file name.
pub fn is_plain(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// Changes with the folder's files, so that retrained weights are converted again.
fn folder_key(folder: &Path) -> io::Result<String> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder.canonicalize()?)? {
        let path = entry?.path();
        if path.extension().is_some_and(|end| end == "safetensors" || end == "json" || end == "jinja") {
            let metadata = fs::metadata(&path)?;
            files.push((path, metadata.len(), metadata.modified()?));
        }
    }
    files.sort();
    let mut hasher = DefaultHasher::new();
    files.hash(&mut hasher);
    Ok(format!("folder-{:016x}", hasher.finish()))
}

/// Returns the cache's file for `key`, which `make` writes first if it is missing.
///
/// `make` works in a folder of its own and the result is renamed into place, so a file under its final name is whole.
fn cached(
    key: &str,
    settings: &Settings,
    on_progress: &mut dyn FnMut(LoadProgress),
    make: impl FnOnce(&Path, &Path, &mut dyn FnMut(LoadProgress)) -> Result<(), Error>,
) -> Result<PathBuf, Error> {
    let cache = settings.cache.as_deref().ok_or_else(|| {
        Error::new("there is no home folder to keep the model in", "set HF_HOME to a folder that you can write to")
    })?;
    let model = cache.join(format!("{key}.gguf"));
    if model.is_file() {
        return Ok(model);
    }
    let unwritable = |error| error::unwritable(&model, error);
    let _lock = lock(cache, on_progress).map_err(unwritable)?;
    if model.is_file() {
        return Ok(model);
    }
    let work = cache.join(format!("{key}.partial"));
    let out = work.join("model.gguf");
    fs::create_dir_all(&work).map_err(unwritable)?;
    if let Err(error) = make(&work, &out, on_progress) {
        // This removes only an empty folder: finished downloads serve the next try.
        let _ = fs::remove_dir(&work);
        return Err(error);
    }
    fs::rename(&out, &model).and_then(|()| fs::remove_dir_all(&work)).map_err(unwritable)?;
    Ok(model)
}

/// Keeps other processes from filling the cache until the file is dropped.
fn lock(cache: &Path, on_progress: &mut dyn FnMut(LoadProgress)) -> io::Result<File> {
    fs::create_dir_all(cache)?;
    let file = File::create(cache.join(".lock"))?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        on_progress(LoadProgress::Waiting);
    }
    file.lock()?;
    Ok(file)
}

/// Fetches the small files first, so that an unsupported model is refused before its gigabytes arrive.
fn download(hub: &Hub, folder: &Path, on_progress: &mut dyn FnMut(LoadProgress)) -> Result<(), Error> {
    hub.require("config.json", &folder.join("config.json"), on_progress)?;
    convert::Config::read(folder)?;
    hub.require("tokenizer.json", &folder.join("tokenizer.json"), on_progress)?;
    for file in ["tokenizer_config.json", "chat_template.jinja", "model.safetensors.index.json"] {
        hub.fetch(file, &folder.join(file), on_progress)?;
    }
    convert::describe_chat(folder)?;
    for file in convert::shards(folder)? {
        let path = folder.join(&file);
        if !path.is_file() {
            hub.require(&file, &path, on_progress)?;
        }
    }
    Ok(())
}
