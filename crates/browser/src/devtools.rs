//! A connection to one tab, over Chromium's DevTools protocol.
//!
//! Ralph needs a dozen of the protocol's methods. The crates that cover all of it take minutes to compile.

use crate::console::Console;
use serde_json::{Value, json};
use std::net::TcpStream;
use tungstenite::{Message, WebSocket, stream::MaybeTlsStream};

pub(crate) struct DevTools {
    /// What the page has reported, up to the last reply.
    pub console: Console,
    socket: WebSocket<MaybeTlsStream<TcpStream>>,
    /// The tab that calls go to. Until there is one they go to the browser.
    session: Option<Value>,
    last_id: u64,
}

impl DevTools {
    /// Opens a new tab in the browser that listens at `address`.
    pub fn open_tab(address: &str) -> Result<Self, String> {
        let (socket, _) = tungstenite::connect(address).map_err(|error| error.to_string())?;
        let mut tools = Self { console: Console::default(), socket, session: None, last_id: 0 };
        let tab = tools.call("Target.createTarget", json!({"url": "about:blank"}))?;
        let mut attached =
            tools.call("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}))?;
        tools.session = Some(attached["sessionId"].take());
        for events in ["Page.enable", "Runtime.enable", "Log.enable"] {
            tools.call(events, json!({}))?;
        }
        Ok(tools)
    }

    /// Waits for the method's result, and deals with the events that come before it.
    pub fn call(&mut self, method: &str, params: Value) -> Result<Value, String> {
        let id = self.send(method, params)?;
        loop {
            let Message::Text(text) = self.socket.read().map_err(|error| error.to_string())? else { continue };
            // A page's text may hold half of a surrogate pair, which no Rust string can. Its escape is then kept as text.
            let message = serde_json::from_str(&text).or_else(|_| serde_json::from_str(&text.replace(r"\ud", r"\\ud")));
            let mut message: Value = message.map_err(|error| error.to_string())?;
            if message["id"] == id {
                return match message["error"]["message"].as_str() {
                    Some(error) => Err(error.to_owned()),
                    None => Ok(message["result"].take()),
                };
            }
            match message["method"].as_str().unwrap_or_default() {
                // An open dialog stops the page.
                "Page.javascriptDialogOpening" => {
                    self.send("Page.handleJavaScriptDialog", json!({"accept": true})).map(drop)?
                }
                event => self.console.hear(event, &message["params"]),
            }
        }
    }

    fn send(&mut self, method: &str, params: Value) -> Result<u64, String> {
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        self.socket.send(Message::text(request.to_string())).map_err(|error| error.to_string())?;
        Ok(self.last_id)
    }
}
