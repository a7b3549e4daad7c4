//! Checkpoints and restore.

use crate::support::*;

const GIT: &str = "export GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@example.com}";

#[tokio::test]
async fn restore_brings_back_everything_exactly_after_it_is_all_removed() {
    let (_server, workspace) = workspace().await;
    workspace
        .sh(&format!(
            "{GIT}; git init -q; echo '* text=auto' > .gitattributes; echo .env > .gitignore; printf 'a\\r\\nb' > crlf.txt
             echo secret > .env; chmod 600 .env; mkdir -p empty locked/in; echo x > locked/in/x; chmod 555 locked/in
             ln -s nowhere link; git add -A 2>/dev/null; git commit -qm first; git init -q nested; echo y > nested/y"
        ))
        .await;
    let (before, checkpoint) = (workspace.state().await, workspace.checkpoint().await);
    workspace.sh("chmod -R u+w .; find . -mindepth 1 -delete").await;
    workspace.restore(&checkpoint).await;
    assert_eq!(workspace.state().await, before);
    workspace.sh("git fsck; chmod -R u+w .").await;
}

#[tokio::test]
async fn restore_leaves_the_users_repositories_alone_and_runs_no_hook() {
    let (_server, workspace) = workspace().await;
    workspace.sh(&format!("{GIT}; git init -q; git init -q inner; echo one | tee a inner/a; git add a; git commit -qm one")).await;
    let checkpoint = workspace.checkpoint().await;
    workspace
        .sh(&format!(
            "{GIT}; echo two > a; git stash -q; echo three | tee a inner/a; git add a; git -C inner add a
             printf '#!/bin/sh\\ntouch /workspace/hooked' | tee .git/hooks/post-{{checkout,index-change}}; chmod +x .git/hooks/*"
        ))
        .await;
    let repositories = "find .git inner/.git -type f -exec sha1sum {} + | sort";
    let before = workspace.sh(repositories).await;
    workspace.restore(&checkpoint).await;
    assert_eq!(workspace.sh("cat a inner/a; ls").await, "one\none\na\ninner\n");
    assert_eq!(workspace.sh(repositories).await, before);
}

#[tokio::test]
async fn a_restore_can_be_previewed_and_taken_back() {
    let (_server, workspace) = workspace().await;
    let empty = workspace.checkpoint().await;
    workspace.sh("mkdir output; echo 1 > output/a.jsonl").await;
    let preview = workspace
        .post(&format!("/checkpoints/{empty}/restore"), json!({"dry_run": true}))
        .await
        .json();
    assert_eq!(
        (column(&preview["files"], "path"), workspace.has("output/a.jsonl").await),
        (vec!["output/a.jsonl".into()], true)
    );
    let restored = workspace.restore(&empty).await;
    assert_eq!(workspace.state().await, "");
    workspace.restore(restored["before"].as_str().unwrap()).await;
    assert_eq!(workspace.read("output/a.jsonl").await, "1\n");
}

#[tokio::test]
async fn restore_never_deletes_what_no_checkpoint_holds() {
    let (_server, workspace) = workspace().await;
    workspace.sh("echo small > grows; echo held > ignored; echo readable > hidden").await;
    let checkpoint = workspace.checkpoint().await;
    workspace
        .sh("echo ignored > .choirignore; echo newer > ignored; truncate -s 17G grows; chmod 0 hidden
             mkdir -p app/node_modules; echo dependency > app/node_modules/a; echo source > app/b")
        .await;
    let restored = workspace.restore(&checkpoint).await;
    assert_eq!(
        column(&restored["kept"], "path"),
        ["app/node_modules", "grows", "hidden", "ignored"]
    );
    assert_eq!(
        workspace.sh("cat ignored app/node_modules/a; stat -c %s grows; ls app").await,
        "newer\ndependency\n18253611008\nnode_modules\n"
    );
}

#[tokio::test]
async fn a_change_that_keeps_size_and_time_is_still_recorded() {
    let (_server, workspace) = workspace().await;
    workspace.sh("echo one > a; touch -d @1000 a; sleep 0.1").await;
    let first = workspace.checkpoint().await;
    assert_eq!(workspace.checkpoint().await, first);
    workspace.sh("echo two > a; touch -d @1000 a").await;
    let diff =
        workspace.get(&format!("/checkpoints/{}/diff", workspace.checkpoint().await)).await.json();
    assert_eq!(column(&diff["files"][0]["hunks"][0], "text"), ["one", "two"]);
}

#[tokio::test]
async fn what_was_acknowledged_survives_a_crash() {
    let (mut server, workspace) = workspace().await;
    workspace.sh("for n in $(seq 300); do echo $n > $n; done").await;
    let named = workspace.post("/checkpoints", json!({"label": "<b>good</b>"})).await.id();
    let before = workspace.state().await;
    workspace.write("1", "saved").await.ok();
    server.crash_and_restart();
    assert_eq!(workspace.read("1").await, "saved");
    assert_eq!(
        column(&workspace.items("/checkpoints").await, "label")[..2],
        ["Saved 1", "<b>good</b>"]
    );
    workspace.restore(&named).await;
    assert_eq!(workspace.state().await, before);
}

#[tokio::test]
async fn a_restore_that_a_crash_cut_short_is_finished() {
    let (mut server, workspace) = workspace().await;
    workspace.sh("for n in $(seq 1000 2999); do echo $n > $n; done").await;
    let (before, full) = (workspace.state().await, workspace.checkpoint().await);
    workspace.sh("rm *").await;
    let first_file = server.files_of(&workspace).join("1000");
    let route = format!("/api/v1{}", workspace.route(&format!("/checkpoints/{full}/restore")));
    tokio::spawn(workspace.client.request(Method::POST, &route).send());
    eventually("the restore has begun", async || first_file.exists().then_some(())).await;
    server.crash_and_restart();
    assert_eq!(workspace.state().await, before);
}

#[tokio::test]
async fn a_clone_and_its_submodule_get_their_contents_back_after_an_undo() {
    let (_server, workspace) = workspace().await;
    workspace
        .sh(&format!(
            "{GIT}; git init -q /tmp/source; (cd /tmp/source; seq 9 > a; git add a; git commit -qm one)
             git clone -q /tmp/source clone; cd clone; git -c protocol.file.allow=always submodule -q add /tmp/source module
             echo stashed > b; git stash -qu; sed -i s/1/staged/ a; git add a; sed -i s/9/unstaged/ a"
        ))
        .await;
    let before = workspace.state().await;
    let run = workspace.run(json!({"command": "sed -i s/5/agent/ clone/a clone/module/a"})).await;
    assert_ne!(workspace.state().await, before);
    run.post("/undo").await.ok();
    assert_eq!(workspace.state().await, before);
}

#[tokio::test]
async fn two_hundred_commits_during_checkpoints_meet_no_lock() {
    let (_server, workspace) = workspace().await;
    let commits = format!(
        "{GIT}; git init -q; for n in $(seq 200); do echo $n > a; git add a; git commit -qm $n; done; touch done"
    );
    tokio::join!(workspace.sh(&commits), async {
        while !workspace.has("done").await {
            workspace.checkpoint().await;
        }
    });
    let checkpoint = workspace.checkpoint().await;
    workspace.sh("rm -rf .git a").await;
    workspace.restore(&checkpoint).await;
    assert_eq!(workspace.sh("git fsck --no-dangling; git rev-list --count HEAD").await, "200\n");
}

#[tokio::test]
async fn a_restore_that_could_not_be_finished_never_overwrites_later_work() {
    let (mut server, workspace) = workspace().await;
    workspace.sh("for n in $(seq 1000 2999); do echo $n > $n; done").await;
    let full = workspace.checkpoint().await;
    workspace.sh("rm *").await;
    let (files, route) =
        (server.files_of(&workspace), workspace.route(&format!("/checkpoints/{full}/restore")));
    tokio::spawn(workspace.client.request(Method::POST, &format!("/api/v1{route}")).send());
    eventually("the restore has begun", async || files.join("1000").exists().then_some(())).await;
    server.stop(rustix::process::Signal::KILL);

    // For one start, history cannot be read.
    let [objects, away] =
        ["objects", "away"].map(|name| files.with_file_name("history.git").join(name));
    std::fs::rename(&objects, &away).unwrap();
    server.serve();
    workspace.sh("true").await;
    std::fs::rename(away, objects).unwrap();
    workspace.write("2999", "mine").await.ok();
    server.crash_and_restart();
    assert_eq!(workspace.read("2999").await, "mine");
}
