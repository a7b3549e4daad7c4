//! Where GitHub and git do not do what one would assume.

use std::process::Command;

use crate::support::*;

async fn task_in(person: &Person, project: &str) {
    person.session.post("/tasks", json!({"project": project, "issue": 23})).await.ok();
}

async fn problem_of(person: &Person) -> String {
    person.task_is("failed", 1).await["problem"].as_str().unwrap().into()
}

/// With an old CRLF file that is marked `text`, a pointer of LFS, and a submodule.
async fn mixed_repository() -> Person {
    let person = Person::start(&[]).await;
    person.project().await;
    let line = r"git clone -q acme/tides.git own; cd own; git config user.name A; git config user.email a@example.com
        printf 'one\r\ntwo\r\n' > old.txt
        printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 5\n' 1 > chart.png
        printf '[submodule \042vendor\042]\n\tpath = vendor\n\turl = ../vendor.git\n' > .gitmodules
        git add .; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),vendor
        printf '*.txt text\n*.png filter=lfs -text\n' > .gitattributes
        git update-index --add .gitattributes; git commit -qm Mixed; git push -q";
    let output = Command::new("bash")
        .args(["-ec", line])
        .current_dir(&person.outside.folder)
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", text_of(&output));
    person
}

#[tokio::test]
async fn a_pull_request_has_only_what_the_agent_touched() {
    let person = mixed_repository().await;
    let cache = r"mkdir -p vendor/node_modules; touch vendor/node_modules/a; printf './vendor/node_modules\0' > .git/caches";
    person
        .agent_will(&format!("echo late > fixed.txt; touch old.txt; git add old.txt; {cache}"))
        .await;
    task_in(&person, "tides").await;
    person.task_is("in_review", 1).await;
    assert_eq!(person.outside.github("pulls", json!({})).await[0]["files"], json!(["fixed.txt"]));
}

#[tokio::test]
async fn a_pull_request_has_what_only_the_agents_index_knows() {
    let person = mixed_repository().await;
    let line = "echo '*.log' > .gitignore; echo 1 > kept.log; echo 2 > left.log; git add -f kept.log; echo '*.md text' >> .gitattributes; git add --renormalize old.txt";
    person.agent_will(line).await;
    task_in(&person, "tides").await;
    person.task_is("in_review", 1).await;
    let files = json!([".gitattributes", ".gitignore", "kept.log", "old.txt"]);
    assert_eq!(person.outside.github("pulls", json!({})).await[0]["files"], files);
}

#[tokio::test]
async fn what_a_commit_would_lose_or_spoil_is_refused_and_kept() {
    let person = mixed_repository().await;
    let nested =
        "git init -q inner; echo 1 > inner/a; git -C inner add a; git -C inner commit -qm A";
    for (line, cause) in [
        ("echo raw > chart.png", "chart.png belongs in Git LFS"),
        ("mkdir -p vendor; echo 1 > vendor/patch", "changed in the submodule vendor"),
        (nested, "inner is a repository of its own"),
    ] {
        person.agent_will(&format!("echo late > fixed.txt; {line}")).await;
        task_in(&person, "tides").await;
        let problem = problem_of(&person).await;
        assert!(problem.contains(cause) && problem.contains("Its copy is kept"), "{problem}");
    }
    assert_eq!(person.outside.github("pulls", json!({})).await, json!([]));
}

#[tokio::test]
async fn a_token_that_cannot_push_fails_before_the_run() {
    let person = Person::start(&[]).await;
    person
        .session
        .workspace_from(json!({"clone_url": person.outside.repository("acme/readonly").await}))
        .await;
    task_in(&person, "readonly").await;
    assert_has(problem_of(&person).await, "The bot's token cannot push to acme/readonly");
    assert_eq!(person.model.requests().await.len(), 0);
}

#[tokio::test]
async fn a_private_repository_that_was_renamed_gets_its_pull_request_and_watching_it_costs_no_calls()
 {
    let person = Person::start(&[]).await;
    let (outside, none) = (&person.outside, || json!({}));
    outside.github("issue", json!({"number": 23, "title": "Late", "body": ""})).await;
    let url = outside.repository("private/waves").await;
    person.session.workspace_from(json!({"clone_url": url, "clone_token": GIT_TOKEN})).await;
    outside.github("rename", json!({"from": "private/waves", "to": "private-org/surf"})).await;
    person.agent_will("echo late > fixed.txt").await;
    task_in(&person, "waves").await;
    assert_has(
        &person.task_is("in_review", 1).await["pull_request"]["url"],
        "/private-org/surf/pull/",
    );

    let after = async |free: u64| {
        let look = async || {
            Some(outside.github("calls", none()).await)
                .filter(|it| it["free"].as_u64() >= Some(free))
        };
        eventually("it polls", look).await
    };
    let first = after(outside.github("calls", none()).await["free"].as_u64().unwrap() + 3).await;
    assert_eq!(after(first["free"].as_u64().unwrap() + 6).await["counted"], first["counted"]);
}
