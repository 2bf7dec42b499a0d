//! Whether code can fail on purpose. When in doubt, it can.

use crate::{
    role::among,
    source::{Source, find, walk},
    tokens::{is_remark, is_text},
};
use std::ops::Range;
use tree_sitter::Node;

/// A name that starts with one of these, in any case, checks something.
const PREFIXES: &str = "assert debug_assert prop_assert expect should must verify check ensure fail fatal panic unwrap \
    unreachable raises throws reject warns deprecated_call snapshot compile_fail";
/// The names in an assertion such as `assert!(true)` or `expect(1).toBe(1)`.
const PLAIN: &str =
    "self t assert assert_eq assertTrue assertEqual expect toBe toEqual toBeTruthy ok equal strictEqual True";

pub(crate) fn asserts(source: &Source, nodes: &[Node], holes: &[Range<usize>]) -> bool {
    let mut found = false;
    for root in nodes {
        walk(*root, |node, _| {
            let is_hole = holes.contains(&node.byte_range());
            if found || is_hole || is_remark(node) || is_text(node) || always_holds(source, node) {
                return false;
            }
            found = match node.kind() {
                "assert_statement" | "raise_statement" | "throw_statement" | "try_expression" => true,
                // Go's testify has a package of this name, and JavaScript a function.
                "selector_expression" => source.field(node, "operand") == "require",
                kind => kind.contains("identifier") && node.child_count() == 0 && checks(source.of(node)),
            };
            true
        });
    }
    found
}

fn checks(name: &str) -> bool {
    let lower = name.trim_start_matches('_').to_lowercase();
    let is_value = lower.starts_with("expected");
    among(name, "Error Errorf") || (!is_value && PREFIXES.split(' ').any(|prefix| lower.starts_with(prefix)))
}

/// Whether `node` is an assertion about nothing but constants that are true.
fn always_holds(source: &Source, node: Node) -> bool {
    let could_fail = |part: Node| match source.of(part) {
        "false" | "False" | "0" | "None" | "null" | "undefined" | "not" => true,
        name => part.kind().contains("identifier") && !among(name, PLAIN),
    };
    matches!(node.kind(), "expression_statement" | "assert_statement" | "macro_invocation")
        && find(node, &[], could_fail).is_empty()
}
