//! A terminal for the commands that take one over, in a tmux server of the test's own.

use crate::support::{Project, Ran};
use std::time::{Duration, Instant};

/// A command at 80 by 24, between two readings of the terminal's settings.
pub struct Pane<'a>(&'a Project);

impl<'a> Pane<'a> {
    pub fn open(project: &'a Project, command: &str, variables: &str) -> Self {
        let script = format!(
            "echo before; stty -g > $NOTES/stty-before\n\
             {variables} sh -c 'echo $$ > $NOTES/pid; exec \"$0\" {command}' '{}'; code=$?\n\
             stty -g > $NOTES/stty-after; echo \"left with $code\"; read line\n",
            env!("CARGO_BIN_EXE_ralph")
        );
        let path = project.notes.join("pane.sh");
        std::fs::write(&path, script).unwrap();
        let pane = Self(project);
        pane.tmux(&["new-session", "-d", "-x", "80", "-y", "24", "sh", path.to_str().unwrap()]).exits(0);
        pane
    }

    pub fn tmux(&self, args: &[&str]) -> Ran {
        let mut tmux = self.0.command("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.notes.join("tmux")).args(args).output().unwrap().into()
    }

    pub fn press(&self, keys: &[&str]) -> &Self {
        self.tmux(&[&["send-keys"], keys].concat()).exits(0);
        self
    }

    /// The screen, once it has all of `texts`.
    #[track_caller]
    pub fn shows(&self, texts: &[&str]) -> String {
        let began = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]).exits(0).stdout;
            if texts.iter().all(|text| screen.contains(text)) {
                return screen;
            }
            assert!(began.elapsed() < Duration::from_secs(60), "{texts:?} never showed:\n{screen}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    pub fn has_colour(&self) -> bool {
        regex::Regex::new("\u{1b}\\[3[0-8]").unwrap().is_match(&self.tmux(&["capture-pane", "-pe"]).stdout)
    }

    #[track_caller]
    pub fn is_restored(&self, code: u8) {
        self.shows(&["before", &format!("left with {code}")]);
        assert_eq!(self.0.note("stty-before"), self.0.note("stty-after"));
        self.tmux(&["display", "-p", "alternate #{alternate_on}, cursor #{cursor_flag}"]).says("alternate 0, cursor 1");
    }
}

impl Drop for Pane<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}
