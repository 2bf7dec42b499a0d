//! A user's own settings beside the project's.

use super::*;

#[test]
fn a_users_files_beat_the_shared_one_and_a_flag_lifts_its_limit() {
    let project = Project::with_tasks(1);
    project.write(
        "ralph.toml",
        "max-cost = 5\ncheck = ['false']\ncommit-subject = 'shared'\nworktree = true\nmax-attempts = 1\n",
    );
    project.commit();
    project.sh("mkdir -p ~/.config/ralph; printf \"check = []\\ncommit-subject = 'user'\\nworktree = false\\n\" > ~/.config/ralph/ralph.toml");
    project.write("ralph.local.toml", "commit-subject = 'local'\n");
    let agent = project.agent(&format!("{HONEST}; echo 'sandbox = \"off\"' >> ralph.local.toml"), PASS);

    project.run(&agent, &[]).exits(2).complains("--max-cost cannot be kept");
    project.run(&agent, &["--max-cost", "0"]).exits(2).complains("none for no limit");
    project.run(&agent, &["--max-cost", "none"]).exits(0).says("no cost limit");
    assert_eq!(
        (project.landed(), project.read("ralph.local.toml")),
        (vec!["local".to_owned()], "commit-subject = 'local'\n".into())
    );
}
