//! What the fake forge knows, and how it answers: pull requests, checks, merges and review threads.

use super::{Bare, HOST, REPO, Reply, Request};
use serde_json::{Value, json};

/// Gives the check runs of a commit.
type Ci = Box<dyn FnMut(&Bare, &str) -> Vec<Value> + Send>;

pub struct State {
    pub pulls: Vec<Pull>,
    pub ci: Ci,
    pub statuses: Vec<Value>,
    /// What every job printed.
    pub log: String,
    pub methods: Vec<&'static str>,
    /// GraphQL's `reviewDecision`. The login is an administrator's, so a merge would go through regardless.
    pub review: Option<&'static str>,
    pub threads: Vec<Value>,
    bare: Bare,
}

#[derive(Debug, Clone, Default)]
pub struct Pull {
    pub title: String,
    pub body: String,
    pub draft: bool,
    pub head: String,
    pub base: String,
    pub closed: bool,
    pub merged: bool,
    /// The head when it was last open.
    sha: String,
    merge_commit: Option<String>,
}

/// A job of GitHub Actions. With no conclusion, it is still running.
pub fn check_run(name: &str, conclusion: Option<&str>) -> Value {
    let status = if conclusion.is_some() { "completed" } else { "in_progress" };
    json!({
        "id": 7, "name": name, "status": status, "conclusion": conclusion, "app": {"slug": "github-actions"},
        "output": {"title": null, "summary": null, "text": null},
    })
}

fn comment(id: String, login: &str, body: &str) -> Value {
    json!({"id": id, "body": body, "viewerDidAuthor": login == "tester", "author": {"__typename": "User", "login": login}})
}

impl State {
    pub(super) fn new(bare: Bare) -> Self {
        Self {
            pulls: Vec::new(),
            ci: Box::new(|_, _| vec![check_run("test", Some("success"))]),
            statuses: Vec::new(),
            log: String::new(),
            methods: vec!["merge", "squash", "rebase"],
            review: None,
            threads: Vec::new(),
            bare,
        }
    }

    /// Starts a review thread with these comments, each a login and a text.
    pub fn add_thread(&mut self, path: &str, comments: &[(&str, &str)]) {
        let id = format!("PRRT_{}", self.threads.len());
        let nodes = comments.iter().enumerate().map(|(n, (login, body))| comment(format!("{id}_{n}"), login, body));
        let comments = json!({"nodes": nodes.collect::<Vec<_>>()});
        self.threads.push(json!({"id": id, "isResolved": false, "path": path, "line": 1, "comments": comments}));
    }

    pub(super) fn answer(&mut self, request: &Request) -> Reply {
        for pull in self.pulls.iter_mut().filter(|pull| !pull.closed) {
            pull.sha = self.bare.tip(&pull.head).unwrap_or_default();
        }
        let (ok, body) = (|body| Reply::json(200, body), &request.body);
        let index = |number: &str| number.parse::<usize>().unwrap() - 1;
        match (request.method.as_str(), &request.path.split('/').collect::<Vec<_>>()[..]) {
            ("GET", [""]) => ok(json!({
                "full_name": REPO, "default_branch": "main", "has_issues": true,
                "permissions": {"admin": true, "push": true, "pull": true},
                "allow_merge_commit": self.methods.contains(&"merge"),
                "allow_squash_merge": self.methods.contains(&"squash"),
                "allow_rebase_merge": self.methods.contains(&"rebase"),
            })),
            ("GET", ["collaborators", login, "permission"]) => {
                ok(json!({"permission": if ["tester", "writer"].contains(login) { "write" } else { "read" }}))
            }
            ("GET", ["pulls"]) => {
                let head = request.param("head").and_then(|head| head.strip_prefix("acme:"));
                let fits = |pull: &Pull| {
                    head.is_none_or(|head| head == pull.head) && (!pull.closed || request.param("state") == Some("all"))
                };
                let found = (0..self.pulls.len()).rev().filter(|&index| fits(&self.pulls[index]));
                Reply::page(request, &found.map(|index| self.listed(index)).collect::<Vec<_>>())
            }
            ("POST", ["pulls"]) => self.open(body),
            ("GET", ["pulls", number]) => ok(self.whole(index(number))),
            ("PATCH", ["pulls", number]) => {
                let pull = &mut self.pulls[index(number)];
                pull.title = body["title"].as_str().unwrap_or(&pull.title).to_owned();
                pull.body = body["body"].as_str().unwrap_or(&pull.body).to_owned();
                ok(self.whole(index(number)))
            }
            ("PUT", ["pulls", number, "merge"]) => self.merge(index(number), body),
            // The look at the start, which only tries the token, sets no script going.
            ("GET", ["commits", _, "check-runs"]) if self.pulls.is_empty() => ok(json!({"check_runs": []})),
            ("GET", ["commits", sha, "check-runs"]) => {
                let runs = (self.ci)(&self.bare, sha);
                ok(json!({"total_count": runs.len(), "check_runs": runs}))
            }
            ("GET", ["commits", _, "status"]) => {
                let state = self.statuses.first().map_or(json!("pending"), |status| status["state"].clone());
                ok(json!({"state": state, "total_count": self.statuses.len(), "statuses": self.statuses}))
            }
            ("GET", ["actions", "runs"]) => ok(json!({"total_count": 0, "workflow_runs": []})),
            ("GET", ["actions", "jobs", _, "logs"]) => Reply::redirect("/job-log"),
            ("GET", ["", "job-log"]) => Reply::text(&self.log),
            ("POST", ["", "graphql"]) => ok(self.graphql(body["query"].as_str().unwrap(), &body["variables"])),
            _ => Reply::error(404, "Not Found"),
        }
    }

