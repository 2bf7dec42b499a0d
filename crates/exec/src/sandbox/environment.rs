//! The variables and settings that a confined job gets.

use std::fs;
use std::path::{Path, PathBuf};

use super::layout::resolve;
use super::{Needs, Policy, known};
use crate::Env;
use crate::secrets::variables::{is_secret, url_passwords};

/// Whether the user or the agent asked for this variable.
pub fn is_passed(name: &str, policy: &Policy, needs: &Needs) -> bool {
    let matches = |wanted: &String| wanted.strip_suffix('*').map_or(wanted == name, |prefix| name.starts_with(prefix));
    policy.pass_env.iter().chain(&needs.env).any(matches)
}

/// The names of the secret variables that the job may not see.
pub fn withheld(env: &Env, policy: &Policy, needs: &Needs) -> Vec<String> {
    let pairs = env.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_string_lossy())));
    let secret = pairs.filter(|(name, value)| is_secret(name, value) && !is_passed(name, policy, needs));
    secret.map(|(name, _)| name.to_owned()).collect()
}

/// Takes out secrets, and the names of sockets that cannot be reached.
pub fn scrub(env: &mut Env, policy: &Policy, needs: &Needs) {
    for name in withheld(env, policy, needs) {
        let value = env.get(&name).unwrap_or_default();
        let (upper, bare) = (name.to_ascii_uppercase(), without_logins(value));
        // A package index keeps its address, because an installer would otherwise fetch packages of the same names from
        // the public index.
        let is_index = ["INDEX", "REGISTRY", "GOPROXY"].iter().any(|word| upper.contains(word));
        if is_index && bare != value && !is_secret(&name, &bare) {
            env.set(name, bare);
        } else {
            env.remove(&name);
        }
    }
    for name in known::SOCKET_VARIABLES {
        let is_allowed = |socket: &Path| policy.sockets.iter().any(|allowed| socket.starts_with(resolve(allowed)));
        if socket_in(env, name).is_some_and(|socket| !is_allowed(&socket)) && !is_passed(name, policy, needs) {
            env.remove(name);
        }
    }
}

/// The socket in a value such as `/a/b`, `unix:///a/b` or tmux's `/a/b,1,0`.
pub fn socket_in(env: &Env, name: &str) -> Option<PathBuf> {
    let path = Path::new(env.get(name)?.trim_start_matches("unix://").split(',').next()?);
    path.is_absolute().then(|| resolve(path))
}

/// A settings file without its credentials, if it has any.
pub fn without_credentials(path: &Path) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    let text = String::from_utf8_lossy(&fs::read(path).ok()?).into_owned();
    let is_credential = |line: &str| {
        let name = line.split('=').next().unwrap_or_default().to_ascii_lowercase();
        // A line such as `_authToken=${NPM_TOKEN}` holds no secret, and works once that variable is passed.
        ["_auth", "token", "password", "secret", "authident"].iter().any(|word| name.contains(word))
            && !line.contains("${")
    };
    let clean: String = text.split_inclusive('\n').filter(|line| !is_credential(line)).map(without_logins).collect();
    (clean != text).then_some(clean)
}

fn without_logins(text: &str) -> String {
    url_passwords(text).fold(text.to_owned(), |text, (login, _)| text.replace(login, ""))
}
