//! The settings files and the command line as layers of flags.
//!
//! A key of the file is turned into its flag and parsed like one, so the two cannot drift apart.

use crate::{cli::Cli, host::Here};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, CommandFactory, FromArgMatches, ValueHint, parser::ValueSource};
use ralph_agent::{Named, Server};
use ralph_engine::{Error, Result};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::LazyLock,
};
use toml::{Spanned, Value};

/// The commands whose flags are keys of the file.
const CONFIGURABLE: [&str; 2] = ["run", "goal"];
/// Building this takes a millisecond, and every key of `ralph.toml` is looked up in it.
static COMMANDS: LazyLock<Command> = LazyLock::new(Cli::command);
const LARGEST_FILE: u64 = 1 << 20;

/// Values by flag name. A switch that is on has none.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Flags(BTreeMap<String, Vec<String>>);

#[derive(Default)]
pub struct Config {
    pub flags: Flags,
    pub agents: BTreeMap<String, Named>,
    pub servers: BTreeMap<String, Server>,
    /// The flags that the user's own files set or turn off.
    pub personal: Vec<String>,
}

impl Flags {
    /// What was typed on the command line, with paths made absolute.
    pub fn given(matches: &ArgMatches, here: &Here) -> Self {
        let mut flags = Self::default();
        let Some((name, matches)) = matches.subcommand() else { return flags };
        if !matches.args_present() {
            return flags;
        }
        for arg in COMMANDS.find_subcommand(name).into_iter().flat_map(Command::get_arguments) {
            let id = arg.get_id().as_str();
            if matches.value_source(id) == Some(ValueSource::CommandLine) {
                let values =
                    matches.get_raw(id).into_iter().flatten().map(|value| value.to_string_lossy().into_owned());
                flags.insert(arg, values.collect(), &here.dir, here);
            }
        }
        flags
    }

    /// What a loop remembers, as the journal holds it.
    pub fn stored(flags: &serde_json::Value) -> Self {
        Self::deserialize(flags).unwrap_or_default()
    }

    fn insert(&mut self, arg: &Arg, mut values: Vec<String>, dir: &Path, here: &Here) {
        if !arg.get_action().takes_values() {
            values.clear();
        } else if arg.get_value_hint() == ValueHint::AnyPath {
            for value in &mut values {
                let at_home = value.strip_prefix("~/").zip(here.env.home()).map(|(rest, home)| home.join(rest));
                *value = at_home.unwrap_or_else(|| dir.join(&value)).to_string_lossy().into_owned();
            }
        }
        self.0.extend(arg.get_long().map(|long| (long.to_owned(), values)));
    }

    pub fn has(&self, flag: &str) -> bool {
        self.0.contains_key(flag)
    }

    pub fn value(&self, flag: &str) -> Option<&str> {
        self.0.get(flag)?.last().map(String::as_str)
    }

    pub fn values(&self, flag: &str) -> &[String] {
        self.0.get(flag).map_or(&[], Vec::as_slice)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn with(mut self, flag: &str, value: &str) -> Self {
        self.0.insert(flag.to_owned(), vec![value.to_owned()]);
        self
    }

    pub fn switched_on(mut self, flag: &str) -> Self {
        self.0.insert(flag.to_owned(), Vec::new());
        self
    }

    /// Adds those of `values` that the flag does not have yet.
    pub fn adding(mut self, flag: &str, values: impl IntoIterator<Item = String>) -> Self {
        for value in values {
            let all = self.0.entry(flag.to_owned()).or_default();
            if !all.contains(&value) {
                all.push(value);
            }
        }
        self
    }

    /// As they are typed.
    pub fn words(&self) -> Vec<String> {
        self.0.iter().flat_map(|(flag, values)| words(flag, values)).collect()
    }

    pub fn without(mut self, flag: &str) -> Self {
        self.0.remove(flag);
        self
    }

    /// These flags, and those of `below` that they do not replace.
    pub fn over(mut self, below: Self) -> Self {
        // A switch cannot be turned off, so naming a judge is the way to get one back.
        let below = if self.has("judge") { below.without("no-judge") } else { below };
        for (flag, values) in below.0 {
            self.0.entry(flag).or_insert(values);
        }
        self
    }

    /// Fails on a flag that `T` does not have, since it would do nothing to `what`.
    pub fn only_of<T: Args>(&self, what: &str) -> Result<()> {
        let command = T::augment_args(Command::new("ralph"));
        match self.0.keys().find(|flag| command.get_arguments().all(|arg| arg.get_long() != Some(flag))) {
            Some(flag) => Err(Error::new(format!("--{flag} does not apply to {what}"), "Leave it out.")),
            None => Ok(()),
        }
    }

    /// Parses those of the flags that `T` has.
    pub fn parse<T: Args + FromArgMatches>(&self) -> Result<T> {
        let command = T::augment_args(Command::new("ralph"));
        let known = |flag: &String| command.get_arguments().any(|arg| arg.get_long() == Some(flag));
        let words: Vec<String> =
            self.0.iter().filter(|(flag, _)| known(flag)).flat_map(|(f, values)| words(f, values)).collect();
        let matches = command.no_binary_name(true).try_get_matches_from(words);
        matches
            .and_then(|matches| T::from_arg_matches(&matches))
            .map_err(|error| Error::new(complaint(&error), "See --help."))
    }
}

fn words(flag: &str, values: &[String]) -> Vec<String> {
    if values.is_empty() {
        vec![format!("--{flag}")]
    } else {
        values.iter().map(|value| format!("--{flag}={value}")).collect()
    }
}

fn has_nul(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('\0'),
        Value::Array(items) => items.iter().any(has_nul),
        Value::Table(table) => table.iter().any(|(key, value)| key.contains('\0') || has_nul(value)),
        _ => false,
    }
}

