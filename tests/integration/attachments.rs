//! Pictures and files that go with a prompt.

use crate::support::*;

async fn attach(workspace: &Workspace, name: &str, content: Vec<u8>) -> Value {
    let route = workspace.route(&format!("/attachments?name={name}"));
    workspace.client.send(Method::POST, &route, content).await.json()["encoded_path"].take()
}

#[tokio::test]
async fn a_model_is_shown_pictures_once_and_told_of_other_files_and_git_sees_none() {
    for (api, picture) in [
        ("anthropic", r#"{"data":"iVBORw==","media_type":"image/png","type":"base64"}"#),
        ("openai", r#"{"url":"data:image/png;base64,iVBORw=="}"#),
    ] {
        let (_server, workspace, model) =
            agent(api, json!([shell("true"), {"text": "Seen."}, {"text": "Still."}])).await;
        workspace.sh("git init -q").await;
        let attachments = [
            attach(&workspace, "no-ending", b"\x89PNG".into()).await,
            attach(&workspace, "a%22b.png", b"only text".into()).await,
        ];
        let run = workspace.run(json!({"prompt": "Look", "attachments": attachments})).await;
        assert_eq!(run.get("").await["attachments"], json!(attachments));
        workspace.run(json!({"prompt": "Again", "follows": run.id})).await;
        let requests = model.requests().await;
        assert_eq!(requests.len(), 3);
        for request in requests {
            let first = request["messages"]
                .as_array()
                .unwrap()
                .iter()
                .find(|one| one["role"] == "user")
                .unwrap();
            let shown = &first["content"][0];
            assert_eq!(
                shown.get("source").or(shown.get("image_url")),
                Some(&serde_json::from_str(picture).unwrap())
            );
            assert_has(first["content"][1]["text"].as_str().unwrap(), r#"/a\"b.png"/>"#);
            assert_eq!(request.to_string().matches("iVBORw==").count(), 1);
        }
        assert_eq!(workspace.sh("git status --porcelain").await, "");
    }
}

#[tokio::test]
async fn what_cannot_be_attached_is_refused_by_name_and_starts_nothing() {
    let (_server, workspace, _model) = agent("openai", json!([])).await;
    workspace.sh(r"mkdir folder; mkfifo pipe; printf '\x89PNG' | tee huge > large; truncate -s 4M huge; truncate -s 3M large").await;
    for (attachments, why) in [
        (json!(["gone.png"]), "gone.png cannot be attached"),
        (json!(["folder"]), "folder cannot be attached"),
        (json!(["pipe"]), "pipe cannot be attached"),
        (json!(["huge"]), "3.7 MB"),
        (json!(vec!["large"; 5]), "15 MB together"),
        (json!(vec!["large"; 11]), "10 files"),
    ] {
        let refused = workspace
            .post("/runs", json!({"prompt": "Look", "attachments": attachments, "in_copy": true}))
            .await;
        assert_has(refused.error(400, "invalid_request"), why);
    }
    workspace
        .post("/runs", json!({"command": "true", "attachments": ["large"]}))
        .await
        .error(400, "invalid_request");
    for name in ["", "..", "a%2Fb"] {
        assert_eq!(
            workspace.post(&format!("/attachments?name={name}"), json!({})).await.status,
            400,
            "{name}"
        );
    }
    assert_eq!(
        (
            workspace.items("/runs").await,
            column(&workspace.client.items("/workspaces").await, "id").len()
        ),
        (json!([]), 1)
    );
}
