//! Files, sockets and variables under each Linux back end.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use ralph_exec::{Backend, Ended, Env, Flow, Job, Needs, Policy};

use crate::support::*;

#[test]
fn detection_passes_over_a_bubblewrap_that_fails() {
    let (dir, _) = place();
    write_program(&dir.path().join("bwrap"), "#!/bin/sh\necho 'no permission to make a namespace' >&2; exit 1");
    let env = Env::from_iter([("PATH", dir.path().as_os_str()), ("RALPH_BWRAP", "1".as_ref())]);
    let why = Backend::Bubblewrap.probe(&env).unwrap_err();
    assert!(why.contains(if cfg!(target_os = "linux") { "no permission" } else { "does not exist" }), "{why}");
    assert_ne!(Backend::detect(&env), Ok(Backend::Bubblewrap));
    if let Some((best, _)) = backends().first() {
        assert_eq!(Backend::detect(&plain_env()), Ok(*best));
    }
}

#[test]
fn writes_stay_in_the_workspace_until_a_flag_widens_it() {
    for mut world in World::all() {
        world.allows("mkdir a b && echo x >a/f && mv a/f b && ln b/f g && echo >/dev/null && echo >/dev/stdout");
        write(&world.outside.join("kept"), "kept");
        for command in [
            "echo >\"$OUT/new\"",
            ": >\"$OUT/kept\"",
            "rm \"$OUT/kept\"",
            "ln -s \"$OUT\" l; touch l/x",
            "touch ~/.bashrc",
        ] {
            world.fails(command);
        }
        assert_eq!(world.allows("cat \"$OUT/kept\""), "kept");
        world.set(Policy { write: vec![world.outside.clone(), "~/made".into()], ..Policy::default() });
        world.allows("echo >\"$OUT/new\" && touch ~/made/file");
        assert!(world.outside.join("new").exists() && world.home.join("made/file").exists());
    }
}

#[test]
fn the_temporary_folder_is_private_and_goes_away() {
    for world in World::all() {
        let file = world.allows("mktemp");
        assert!(!std::path::Path::new(file.trim()).exists());
    }
}

#[test]
fn programs_and_scripts_under_tmp_still_run() {
    for mut world in World::all() {
        let [tools, scripts, links] =
            [(); 3].map(|()| tempfile::Builder::new().prefix("a b").tempdir_in("/tmp").unwrap());
        write_program(&tools.path().join("bin/tool"), "#!/bin/sh\necho tool");
        write(&scripts.path().join("bin/agent.sh"), "cat \"$(dirname \"$0\")/../data\"; tool");
        write(&scripts.path().join("data"), "data ");
        let link = links.path().to_owned();
        links.close().unwrap();
        symlink(tools.path(), &link).unwrap();
        world.place.env.set("PATH", format!("{}/bin:/usr/bin:/bin", link.display()));
        let output = sh(&format!("sh '{}/bin/agent.sh'", scripts.path().display()), &world.place).1;
        fs::remove_file(link).unwrap();
        assert_eq!(output, "data tool\n");
    }
}

#[test]
fn caches_are_writable_but_programs_are_not() {
    for mut world in World::all() {
        write_program(&world.home.join(".cargo/bin/cargo"), "");
        world.place.env.set("PATH", format!("{}/.cargo/bin:/usr/bin:/bin", world.home.display()));
        world.allows("touch ~/.cargo/registry/crate");
        world.fails("echo >~/.cargo/bin/cargo");
        world.fails("echo >~/.cargo/config.toml");
        assert!(!world.home.join(".bun").exists());
    }
}

