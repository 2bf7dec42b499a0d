//! The browser that a worker or a judge has for one call.

use super::BrowserJob;
use crate::{Error, Result, calls::Session, prompts};
use ralph_agent::{Access, Call, Role, Server, Tool};
use ralph_browser::{Purpose, SOCKET_VARIABLE};
use ralph_exec::Dialogue;
use serde_json::json;
use std::time::Duration;

const START: Duration = Duration::from_secs(60);
/// Long enough for the app to be asked to end, before it is made to.
const CLOSE: Duration = Duration::from_secs(4);

/// The app runs in a job of its own, so it has none of the agent's keys or logins. It starts on first use.
pub(crate) struct CallBrowser {
    host: Dialogue,
    browser: BrowserJob,
}

impl Session {
    /// Gives `call` a browser, if there is an app and its role has use for one.
    pub fn start_browser(&self, call: &mut Call) -> Result<Option<CallBrowser>> {
        let wanted = matches!(call.role, Role::Worker | Role::Judge) && call.access >= Access::Run;
        if !wanted || !self.browser.settings.is_set() {
            return Ok(None);
        }
        let browser = self.browser.job(Purpose::Listen, &call.place)?;
        let mut host = Dialogue::start(browser.job.clone())?;
        let heard = host.hear(START).and_then(|line| line.ok_or_else(|| "did not start in time".to_owned()));
        if let Err(why) = heard {
            return match self.place.cancel.is_cancelled() {
                true => Ok(None),
                false => Err(Error::new(format!("the browser's host {why}"), "Check TMPDIR, then run again.")),
            };
        }

        let (program, socket) = (self.browser.program.to_string_lossy(), browser.setup.socket());
        call.place.sandbox = call.place.sandbox.take().map(|sandbox| sandbox.with_socket(browser.setup.folder.clone()));
        call.place.env.set(SOCKET_VARIABLE, &socket);
        call.place.env.set("RALPH_PROGRAM", &self.browser.program);
        // Some CLIs give an MCP server only the variables that are named for it.
        let env = [(SOCKET_VARIABLE.to_owned(), socket.to_string_lossy().into_owned())].into();
        let server = Server { command: program.to_string(), args: vec!["browser".into(), "--mcp".into()], env };
        call.tools.push(Tool::Server { name: "ralph_browser".into(), server });
        let values = json!({
            "serve": browser.setup.serve,
            "url": browser.setup.url,
            "program": shlex::try_quote(&program).unwrap_or_default(),
            "guide": ralph_browser::GUIDE,
            "judging": call.role == Role::Judge,
        });
        call.prompt = format!("{}\n\n{}", call.prompt.trim_end(), prompts::render!("browser", &values)?);
        Ok(Some(CallBrowser { host, browser }))
    }

    /// Ends the app and the browser, and keeps the screenshots.
    pub fn end_browser(&self, CallBrowser { mut host, browser }: CallBrowser, role: Role) -> Result<()> {
        host.say("close");
        host.hear(CLOSE).ok();
        drop(host);
        self.keep_screenshots(&browser, &role.to_string(), None)
    }
}
