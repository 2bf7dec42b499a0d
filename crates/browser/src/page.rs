//! One tab of a Chromium of its own, and what a user can do in it.

use crate::{chromium, devtools::DevTools, keys};
use base64::{Engine, engine::general_purpose::STANDARD};
use ralph_exec::{Cancel, Place, Service};
use serde_json::{Value, json};
use std::{
    cell::RefCell,
    path::Path,
    sync::mpsc,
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

pub(crate) struct Page {
    tab: RefCell<DevTools>,
    cancel: Cancel,
    _chromium: Service,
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
        let tab = watched(&cancel, || DevTools::open_tab(&address));
        let tab = RefCell::new(tab.map_err(|why| format!("the browser cannot be driven: {why}"))?);
        Ok(Self { tab, cancel, _chromium })
    }

    fn call(&self, method: &str, params: Value) -> Result<Value, String> {
        watched(&self.cancel, || self.tab.borrow_mut().call(method, params))
    }

    /// What the console had shown by the end of the last step.
    pub fn errors(&self) -> Option<String> {
        self.tab.borrow().console.errors()
    }

    /// Whether the browser was ended because the page hung.
    pub fn is_lost(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Returns the HTTP status.
    pub fn open(&self, url: &Url) -> Result<u64, String> {
        if let Some(error) = self.call("Page.navigate", json!({"url": url.as_str()}))?["errorText"].as_str() {
            return Err(format!("{url} did not load: {error}"));
        }
        Ok(self.until(HANG / 2, json!(["status"]))?.as_u64().unwrap_or_default())
    }

    pub fn click(&self, target: &str) -> Result<(), String> {
        let (x, y): (f64, f64) =
            serde_json::from_value(self.until(STEP_TIMEOUT, json!(["point", target]))?).map_err(say)?;
        for (kind, button) in [("mouseMoved", "none"), ("mousePressed", "left"), ("mouseReleased", "left")] {
            let event = json!({"type": kind, "x": x, "y": y, "button": button, "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event)?;
        }
        Ok(())
    }

    pub fn fill(&self, field: &str, text: &str) -> Result<(), String> {
        self.until(STEP_TIMEOUT, json!(["focus", field]))?;
        if text.is_empty() {
            return self.press("Backspace");
        }
        // Only the last character is sent as a key press, for pages that listen to keys, because pressing every key
        // would take too long.
        let (most, last) = text.split_at(text.len() - usize::from(text.ends_with(|c: char| c.is_ascii_graphic())));
        if !most.is_empty() {
            self.call("Input.insertText", json!({"text": most}))?;
        }
        if last.is_empty() { Ok(()) } else { self.press(last) }
    }

    pub fn select(&self, field: &str, option: &str) -> Result<(), String> {
        self.until(STEP_TIMEOUT, json!(["select", field, option])).map(drop)
    }

    pub fn press(&self, key: &str) -> Result<(), String> {
        keys::stroke(key)?.into_iter().try_for_each(|event| self.call("Input.dispatchKeyEvent", event).map(drop))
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
        let picture = self.call("Page.captureScreenshot", json!({"format": "png"}))?;
        STANDARD.decode(picture["data"].as_str().unwrap_or_default()).map_err(say)
    }

    /// Tries an action of `page.js` until it works. Its arguments go in as JSON, and so stay text.
    fn until(&self, timeout: Duration, arguments: Value) -> Result<Value, String> {
        let (script, began) = (format!("({})(...{arguments})", include_str!("page.js")), Instant::now());
        loop {
            let is_last = began.elapsed() > timeout;
            let tried = self.call("Runtime.evaluate", json!({"expression": script})).and_then(|evaluated| {
                let reply = &evaluated["result"]["value"];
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