#[test]
fn credentials_cannot_be_read() {
    for mut world in World::all() {
        let files =
            [".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".netrc", ".cargo/credentials.toml"];
        files.iter().for_each(|file| write(&world.home.join(file), "secret"));
        write(&world.home.join(".config/git/config"), "plain ");
        write(&world.home.join(".npmrc"), "registry=http://me:pw@127.0.0.1/\n//127.0.0.1/:_authToken=secret\n");
        write(&world.outside.join("kube"), "secret");
        symlink(&world.outside, world.home.join(".kube")).unwrap();
        for file in files.into_iter().chain([".npmrc", ".kube/kube", "../out\\ side/kube"]) {
            world.fails(&format!("cat ~/{file}"));
        }
        world.fails("umount ~/.ssh; ln ~/.netrc copy; cat copy || cat ~/.ssh/id_ed25519");
        assert_eq!(
            world.allows("cat ~/.config/git/config $NPM_CONFIG_USERCONFIG"),
            "plain registry=http://127.0.0.1/\n"
        );
        world.set(Policy { write: vec!["~/.aws".into()], ..Policy::default() });
        assert_eq!(world.allows("cat ~/.aws/credentials"), "secret");
    }
}

#[test]
fn credentials_that_a_variable_moves_cannot_be_read() {
    let moved = [
        ("HF_HOME", "token"),
        ("CODEX_HOME", "auth.json"),
        ("GEMINI_CLI_HOME", ".gemini/oauth_creds.json"),
        ("PI_CODING_AGENT_DIR", "models.json"),
    ];
    for mut world in World::all() {
        for (variable, file) in moved {
            let folder = world.home.join(variable);
            [file, "plain"].iter().for_each(|file| write(&folder.join(file), "text"));
            world.place.env.set(variable, folder);
            assert_eq!(world.allows(&format!("cat ${variable}/plain")), "text");
            world.fails(&format!("cat ${variable}/{file}"));
        }
    }
}

#[test]
fn an_agent_gets_its_own_state_and_key_and_no_others() {
    for mut world in World::all() {
        write(&world.home.join(".claude/.credentials.json"), "mine ");
        write(&world.home.join(".codex/auth.json"), "theirs ");
        for name in ["MINE_API_KEY", "OTHER_API_KEY", "PASSED_TOKEN", "GIT_AUTHOR_NAME"] {
            world.place.env.set(name, "set");
        }
        world.place.env.set("PIP_INDEX_URL", "http://me:pw@127.0.0.1/simple");
        world.set(Policy { pass_env: vec!["PASSED_TOKEN".into()], ..Policy::default() });
        let command =
            "cat ~/.claude/.credentials.json ~/.codex/auth.json ~/.claude.json 2>/dev/null; touch ~/.claude/new
            echo $MINE_API_KEY,$OTHER_API_KEY,$PASSED_TOKEN,$GIT_AUTHOR_NAME,$PIP_INDEX_URL";
        let write = vec![world.home.join(".claude"), world.home.join(".claude.json")];
        let needs = Needs { write, env: vec!["MINE_*".into()], ..Needs::default() };
        let output = run(&Job { needs, ..Job::shell(command, &world.place) }).1;
        assert_eq!(output, "mine {}\nset,,set,set,http://127.0.0.1/simple\n");
        world.fails("cat ~/.claude/.credentials.json");
        world.fails(&format!("grep -q PATH /proc/{}/environ", std::process::id()));
    }
}

#[test]
fn a_worktree_inside_the_hidden_journal_folder_stays_usable() {
    for mut world in World::all() {
        let git = world.place.dir.join(".git");
        for file in ["config", "ralph/journal", "ralph/mine/file", "ralph/other/file"] {
            write(&git.join(file), "text");
        }
        let (read_only, hide) = (vec![git.join("config"), git.join("hooks")], vec![git.join("ralph")]);
        let policy = Policy { write: vec![git.clone()], read_only, hide, ..Policy::default() };
        let gaps = world.backend.gaps(&policy);
        world.set(policy);
        if world.backend == Backend::Bubblewrap {
            world.fails("mv .git moved");
        }
        world.place.dir = git.join("ralph/mine");
        world.allows("cat file ../../config && touch new ../../index");
        if world.backend == Backend::Bubblewrap {
            assert!(gaps.is_empty());
            for command in ["cat ../journal", "echo >../journal", "cat ../other/file", "rm ../../config"] {
                world.fails(command);
            }
            assert_eq!(world.fails(&format!("echo >>{}/config", git.display())), ["--sandbox off"]);
        } else {
            assert!(gaps[0].contains("read-only") && gaps[1].contains("hide"));
        }
    }
}

#[test]
fn an_agents_socket_is_out_of_reach_until_allowed() {
    for mut world in World::all().into_iter().filter(|world| world.backend.gaps(&Policy::default()).is_empty()) {
        let socket = world.home.join("agent.sock");
        let _listener = UnixListener::bind(&socket).unwrap();
        world.place.env.set("SSH_AUTH_SOCK", &socket);
        let connect = |path: &str| {
            format!(
                "perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new($ARGV[0]) or die \"connect $ARGV[0]: $!\\n\"' {path}"
            )
        };
        assert_eq!(world.fails(&connect("~/agent.sock")), [format!("--allow-socket {}", socket.display())]);
        assert_eq!(world.allows("echo $SSH_AUTH_SOCK"), "\n");
        let _own = UnixListener::bind(world.place.dir.join("own.sock")).unwrap();
        world.allows(&connect("own.sock"));
        world.set(Policy { sockets: vec![socket], ..Policy::default() });
        world.allows(&connect("$SSH_AUTH_SOCK"));
    }
}

#[test]
fn a_confined_job_can_clean_up_and_leaves_nothing() {
    for world in World::all() {
        let command = "trap 'sleep 0.05; : >cleaned; exit' TERM; exec 9>lock; flock 9; (setsid sleep 300 &)
            echo ready; while :; do sleep 0.05; done";
        assert_eq!(Job::shell(command, &world.place).run(&mut |_, _| Flow::Abort).unwrap(), Ended::Stopped);
        world.allows("test -e cleaned && flock -n lock true");
    }
}
