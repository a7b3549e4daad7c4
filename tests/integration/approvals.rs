//! Questions to a person: who may answer, and what an answer covers.

use crate::support::*;

/// Level B, because history does not hold the home folder.
const DELETE: &str = "rm ~/a; echo deleted >> log";
/// Level C. With no remote, it pushes nothing.
const FORCE: &str = "git push --force; echo forced >> log";

#[tokio::test]
async fn an_approval_is_for_one_action_once_and_only_a_person_gives_it() {
    let mut claimed = shell(DELETE);
    claimed["calls"][0]["arguments"]["approved"] = json!(true);
    let (server, workspace, model, _key) = supervised(vec![claimed, shell(DELETE)], &[]).await;
    let (person, run) = (&workspace.client, workspace.start(json!({"prompt": "Tidy"})).await);
    let question = person.question().await;
    assert_eq!(
        (&question["subject"], &question["level"], &run.get("").await["status"]),
        (&json!(DELETE), &json!("b"), &json!("waiting"))
    );
    assert_has(&question["reason"], "history does not hold: `/home/choir/a`");

    let once = json!({"choice": "once"});
    server
        .token("first", "control")
        .answer(&question, once.clone())
        .await
        .error(403, "insufficient_scope");
    person.answer(&question, json!({"choice": "always"})).await.error(400, "invalid_request");
    assert!(!workspace.has("log").await);
    let answers =
        futures::future::join_all([(); 4].map(|()| person.answer(&question, once.clone()))).await;
    assert_eq!(answers.iter().filter(|reply| reply.status == 200).count(), 1);
    person.answer(&question, once).await.error(409, "already_settled");

    assert_ne!(person.choose("refuse").await["id"], question["id"]);
    run.ends("succeeded").await;
    assert_eq!(workspace.read("log").await, "deleted\n");
    assert_has(model.last_heard().await, "The person refused this");
    let receipt = run.get("/receipt").await;
    assert_eq!(column(&receipt["approvals"], "status"), ["approved", "refused"]);
    assert_eq!(
        [column(&receipt["commands"], "command"), column(&receipt["irreversible"], "subject")],
        [[DELETE]; 2]
    );
    assert_eq!(
        (&receipt["isolation"]["tier"], &receipt["isolation"]["rules"]["profile"]),
        (&json!("bubblewrap"), &json!("balanced"))
    );
}

#[tokio::test]
async fn level_c_takes_a_fresh_touch_of_the_owners_passkey_for_that_very_question() {
    let (server, workspace, _model, key) = supervised(vec![shell(FORCE), shell(FORCE)], &[]).await;
    let (person, run) = (&workspace.client, workspace.start(json!({"prompt": "Push"})).await);
    let first = person.question().await;
    person.answer(&first, json!({"choice": "once"})).await.error(403, "passkey_required");
    person
        .answer(&first, json!({"choice": "once", "proof": key.assertion().await}))
        .await
        .error(401, "ceremony_expired");
    let (_, stranger) = server.admin("stranger").await;
    person
        .answer(&first, stranger.approval(person, &first).await)
        .await
        .error(401, "passkey_refused");
    assert!(!workspace.has("log").await);

    let (used, spare) = (key.approval(person, &first).await, key.approval(person, &first).await);
    person.answer(&first, used.clone()).await.ok();
    let second = person.question().await;
    for proof in [used, spare] {
        person.answer(&second, proof).await.error(401, "ceremony_expired");
    }
    person.choose("refuse").await;
    run.ends("succeeded").await;
    assert_eq!(workspace.read("log").await, "forced\n");
}

