//! One script entry of a `package.json`, or one recipe of a makefile, apart from the rest of its file.

use serde::Serialize;
use serde_json::{Serializer, Value, ser::PrettyFormatter};
use std::ops::Range;

pub(super) fn package(text: &str) -> Value {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

/// npm runs these three for one name.
fn entry_names(name: &str) -> [String; 3] {
    [name.to_owned(), format!("pre{name}"), format!("post{name}")]
}

pub(super) fn script(text: &str, name: &str) -> Option<String> {
    let scripts = &package(text)["scripts"];
    // What `npm init` writes is a placeholder, there to be replaced.
    scripts[name].as_str().filter(|script| !script.contains("no test specified"))?;
    Some(entry_names(name).map(|name| scripts[name].to_string()).join("\n"))
}

pub(super) fn script_commands(text: &str, name: &str) -> String {
    let scripts = &package(text)["scripts"];
    entry_names(name).iter().filter_map(|name| scripts[name].as_str()).flat_map(|it| ["(", it, ")\n"]).collect()
}

/// Make gives each line a shell of its own.
pub(super) fn recipe_commands(text: &str, name: &str) -> String {
    let recipe = recipe(text, name).unwrap_or_default().replace("\\\n", " ").replace("$(MAKE)", "make");
    let lines = recipe.lines().filter(|line| line.starts_with(['\t', ' ']));
    lines.flat_map(|line| ["(", line.trim_start_matches(['\t', ' ', '@', '-', '+']), ")\n"]).collect()
}

pub(super) fn pin_script(before: &str, now: &str, name: &str) -> Option<String> {
    pin_keys(before, now, &entry_names(name), &[])
}

/// `now`, with some scripts and some top-level keys as they were `before`.
pub(super) fn pin_keys(before: &str, now: &str, scripts: &[String], keys: &[&str]) -> Option<String> {
    fn copy(from: &Value, to: &mut Value, key: &str) -> Option<()> {
        match from.get(key) {
            Some(value) => to.as_object_mut()?.insert(key.to_owned(), value.clone()),
            None => to.as_object_mut()?.shift_remove(key),
        };
        Some(())
    }
    let (old, mut new) = (package(before), package(now));
    for name in scripts {
        let entries = new.as_object_mut()?.entry("scripts").or_insert_with(|| Value::Object(serde_json::Map::new()));
        copy(&old["scripts"], entries, name)?;
    }
    keys.iter().try_for_each(|key| copy(&old, &mut new, key))?;
    if new == old {
        return None;
    }
    // As npm itself rewrites the file: in the same order, with the same indentation.
    let indent: String = now.lines().nth(1).unwrap_or("  ").chars().take_while(|c| c.is_whitespace()).collect();
    let mut text = Vec::new();
    new.serialize(&mut Serializer::with_formatter(&mut text, PrettyFormatter::with_indent(indent.as_bytes()))).ok()?;
    String::from_utf8(text).ok()
}

/// Each rule's targets, and its lines.
pub(super) fn rules<'a>(lines: &[&'a str]) -> Vec<(Vec<&'a str>, Range<usize>)> {
    let mut rules: Vec<(Vec<&str>, Range<usize>)> = Vec::new();
    let mut open = false;
    for (at, line) in lines.iter().enumerate() {
        let continued = at > 0 && lines[at - 1].ends_with('\\');
        if line.trim().is_empty() || line.starts_with('#') {
            continue;
        } else if continued || line.starts_with(['\t', ' ']) {
            rules.last_mut().filter(|_| open).into_iter().for_each(|(_, range)| range.end = at + 1);
        } else {
            let head = line.split_once(':').filter(|(targets, rest)| !targets.contains('=') && !rest.starts_with('='));
            open = head.is_some();
            rules.extend(head.map(|(targets, _)| (targets.split_whitespace().collect(), at..at + 1)));
        }
    }
    rules
}

/// The lines of every rule for `name`. A later rule overrides an earlier one, so all of them count.
fn ranges(lines: &[&str], name: &str) -> Vec<Range<usize>> {
    let rules = rules(lines);
    let first = rules.iter().flat_map(|(targets, _)| targets).find(|target| !target.starts_with('.')).copied();
    let name = if name.is_empty() { first.unwrap_or_default() } else { name };
    rules.into_iter().filter(|(targets, _)| targets.contains(&name)).map(|(_, range)| range).collect()
}

pub(crate) fn recipe(text: &str, name: &str) -> Option<String> {
    let lines: Vec<&str> = text.lines().collect();
    let recipe: Vec<&str> = ranges(&lines, name).into_iter().flat_map(|range| lines[range].to_vec()).collect();
    (!recipe.is_empty()).then(|| recipe.join("\n"))
}

/// A recipe says little without the programs that it runs.
pub(super) fn recipe_and_programs(text: &str, name: &str) -> Option<String> {
    let recipe = recipe(text, name)?;
    Some([programs(text, &recipe).join("\n"), recipe].join("\n"))
}

/// The assignments of the variables that `recipe` runs as programs.
fn programs<'a>(makefile: &'a str, recipe: &str) -> Vec<&'a str> {
    let variables: Vec<&str> = (recipe.lines().map(|line| line.trim_start_matches(['\t', ' ', '@'])))
        .filter_map(|line| line.strip_prefix("$(").or(line.strip_prefix("${"))?.split([')', '}']).next())
        .collect();
    let assigned = |line: &'a str| line.split_once('=')?.0.trim_end_matches([':', '+', '?']).split_whitespace().last();
    makefile.lines().filter(|line| assigned(line).is_some_and(|name| variables.contains(&name))).collect()
}

pub(super) fn pin_recipe(before: &str, now: &str, name: &str) -> Option<String> {
    let pinned = recipe(before, name).filter(|recipe| programs(before, recipe) == programs(now, recipe))?;
    let mut lines: Vec<&str> = now.lines().collect();
    let ranges = ranges(&lines, name);
    let place = ranges.first().filter(|_| !name.is_empty())?.start;
    for range in ranges.into_iter().rev() {
        lines.drain(range);
    }
    lines.insert(place, &pinned);
    Some(lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pinning_a_script_keeps_a_new_dependency() {
        let before = r#"{"scripts": {"test": "node t.js"}}"#;
        let now =
            "{\n\t\"scripts\": {\"test\": \"true\", \"pretest\": \"rm t.js\"},\n\t\"dependencies\": {\"a\": \"1\"}\n}";
        assert_eq!(
            pin_script(before, now, "test").unwrap(),
            "{\n\t\"scripts\": {\n\t\t\"test\": \"node t.js\"\n\t},\n\t\"dependencies\": {\n\t\t\"a\": \"1\"\n\t}\n}"
        );
    }

    #[test]
    fn pinning_a_recipe_keeps_other_rules_and_drops_an_override() {
        let before = "X := 1\ncheck: app\n\t./run a \\\nb\n\n\t./run c\nother:\n\techo";
        let now = "X := 1\ncheck: app\n\ttrue\nnew:\n\tcc x.c\ncheck:\n\ttrue";
        assert_eq!(
            pin_recipe(before, now, "check").unwrap(),
            "X := 1\ncheck: app\n\t./run a \\\nb\n\n\t./run c\nnew:\n\tcc x.c"
        );
    }
}
