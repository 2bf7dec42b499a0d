//! Reads a check's shell command for the ways in which its exit code can say less than its author meant.

mod scripts;
mod stages;

pub use scripts::scripts;
pub use stages::{FAILED, with_failures_told};

use std::ops::Range;
use tree_sitter::{Node, Parser, Tree};

/// Programs that only pass output on, and succeed whatever it says.
const FILTERS: [&str; 19] = [
    "awk", "cat", "column", "cut", "fold", "gawk", "head", "less", "more", "nl", "sed", "sort", "tac", "tail", "tee",
    "tr", "ts", "uniq", "wc",
];
/// How much more is read from a program once its filters have finished, so that it can end by itself.
const DRAINED: usize = 256 << 20;
const DEEPEST: usize = 16;

#[derive(Clone, Copy, Default, PartialEq)]
enum Joint {
    #[default]
    Then,
    And,
    Or,
}

#[derive(Default)]
struct Pipeline<'t> {
    /// How it is joined to the one before.
    joint: Joint,
    negated: bool,
    in_background: bool,
    /// Each command, and its text with its redirections.
    stages: Vec<(Node<'t>, Range<usize>)>,
}

/// `command`, changed so that a pipeline which ends in filters, as `pytest | tail` does, fails when the program before
/// them does. Unlike `pipefail`, this leaves `app --bad | grep -q usage` alone, and it needs no more than POSIX.
pub fn with_filters_seen_through(command: &str) -> String {
    let Some(tree) = command.contains('|').then(|| parse(command)).flatten() else { return command.to_owned() };
    seen_through(tree.root_node(), command, 0..command.len(), 0)
}

fn seen_through(block: Node, text: &str, within: Range<usize>, depth: usize) -> String {
    let stage = |(node, range): &(Node, Range<usize>)| match (node.kind(), inner_script(*node, text)) {
        _ if depth == DEEPEST => text[range.clone()].to_owned(),
        ("subshell" | "compound_statement", _) => seen_through(*node, text, range.clone(), depth + 1),
        (_, Some(script)) => {
            let changed = with_filters_seen_through(&text[script.clone()]);
            [&text[range.start..script.start], &changed, &text[script.end..range.end]].concat()
        }
        _ => text[range.clone()].to_owned(),
    };
    let (mut changed, mut done) = (String::new(), within.start);
    for Pipeline { stages, .. } in pipelines(block).iter().filter(|it| !it.negated && !it.in_background) {
        let Some(decider) = stages.iter().rposition(|(node, _)| !is_filter(*node, text)) else { continue };
        let (start, end) = (stages[0].1.start, stages[stages.len() - 1].1.end);
        let program = text[start..stages[decider].1.start].to_owned() + &stage(&stages[decider]);
        changed.push_str(&text[done..start]);
        changed.push_str(&match stages.get(decider + 1) {
            Some((_, first_filter)) => piped(&program, &text[first_filter.start..end]),
            None => program,
        });
        done = end;
    }
    changed + &text[done..within.end]
}

/// Both sides report their exit codes on descriptor 3. A program with no end is ended by SIGPIPE, as `head` means it to be.
fn piped(program: &str, filters: &str) -> String {
    let passes = if filters.contains("head") { "0|141" } else { "0" };
    format!(
        "(set +e; exec 4>&1; _codes=$({{ {{ ( {program} ) 3>&- 4>&-; echo $? >&3; }} | \
         {{ ( {filters} ) >&4 3>&- 4>&-; echo $? >&3; head -c {DRAINED} >/dev/null; }}; }} 3>&1); \
         for _code in $_codes; do case $_code in {passes}) ;; *) exit $_code ;; esac; done)"
    )
}

/// `command`, with `prefix` before the value in each assignment to the variable `name`.
pub fn with_assignments_prefixed(command: &str, name: &str, prefix: &str) -> String {
    let (mut changed, start) = (command.to_owned(), format!("{name}="));
    let Some(tree) = command.contains(&start).then(|| parse(command)).flatten() else { return changed };
    for (at, _) in command.rmatch_indices(&start) {
        let node = tree.root_node().descendant_for_byte_range(at, at + start.len());
        if node.is_some_and(|node| node.kind() == "variable_assignment" && node.start_byte() == at) {
            changed.insert_str(at + start.len(), prefix);
        }
    }
    changed
}

