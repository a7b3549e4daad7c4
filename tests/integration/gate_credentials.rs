//! The gate's two endpoints that add a credential: the repository's, and the model's.

use crate::support::*;

const COMMIT: &str =
    "git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m";

#[tokio::test]
async fn a_token_is_added_for_its_own_repository_alone() {
    let outside = Outside::start();
    let mut server = Server::start(&outside.settings());
    let (own, sibling) =
        (outside.repository("private").await, outside.repository("private-two").await);
    let own = own.replace(&outside.url, &outside.secure_url);
    let workspace = server
        .user("first")
        .workspace_from(json!({"clone_url": own, "clone_token": GIT_TOKEN}))
        .await;
    assert_eq!(
        workspace.sh("cat README.md; git config remote.origin.url").await,
        format!("private\n{own}\n")
    );
    assert_eq!(column(&workspace.items("/checkpoints").await, "label"), [format!("Cloned {own}")]);

    server.crash_and_restart();
    workspace
        .sh(&format!(
            "head -c 2M /dev/urandom > large; git add large; {COMMIT} Second; git push -q"
        ))
        .await;
    assert_eq!(outside.commits("private"), "Second\nFirst\n");

    let sibling = format!(
        "GIT_TERMINAL_PROMPT=0 git ls-remote {}",
        sibling.replace(&outside.url, &outside.secure_url)
    );
    assert_has(workspace.sh_error(&sibling).await, "not on this workspace's allowlist");
    workspace.set_rules(json!({"allowed_hosts": [outside.secure_url]})).await;
    assert_has(workspace.sh_error(&sibling).await, "could not read Username");
    let climb = "curl -s --path-as-is -o /dev/null -w '%{http_code}' $http_proxy/git/repository/../private-two.git/HEAD";
    assert_eq!(workspace.sh(climb).await, "307");
    let requests = outside.requests().await;
    for (line, login) in
        column(&requests, "line").iter().zip(column(&requests, "headers/authorization"))
    {
        assert_eq!(login.is_empty(), line.contains("private-two"), "{line}");
    }
}

#[tokio::test]
async fn a_clone_that_fails_says_why_and_leaves_no_workspace() {
    let (outside, server) = (Outside::start(), Server::start(&[]));
    let (admin, private) = (server.admin("admin").await.0, outside.repository("private").await);
    let attempt = async |client: &Client, url: &str, token: &str| {
        client
            .post("/workspaces", json!({"name": "a", "clone_url": url, "clone_token": token}))
            .await
    };
    for (url, token, cause) in [
        (&private, "", "needs a token"),
        (&private, "wrong-token", "refused the token"),
        (&format!("{}/none.git", outside.url), "", "not found"),
    ] {
        let error = attempt(&admin, url, token).await.error(422, "clone_failed");
        assert_has(&error, cause);
        assert!(!error.to_string().contains("wrong-token"));
    }
    assert_has(
        attempt(&admin, "ftp://code.example/a.git", "").await.error(400, "invalid_request"),
        "https://",
    );
    assert_has(
        attempt(&server.user("member"), &private, GIT_TOKEN).await.error(422, "clone_failed"),
        "server's own network",
    );
    assert_eq!(
        (
            admin.items("/workspaces").await,
            server.path("data/workspaces").read_dir().unwrap().count()
        ),
        (json!([]), 0)
    );
    attempt(&admin, &private, GIT_TOKEN).await.ok();
}

