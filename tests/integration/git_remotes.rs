//! Pushing and pulling against a real git server, and the conflicts that come of it.

use crate::git::{git, refusal, status};
use crate::support::*;

/// Two clones of one private repository.
async fn clones(outside: &Outside) -> (Server, [Workspace; 2]) {
    let server = Server::start(&outside.settings());
    let source =
        json!({"clone_url": outside.repository("private").await, "clone_token": GIT_TOKEN});
    let session = server.admin("first").await.0;
    let both = [session.workspace_from(source.clone()).await, session.workspace_from(source).await];
    (server, both)
}

async fn commit(workspace: &Workspace, line: &str, message: &str) {
    workspace.sh(line).await;
    git(workspace, "commit", json!({"message": message})).await.ok();
}

/// The second clone has a commit that clashes with one that the first has pushed.
async fn diverge([first, second]: &[Workspace; 2]) {
    commit(first, r"echo '*.txt eol=crlf' > .gitattributes; seq 20 > a.txt; echo x > gone; printf '\0' > binary", "Base").await;
    git(first, "push", json!({})).await.ok();
    git(second, "pull", json!({})).await.ok();
    commit(
        first,
        r"sed -i 's/^1$/theirs/; s/^20/end/' a.txt; rm gone; printf '\0theirs' > binary",
        "Theirs",
    )
    .await;
    git(first, "push", json!({})).await.ok();
    commit(second, r"sed -i '1s/1/ours/' a.txt; echo y > gone; printf '\0ours' > binary", "Ours")
        .await;
}

async fn settle(workspace: &Workspace, choices: [Value; 3]) {
    let conflicts = workspace.items("/git/conflicts").await;
    assert_eq!(column(&conflicts, "path"), ["a.txt", "binary", "gone"]);
    let resolution = |(one, choice): (&Value, Value)| json!({"encoded_path": one["encoded_path"], "version": one["version"], "choice": choice});
    let all: Vec<_> = conflicts.as_array().unwrap().iter().zip(choices).map(resolution).collect();
    git(workspace, "conflicts", json!({"resolutions": all})).await.ok();
    git(workspace, "conflicts", json!({"resolutions": all})).await.error(409, "stale");
}

#[tokio::test]
async fn a_rejected_push_leads_through_a_merge_to_a_push() {
    let outside = Outside::start();
    let (_server, both) = clones(&outside).await;
    diverge(&both).await;
    let workspace = &both[1];
    assert_has(refusal(workspace, "push", json!({})).await, "Pull, then push again");
    git(workspace, "fetch", json!({})).await.ok();
    let apart = status(workspace).await;
    assert_eq!((&apart["ahead"], &apart["behind"]), (&json!(1), &json!(1)));

    git(workspace, "pull", json!({})).await.ok();
    git(workspace, "abort", json!({})).await.ok();
    assert_eq!(status(workspace).await, apart);
    git(workspace, "pull", json!({})).await.ok();
    assert_eq!(status(workspace).await["operation"], "merge");
    workspace.get("/git/diff?scope=unstaged").await.ok();
    assert_has(refusal(workspace, "commit", json!({"message": "A"})).await, "3 conflicts");
    assert_has(refusal(workspace, "stage", json!({"encoded_paths": ["a.txt"]})).await, "markers");
    assert_has(refusal(workspace, "pull", json!({})).await, "A merge is under way");
    settle(workspace, [json!("keep"), json!("undo"), json!("undo")]).await;
    git(workspace, "continue", json!({})).await.ok();
    assert_eq!(
        workspace
            .sh("head -1 a.txt; tail -1 a.txt; tail -c6 binary; [ ! -e gone ]; git status -s")
            .await,
        "ours\r\nend\r\ntheirs"
    );
    assert_eq!(git(workspace, "push", json!({})).await.json()["branch"], "main");
    assert!(outside.commits("private").starts_with("Merge remote-tracking branch 'origin/main'\n"));
    assert_has(workspace.client.items("/audit").await, "git push");
}