    fn open(&mut self, body: &Value) -> Reply {
        let text = |key: &str| body[key].as_str().unwrap().to_owned();
        let (head, base) = (text("head"), text("base"));
        let refusal = if self.pulls.iter().any(|pull| !pull.closed && pull.head == head) {
            format!("A pull request already exists for acme:{head}.")
        } else if self.bare.ask(&format!("rev-list {base}..{head}")).is_none_or(|commits| commits.is_empty()) {
            format!("No commits between {base} and {head}")
        } else {
            let (sha, draft) = (self.bare.tip(&head).unwrap(), body["draft"] == true);
            self.pulls.push(Pull {
                title: text("title"),
                body: text("body"),
                draft,
                head,
                base,
                sha,
                ..Pull::default()
            });
            return Reply::json(201, self.whole(self.pulls.len() - 1));
        };
        let errors = json!([{"resource": "PullRequest", "code": "custom", "message": refusal}]);
        Reply::json(422, json!({"message": "Validation Failed", "errors": errors}))
    }

    /// A list leaves out whether a pull request can be merged.
    fn listed(&self, index: usize) -> Value {
        let (pull, number) = (&self.pulls[index], index + 1);
        json!({
            "number": number, "node_id": format!("PR_{index}"), "html_url": format!("http://{HOST}/{REPO}/pull/{number}"),
            "state": if pull.closed { "closed" } else { "open" }, "draft": pull.draft, "title": pull.title,
            "body": Some(&pull.body).filter(|body| !body.is_empty()),
            "merged_at": pull.merged.then_some("2026-01-01T00:00:00Z"), "merge_commit_sha": pull.merge_commit,
            "head": {"ref": pull.head, "sha": pull.sha}, "base": {"ref": pull.base, "sha": self.bare.tip(&pull.base)},
        })
    }

    fn whole(&self, index: usize) -> Value {
        let (pull, mut whole) = (&self.pulls[index], self.listed(index));
        whole["merged"] = json!(pull.merged);
        whole["mergeable_state"] = json!(match self.merged_tree(pull) {
            None => "dirty",
            Some(_) if self.review.is_some_and(|decision| decision != "APPROVED") => "blocked",
            Some(_) => "clean",
        });
        whole
    }

    fn merged_tree(&self, pull: &Pull) -> Option<String> {
        self.bare.ask(&format!("merge-tree --write-tree {} {}", pull.base, pull.sha))
    }

    fn merge(&mut self, index: usize, body: &Value) -> Reply {
        let (pull, method) = (&self.pulls[index], body["merge_method"].as_str().unwrap_or("merge"));
        let Some(tree) = self.merged_tree(pull).filter(|_| !pull.closed && !pull.draft) else {
            return Reply::error(405, "Pull Request is not mergeable");
        };
        if body["sha"].as_str().is_some_and(|sha| sha != pull.sha) {
            return Reply::error(409, "Head branch was modified. Review and try the merge again.");
        }
        if !self.methods.contains(&method) {
            return Reply::error(405, "Merge commits are not allowed on this repository.");
        }
        let second = if method == "merge" { format!("-p {}", pull.sha) } else { String::new() };
        let message = format!("{}\n\n{}", pull.title, body["commit_message"].as_str().unwrap_or_default());
        std::fs::write(self.bare.path.join("message"), message).unwrap();
        let commit = self.bare.git(&format!("commit-tree {tree} -p {} {second} -F message", pull.base));
        self.bare.git(&format!("update-ref refs/heads/{} {commit}", pull.base));
        self.pulls[index] = Pull { closed: true, merged: true, merge_commit: Some(commit.clone()), ..pull.clone() };
        Reply::json(200, json!({"sha": commit, "merged": true, "message": "Pull Request successfully merged"}))
    }

    fn graphql(&mut self, query: &str, variables: &Value) -> Value {
        let id = variables["id"].as_str().unwrap_or_default();
        let index = id.rsplit('_').next().unwrap().parse().unwrap_or(0);
        if query.contains("markPullRequestReadyForReview") || query.contains("convertPullRequestToDraft") {
            self.pulls[index].draft = query.contains("ToDraft");
        } else if query.contains("addPullRequestReviewThreadReply") {
            let comments = self.threads[index]["comments"]["nodes"].as_array_mut().unwrap();
            comments.push(comment(format!("{id}_{}", comments.len()), "tester", variables["body"].as_str().unwrap()));
        } else if query.contains("resolveReviewThread") {
            self.threads[index]["isResolved"] = json!(true);
        } else if query.contains("reviewThreads") {
            // Short pages, so that a few threads are enough to need several.
            let from = variables["after"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
            let nodes: Vec<&Value> = self.threads.iter().skip(from).take(2).collect();
            let page = json!({"hasNextPage": from + 2 < self.threads.len(), "endCursor": (from + 2).to_string()});
            return json!({"data": {"node": {"reviewThreads": {"nodes": nodes, "pageInfo": page}}}});
        } else if query.contains("reviewDecision") {
            return json!({"data": {"node": {"reviewDecision": self.review}}});
        } else {
            return json!({"errors": [{"message": "The fake forge does not know this query."}]});
        }
        json!({"data": {}})
    }
}
