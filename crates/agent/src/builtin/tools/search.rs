//! Finding files, and lines in them.

use super::{OUTPUT_LIMIT, Refusal, Tool, Workspace, object, parse};
use crate::rules::{Rule, resolve};
use ralph_exec::Job;
use serde::Deserialize;
use serde_json::Value;

const MOST_FILES: usize = 100_000;
/// Finding no match is not a failure. If grep rejects the pattern, that is reported, but an unreadable file is skipped.
const GREP: &str = r#"xargs -0 grep -sInHE -e "$1" -- 2>&1 | cut -c 1-400"#;
/// File names are listed from inside the sandbox too, so that the files which it hides are left out.
const LIST: &str = "xargs -0 ls -d -- 2>/dev/null; true";

pub struct Search;

#[derive(Deserialize)]
struct Input {
    pattern: Option<String>,
    path: Option<String>,
    glob: Option<String>,
}

impl Tool for Search {
    fn name(&self) -> &str {
        "search"
    }

    fn description(&self) -> &str {
        "Finds lines in the project's files, leaving out those that git ignores. With no pattern, lists the files."
    }

    fn schema(&self) -> Value {
        object(
            0,
            &[
                ("pattern", "string", "An extended regular expression, as for grep -E"),
                ("path", "string", "A folder or file to keep to"),
                ("glob", "string", "The files to keep to, such as *.rs"),
            ],
        )
    }

    fn run(&self, input: &Value, workspace: &Workspace) -> Result<String, Refusal> {
        let input: Input = parse(input)?;
        let pattern = input.pattern.as_deref().unwrap_or_default();
        let script = if pattern.is_empty() { LIST } else { GREP };
        let mut job = Job::new("sh", ["-c", script, "search", pattern], workspace.place);
        job.stdin = files(&input, workspace)?;
        if job.stdin.is_empty() {
            return Ok("[no files]".into());
        }
        let (found, more) = workspace.collect(job, OUTPUT_LIMIT)?;
        let note = if more {
            "\n[more was found: narrow the search]"
        } else if found.is_empty() {
            "[no matches]"
        } else {
            ""
        };
        Ok(format!("{}{note}", String::from_utf8_lossy(&found)))
    }
}

/// The files to look at, each ending in a NUL.
fn files(input: &Input, workspace: &Workspace) -> Result<Vec<u8>, Refusal> {
    let root = resolve(&workspace.place.dir);
    let start = resolve(&workspace.readable(input.path.as_deref().unwrap_or("."))?);
    if !start.starts_with(&root) {
        return Err(Refusal::Denied(format!("{} is outside the project", start.display())));
    }
    let glob =
        input.glob.as_deref().filter(|glob| !glob.is_empty()).map(|glob| globset::Glob::new(&format!("**/{glob}")));
    let glob = glob.transpose().map_err(|error| Refusal::Failed(error.to_string()))?.map(|glob| glob.compile_matcher());
    let unreadable = workspace.rules.paths(Rule::is_about_reads, &root);
    let walk = ignore::WalkBuilder::new(start)
        .hidden(false)
        .require_git(false)
        .git_global(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .sort_by_file_name(Ord::cmp)
        .build();
    let mut list = Vec::new();
    for (seen, entry) in walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())).enumerate()
    {
        if seen == MOST_FILES {
            return Err(Refusal::Failed(format!("there are over {MOST_FILES} files; give a `path`")));
        }
        let path = entry.path().strip_prefix(&root).unwrap_or(entry.path());
        if glob.as_ref().is_none_or(|glob| glob.is_match(path)) && unreadable.rule_for(path).is_none() {
            list.extend(path.as_os_str().as_encoded_bytes().iter().chain(&[0]));
        }
    }
    Ok(list)
}