#[tokio::test]
async fn an_agents_push_is_asked_about_even_where_the_policy_cannot_see_it() {
    let outside = Outside::start();
    let replies = vec![
        shell(&format!("{COMMIT} Approved; git push")),
        shell(&format!("{COMMIT} Hidden; npm run ship")),
    ];
    let (_server, first, model, _key) = supervised(replies, &[]).await;
    let workspace =
        first.client.workspace_from(json!({"clone_url": outside.repository("open").await})).await;
    workspace.write("package.json", r#"{"scripts": {"ship": "git push"}}"#).await.ok();
    let run = workspace.start(json!({"prompt": "Ship it"})).await;
    assert_eq!(workspace.client.choose("once").await["kind"], "action");
    let hidden = workspace.client.choose("refuse").await;
    assert_eq!((&hidden["kind"], &hidden["level"]), (&json!("push"), &json!("c")));
    run.ends("succeeded").await;
    assert_has(model.last_heard().await, "did not approve this push");
    assert_eq!(outside.commits("open"), "Approved\nFirst\n");
    assert_has(&run.get("/receipt").await["irreversible"], "Commits were pushed there");
}

#[tokio::test]
async fn a_sandbox_calls_the_model_with_a_placeholder_and_is_metered_and_capped() {
    for (api, url, key) in [
        ("anthropic", "$ANTHROPIC_BASE_URL/v1/messages", "x-api-key: $ANTHROPIC_API_KEY"),
        ("openai", "$OPENAI_BASE_URL/chat/completions", "authorization: Bearer $OPENAI_API_KEY"),
    ] {
        let model = ModelServer::start(
            json!([{"status": 500, "message": format!("bad {MODEL_KEY}")}, {"text": "Relayed."}]),
        )
        .await;
        let costly = [
            ("CHOIR_MODEL_INPUT_PRICE", "1000".into()),
            ("CHOIR_MODEL_OUTPUT_PRICE", "0".into()),
            ("CHOIR_MAX_COST_USD", "0.06".into()),
        ];
        let server = Server::start(&[&model.settings(api), &costly[..]].concat());
        let client = server.user("first");
        let (workspace, other) = (client.workspace().await, client.workspace().await);
        let mut body = json!({"model": "scripted", "max_tokens": 9, "stream": true, "messages": [{"role": "user", "content": "Hi, and welcome. ".repeat(3)}]});
        if api == "openai" {
            body["stream_options"] = json!({"include_usage": true});
        }
        let ask = async |url: &str, key: &str| {
            workspace
                .sh(&format!(
                    "curl -s {url} -H \"{key}\" -H 'anthropic-version: 2023-06-01' -d '{body}'"
                ))
                .await
        };

        assert_has(
            ask(url, &other.sh(&format!("printf %s \"{key}\"")).await).await,
            "only this sandbox's placeholder",
        );
        assert_has(ask("$http_proxy/model/v1/files", key).await, "only model calls");
        workspace.set_rules(json!({"model_access": false})).await;
        assert_has(ask(url, key).await, "Model access is off");
        workspace.set_rules(json!({"model_access": true})).await;
        assert_has(ask(url, key).await, "bad [key]");
        assert_has(ask(url, key).await, "Relayed.");
        assert_has(ask(url, key).await, "spending cap of $0.06 a day");

        let (input, used) =
            (body.to_string().len().div_ceil(4), client.items("/audit?kind=model").await);
        assert_eq!(column(&used, "outcome"), [format!("${:.2}", input as f64 / 1000.0)]);
        assert_has(&used[0]["detail"], &format!("{input} tokens in"));
    }
}

#[tokio::test]
async fn a_reply_that_the_model_cuts_arrives_up_to_the_cut_and_does_not_look_whole() {
    // The cut comes with the text only now and then.
    const TRIES: usize = 50;
    let model = ModelServer::start(json!(vec![json!({"text": "Half", "cut": true}); TRIES])).await;
    let server = Server::start(&model.settings("openai"));
    let workspace = server.user("first").workspace().await;
    let body = json!({"model": "scripted", "stream": true, "messages": [{"role": "user", "content": "Hi"}]});
    let ask = format!(
        "curl -s $OPENAI_BASE_URL/chat/completions -H \"authorization: Bearer $OPENAI_API_KEY\" -d '{body}'"
    );
    let each = format!("{ask} > reply || echo $? $(grep -c Half reply)");
    let seen = workspace.sh(&format!("for _ in $(seq {TRIES}); do {each}; done")).await;
    // 18 is curl's status for a partial transfer.
    assert_eq!(seen, "18 1\n".repeat(TRIES));
}
