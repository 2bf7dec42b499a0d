//! Requests and replies in the shapes of GitHub's REST API.

use super::{HOST, REPO};
use serde_json::{Value, json};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// Relative to the repository, or else with a leading slash.
    pub path: String,
    pub query: Vec<(String, String)>,
    pub body: Value,
    /// The ETag of the answer that the caller has already.
    pub has: Option<String>,
    raw_query: String,
}

pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
}

impl Request {
    pub(super) fn read(raw: &mut tiny_http::Request) -> Self {
        let body = serde_json::from_reader(raw.as_reader()).unwrap_or_default();
        let (path, query) = raw.url().split_once('?').unwrap_or((raw.url(), ""));
        let path = path.strip_prefix(&format!("/repos/{REPO}")).map_or(path, |rest| rest.trim_start_matches('/'));
        let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        Self {
            method: raw.method().to_string(),
            path: decode(path),
            query: pairs.map(|(name, value)| (name.to_owned(), decode(value))).collect(),
            raw_query: query.to_owned(),
            has: raw.headers().iter().find(|it| it.field.equiv("If-None-Match")).map(|it| it.value.to_string()),
            body,
        }
    }

    pub fn is(&self, method: &str, path: &str) -> bool {
        self.method == method && self.path == path
    }

    pub fn param(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

fn decode(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = Vec::from(parts.next().unwrap());
    for part in parts {
        bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
        bytes.extend(part[2..].bytes());
    }
    String::from_utf8(bytes).unwrap()
}

impl Reply {
    pub fn json(status: u16, body: Value) -> Self {
        let headers = vec![("Content-Type", "application/json; charset=utf-8".to_owned())];
        Self { status, headers, body: body.to_string() }
    }

    pub fn text(body: &str) -> Self {
        Self { status: 200, headers: vec![("Content-Type", "text/plain".to_owned())], body: body.to_owned() }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, json!({"message": message, "documentation_url": "https://docs.github.com/rest"}))
    }

    pub fn redirect(path: &str) -> Self {
        Self { status: 302, ..Self::text("") }.with("Location", format!("http://api.{HOST}{path}"))
    }

    /// A secondary rate limit of one second.
    pub fn rate_limited() -> Self {
        Self::error(403, "You have exceeded a secondary rate limit.").with("Retry-After", "1".to_owned())
    }

    /// The page of `items` that the request asks for, with a link to the next.
    pub fn page(request: &Request, items: &[Value]) -> Self {
        let number = |name, default| request.param(name).map_or(default, |number| number.parse().unwrap());
        let (size, page): (usize, usize) = (number("per_page", 30).min(100), number("page", 1));
        let reply = Self::json(200, items.iter().skip((page - 1) * size).take(size).cloned().collect());
        if page * size >= items.len() {
            return reply;
        }
        let kept: Vec<&str> = request.raw_query.split('&').filter(|pair| !pair.starts_with("page=")).collect();
        let link = |page| format!("<http://api.{HOST}/repositories/1/{}?{}&page={page}>", request.path, kept.join("&"));
        let last = items.len().div_ceil(size);
        reply.with("Link", format!("{}; rel=\"next\", {}; rel=\"last\"", link(page + 1), link(last)))
    }

    pub fn with(mut self, header: &'static str, value: String) -> Self {
        self.headers.push((header, value));
        self
    }

    /// Gives the answer to a read its ETag, and leaves it out if the caller has it.
    pub(super) fn conditional(self, request: &Request) -> Self {
        if request.method != "GET" || self.status != 200 {
            return self;
        }
        let etag = format!("W/\"{:x}\"", BuildHasherDefault::<DefaultHasher>::new().hash_one(&self.body));
        let reply = if request.has.as_ref() == Some(&etag) { Self { status: 304, ..Self::text("") } } else { self };
        reply.with("ETag", etag)
    }

    pub(super) fn send(self, to: tiny_http::Request) {
        let mut response = tiny_http::Response::from_string(self.body).with_status_code(self.status);
        for (name, value) in self.headers {
            response.add_header(tiny_http::Header::from_bytes(name, value).unwrap());
        }
        // A test may have killed the caller.
        to.respond(response).ok();
    }
}
