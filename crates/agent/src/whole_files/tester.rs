//! A tester's call: shows the task with its files, and writes one new file of tests.

use super::{Guide, TextModel, blocks, choose::choose, edit::failed, paths};
use crate::{AgentReply, AgentStep, Brief, Call, FailureKind, Rules, fence};
use std::{fs, path::Path};

const SYSTEM: &str = "You are an expert programmer. You write tests for code that someone else is writing.";
/// Left to itself, a small model writes cases until it runs out of room, and each is one more that may be wrong.
const MOST_ASSERTIONS: usize = 5;

pub fn write_tests(
    model: &dyn TextModel,
    rules: &Rules,
    call: &Call,
    brief: &Brief,
    on_step: &mut dyn FnMut(AgentStep),
) -> AgentReply {
    let denied = rules.paths(|rule| rule.is_about_reads(), &call.place.dir);
    let mut brief = brief.clone();
    brief.files.retain(|file| denied.rule_for(file).is_none());
    let choice = choose(&brief, &call.place.dir, model.room().saturating_sub(brief.task.len() + 2 * SYSTEM.len()));
    let Some((path, first_lines)) = choice.targets.iter().find_map(|source| file_for(source)) else {
        return failed(FailureKind::Other, "the task names no file of code that this model can write tests for".into());
    };
    let shown = choice.shown.iter().map(|file| {
        format!("{}\n{}\n{}\n\n", blocks::opening(&file.path, &file.text), file.text.trim_end(), fence(&file.text))
    });
    let (files, task) = (shown.collect::<String>(), brief.task.trim());
    let prompt =
        format!("{files}Task: {task}\n\nDo not do the task. Write {path}, with a few tests of what it asks for.");

    let start = format!("{}\n{first_lines}", blocks::opening(&path, ""));
    let closed = |text: &str| blocks::parse(text, &[&path]).into_iter().next();
    let is_assertion = |line: &&str| line.contains("assert") && line.matches('(').count() == line.matches(')').count();
    let has_enough = |text: &str| {
        text.lines().filter(is_assertion).count() >= MOST_ASSERTIONS
            && text.lines().last().is_some_and(|it| is_assertion(&it))
    };
    // Only in Python can a file end after any whole line.
    let is_whole =
        |text: &str| text.ends_with('\n') && (closed(text).is_some() || path.ends_with(".py") && has_enough(text));
    let asked = Call { system: Some(SYSTEM.to_owned()), prompt, brief: None, ..call.clone() };
    let mut reply =
        model.complete_guided(&asked, &Guide { start: &start, is_whole: &is_whole, ..Guide::default() }, on_step);
    // A reply that was stopped, or that ran on and was cut off, still holds the tests up to its last whole line.
    let whole_lines = reply.text.rsplit_once('\n').map_or("", |(lines, _)| lines);
    let is_usable = path.ends_with(".py") && whole_lines.lines().last().is_some_and(|line| is_assertion(&line));
    let block = closed(&reply.text).or_else(|| closed(&format!("{whole_lines}\n{}", fence(""))).filter(|_| is_usable));
    let has_failed = reply.failure.as_ref().is_some_and(|failure| failure.kind != FailureKind::CutOff);
    let Some(block) = block.filter(|_| !has_failed) else { return reply };
    (reply.failure, reply.cut) = (None, false);
    let written = paths::inside(&call.place.dir, &path).map_err(std::io::Error::other).and_then(|full| {
        fs::create_dir_all(full.parent().unwrap_or(&full))?;
        fs::write(full, block.text)
    });
    match written {
        Ok(()) => on_step(AgentStep::Tool { name: "write".to_owned(), input: path }),
        Err(error) => on_step(AgentStep::Denied { name: "write".to_owned(), input: path, reason: error.to_string() }),
    }
    reply
}

/// Where the usual runner would find the tests of a file of code, and how they begin.
fn file_for(source: &str) -> Option<(String, String)> {
    let (base, extension) = source.rsplit_once('.')?;
    let stem = Path::new(source).file_stem()?.to_str()?;
    Some(match paths::language(source)? {
        "python" => {
            let module = base.trim_start_matches("src/").replace('/', ".");
            (format!("test_{stem}_held_out.py"), format!("from {module} import *\n\n\ndef test_"))
        }
        "javascript" | "typescript" => (format!("{base}.held-out.test.{extension}"), String::new()),
        "go" => (format!("{base}_held_out_test.go"), "package ".to_owned()),
        "rust" => (format!("tests/{stem}_held_out.rs"), "use ".to_owned()),
        _ => return None,
    })
}
