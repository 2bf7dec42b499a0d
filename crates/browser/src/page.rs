//! One tab of a Chromium of its own, and what a user can do in it.

use crate::{chromium, console::Console};
use headless_chrome::{
    Browser, Tab,
    browser::tab::point::Point,
    protocol::cdp::{Page::CaptureScreenshotFormatOption::Png, types::Event},
};
use ralph_exec::{Cancel, Place, Service};
use serde_json::{Value, json};
use std::{
    path::Path,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};
use url::Url;

/// How long a step waits for what it needs to appear.
const STEP_TIMEOUT: Duration = Duration::from_secs(5);
/// After this long in one step the page is taken to hang.
const HANG: Duration = Duration::from_secs(60);
/// How long an action's effects get to appear before a step concludes that something is absent.
const SETTLE: Duration = Duration::from_millis(500);
/// The connection closes after this long in silence, and an agent may think for hours.
const IDLE: Duration = Duration::from_hours(30 * 24);

pub(crate) struct Page {
    pub console: Console,
    tab: Arc<Tab>,
    cancel: Cancel,
    _chromium: Service,
    _browser: Browser,
}

fn say(error: impl ToString) -> String {
    error.to_string()
}

/// Does `work`, and ends the browser if that takes too long: nothing else frees a call to a page that hangs.
fn watched<T>(cancel: &Cancel, work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    let ((_working, done), alarm) = (mpsc::channel::<()>(), cancel.clone());
    thread::spawn(move || (done.recv_timeout(HANG) == Err(mpsc::RecvTimeoutError::Timeout)).then(|| alarm.cancel()));
    work().map_err(|why| match cancel.is_cancelled() {
        true => format!("the page did not respond within {} s", HANG.as_secs()),
        false => why,
    })
}

impl Page {
    pub fn start(program: &Path, folder: &Path, place: &Place) -> Result<Self, String> {
        let cancel = place.cancel.child();
        let (_chromium, address) =
            chromium::start(program, folder, &Place { cancel: cancel.clone(), ..place.clone() })?;
        let console = Console::default();
        let attached = watched(&cancel, || {
            let browser = Browser::connect_with_timeout(address, IDLE).map_err(say)?;
            browser.set_default_timeout(HANG);
            let tab = browser.new_tab().map_err(say)?;
            let (console, dialog) = (console.clone(), tab.get_dialog());
            let listener = move |event: &Event| match event {
                // An open dialog stops the page.
                Event::PageJavascriptDialogOpening(_) => drop(dialog.accept(None)),
                event => console.hear(event),
            };
            tab.add_event_listener(Arc::new(listener)).map_err(say)?;
            tab.enable_runtime().and_then(Tab::enable_log).map_err(say)?;
            Ok((browser, tab))
        });
        let (_browser, tab) = attached.map_err(|why| format!("the browser cannot be driven: {why}"))?;
        Ok(Self { console, tab, cancel, _chromium, _browser })
    }

    /// Whether the browser was ended because the page hung.
    pub fn is_lost(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Returns the HTTP status.
    pub fn open(&self, url: &Url) -> Result<u64, String> {
        watched(&self.cancel, || self.tab.navigate_to(url.as_str()).map_err(say))?;
        Ok(self.until(HANG / 2, json!(["status"]))?.as_u64().unwrap_or_default())
    }

    pub fn click(&self, target: &str) -> Result<(), String> {
        let (x, y) = serde_json::from_value(self.until(STEP_TIMEOUT, json!(["point", target]))?).map_err(say)?;
        watched(&self.cancel, || self.tab.click_point(Point { x, y }).map(drop).map_err(say))
    }

    pub fn fill(&self, field: &str, text: &str) -> Result<(), String> {
        self.until(STEP_TIMEOUT, json!(["focus", field]))?;
        if text.is_empty() {
            return self.press("Backspace");
        }
        // Only the last character is sent as a key press, for pages that listen to keys, because pressing every key
        // would take too long.
        let (most, last) = text.split_at(text.len() - usize::from(text.ends_with(|c: char| c.is_ascii_graphic())));
        watched(&self.cancel, || {
            if !most.is_empty() {
                self.tab.send_character(most).map_err(say)?;
            }
            self.tab.type_str(last).map(drop).map_err(say)
        })
    }

    pub fn select(&self, field: &str, option: &str) -> Result<(), String> {
        self.until(STEP_TIMEOUT, json!(["select", field, option])).map(drop)
    }

    pub fn press(&self, key: &str) -> Result<(), String> {
        watched(&self.cancel, || self.tab.press_key(key).map(drop).map_err(say))
    }

    pub fn see(&self, text: &str) -> Result<(), String> {
        self.until(STEP_TIMEOUT, json!(["see", text])).map(drop)
    }

    pub fn see_no(&self, text: &str) -> Result<(), String> {
        self.settle()?;
        self.until(STEP_TIMEOUT, json!(["seeNo", text])).map(drop)
    }

    pub fn settle(&self) -> Result<(), String> {
        self.cancel.sleep(SETTLE);
        self.until(HANG / 2, json!(["status"])).map(drop)
    }

    /// The page's address, at most `limit` characters of its text, and its controls.
    pub fn read(&self, limit: usize) -> Result<String, String> {
        Ok(self.until(STEP_TIMEOUT, json!(["read", limit]))?.as_str().unwrap_or_default().to_owned())
    }

    pub fn screenshot(&self) -> Result<Vec<u8>, String> {
        watched(&self.cancel, || self.tab.capture_screenshot(Png, None, None, true).map_err(say))
    }

    /// Tries an action of `page.js` until it works. Its arguments go in as JSON, and so stay text.
    fn until(&self, timeout: Duration, arguments: Value) -> Result<Value, String> {
        let (script, began) = (format!("({})(...{arguments})", include_str!("page.js")), Instant::now());
        loop {
            let is_last = began.elapsed() > timeout;
            let tried = watched(&self.cancel, || {
                let reply = self.tab.evaluate(&script, false).map_err(say)?.value.unwrap_or_default();
                let mut reply: Value = serde_json::from_str(reply.as_str().unwrap_or_default()).map_err(say)?;
                match reply["error"].as_str() {
                    Some(error) => Err(error.to_owned()),
                    None => Ok(reply["value"].take()),
                }
            });
            if tried.is_ok() || is_last || self.cancel.sleep(Duration::from_millis(50)) {
                return tried;
            }
        }
    }
}
