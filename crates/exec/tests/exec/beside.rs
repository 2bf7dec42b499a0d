//! Programs that run beside their owner.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use ralph_exec::{Dialogue, Job};

use crate::support::*;

const TIMEOUT: Duration = Duration::from_secs(30);

#[test]
fn a_dialogue_ends_while_its_lines_go_unheard() {
    let (_dir, place) = place();
    let mut dialogue = Dialogue::start(Job::shell("read -r word; yes $word", &place)).unwrap();
    dialogue.say("again");
    assert_eq!(dialogue.hear(TIMEOUT), Ok(Some("again".to_owned())));
    let (tell, dropped) = mpsc::channel();
    thread::spawn(move || {
        drop(dialogue);
        tell.send(())
    });
    assert_eq!(dropped.recv_timeout(TIMEOUT), Ok(()));
}
