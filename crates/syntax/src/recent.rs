//! The trees of the last few long texts. The gates ask several questions of each version of a file, and to parse one of
//! a few thousand lines takes a tenth of a second.

use std::{
    cell::RefCell,
    collections::VecDeque,
    path::{Path, PathBuf},
};
use tree_sitter::Tree;

const SHORTEST: usize = 16 << 10;
/// How much text is remembered in all. A tree takes some tens of times the room of its text.
const MOST: usize = 1 << 20;

thread_local! {
    /// The newest is first.
    static PARSED: RefCell<VecDeque<(PathBuf, String, Tree)>> = RefCell::default();
}

/// The tree of `text`, for which `parse` is called unless it is remembered.
pub(crate) fn tree(path: &Path, text: &str, parse: impl FnOnce() -> Option<Tree>) -> Option<Tree> {
    if !(SHORTEST..=MOST).contains(&text.len()) {
        return parse();
    }
    PARSED.with_borrow_mut(|parsed| {
        let known = parsed.iter().position(|(its_path, its_text, _)| its_path == path && its_text == text);
        let newest =
            known.map_or_else(|| Some((path.to_owned(), text.to_owned(), parse()?)), |at| parsed.remove(at))?;
        let tree = newest.2.clone();
        parsed.push_front(newest);
        while parsed.iter().map(|(_, text, _)| text.len()).sum::<usize>() > MOST {
            parsed.pop_back();
        }
        Some(tree)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_parsed_again_only_if_it_differs_or_was_crowded_out() {
        let is_parsed = |path: &str, letter: &str| {
            let (mut parser, mut was_called) = (tree_sitter::Parser::new(), false);
            parser.set_language(&tree_sitter_python::LANGUAGE.into()).expect("a grammar");
            tree(path.as_ref(), &letter.repeat(MOST / 2), || {
                was_called = true;
                parser.parse("", None)
            });
            was_called
        };
        let asked = [("a.py", "x"), ("a.py", "y"), ("a.py", "x"), ("b.py", "x"), ("a.py", "x"), ("a.py", "y")];
        assert_eq!(asked.map(|(path, letter)| is_parsed(path, letter)), [true, true, false, true, false, true]);
    }
}
