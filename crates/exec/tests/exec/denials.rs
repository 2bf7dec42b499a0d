//! Real failures, and whether the sandbox is blamed for them.

use crate::support::*;

#[test]
fn a_denial_names_its_flag() {
    for mut world in World::all() {
        let (home, outside) = (world.home.display().to_string(), world.outside.display().to_string());
        write(&world.home.join(".aws/credentials"), "");
        write(&world.home.join("data/log"), "");
        write(&world.home.join(".cache/other/file"), "");
        world.place.env.set("DEPLOY_TOKEN", "x");
        let cases = [
            ("touch \"$OUT/new\"", format!("--allow-write '{outside}'")),
            ("mkdir -p ~/.cache/tool/a", format!("--allow-write {home}/.cache/tool")),
            ("echo >~/data/log", format!("--allow-write {home}/data/log")),
            ("echo >../home/new.txt", format!("--allow-write {home}/new.txt")),
            ("cat ~/.aws/credentials", format!("--allow-write {home}/.aws/credentials")),
            ("set -u; echo $DEPLOY_TOKEN", "--pass-env DEPLOY_TOKEN".into()),
        ];
        for (command, flag) in cases {
            assert_eq!(world.fails(command), [flag]);
        }
        let cargo = format!(
            "error: failed to create directory `{home}/x`\n\nCaused by:\n  Read-only file system (os error 30)"
        );
        assert_eq!(world.flags(&cargo), [format!("--allow-write {home}/x")]);
    }
}

#[test]
fn ordinary_failures_are_not_blamed_on_the_sandbox() {
    for world in World::all() {
        write(&world.home.join("script.sh"), "");
        write(&world.place.dir.join("plain.sh"), "");
        for command in
            ["~/script.sh", "./plain.sh", "cat /etc/absent ~/absent ~/.ssh/absent /tmp/absent/x", "mkdir /etc"]
        {
            assert_eq!(world.fails(command), [""; 0]);
        }
        let script = world.home.join("script.sh");
        let output = format!(
            "FAILED tests/test_io.py::test_permission_denied - expected \"Permission denied\"\n\
             {}: 3: cannot create out: Permission denied\n\
             GET /api/admin 403 Permission denied\n\
             connect ECONNREFUSED 127.0.0.1:5432\n\
             OTHER_TOKEN is not set",
            script.display()
        );
        assert_eq!(world.flags(&output), [""; 0], "{}", world.backend);
    }
}

#[test]
fn a_program_that_cannot_confine_itself_is_named() {
    for world in World::all() {
        for said in [
            "snap-confine is packaged without necessary permissions",
            "sandbox-exec: sandbox_apply: Operation not permitted",
        ] {
            assert_eq!(world.flags(said), ["--sandbox off"]);
        }
    }
}

#[test]
fn under_wsl_the_keys_on_the_windows_side_are_hidden_too() {
    for mut world in World::all() {
        let windows = world.home.join("c/Users/Ann Lee");
        write(&windows.join(".ssh/id"), "");
        world.place.env.set("WSL_DISTRO_NAME", "Ubuntu");
        world.place.env.set("PATH", format!("/usr/bin:/bin:{}/AppData/Local/Microsoft/WindowsApps", windows.display()));
        assert_eq!(world.fails("cat ~/c/Users/*/.ssh/id ~/'c/Users/Ann Lee/.ssh/id'").len(), 1);
    }
}

#[test]
fn programs_that_ignore_tmpdir_are_given_the_same_folder() {
    for world in World::all() {
        let (ended, said) =
            sh(r#"touch "$CLAUDE_CODE_TMPDIR/a" "${TMPPREFIX}b" && ls "$TMPDIR/a" "$TMPDIR/zshb""#, &world.place);
        assert!(ended.success(), "{said}");
    }
}
