//! The agent's tools that keep a program running, or reach the web: jobs, `fetch` and `browser`.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::*;
use crate::tools::results;

const PAGE: &str = r#"<title>Tides</title><form><label>Port <input id="port"></label></form><button>Fail</button><p></p>
<script>
console.log("ready", { count: 2 });
document.querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  document.querySelector("p").textContent += `High water at ${port.value}. `;
};
document.querySelector("button").onclick = () => { fetch("/missing"); throw new Error("no tables"); };
</script>"#;

fn background(line: &str) -> Value {
    call("execute", json!({"command": line, "background": true}))
}

async fn is_running(workspace: &Workspace, pattern: &str) -> bool {
    workspace.try_sh(&format!("grep -qa '{pattern}' /proc/[0-9]*/cmdline")).await["exit_code"] == 0
}

#[tokio::test]
async fn a_job_outlasts_its_run_and_a_follow_up_reads_and_stops_it() {
    let server = "echo first; until [ -e go ]; do sleep 0.1; done; printf '1%%\\r2%%\\n'; touch said; setsid sleep 7001 & sleep 7002";
    let (_server, workspace, model, _) = supervised(
        vec![
            background(server),
            background("until [ -e go ]; do sleep 0.1; done; echo broken; exit 4"),
        ],
        &[],
    )
    .await;
    let first = workspace.run(json!({"prompt": "Serve"})).await;
    workspace.write("go", "").await.ok();
    workspace.wait_for_file("said").await;

    let job = |arguments: Value| call("job", arguments);
    let replies = [
        job(json!({"id": 2, "wait_ms": 60000})),
        job(json!({})),
        job(json!({"id": 1})),
        job(json!({"id": 1, "stop": true})),
        job(json!({"id": 9})),
        json!({"text": "Done."}),
    ];
    model.script(json!({"replies": replies})).await;
    workspace.run(json!({"prompt": "Stop it", "follows": first.id})).await;
    let results = results(&model).await;
    assert_eq!(results[0], "first\n[Job 1 is running.]");
    assert_has(&results[2], "broken\n\nJob 2 exited with status 4.");
    assert_has(&results[3], "Job 1 is running: echo first");
    assert_eq!(results[4..6], ["2%\n[Job 1 is running.]", "[Job 1 is stopped.]"]);
    assert_has(&results[6], "There is no job 9.");
    assert!(!is_running(&workspace, "700[12]").await);
}

#[tokio::test]
async fn a_job_passes_the_policy_and_cancel_ends_it() {
    let replies = vec![
        background("cat ~/.ssh/id"),
        background("sleep 7003"),
        shell("touch begun; sleep 600"),
    ];
    let (_server, workspace, model, _) = supervised(replies, &[]).await;
    let run = workspace.start(json!({"prompt": "Serve"})).await;
    workspace.wait_for_file("begun").await;
    assert_has(&results(&model).await[0], "The policy refused this.");
    assert!(is_running(&workspace, "700[3]").await);
    run.post("/cancel").await.ok();
    assert!(!is_running(&workspace, "700[3]").await);
}

#[tokio::test]
async fn fetch_gives_a_page_as_text_and_only_through_the_gate() {
    let outside = Outside::start();
    let body = "<head><style>p {}</style></head><h1>Café</h1><script>hidden()</script><p>See <a href='/next'>this</a>.";
    let page = json!({"headers": {"content-type": "text/html; charset=ISO-8859-1"}, "body": body, "encoding": "latin1"});
    let page = outside.publish("/page", page).await;
    let moved =
        outside.publish("/moved", json!({"status": 302, "headers": {"location": "/page"}})).await;
    let gone = outside.publish("/gone", json!({"status": 410, "body": "Long gone"})).await;
    let (secure, flood) =
        (format!("{}/hello", outside.secure_url), format!("{}/flood", outside.url));
    let fetch = |url: &str| call("fetch", json!({"url": url}));
    let (_server, workspace, model, _) = supervised(
        [&moved, &gone, &flood, &secure].map(|url| fetch(url)).into(),
        &outside.settings(),
    )
    .await;
    workspace.set_rules(json!({"profile": "unattended", "allowed_hosts": [outside.host()]})).await;
    let run = workspace.run(json!({"prompt": "Read"})).await;

    let first = results(&model).await;
    assert_eq!(first[0], format!("{page}\n\n# Café\n\nSee [this](/next).\n"));
    assert_has(&first[1], "410 Gone.\nLong gone");
    assert_has(&first[2], "[This was cut.");
    assert_has(&first[3], "allowlist");
    assert_eq!(column(&run.get("/receipt").await["hosts"], "outcome"), ["allowed", "blocked"]);

    workspace.set_rules(json!({"allowed_hosts": [&outside.secure_url["https://".len()..]]})).await;
    model.script(json!({"replies": [fetch(&secure), {"text": "Done."}]})).await;
    workspace.run(json!({"prompt": "Again"})).await;
    assert_has(&results(&model).await[0], "hello from outside");
}

#[tokio::test]
async fn the_agent_acts_on_its_own_preview_and_sees_the_picture_and_the_console() {
    let browser = |arguments: Value| call("browser", arguments);
    let replies = vec![
        browser(json!({"action": "look"})),
        background("python3 -m http.server 4100"),
        shell("until curl -sf localhost:4100 > /dev/null; do sleep 0.1; done"),
        browser(json!({"action": "open", "url": "localhost:4100"})),
        browser(json!({"action": "type", "target": "Port", "text": "Leith"})),
        browser(json!({"action": "press", "text": "Enter"})),
        browser(json!({"action": "type", "target": "#port", "text": "Oban"})),
        browser(json!({"action": "press", "text": "Enter"})),
        browser(json!({"action": "click", "target": "Fail"})),
        browser(json!({"action": "click", "target": "Nothing such"})),
    ];
    let (_server, workspace, model, _) = supervised(replies, &[]).await;
    workspace.write("index.html", PAGE).await.ok();
    let run = workspace.run(json!({"prompt": "Try it"})).await;

    let results = results(&model).await;
    assert_has(&results[0], "No page is open.");
    assert_has(&results[3], "Title: Tides\nConsole:\nconsole.log: ready {count: 2}");
    assert_has(&results[7], "High water at Leith. High water at Oban.");
    assert_has(&results[8], "uncaught: Error: no tables");
    assert_has(results[8..].concat(), "/missing");
    assert_has(&results[9], "The page shows no control “Nothing such”.");
    assert_has(model.last_heard().await, "data:image/jpeg;base64,");
    assert_eq!(
        column(&run.events("tool_picture").await, "slide/caption")[..2],
        ["open http://localhost:4100", "type \"Leith\" in Port"]
    );
    assert!(!is_running(&workspace, "remote-debugging-pip[e]").await);
    assert_has(workspace.sh("curl -s localhost:4100").await, "Tides");
}

#[test]
fn with_no_chromium_the_browser_says_what_to_install() {
    let mut helper = Command::new(binary());
    let helper = helper.args(["internal", "browser"]).env("PATH", "/nowhere");
    let mut helper = helper.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(helper.stdin.take().unwrap(), r#"{{"Open": "http://localhost:3000"}}"#).unwrap();
    assert_has(text_of(&helper.wait_with_output().unwrap()), "apt install chromium");
}
