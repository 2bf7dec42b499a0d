//! What is recorded of a loop whose work is done by the user's own agent, which is called its host.

use crate::model::{Ending, Event};
use serde::{Deserialize, Serialize};

/// Where hosted loops keep their plans and their state files.
pub const FOLDER: &str = ".unipi/ralph";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostedSettings {
    /// The plan's one item stands for the host's current task, and the settings say when that is finished.
    pub conditions: bool,
    /// The conversation that started the loop, if it is known.
    pub owner: Option<String>,
    /// The iterations of another tool's loop that this one carries on.
    pub earlier_iterations: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type")]
#[non_exhaustive]
pub enum HostEvent {
    /// The host ticked the items of these titles. They were unticked until the gates have seen them.
    #[serde(rename = "host.claimed")]
    Claimed { titles: Vec<String> },
    /// The host tried to stop, with the files as they were when the gates last refused them.
    #[serde(rename = "host.idled")]
    Idled,
    #[serde(rename = "host.paused")]
    Paused,
    #[serde(rename = "host.resumed")]
    Resumed,
    /// The user agreed to drop the conditions.
    #[serde(rename = "host.bypassed")]
    Bypassed { reason: String },
    #[serde(rename = "host.owned")]
    Owned { owner: String },
}

/// What a host says when it calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ask {
    /// What is the current iteration?
    Look,
    /// The current item is done, and so are those that I ticked.
    Done,
    /// The same, from a host that is about to stop. It costs no attempt unless the files have changed.
    Finish,
}

/// What a host is told in return.
#[derive(Debug, Clone, PartialEq)]
pub enum Turn {
    Work {
        prompt: String,
        iteration: u32,
    },
    /// The host has stopped changing anything, and may go with its task still open.
    LetGo {
        prompt: String,
    },
    Ended(Ending),
}

/// Where a hosted loop stands with its host, folded from the events.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Hosting {
    pub paused: bool,
    pub bypassed: Option<String>,
    pub owner: Option<String>,
    is_hosted: bool,
    pub(crate) claimed: Vec<String>,
    pub(crate) idle_stops: u32,
    /// The gates have had work from the host, and no turn has come to a verdict on the whole loop since.
    pub(crate) was_cut_off: bool,
    /// What the latest turn has to tell the host: the ids that it ticked and refused, and the files that it put back.
    pub(crate) ticked: Vec<String>,
    pub(crate) refused: Vec<String>,
    pub(crate) restored: Vec<String>,
    pub(crate) notices: Vec<String>,
}

impl Hosting {
    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::LoopStarted(start) => {
                let hosted = start.settings.hosted.as_ref();
                self.owner = self.owner.take().or(hosted.and_then(|hosted| hosted.owner.clone()));
                (self.notices, self.is_hosted) = (Vec::new(), hosted.is_some());
            }
            _ if !self.is_hosted => {}
            Event::Notice { text } if !self.notices.contains(text) => self.notices.push(text.clone()),
            Event::WorkKept(kept) => {
                self.notices.push(format!("Kept {}. To bring it back: `{}`", kept.what, kept.restore))
            }
            Event::LoopFinished { exit_code, .. } => {
                (self.ticked, self.refused, self.restored) = Default::default();
                self.was_cut_off &= *exit_code > 1;
            }
            Event::CommitLanded(landing) | Event::EditLanded(landing) => {
                self.ticked.extend(landing.tasks.iter().map(|landed| landed.task.clone()));
            }
            Event::AttemptFailed { tasks, .. } => self.refused.extend(tasks.iter().cloned()),
            Event::FilesRestored { files } => self.restored.extend(files.iter().map(|file| file.path.clone())),
            Event::AttemptWorked { .. } => (self.claimed, self.idle_stops, self.was_cut_off) = (Vec::new(), 0, true),
            Event::Host(HostEvent::Claimed { titles }) => self.claimed.extend(titles.iter().cloned()),
            Event::Host(HostEvent::Idled) => self.idle_stops += 1,
            Event::Host(HostEvent::Paused) => self.paused = true,
            Event::Host(HostEvent::Resumed) => (self.paused, self.idle_stops) = (false, 0),
            Event::Host(HostEvent::Bypassed { reason }) => self.bypassed = Some(reason.clone()),
            Event::Host(HostEvent::Owned { owner }) => self.owner = Some(owner.clone()),
            _ => {}
        }
    }
}
