//! The pull request's title and body. Ralph's parts stand between markers, and the rest is people's to edit.

use crate::{
    Result,
    calls::Session,
    forge::inert,
    git::{self, Receipted, Repo},
    land,
    model::{Board, Card, Grade, Held, Spent, TaskReceipt},
    source::github,
    text,
};
use ralph_plan::Task;

/// GitHub takes 65,536 characters in all.
const LONGEST_LIST: usize = 12_000;
const LONGEST_TEMPLATE: usize = 12_000;
const LONGEST_TITLE: usize = 200;
/// In GitHub's order of preference.
const TEMPLATE_FOLDERS: [&str; 3] = [".github/", "", "docs/"];

pub(super) struct Account {
    pub title: String,
    parts: [Part; 2],
}

struct Part {
    heading: &'static str,
    /// A heading of the template with one of these words in it is the place for this part.
    belongs_under: &'static [&'static str],
    text: String,
}

impl Account {
    /// `receipts` are those of the commits in the pull request.
    pub fn of(session: &Session, receipts: &[Receipted], finished: bool) -> Result<Self> {
        let settings = &session.settings;
        let quote = |text: &str| inert(&session.mask(text));
        let cards = session.board(|board| board.cards.clone());
        let (mut landed, mut blocked, mut open, mut closes) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut planned, mut waiting, mut undone) = (Vec::new(), Vec::new(), Vec::new());
        for (card, key) in cards.iter().zip(Board::keys(cards.iter().map(|card| &card.task))) {
            let name = format!("- {}", quote(&format!("{}: {}", card.task.id, card.task.title)));
            match (&card.held, receipt_of(card, &key, receipts)) {
                _ if card.feedback.undone => undone.push(name),
                _ if let Some(asked) = &card.feedback.question => {
                    waiting.push(format!("{name}: {}", quote(&asked.question)))
                }
                (Some(Held::Blocked { reason, .. }), _) => blocked.push(format!("{name}: {}", quote(reason))),
                (held, Some((commit, receipt))) if card.has_landed() => {
                    let checks: String = receipt.checks.iter().map(|check| format!(", {}", quote(check))).collect();
                    let mut line = format!("{name} in {commit:.8}. Grade: {}{checks}", receipt.summary());
                    if !receipt.tests.is_empty() {
                        line.push_str(&format!(". Red, then green: {}", quote(&text::some_of(&receipt.tests))));
                    }
                    if !receipt.changed_tests.is_empty() {
                        line.push_str(&format!(". Changed tests: {}", quote(&text::some_of(&receipt.changed_tests))));
                    }
                    match held {
                        Some(Held::NeedsPerson(why)) => line.push_str(&format!(". To verify: {}", quote(why))),
                        _ => closes.extend(github::closes(settings, &card.task)),
                    }
                    landed.push(line);
                    planned.extend((!card.repair).then_some(&card.task));
                }
                _ if card.is_open() && !card.has_landed() => open.push(name),
                _ => {}
            }
        }

        let (done, total) = session.board(Board::progress);
        let grades = session.board(|board| Grade::tally(board.grades()));
        let grades = if grades.is_empty() { grades } else { format!(" ({grades})") };
        let state = if finished { "" } else { " The loop has not finished." };
        let tasks = [
            format!("{done} of {} done{grades}.{state}", text::count(total, "task")),
            list("Landed", &landed),
            list("Waiting for an answer", &waiting),
            list("Blocked", &blocked),
            list("Taken out again", &undone),
            list("Still open", &open),
            closes.join("\n"),
            session.state(|state| cost(&state.spent)),
        ];
        let last = settings.final_checks.iter().filter(|_| finished).cloned();
        let checks: Vec<_> =
            session.gating_checks().into_iter().chain(last).map(|c| format!("- {}", quote(&c))).collect();
        let proof = [
            list("Project checks that passed", &checks),
            "`ralph verify` runs the recorded checks again, in any clone.".to_owned(),
        ];
        let part = |heading, belongs_under, paragraphs: &[String]| {
            let paragraphs: Vec<&str> = paragraphs.iter().map(String::as_str).filter(|text| !text.is_empty()).collect();
            Part { heading, belongs_under, text: paragraphs.join("\n\n") }
        };
        let parts = [
            part("Tasks", &["summary", "description", "overview", "what", "changes"], &tasks),
            part("Proof", &["test", "verif", "proof"], &proof),
        ];
        Ok(Self { title: Self::title(session, &planned)?, parts })
    }

    /// `body` with Ralph's parts in place of their last versions, else under headings that fit, else at the end.
    pub fn written_into(&self, body: &str) -> String {
        let mut lines: Vec<String> = body.lines().map(str::to_owned).collect();
        for part in &self.parts {
            let name = part.heading.to_lowercase();
            let (opening, closing) = (format!("<!-- ralph:{name} -->"), format!("<!-- /ralph:{name} -->"));
            let find = |marker: &str| lines.iter().position(|line| line.trim() == marker);
            let block = format!("{opening}\n{}\n\n{closing}", part.text);
            match (find(&opening), find(&closing), heading_for(part, &lines)) {
                (Some(from), Some(to), _) if from < to => drop(lines.splice(from..=to, [block])),
                (.., Some(heading)) => lines.insert(heading + 1, format!("\n{block}\n")),
                _ => lines.push(format!("\n## {}\n\n{block}", part.heading)),
            }
        }
        lines.join("\n").trim().to_owned()
    }

    fn title(session: &Session, landed: &[&Task]) -> Result<String> {
        let name = &session.recorder.of.name;
        let task = match landed {
            [] => Task { id: name.clone(), title: name.clone(), ..Task::default() },
            [only] => (*only).clone(),
            [first, rest @ ..] => {
                let title = format!("{} (and {})", first.title, text::count(rest.len(), "more task"));
                Task { id: name.clone(), title, ..(*first).clone() }
            }
        };
        let title = land::subject(session.settings.commit_subject.as_deref(), &task, name)?;
        Ok(text::one_line(&session.mask(&title), LONGEST_TITLE))
    }
}