#[tokio::test]
async fn a_refusal_carries_its_reason_to_the_agent() {
    let outside = Outside::start();
    let mut next = shell("true");
    next["hold"] = json!(true);
    let replies =
        vec![shell(DELETE), call("fetch", json!({"url": format!("{}/hello", outside.url)})), next];
    let (_server, workspace, model, _key) = supervised(replies, &outside.settings()).await;
    let (person, run) = (&workspace.client, workspace.start(json!({"prompt": "Tidy"})).await);
    let question = person.question().await;
    for answer in [
        json!({"choice": "refuse", "reason": "x".repeat(4001)}),
        json!({"choice": "once", "reason": "Fine"}),
    ] {
        person.answer(&question, answer).await.error(400, "invalid_request");
    }
    person
        .answer(&question, json!({"choice": "refuse", "reason": " Rename it instead. "}))
        .await
        .ok();
    let host = person.question().await;
    person.answer(&host, json!({"choice": "refuse", "reason": "Read docs/ instead."})).await.ok();
    model.release().await;
    run.ends("succeeded").await;

    let heard = model.last_heard().await;
    assert_has(&heard, "The person refused this. They said: Rename it instead.");
    assert_has(&heard, &format!("refused “{}”. They said: Read docs/ instead.", outside.host()));
    assert_eq!(
        column(&run.get("/receipt").await["approvals"], "refusal"),
        ["Rename it instead.", "Read docs/ instead."]
    );
    assert_eq!(outside.requests().await, json!([]));
}

#[tokio::test]
async fn an_unanswered_question_expires_to_a_refusal_that_the_agent_is_told() {
    let (_server, workspace, model, _key) =
        supervised(vec![shell(DELETE)], &[("CHOIR_APPROVAL_SECONDS", "1".into())]).await;
    let run = workspace.run(json!({"prompt": "Tidy"})).await;
    assert_has(model.last_heard().await, "Nobody approved this in time");
    let expired = run.get("/receipt").await["approvals"][0].take();
    assert_eq!(expired["status"], "expired");
    workspace
        .client
        .answer(&expired, json!({"choice": "once"}))
        .await
        .error(409, "already_settled");
    assert!(!workspace.has("log").await);
}

#[tokio::test]
async fn a_script_that_is_swapped_while_the_question_is_open_is_not_run() {
    let (_server, workspace, model, _key) =
        supervised(vec![shell("sh ship.sh"), shell("sh ship.sh")], &[]).await;
    workspace.write("ship.sh", "git push; echo first >> log").await.ok();
    let run = workspace.start(json!({"prompt": "Ship"})).await;
    workspace.client.question().await;
    workspace.write("ship.sh", "git push; echo second >> log").await.ok();
    workspace.client.choose("once").await;
    workspace.client.question().await;
    assert!(!workspace.has("log").await);
    workspace.client.choose("once").await;
    run.ends("succeeded").await;
    assert_has(model.last_heard().await, "changed meanwhile");
    assert_eq!(workspace.read("log").await, "second\n");
}

#[tokio::test]
async fn a_question_is_withdrawn_when_its_run_is_cancelled_or_the_server_dies() {
    let (mut server, workspace, _model, _key) =
        supervised(vec![shell(DELETE), shell(DELETE)], &[]).await;
    for status in ["cancelled", "interrupted"] {
        let run = workspace.start(json!({"prompt": "Tidy"})).await;
        let question = workspace.client.question().await;
        match status {
            "cancelled" => drop(run.post("/cancel").await.ok()),
            _ => server.crash_and_restart(),
        }
        run.ends(status).await;
        workspace
            .client
            .answer(&question, json!({"choice": "once"}))
            .await
            .error(409, "already_settled");
        assert_eq!(column(&run.get("/receipt").await["approvals"], "status"), ["withdrawn"]);
    }
    workspace.run(json!({"command": DELETE})).await;
    assert_eq!(workspace.read("log").await, "deleted\n");
}

#[tokio::test]
async fn a_run_stops_at_its_spending_cap() {
    let prices =
        [("CHOIR_MODEL_INPUT_PRICE", "1000".into()), ("CHOIR_MODEL_OUTPUT_PRICE", "2000".into())];
    let (_server, workspace, model, _key) = supervised(vec![shell("touch kept"); 9], &prices).await;
    let run = workspace.start(json!({"prompt": "Work", "max_cost_usd": 2.5})).await;
    assert_has(run.ends("failed").await, "budget of $2.50");
    let receipt = run.get("/receipt").await;
    let cost = (receipt["tokens"]["input"].as_f64().unwrap()
        + 2.0 * receipt["tokens"]["output"].as_f64().unwrap())
        / 1000.0;
    assert!(
        (receipt["cost_usd"].as_f64().unwrap() - cost).abs() < 1e-9 && cost >= 2.5,
        "{receipt}"
    );
    assert_eq!((model.requests().await.len(), workspace.has("kept").await), (2, true));
}
