//! One version's code with another's inline tests and doc tests.

use crate::{
    language::{self, InlineTest},
    source::{Edit, Source, apply},
};
use std::path::Path;

/// One version's code with another's inline tests. Either may be empty. Without inline tests, it is `code_from`.
///
/// Doc tests go with the item that they document, so only those of items in both versions are carried over.
pub fn graft(path: &Path, code_from: &str, tests_from: &str) -> String {
    if !language::of(path).is_some_and(|it| it.may_hold_tests(code_from) || it.may_hold_tests(tests_from)) {
        return code_from.to_owned();
    }
    let (Some(code), Some(tests)) = (Source::parse(path, code_from), Source::parse(path, tests_from)) else {
        return code_from.to_owned();
    };
    let mut edits = inline_tests(&code, &tests);
    let mut wanted = tests.language.docs(&tests);
    for doc in code.language.docs(&code) {
        let Some(at) = wanted.iter().position(|other| other.owner == doc.owner) else { continue };
        let other = wanted.remove(at);
        if other.examples != doc.examples {
            let text = if other.range.is_empty() { other.blank } else { tests.slice(other.range) };
            let gap = if doc.range.is_empty() { doc.gap.as_str() } else { "" };
            edits.push((doc.range, format!("{text}{gap}")));
        }
    }
    apply(code_from, edits)
}

/// An item takes the place of its counterpart, because a macro must stay before its uses.
fn inline_tests(code: &Source, tests: &Source) -> Vec<Edit> {
    let mut replaced = code.language.inline_tests(code);
    let mut edits = Vec::new();
    let mut waiting: Vec<InlineTest> = Vec::new();
    for item in tests.language.inline_tests(tests) {
        let Some(at) = replaced.iter().position(|old| (&old.within, &old.name) == (&item.within, &item.name)) else {
            waiting.push(item);
            continue;
        };
        let before = waiting.extract_if(.., |new| new.within == item.within);
        let texts: Vec<&str> =
            before.map(|new| new.range).chain([item.range]).map(|range| tests.slice(range)).collect();
        edits.push((replaced.remove(at).range, texts.join("\n")));
    }
    edits.extend(replaced.into_iter().map(|old| (old.range, String::new())));
    for item in waiting {
        let (end, missing) = code.language.end_of(code, &item.within);
        let opening: String = missing.iter().map(|header| format!("{header} {{\n")).collect();
        edits.push((end..end, format!("\n{opening}{}\n{}", tests.slice(item.range), "}\n".repeat(missing.len()))));
    }
    edits
}
