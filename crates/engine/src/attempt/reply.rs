//! What a worker's reply says beside its work: its own account, and whether it gives up or asks.

use crate::{model::feedback::is_list_item, text};

/// A program's reply may be all that it printed, and only the end of that is an account.
const LONGEST_ACCOUNT: usize = 3000;
const MOST_LINES: usize = 40;

#[derive(Debug, PartialEq)]
pub(super) enum LastWord {
    Blocked(String),
    Question(String),
}

/// The last lines of a reply, with nothing in them that a terminal would act on.
pub(super) fn account(reply: &str) -> String {
    let (mut lines, mut room) = (Vec::new(), LONGEST_ACCOUNT);
    for line in reply.trim().lines().rev().take(MOST_LINES) {
        if line.len() > room && !lines.is_empty() {
            break;
        }
        let line = text::shorten(line.trim_end(), room);
        room = room.saturating_sub(line.len() + 1);
        lines.push(text::without_escapes(&line));
    }
    lines.reverse();
    lines.join("\n").trim().to_owned()
}

/// A last line of `BLOCKED: reason` or `QUESTION: text`. A list of options may follow a question.
pub(super) fn last_word(reply: &str) -> Option<LastWord> {
    let after = |line: &str, word: &str| {
        let rest = line.trim_start_matches([' ', '\t', '*', '`']).strip_prefix(word)?;
        Some(text::one_line(rest.trim_matches([' ', '*']), 500))
    };
    let mut lines = reply.lines().rev().filter(|line| !line.trim().is_empty()).take(MOST_LINES).peekable();
    if let Some(reason) = after(lines.peek()?, "BLOCKED:") {
        return Some(LastWord::Blocked(reason));
    }
    let line =
        lines.find(|line| after(line, "QUESTION:").is_some() || !(is_list_item(line) || line.starts_with("  ")))?;
    after(line, "QUESTION:").map(LastWord::Question)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_is_found_before_its_options_or_after_them() {
        let asked = Some(LastWord::Question("Which one?".to_owned()));
        assert_eq!(last_word("A) disk\nB) memory\n**QUESTION:** Which one?\n\n"), asked);
        assert_eq!(last_word("QUESTION: Which one?\n\n1. disk\n   It is slow.\n- memory\n**Option C:** both"), asked);
        assert_eq!(last_word("QUESTION: Which one?\nI went with the disk."), None);
        assert_eq!(last_word("BLOCKED: no key\n- so I made one"), None);
        assert_eq!(last_word(""), None);
    }

    #[test]
    fn an_account_is_the_end_of_the_reply_as_plain_text() {
        assert_eq!(account("\n\x1b[31mDone.\x1b[0m\r\nIt\rassumes UTC.\0\n"), "Done.\nItassumes UTC.");
        let long = account(&format!("{}the end", "a line of chatter\n".repeat(1000)));
        assert!(long.ends_with("the end") && long.lines().count() == MOST_LINES);
        assert!(account(&"é".repeat(9000)).len() <= LONGEST_ACCOUNT);
    }
}
