//! What comes back from a copy: commits, large and ignored files, and the history of its runs.

use crate::support::*;

async fn in_copy(workspace: &Workspace, line: &str) -> (Run, Workspace) {
    let run = workspace.run(json!({"command": format!("set -e; {line}"), "in_copy": true})).await;
    let copy = run.copy().await;
    (run, copy)
}

#[tokio::test]
async fn a_commit_a_large_file_and_an_ignored_file_all_arrive() {
    let (_server, workspace) = repository().await;
    workspace.sh("printf '*.log\\nout\\n' > .choirignore; git add .; git commit -qm ignore").await;
    let before = workspace.git_state().await;
    let work = "echo 4 > file; git commit -qam 4; git tag v2; echo x > lines; git stash -q
        head -c 60M /dev/urandom > data; echo made > a.log; mkdir -p out/deep node_modules; echo built > out/deep/b";
    let (run, copy) = in_copy(&workspace, work).await;
    let made = copy.git_state().await;
    let merged = copy.post("/merge", json!({})).await.json();
    assert_eq!(in_git(&merged), ["main moved forward 1 commit", "created tag v2", "added 1 stash"]);
    assert_eq!(column(&merged["files"], "path"), ["data", "file"]);
    assert_eq!(column(&merged["carried"], "path"), ["a.log", "out"]);
    assert_eq!(column(&merged["kept"], "path"), ["node_modules"]);
    assert_eq!(workspace.git_state().await, made);

    let undone = run.post("/undo").await.json();
    assert_eq!(column(&undone["kept"], "path"), ["a.log", "out"]);
    workspace.sh("rm -r a.log out").await;
    assert_eq!(workspace.git_state().await, before);
}

#[tokio::test]
async fn commits_that_do_not_fast_forward_get_a_branch_of_their_own() {
    let (_server, workspace) = repository().await;
    let branches =
        "git for-each-ref --format='%(HEAD)%(refname:short)=%(subject)' refs/heads | xargs";
    let (_, diverged) = in_copy(&workspace, "echo 4 > file; git commit -qam theirs").await;
    let (_, amended) = in_copy(
        &workspace,
        "git switch -q side; git commit -q --amend -m amended; git switch -q main",
    )
    .await;
    let (_, detached) =
        in_copy(&workspace, "git switch -q --detach; git commit -q --allow-empty -m adrift").await;
    let (_, switched) =
        in_copy(&workspace, "git switch -qc topic; git commit -q --allow-empty -m topic").await;
    workspace.sh("echo x > mine; git add mine; git commit -qm mine").await;
    for copy in [diverged, amended, detached, switched] {
        copy.post("/merge", json!({})).await.ok();
    }
    assert_eq!(
        workspace.sh(branches).await,
        "detached-copy=adrift *main=mine main-copy=theirs side=side side-copy=amended topic=topic\n"
    );
    assert_eq!(
        workspace.sh("git fsck --no-dangling; git status --porcelain; cat file").await,
        "M  file\n4\n"
    );
}

#[tokio::test]
async fn each_conflict_is_settled_on_its_own_and_text_keeps_its_line_endings() {
    let (_server, workspace) = workspace().await;
    let write = |word: &str| {
        format!(
            "for name in a.txt b.txt c.txt d.log; do printf '{word}\\r\\nend\\r\\n' > $name; done"
        )
    };
    workspace.sh(&format!("echo '*.log' > .choirignore; {}", write("base"))).await;
    let (_, copy) = in_copy(&workspace, &write("theirs")).await;
    workspace.sh(&write("ours")).await;
    let refusal = copy.post("/merge", json!({})).await.error(409, "conflict");
    assert_eq!(
        column(&refusal["conflicts"], "other_path"),
        ["a (copy).txt", "b (copy).txt", "c (copy).txt", "d (copy).log"]
    );
    assert_eq!(refusal["conflicts"][0]["undone_text"], "theirs\nend\n");

    let mut resolutions = settled(&refusal, json!("both"));
    (resolutions[0]["choice"], resolutions[1]["choice"]) =
        (json!({"text": "mixed\nend\n"}), json!("undo"));
    let rest =
        copy.post("/merge", json!({"resolutions": [resolutions[0]]})).await.error(409, "conflict");
    assert_eq!(column(&rest["conflicts"], "path"), ["b.txt", "c.txt", "d.log"]);
    copy.post("/merge", json!({"resolutions": resolutions})).await.ok();
    assert_eq!(workspace.read("a.txt").await, "mixed\r\nend\r\n");
    assert_eq!(
        workspace
            .sh("head -qn1 b.txt c.txt 'c (copy).txt' d.log 'd (copy).log' | tr -d '\\r' | xargs")
            .await,
        "theirs ours theirs ours theirs\n"
    );
}

