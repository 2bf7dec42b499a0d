//! A layout as a profile for macOS's `sandbox-exec`. In a profile, the last rule that matches wins.

use std::ffi::OsString;
use std::path::Path;

use super::layout::{Access, Layout, resolve};
use crate::Env;
use crate::process::Invocation;

/// `ps` is setuid, and no such program starts inside a profile.
const BASE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|ttys[0-9]+|fd/[0-9]+)$"))
(allow process-exec (with no-sandbox) (literal "/bin/ps"))
(deny appleevent-send lsopen job-creation)
(deny network-outbound (remote unix-socket))
"#;
/// What `mktemp`, Swift and `xcrun` make in the user's temporary folder, which they ask the system for and not `TMPDIR`.
/// A name that starts with a dot or ends in no random letters, as Ralph's own do, stays read-only.
const SYSTEM_TEMPORARY: &str = concat!(
    "^/private/var/folders/[^/]+/[^/]+/T/(xcrun_db|TemporaryItems|",
    r"[^./][^/]*\.[A-Za-z0-9][A-Za-z0-9][A-Za-z0-9][A-Za-z0-9][A-Za-z0-9][A-Za-z0-9]+(/|$))"
);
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

    invocation.wrap("/usr/bin/sandbox-exec".into(), arguments(&layout, confined));
}

/// The arguments of `sandbox-exec`. This reads nothing of the system, so it is tested on every one.
fn arguments(layout: &Layout, confined: bool) -> Vec<OsString> {
    // Paths go in as parameters, so that no name needs quoting.
    let mut args: Vec<OsString> = Vec::new();
    let mut parameter = |path: &Path| {
        let name = format!("P{}", args.len());
        args.push([format!("-D{name}=").as_ref(), path.as_os_str()].join("".as_ref()));
        format!("(param \"{name}\")")
    };
    let mut profile = [BASE, if confined { CONFINED_NETWORK } else { OPEN_NETWORK }].concat();
    profile += &format!("(allow file-write* (regex #\"{SYSTEM_TEMPORARY}\"))\n");
    for (path, access) in &layout.rules {
        let named = parameter(path);
        if *access == Access::Write && path.extension().is_some_and(|extension| extension == "json") {
            // A settings file is replaced by way of a lock and a draft, whose names begin with its own.
            profile += &format!("(allow file-write* (prefix (string-append {named} \".\")))\n");
        }
        let below = format!("(subpath {named})");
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
    args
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

    #[test]
    fn a_mac_keeps_its_caches_and_an_agent_can_replace_its_state() {
        let temporary = tempfile::tempdir().unwrap();
        let home = temporary.path().canonicalize().unwrap();
        let caches = ["Library/pnpm/store", "Library/Caches/org.swift.swiftpm", "Library/Caches/go-build"];
        for folder in caches.iter().chain(&["project", "Library/Cookies"]) {
            std::fs::create_dir_all(home.join(folder)).unwrap();
        }
        let mut place = Place::new(home.join("project"), Env::default());
        place.env.set("HOME", &home);
        let needs = Needs { write: vec!["~/.claude.json".into()], ..Needs::default() };
        Layout::prepare(&crate::Sandbox::new(Backend::Seatbelt, Policy::default()).expect("a sandbox"), &needs, &place)
            .unwrap();
        let [mac, linux] =
            [Backend::Seatbelt, Backend::Landlock].map(|it| Layout::new(it, &Policy::default(), &needs, &place));
        for cache in caches.map(|cache| home.join(cache)) {
            assert_eq!((mac.access(&cache), linux.access(&cache)), (Access::Write, Access::Read), "{cache:?}");
        }
        assert_eq!(mac.access(&home.join("Library/Cookies")), Access::Hide);

        let arguments = arguments(&mac, true);
        let (profile, state) = (arguments.last().unwrap().to_str().unwrap(), home.join(".claude.json"));
        let at = arguments.iter().position(|it| it.as_encoded_bytes().ends_with(state.as_os_str().as_encoded_bytes()));
        let draft = format!(r#"(allow file-write* (prefix (string-append (param "P{}") ".")))"#, at.unwrap());
        assert!(profile.contains(&draft) && profile.contains(CONFINED_NETWORK), "{profile}");
        assert_eq!(profile.matches('(').count(), profile.matches(')').count());
    }

    #[test]
    fn of_the_systems_temporary_folder_only_what_mktemp_makes_is_writable() {
        let is_writable = |name: &str| {
            let mut grep = Job::new("/usr/bin/grep", ["-E", SYSTEM_TEMPORARY], &Place::new("/", Env::default()));
            grep.stdin = format!(
                "/private/var/folders/ab/cd_12/T/{name}
"
            )
            .into();
            grep.output().unwrap().ended.success()
        };
        for name in ["tmp.Ab3dEf7h", "build.Ab3dEf7hIj/out.o", "TemporaryDirectory.a1B2c3", "xcrun_db-x"] {
            assert!(is_writable(name), "{name}");
        }
        for name in ["ralph-0123abcd/mcp.json", "ralph-verify-a1B2c3", ".tmpa1B2c3", "notes.txt"] {
            assert!(!is_writable(name), "{name}");
        }
    }
}
