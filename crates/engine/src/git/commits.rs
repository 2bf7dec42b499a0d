//! Writing an unsigned commit without starting git. Git is still asked who the author and the committer are.

use super::{Git, Objects, hex};
use jiff::Timestamp;

/// A time zone changes its offset only on a quarter of an hour.
const QUARTER_HOUR: i64 = 15 * 60;

#[derive(Default)]
pub(crate) struct Commits {
    /// The author and the committer, and the quarter of an hour in which git named them.
    people: Option<(i64, [Person; 2])>,
}

struct Person {
    name_and_address: String,
    zone: String,
}

impl Commits {
    /// As `git commit-tree`. `None` when git has to do it, or to say why it cannot be done.
    pub fn write(
        &mut self,
        git: &Git,
        objects: &Objects,
        tree: &str,
        parents: &[String],
        message: &str,
    ) -> Option<String> {
        let are_ids = parents.iter().all(|parent| parent.bytes().all(|byte| byte.is_ascii_hexdigit()));
        if !are_ids || message.contains('\0') {
            return None;
        }
        let [author, committer] = self.signatures(git)?;
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let commit = format!("tree {tree}\n{parents}author {author}\ncommitter {committer}\n\n{message}");
        objects.write("commit", commit.as_bytes()).ok().map(|id| hex(&id))
    }

    /// The author and the committer, each with the time, as a commit or a reflog gives them.
    pub fn signatures(&mut self, git: &Git) -> Option<[String; 2]> {
        if ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].iter().any(|name| git.place.env.get(name).is_some()) {
            return None;
        }
        let now = Timestamp::now().as_second();
        if self.people.as_ref().is_none_or(|(asked, _)| *asked != now / QUARTER_HOUR) {
            self.people = Some((now / QUARTER_HOUR, [Person::ask(git, "AUTHOR")?, Person::ask(git, "COMMITTER")?]));
        }
        Some(self.people.as_ref()?.1.each_ref().map(|p| format!("{} {now} {}", p.name_and_address, p.zone)))
    }
}

impl Person {
    fn ask(git: &Git, role: &str) -> Option<Self> {
        let answer = String::from_utf8(git.bytes(&["var", &format!("GIT_{role}_IDENT")]).ok()?).ok()?;
        let mut fields = answer.trim_end().rsplitn(3, ' ').map(str::to_owned);
        Some(Self { zone: fields.next()?, name_and_address: fields.nth(1)? })
    }
}
