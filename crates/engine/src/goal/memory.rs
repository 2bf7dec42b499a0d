//! Remembered prompts, by the kind of goal that they were written for.
//!
//! A goal's kind is the words before its subject: "haiku" in "Write a haiku about rain". Each kind has one file, so
//! that goals which run at once need no lock.

use super::Prompts;
use crate::{Result, dirs::user_state_dir, text};
use fs_err as fs;
use jiff::Timestamp;
use ralph_exec::Env;
use serde::{Deserialize, Serialize};
use std::{io::Write, path::PathBuf};

/// Past this many kinds, the one that was used longest ago goes.
pub const MOST_KINDS: usize = 100;
const LONGEST_KIND: usize = 12;
/// The words that end a goal's kind and start its subject.
const SUBJECT_STARTS: &str = "about on of for that which who whose where when with without to from by using regarding \
    concerning describing explaining called named titled";
/// Words that say nothing of either.
const FILLER: &str = "a an the in into as at and or but not no is are be it its this these those i me my we us our you \
    your please can could would should must will do does write compose create make draft generate produce give need want \
    some one new short brief long simple small good nice have has if then than so each every all any only";

pub struct Memory {
    dir: PathBuf,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Remembered {
    pub kind: Vec<String>,
    #[serde(flatten)]
    pub prompts: Prompts,
    pub used: Timestamp,
}

impl Memory {
    /// The user's, which serves every folder.
    pub fn of(env: &Env) -> Result<Self> {
        Ok(Self { dir: user_state_dir(env)?.join("memory") })
    }

    pub(super) fn dir(&self) -> PathBuf {
        self.dir.clone()
    }

    /// The latest first. A file that cannot be read costs one call, and is then written again.
    pub fn list(&self) -> Vec<Remembered> {
        let files = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let mut all: Vec<Remembered> =
            files.filter_map(|file| serde_json::from_slice(&fs::read(file.path()).ok()?).ok()).collect();
        all.sort_by_key(|entry| std::cmp::Reverse(entry.used));
        all
    }

    /// Returns how many kinds were forgotten.
    pub fn clear(&self) -> Result<usize> {
        let count = self.list().len();
        crate::workspace::remove(&self.dir)?;
        Ok(count)
    }

    pub(super) fn recall(&self, goal: &str) -> Option<Prompts> {
        let kind = kind_of(goal);
        let alike = self.list().into_iter().filter(|entry| are_alike(&entry.kind, &kind));
        let entry = alike.min_by_key(|entry| entry.kind != kind)?;
        // The time only decides what is forgotten first.
        self.write(&Remembered { used: Timestamp::now(), ..entry.clone() }).ok();
        let particular: Vec<String> = entry.kind.into_iter().filter(|word| !kind.contains(word)).collect();
        Some(without(&particular, &entry.prompts))
    }

    /// Stores the prompts without what is particular to `goal`, which is itself not stored.
    pub(super) fn keep(&self, goal: &str, prompts: Prompts) -> Result<()> {
        let kind = kind_of(goal);
        if kind.is_empty() || kind.len() > LONGEST_KIND {
            return Ok(());
        }
        let mut particular: Vec<String> = words(goal).filter(|word| is_telling(word) && !kind.contains(word)).collect();
        particular.sort();
        particular.dedup();
        self.write(&Remembered { kind, prompts: without(&particular, &prompts), used: Timestamp::now() })?;
        self.list().iter().skip(MOST_KINDS).try_for_each(|old| Ok(crate::workspace::remove(&self.path(old))?))
    }

    fn write(&self, entry: &Remembered) -> std::io::Result<()> {
        fs::create_dir_all(&self.dir)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
        file.write_all(&serde_json::to_vec_pretty(entry)?)?;
        file.persist(self.path(entry)).map(drop).map_err(|error| error.error)
    }

