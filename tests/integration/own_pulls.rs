//! A thread's pull request, with the person's own GitHub account. And the inbox.

use crate::support::*;

async fn connected() -> (Person, Workspace) {
    let person = Person::beside(Outside::start(), &[]).await;
    let project = person.project().await;
    let connect =
        async |token: &str| person.session.put("/settings/github", json!({"token": token})).await;
    assert_has(connect("ghp_wrong").await.error(400, "invalid_request"), "Bad credentials");
    assert_eq!(connect(&format!(" {GIT_TOKEN}\n")).await.json()["login"], "octo");
    (person, project)
}

#[tokio::test]
async fn a_thread_in_a_copy_becomes_a_pull_request_and_its_feedback_goes_to_the_agent() {
    let (person, project) = connected().await;
    project.write("mine.txt", "Not for the pull request").await.ok();
    project.post("/verifiers", json!({"command": "test -s fixed.txt"})).await.ok();
    person.agent_will("echo late > fixed.txt").await;
    let run = project.run(json!({"prompt": "Fix the tides", "in_copy": true})).await;
    run.proof().await;
    assert_has(
        run.copy()
            .await
            .sh_error("git commit -qm A --allow-empty; git push; s=$?; git reset -q HEAD~; exit $s")
            .await,
        "cannot push",
    );
    let route = format!("/threads/{}/pull-request", run.id);
    for _ in 0..2 {
        assert_eq!(
            person.session.post(&route, json!({"title": "Fix the tides"})).await.json()["number"],
            100
        );
    }
    let pulls = person.outside.github("pulls", json!({})).await;
    assert_eq!(
        (&pulls[0]["head"], &pulls[0]["files"]),
        (&json!(format!("choir/fix-the-tides-{}", &run.id[..6])), &json!(["fixed.txt"]))
    );
    assert_has(&pulls[0]["body"], "added fixed.txt");
    assert_has(&pulls[0]["body"], "✓ A verifier notices if its one hunk is reverted.");
    assert_eq!(project.get("/git").await.json()["branch"], "main");

    for body in ["Say why", "Unread"] {
        person
            .outside
            .github("comment", json!({"login": "reader", "association": "NONE", "body": body}))
            .await;
    }
    person
        .outside
        .github("check", json!({"name": "tests", "conclusion": "failure", "log": "expected early"}))
        .await;
    let seen = person.session.get(&route).await.json();
    assert_eq!(
        (&seen["checks"][0]["passed"], &seen["comments"][0]["place"]),
        (&json!(false), &json!("README.md:1"))
    );
    person.agent_will("echo early > fixed.txt").await;
    let id = person
        .session
        .post(&format!("{route}/feedback"), json!({"comment_ids": [seen["comments"][0]["id"]]}))
        .await
        .id();
    Run { client: person.session.clone(), id }.ends("succeeded").await;
    let heard = person.model.last_heard().await;
    assert!(
        heard.contains("expected early")
            && heard.contains("Say why")
            && !heard.contains("Unread")
            && !heard.contains("Cleaning up"),
        "{heard}"
    );

    person.session.post(&route, json!({"title": "Be early"})).await.ok();
    let later = person.session.get(&route).await.json();
    assert_eq!(
        (&later["checks"], column(&later["comments"], "text")),
        (&json!([]), vec!["Unread".into()])
    );
    person.outside.github("close", json!({})).await;
    assert_eq!(person.session.get(&route).await.json()["state"], "closed");
}

#[tokio::test]
async fn the_token_serves_the_workspaces_own_repository_and_only_while_it_is_connected() {
    let (person, project) = connected().await;
    let other = person.outside.repository("acme/other").await;
    assert_eq!(
        column(&person.session.items("/github/repositories").await, "name"),
        ["acme/other", "acme/tides"]
    );
    project.set_rules(json!({"allowed_hosts": [person.outside.host()]})).await;
    project.sh("git commit -qm Mine --allow-empty; git push -q").await;
    project.sh_error(&format!("git push {other} HEAD:refs/heads/x")).await;
    assert!(!project.sh("env; cat .git/config").await.contains(GIT_TOKEN));
    person.session.delete("/settings/github").await.ok();
    assert_has(
        project.sh_error("git commit -qm More --allow-empty; git push").await,
        "needs a token",
    );
}