/// An id may be a position, which has shifted since, so a commit that has a key is known by that.
fn receipt_of<'a>(card: &Card, key: &str, receipts: &'a [Receipted]) -> Option<(&'a String, &'a TaskReceipt)> {
    let mut tasks = receipts.iter().rev().flat_map(|it| it.receipt.tasks.iter().map(move |task| (&it.commit, task)));
    tasks.find(|(_, task)| task.key.as_ref().map_or(task.id == card.task.id, |its| its == key))
}

fn list(label: &str, items: &[String]) -> String {
    if items.is_empty() {
        return String::new();
    }
    let mut list = format!("**{label}**\n");
    for (shown, item) in items.iter().enumerate() {
        if list.len() + item.len() > LONGEST_LIST {
            return format!("{list}\n- and {} more", items.len() - shown);
        }
        list = format!("{list}\n{item}");
    }
    list
}

fn cost(spent: &Spent) -> String {
    let calls = text::count(spent.calls, "agent call");
    match spent.cost() {
        Some(cost) => format!("Cost: ${cost:.2}, in {calls}."),
        None if spent.known_cost > 0.0 => format!("Cost: at least ${:.2}, in {calls}.", spent.known_cost),
        None => format!("Cost: not reported, in {calls}."),
    }
}

/// The repository's template as it is on the base, where the agent cannot have changed it, or nothing.
pub(super) fn template(repo: &Repo, base: &str) -> Result<String> {
    let listed = repo.git.bytes(&["ls-tree", "-z", "--name-only", base, "--", ".github/", ".", "docs/"])?;
    let files: Vec<String> = git::fields(&listed).map(git::line).collect();
    let names = ["pull_request_template.md", "pull_request_template.txt", "pull_request_template"];
    let wanted = TEMPLATE_FOLDERS.iter().flat_map(|folder| names.map(|name| format!("{folder}{name}")));
    for file in wanted.filter_map(|wanted| files.iter().find(|file| file.eq_ignore_ascii_case(&wanted))) {
        // A folder of that name holds templates that only a person can choose among.
        if let Some(text) = repo.git.ask(&["cat-file", "blob", &format!("{base}:{file}")])? {
            return Ok(text::shorten(&text, LONGEST_TEMPLATE));
        }
    }
    Ok(String::new())
}

/// A heading in a comment or a block of code would hide what is put under it.
fn heading_for(part: &Part, lines: &[String]) -> Option<usize> {
    let (mut in_comment, mut in_code) = (false, false);
    lines.iter().position(|line| {
        let hidden = in_comment || in_code;
        in_code ^= line.starts_with("```");
        in_comment = line.rfind("<!--").max(line.rfind("-->")).map_or(in_comment, |at| line[at..].starts_with('<'));
        let is_heading = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
        let words = line.to_lowercase();
        let mut words = words.split(|c: char| !c.is_alphabetic());
        is_heading && !hidden && !in_comment && words.any(|word| part.belongs_under.iter().any(|w| word.starts_with(w)))
    })
}
