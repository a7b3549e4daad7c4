//! Verification after a run, last good, work items and slides.

use crate::support::*;

const TESTS: &str = "[verifiers.tests]\ncommand = 'echo checking; cat src/answer; grep -q 42 src/answer'\npaths = ['src']\n";
const PNG: &str = r"printf '\x89PNG\r\n\x1a\nbody'";

async fn declare(workspace: &Workspace, manifest: &str) {
    workspace.write("src/answer", "42").await.ok();
    workspace.write("choir.toml", manifest.to_owned()).await.ok();
}

async fn last_good(workspace: &Workspace) -> Value {
    workspace.get("/verification").await.json()["last_good"]["id"].take()
}

fn command(line: &str) -> Value {
    json!({"command": line})
}

#[tokio::test]
async fn only_a_pass_moves_last_good_and_it_covers_all_since_the_last() {
    let (_server, workspace) = workspace().await;
    declare(&workspace, &format!("{TESTS}[verifiers.docs]\ncommand = 'true'\npaths = ['*.md']"))
        .await;
    let first = workspace.run(command("echo 42 again > src/answer")).await;
    assert_eq!(
        column(&first.events("run_changed").await, "run/status"),
        ["queued", "running", "verifying", "succeeded"]
    );
    let (checks, good) =
        (first.get("/receipt").await["checks"].take(), last_good(&workspace).await);
    assert_eq!(
        (column(&checks, "name"), &checks[0]["log"]),
        (vec!["tests".into()], &json!("checking\n42 again"))
    );
    assert_eq!(good, workspace.checkpoint().await);

    assert_eq!(workspace.run(command("ls")).await.get("/receipt").await["checks"], json!([]));
    workspace.write("src/answer", "broken by hand").await.ok();
    let later = workspace.start(command("touch notes.md")).await;
    assert_has(
        later.ends("failed").await,
        "`tests` failed: It exited with status 1. The files are as the run left them.",
    );
    assert_eq!(column(&later.get("/receipt").await["checks"], "name"), ["tests", "docs"]);
    assert_eq!(last_good(&workspace).await, good);
}

#[tokio::test]
async fn a_run_cannot_weaken_its_own_checks_and_a_failure_goes_back_to_the_agent() {
    let done = || json!({"text": "Done."});
    let replies = json!([
        shell("echo 41 > src/answer; : > choir.toml"),
        done(),
        done(),
        shell("echo 42 > src/answer"),
        done()
    ]);
    let (_server, workspace, model) = agent("anthropic", replies).await;
    declare(&workspace, TESTS).await;
    let run = workspace.run(json!({"prompt": "Work it out"})).await;
    let results = column(&run.events("verifier_finished").await, "check/failure");
    assert_eq!(results, ["It exited with status 1.", "It exited with status 1.", ""]);
    let heard = model.last_heard().await;
    for part in ["Work it out", r"checking\n41", "Verification failed"] {
        assert_has(&heard, part);
    }
    let receipt = run.get("/receipt").await;
    assert_eq!(
        (column(&receipt["checks"], "failure"), &receipt["turns"]),
        (vec![String::new()], &json!(5))
    );

    declare(&workspace, &format!("retries = 1\n{TESTS}")).await;
    model.script(json!({"replies": [shell("echo 0 > src/answer"), done(), done()]})).await;
    assert_has(
        workspace.start(json!({"prompt": "Break it"})).await.ends("failed").await,
        "Verification failed. `tests` failed",
    );
}

#[tokio::test]
async fn a_roll_back_keeps_the_attempt_and_the_persons_own_edit() {
    let (_server, workspace) = workspace().await;
    let waits = "command = 'touch report; until [ -e go ]; do sleep 0.05; done; false'";
    declare(&workspace, &format!("on_failure = 'roll_back'\n[verifiers.tests]\n{waits}")).await;
    let run = workspace.start(command("echo 41 > src/answer")).await;
    workspace.wait_for_file("report").await;
    workspace.write("go", "mine").await.ok();
    assert_has(run.ends("failed").await, "rolled back");
    assert_eq!([workspace.read("src/answer").await, workspace.read("go").await], ["42", "mine"]);
    assert!(!workspace.has("report").await && run.get("").await["undone_at"].is_i64());
    let attempt = workspace.items("/checkpoints?named=true").await[0].take();
    assert_eq!(attempt["label"], "Failed attempt: $ echo 41 > src/answer");
    workspace.restore(attempt["id"].as_str().unwrap()).await;
    assert_eq!(workspace.read("src/answer").await, "41\n");
}

