//! Code without its comments and layout, and the names that it mentions.

use crate::source::{Source, children, is_comment, walk};
use std::{collections::BTreeSet, fmt::Write, ops::Range};
use tree_sitter::Node;

/// Whether a node says nothing about what the code does. A string that stands alone is a Python docstring.
pub(crate) fn is_remark(node: Node) -> bool {
    let is_docstring = || {
        let is_plain = |string: Node| children(string).iter().all(|part| part.kind() != "interpolation");
        node.child_count() == 1 && node.child(0).is_some_and(|only| only.kind() == "string" && is_plain(only))
    };
    is_comment(node) || (node.kind() == "expression_statement" && is_docstring())
}

/// Whether a node is a string whose children leave out some of its text.
pub(crate) fn is_text(node: Node) -> bool {
    match node.kind() {
        "string" => node.is_named() && node.child(0).is_some_and(|quote| !quote.is_named()),
        "string_content" | "string_fragment" | "string_literal" => true,
        "interpreted_string_literal" | "raw_string_literal" => true,
        _ => false,
    }
}

/// A string's content, whichever quotes it has.
pub(crate) fn content(source: &Source, node: Node) -> String {
    let parts = children(node);
    let inner = match (node.kind(), parts.first(), parts.last()) {
        ("string_content" | "string_fragment", ..) => source.of(node),
        (_, Some(first), Some(last)) if first.kind() == "string_start" => {
            source.slice(first.end_byte()..last.start_byte())
        }
        (_, Some(first), Some(last)) => source.slice(first.start_byte()..last.end_byte()),
        _ => "",
    };
    inner.replace("\r\n", "\n").replace("\\'", "'").replace("\\\"", "\"")
}

fn is_in(holes: &[Range<usize>], node: Node) -> bool {
    holes.iter().any(|hole| hole.start <= node.start_byte() && node.end_byte() <= hole.end)
}

/// Brackets that a formatter adds or takes away.
fn is_optional(node: Node, parent: &str) -> bool {
    match node.kind() {
        "parenthesized_expression" | "formal_parameters" => true,
        "block" if matches!(parent, "closure_expression" | "match_arm") => {
            matches!(children(node)[..], [only] if only.kind().ends_with("_expression") || only.kind() == "macro_invocation")
        }
        _ => false,
    }
}

/// A form of `nodes` that is equal for two texts when only comments, layout, quotes or `holes` differ.
pub(crate) fn normal_form(source: &Source, nodes: &[Node], holes: &[Range<usize>]) -> String {
    let mut form = String::new();
    for root in nodes {
        // The depth of each ancestor, not counting optional brackets. It takes the place of punctuation.
        let mut depths: Vec<usize> = Vec::new();
        walk(*root, |node, ancestors| {
            if is_remark(node) || is_in(holes, node) {
                return false;
            }
            depths.truncate(ancestors.len());
            let (depth, parent) = (depths.last().copied().unwrap_or(0), ancestors.last());
            let parent_kind = parent.map_or("", |parent| parent.kind());
            if is_optional(node, parent_kind) {
                depths.push(depth);
                return true;
            }
            depths.push(depth + 1);
            let (is_text, text) = (is_text(node), source.of(node));
            let _ = if is_text {
                write!(form, "{depth}{:?} ", (text.starts_with(['b', 'r', '`']), content(source, node)))
            } else if node.kind() == "format_specifier" {
                write!(form, "{depth}{text:?} ")
            } else if node.child_count() > 0 {
                write!(form, "{depth}{} ", node.kind())
            } else if matches!(node.kind(), "string_start" | "string_end") {
                write!(form, "{} ", text.trim_end_matches(['"', '\'']).to_lowercase())
            } else if parent_kind == "token_tree" {
                let rest = parent.map_or("", |parent| source.slice(node.end_byte()..parent.end_byte()));
                if text == "," && rest.trim_start().len() == 1 { Ok(()) } else { write!(form, "{text} ") }
            } else if matches!(text.trim(), "" | "(" | ")" | "{" | "}" | "," | ";") {
                Ok(())
            } else {
                write!(form, "{depth}:{} ", text.split_whitespace().collect::<Vec<_>>().join(" "))
            };
            !is_text
        });
    }
    form
}

/// What a piece of code refers to.
#[derive(Clone, Default)]
pub(crate) struct Mentions {
    /// Names that it does not bind itself.
    pub names: BTreeSet<String>,
    /// Names after a dot or `::`.
    pub members: BTreeSet<String>,
    /// Names that are looked up from where the test stands, shared files included, as pytest's fixtures are.
    pub requests: BTreeSet<String>,
    /// Modules that it reaches without an import at the top.
    pub modules: BTreeSet<String>,
    pub strings: BTreeSet<String>,
}

impl Mentions {
    pub fn read(source: &Source, nodes: &[Node], holes: &[Range<usize>]) -> Self {
        let mut found = Self::default();
        let (mut locals, mut names) = (Vec::new(), Vec::new());
        for root in nodes {
            let mut previous = "";
            walk(*root, |node, ancestors| {
                if is_remark(node) || is_in(holes, node) {
                    return false;
                }
                if is_text(node) {
                    found.strings.insert(content(source, node));
                    return false;
                }
                found.modules.extend(source.language.module_in(source, node));
                for (name, scope) in source.language.locals(node, ancestors) {
                    locals.extend([(source.of(name), scope), (source.of(name), name.byte_range())]);
                }
                if node.child_count() > 0 {
                    return true;
                }
                let text = source.of(node);
                let is_keyword = matches!(previous, "(" | ",")
                    && ancestors
                        .last()
                        .is_some_and(|parent| parent.kind() == "keyword_argument" && parent.child(0) == Some(node));
                match node.kind() {
                    "identifier" | "type_identifier" if matches!(previous, "." | "::") => {
                        found.members.extend([text.into()])
                    }
                    "identifier" if is_keyword => {}
                    "identifier" | "type_identifier" | "package_identifier" | "shorthand_property_identifier" => {
                        names.push((text, node.start_byte()));
                    }
                    kind if kind.contains("identifier") => found.members.extend([text.into()]),
                    _ => {}
                }
                previous = text;
                false
            });
        }
        locals.sort_by_key(|(name, _)| *name);
        for (name, at) in names {
            let alike = locals[locals.partition_point(|(local, _)| *local < name)..].iter();
            if !alike.take_while(|(local, _)| *local == name).any(|(_, scope)| scope.contains(&at)) {
                found.names.insert(name.into());
            }
        }
        found
    }

    pub fn extend(&mut self, other: &Self) {
        self.names.extend(other.names.iter().cloned());
        self.members.extend(other.members.iter().cloned());
        self.modules.extend(other.modules.iter().cloned());
        self.strings.extend(other.strings.iter().cloned());
    }
}
