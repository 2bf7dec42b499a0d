//! The steps that a plan or an agent can write, such as `open /; click "Add"; see "1 item"`.

use std::fmt;

const LONGEST: usize = 20_000;
const MOST_STEPS: usize = 200;

/// Every step, for a person or a model to read.
pub const GUIDE: &str = include_str!("guide.txt");

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Action {
    Open { address: String, status: Option<u16> },
    Click(String),
    Type { text: String, field: String },
    Select { option: String, field: String },
    Press(String),
    See(String),
    SeeNo(String),
    NoErrors,
    Read,
    Errors,
    Screenshot,
    Restart,
}

#[derive(Debug, Clone, PartialEq)]
pub struct BrowserStep {
    pub(crate) action: Action,
    written: String,
}

impl fmt::Display for BrowserStep {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.written)
    }
}

/// The steps of a check that is written `browser: STEPS`.
pub fn steps_of(check: &str) -> Option<&str> {
    check.trim_start().strip_prefix("browser:")
}

/// Reads steps that are parted by `;` or by lines.
pub fn parse(text: &str) -> Result<Vec<BrowserStep>, String> {
    if text.len() > LONGEST {
        return Err(format!("the steps are longer than {LONGEST} bytes"));
    }
    let steps = split(text)?.into_iter().filter(|(_, words)| !words.is_empty()).map(|(written, words)| {
        let action = action(&words).ok_or_else(|| format!("`{written}` is not a browser step"))?;
        Ok(BrowserStep { action, written: written.to_owned() })
    });
    let steps = steps.collect::<Result<Vec<_>, String>>()?;
    match steps.len() {
        0 => Err("there are no steps".to_owned()),
        1..=MOST_STEPS => Ok(steps),
        _ => Err(format!("there are more than {MOST_STEPS} steps")),
    }
}

fn action(words: &[String]) -> Option<Action> {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    // Any page shows an empty text, so such a step would prove nothing.
    let phrase = |words: &[&str]| Some(words.join(" ")).filter(|text| !text.trim().is_empty());
    Some(match words[..] {
        ["open"] => Action::Open { address: String::new(), status: None },
        ["open", address] => Action::Open { address: address.into(), status: None },
        ["open", address, status] => Action::Open { address: address.into(), status: Some(status.parse().ok()?) },
        ["click", ref target @ ..] => Action::Click(phrase(target)?),
        ["type", text, "in" | "into", ref field @ ..] => Action::Type { text: text.into(), field: phrase(field)? },
        ["select", option, "in" | "from", ref field @ ..] => {
            Action::Select { option: option.into(), field: phrase(field)? }
        }
        ["press", key] => Action::Press(key.into()),
        ["see", ref text @ ..] => Action::See(phrase(text)?),
        ["see-no", ref text @ ..] => Action::SeeNo(phrase(text)?),
        ["no-errors"] => Action::NoErrors,
        ["read"] => Action::Read,
        ["errors"] => Action::Errors,
        ["screenshot"] => Action::Screenshot,
        ["restart"] => Action::Restart,
        _ => return None,
    })
}

/// Each step as written, and its words. A quote counts only at the start of a word, so `see it's done` needs none.
fn split(text: &str) -> Result<Vec<(&str, Vec<String>)>, String> {
    let (mut steps, mut words, mut start) = (Vec::new(), Vec::new(), 0);
    let mut chars = text.char_indices().peekable();
    while let Some((at, first)) = chars.next() {
        match first {
            ';' | '\n' => {
                steps.push((text[start..at].trim(), std::mem::take(&mut words)));
                start = at + 1;
            }
            '"' | '\'' => {
                let mut word = String::new();
                loop {
                    match chars.next().ok_or_else(|| format!("a quote is not closed in `{}`", text[start..].trim()))?.1
                    {
                        '\\' => word.push(chars.next_if(|&(_, c)| c == first || c == '\\').map_or('\\', |(_, c)| c)),
                        c if c == first => break,
                        c => word.push(c),
                    }
                }
                words.push(word);
            }
            _ if first.is_whitespace() => {}
            _ => {
                let rest = std::iter::from_fn(|| chars.next_if(|&(_, c)| c != ';' && !c.is_whitespace()));
                words.push(std::iter::once(first).chain(rest.map(|(_, c)| c)).collect());
            }
        }
    }
    steps.push((text[start..].trim(), words));
    Ok(steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_stays_text() {
        let steps = parse("type \"a; \\\"b\\\" into\" into Your name\n see it's done;; click '#add'").unwrap();
        let actions: Vec<_> = steps.into_iter().map(|step| step.action).collect();
        let typed = Action::Type { text: "a; \"b\" into".into(), field: "Your name".into() };
        assert_eq!(actions, [typed, Action::See("it's done".into()), Action::Click("#add".into())]);
    }

    #[test]
    fn steps_that_cannot_be_followed_are_refused() {
        for (text, why) in [
            (" ; ", "no steps"),
            ("open /; clik Add", "`clik Add` is not"),
            ("see \"\"", "is not a browser step"),
            ("see \"open", "not closed"),
            (&"read;".repeat(MOST_STEPS + 1), "more than"),
            (&"x".repeat(LONGEST + 1), "longer than"),
        ] {
            assert!(parse(text).unwrap_err().contains(why), "{text}");
        }
    }
}
