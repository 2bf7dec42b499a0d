//! Finding and starting Chromium.

use ralph_exec::{Env, Job, Place, Service};
use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

const NAMES: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
const FLAGS: &str = "--headless --remote-debugging-port=0 --window-size=1280,900 --no-first-run --disable-gpu \
    --disable-dev-shm-usage --disable-extensions --disable-breakpad --password-store=basic --use-mock-keychain \
    --allow-insecure-localhost --mute-audio";
/// These flags keep Chromium from calling its maker's servers at every start.
const QUIET: &str = "--disable-background-networking --disable-component-update --disable-sync --disable-quic \
    --disable-default-apps --disable-domain-reliability --no-pings --component-updater=url-source=about:blank";
/// The features to turn off. Some call out to the network, and the rest slow every start by preparing a window that
/// nobody sees.
const FEATURES: &str = "--disable-features=NetworkTimeServiceQuerying,OptimizationHints,AutofillServerCommunication,\
    Translate,MediaRouter,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,\
    InitialWebUI,WebUIReloadButton,SpareRendererForSitePerProcess";
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// The program that was `named`, or else the first of the usual ones. A relative path is taken from `dir`.
pub fn find(named: Option<&str>, env: &Env, dir: &Path) -> Option<PathBuf> {
    match named {
        Some(name) => env.which(name, dir),
        None => NAMES.iter().find_map(|name| env.which(name, dir)),
    }
}

/// Starts Chromium with all of its files in `folder`, and returns it with the address that it is driven at.
pub(crate) fn start(program: &Path, folder: &Path, place: &Place) -> Result<(Service, String), String> {
    let profile = folder.join("profile");
    let mut job = Job::new(program, FLAGS.split(' ').chain(QUIET.split(' ')).chain([FEATURES]), place);
    job.args.extend([format!("--user-data-dir={}", profile.display()).into(), "about:blank".into()]);
    for name in ["TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"] {
        job.place.env.set(name, folder);
    }
    launch(job.clone(), &profile).or_else(|why| {
        // Chromium's own sandbox is turned off only if Chromium says that it cannot have one, as for root or inside
        // some other sandboxes.
        if !["sandbox", "zygote", "namespace"].iter().any(|word| why.to_lowercase().contains(word)) {
            return Err(why);
        }
        job.args.insert(0, "--no-sandbox".into());
        launch(job, &profile)
    })
}

fn launch(job: Job, profile: &Path) -> Result<(Service, String), String> {
    fs::remove_dir_all(profile).ok();
    let (name, began) = (job.program.display().to_string(), Instant::now());
    let mut chromium = Service::start(job).map_err(|error| error.to_string())?;
    loop {
        let (ended, said) = (chromium.ended(), chromium.output());
        if let Some(ended) = ended.or_else(|| (began.elapsed() > START_TIMEOUT).then(|| "never got ready".to_owned())) {
            return Err(format!("the browser ({name}) {ended}\n{said}"));
        }
        if let Some((port, path)) =
            fs::read_to_string(profile.join("DevToolsActivePort")).unwrap_or_default().split_once('\n')
        {
            return Ok((chromium, format!("ws://127.0.0.1:{port}{}", path.trim())));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
