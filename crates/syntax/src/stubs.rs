//! Code whose new and changed functions keep their signatures and do nothing.

use crate::{
    language::Function,
    source::{Edit, Source, apply},
    tokens::normal_form,
};
use std::path::Path;

/// `new`, where each new or changed function returns a default value. `None` when nothing can be stubbed.
///
/// A Rust function whose return type has no value that can be named keeps its body, so that the rest compiles.
pub fn stubs(path: &Path, old: Option<&str>, new: &str) -> Option<String> {
    let (old, new) = (Source::parse(path, old.unwrap_or_default())?, Source::parse(path, new)?);
    let before = old.language.functions(&old);
    let mut edits = Vec::new();
    for function in new.language.functions(&new) {
        let namesakes: Vec<&Function> = before.iter().filter(|earlier| earlier.name == function.name).collect();
        let is_same = |earlier: &&Function| {
            old.slice(earlier.range.clone()) == new.slice(function.range.clone())
                || normal_form(&old, &earlier.nodes, &[]) == normal_form(&new, &function.nodes, &[])
        };
        if namesakes.iter().any(is_same) {
            continue;
        }
        match namesakes.first().and_then(|earlier| earlier_body(&old, earlier, &new, &function)) {
            Some(edit) => edits.push(edit),
            None => edits.extend(function.stub),
        }
    }
    (!edits.is_empty()).then(|| stubbed(&new, edits))
}

pub(crate) fn stubbed(source: &Source, mut edits: Vec<Edit>) -> String {
    edits.extend(source.language.allow_unused(source));
    apply(source.text, edits)
}

/// An empty constructor would make the unchanged methods throw, so a changed one gets back the body that it had.
fn earlier_body(old: &Source, earlier: &Function, new: &Source, function: &Function) -> Option<Edit> {
    let (was, is) = (earlier.constructor.as_ref()?, function.constructor.as_ref()?);
    let fits = was.parameters.iter().all(|name| is.parameters.contains(name))
        && old.indent(was.body.start) == new.indent(is.body.start);
    fits.then(|| (is.body.clone(), old.slice(was.body.clone()).to_owned()))
}