#[tokio::test]
async fn a_merged_copys_turns_stay_in_the_original() {
    let (server, workspace) = repository().await;
    let (first, copy) = in_copy(&workspace, "echo 1 > one").await;
    let second = workspace
        .run(
            json!({"command": "echo 2 > two; git add .; git commit -qm both", "follows": first.id}),
        )
        .await;
    let (receipt, turns) = (second.get("/receipt").await, copy.items("/checkpoints").await);
    // What was left running in it does not hold up the merge.
    copy.sh("setsid sleep 600 >/dev/null 2>&1 &").await;
    copy.post("/merge", json!({})).await.ok();
    workspace.post("/history/thin", json!({})).await.ok();
    assert_eq!(server.cli(&["history", "verify"]), "History is sound.");

    assert_eq!(second.get("/receipt").await, receipt);
    assert_eq!(column(&first.get("/receipt").await["files"], "path"), ["one"]);
    let replayed = workspace.items(&format!("/checkpoints?run={}", second.id)).await;
    assert_eq!(column(&replayed, "id"), column(&turns, "id"));
    assert_eq!(
        workspace.get(&format!("/checkpoints/{}/files/one", column(&turns, "id")[1])).await.text(),
        "1\n"
    );
    assert_eq!(workspace.newest().await["label"], "Merged: $ set -e; echo 1 > one");
    let audit = workspace.client.items("/audit").await;
    let entry = audit.as_array().unwrap().iter().find(|entry| entry["outcome"] == "Merged");
    assert_eq!(entry.unwrap()["detail"], "main moved forward 1 commit\none\ntwo");

    second.post("/undo").await.ok();
    assert_eq!(workspace.sh("git status --porcelain").await, "?? one\n");
    workspace.undo_newest().await;
    first.post("/undo").await.ok();
    assert_eq!(workspace.sh("git status --porcelain; git log -1 --format=%s").await, "3\n");
    assert_ne!(second.get("").await["undone_at"], Value::Null);
}

#[tokio::test]
async fn a_follow_up_on_a_dropped_copy_takes_a_new_one() {
    let (_server, workspace) = workspace().await;
    let (first, copy) = in_copy(&workspace, "touch one").await;
    copy.delete("").await.ok();
    let second = workspace.run(json!({"command": "touch two", "follows": first.id})).await;
    assert!(second.copy().await.has("two").await && !workspace.has("two").await);
}

#[tokio::test]
async fn always_and_never_hold_for_an_original_and_all_its_copies() {
    let listeners = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.2:0").unwrap());
    let [wanted, unwanted] = listeners.each_ref().map(|one| one.local_addr().unwrap().to_string());
    let server = Server::start(&[("CHOIR_PRIVATE_HOSTS", "127.0.0.2".into())]);
    let workspace = server.admin("first").await.0.workspace().await;
    let (one, other) = (in_copy(&workspace, "true").await.1, in_copy(&workspace, "true").await.1);
    // With nobody watching, the gate asks and turns the connection away at once.
    for (asker, host, choice) in [(&one, &wanted, "always"), (&workspace, &unwanted, "never")] {
        asker.try_sh(&format!("curl -s http://{host}/")).await;
        workspace.client.choose(choice).await;
    }
    for each in [&workspace, &one, &other] {
        let lists = async || {
            let rules = each.get("/rules").await.json();
            (rules["allowed_hosts"] == json!([wanted])
                && rules["denied_hosts"] == json!([unwanted]))
            .then_some(())
        };
        eventually("it has both answers", lists).await;
    }
}

#[tokio::test]
async fn an_ignored_folder_that_gives_way_to_the_copys_goes_to_the_trash_once_nothing_writes_in_it()
{
    let (_server, workspace) = workspace().await;
    workspace.sh("echo data > .choirignore; mkdir data; echo old > data/results").await;
    let (_, copy) = in_copy(&workspace, "echo new > data/more").await;
    workspace.sh("echo mine > data/results; setsid sleep 600 >> data/results 2>/dev/null &").await;
    let resolutions = settled(
        &copy.post("/merge", json!({"dry_run": true})).await.error(409, "conflict"),
        json!("undo"),
    );
    let refusal =
        copy.post("/merge", json!({"resolutions": resolutions})).await.error(409, "in_use");
    copy.post(
        "/merge",
        json!({"resolutions": resolutions, "stop": [refusal["writers"][0]["pid"]]}),
    )
    .await
    .ok();
    assert_eq!(
        workspace.sh("cat data/* ~/.local/share/choir-trash/*/item/results").await,
        "new\nold\nmine\n"
    );
}
