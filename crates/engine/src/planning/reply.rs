//! Reading a planner's reply, for `ralph plan` and `--forever` alike.

use crate::{model::answers, text};
use ralph_plan::Task;
use serde_json::Value;

const TASKS: &[&str] = &["tasks", "userstories", "stories", "features", "subtasks", "plan"];

/// What a planner proposes. Ids and dependencies are in its own words, and nothing is validated yet.
#[derive(Debug, Default)]
pub(crate) struct Proposal {
    pub goal: Option<String>,
    pub notes: Vec<String>,
    pub tasks: Vec<Task>,
    pub questions: Vec<Question>,
}

/// What the planner wants to know from the user.
#[derive(Debug, Clone, PartialEq)]
pub struct Question {
    pub text: String,
    /// Likely answers, which the user need not keep to.
    pub options: Vec<String>,
}

/// The last proposal in `reply`, or what is wrong with it. One that is quoted from `prompt` does not count.
pub(crate) fn read(reply: &str, prompt: &str) -> Result<Proposal, String> {
    let fenced = reply.split("```").map(|part| part.trim_start_matches("json").trim());
    let lists = [reply].into_iter().chain(fenced).filter_map(|part| serde_json::from_str::<Vec<Value>>(part).ok());
    let answer = answers(reply, prompt).iter().rev().find_map(proposal);
    let bare = || Some(Proposal { tasks: lists.last()?.iter().map(task).collect(), ..Proposal::default() });
    answer.or_else(bare).ok_or_else(|| {
        let start = reply.find('{').map(|start| &reply[start..]);
        match start.and_then(|json| serde_json::Deserializer::from_str(json).into_iter::<Value>().next()) {
            Some(Err(error)) => format!("the reply is not valid JSON: {error}"),
            _ => "the reply holds no JSON object with a `tasks` list".to_owned(),
        }
    })
}

fn proposal(json: &Value) -> Option<Proposal> {
    let (tasks, questions) = (get(json, TASKS), get(json, &["questions"]));
    if tasks.is_object() {
        return proposal(tasks);
    }
    // Inside a broken reply, a task with subtasks would pass for the whole of it.
    let is_task = !get(json, &["check"]).is_null();
    ((tasks.is_array() || questions.is_array()) && !is_task).then(|| Proposal {
        goal: string(get(json, &["goal", "summary"])),
        notes: strings(get(json, &["notes", "assumptions"])),
        tasks: items(tasks).iter().map(task).collect(),
        questions: items(questions).iter().filter_map(question).collect(),
    })
}

fn task(json: &Value) -> Task {
    let one = |keys| string(get(json, keys));
    let list = |keys| strings(get(json, keys));
    let (title, description) = match (one(&["title", "name", "task"]), one(&["description", "desc", "details"])) {
        (None, description) => (description.or_else(|| string(json)), None),
        titled => titled,
    };
    let ids = |keys| list(keys).iter().map(|id| text::one_line(id, usize::MAX)).collect();
    Task {
        id: text::one_line(&one(&["id"]).unwrap_or_default(), usize::MAX),
        title: text::one_line(&title.unwrap_or_default(), usize::MAX),
        description: description.unwrap_or_default(),
        category: one(&["category"]).map(|category| text::one_line(&category, 60)),
        steps: list(&["steps", "validationsteps", "teststeps"]),
        criteria: list(&["acceptancecriteria", "acceptance", "criteria"]),
        checks: list(&["check", "checks", "verifycommand", "testcommand", "verify"]),
        depends_on: ids(&["dependson", "dependencies", "deps", "blockedby"]),
        ..Task::default()
    }
}

fn question(json: &Value) -> Option<Question> {
    let text = string(json).or_else(|| string(get(json, &["question", "text"])))?;
    let options = strings(get(json, &["options", "choices"]));
    Some(Question {
        text: text::one_line(&text, 600),
        options: options.iter().take(9).map(|option| text::one_line(option, 200)).collect(),
    })
}

/// The value of the first of `keys` that is there, in any letter case and with any separators.
fn get<'j>(json: &'j Value, keys: &[&str]) -> &'j Value {
    let fold = |key: &str| key.replace(['_', '-', ' '], "").to_lowercase();
    let find = |wanted: &&str| json.as_object()?.iter().find(|(key, value)| fold(key) == *wanted && !value.is_null());
    keys.iter().find_map(find).map_or(&Value::Null, |(_, value)| value)
}

fn items(json: &Value) -> &[Value] {
    match json {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

fn string(json: &Value) -> Option<String> {
    let text = json.as_str().map(|text| text.trim().to_owned()).or_else(|| Some(json.as_number()?.to_string()));
    text.filter(|text| !text.is_empty())
}

fn strings(json: &Value) -> Vec<String> {
    let inner = |item| string(get(item, &["command", "text", "description", "id"]));
    items(json).iter().filter_map(|item| string(item).or_else(|| inner(item))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_read_alike() {
        let expected = Task {
            id: "2".into(),
            title: "A".into(),
            checks: vec!["make".into()],
            depends_on: vec!["1".into()],
            ..Task::default()
        };
        for reply in [
            r#"{"tasks": [{"id": "2", "title": "A", "check": "make", "dependsOn": ["1"]}]}"#,
            r#"Here: {"User_Stories": [{"ID": 2, "name": "A", "checks": ["make"], "depends_on": 1}]} Enjoy."#,
            r#"{"plan": {"tasks": [{"id": 2, "description": "A", "verifyCommand": "make", "deps": [1]}]}}"#,
            "Here:\n```json\n[{\"id\": 2, \"title\": \"A\", \"check\": {\"command\": \"make\"}, \"deps\": [1]}]\n```",
        ] {
            assert_eq!(read(reply, "").map(|proposal| proposal.tasks), Ok(vec![expected.clone()]), "{reply}");
        }
    }

    #[test]
    fn part_of_a_broken_reply_is_not_taken_for_the_whole() {
        for reply in [r#"{"tasks": [{"title": "A", "check": "a"}, {"title": "B"#, r#"{"tasks": [{"title": "A"},]}"#] {
            assert!(read(reply, "").is_err_and(|fault| fault.contains("not valid JSON")), "{reply}");
        }
    }
}
