//! A layout as a profile for macOS's `sandbox-exec`. In a profile, the last rule that matches wins.

use std::ffi::OsString;
use std::path::Path;

use super::layout::{Access, Layout, resolve};
use crate::Env;
use crate::process::Invocation;

const BASE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|ttys[0-9]+|fd/[0-9]+)$"))
(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/xcrun_db"))
(deny appleevent-send lsopen job-creation)
(deny network-outbound (remote unix-socket))
"#;
const OPEN_NETWORK: &str = r#"(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))
"#;
const CONFINED_NETWORK: &str = r#"(deny network-outbound (remote ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// `env` is the user's own, whose TMPDIR lies beside the cache that Apple's compilers use.
pub fn wrap(mut layout: Layout, confined: bool, env: &Env, invocation: &mut Invocation) {
    let tmp = env.get("TMPDIR").map(|tmp| resolve(Path::new(tmp)));
    let cache = tmp.filter(|tmp| tmp.starts_with("/private/var/folders")).map(|tmp| tmp.with_file_name("C"));
    layout.add(cache, Access::Write);

    // Paths go in as parameters, so that no name needs quoting.
    let mut args: Vec<OsString> = Vec::new();
    let mut parameter = |path: &Path| {
        let name = format!("P{}", args.len());
        args.push([format!("-D{name}=").as_ref(), path.as_os_str()].join("".as_ref()));
        format!("(param \"{name}\")")
    };
    let mut profile = [BASE, if confined { CONFINED_NETWORK } else { OPEN_NETWORK }].concat();
    for (path, access) in &layout.rules {
        let below = format!("(subpath {})", parameter(path));
        let rule = |allowed, operation: &str| format!("({} {operation})\n", if allowed { "allow" } else { "deny" });
        // A hidden folder keeps its metadata, or nothing inside it could find its own path.
        profile += &rule(*access != Access::Hide, &format!("file-read-data {below}"));
        profile += &rule(*access == Access::Write, &format!("file-write* {below}"));
        let connects = matches!(access, Access::Write | Access::Connect);
        profile += &rule(connects, &format!("network-outbound (remote unix-socket {below})"));
    }
    for path in layout.pins() {
        profile += &format!("(deny file-write-unlink (literal {}))\n", parameter(&path));
    }
    args.extend(["-p".into(), profile.into()]);
    invocation.wrap("/usr/bin/sandbox-exec".into(), args);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Backend, Job, Needs, Place, Policy};

    #[test]
    fn deeper_rules_come_later_and_paths_stay_out_of_the_profile() {
        let temporary = tempfile::tempdir().unwrap();
        let hidden = temporary.path().canonicalize().unwrap();
        let dir = hidden.join("a\") (allow default");
        std::fs::create_dir(&dir).unwrap();
        let place = Place::new(&dir, Env::default());
        let policy = Policy { hide: vec![hidden.clone()], ..Policy::default() };
        let mut invocation = Invocation::of(&Job::shell("true", &place)).unwrap();
        wrap(Layout::new(Backend::Seatbelt, &policy, &Needs::default(), &place), false, &place.env, &mut invocation);

        let argv: Vec<_> = invocation.argv.iter().map(|arg| arg.to_str().unwrap()).collect();
        let [.., "-p", profile, "/bin/sh", "-c", "true"] = argv[..] else { panic!("{argv:?}") };
        let position = |verb, path: &Path| {
            let name =
                argv.iter().find_map(|arg| arg.strip_prefix("-D")?.strip_suffix(&format!("={}", path.display())));
            profile.find(&format!("({verb} file-read-data (subpath (param \"{}\")))", name.unwrap())).unwrap()
        };
        assert!(position("deny", &hidden) < position("allow", &dir));
        assert_eq!(profile.matches("(allow default").count(), 1);
    }
}
