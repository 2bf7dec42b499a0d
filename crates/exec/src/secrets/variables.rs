//! Which environment variables hold secrets.

use super::{Found, shapes};

/// A name with one of these as a word is secret. `AUTHOR`, `KEYBOARD` and `TOKENS` are other words.
const SECRET_WORDS: [&str; 12] = [
    "KEY",
    "KEYS",
    "SECRETS",
    "PASS",
    "PWD",
    "PAT",
    "AUTH",
    "AUTHORIZATION",
    "CREDENTIAL",
    "CREDENTIALS",
    "COOKIE",
    "JWT",
];
/// A name is also secret if one of its words ends in one of these, as `PGPASSWORD` does.
const SECRET_ENDINGS: [&str; 8] =
    ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "ACCESSKEY", "PRIVATEKEY"];
/// A name is not secret if its last word is one of these, because it only points to a secret, as `SSH_AUTH_SOCK` and
/// `TOKEN_FILE` do.
const ABOUT_WORDS: [&str; 24] = [
    "SOCK", "FILE", "PATH", "DIR", "HOME", "URL", "URI", "ENDPOINT", "HOST", "DOMAIN", "NAME", "USER", "USERNAME",
    "TYPE", "MODE", "METHOD", "PROVIDER", "HELPER", "COMMAND", "LIMIT", "TTL", "MS", "TIMEOUT", "ENABLED",
];
/// Names that say "key" and mean something else.
const HARMLESS: [&str; 4] = ["GIT_CONFIG_KEY_", "GPG_KEY", "COREPACK_INTEGRITY_KEYS", "STARSHIP_SESSION_KEY"];

/// Whether the sandbox withholds this variable.
pub fn is_secret(name: &str, value: &str) -> bool {
    // Without its proxy a program has no network at all, so that password is masked but not withheld.
    let is_proxy = name.to_ascii_uppercase().ends_with("_PROXY");
    has_secret_name(name, value)
        || (!is_proxy && url_passwords(value).next().is_some())
        || shapes::find(b"", value.as_bytes(), true) != Found::Nothing
}

/// The forms in which this variable's secret, if it has one, may show up in output.
pub fn spellings(name: &str, value: &str) -> Vec<String> {
    let mut found = Vec::new();
    if has_secret_name(name, value) && !is_plain(value.trim()) {
        found.push(value.trim().to_owned());
        // The lines of a key, and the token in "Bearer TOKEN", also appear alone.
        found.extend(value.split_whitespace().filter(|part| part.len() >= 20 && !is_plain(part)).map(str::to_owned));
    }
    for (login, password) in url_passwords(value) {
        // A weak password, such as "postgres", is masked only where it stands as one.
        found.push(if is_plain(password) { login } else { password }.to_owned());
    }
    let escaped: Vec<_> = found.iter().map(|text| escape_as_json(text)).collect();
    found.extend(escaped);
    found
}

fn has_secret_name(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let is_secret_word =
        |word: &&str| SECRET_WORDS.contains(word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end));
    let is_setting = ["", "0", "1", "true", "false"].contains(&value);
    words.iter().any(is_secret_word)
        && !words.last().is_some_and(|word| ABOUT_WORDS.contains(word))
        && !words.contains(&"PUBLIC")
        && name != "PWD"
        && !HARMLESS.iter().any(|prefix| name.starts_with(prefix))
        && !is_setting
}

/// Whether a value could as well be an ordinary word, number or path.
fn is_plain(value: &str) -> bool {
    let is_word =
        value.chars().skip(1).all(|c| c.is_ascii_lowercase()) || value.chars().all(|c| c.is_ascii_uppercase());
    let is_number = value.chars().all(|c| c.is_ascii_digit() || c == '.');
    let is_path = value.starts_with("~/") || (value.starts_with('/') && std::path::Path::new(value).exists());
    value.len() < 8 || (is_word && value.len() < 14) || (is_number && value.len() < 16) || is_path
}

/// `USER:PASSWORD@` and the password, for each URL that has one.
pub fn url_passwords(value: &str) -> impl Iterator<Item = (&str, &str)> {
    value.split("://").skip(1).filter_map(|rest| {
        let authority = rest.split(|c: char| c == '/' || c.is_whitespace()).next()?;
        let at = authority.rfind('@')?;
        let (_, password) = authority[..at].split_once(':')?;
        (!password.is_empty()).then_some((&authority[..=at], password))
    })
}

fn escape_as_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