    fn path(&self, entry: &Remembered) -> PathBuf {
        self.dir.join(format!("{}.json", text::digest(&entry.kind)))
    }
}

/// In lower case and in the singular, as far as a last `s` tells.
fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(|word| {
        let word = word.to_lowercase();
        let is_plural = word.len() > 3 && !["ss", "is"].iter().any(|end| word.ends_with(end)) && is_telling(&word);
        word.strip_suffix('s').filter(|_| is_plural).unwrap_or(&word).to_owned()
    })
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_telling(word: &str) -> bool {
    !is_in(FILLER, word) && !is_in(SUBJECT_STARTS, word) && word != "s"
}

fn kind_of(goal: &str) -> Vec<String> {
    let clause = goal.trim().split(['\n', ':', ';', '.', '?', '!', '"', '“', '(']).next().unwrap_or_default();
    let from_the_first = words(clause).skip_while(|word| !is_telling(word));
    from_the_first.take_while(|word| !is_in(SUBJECT_STARTS, word)).filter(|word| is_telling(word)).collect()
}

/// Whether the thing asked for is a document, in which a code fence is only an example.
pub(super) fn asks_for_prose(goal: &str) -> bool {
    const PROSE: &str = "announcement article changelog documentation email essay explanation guide letter manual memo \
        message note post proposal readme report summary tutorial";
    kind_of(goal).iter().take(3).next_back().is_some_and(|thing| is_in(PROSE, thing))
}

/// Each has the other's last word, which names the thing, and they share half of all their words.
fn are_alike(one: &[String], other: &[String]) -> bool {
    let shared = one.iter().filter(|word| other.contains(word)).count();
    let has_last = |of: &[String], within: &[String]| of.last().is_some_and(|last| within.contains(last));
    has_last(one, other) && has_last(other, one) && 3 * shared >= one.len() + other.len()
}

/// Drops each sentence that has a particular word. A prompt's first says who the role is, so it loses only its subject.
fn without(particular: &[String], prompts: &Prompts) -> Prompts {
    // "rain" also stands for "rainy" and "raindrops".
    let is_form_of = |word: &str, stem: &String| word == stem || (stem.len() > 3 && word.starts_with(stem.as_str()));
    let mentions = |text: &str| words(text).any(|word| particular.iter().any(|stem| is_form_of(&word, stem)));
    let before_subject = |sentence: &str| {
        let before = sentence.split_whitespace().take_while(|word| !is_in(SUBJECT_STARTS, &word.to_lowercase()));
        before.filter(|word| !mentions(word)).collect::<Vec<_>>().join(" ")
    };
    let general = |text: &str, end: &str, built_in: String| {
        let mut sentences = text.trim().split_inclusive(['.', '!', '?', '\n']);
        let first = sentences.next().unwrap_or_default();
        let first = if mentions(first) { before_subject(first) + end } else { first.to_owned() };
        let kept = sentences.filter(|sentence| !mentions(sentence)).fold(first, |all, sentence| all + sentence);
        if kept.contains(char::is_alphanumeric) { kept } else { built_in }
    };
    let built_in = Prompts::built_in();
    Prompts {
        domain: general(&prompts.domain, "", built_in.domain),
        generator_prompt: general(&prompts.generator_prompt, ".", built_in.generator_prompt),
        critique_prompt: general(&prompts.critique_prompt, ".", built_in.critique_prompt),
        judge_prompt: general(&prompts.judge_prompt, ".", built_in.judge_prompt),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn goals_are_alike_by_their_kind_and_not_by_their_subject() {
        let alike = |one, other| are_alike(&kind_of(one), &kind_of(other));
        assert!(alike("Write a haiku about rain", "Write a haiku about snow"));
        assert!(alike("Write a haiku about rain", "I want you to compose three Haikus on the sea."));
        assert!(alike("Write a Python function that sorts", "write a python function to parse dates"));
        assert!(!alike("Write a haiku about rain", "Write a SQL parser"));
        assert!(!alike("Write a haiku about rain", "Write an essay about rain"));
        assert!(!alike("Write a JSON parser", "Write a SQL parser"));
        assert!(!alike("Write a parser in Rust", "Write a parser in Python"));
        assert!(!alike("Write", "Write"));
    }

    #[test]
    fn the_store_is_bounded_and_keeps_nothing_of_the_subject() {
        let folder = tempfile::tempdir().unwrap();
        let memory = Memory { dir: folder.path().join("memory") };
        let generator_prompt =
            "You write haiku about wet, grey Rain. Count syllables. Mention raindrops and umbrellas.".into();
        let prompts = Prompts { domain: "rain poetry".into(), generator_prompt, ..Prompts::built_in() };
        memory.keep("Write a haiku about rain", prompts).unwrap();
        for number in 0..MOST_KINDS + 5 {
            memory.keep(&format!("Write a form{number}"), Prompts::built_in()).unwrap();
            let recalled = memory.recall("Write a haiku about snow").unwrap();
            assert_eq!(recalled.domain, "poetry");
            assert_eq!(recalled.generator_prompt, "You write haiku. Count syllables.");
        }
        assert!(memory.recall("Write a form0").is_none());
        assert_eq!(memory.clear().unwrap(), MOST_KINDS);
        assert!(memory.list().is_empty());
    }
}