#[tokio::test]
async fn the_inbox_sorts_threads_of_all_workspaces_by_what_they_need() {
    let ask = call("ask", json!({"question": "Which port?", "options": ["Brest", "Cork"]}));
    let (server, first, _model) =
        agent("openai", json!([ask, {"text": "Ready."}, {"text": "Brest it is."}])).await;
    let asking = first.start(json!({"prompt": "Choose"})).await;
    asking.wait_for("question_asked").await;
    let (client, second) = (&first.client, first.client.workspace().await);
    let done = second.run(json!({"prompt": "Write"})).await;
    second.run(json!({"command": "true"})).await;
    let all = client.items("/inbox").await;
    assert_eq!(column(&all, "needs"), ["answer", "review", "nothing"]);
    assert_eq!((&all[0]["options"][1], &all[1]["said"]), (&json!("Cork"), &json!("Ready.")));

    // To have seen a question is not to have seen how its run ends.
    for run in [&asking, &done] {
        client.post(&format!("/threads/{}/seen", run.id), json!({})).await.ok();
    }
    asking.steer(json!({"message": "Brest"})).await.ok();
    asking.ends("succeeded").await;
    assert_eq!(column(&client.items("/inbox").await, "needs"), ["review", "nothing", "nothing"]);
    assert_eq!(server.user("second").items("/inbox").await, json!([]));
}

#[tokio::test]
async fn a_branch_with_others_commits_is_not_pushed_to() {
    let (person, project) = connected().await;
    project.sh("git switch -qc shared; git -c user.email=other@example.com commit -qm Theirs --allow-empty; git push -qu origin shared").await;
    person.agent_will("echo late > fixed.txt").await;
    let run = project.run(json!({"prompt": "Fix"})).await;
    person
        .session
        .post(&format!("/threads/{}/pull-request", run.id), json!({"title": "Fix"}))
        .await
        .ok();
    assert_eq!(
        project.sh("git log -1 --format=%s origin/shared; git branch --show-current").await,
        format!("Theirs\nchoir/fix-{}\n", &run.id[..6])
    );
}

#[tokio::test]
async fn what_the_person_left_out_is_not_pushed_and_feedback_waits_for_its_branch() {
    let (person, project) = connected().await;
    person.agent_will("echo agent | tee a b > c; chmod +x README.md").await;
    let run = project.run(json!({"prompt": "Fix"})).await;
    project
        .sh("git switch -qc fix; git add a; git commit -qm A; echo unfinished | tee -a a README.md >> b")
        .await;
    let route = format!("/threads/{}/pull-request", run.id);
    let files = person.session.items(&format!("{route}/files")).await;
    let facts =
        [0, 1, 2, 3].map(|at| json!([files[at]["has_own_edits"], files[at]["other_edits"]]));
    let mine = ["+ unfinished"];
    assert_eq!(json!(facts), json!([[true, mine], [false, mine], [true, mine], [true, []]]));
    person.session.post(&route, json!({"title": "Fix", "encoded_paths": ["c"]})).await.ok();
    assert_eq!(project.sh("git status -s").await, " M README.md\n M a\n?? b\n");
    person.session.post(&route, json!({"title": "More"})).await.ok();
    assert_eq!(project.sh("git status -s; git show origin/fix:a").await, " M a\nagent\n");

    person
        .outside
        .github("check", json!({"name": "tests", "conclusion": "failure", "log": "no"}))
        .await;
    project.sh("git switch -qf main").await;
    let refused = person.session.post(&format!("{route}/feedback"), json!({})).await;
    assert_has(refused.text(), "of the branch fix");
}
