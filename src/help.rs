//! The two lengths of help: `-h` has what a first night needs, and `--help` has everything, in groups.

use crate::cli::Cli;
use clap::{Arg, ArgMatches, Command, CommandFactory, builder::StyledStr, error::ErrorKind};
use std::fmt::Write;

type Groups = [(&'static str, &'static [&'static str])];

const ALL_COMMANDS: &Groups = &[
    ("Set up", &["demo", "doctor", "init", "plan", "tasks"]),
    ("Run", &["run", "start", "do", "goal", "resume", "stop"]),
    ("While it runs", &["status", "watch", "log", "add", "steer", "reload"]),
    ("The morning after", &["show", "review", "report", "answer", "accept", "retry", "undo", "redo", "sync", "verify"]),
    ("Tidy up", &["list", "archive", "cancel", "clean", "nuke", "memory"]),
    ("For other programs", &["mcp", "hook", "bypass", "browser", "worker", "completions", "man"]),
];
const FIRST_COMMANDS: &Groups = &[
    ("Set up", &["demo", "doctor", "plan"]),
    ("Run", &["run", "start", "do", "stop", "resume"]),
    ("See what it did", &["status", "watch", "show", "review"]),
];
const FIRST_FLAGS: &str = "agent check max-cost max-time max-iterations worktree jobs completion notify dry-run \
    until each minimize maximize target loop verify output extend try scripted";
/// A command with no more flags than this shows them all under `-h` too.
const FEW_FLAGS: usize = 12;

/// Parses the command line, or prints the help that it asks for and exits.
pub fn parse() -> ArgMatches {
    Cli::command().try_get_matches().unwrap_or_else(|error| {
        let is_brief = match error.kind() {
            ErrorKind::DisplayHelp => std::env::args_os().any(|word| word == "-h"),
            ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => true,
            _ => error.exit(),
        };
        let ralph = match is_brief {
            true => listing(FIRST_COMMANDS, "`ralph --help` lists every command.\n").mut_subcommands(with_first_flags),
            false => listing(ALL_COMMANDS, "`ralph COMMAND --help` lists a command's flags.{after-help}"),
        };
        ralph.get_matches()
    })
}

/// The command line, with a help that lists the commands of `groups`. clap itself has only one list of commands.
fn listing(groups: &Groups, end: &str) -> Command {
    let ralph = Cli::command();
    let style = ralph.get_styles().get_header();
    let mut template = StyledStr::from("{about-with-newline}\n{usage-heading} {usage}\n\n");
    for (heading, names) in groups {
        let commands = names.iter().filter_map(|name| ralph.find_subcommand(name)).zip(0..);
        let mut group = Command::new("ralph").max_term_width(110).disable_help_subcommand(true);
        group = group.subcommands(commands.map(|(command, place)| command.clone().display_order(place)));
        let rows = group.help_template("{subcommands}").render_help();
        writeln!(template, "{style}{heading}:{style:#}\n  {}", rows.ansi().to_string().trim_start()).ok();
    }
    write!(template, "{style}Options:{style:#}\n{{options}}\n\n{end}").ok();
    ralph.help_template(template)
}

fn with_first_flags(command: Command) -> Command {
    if command.get_arguments().count() <= FEW_FLAGS {
        return command;
    }
    let is_first = |arg: &Arg| arg.get_long().is_none_or(|long| FIRST_FLAGS.split(' ').any(|flag| flag == long));
    let more = format!("`ralph {} --help` lists every flag.", command.get_name());
    command.after_help(more).mut_args(|arg| if is_first(&arg) { arg.help_heading(None) } else { arg.hide(true) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let ralph = Cli::command();
        let mut shown: Vec<&str> =
            ralph.get_subcommands().filter(|command| !command.is_hide_set()).map(Command::get_name).collect();
        let mut grouped: Vec<&str> = ALL_COMMANDS.iter().flat_map(|(_, names)| *names).copied().collect();
        shown.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, shown);
    }

    #[test]
    fn each_first_flag_exists() {
        let ralph = Cli::command();
        let flags: Vec<_> =
            ralph.get_subcommands().flat_map(Command::get_arguments).filter_map(Arg::get_long).collect();
        FIRST_FLAGS.split(' ').for_each(|flag| assert!(flags.contains(&flag), "{flag}"));
    }
}
