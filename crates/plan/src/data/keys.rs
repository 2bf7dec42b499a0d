//! The keys that a task is written with in JSON and YAML, in their order.

use crate::words::Field;
use crate::{Status, Task};

/// What a key holds. Ids stand apart from text, since a file may write them as numbers.
pub enum KeyValue<'a> {
    Id(&'a str),
    Ids(&'a [String]),
    Text(&'a str),
    Texts(&'a [String]),
    Priority(f64),
    True,
}

/// Each field that has a value, with its usual key. Whether the task is done is left out: files say so in many ways.
pub fn keys(task: &Task) -> impl Iterator<Item = (Field, &'static str, KeyValue<'_>)> {
    fn text(text: &str) -> Option<KeyValue<'_>> {
        (!text.is_empty()).then_some(KeyValue::Text(text))
    }
    fn texts(items: &[String]) -> Option<KeyValue<'_>> {
        (!items.is_empty()).then_some(KeyValue::Texts(items))
    }
    fn ids(items: &[String]) -> Option<KeyValue<'_>> {
        (!items.is_empty()).then_some(KeyValue::Ids(items))
    }
    let keys = [
        (Field::Id, "id", (!task.id.is_empty()).then_some(KeyValue::Id(&task.id))),
        (Field::Category, "category", task.category.as_deref().and_then(text)),
        (Field::Title, "title", text(&task.title)),
        (Field::Description, "description", text(&task.description)),
        (Field::Steps, "steps", texts(&task.steps)),
        (Field::Criteria, "acceptanceCriteria", texts(&task.criteria)),
        (Field::Priority, "priority", task.priority.map(KeyValue::Priority)),
        (Field::Check, "check", if let [only] = &task.checks[..] { text(only) } else { texts(&task.checks) }),
        (Field::DependsOn, "dependsOn", ids(&task.depends_on)),
        (Field::Supersedes, "supersedes", ids(&task.supersedes)),
        (Field::Agent, "agent", task.agent.as_deref().and_then(text)),
        (Field::Unprotect, "unprotect", texts(&task.unprotect)),
        (Field::Require, "require", task.require.as_deref().and_then(text)),
        (Field::Skip, "skip", (task.status == Status::Skipped).then_some(KeyValue::True)),
    ];
    keys.into_iter().filter_map(|(field, key, held)| Some((field, key, held?)))
}
