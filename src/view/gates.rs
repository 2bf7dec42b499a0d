//! What the views call a gate. A kind of gate that is not listed here gets a name from its own spelling.

use crate::output::one_line;
use ralph_engine::event::GateKind;

/// The kind of gate, to start a heading.
pub fn title(gate: GateKind) -> String {
    match gate {
        GateKind::Precheck => "Check before any work".to_owned(),
        GateKind::LastGood => "Check on the last good tree".to_owned(),
        GateKind::PinnedCheck => "Check on the tests as they were".to_owned(),
        _ => {
            let mut words = spelling(gate);
            if let Some(first) = words.get_mut(..1) {
                first.make_ascii_uppercase();
            }
            words
        }
    }
}

/// The gate called `name`, as the subject of a sentence.
pub fn subject(gate: GateKind, name: &str) -> String {
    let name = one_line(name, 120);
    match gate {
        GateKind::Judge => "the judge".to_owned(),
        GateKind::Review => "the reviewer".to_owned(),
        GateKind::Acceptance => "the judge, on the acceptance criteria".to_owned(),
        GateKind::PinnedCheck => format!("`{name}` with the tests as they were"),
        GateKind::LastGood => format!("`{name}` on the last good tree"),
        GateKind::FinalCheck => format!("`{name}` on the final tree"),
        GateKind::Evidence | GateKind::HeldOut => name,
        _ => format!("`{name}`"),
    }
}

/// The gate called `name`, for a row of several. A model gate's own name is only that of its agent.
pub fn short_name(gate: GateKind, name: &str) -> String {
    match gate {
        GateKind::Review => "reviewer".to_owned(),
        _ if gate.is_model() => spelling(gate),
        _ => one_line(name, 32),
    }
}

/// The kind as the events spell it, with spaces between its words.
fn spelling(gate: GateKind) -> String {
    serde_json::json!(gate).as_str().unwrap_or("gate").replace('_', " ")
}
