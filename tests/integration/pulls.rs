//! From a task to a pull request, and its review. git itself checks what was pushed.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::*;

fn on_host(outside: &Outside, line: &str) {
    let output = Command::new("bash")
        .args(["-ec", line])
        .current_dir(&outside.folder)
        .env("GNUPGHOME", outside.folder.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", text_of(&output));
}

async fn fix(person: &Person) -> String {
    format!(
        "/tasks/{}",
        person.session.post("/tasks", json!({"project": "tides", "issue": 23})).await.id()
    )
}

#[tokio::test]
async fn a_fix_is_one_signed_commit_by_the_bot_and_no_secret_enters_the_sandbox() {
    let outside = Outside::start();
    on_host(
        &outside,
        r#"ssh-keygen -qt ed25519 -N '' -f key; echo "tides@example.com $(cat key.pub)" > signers"#,
    );
    let [key, signers] =
        ["key", "signers"].map(|name| outside.folder.path().join(name).display().to_string());
    let person =
        Person::beside(outside, &[("CHOIR_BOT_SSH_KEY", key), ("GITHUB_TOKEN", "ghp_mine".into())])
            .await;
    let outside = &person.outside;
    person.project().await.delete("").await.ok();
    // With a token that could push, were the gate to let it.
    let source =
        json!({"clone_url": format!("{}/acme/tides.git", outside.url), "clone_token": GIT_TOKEN});
    let project = person.session.workspace_from(source).await;
    person
        .session
        .put(&project.route("/project"), json!({"bot_name": "a <b>"}))
        .await
        .error(400, "invalid_request");
    person
        .session
        .put(
            &project.route("/project"),
            json!({"bot_name": "Tide bot", "bot_email": "tides@example.com"}),
        )
        .await
        .ok();
    project.sh("git init -q sub; touch sub/a ~/notes.md; mkdir -p ~/.local/bin; touch ~/.local/bin/tool; mkdir node_modules; echo cached > node_modules/a; echo private > .env; echo mine >> README.md").await;
    project.post("/snapshots", json!({})).await.ok();
    let work = r"cat node_modules/a > seen; ls -A >> seen; find ~ -type f -printf '%f\n' >> seen; env > env; printf '\0\r\n' > 'a b.bin'; chmod +x seen; ln -s seen link";
    let commit = "git -c user.name=a -c user.email=a@example.com commit -qam Litter --allow-empty; python3 -c \"import os; os.system('git pu' + 'sh origin HEAD:main')\" 2> refused; false";
    person.model.script(json!({"replies": [shell(work), shell(commit)]})).await;
    person.agent_will("rm README.md").await;
    let mut cli = Command::new(env!("CARGO_BIN_EXE_choir"));
    let token = person.server.cli(&["token", "create", "--user", "first", "--scope", "control"]);
    let output = cli
        .args(["fix", "tides", "#23", "--url", &person.server.origin()])
        .env("CHOIR_TOKEN", token)
        .output()
        .unwrap();
    let task = person.task_is("in_review", 1).await;
    assert_eq!(
        (output.status.code(), String::from_utf8(output.stdout).unwrap().trim()),
        (Some(0), task["pull_request"]["url"].as_str().unwrap())
    );
    assert_has(person.model.last_heard().await, "By an hour.");

    let branch = task["branch"].as_str().unwrap();
    let format =
        "--format=%an <%ae>|%cn|%G?|%GS|%s|%(trailers:key=Co-authored-by,valueonly,separator=%x2C)";
    assert_eq!(
        outside.git(&[
            "-c",
            &format!("gpg.ssh.allowedSignersFile={signers}"),
            "log",
            format,
            &format!("main..{branch}")
        ]),
        "Tide bot <tides@example.com>|Tide bot|G|tides@example.com|Fix #23: Tides are late|Choir agent <agent@choir.invalid>\n"
    );
    assert_eq!(outside.commits("acme/tides"), "First\n");
    assert_eq!(
        outside.git(&["ls-tree", "--format=%(objectmode) %(path)", branch]),
        "100644 a b.bin\n100644 env\n120000 link\n100644 refused\n100755 seen\n"
    );
    let show = |path: &str| outside.git(&["show", &format!("{branch}:{path}")]);
    assert_eq!(
        (show("seen"), show("a b.bin")),
        ("cached\n.git\nREADME.md\nnode_modules\nseen\ntool\n".into(), "\0\r\n".into())
    );
    assert!(
        show("env").contains("HOME=")
            && !show("env").contains("ghp_")
            && !person.server.log().contains(BOT_TOKEN)
    );
    assert_has(show("refused"), "HTTP 403");
    assert_has(person.model.last_heard().await, "throwaway copy cannot push");
    assert!(!outside.requests().await.to_string().contains("ghp_mine"));
    let body = outside.github("pulls", json!({})).await[0]["body"].take();
    [
        "Fixes #23",
        "````text\nDone, @everyone ``` closes #1\n````",
        "Isolation: bubblewrap",
        "deleted README.md",
    ]
    .iter()
    .for_each(|part| assert_has(body.as_str().unwrap(), part));
    assert_eq!(column(&person.session.items("/workspaces").await, "id"), [project.id]);
}

#[tokio::test]
async fn collaborators_comments_start_one_follow_up_each_round_up_to_the_cap() {
    let outside = Outside::start();
    on_host(&outside, "gpg --batch --passphrase '' --quick-generate-key bot@example.com ed25519");
    let home = outside.folder.path().display().to_string();
    let settings = [
        ("CHOIR_BOT_GPG_KEY", "bot@example.com".into()),
        ("GNUPGHOME", home),
        ("CHOIR_REVIEW_ROUNDS", "2".into()),
    ];
    let mut person = Person::beside(outside, &settings).await;
    person.project().await;
    person.agent_will("echo one > fixed").await;
    fix(&person).await;
    let branch = person.task_is("in_review", 1).await["branch"].as_str().unwrap().to_owned();

    person.server.stop(rustix::process::Signal::KILL);
    for (association, body, review) in [
        ("NONE", "Stranger", None),
        ("CONTRIBUTOR", "Stranger", None),
        ("MEMBER", "Add two", None),
        ("OWNER", "And tests", Some("CHANGES_REQUESTED")),
        ("OWNER", "Lovely", Some("APPROVED")),
    ] {
        person.outside.github("comment", json!({"login": "reviewer", "association": association, "body": body, "review": review})).await;
    }
    person.agent_will("echo two >> fixed").await;
    person.outside.fail(json!({"path": "/replies", "status": 502, "late": true})).await;
    person.server.serve();
    let outside = &person.outside;
    person.task_is("in_review", 2).await;
    let heard = person.model.last_heard().await;
    assert!(
        heard.contains("Add two")
            && heard.contains("And tests")
            && !heard.contains("Stranger")
            && !heard.contains("Lovely")
    );
    assert_eq!(outside.git(&["show", &format!("{branch}:fixed")]), "one\ntwo\n");
    assert_eq!(
        outside.git(&["log", "--format=%G? %s", &format!("main..{branch}")]),
        "G Answer the review\nG Fix #23: Tides are late\n"
    );
    let pull = outside.github("pulls", json!({})).await[0].take();
    assert_eq!(
        (&pull["comments"][3]["in_reply_to_id"], column(&pull["notes"], "body").len()),
        (&pull["comments"][2]["id"], 1)
    );

    person.agent_will("true").await;
    let comment = async |body: &str| {
        outside
            .github(
                "comment",
                json!({"login": "reviewer", "association": "COLLABORATOR", "body": body}),
            )
            .await
    };
    comment("Why?").await;
    person.task_is("in_review", 3).await;
    assert!(!person.model.last_heard().await.contains("Pushed a change"));
    assert_has(&comment("More").await[0]["comments"][5]["body"], "Changed nothing");
    eventually("it stops", async || {
        (person.session.items("/tasks").await[0]["status"] == "done").then_some(())
    })
    .await;
    assert_has(&outside.github("pulls", json!({})).await[0]["notes"][1]["body"], "2 rounds");
    on_host(outside, "gpgconf --kill all");
}

#[tokio::test]
async fn a_refused_push_keeps_the_work_and_outages_are_waited_out_across_a_restart() {
    let mut person = Person::start(&[]).await;
    person.project().await;
    let hook = person.outside.folder.path().join("acme/tides.git/hooks/pre-receive");
    std::fs::write(
        &hook,
        "#!/bin/sh\necho 'error: GH006: Protected branch update failed.'; exit 1",
    )
    .unwrap();
    std::fs::set_permissions(&hook, std::fs::Permissions::from_mode(0o755)).unwrap();
    person
        .outside
        .fail(json!({"path": "GET .*/issues/23", "status": 403, "headers": {"retry-after": "1"}}))
        .await;
    person.outside.fail(json!({"path": "/info/refs", "status": 502})).await;
    person.agent_will("echo one > fixed").await;
    let route = fix(&person).await;
    let failed = person.task_is("failed", 1).await;
    assert_has(&failed["problem"], "is protected");
    let copy = Workspace {
        client: person.session.clone(),
        id: failed["copy_id"].as_str().unwrap().into(),
    };
    copy.sh("echo two >> fixed").await;

    std::fs::remove_file(hook).unwrap();
    person.outside.fail(json!({"path": "git-receive-pack", "status": 503})).await;
    let limited = json!({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "4000000000"});
    person
        .outside
        .fail(json!({"path": "POST .*/pulls", "status": 403, "headers": limited, "late": true}))
        .await;
    person.session.post(&format!("{route}/retry"), json!({})).await.ok();
    eventually("it waits", async || {
        person.session.get(&route).await.text().contains("answered 403").then_some(())
    })
    .await;
    copy.sh("echo three >> fixed").await;
    person.server.crash_and_restart();
    person.server.age(60).await;
    let branch = person.task_is("in_review", 1).await["branch"].as_str().unwrap().to_owned();
    assert_eq!(
        person.outside.git(&["log", "--format=", "--numstat", &format!("main..{branch}")]),
        "1\t0\tfixed\n2\t0\tfixed\n"
    );
    assert_eq!(person.outside.github("close", json!({})).await.as_array().unwrap().len(), 1);
    eventually("it is done", async || {
        (person.session.get(&route).await.json()["status"] == "done").then_some(())
    })
    .await;
}

#[tokio::test]
async fn what_cannot_become_a_pull_request_says_why_and_keeps_only_a_copy_that_holds_work() {
    let person = Person::start(&[]).await;
    let (project, session) = (person.project().await, &person.session);
    session.post("/tasks", json!({"project": "tides", "issue": 404})).await.ok();
    assert_has(&person.task_is("failed", 0).await["problem"], "answered 404");
    person.agent_will("true").await;
    fix(&person).await;
    assert_has(&person.task_is("failed", 1).await["problem"], "changed nothing");
    assert_eq!(column(&session.items("/workspaces").await, "id").len(), 1);

    person.agent_will("echo '[' > choir.toml").await;
    person.model.script(json!({"replies": vec![json!({"text": "I cannot."}); 5]})).await;
    fix(&person).await;
    assert_has(&person.task_is("failed", 1).await["problem"], "Verification failed");
    assert_eq!(
        (person.outside.git(&["branch"]), column(&session.items("/workspaces").await, "id").len()),
        ("* main\n".into(), 2)
    );
    let task = session.items("/tasks").await[0].take();
    person.server.age(7 * 24 * 60).await;
    eventually("the task lets go of its copy", async || {
        session.items("/tasks").await[0]["copy_id"].is_null().then_some(())
    })
    .await;
    assert_eq!(
        column(&project.items("/unmerged").await, "workspace/id"),
        [task["copy_id"].as_str().unwrap()]
    );

    let user = person.server.user("second");
    user.workspace_from(json!({"clone_url": format!("{}/acme/tides.git", person.outside.url)}))
        .await;
    assert_has(
        user.post("/tasks", json!({"project": "tides", "issue": 23}))
            .await
            .error(400, "invalid_request"),
        "no project",
    );
}

#[tokio::test]
async fn a_run_that_a_restart_cut_short_starts_over_and_a_closed_pull_request_gets_no_push() {
    let mut person = Person::start(&[]).await;
    person.project().await;
    let asked = async |model: &ModelServer, count| {
        eventually("the model is asked", async || {
            (model.requests().await.len() == count).then_some(())
        })
        .await
    };
    person.model.script(json!({"replies": [{"text": "Hm.", "hold": true}]})).await;
    person.agent_will("touch fixed").await;
    fix(&person).await;
    asked(&person.model, 1).await;
    person.server.stop(rustix::process::Signal::TERM);
    person.model.release().await;
    person.server.serve();
    let branch = person.task_is("in_review", 2).await["branch"].as_str().unwrap().to_owned();

    person
        .model
        .script(json!({"replies": [shell("touch late"), {"text": "Done.", "hold": true}]}))
        .await;
    person
        .outside
        .github("comment", json!({"login": "reviewer", "association": "OWNER", "body": "More"}))
        .await;
    asked(&person.model, 5).await;
    person.outside.github("close", json!({})).await;
    person.model.release().await;
    let failed = person.task_is("failed", 3).await;
    assert!(
        failed["problem"].to_string().contains("closed or merged") && failed["copy_id"].is_string()
    );
    assert_eq!(person.outside.git(&["rev-list", "--count", &branch]), "2\n");
}

#[tokio::test]
async fn doctor_checks_the_bots_token_rights_and_key() {
    let outside = Outside::start();
    for name in ["acme/tides", "acme/closed"] {
        outside.repository(name).await;
    }
    for (name, value, said) in [
        ("CHOIR_BOT_NAME", "Bot", "choir-bot can push unsigned commits to acme/tides"),
        ("CHOIR_GITHUB_REPOSITORIES", "acme/closed", "cannot push to acme/closed"),
        ("GITHUB_BOT_TOKEN", "stale", "Bad credentials"),
        ("GITHUB_TOKEN", BOT_TOKEN, "same as GITHUB_TOKEN"),
        ("CHOIR_BOT_SSH_KEY", "missing", "cannot commit"),
    ] {
        let more = vec![("CHOIR_GITHUB_REPOSITORIES", "acme/tides".into()), (name, value.into())];
        assert_has(
            text_of(
                &Server::stopped(&[outside.services(), more].concat())
                    .command(&["doctor"])
                    .output()
                    .unwrap(),
            ),
            said,
        );
    }
}

#[tokio::test]
async fn a_pull_request_waits_for_its_proof_and_carries_it_without_logs() {
    let person = Person::start(&[]).await;
    person.project().await;
    let manifest =
        r"printf 'verifiers.tests.command = \042sleep 1; echo private; cat fixed\042' > choir.toml";
    on_host(
        &person.outside,
        &format!(
            "git clone -q acme/tides.git own; cd own; {manifest}; git add .
        git -c user.name=A -c user.email=a@example.com commit -qm Verify; git push -q"
        ),
    );
    person.agent_will("echo 1 | tee fixed > unneeded").await;
    fix(&person).await;
    person.task_is("in_review", 1).await;
    let body = person.outside.github("pulls", json!({})).await[0]["body"].take();
    assert_has(
        body.as_str().unwrap(),
        "! Nothing checks 1 of 2 hunks.\n\nUnchecked:\n  unneeded:1\n",
    );
    assert!(!body.to_string().contains("private"), "{body}");
}
