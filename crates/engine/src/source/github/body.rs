//! The two things that a writer's issue can say about its own proof: checks and acceptance criteria.

use crate::text::{self, pattern};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;
use std::sync::LazyLock;

/// The whole body reaches the judge too, so nothing is lost past these.
const MOST_CRITERIA: usize = 30;
const LONGEST_CRITERION: usize = 500;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Gates {
    pub checks: Vec<String>,
    pub criteria: Vec<String>,
}

/// Quotes, code blocks and HTML comments are passed over: that is where a writer pastes the words of others.
pub(super) fn gates(body: &str) -> Gates {
    static CHECK: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^\s*([-*+]\s+)?\**check\**:\**\s*$"));
    static CRITERIA: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^[#*\s]*acceptance criteria[:*=\-\s]*$"));
    static BULLET: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*([-*+]|\d+[.)])\s+(\[[ xX]\]\s+)?"));
    let mut gates = Gates::default();
    let (mut quotes, mut items, mut in_criteria) = (0, 0, false);
    for (event, range) in Parser::new(body).into_offset_iter() {
        let source = &body[range.clone()];
        match event {
            Event::Start(Tag::BlockQuote(_)) => quotes += 1,
            Event::End(TagEnd::BlockQuote(_)) => quotes -= 1,
            _ if quotes > 0 => {}
            Event::Start(Tag::Heading { .. } | Tag::Paragraph) if items == 0 => in_criteria = CRITERIA.is_match(source),
            Event::Start(Tag::Item) => {
                items += 1;
                let is_check = source.split_once('`').is_some_and(|(before, _)| CHECK.is_match(before));
                if in_criteria && items == 1 && !is_check && gates.criteria.len() < MOST_CRITERIA {
                    gates.criteria.push(text::one_line(&BULLET.replace(source, ""), LONGEST_CRITERION));
                }
            }
            Event::End(TagEnd::Item) => items -= 1,
            Event::Code(command) if !command.trim().is_empty() => {
                let before = body[..range.start].rsplit('\n').next().unwrap_or_default();
                let after = body[range.end..].lines().next().unwrap_or_default();
                if after.trim().is_empty() && CHECK.is_match(before) {
                    gates.checks.push(command.trim().to_owned());
                }
            }
            _ => {}
        }
    }
    gates.criteria.retain(|criterion| !criterion.is_empty());
    gates
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_and_criteria_are_read() {
        let body = "Broken.\r\nCheck: `make a`\r\n\r\n## Acceptance criteria\r\n- [ ] it logs in\r\n  at once\r\n\
                    - **check:** `make b`\r\n\r\n## Notes\r\n- not a criterion\r\n";
        let (checks, criteria) = (vec!["make a".into(), "make b".into()], vec!["it logs in at once".into()]);
        assert_eq!(gates(body), Gates { checks, criteria });
    }

    #[test]
    fn pasted_text_and_prose_hold_no_check() {
        for body in [
            "> A user wrote:\ncheck: `a`",
            "```\ncheck: `a`\n```",
            "    check: `a`",
            "<!--\n\ncheck: `a`\n\n-->",
            "Please check: `a`",
            "Check: `a` is missing",
            "check: that it works",
        ] {
            assert_eq!(gates(body), Gates::default(), "{body}");
        }
    }
}
