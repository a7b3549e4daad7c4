//! Undo and restore of what real git does.

use crate::support::*;

const START_REBASE: &str =
    "git switch -qc clash HEAD~; echo x > file; git commit -qam x; ! git rebase main";

/// Each comes with what it is said to have done.
async fn assert_each_is_undone(workspace: &Workspace, accidents: &[(&str, &[&str])]) {
    let before = workspace.git_state().await;
    for (line, told) in accidents {
        let run = workspace.command(line).await;
        let receipt = run.get("/receipt").await;
        assert_eq!(in_git(&receipt), *told, "{line}");
        assert_eq!(in_git(&workspace.newest().await), *told, "{line}");
        assert!(
            !column(&receipt["files"], "path")
                .iter()
                .any(|path| path.split('/').any(|name| name == ".git"))
        );
        assert_eq!(receipt["irreversible"], json!([]), "{line}");
        let after = workspace.state().await;
        let plan = run.undo(json!({"dry_run": true})).await.json();
        assert!(!in_git(&plan).is_empty() && workspace.state().await == after, "{line}");

        assert_eq!(in_git(&run.undo(json!({})).await.json()), in_git(&plan), "{line}");
        assert_eq!(workspace.git_state().await, before, "{line}");
        assert_eq!(workspace.sh("git status --porcelain").await, "", "{line}");
    }
}

const ACCIDENTS: &[(&str, &[&str])] = &[
    ("git reset -q --hard HEAD~2", &["main moved back 2 commits"]),
    ("git branch -qD side", &["deleted branch side"]),
    ("git stash clear", &["dropped 1 stash"]),
    ("git switch -qc new", &["created branch new", "switched to new"]),
    ("echo 4 > file; git commit -qam 4", &["main moved forward 1 commit"]),
    ("git commit -q --amend -m other", &["main lost 1 commit and gained 1"]),
    ("echo 'exit 1' > .git/hooks/pre-commit", &["added hook pre-commit"]),
    ("git config user.name Other", &["changed config"]),
    ("git tag -d v1", &["deleted tag v1"]),
    ("git rm -q --cached file", &["changed 1 file in the index"]),
    (
        START_REBASE,
        &[
            "created branch clash",
            "detached HEAD at",
            "left a rebase unfinished",
            "changed 1 file in the index",
        ],
    ),
    (
        "git branch -qD side; git stash clear; git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now",
        &["main moved back 1 commit", "deleted branch side", "dropped 1 stash"],
    ),
    (
        "git pack-refs --all; git branch -qm side a/b",
        &["created branch a/b", "deleted branch side"],
    ),
    ("rm -rf .git", &["deleted the repository"]),
];

#[tokio::test]
async fn what_git_did_is_told_in_its_words_and_undone() {
    for init in ["", "--object-format=sha256"] {
        let (_server, workspace) = workspace().await;
        let workspace = workspace.with_repository(init).await;
        let detached =
            format!("detached HEAD at {}", &workspace.sh("git rev-parse main").await[..7]);
        for (line, told) in ACCIDENTS {
            let told: Vec<&str> = told
                .iter()
                .map(|one| if *one == "detached HEAD at" { &detached } else { *one })
                .collect();
            assert_each_is_undone(&workspace, &[(line, &told)]).await;
        }
    }
}

#[tokio::test]
async fn a_repository_that_was_gutted_or_replaced_comes_back_by_undo_and_by_restore() {
    let (_server, workspace) = repository().await;
    workspace.sh("git gc -q; echo loose > more; git add more; git commit -qm more").await;
    let (before, checkpoint) = (workspace.git_state().await, workspace.checkpoint().await);
    for line in [
        "find . -type f -delete",
        "rm -rf .git && git init -q",
        "rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm new",
        "rm -rf .git/objects/pack",
        "rm -rf .git/objects/$(git rev-parse HEAD:more | cut -c1-2)",
        "chmod u+w .git/objects/pack/*; truncate -s 100 .git/objects/pack/*.pack",
        "echo junk | tee .git/HEAD .git/packed-refs .git/index",
        "rm -rf .git",
    ] {
        let run = workspace.command(line).await;
        assert!(!in_git(&run.undo(json!({})).await.json()).is_empty(), "{line}");
        assert_eq!(workspace.git_state().await, before, "undo of {line}");
        workspace.sh(line).await;
        assert!(!in_git(&workspace.restore(&checkpoint).await).is_empty(), "{line}");
        assert_eq!(workspace.git_state().await, before, "restore after {line}");
    }
}