#[tokio::test]
async fn a_pull_rebases_where_git_is_set_to_and_a_new_branch_gets_its_upstream_and_its_link() {
    let outside = Outside::start();
    let (_server, both) = clones(&outside).await;
    diverge(&both).await;
    let workspace = &both[1];
    workspace.sh("git config pull.rebase true").await;
    git(workspace, "pull", json!({})).await.ok();
    assert_eq!(status(workspace).await["operation"], "rebase");
    settle(workspace, [json!({"text": "both\n"}), json!("keep"), json!("undo")]).await;
    git(workspace, "continue", json!({})).await.ok();
    assert_eq!(
        workspace.sh("git log -2 --format=%s; cat a.txt gone").await,
        "Ours\nTheirs\nboth\r\ny\n"
    );

    let (hook, link) = (
        outside.folder.path().join("private.git/hooks/post-receive"),
        format!("{}/private/pull/new/topic", outside.url),
    );
    std::fs::write(&hook, format!("#!/bin/sh\necho Visit {link}")).unwrap();
    std::fs::set_permissions(hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    git(workspace, "switch", json!({"name": "topic", "create": true})).await.ok();
    assert_eq!(git(workspace, "push", json!({})).await.json()["request_url"], link);
    assert_eq!(status(workspace).await["upstream"], "origin/topic");
    git(&both[0], "fetch", json!({})).await.ok();
    let branches = both[0].items("/git/branches").await;
    assert!(branches.as_array().unwrap().contains(&json!({"name": "topic", "remote": "origin"})));
    git(&both[0], "switch", json!({"name": "topic"})).await.ok();
    assert_eq!(both[0].read("gone").await, "y\n");
}

#[tokio::test]
async fn a_hook_cannot_push_unasked() {
    let outside = Outside::start();
    let (_server, [workspace, _]) = clones(&outside).await;
    workspace
        .sh("echo 'git push' > .git/hooks/post-commit; chmod +x .git/hooks/post-commit; touch a")
        .await;
    let (done, asked) = tokio::join!(
        git(&workspace, "commit", json!({"message": "A"})),
        workspace.client.choose("refuse")
    );
    assert_eq!(
        (done.status, &asked["kind"], outside.commits("private")),
        (201, &json!("push"), "First\n".into())
    );
}

#[tokio::test]
async fn a_branch_that_was_started_from_main_is_not_pushed_there() {
    let outside = Outside::start();
    let (_server, [workspace, _]) = clones(&outside).await;
    commit(&workspace, "git switch -qc feature origin/main; touch a", "Mine").await;
    assert_eq!(workspace.get("/git/push").await.json()["branch"], "feature");
    git(&workspace, "push", json!({})).await.ok();
    assert_eq!(
        workspace.sh("git log --format=%s origin/main; git rev-parse --abbrev-ref @{u}").await,
        "First\norigin/feature\n"
    );
}

#[tokio::test]
async fn a_conflict_that_was_settled_by_hand_is_not_offered_again() {
    let outside = Outside::start();
    let (_server, both) = clones(&outside).await;
    diverge(&both).await;
    git(&both[1], "pull", json!({})).await.ok();
    both[1].write("a.txt", "by hand\r\n").await.ok();
    assert_eq!(column(&both[1].items("/git/conflicts").await, "path"), ["binary", "gone"]);
    git(&both[1], "stage", json!({"encoded_paths": ["a.txt"]})).await.ok();
}

#[tokio::test]
async fn a_push_goes_to_the_push_remote_and_a_stashs_conflict_stops_a_pull() {
    let outside = Outside::start();
    let (_server, [workspace, _]) = clones(&outside).await;
    workspace.sh("git init -q --bare ~/fork; git remote add fork ~/fork; git config remote.pushDefault fork").await;
    commit(&workspace, "echo 1 > a", "Mine").await;
    assert_eq!(git(&workspace, "push", json!({})).await.json()["remote"], "fork");
    assert_eq!(outside.commits("private"), "First\n");

    workspace.sh("echo stashed > a").await;
    git(&workspace, "stash", json!({})).await.ok();
    commit(&workspace, "echo 2 > a", "Later").await;
    git(&workspace, "unstash", json!({"commit": workspace.items("/git/stashes").await[0]["id"]}))
        .await
        .ok();
    assert_has(refusal(&workspace, "pull", json!({})).await, "Settle the conflicts");
    assert_eq!(status(&workspace).await["stashes"], 1);
}

#[tokio::test]
async fn a_remote_that_is_set_later_takes_its_token_and_answers_to_its_ssh_address() {
    let outside = Outside::start();
    let server = Server::start(&outside.settings());
    let (url, workspace) =
        (outside.repository("private").await, server.admin("first").await.0.workspace().await);
    workspace.sh("git init -q").await;
    let set = async |body| workspace.client.put(&workspace.route("/git/origin"), body).await;
    assert_has(set(json!({"url": "ext::sh"})).await.error(400, "invalid_request"), "https://");
    set(json!({"url": url, "token": "expired"})).await.ok();
    refusal(&workspace, "fetch", json!({})).await;
    set(json!({"url": url, "token": GIT_TOKEN})).await.ok();
    set(json!({"url": url})).await.ok();
    workspace.sh("git remote set-url origin https://look-alike.example/private.git").await;
    assert_eq!(workspace.get("/git/origin").await.json(), json!({"url": url}));

    let host = outside.host().split(':').next().unwrap();
    for ssh in [format!("git@{host}:private.git"), format!("ssh://git@{host}/private.git")] {
        workspace.sh(&format!("git remote set-url origin {ssh}")).await;
        git(&workspace, "fetch", json!({})).await.ok();
    }
    git(&workspace, "switch", json!({"name": "main"})).await.ok();
    commit(&workspace, "touch a", "Mine").await;
    git(&workspace, "push", json!({})).await.ok();
    assert_eq!(outside.commits("private"), "Mine\nFirst\n");
    let seen =
        workspace.sh("env; cat .git/config; git ls-remote --get-url git@gitlab.com:o/a.git").await;
    assert!(!seen.contains(GIT_TOKEN) && seen.ends_with("https://gitlab.com/o/a.git\n"), "{seen}");
}

#[tokio::test]
async fn a_branch_keeps_up_with_the_default_one_until_the_remote_deletes_it() {
    let outside = Outside::start();
    let (_server, [mate, own]) = clones(&outside).await;
    let (main, lacking) = (json!({"name": "origin/main"}), async || {
        let all = own.items("/git/branches").await;
        all.as_array().unwrap().iter().find_map(|one| one["new_commits"].as_u64())
    });
    commit(&own, "git switch -qc topic; echo mine > log", "Mine").await;
    let theirs = async |line| {
        commit(&mate, line, "Theirs").await;
        git(&mate, "push", json!({})).await.ok();
        git(&own, "fetch", json!({})).await.ok();
    };
    theirs("touch first").await;
    assert_eq!(lacking().await, Some(1));
    git(&own, "rebase", main.clone()).await.ok();
    assert_eq!(
        (lacking().await, own.sh("git log --format=%s").await),
        (Some(0), "Mine\nTheirs\nFirst\n".into())
    );
    git(&own, "push", json!({})).await.ok();

    theirs("echo theirs > log; touch second").await;
    assert_has(refusal(&own, "rebase", main.clone()).await, "Merge instead");
    git(&own, "merge", main).await.ok();
    assert_has(refusal(&own, "unstage", json!({})).await, "part of the merge");
    let clash = own.items("/git/conflicts").await[0].take();
    let both = json!({"encoded_path": "log", "version": clash["version"], "choice": "both"});
    git(&own, "conflicts", json!({"resolutions": [both]})).await.ok();
    git(&own, "continue", json!({})).await.ok();
    assert_eq!(own.sh("git show HEAD:log HEAD:second").await, "mine\ntheirs\n");

    assert_eq!(status(&own).await["is_upstream_gone"], false);
    mate.sh("git push -q origin :topic").await;
    assert_has(refusal(&own, "pull", json!({})).await, "no longer has this branch");
    git(&own, "fetch", json!({})).await.ok();
    assert_eq!(status(&own).await["is_upstream_gone"], true);
}
