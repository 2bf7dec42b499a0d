//! Which files a command runs as programs.

/// Programs that run the program, or the script, that is named after them.
const RUNNERS: [&str; 27] = [
    "bash", "bun", "dash", "deno", "env", "exec", "go", "lua", "nice", "node", "npx", "perl", "php", "poetry", "pypy",
    "python", "ruby", "run", "sh", "source", "time", "timeout", "ts-node", "tsx", "uv", "zsh", ".",
];

/// The words of `command` that are a program by its path, or the script of an interpreter. Their arguments are not.
pub fn scripts(command: &str) -> Vec<String> {
    let mut found = Vec::new();
    for simple in command.split([';', '&', '|', '\n', '(', ')', '`']) {
        let words: Vec<&str> = simple.split_whitespace().map(|word| word.trim_matches(['\'', '"'])).collect();
        let leads_on = |word: &&&str| {
            let name = word.rsplit('/').next().unwrap_or_default();
            let name = if name == "." { name } else { name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') };
            RUNNERS.contains(&name) || name.is_empty() || word.starts_with(['-', '{']) || word.contains('=')
        };
        let at = words.iter().take_while(leads_on).count();
        match (at.checked_sub(1).map(|before| words[before]), words.get(at)) {
            (Some("-m"), Some(module)) => found.push(format!("{}.py", module.replace('.', "/"))),
            (before, Some(word)) if before.is_some() || word.contains('/') => found.push((*word).to_owned()),
            _ => found.extend(
                words
                    .windows(2)
                    .filter(|it| it[0] == "-f" && ["awk", "jq"].contains(&words[0]))
                    .map(|it| it[1].to_owned()),
            ),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_told_from_the_files_that_it_reads() {
        for (command, expected) in [
            ("python3.12 -B bench.py src/sort.py", "bench.py"),
            ("./count src/a.c | awk -f sum.awk", "./count sum.awk"),
            ("N=5 timeout 10 uv run python -m tools.size", "tools/size.py"),
            ("sh -c 'node size.js'", "size.js"),
            ("wc -l src/big.py; ruff check app.py", ""),
        ] {
            assert_eq!(scripts(command).join(" "), expected, "{command}");
        }
    }
}
