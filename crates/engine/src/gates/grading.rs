//! Giving each task its grade from what the earlier gates saw, and refusing one that is below `--require`.

use super::{Candidate, Gate, Halt, Proven};
use crate::{
    calls::Session,
    model::{Decision, FailedBy, Failure, Grade, evidence::Findings},
    source::PinnedPlan,
    text,
};

pub(super) struct Grading;

impl Gate for Grading {
    fn examine(&self, work: &mut Candidate) -> Result<(), Halt> {
        work.examine_each(|work, task| {
            task.grade = grade(task, &work.evidence, work.attempt.tasks.len() == 1);
            // A check that turned green on the same files owes that to chance, or to something that no commit holds.
            if task.grade == Grade::Checked && !work.workspace.has_work() {
                task.grade =
                    Grade::supported_by(false, task.verdict.as_ref().is_some_and(|it| it.decision == Decision::Met));
            }
            let required = work.session.settings.evidence.required_of(&task.card.task)?;
            Ok((task.grade < required).then(|| shortfall(task, &work.evidence, required)))
        })
    }

    fn describe(&self, session: &Session, _: &PinnedPlan) -> Vec<String> {
        Vec::from_iter(session.settings.evidence.require.map(|grade| format!("a grade of at least {grade}")))
    }
}

/// `alone` says that the task had the attempt to itself, so that all of the evidence is its own.
fn grade(Proven { card, verdict, .. }: &Proven, evidence: &Findings, alone: bool) -> Grade {
    let judged = verdict.as_ref().is_some_and(|verdict| verdict.decision == Decision::Met);
    // Where tasks share an attempt, only a judge can say whose the tests are.
    let tests_fit = verdict.as_ref().map_or(alone, |verdict| judged && verdict.tests_the_task.unwrap_or(alone));
    if card.has_telling_check() && !evidence.check_rests_on_new_tests && !evidence.is_left_to_judge() {
        Grade::Checked
    } else if evidence.is_tested() && tests_fit {
        Grade::Tested
    } else if judged {
        Grade::Judged
    } else {
        Grade::Unjudged
    }
}

/// Tells the next attempt what the work lacks.
fn shortfall(Proven { card, grade, .. }: &Proven, evidence: &Findings, required: Grade) -> Failure {
    let refuse = |by, lack: &str| Failure::new(by, format!("the work is {grade}, and must be {required}: {lack}"));
    if required == Grade::Checked && !card.has_telling_check() {
        return refuse(FailedBy::Impossible, "the task has no `check` of its own that was red before the work");
    }
    let lack = if evidence.is_left_to_judge() {
        "a test that the user left red was changed, and has to pass as it was written"
    } else if required == Grade::Checked && !evidence.check_rests_on_new_tests {
        "its check passes although no file was changed"
    } else if required == Grade::Checked {
        "its check passes only through tests that came with the work"
    } else if evidence.is_tested() {
        "no judge found that its new tests test this task"
    } else {
        "add a test that fails without the change and passes with it"
    };
    let hollow = evidence.hollow.iter().map(|test| format!("{} {}.", test.name, test.why.clause()));
    let detail = hollow.chain(evidence.notes.iter().cloned()).collect::<Vec<_>>().join("\n");
    Failure { detail: text::shorten(&detail, 4000), ..refuse(FailedBy::Grade, lack) }
}

#[cfg(test)]
mod tests {
    use super::{Grade::*, *};
    use crate::model::{Card, Verdict};

    #[test]
    fn a_shortfall_says_what_is_lacking_and_whether_another_attempt_could_have_it() {
        let none = Findings { notes: vec!["The copy did not build.".into()], ..Findings::default() };
        let own_tests = Findings { check_rests_on_new_tests: true, ..none.clone() };
        for (was_red, evidence, required, by, lack) in [
            (false, &none, Checked, FailedBy::Impossible, "no `check` of its own"),
            (true, &none, Checked, FailedBy::Grade, "no file was changed"),
            (true, &own_tests, Checked, FailedBy::Grade, "only through tests that came with the work"),
            (false, &none, Tested, FailedBy::Grade, "add a test"),
        ] {
            let task =
                Proven { card: Card { was_red: Some(was_red), ..Card::default() }, verdict: None, grade: Judged };
            let failure = shortfall(&task, evidence, required);
            assert!(failure.by == by && failure.summary.contains(lack), "{failure:?}");
            assert_eq!(failure.detail.contains("did not build"), by == FailedBy::Grade);
        }
    }

    #[test]
    fn a_grade_is_never_higher_than_what_was_seen() {
        let none = Findings::default();
        let red_first = Findings { evidence: vec!["test_it".into()], ..Findings::default() };
        let [hollow_check, tested_check] =
            [&none, &red_first].map(|found| Findings { check_rests_on_new_tests: true, ..found.clone() });
        let (done, unsure) = (r#"{"done": true}"#, r#"{"done": true, "unverifiable": true}"#);
        let (fits, unrelated) =
            (r#"{"done": true, "tests_the_task": true}"#, r#"{"done": true, "tests_the_task": false}"#);
        for (was_red, evidence, reply, alone, expected) in [
            (true, &none, "", true, Checked),
            (true, &hollow_check, done, true, Judged),
            (true, &hollow_check, "", true, Unjudged),
            (true, &tested_check, done, true, Tested),
            (false, &red_first, "", true, Tested),
            (false, &red_first, unrelated, true, Judged),
            (false, &red_first, unsure, true, Unjudged),
            (false, &red_first, done, false, Judged),
            (false, &red_first, fits, false, Tested),
            (false, &none, fits, true, Judged),
            (false, &none, "", true, Unjudged),
        ] {
            let card = Card { was_red: Some(was_red), ..Card::default() };
            let task = Proven { card, verdict: Verdict::read(reply, ""), grade: Unjudged };
            assert_eq!(grade(&task, evidence, alone), expected, "{was_red} {evidence:?} {reply} {alone}");
        }
    }
}