/// Clap's message without its usage text.
fn complaint(error: &clap::Error) -> String {
    let message = error.to_string();
    ralph_engine::text::one_line(message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default(), 500)
}

impl Config {
    /// Reads the project's shared file, the user's own for all projects, and their own for this one. Each beats the last.
    pub fn read(root: &Path, here: &Here) -> Result<Self> {
        let folder = here.env.get("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let users = folder.or_else(|| Some(here.env.home()?.join(".config"))).map(|it| it.join("ralph/ralph.toml"));
        let (mut config, _) = Self::read_file(&root.join("ralph.toml"), root, here)?;
        for path in users.into_iter().chain([root.join("ralph.local.toml")]) {
            let (own, keys) = Self::read_file(&path, root, here)?;
            // `false` and an empty list set no flag, and still take one away.
            config.flags = own.flags.over(keys.iter().fold(config.flags, |flags, key| flags.without(key)));
            config.agents.extend(own.agents);
            config.servers.extend(own.servers);
            config.personal.extend(keys);
        }
        Ok(config)
    }

    /// The settings of one file, if it is there, and its keys. Paths in it start at `root`.
    fn read_file(path: &Path, root: &Path, here: &Here) -> Result<(Self, Vec<String>)> {
        let Ok(file) = path.metadata() else { return Ok(Default::default()) };
        if !file.is_file() {
            return Err(Error::new(format!("{} is not a plain file", path.display()), "Move it away."));
        }
        if file.len() > LARGEST_FILE {
            return Err(Error::new(format!("{} is over 1 MB", path.display()), "It should hold only settings."));
        }
        let text =
            fs_err::read_to_string(path).map_err(|error| Error::new(error.to_string(), "Save it as UTF-8 text."))?;
        let text = text.trim_start_matches('\u{feff}');
        let lines_before = |offset| text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let at = |offset: usize, cause: &str, hint: &str| {
            Error::new(format!("{}:{}: {cause}", here.show(path), lines_before(offset) + 1), hint)
        };
        let table: BTreeMap<Spanned<String>, Value> = toml::from_str(text).map_err(|error| {
            let hint = "Mend the TOML there. Text goes in quotes, as in: check = [\"cargo test\"]";
            let offset = error.span().map_or(0, |span| span.start);
            let line = text.lines().nth(lines_before(offset));
            // Text pasted from a page or a chat looks right and is not.
            match line.into_iter().flat_map(str::chars).find(|&c| "\u{a0}\u{200b}“”‘’".contains(c)) {
                Some(odd) => at(
                    offset,
                    error.message(),
                    &format!("Retype the line: it has the character U+{:04X}.", u32::from(odd)),
                ),
                None => at(offset, error.message(), hint),
            }
        })?;

        let (mut config, mut seen) = (Self::default(), Vec::new());
        for (key, value) in table {
            let name = spelling(key.get_ref());
            let result = if seen.contains(&name) {
                Err(Error::new(format!("`{name}` is set twice, in two spellings"), "Keep one."))
            } else if has_nul(&value) {
                Err(Error::new(format!("`{name}` holds a NUL character"), "Remove it: no program can take one."))
            } else if name == "agents" {
                agents(value).map(|agents| config.agents = agents)
            } else if name == "mcp" {
                servers(value).map(|servers| config.servers = servers)
            } else {
                flag(&name, &value)
                    .map(|set| set.into_iter().for_each(|(arg, values)| config.flags.insert(&arg, values, root, here)))
            };
            result.map_err(|error| at(key.span().start, &error.cause, &error.hint))?;
            seen.push(name);
        }
        Ok((config, seen))
    }
}

fn spelling(key: &str) -> String {
    key.trim().to_lowercase().replace('_', "-")
}

/// The flag and values that a key stands for, or `None` if it sets nothing.
fn flag(name: &str, value: &Value) -> Result<Option<(Arg, Vec<String>)>> {
    let commands = CONFIGURABLE.iter().filter_map(|command| COMMANDS.find_subcommand(command));
    let args: Vec<&Arg> = commands.flat_map(Command::get_arguments).filter(|arg| arg.get_long().is_some()).collect();
    let Some(&arg) = args.iter().find(|arg| arg.get_long() == Some(name)) else {
        return Err(unknown("setting", name, args.iter().filter_map(|arg| arg.get_long()).chain(["agents", "mcp"])));
    };
    let wrong =
        |expected: &str| Error::new(format!("`{name}` takes {expected}, not {value}"), "See `ralph run --help`.");
    let scalar = |value: &Value| match value {
        Value::String(text) => Ok(text.clone()),
        Value::Integer(_) | Value::Float(_) => Ok(value.to_string()),
        _ => Err(wrong("text or a number")),
    };
    let values = match (arg.get_action(), value) {
        (ArgAction::SetTrue, Value::Boolean(on)) => return Ok(on.then(|| (arg.clone(), Vec::new()))),
        (ArgAction::SetTrue, _) => return Err(wrong("true or false")),
        (ArgAction::Append, Value::Array(items)) if items.is_empty() => return Ok(None),
        (ArgAction::Append, Value::Array(items)) => items.iter().map(scalar).collect::<Result<_>>()?,
        (_, value) => vec![scalar(value)?],
    };
    let alone = Command::new("ralph").no_binary_name(true).arg(arg.clone());
    alone
        .try_get_matches_from(words(name, &values))
        .map_err(|error| Error::new(complaint(&error), "See `ralph run --help`."))?;
    Ok(Some((arg.clone(), values)))
}

fn agents(tables: Value) -> Result<BTreeMap<String, Named>> {
    const KEYS: [&str; 4] = ["use", "program", "args", "unset-env"];
    let shape = "Write each as [agents.NAME] with use = \"claude\" or the like.";
    let tables: BTreeMap<String, toml::Table> =
        tables.try_into().map_err(|error| Error::new(error.message(), shape))?;
    let agent = |(name, table): (String, toml::Table)| {
        let table: toml::Table = table.into_iter().map(|(key, value)| (spelling(&key), value)).collect();
        if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.as_str())) {
            return Err(unknown(&format!("key of [agents.{name}]"), key, KEYS.into_iter()));
        }
        let named =
            table.try_into().map_err(|error| Error::new(format!("[agents.{name}]: {}", error.message()), shape))?;
        Ok((name, named))
    };
    tables.into_iter().map(agent).collect()
}

fn servers(tables: Value) -> Result<BTreeMap<String, Server>> {
    let shape = "Write each as [mcp.NAME] with command = \"PROGRAM\", and maybe args = [...] and env = {...}.";
    let servers: BTreeMap<String, Server> = tables.try_into().map_err(|error| Error::new(error.message(), shape))?;
    // The name becomes part of each tool's, where providers allow no more than this.
    let is_plain = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    match servers.keys().find(|name| !is_plain(name) || ["", "shell", "files"].contains(&name.as_str())) {
        Some(name) => Err(Error::new(
            format!("an MCP server cannot be called `{name}`"),
            "Use letters, digits, - and _, and neither `shell` nor `files`.",
        )),
        None => Ok(servers),
    }
}

fn unknown<'a>(what: &str, key: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let nearest = known.min_by_key(|known| strsim::damerau_levenshtein(key, known)).unwrap_or_default();
    Error::new(format!("unknown {what} `{key}`"), format!("The nearest known one is `{nearest}`."))
}
