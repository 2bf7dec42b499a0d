//! Has every program of a command say when it fails, wherever it stands.

use super::{DEEPEST, Joint, inner_script, parse, pipelines, words};
use std::ops::Range;
use tree_sitter::Node;

/// Starts the line on stderr that tells of a failure. The exit code follows.
pub const FAILED: &str = "ralph: a part of the command exited with code ";

/// `command`, changed so that each program which fails prints [`FAILED`], unless an `&&`, an `||` or a `!` acts on
/// that. To find nothing is no failure of `grep`. `None` if the command cannot be read.
pub fn with_failures_told(command: &str) -> Option<String> {
    Some(format!("exec 9>&2; {}", told(parse(command)?.root_node(), command, 0..command.len(), 0)))
}

fn told(block: Node, text: &str, within: Range<usize>, depth: usize) -> String {
    let (all, mut changed, mut done) = (pipelines(block), String::new(), within.start);
    for (at, pipeline) in all.iter().enumerate().filter(|(_, it)| !it.negated && !it.in_background) {
        let is_acted_on = all.get(at + 1).is_some_and(|next| next.joint != Joint::Then);
        for (place, (node, range)) in pipeline.stages.iter().enumerate() {
            let (stage, later) = (inside(*node, text, range.clone(), depth), &pipeline.stages[place + 1..]);
            let finds_nothing = if searches(&words(*node, text)) { "|1" } else { "" };
            let is_cut_off = later.iter().any(|(node, _)| words(*node, text).first() == Some(&"head"));
            let fine = format!("0{finds_nothing}{}", if is_cut_off { "|141" } else { "" });
            changed.push_str(&text[done..range.start]);
            changed.push_str(&match later.is_empty() && is_acted_on || node.kind() == "function_definition" {
                true => stage,
                false => format!("{{ {stage}; _code=$?; case $_code in {fine}) ;; *) echo \"{FAILED}$_code\" >&9; (exit $_code) ;; esac; }}"),
            });
            done = range.end;
        }
    }
    changed + &text[done..within.end]
}

/// The text of `node`, with the commands that it holds changed.
fn inside(node: Node, text: &str, range: Range<usize>, depth: usize) -> String {
    if depth == DEEPEST {
        return text[range].to_owned();
    }
    if matches!(node.kind(), "subshell" | "compound_statement" | "do_group" | "command_substitution") {
        return told(node, text, range, depth + 1);
    }
    if let Some(script) = inner_script(node, text)
        && let Some(tree) = parse(&text[script.clone()])
    {
        let changed = told(tree.root_node(), &text[script.clone()], 0..script.len(), depth + 1);
        return [&text[range.start..script.start], &changed, &text[script.end..range.end]].concat();
    }
    let (mut changed, mut done) = (String::new(), range.start);
    for child in node.named_children(&mut node.walk()) {
        changed.push_str(&text[done..child.start_byte()]);
        changed.push_str(&inside(child, text, child.byte_range(), depth + 1));
        done = child.end_byte();
    }
    changed + &text[done..range.end]
}

fn searches(words: &[&str]) -> bool {
    let program = words.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default();
    ["grep", "egrep", "fgrep", "zgrep", "rg", "ag"].contains(&program) || program == "git" && words.contains(&"grep")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_told_wherever_it_is_and_the_output_stays() {
        for (command, fails, output) in [
            ("echo a | wc -l", false, "1"),
            ("false | wc -l", true, "0"),
            ("false | grep -c x", true, "0"),
            ("echo a | grep -c x", false, "0"),
            ("echo a | grep x 2>&1 | wc -l", false, "0"),
            ("grep x /no/file 2>/dev/null | wc -l", true, "0"),
            ("false; echo 0", true, "0"),
            ("(false || true) | wc -l", false, "0"),
            ("false | wc -l || true", true, "0"),
            ("cd / && echo $(false | wc -l)", true, "0"),
            ("n=$(echo a | wc -l)\necho $n # done", false, "1"),
            ("sh -c 'false | wc -l'", true, "0"),
            ("for f in a b; do false | cat; done | wc -l", true, "0"),
            ("if echo a | grep -q x; then echo 1; else echo 2; fi", false, "2"),
            ("echo a | grep -q x && echo 1 || echo 2", false, "2"),
            ("yes 3 | head -1", false, "3"),
            ("echo $((1 + 2))", false, "3"),
        ] {
            let script = with_failures_told(command).unwrap();
            #[allow(clippy::disallowed_types, clippy::disallowed_methods)]
            let ran = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
            let (out, err) = (String::from_utf8_lossy(&ran.stdout), String::from_utf8_lossy(&ran.stderr));
            assert_eq!(
                (err.contains(FAILED), ran.status.success() || fails, out.trim()),
                (fails, true, output),
                "{script}\n{err}"
            );
        }
    }
}
