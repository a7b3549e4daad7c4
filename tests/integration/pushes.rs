//! Who may push with a workspace's token, and how processes are told apart.

use crate::support::*;

const PUSH: &str = "git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m More; git push -q";

async fn cloned(replies: Vec<Value>) -> (Server, Workspace, Outside, ModelServer) {
    let outside = Outside::start();
    let (server, first, model, _) = supervised(replies, &[]).await;
    let workspace =
        first.client.workspace_from(json!({"clone_url": outside.repository("open").await})).await;
    let later = format!("until [ -e go ]; do sleep 0.05; done; {PUSH}; touch ended\n");
    workspace.write("later", later).await.ok();
    // The policy does not read this.
    let scripts = json!({"scripts": {"later": "setsid sh later > /dev/null 2>&1 &"}});
    workspace.write("package.json", scripts.to_string()).await.ok();
    (server, workspace, outside, model)
}

async fn is_asked_about(workspace: &Workspace, outside: &Outside) {
    workspace.write("go", "").await.ok();
    assert_eq!(workspace.client.choose("refuse").await["kind"], "push");
    workspace.wait_for_file("ended").await;
    assert_eq!(outside.commits("open"), "First\n");
}

#[tokio::test]
async fn a_process_that_outlives_its_run_cannot_push_unasked() {
    let (_server, workspace, outside, _model) =
        cloned(vec![shell("ulimit -x 0; npm run later")]).await;
    workspace.run(json!({"prompt": "Go"})).await;
    let (_, mut terminal) = workspace.terminal().await;
    is_asked_about(&workspace, &outside).await;

    terminal.keys("git push -q; echo pushed-$?\r").await;
    terminal.until("pushed-0").await;
    workspace.sh(PUSH).await;
    workspace.run(json!({"command": PUSH})).await;
    assert_eq!(outside.commits("open"), "More\nMore\nMore\nFirst\n");
}

#[tokio::test]
async fn nor_can_one_that_outlives_a_request() {
    let (_server, workspace, outside, _model) = cloned(vec![]).await;
    workspace.sh("npm run later").await;
    is_asked_about(&workspace, &outside).await;
}

#[tokio::test]
async fn an_agent_cannot_reach_into_the_persons_shell() {
    let peek = "for p in /proc/[0-9]*; do grep -qs ^tail $p/comm && head -c 1 $p/environ > /dev/null && echo seen; done > seen; true";
    let (_server, workspace, _outside, _model) = cloned(vec![shell("npm run peek")]).await;
    workspace.write("package.json", json!({"scripts": {"peek": peek}}).to_string()).await.ok();
    let (_, mut terminal) = workspace.terminal().await;
    terminal.keys("tail -f /dev/null & sleep 0.2; npm run peek; echo done-$?\r").await;
    terminal.until("done-0").await;
    assert_eq!(workspace.read("seen").await, "seen\n");
    workspace.run(json!({"prompt": "Go"})).await;
    assert_eq!(workspace.read("seen").await, "");
}