/// Whether `command` exits with 0 whatever its programs find, as `pytest || true` does.
pub fn cannot_fail(command: &str) -> bool {
    let words: Vec<&str> = command.split(|c: char| c.is_whitespace() || ";&|(){}".contains(c)).collect();
    let may_end_early = words.iter().any(|word| ["set", "exec", "trap", "."].contains(word))
        || words.iter().enumerate().any(|(at, word)| *word == "exit" && words.get(at + 1) != Some(&"0"));
    !may_end_early && parse(command).is_some_and(|tree| always_passes(tree.root_node(), command, 0))
}

fn always_passes(block: Node, text: &str, depth: usize) -> bool {
    let mut so_far = false;
    for pipeline in pipelines(block) {
        let decider = pipeline.stages.iter().rfind(|(node, _)| !is_filter(*node, text));
        let passes = decider.is_some_and(|(node, range)| match (node.kind(), &words(*node, text)[..]) {
            ("subshell" | "compound_statement", _) => depth < DEEPEST && always_passes(*node, text, depth + 1),
            (_, ["true" | ":" | "echo" | "printf", ..] | ["exit", "0"]) => !text[range.clone()].contains('>'),
            (_, words) => words.contains(&"--exit-zero"),
        });
        let passes = pipeline.in_background || passes && !pipeline.negated;
        so_far = match pipeline.joint {
            Joint::Then => passes,
            Joint::And => so_far && passes,
            Joint::Or => so_far || passes,
        };
    }
    so_far
}

/// `None` for a command that is better left alone: one with a fault, or with a here-document, whose text lies apart.
fn parse(command: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    parser.parse(command, None).filter(|tree| !tree.root_node().has_error() && !command.contains("<<"))
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

fn pipelines(block: Node) -> Vec<Pipeline> {
    pipelines_in(&children(block))
}

/// The grammar lets a redirection swallow the whole list before it, so its grouping is dropped and made anew.
fn pipelines_in<'t>(statements: &[Node<'t>]) -> Vec<Pipeline<'t>> {
    let mut found = vec![Pipeline::default()];
    for &statement in statements {
        let mut waiting = vec![statement];
        while let Some(node) = waiting.pop() {
            let Some(current) = found.last_mut() else { break };
            match node.kind() {
                "list" | "pipeline" | "redirected_statement" | "negated_command" => {
                    waiting.extend(children(node).into_iter().rev());
                }
                "&&" => found.push(Pipeline { joint: Joint::And, ..Pipeline::default() }),
                "||" => found.push(Pipeline { joint: Joint::Or, ..Pipeline::default() }),
                "!" => current.negated = true,
                "&" => found.iter_mut().rev().nth(1).into_iter().for_each(|last| last.in_background = true),
                "file_redirect" => current.stages.last_mut().into_iter().for_each(|it| it.1.end = node.end_byte()),
                kind if node.is_named() && kind != "comment" => current.stages.push((node, node.byte_range())),
                _ => {}
            }
        }
        if found.last().is_some_and(|last| !last.stages.is_empty()) {
            found.push(Pipeline::default());
        }
    }
    found.retain(|pipeline| !pipeline.stages.is_empty());
    found
}

/// A simple command's program and arguments.
fn words<'a>(command: Node, text: &'a str) -> Vec<&'a str> {
    let (mut cursor, name) =
        (command.walk(), command.child_by_field_name("name").filter(|_| command.kind() == "command"));
    let arguments = command.children_by_field_name("argument", &mut cursor).filter(|_| name.is_some());
    name.into_iter().chain(arguments).map(|word| &text[word.byte_range()]).collect()
}

fn is_filter(command: Node, text: &str) -> bool {
    let words = words(command, text);
    let Some((program, arguments)) = words.split_first() else { return false };
    let short_options =
        arguments.iter().filter(|word| !word.starts_with("--")).filter_map(|word| word.strip_prefix('-'));
    let has_option = |letters: &[char]| short_options.clone().any(|options| options.contains(letters));
    match program.rsplit('/').next().unwrap_or_default() {
        // With `-v` it drops noise. Otherwise it looks for something, and that is the verdict.
        "grep" | "egrep" => has_option(&['v']) && !has_option(&['q', 'c']),
        "awk" | "gawk" => !arguments.iter().any(|word| word.contains("exit")),
        "sort" => !has_option(&['c', 'C']),
        program => FILTERS.contains(&program),
    }
}

/// The script in `sh -c '...'`.
fn inner_script(command: Node, text: &str) -> Option<Range<usize>> {
    let ["sh" | "bash", "-c" | "-ec" | "-lc", script] = words(command, text)[..] else { return None };
    let inside = script.strip_prefix('\'')?.strip_suffix('\'').filter(|inside| !inside.contains('\''))?;
    let start = inside.as_ptr().addr() - text.as_ptr().addr();
    Some(start..start + inside.len())
}
