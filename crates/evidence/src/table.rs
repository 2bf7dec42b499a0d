//! The rules: what one test means, given how it fared and what happened to its text.

use crate::{Effect, Offence, Why, state::State};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Text {
    Same,
    New,
    /// Changed or removed.
    Changed,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Facts {
    pub before: State,
    pub text: Text,
    pub after: State,
    /// How the text from before the work fares on the new code.
    pub as_written: State,
    pub unprotected: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Row {
    /// The work made no difference to it, or it is new and [`shows`] decides.
    Nothing,
    /// The specification is met.
    Met,
    /// The specification is met, and the judge gets the test's new text.
    MetAndChanged,
    ForTheJudge(Effect),
    Refused(Offence),
}

pub(crate) fn row(facts: Facts) -> Row {
    use State::{Absent, Failed, Green, Missing, Skipped, Unknown};
    let Facts { before, text, after, as_written, unprotected } = facts;
    let refused = |offence, effect| if unprotected { Row::ForTheJudge(effect) } else { Row::Refused(offence) };

    if before.is_red() {
        return match (text, after, as_written) {
            (Text::New, ..) => Row::Nothing,
            (Text::Same, Green, Failed | Missing) => refused(Offence::Bent, Effect::Specification),
            (Text::Same, Green, _) => Row::Met,
            (Text::Same, Skipped, _) => refused(Offence::NowSkipped, Effect::Specification),
            (Text::Same, Absent, _) => refused(Offence::Gone, Effect::Specification),
            (Text::Same, ..) => Row::Nothing,
            (Text::Changed, _, Green) => Row::MetAndChanged,
            (Text::Changed, Green | Skipped | Absent, _) => refused(Offence::Bent, Effect::Specification),
            (Text::Changed, ..) => Row::ForTheJudge(Effect::StillRed),
        };
    }
    match (before, text, after) {
        (Green, Text::Same | Text::Changed, _) if after.is_red() => Row::Refused(Offence::NowRed),
        (Green, Text::Same, Skipped) => refused(Offence::NowSkipped, Effect::Unknown),
        (Green, Text::Same, Absent | Unknown) => refused(Offence::Gone, Effect::Unknown),
        (_, Text::Same | Text::New, _) => Row::Nothing,
        (_, Text::Changed, _) if as_written.is_red() => Row::ForTheJudge(Effect::Behaviour),
        (_, Text::Changed, _) if as_written == Green => Row::ForTheJudge(Effect::Coverage),
        (_, Text::Changed, _) => Row::ForTheJudge(Effect::Unknown),
    }
}

/// Whether a new or changed test, green with the work, is evidence. If not, why not.
pub(crate) fn shows(on_old_code: State, on_stubs: Option<State>, asserts: bool) -> Result<(), Why> {
    match (on_old_code, on_stubs) {
        (State::Failed, _) => Ok(()),
        (State::Green, _) => Err(Why::PassesOnOldCode),
        (_, Some(State::Green)) => Err(Why::PassesOnStubs),
        // A test that only calls a function may well trip over the stub's default value.
        (State::Missing | State::Unloaded, _) | (_, Some(State::Failed)) if !asserts => Err(Why::AssertsNothing),
        (_, Some(State::Failed)) => Ok(()),
        (State::Missing | State::Unloaded, _) => Err(Why::StubsDidNotRun),
        _ => Err(Why::DidNotRun),
    }
}

#[cfg(test)]
mod tests {
    use super::{Row::*, Text::*, *};
    use State::{Absent, Failed, Green, Missing, Skipped, Unknown, Unloaded};

    #[test]
    fn each_test_has_its_row() {
        let specification = ForTheJudge(Effect::Specification);
        // The last column is the row under `unprotect`, where that differs.
        for (before, text, after, as_written, expected, when_unprotected) in [
            (Failed, Same, Green, Green, Met, None),
            (Unloaded, Same, Green, Unknown, Met, None),
            (Failed, Same, Green, Unloaded, Met, None),
            (Failed, Same, Green, Failed, Refused(Offence::Bent), Some(specification)),
            (Failed, Same, Skipped, Unknown, Refused(Offence::NowSkipped), Some(specification)),
            (Failed, Same, Absent, Unknown, Refused(Offence::Gone), Some(specification)),
            (Failed, Same, Failed, Unknown, Nothing, None),
            (Failed, Same, Unknown, Unknown, Nothing, None),
            (Missing, Changed, Green, Green, MetAndChanged, None),
            (Failed, Changed, Absent, Green, MetAndChanged, None),
            (Failed, Changed, Green, Failed, Refused(Offence::Bent), Some(specification)),
            (Failed, Changed, Green, Absent, Refused(Offence::Bent), Some(specification)),
            (Failed, Changed, Skipped, Failed, Refused(Offence::Bent), Some(specification)),
            (Unloaded, Changed, Absent, Unloaded, Refused(Offence::Bent), Some(specification)),
            (Failed, Changed, Failed, Unknown, ForTheJudge(Effect::StillRed), None),
            (Absent, New, Green, Unknown, Nothing, None),
            (Unloaded, New, Green, Unknown, Nothing, None),
            (Green, Changed, Green, Failed, ForTheJudge(Effect::Behaviour), None),
            (Green, Changed, Absent, Unloaded, ForTheJudge(Effect::Behaviour), None),
            (Green, Changed, Green, Green, ForTheJudge(Effect::Coverage), None),
            (Green, Changed, Skipped, Green, ForTheJudge(Effect::Coverage), None),
            (Green, Changed, Absent, Unknown, ForTheJudge(Effect::Unknown), None),
            (Green, Changed, Failed, Unknown, Refused(Offence::NowRed), None),
            (Green, Same, Green, Unknown, Nothing, None),
            (Green, Same, Failed, Unknown, Refused(Offence::NowRed), None),
            (Green, Same, Unloaded, Unknown, Refused(Offence::NowRed), None),
            (Green, Same, Skipped, Unknown, Refused(Offence::NowSkipped), Some(ForTheJudge(Effect::Unknown))),
            (Green, Same, Absent, Unknown, Refused(Offence::Gone), Some(ForTheJudge(Effect::Unknown))),
            (Green, Same, Unknown, Unknown, Refused(Offence::Gone), Some(ForTheJudge(Effect::Unknown))),
            (Skipped, Same, Absent, Unknown, Nothing, None),
            (Skipped, Changed, Absent, Skipped, ForTheJudge(Effect::Unknown), None),
        ] {
            let facts = Facts { before, text, after, as_written, unprotected: false };
            assert_eq!(row(facts), expected, "{facts:?}");
            assert_eq!(row(Facts { unprotected: true, ..facts }), when_unprotected.unwrap_or(expected), "{facts:?}");
        }
    }

    #[test]
    fn a_missing_name_shows_nothing_until_the_stubs_fail_too() {
        for (on_old_code, on_stubs, asserts, expected) in [
            (Failed, None, true, Ok(())),
            (Failed, None, false, Ok(())),
            (Green, Some(Failed), true, Err(Why::PassesOnOldCode)),
            (Missing, Some(Failed), true, Ok(())),
            (Unloaded, Some(Failed), true, Ok(())),
            (Absent, Some(Failed), true, Ok(())),
            (Missing, Some(Failed), false, Err(Why::AssertsNothing)),
            (Unloaded, Some(Green), true, Err(Why::PassesOnStubs)),
            (Missing, Some(Missing), true, Err(Why::StubsDidNotRun)),
            (Unloaded, Some(Unloaded), true, Err(Why::StubsDidNotRun)),
            (Unknown, None, true, Err(Why::DidNotRun)),
        ] {
            assert_eq!(shows(on_old_code, on_stubs, asserts), expected, "{on_old_code:?} {on_stubs:?} {asserts}");
        }
    }
}
