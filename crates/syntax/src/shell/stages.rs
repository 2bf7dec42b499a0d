//! Has every program of a command say when it fails, wherever it stands.

use super::{DEEPEST, Joint, children, parse, pipelines_in, words};
use std::ops::Range;
use tree_sitter::Node;

/// Starts the line on stderr that tells of a failure. The exit code follows.
pub const FAILED: &str = "ralph: a part of the command exited with code ";
/// Programs that pass on the exit code of the one that they start, or one of their own for any failure of it.
const LAUNCHERS: [&str; 7] = ["command", "env", "find", "nice", "time", "timeout", "xargs"];

/// `command`, changed so that each program which fails prints [`FAILED`], unless an `&&`, an `||` or a `!` acts on
/// that. To find nothing is no failure of `grep`. `None` if the command cannot be read.
pub fn with_failures_told(command: &str) -> Option<String> {
    let mut additions = Additions::default();
    additions.tell(&children(parse(command)?.root_node()), command, 0);
    let (mut changed, mut done) = ("exec 9>&2; ".to_owned(), 0);
    for (at, text) in additions.0 {
        changed.extend([&command[done..at], &text]);
        done = at;
    }
    Some(changed + &command[done..])
}

/// What is to be put into a command, and where, from its start to its end.
#[derive(Default)]
struct Additions(Vec<(usize, String)>);

impl Additions {
    fn tell(&mut self, statements: &[Node], text: &str, depth: usize) {
        let all = pipelines_in(statements);
        for (at, pipeline) in all.iter().enumerate().filter(|(_, it)| !it.negated && !it.in_background) {
            let is_acted_on = all.get(at + 1).is_some_and(|next| next.joint != Joint::Then);
            for (place, (node, range)) in pipeline.stages.iter().enumerate() {
                let (words_of, later) = (words(*node, text), &pipeline.stages[place + 1..]);
                if later.is_empty() && is_acted_on || node.kind() == "function_definition" {
                    self.look_inside(*node, text, depth);
                    continue;
                }
                self.0.push((range.start, "{ ".into()));
                if let Some(search) = launched_search(&words_of) {
                    self.0.push((span(search, text).start, r#"sh -c '"$@"; [ $? -le 1 ]' sh "#.into()));
                } else {
                    self.look_inside(*node, text, depth);
                }
                let finds_nothing = if searches(&words_of) { "|1" } else { "" };
                let is_cut_off = later.iter().any(|(node, _)| words(*node, text).first() == Some(&"head"));
                let fine = format!("0{finds_nothing}{}", if is_cut_off { "|141" } else { "" });
                let told = format!(r#"echo "{FAILED}$_code" >&9; (exit $_code)"#);
                self.0.push((range.end, format!("; _code=$?; case $_code in {fine}) ;; *) {told} ;; esac; }}")));
            }
        }
    }

    /// Does the same for the commands that `node` holds.
    fn look_inside(&mut self, node: Node, text: &str, depth: usize) {
        if depth == DEEPEST {
            return;
        }
        if let Some(script) = quoted_script(&words(node, text)) {
            return self.tell_quoted(script, text, depth);
        }
        let parts = children(node);
        let after = |keyword| parts.iter().position(|part| part.kind() == keyword).map_or(parts.len(), |at| at + 1);
        // A condition is there to fail.
        let start = match node.kind() {
            "subshell" | "compound_statement" | "do_group" | "command_substitution" | "else_clause" => 0,
            "if_statement" | "elif_clause" => after("then"),
            "case_item" => after(")"),
            _ => parts.len(),
        };
        let end = start + parts[start..].iter().take_while(|part| !part.kind().ends_with("_clause")).count();
        parts[..start].iter().for_each(|part| self.look_inside(*part, text, depth + 1));
        self.tell(&parts[start..end], text, depth + 1);
        parts[end..].iter().for_each(|part| self.look_inside(*part, text, depth + 1));
    }

    /// `quoted` is a script with its quotes, which what is added must not end.
    fn tell_quoted(&mut self, quoted: &str, text: &str, depth: usize) {
        let script = &quoted[1..quoted.len() - 1];
        let Some(tree) = parse(script) else { return };
        let mut inner = Self::default();
        inner.tell(&children(tree.root_node()), script, depth + 1);
        let escaped = |added: String| match quoted.starts_with('"') {
            true => added.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$"),
            false => added.replace('\'', r"'\''"),
        };
        self.0.extend(inner.0.into_iter().map(|(at, added)| (span(script, text).start + at, escaped(added))));
    }
}

/// Where `part` lies in `text`, of which it is a slice.
fn span(part: &str, text: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or_default()
}

/// The script in `sh -c '...'` or `env bash -ec "..."`, if its text is the same once its quotes are gone.
fn quoted_script<'a>(words: &[&'a str]) -> Option<&'a str> {
    let shell = words.iter().position(|word| ["sh", "bash", "dash", "zsh"].contains(&name(word)))?;
    let is_started = shell == 0 || LAUNCHERS.contains(&name(words[0]));
    let script = *words[shell..].iter().skip_while(|word| !(word.starts_with('-') && word.ends_with('c'))).nth(1)?;
    let is_within = |quote: char, special: &[char]| {
        script.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote)).is_some_and(|it| !it.contains(special))
    };
    // A substitution in double quotes is run by the outer shell.
    let is_plain = is_within('\'', &['\'']) || is_within('"', &['"', '\\', '`']) && !script.contains("$(");
    (is_started && is_plain).then_some(script)
}

fn searches(words: &[&str]) -> bool {
    let program = words.first().map_or("", |program| name(program));
    ["grep", "egrep", "fgrep", "zgrep", "rg", "ag"].contains(&program) || program == "git" && words.contains(&"grep")
}

/// The `grep` in `xargs grep` and its like. `find` acts on what a command that ends in `;` finds.
fn launched_search<'a>(words: &[&'a str]) -> Option<&'a str> {
    let launcher = name(words.first()?);
    let is_passed_on = LAUNCHERS.contains(&launcher) && (launcher != "find" || words.last() == Some(&"+"));
    let from = if launcher == "find" { words.iter().rposition(|word| word.starts_with("-exec"))? } else { 1 };
    let is_option =
        |word: &str| word.contains(['=', '{']) || word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
    let at = (from..words.len()).find(|&at| !is_option(words[at]))?;
    (is_passed_on && searches(&words[at..])).then(|| words[at])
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
            (r#"bash -c "false | wc -l""#, true, "0"),
            (r#"N=2; env sh -ec "echo $N | cat""#, false, "2"),
            ("env A=1 /bin/sh -c 'false | wc -l'", true, "0"),
            ("if true; then false | wc -l; fi", true, "0"),
            ("if false; then :; elif false; then :; else false | wc -l; fi", true, "0"),
            ("case a in a) false | wc -l;; esac", true, "0"),
            ("echo /dev/null | xargs -n 1 grep x | wc -l", false, "0"),
            ("echo /no/file | xargs grep x | wc -l", true, "0"),
            ("sh -c 'timeout 5 grep x /dev/null | wc -l'", false, "0"),
            (r#"sh -c "find /dev/null -exec grep x {} + | wc -l""#, false, "0"),
            ("find /no/folder -exec grep x {} + | wc -l", true, "0"),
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