#[tokio::test]
async fn what_the_persons_commands_may_have_written_is_neither_rolled_back_nor_marked_good() {
    let (_server, workspace) = workspace().await;
    let waits =
        "command = 'touch begun; until [ -e go ]; do sleep 0.05; done; rm begun; grep -q pass go'";
    declare(&workspace, &format!("on_failure = 'roll_back'\n[verifiers.tests]\n{waits}")).await;
    for (word, status) in [("fail", "failed"), ("pass", "succeeded")] {
        let run = workspace.start(command("rm -f go; date +%N > src/answer")).await;
        workspace.wait_for_file("begun").await;
        workspace.sh(&format!("echo {word} > part; mv part go")).await;
        assert_eq!(run.ends(status).await.contains("not rolled back"), word == "fail");
        assert!(workspace.has("go").await && last_good(&workspace).await.is_null());
    }
}

#[tokio::test]
async fn a_frontend_with_no_dev_command_is_built_before_it_is_checked() {
    let (_server, workspace) = workspace().await;
    let site =
        "[frontends.site]\nfolder = 'dist'\nbuild = 'mkdir -p dist; cp src/answer dist/index.html'";
    declare(&workspace, &format!("{site}\n[verifiers.page]\nfrontend = 'site'\ncommand = 'curl -s $FRONTEND_URL | grep 42'")).await;
    workspace.run(json!({"verify": true})).await;
    assert_eq!(last_good(&workspace).await, workspace.checkpoint().await);
    workspace.start(command("echo 41 > src/answer")).await.ends("failed").await;
}

#[tokio::test]
async fn a_verifier_is_ended_whole_by_its_time_limit_or_a_cancel() {
    let (_server, workspace) = workspace().await;
    let hangs = "[verifiers.slow]\ncommand = 'setsid sleep 987 & touch begun; wait'\n";
    declare(&workspace, &format!("{hangs}timeout_seconds = 1")).await;
    assert_has(
        workspace.start(json!({"verify": true})).await.ends("failed").await,
        "stopped at its time limit of 1 second",
    );
    workspace.sh("rm begun").await;
    declare(&workspace, hangs).await;
    let run = workspace.start(json!({"verify": true})).await;
    workspace.wait_for_file("begun").await;
    assert_eq!(run.post("/cancel").await.json()["status"], "cancelled");
    eventually("its child has gone", async || {
        (workspace.try_sh("pgrep -x sleep").await["exit_code"] == 1).then_some(())
    })
    .await;
    assert!(last_good(&workspace).await.is_null());
}

#[tokio::test]
async fn a_mistake_is_reported_with_its_line_and_the_last_good_declaration_stands() {
    let (_server, workspace) = workspace().await;
    assert_has(
        workspace.start(json!({"verify": true})).await.ends("failed").await,
        "declares no verifier",
    );
    declare(&workspace, TESTS).await;
    workspace.run(json!({"verify": true})).await;
    assert_has(
        workspace.start(command("echo 'pahts = 1' >> choir.toml")).await.ends("failed").await,
        "choir.toml, line 4: unknown field `pahts`",
    );
    assert_has(&workspace.get("/verification").await.json()["problem"], "line 4");
    assert_has(
        workspace.frontend("site").post("/promote", json!({})).await.error(422, "bad_manifest"),
        "line 4",
    );
    workspace.write("choir.toml", "[verifiers.tests]\ncommand\u{a0}= \"true\"\n").await.ok();
    workspace.checkpoint().await;
    assert_has(&workspace.get("/verification").await.json()["problem"], "no-break space");
    assert_has(
        workspace.start(command("rm choir.toml; echo 0 > src/answer")).await.ends("failed").await,
        "`tests` failed",
    );
}

