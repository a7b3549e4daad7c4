//! Every route, and something of a user's for each kind of id in one.

use super::*;

pub struct Operation {
    pub method: Method,
    pub path: String,
    pub is_public: bool,
    pub takes_json: bool,
    pub is_open_to_desktops: bool,
}

pub async fn operations(server: &Server) -> Vec<Operation> {
    let document = server.anonymous().get("/openapi.json").await.json();
    let mut all = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        all.extend(methods.as_object().unwrap().iter().map(|(method, operation)| Operation {
            method: method.to_uppercase().parse().unwrap(),
            path: path.clone(),
            is_open_to_desktops: operation["x-customised-desktop"] == true,
            is_public: operation["security"] == json!([]),
            takes_json: operation["requestBody"]["content"]["application/json"].is_object(),
        }));
    }
    assert!(all.len() > 35, "only {} operations", all.len());
    all
}

pub fn with_services() -> (Outside, Vec<(&'static str, String)>) {
    let outside = Outside::start();
    let mut settings = outside.services();
    settings.retain(|(name, _)| !name.contains("TELEGRAM"));
    (outside, settings)
}

/// One of everything, by the part of a path that names it.
pub async fn belongings(client: &Client, outside: &Outside) -> Vec<(&'static str, String)> {
    let workspace = client.workspace().await;
    let manifest = r#"frontends.private-site.folder = '.'
        services.service-site.command = 'sleep 600'
        verifiers.picture.command = 'printf "\x89PNG" > $EVIDENCE_DIR/1.png'"#;
    workspace.apply(&manifest.replace("site", &workspace.id[..8])).await;
    let variable = format!("V{}", workspace.id);
    client
        .put(&workspace.route(&format!("/variables/{variable}")), json!({"value": "1"}))
        .await
        .ok();
    let run = workspace.run(json!({"command": "echo private > notes.txt"})).await;
    let slide = column(&run.get("/receipt").await["checks"][0]["slides"], "id").remove(0);
    let token = client.post("/tokens", json!({"name": "private", "scope": "observer"})).await.id();
    workspace.sh_error("curl -f http://unlisted.example").await;
    let me = client.get("/me").await.json();
    let (name, user) = (me["name"].as_str().unwrap(), me["id"].as_str().unwrap());
    client.post("/recovery/start", json!({"identifier": name})).await.ok();
    let project = client
        .workspace_from(json!({"clone_url": outside.repository(&format!("{name}/app")).await}))
        .await;
    let task = client.post("/tasks", json!({"project": project.id, "issue": 404})).await.id();
    let articles =
        "<rss version=\"2.0\"><channel><item><title>Tides</title></item></channel></rss>";
    let feed = outside.publish("/feed", json!({"body": articles})).await;
    let model = json!({"api": "openai", "url": outside.publish("/v1", json!({"body": ""})).await, "model": "private"});
    let models = client.post("/settings/models", model).await.json();
    run.post("/proof").await.ok();
    run.proof().await;
    let bisection = workspace.bisect("exit 125").await["id"].as_str().unwrap().into();
    vec![
        ("/workspaces/{id}", workspace.id.clone()),
        ("/bisections/{bisection}", bisection),
        ("/threads/{id}", run.id.clone()),
        ("/runs/{id}", run.id),
        ("/models/{model}", column(&models["models"], "id").pop().unwrap()),
        ("/checkpoints/{checkpoint}", workspace.checkpoint().await),
        ("/terminals/{terminal}", workspace.terminal().await.0),
        ("/passkeys/{passkey}", column(&client.items("/passkeys").await, "id").remove(0)),
        ("/credentials/{credential}", token),
        ("/approvals/{approval}", column(&client.items("/approvals").await, "id").remove(0)),
        ("/snapshots/{snapshot}", workspace.post("/snapshots", json!({})).await.id()),
        ("/uploads/{upload}", workspace.begin_upload(1).await.id()),
        ("/feeds/{feed}", client.post("/feeds", json!({"url": feed})).await.id()),
        (
            "/drive-passwords/{password}",
            workspace.post("/drive-passwords", json!({"name": "private"})).await.id(),
        ),
        ("/slides/{slide}", slide),
        ("/disk-checkpoints/{disk}", "v0".into()),
        ("/tasks/{task}", task),
        ("/users/{user}", user.into()),
        ("/recoveries/{recovery}", column(&client.items("/recoveries").await, "id").remove(0)),
        (
            "/channels/{channel}",
            client
                .post("/channels", json!({"kind": "email", "address": "a@example.com"}))
                .await
                .id(),
        ),
        ("/frontends/{frontend}", format!("private-{}", &workspace.id[..8])),
        (
            "/work-items/{item}",
            workspace.post("/work-items", json!({"description": "private"})).await.id(),
        ),
        ("/services/{service}", format!("service-{}", &workspace.id[..8])),
        ("/variables/{name}", variable.clone()),
        ("/secrets/{name}", variable),
        ("/files/{path}", "notes.txt".into()),
    ]
}

pub fn filled(template: &str, ids: &[(&str, String)]) -> String {
    let path = ids.iter().fold(template.to_owned(), |path, (part, id)| {
        path.replace(part, &format!("{}{id}", part.split('{').next().unwrap()))
    });
    assert!(!path.contains('{'), "give `belongings` an object for {template}");
    path
}
