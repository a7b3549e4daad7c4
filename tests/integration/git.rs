//! The person's git: status, staging, commits and branches.

use crate::support::*;

const BEGIN: &str = "git init -q; seq 30 > a; git add .; git commit -qm Begin";

pub async fn git(workspace: &Workspace, action: &str, body: Value) -> Reply {
    workspace.post(&format!("/git/{action}"), body).await
}

pub async fn refusal(workspace: &Workspace, action: &str, body: Value) -> Value {
    git(workspace, action, body).await.error(409, "git_refused")
}

pub async fn status(workspace: &Workspace) -> Value {
    workspace.get("/git").await.json()
}

async fn diff(workspace: &Workspace, scope: &str) -> Value {
    workspace.get(&format!("/git/diff?scope={scope}")).await.json()["files"].take()
}

fn hunk(file: &Value, at: usize) -> Value {
    json!({"encoded_paths": [file["encoded_path"]], "hunk": file["hunks"][at]})
}

async fn undo_newest(workspace: &Workspace, label: &str) {
    let newest = workspace.items("/checkpoints").await[0].take();
    assert_eq!(newest["label"], label);
    workspace
        .post(&format!("/checkpoints/{}/undo", newest["id"].as_str().unwrap()), json!({}))
        .await
        .ok();
}

#[tokio::test]
async fn a_new_repository_commits_with_no_set_up_and_a_commit_can_be_undone() {
    let (_server, workspace) = workspace().await;
    assert_eq!(workspace.get("/git/glance").await.json()["status"], Value::Null);
    assert_eq!(status(&workspace).await["is_repository"], false);
    assert_has(refusal(&workspace, "commit", json!({"message": "A"})).await, "git init");
    workspace.sh("git init -q; echo 1 > a; mkdir b; echo 2 > b/c; echo 3 > 'b*'").await;
    let unborn = status(&workspace).await;
    assert_eq!((&unborn["branch"], &unborn["commit"]), (&json!("main"), &Value::Null));
    assert_eq!(column(&diff(&workspace, "uncommitted").await, "path"), ["a", "b*", "b/c"]);
    assert_has(refusal(&workspace, "push", json!({})).await, "Commit first");
    git(&workspace, "commit", json!({"message": " "})).await.error(400, "invalid_request");

    let made =
        git(&workspace, "commit", json!({"message": "$(x) --all", "paths": ["b*"]})).await.json();
    assert_eq!(
        workspace.sh("git log --name-only --format='%H %an %s'").await,
        format!("{} first $(x) --all\n\nb*\n", made["commit"].as_str().unwrap())
    );
    git(&workspace, "commit", json!({"message": "The rest"})).await.ok();
    assert_has(refusal(&workspace, "commit", json!({"message": "A"})).await, "nothing to commit");
    undo_newest(&workspace, "Committed: The rest").await;
    assert_eq!(column(&status(&workspace).await["changes"], "path"), ["a", "b/c"]);
    assert_eq!(workspace.get("/git/glance").await.json()["status"]["more_changes"], 2);
    assert_has(refusal(&workspace, "push", json!({})).await, "no remote");
}

#[tokio::test]
async fn git_has_an_editor_in_a_terminal_and_says_so_where_there_is_none() {
    let (_server, workspace) = workspace().await;
    workspace.sh(&format!("{BEGIN}; mkdir ~/few; ln -s /usr/bin/{{git,sh,grep}} ~/few")).await;
    assert_has(workspace.sh_error("git commit --allow-empty").await, "with -m");
    let (_, mut terminal) = workspace.terminal().await;
    terminal.keys("PATH=~/few git commit --allow-empty\r".to_owned()).await;
    terminal.until("Message: ").await;
    terminal.keys("Typed\r".to_owned()).await;
    terminal.until("] Typed").await;
}

