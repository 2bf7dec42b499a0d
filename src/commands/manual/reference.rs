//! The command reference, `docs/commands.md`. Many commands take the flags of `run`, which it describes once.

use clap::{Arg, Command};

const INTRODUCTION: &str = "<!-- Generated: ralph man --markdown > docs/commands.md -->
# Commands

`ralph COMMAND --help` says the same at a terminal. The flags of `run` and `goal` are also keys of
[`ralph.toml`](running.md#settings), and [Scripting](scripting.md) has the exit codes.";

/// A command with fewer of `run`'s flags than this is easier to read with them spelled out.
const FEWEST_SHARED: usize = 4;

#[derive(PartialEq)]
struct Row {
    heading: String,
    name: String,
    meaning: String,
}

pub fn page(ralph: Command) -> String {
    let mut ralph = ralph.disable_help_subcommand(true).disable_help_flag(true);
    ralph.build();
    let mut blocks = vec![INTRODUCTION.to_owned()];
    let link = |command: &Command| format!("[`{0}`](#ralph-{0})", command.get_name());
    blocks.push(table("Command", ralph.get_subcommands().map(|command| (link(command), about(command)))));
    let of_run = ralph.find_subcommand("run").map(rows).unwrap_or_default();
    for command in ralph.get_subcommands() {
        describe(command, if command.get_name() == "run" { &[] } else { &of_run }, &mut blocks);
    }
    blocks.join("\n\n")
}

fn describe(command: &Command, of_run: &[Row], blocks: &mut Vec<String>) {
    let usage = command.clone().render_usage().to_string();
    blocks.push(format!("## `{}`", command.get_bin_name().unwrap_or_default()));
    blocks.push(format!("{}.", about(command)));
    blocks.push(format!("```text\n{}\n```", usage.trim_start_matches("Usage: ")));

    let is_shared = |row: &Row| row.name.starts_with("`-") && of_run.contains(row);
    let mut own = rows(command);
    if own.iter().filter(|row| is_shared(row)).count() >= FEWEST_SHARED {
        let shared: Vec<String> = own.extract_if(.., |row| is_shared(row)).map(|row| row.name).collect();
        blocks.push(match shared.len() == of_run.iter().filter(|row| is_shared(row)).count() {
            true => "It takes every flag of [`run`](#ralph-run).".to_owned(),
            false => format!("As for [`run`](#ralph-run): {}.", shared.join(", ")),
        });
    }
    while let Some(heading) = own.first().map(|row| row.heading.clone()) {
        let under = own.extract_if(.., |row| row.heading == heading);
        blocks.push(table(&heading, under.map(|row| (row.name, row.meaning))));
    }
    command.get_subcommands().filter(|inner| !inner.is_hide_set()).for_each(|inner| describe(inner, of_run, blocks));
}

fn rows(command: &Command) -> Vec<Row> {
    let row = |arg: &Arg| {
        let short = arg.get_short().map(|short| format!("`-{short}`, ")).unwrap_or_default();
        let aliases = arg.get_visible_aliases().into_iter().flatten().map(|alias| format!(", `--{alias}`"));
        Row {
            heading: arg.get_help_heading().unwrap_or("Argument").to_owned(),
            name: format!("{short}`{arg}`{}", aliases.collect::<String>()),
            meaning: meaning(arg),
        }
    };
    let shown = || command.get_arguments().filter(|arg| !arg.is_hide_set());
    shown().filter(|arg| arg.is_positional()).chain(shown().filter(|arg| !arg.is_positional())).map(row).collect()
}

fn meaning(arg: &Arg) -> String {
    let mut meaning = arg.get_help().map(ToString::to_string).unwrap_or_default();
    if arg.get_action().takes_values() {
        let choices: Vec<_> = arg.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
        meaning.extend((!choices.is_empty()).then(|| format!(": {}", choices.join(", "))));
        meaning.extend(arg.get_default_values().iter().map(|value| format!(" [default: {}]", value.display())));
    }
    meaning
}

fn about(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

fn table(heading: &str, rows: impl Iterator<Item = (String, String)>) -> String {
    let rows =
        rows.map(|(name, meaning)| format!("\n| {} | {} |", name.replace('|', "\\|"), meaning.replace('|', "\\|")));
    format!("| {heading} | |\n|---|---|{}", rows.collect::<String>())
}
