//! What the server keeps and sends for the desktop: layouts and pushes.

use crate::support::*;

#[tokio::test]
async fn each_size_of_screen_has_its_layout_and_a_new_one_starts_from_the_last() {
    let (_server, workspace) = workspace().await;
    let layout = async |screen: &str| {
        workspace.get(&format!("/layout?screen={screen}")).await.json()["layout"].take()
    };
    assert_eq!(layout("large").await, Value::Null);
    for screen in ["large", "small"] {
        workspace
            .client
            .put(&workspace.route(&format!("/layout?screen={screen}")), json!({"layout": [screen]}))
            .await
            .ok();
    }
    assert_eq!([layout("large").await, layout("new").await], [json!(["large"]), json!(["small"])]);
    workspace.delete("").await.ok();
}

#[tokio::test]
async fn an_approval_and_a_finished_run_are_pushed_until_the_browser_gives_up() {
    let outside = Outside::start();
    let (mut server, workspace, model, _) =
        supervised(vec![shell("git push --force")], &outside.settings()).await;
    let session = &workspace.client;
    let key = session.get("/push").await.json()["public_key"].take();
    let mut target = outside.subscribe(&key, &[503]).await;
    session.put("/push", target.clone()).await.ok();
    server.crash_and_restart();

    let pushed = async |count: usize| {
        eventually("it is pushed", async || outside.pushes().await.get(count - 1).cloned()).await
    };
    let run = workspace.start(json!({"prompt": "Publish it"})).await;
    let first = pushed(1).await;
    assert_eq!(
        (&first["body"], &first["needs_answer"]),
        (&json!("git push --force"), &json!(true))
    );
    session.choose("refuse").await;
    let second = pushed(2).await;
    assert_eq!((&second["title"], &second["run_id"]), (&json!("Run succeeded"), &json!(run.id)));

    session.put("/push", outside.subscribe(&key, &[410]).await).await.ok();
    model.script(json!({"replies": [{"text": "Hello."}]})).await;
    workspace.run(json!({"prompt": "Say hello"})).await;
    eventually("the subscription is dropped", async || {
        (session.get("/push").await.json()["subscribed"] == false).then_some(())
    })
    .await;
    target["keys"]["p256dh"] = json!("AAAA");
    session.put("/push", target).await.error(400, "invalid_request");
}