#[tokio::test]
async fn a_work_item_briefs_the_agent_and_always_gets_its_verifiers() {
    let (_server, workspace, model) =
        agent("openai", json!([{"text": "Nothing to do."}, {"text": "Still nothing."}])).await;
    declare(&workspace, TESTS).await;
    assert_has(
        workspace
            .post("/work-items", json!({"description": " "}))
            .await
            .error(400, "invalid_request"),
        "empty",
    );
    let brief = json!({"description": "Check the answer", "criteria": ["It is 42", " "], "verifiers": ["tests"]});
    let id = workspace.post("/work-items", brief).await.id();
    let (route, start) =
        (workspace.route(&format!("/work-items/{id}")), json!({"work_item_id": id}));
    let first = workspace.run(start.clone()).await;
    assert_has(model.last_heard().await, r"Check the answer\n\nIt is done when:\n- It is 42\n\n");
    let second = workspace.run(json!({"prompt": "Look again", "follows": first.id})).await;
    assert_eq!(column(&second.get("/receipt").await["checks"], "name"), ["tests"]);
    workspace.run(command("true")).await;
    assert_eq!(
        column(&workspace.items(&format!("/runs?work_item={id}")).await, "id"),
        [second.id.as_str(), &first.id]
    );
    assert_eq!(workspace.items("/work-items").await[0]["last_run"]["id"], second.id);

    workspace.client.put(&route, json!({"description": "Lint", "verifiers": ["lint"]})).await.ok();
    assert_has(
        workspace.start(start.clone()).await.ends("failed").await,
        "requires the verifier `lint`",
    );
    workspace.client.delete(&route).await.ok();
    workspace.post("/runs", start).await.error(404, "not_found");
    assert_eq!(first.get("").await["status"], "succeeded");
}

#[tokio::test]
async fn pictures_become_slides_in_order_and_anything_else_is_left_out() {
    let (mut server, workspace) = workspace().await;
    let script = format!(
        "cd $EVIDENCE_DIR; {PNG} > 10-signed_in.png; {PNG} > 2.PNG; echo '<b>Home</b>' > 2.txt
         echo '<svg onload=1>' > 3-forged.png; mkfifo 4-pipe.png; ln -s 2.PNG 5-link.png; {PNG} > 6-huge.png; truncate -s 9M 6-huge.png"
    );
    workspace.write("shoot.sh", script).await.ok();
    declare(&workspace, "[verifiers.pictures]\ncommand = 'bash shoot.sh'").await;
    let check =
        workspace.run(json!({"verify": true})).await.get("/receipt").await["checks"][0].take();
    assert_eq!(column(&check["slides"], "caption"), ["<b>Home</b>", "signed in"]);
    assert_eq!(check["log"].as_str().unwrap().matches("was left out").count(), 4);
    server.crash_and_restart();
    let picture = workspace
        .get(&format!("/slides/{}", check["slides"][0]["id"].as_str().unwrap()))
        .await
        .ok();
    assert_eq!(
        (picture.header("content-type"), &picture.body[..]),
        ("image/png", &b"\x89PNG\r\n\x1a\nbody"[..])
    );
    workspace.get("/slides/..%2Fhistory.git%2FHEAD").await.error(404, "not_found");
}

#[tokio::test]
async fn the_browser_verifier_takes_its_steps_and_says_what_went_wrong() {
    let (_server, workspace) = workspace().await;
    let steps = "steps = [{ fill = 'Name', with = 'Harbour' }, { click = 'Greet' }, { expect = 'Hello, Harbour', caption = 'Greeted' }]";
    declare(
        &workspace,
        &format!(
            "[frontends.site]\nfolder = 'public'\n[verifiers.page]\nfrontend = 'site'\n{steps}"
        ),
    )
    .await;
    let page = |greet: &str| {
        format!(
            "<label>Name <input id=who value=old></label><button onclick=\"{greet}\">Greet</button><p id=out>"
        )
    };
    workspace.write("public/index.html", page("out.append('Hello, ' + who.value)")).await.ok();
    let check =
        workspace.run(json!({"verify": true})).await.get("/receipt").await["checks"][0].take();
    assert_eq!(
        column(&check["slides"], "caption"),
        ["The first page", "Fill in “Name”", "Click “Greet”", "Greeted"]
    );
    assert_eq!(workspace.client.items("/approvals").await, json!([]), "Chromium asked for a host");

    for (broken, reason) in [
        (page("location = 'missing.html'"), "The server answered with 404."),
        (page("greet()"), "A script threw: ReferenceError: greet is not defined"),
        ("<p hidden>Gone".into(), "The page is blank."),
    ] {
        workspace.write("public/index.html", broken).await.ok();
        let run = workspace.start(json!({"verify": true})).await;
        assert_has(run.ends("failed").await, reason);
        assert_has(
            column(&run.get("/receipt").await["checks"][0]["slides"], "caption").pop().unwrap(),
            "Failed: ",
        );
    }
}