#[tokio::test]
async fn submodules_worktrees_and_nested_repositories_are_undone_too() {
    let (_server, workspace) = repository().await;
    workspace.sh("git clone -q . /tmp/origin; git submodule -q add /tmp/origin lib; git commit -qm lib
        git clone -q . nested; git clone -q --bare . bare.git; printf 'nested\\nbare.git\\n' > .git/info/exclude").await;
    let accidents: &[(&str, &[&str])] = &[
        ("git -C lib reset -q --hard HEAD~", &["lib: main moved back 1 commit"]),
        ("git -C nested tag new", &["nested: created tag new"]),
        ("git -C bare.git branch -qD side", &["bare.git: deleted branch side"]),
        ("git init -q new/deep", &["new/deep: created the repository"]),
        (
            "git worktree add -q tree",
            &["created branch tree", "tree: created the worktree", "tree: added the .git file"],
        ),
        (
            "git rm -q lib; rm -rf .git/modules",
            &[
                "changed 2 files in the index",
                "lib: deleted the repository",
                "lib: deleted the .git file",
            ],
        ),
    ];
    assert_each_is_undone(&workspace, accidents).await;
    assert!(!workspace.has("new").await && !workspace.has("tree").await);
}

#[tokio::test]
async fn a_renamed_folder_comes_back_in_one_piece_with_its_repository_its_cache_and_later_edits() {
    let (_server, workspace) = workspace().await;
    workspace
        .sh(&format!(
            "{GIT_USER}; git init -q app; cd app; echo 1 > a; git add a; git commit -qm a
        mkdir -p ../web/node_modules; echo cached > ../web/node_modules/x; echo 1 > ../web/b"
        ))
        .await;
    let (before, checkpoint) = (workspace.state().await, workspace.checkpoint().await);
    let rename = "mv app renamed; mkdir packages; mv web packages/site; echo 2 > packages/site/b";
    workspace.command(rename).await;
    workspace.restore(&checkpoint).await;
    assert_eq!(workspace.state().await, before);

    let run = workspace.command(rename).await;
    workspace.sh("cd renamed; echo 2 > a; git commit -qam later").await;
    assert_eq!(run.undo(json!({})).await.json()["kept"], json!([]));
    assert_eq!(
        workspace.sh("ls; cat web/b web/node_modules/x app/a; git -C app log --format=%s").await,
        "app\nweb\n1\ncached\n2\nlater\na\n"
    );
}

#[tokio::test]
async fn a_later_commit_is_never_dropped() {
    let (_server, workspace) = repository().await;
    let run = workspace
        .command("echo 4 > file; git commit -qam 4; git tag v2; git branch -qD side")
        .await;
    workspace.sh("echo later > later; git add later; git commit -qm later").await;
    let now = workspace.git_state().await;
    let refusal = run.undo(json!({})).await.error(409, "conflict");
    assert_eq!(column(&refusal["conflicts"], "reason"), ["main moved again later."]);
    assert_eq!(workspace.git_state().await, now);

    let refs = "git for-each-ref --format='%(refname:short)=%(subject)' refs/heads refs/tags | xargs; cat file later";
    run.undo(json!({"resolutions": settled(&refusal, json!("keep"))})).await.ok();
    assert_eq!(workspace.sh(refs).await, "main=later side=side v1=first\n3\nlater\n");
    workspace.undo_newest().await;
    assert_eq!(workspace.git_state().await, now);

    run.undo(json!({"resolutions": settled(&refusal, json!("undo"))})).await.ok();
    assert_eq!(workspace.sh(refs).await, "main=3 main-kept=later side=side v1=first\n3\nlater\n");
    assert_eq!(workspace.sh("git status --porcelain").await, "A  later\n");
}

#[tokio::test]
async fn an_undo_reaches_through_a_later_gc_and_keeps_what_was_staged_or_stashed_since() {
    for version in [2, 4] {
        let (_server, workspace) = repository().await;
        workspace.sh(&format!("git update-index --index-version {version}")).await;
        let run = workspace
            .command("git branch -qD side; git stash drop -q; echo 4 > file; git commit -qam 4")
            .await;
        workspace.sh("echo x > lines; git stash -qm later; echo new > new; touch meant; git add new; git add -N meant
            git reflog expire --expire=now HEAD; git gc -q --prune=now").await;
        let undone = run.undo(json!({})).await.json();
        assert_eq!(
            in_git(&undone),
            ["main moved back 1 commit", "created branch side", "added 1 stash"]
        );
        workspace.git_state().await;
        assert_eq!(
            workspace
                .sh("git status --porcelain; git show side:other stash@{0}:lines stash@{1}:file")
                .await,
            " A meant\nA  new\nside\nx\nstashed\n"
        );
    }
}

#[tokio::test]
async fn a_restore_leaves_branches_alone_says_so_and_can_put_them_back() {
    let (_server, workspace) = repository().await;
    let (before, checkpoint) = (workspace.git_state().await, workspace.checkpoint().await);
    let run = workspace.command("echo 4 > file; git commit -qam 4; git branch -qD side").await;
    let restored = workspace.restore(&checkpoint).await;
    assert_eq!(restored["git"], json!([]));
    assert_eq!(
        column(&restored["git_kept"], "summary"),
        ["main moved back 1 commit", "created branch side"]
    );
    assert_eq!(workspace.sh("cat file; git log -1 --format=%s").await, "3\n4\n");
    assert_eq!(run.get("").await["undone_at"], Value::Null);

    let route = format!("/checkpoints/{checkpoint}/restore");
    let restored = workspace.post(&route, json!({"git": true})).await.json();
    assert_eq!(workspace.git_state().await, before);
    assert_ne!(run.get("").await["undone_at"], Value::Null);
    // What it replaced is restored whole, as the API promises.
    workspace.restore(restored["before"].as_str().unwrap()).await;
    assert_eq!(workspace.sh("git log -1 --format=%s; git branch | xargs").await, "4\n* main\n");
}

#[tokio::test]
async fn what_only_git_or_a_cache_would_notice_makes_no_entry() {
    let (_server, workspace) = repository().await;
    let checkpoint = workspace.checkpoint().await;
    let listed = workspace.items("/checkpoints").await;
    for line in [
        "touch file; git status",
        "git pack-refs --all",
        "git repack -qd",
        "git switch -q main",
        "mkdir __pycache__",
    ] {
        workspace.sh(line).await;
        assert_eq!(workspace.checkpoint().await, checkpoint, "{line}");
    }
    let run = workspace.command("touch lines; git status").await;
    assert_eq!(workspace.items("/checkpoints?all=true").await, listed);
    let undone = run.undo(json!({})).await.json();
    assert_eq!((&undone["files"], &undone["git"]), (&json!([]), &json!([])));
}

#[tokio::test]
async fn an_index_that_comes_back_does_not_hide_an_edit_made_in_its_own_second() {
    let (_server, workspace) = repository().await;
    workspace
        .sh("git config core.checkStat minimal; git config core.trustctime false
        echo a > file; touch -d '1 hour ago' /tmp/then; touch -r /tmp/then file; git add file
        echo b > file; touch -r /tmp/then file .git/index")
        .await;
    workspace.command("rm .git/index").await.undo(json!({})).await.ok();
    assert_eq!(workspace.sh("git status --porcelain").await, "MM file\n");
}

#[tokio::test]
async fn a_run_is_undone_for_as_long_as_its_undo_stands() {
    let (_server, workspace) = workspace().await;
    let item = workspace.post("/work-items", json!({"description": "Make it"})).await.id();
    let start = workspace.checkpoint().await;
    let run = workspace.run(json!({"command": "echo 1 > made", "work_item_id": item})).await;
    let (made, mut seen) = (workspace.checkpoint().await, Vec::new());
    let mut look = async || {
        let is_undone = !workspace.items("/work-items").await[0]["last_run"]["undone_at"].is_null();
        assert_eq!(workspace.has("made").await, !is_undone);
        seen.push(is_undone);
    };
    run.post("/undo").await.ok();
    look().await;
    for _ in 0..3 {
        workspace.undo_newest().await;
        look().await;
    }
    workspace.post(&format!("/checkpoints/{made}/undo"), json!({})).await.ok();
    look().await;
    for checkpoint in [&made, &start] {
        workspace.restore(checkpoint).await;
        look().await;
    }
    assert_eq!(seen, [true, false, true, false, true, false, true]);
}

#[tokio::test]
async fn a_worktree_cannot_be_linked_and_the_message_says_what_can() {
    let server = Server::start(&[]);
    server.user("first");
    let folder = server.host_folder("tree");
    std::fs::write(folder.join(".git"), "gitdir: /srv/project/.git/worktrees/tree\n").unwrap();
    let refusal =
        server.cli_error(&["workspace", "link", folder.to_str().unwrap(), "--user", "first"]);
    assert_has(&refusal, "its repository is at /srv/project/.git/worktrees/tree");
    assert_has(&refusal, "git clone");
}

#[tokio::test]
async fn a_restore_leaves_alone_a_repository_with_stray_files_a_reftable_or_another_name() {
    for (init, stray) in [
        ("", "echo junk | tee .git/refs/.DS_Store .git/refs/heads/odd"),
        ("--ref-format=reftable", "true"),
        ("--separate-git-dir=.bare", "true"),
    ] {
        let (_server, workspace) = workspace().await;
        if init.contains("reftable")
            && !workspace.sh("git init -h 2>&1 || true").await.contains("ref-format")
        {
            skip("a reftable, which needs git 2.45.");
            continue;
        }
        workspace.write(".gitignore", ".bare\n").await.ok();
        let workspace = workspace.with_repository(init).await;
        let checkpoint = workspace.checkpoint().await;
        let run = workspace.command("echo 4 > file; git commit -qam 4").await;
        workspace.sh(stray).await;
        assert_eq!(workspace.restore(&checkpoint).await["git"], json!([]), "{init}");
        assert_eq!(workspace.sh("git log -1 --format=%s").await, "4\n", "{init}");
        run.post("/undo").await.ok();
        assert_eq!(
            workspace.sh("git log -1 --format=%s; git status --porcelain -uno").await,
            "3\n",
            "{init}"
        );
    }
}

#[tokio::test]
async fn a_folder_that_only_poses_as_a_repository_has_its_changes_listed() {
    let (_server, workspace) = workspace().await;
    let run = workspace.command("mkdir -p src.git/{objects,refs}; cd src.git; echo 'ref: refs/heads/main' > HEAD; echo x > main.rs").await;
    assert!(
        column(&run.get("/receipt").await["files"], "path").contains(&"src.git/main.rs".into())
    );
}

#[tokio::test]
async fn an_undo_leaves_git_able_to_work_and_later_commits_safe() {
    let (_server, workspace) = repository().await;
    let run = workspace.command("touch .git/index.lock .git/refs/heads/main.lock").await;
    assert_eq!(
        in_git(&run.post("/undo").await.json()),
        ["removed index.lock", "removed refs/heads/main.lock"]
    );

    let run = workspace.command("git reflog expire --expire=now main").await;
    workspace.sh("git commit -q --allow-empty -m 4").await;
    run.post("/undo").await.ok();
    assert_eq!(workspace.sh("git log -g --format=%s main | xargs").await, "4 3 2 1\n");

    workspace.sh("git init -q /tmp/other; cd /tmp/other; for n in a b; do git commit -q --allow-empty -m $n; done").await;
    let run =
        workspace.command("git fetch -q --depth 1 /tmp/other main:refs/remotes/other/main").await;
    workspace.sh("git branch theirs other/main").await;
    run.post("/undo").await.ok();
    assert_eq!(workspace.sh("git fsck --no-dangling; git log --format=%s theirs").await, "b\n");

    workspace.sh("git -c sequence.editor='sed -i 1s/pick/edit/' rebase -qi HEAD~2").await;
    let run = workspace.command("git rebase --abort").await;
    workspace.sh("git commit -q --allow-empty -m later").await;
    let refusal = run.post("/undo").await.error(409, "conflict");
    assert_has(
        &refusal["conflicts"][0]["reason"],
        "The unfinished rebase would come back beneath later work.",
    );
}
