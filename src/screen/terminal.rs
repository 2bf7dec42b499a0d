//! Taking the terminal over, and giving it back however the command ends.

use ralph_engine::{Error, Result};
use ralph_exec::Env;
use ratatui::{
    DefaultTerminal,
    crossterm::{
        cursor::Show,
        event::{DisableBracketedPaste, EnableBracketedPaste},
        execute,
    },
};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::Signals,
};
use std::{
    io::{self, IsTerminal},
    process, thread,
};

/// Refuses an output that `what` cannot be drawn on, and names the commands to use `instead`.
pub fn check(env: &Env, what: &str, instead: &str) -> Result<()> {
    let cause = if !io::stdout().is_terminal() {
        "stdout is not one"
    } else if env.get("TERM") == Some("dumb") {
        "TERM=dumb cannot move its cursor"
    } else {
        return Ok(());
    };
    Err(Error::new(format!("{what} needs a terminal, and {cause}"), format!("For plain text, use {instead}.")))
}

pub struct Screen {
    pub terminal: DefaultTerminal,
}

impl Screen {
    pub fn take() -> Result<Self> {
        let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
        // It has a panic restore the terminal too, before the message is printed.
        let screen = Self { terminal: ratatui::try_init().inspect_err(|_| restore())? };
        // Otherwise each letter of pasted text would be a key.
        execute!(io::stdout(), EnableBracketedPaste)?;
        // On a thread of its own, since reading from a terminal that was closed may never return.
        thread::spawn(move || {
            if let Some(signal) = signals.forever().next() {
                let _no_more_drawing = io::stdout().lock();
                restore();
                process::exit(128 + signal);
            }
        });
        Ok(screen)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

/// A terminal that is gone needs no restoring, so errors are of no interest.
fn restore() {
    execute!(io::stdout(), DisableBracketedPaste, Show).ok();
    ratatui::try_restore().ok();
}