#[tokio::test]
async fn hunks_and_files_are_staged_and_discarded_with_their_exact_bytes() {
    let (_server, workspace) = workspace().await;
    workspace.sh(r"git init -q; seq -f $'%g\xe9\r' 30 > $'o\xff d'; seq 50 > old; echo x > t; git add .; git commit -qm Begin
        LC_ALL=C sed -i 's/^15/fifteen/; s/^29/last/; s/^1\xe9/one\xe9/' o*\ d
        git mv old new; rm t; ln -s new t; printf '\0' > binary").await;
    let before = workspace.checkpoint().await;
    let files = diff(&workspace, "unstaged").await;
    assert_eq!(column(&files, "encoded_path"), ["binary", "o%FF%20d", "t"]);
    assert_eq!(
        (&files[0]["note"], &diff(&workspace, "staged").await[0]["note"]),
        (&json!("Binary, or over 2 MiB"), &json!("Moved from old"))
    );
    assert_eq!(workspace.checkpoint().await, before, "looking wrote something");

    git(&workspace, "stage", hunk(&files[1], 2)).await.ok();
    git(&workspace, "stage", hunk(&files[1], 2)).await.error(409, "stale");
    git(&workspace, "stage", hunk(&files[1], 0)).await.ok();
    git(&workspace, "unstage", hunk(&diff(&workspace, "staged").await[1], 0)).await.ok();
    git(&workspace, "discard", hunk(&files[1], 1)).await.ok();
    git(&workspace, "unstage", json!({"encoded_paths": ["new"]})).await.ok();
    git(&workspace, "commit", json!({"message": "Last", "staged": true})).await.ok();
    workspace.sh(r"export LC_ALL=C; git show HEAD:$'o\xff d' | cmp - <(seq -f $'%g\xe9\r' 30 | sed s/^29/last/)
        cmp o*\ d <(seq -f $'%g\xe9\r' 30 | sed 's/^29/last/; s/^1\xe9/one\xe9/') && git cat-file -e HEAD:old").await;

    git(&workspace, "discard", json!({})).await.error(400, "invalid_request");
    git(&workspace, "discard", json!({"encoded_paths": ["nothing"]})).await.error(409, "stale");
    git(&workspace, "discard", json!({"encoded_paths": ["binary", "t"]})).await.ok();
    assert_eq!((workspace.has("binary").await, workspace.read("t").await), (false, "x\n".into()));
    undo_newest(&workspace, "Discarded 2 files").await;
    assert!(workspace.has("binary").await);
}

#[tokio::test]
async fn a_failing_hook_says_why_and_loses_nothing() {
    let (_server, workspace) = workspace().await;
    workspace.sh(&format!("{BEGIN}; echo 'echo line 3 is too long; exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; echo more >> a")).await;
    assert_has(
        refusal(&workspace, "commit", json!({"message": "More"})).await,
        "line 3 is too long",
    );
    refusal(&workspace, "commit", json!({"message": "More", "paths": ["a"]})).await;
    assert_eq!(
        workspace.sh("git log --format=%s; tail -1 a; git status -s").await,
        "Begin\nmore\n M a\n"
    );
}

#[tokio::test]
async fn a_detached_head_keeps_its_commits_and_no_switch_happens_under_a_run() {
    let (_server, workspace) = workspace().await;
    workspace.sh(&format!("{BEGIN}; git switch -q --detach; echo more >> a")).await;
    git(&workspace, "commit", json!({"message": "Loose"})).await.ok();
    assert_eq!(status(&workspace).await["branch"], Value::Null);
    assert_has(refusal(&workspace, "push", json!({})).await, "detached");
    assert_has(refusal(&workspace, "switch", json!({"name": "main"})).await, "Make a branch first");
    for bad in ["a b", "--orphan=x", "", "@"] {
        git(&workspace, "switch", json!({"name": bad, "create": true}))
            .await
            .error(400, "invalid_request");
    }
    git(&workspace, "switch", json!({"name": "kept/é", "create": true})).await.ok();
    assert_eq!(diff(&workspace, "branch").await[0]["hunks"][0][3]["text"], "more");

    let run = workspace.start(json!({"command": "echo theirs > b; echo begun; sleep 600"})).await;
    run.wait_for("tool_output").await;
    assert_has(refusal(&workspace, "switch", json!({"name": "main"})).await, "A run is at work");
    git(&workspace, "stage", json!({})).await.ok();
    run.post("/cancel").await.ok();
    assert_eq!(column(&run.get("/receipt").await["files"], "path"), ["b"]);
    git(&workspace, "switch", json!({"name": "main"})).await.ok();
    assert_eq!(workspace.items("/git/branches").await.as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn each_of_several_repositories_is_its_own() {
    let (_server, workspace) = workspace().await;
    workspace.sh(&format!("mkdir -p one two/deep node_modules/x; for at in one two/deep node_modules/x; do (cd $at; {BEGIN}; echo more >> a); done")).await;
    assert_eq!(workspace.items("/git/repositories").await, json!(["one", "two/deep"]));
    assert_eq!(
        workspace.get("/git/diff?repository=two/deep").await.json()["files"][0]["path"],
        "two/deep/a"
    );
    git(&workspace, "commit?repository=one", json!({"message": "A", "paths": ["one/a"]}))
        .await
        .ok();
    for (at, changes) in [("one", vec![]), ("two/deep", vec!["two/deep/a"])] {
        assert_eq!(
            column(
                &workspace.get(&format!("/git?repository={at}")).await.json()["changes"],
                "path"
            ),
            changes
        );
    }
}

#[tokio::test]
async fn the_model_drafts_a_message_from_what_is_staged() {
    let (_server, workspace, model) =
        agent("openai", json!([{"text": "```\nAdd the tide\n```"}])).await;
    workspace.sh(&format!("{BEGIN}; echo tide > b; git add b; echo unstaged >> a")).await;
    assert_eq!(git(&workspace, "message", json!({})).await.json()["message"], "Add the tide");
    let heard = model.last_heard().await;
    assert!(
        heard.contains("+tide") && heard.contains("Begin") && !heard.contains("unstaged"),
        "{heard}"
    );
}

#[tokio::test]
async fn a_hunk_is_told_from_one_that_looks_the_same() {
    let (_server, workspace) = workspace().await;
    let blocks = "for n in 1 2; do echo fn $n; printf '%s\\n' a b c d e f g; done";
    workspace.sh(&format!("git init -q; (seq 9; {blocks}) > a; git add .; git commit -qm Begin; (seq 21 28; seq 9; {blocks} | tr d D) > a")).await;
    let file = diff(&workspace, "unstaged").await[0].take();
    assert_eq!(file["hunks"].as_array().unwrap().len(), 3);
    git(&workspace, "discard", hunk(&file, 2)).await.ok();
    git(&workspace, "stage", hunk(&file, 1)).await.ok();
    assert_eq!(workspace.sh("git show :a | grep -i d; grep -i d a").await, "D\nd\nD\nd\n");
}

#[tokio::test]
async fn a_commit_of_some_paths_keeps_an_untracked_secret_out_and_the_rest_as_it_was() {
    let (_server, workspace) = workspace().await;
    workspace.sh(&format!("touch .env; seq 9 > old; {BEGIN}; git rm -q --cached .env; echo .env > .gitignore; echo key > .env; git mv old new
        echo staged >> a; git add a; echo more >> a; touch intended; git add -N intended")).await;
    git(&workspace, "commit", json!({"message": "A", "paths": [".env", ".gitignore", "new"]}))
        .await
        .ok();
    git(&workspace, "discard", json!({"encoded_paths": ["intended"]})).await.ok();
    assert_eq!(
        workspace.sh("git ls-tree --name-only HEAD; git status -s; cat .env").await,
        ".gitignore\na\nnew\nMM a\nkey\n"
    );
}

#[tokio::test]
async fn commits_are_listed_read_taken_back_and_reverted() {
    let (_server, workspace) = workspace().await;
    workspace.sh("git init -q").await;
    assert_eq!(workspace.items("/git/commits").await, json!([]));
    workspace.sh(&format!(r"{BEGIN}; git update-ref refs/remotes/origin/main HEAD; echo more >> a; git commit -qam $'More\n\nWhy'")).await;
    let all = workspace.items("/git/commits").await;
    assert_eq!([&all[0]["is_pushed"], &all[1]["is_pushed"]], [false, true]);
    assert_eq!(
        (
            workspace.items("/git/commits?path=a").await,
            workspace.items("/git/commits?path=*").await
        ),
        (all.clone(), json!([]))
    );
    let [newest, first] = [0, 1].map(|at| all[at]["id"].as_str().unwrap());
    let of = async |id| workspace.get(&format!("/git/diff?commit={id}")).await;
    assert_eq!(of(newest).await.json()["files"][0]["hunks"][0][3]["text"], "more");
    assert_eq!(of(first).await.json()["files"][0]["change"], "added");
    of("--output=x").await.error(400, "invalid_request");

    assert_has(refusal(&workspace, "uncommit", json!({"commit": first})).await, "Only the newest");
    let back = git(&workspace, "uncommit", json!({"commit": newest})).await.json();
    assert_eq!(back["message"], "More\n\nWhy");
    assert_eq!(status(&workspace).await["changes"][0]["staged"], "modified");
    assert_has(refusal(&workspace, "uncommit", json!({"commit": first})).await, "was pushed");
    undo_newest(&workspace, &format!("Took back the commit {}", &newest[..7])).await;
    git(&workspace, "revert", json!({"commit": newest})).await.ok();
    assert_eq!(workspace.sh("tail -1 a; git log -1 --format=%s").await, "30\nRevert \"More\"\n");
}

#[tokio::test]
async fn changes_are_stashed_and_a_branch_is_merged_and_deleted() {
    let (_server, workspace) = workspace().await;
    workspace.sh(&format!("{BEGIN}; git switch -qc topic; touch b; git add b; git commit -qm B; git switch -q main; echo mine > new")).await;
    git(&workspace, "stash", json!({})).await.ok();
    assert_eq!(
        (status(&workspace).await["stashes"].as_u64(), workspace.has("new").await),
        (Some(1), false)
    );
    let kept = git(&workspace, "delete-branch", json!({"name": "topic"})).await;
    assert_has(kept.error(409, "unmerged_branch"), ":\\nB");
    git(&workspace, "delete-branch?force=true", json!({"name": "topic"})).await.ok();
    assert_eq!(workspace.items("/git/commits?not_in=main").await, json!([]));
    undo_newest(&workspace, "Deleted the branch topic").await;
    git(&workspace, "merge", json!({"name": "topic"})).await.ok();
    assert_has(refusal(&workspace, "merge", json!({"name": "topic"})).await, "already has");
    refusal(&workspace, "merge", json!({"name": "--abort"})).await;
    workspace.sh("echo later >> a").await;
    git(&workspace, "stash", json!({})).await.ok();
    let stashes = workspace.items("/git/stashes").await;
    let [later, first] = [0, 1].map(|at| json!({"commit": stashes[at]["id"]}));
    git(&workspace, "unstash", first.clone()).await.ok();
    git(&workspace, "unstash", first).await.error(409, "stale");
    git(&workspace, "drop-stash", later).await.ok();
    assert_eq!(
        workspace.sh("ls; cat new; tail -1 a; git stash list").await,
        "a\nb\nnew\nmine\n30\n"
    );
    undo_newest(&workspace, "Dropped a stash").await;
    assert_eq!(status(&workspace).await["stashes"], 1);
}

#[tokio::test]
async fn a_file_is_read_as_git_has_it_on_each_side() {
    let (_server, workspace) = workspace().await;
    workspace.sh(r"mkdir inner; cd inner; git init -q; echo '* eol=crlf' > .gitattributes; echo one > 'a b'; git add .; git commit -qm A
        echo two > 'a b'; git add .; echo three > 'a b'").await;
    for (query, text) in
        [("", "one\r\n"), ("scope=unstaged", "two\r\n"), ("scope=staged&after=true", "two\r\n")]
    {
        assert_eq!(
            workspace.get(&format!("/git/file?path=inner/a%20b&{query}")).await.text(),
            text
        );
    }
    for path in ["inner/none", "outside"] {
        assert_eq!(workspace.get(&format!("/git/file?path={path}")).await.status, 204);
    }
}

#[tokio::test]
async fn a_save_does_not_wait_for_a_slow_hook_and_the_commit_can_still_be_undone() {
    let (_server, workspace) = workspace().await;
    workspace.sh(&format!("{BEGIN}; echo more >> a; echo 'touch ~/begun; until [ -e ~/go ]; do sleep 0.1; done' > .git/hooks/pre-commit; chmod +x .git/hooks/*")).await;
    let save = async {
        workspace.sh("until [ -e ~/begun ]; do sleep 0.1; done").await;
        workspace.write("b", "Saved meanwhile").await.ok();
        workspace.sh("touch ~/go").await;
    };
    tokio::join!(git(&workspace, "commit", json!({"message": "Slow"})), save).0.ok();
    undo_newest(&workspace, "Committed: Slow").await;
    assert_eq!(
        workspace.sh("git log --format=%s; tail -1 a; cat b").await,
        "Begin\nmore\nSaved meanwhile"
    );
}

#[tokio::test]
async fn what_is_changed_in_a_submodule_is_refused_and_kept() {
    let (_server, workspace) = workspace().await;
    workspace
        .sh(&format!("mkdir inner; (cd inner; {BEGIN}); {BEGIN} 2>/dev/null; echo more >> inner/a"))
        .await;
    for action in ["stage", "discard"] {
        let said = refusal(&workspace, action, json!({"encoded_paths": ["inner"]})).await;
        assert_has(said, "a repository of its own");
    }
    assert_eq!(workspace.sh("tail -1 inner/a").await, "more\n");
}

#[tokio::test]
async fn a_commit_is_signed_where_git_is_set_to() {
    let (_server, workspace) = workspace().await;
    workspace.sh(&format!("{BEGIN}; ssh-keygen -qt ed25519 -N '' -f ~/key; echo more >> a
        git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true")).await;
    git(&workspace, "commit", json!({"message": "Signed"})).await.ok();
    assert_has(workspace.sh("git cat-file commit HEAD").await, "SSH SIGNATURE");
}

#[tokio::test]
async fn a_file_for_lfs_is_committed_as_a_pointer_or_not_at_all() {
    let (_server, workspace) = workspace().await;
    workspace
        .sh(&format!(
            "{BEGIN}; echo '*.bin filter=lfs -text' > .gitattributes; mkdir data; seq 9999 > data/big.bin
        mkdir -p ~/.local/bin; echo 'exit 1' > ~/.local/bin/git-lfs; chmod +x ~/.local/bin/git-lfs"
        ))
        .await;
    assert_has(refusal(&workspace, "commit", json!({"message": "Big"})).await, "Add `git-lfs`");
    workspace.sh("rm ~/.local/bin/git-lfs; echo true > .git/hooks/pre-push").await;
    for _ in 0..2 {
        assert_has(refusal(&workspace, "stage", json!({})).await, "pre-push");
    }
    workspace.sh("rm .git/hooks/pre-push").await;
    git(&workspace, "stage", json!({})).await.ok();
    assert_eq!(diff(&workspace, "staged").await[1]["note"], "In Git LFS");
    git(&workspace, "commit", json!({"message": "Big"})).await.ok();
    assert_has(
        workspace.sh("git show HEAD:data/big.bin; ls .git/hooks/pre-push").await,
        "oid sha256:",
    );
    assert_eq!(
        workspace.get("/git/file?path=data/big.bin").await.text(),
        workspace.read("data/big.bin").await
    );
}

#[tokio::test]
async fn an_ignored_file_is_not_replaced_and_half_a_stash_is_no_success() {
    let (_server, workspace) = workspace().await;
    workspace.sh(&format!("{BEGIN}; git switch -qc theirs; echo theirs > .env; git add .env; git commit -qm Env
        git switch -q main; echo .env > .gitignore; git add .; git commit -qm Ignore; echo mine > .env")).await;
    for action in ["merge", "rebase"] {
        assert_has(
            refusal(&workspace, action, json!({"name": "theirs"})).await,
            "would replace .env",
        );
    }
    assert_eq!(workspace.read(".env").await, "mine\n");

    workspace.sh("echo one | tee a > new; git stash -qu; echo two | tee a > new; git add .; git commit -qm Two").await;
    let stash = json!({"commit": workspace.items("/git/stashes").await[0]["id"]});
    assert_has(refusal(&workspace, "unstash", stash).await, "did not all come back");
}
