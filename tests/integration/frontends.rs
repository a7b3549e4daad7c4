//! The dev and live roles, promotion and roll-back.

use std::cell::Cell;

use crate::support::*;

async fn says(visitor: &Preview, version: &str) {
    assert_eq!(visitor.get("/").await.ok().text(), format!("{version}."));
}

/// With release 1 live.
async fn live_site(settings: &[(&'static str, String)], more: &str) -> (Server, Frontend, Preview) {
    let server = Server::start(settings);
    let site = server.user("first").workspace().await.site(more).await;
    site.promote(false, "live").await;
    let live = site.visit("live").await;
    (server, site, live)
}

#[tokio::test]
async fn live_is_built_apart_from_the_working_files_and_outlives_a_restart() {
    let (mut server, site, live) = live_site(&[], "build = 'echo -n +built >> version'\n[verifiers.up]\nfrontend = 'site'\ncommand = 'curl -fs $FRONTEND_URL'").await;
    let workspace = &site.workspace;
    let release = site.state().await["releases"][0].take();
    assert_eq!(release["checks"][0]["log"], "1+built.");
    assert_eq!(
        workspace.get("/verification").await.json()["last_good"]["id"],
        release["checkpoint_id"]
    );
    workspace.sh("echo -n 2 > version; touch later ~/login").await;
    let dev = site.visit("dev").await;
    says(&dev, "2").await;
    says(&live, "1+built").await;
    for path in ["/file/workspace/later", "/file/home/choir/login"] {
        assert_eq!([dev.get(path).await.text(), live.get(path).await.text()], ["true", "false"]);
    }
    assert_ne!(dev.origin, live.origin);
    assert_has(server.log(), "role=live");

    workspace.write("choir.toml", "[frontends.site]\ncommand = 'x'\ndev = 'echo -n 3 > version; node app.mjs'\nbuild = 'sleep 600'").await.ok();
    says(&site.visit("dev").await, "3").await;
    site.post("/promote", json!({})).await.ok();
    site.post("/promote", json!({})).await.error(409, "promoting");
    server.crash_and_restart();
    says(&live, "1+built").await;
    assert_eq!(site.statuses().await, ["refused", "live"]);
}

#[tokio::test]
async fn promotions_and_roll_backs_under_steady_load_drop_no_request() {
    let (server, site, live) = live_site(&[], "").await;
    let (is_over, newest) = (Cell::new(false), Cell::new('1'));
    let load = futures::future::join_all((0..16).map(async |_| {
        let mut seen = String::new();
        while !is_over.get() {
            let text = live.get("/").await.ok().text();
            assert!(text.len() == 2 && text.ends_with('.'), "{text:?}");
            newest.set(text.chars().next().unwrap());
            seen.extend(Some(newest.get()).filter(|version| !seen.ends_with(*version)));
        }
        seen
    }));
    let is_served = async |version| {
        eventually("the load meets it", async || (newest.get() == version).then_some(())).await
    };
    let changes = async {
        for version in ['2', '3', '4', '5'] {
            site.workspace.write("version", version.to_string()).await.ok();
            site.promote(false, "live").await;
            is_served(version).await;
        }
        for version in ['4', '3'] {
            site.post("/roll-back", json!({})).await.ok();
            is_served(version).await;
        }
        site.workspace.write("fault", "throws").await.ok();
        site.promote(true, "rolled_back").await;
        says(&live, "3").await;
        is_over.set(true);
    };
    let (seen, ()) = tokio::join!(load, changes);
    assert!(seen.iter().all(|seen| seen.starts_with("12") && seen.ends_with('3')), "{seen:?}");
    assert_eq!(
        site.statuses().await,
        ["rolled_back", "rolled_back", "rolled_back", "live", "replaced", "retired"]
    );
    let kept = server.files_of(&site.workspace).with_file_name("releases");
    eventually("only what can serve is kept", async || {
        (kept.read_dir().unwrap().count() == 2).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_bad_candidate_is_refused_with_a_diagnosis_and_live_is_untouched() {
    let (_server, site, live) = live_site(&[], "").await;
    for (fault, more, reason, output) in [
        ("throws", "", "The server exited with status 1.", "Error: no database"),
        (
            "deaf",
            "start_seconds = 3",
            "For 3 seconds, the server did not listen on `$PORT`.",
            "starting 1",
        ),
        ("errs", "start_seconds = 5", "the server answered `/` with 500.", "starting 1"),
        ("", "build = 'echo no disk; exit 9'", "The build exited with status 9.", "no disk"),
        (
            "",
            "[verifiers.tests]\ncommand = 'exit 4'",
            "`tests` failed: It exited with status 4.",
            "",
        ),
    ] {
        site.workspace.site(more).await;
        site.workspace.write("fault", fault).await.ok();
        let release = site.promote(false, "refused").await;
        assert_has(&release["reason"], reason);
        assert_has(&release["output"], output);
        assert!(!release["output"].as_str().unwrap().contains('\x1b'));
    }
    says(&live, "1").await;
    assert!(site.workspace.get("/verification").await.json()["last_good"].is_null());

    site.workspace.write("fault", "throws").await.ok();
    let page = site.visit("dev").await.get("/").await;
    assert_eq!(page.status, 502);
    assert_has(page.text(), "Error: no database");
    assert_eq!(site.state().await["dev"]["state"], "failed");
}

#[tokio::test]
async fn a_live_release_that_crashes_in_a_loop_or_hangs_is_rolled_back_with_nobody_asking() {
    let (_server, site, live) = live_site(&[], "answer_seconds = 3").await;
    let workspace = &site.workspace;
    workspace.write("version", "2").await.ok();
    site.promote(false, "live").await;
    assert_eq!(Reply::of(live.client.request(Method::POST, "/crash").body("x")).await.status, 502);
    says(&live, "2").await;

    let hang = Reply::of(live.client.request(Method::POST, "/hang").body("x"));
    let waiting = async {
        tokio::time::sleep(std::time::Duration::from_millis(500)).await;
        says(&live, "1").await;
    };
    assert_eq!(tokio::join!(hang, waiting).0.status, 502);
    assert_has(
        &site.newest_past(&[]).await["reason"],
        "For 3 seconds, the server did not answer `/`.",
    );

    workspace.write("fault", "loops").await.ok();
    assert_has(
        &site.promote(false, "rolled_back").await["reason"],
        "The server exited with status 3.",
    );
    says(&live, "1").await;
    assert_has(workspace.client.items("/audit").await, "site, release 3");
}

#[tokio::test]
async fn a_release_that_is_still_draining_is_seated_again_and_never_run_twice() {
    let (_server, site, live) = live_site(&[], "").await;
    let (port, _stream) = (
        live.get("/port").await.text(),
        live.client.request(Method::GET, "/stream").send().await.unwrap(),
    );
    site.promote(false, "live").await;
    assert_ne!(live.get("/port").await.text(), port);
    site.post("/roll-back", json!({})).await.ok();
    assert_eq!(live.get("/port").await.text(), port);
}

#[tokio::test]
async fn an_outage_that_stops_every_release_costs_none_of_them() {
    let (server, site, live) = live_site(&[], "answer_seconds = 1\nstart_seconds = 5").await;
    site.workspace.write("version", "2").await.ok();
    site.promote(false, "live").await;
    let folders = server.files_of(&site.workspace).with_file_name("releases").read_dir().unwrap();
    let signs: Vec<_> = folders.map(|folder| folder.unwrap().path().join("files/outage")).collect();
    signs.iter().for_each(|sign| std::fs::write(sign, "").unwrap());
    eventually("live fails", async || {
        (site.state().await["live"]["state"] == "failed").then_some(())
    })
    .await;
    assert_has(
        site.post("/roll-back", json!({})).await.error(502, "not_serving"),
        "Release 1 would not start",
    );
    assert_eq!(site.statuses().await, ["live", "replaced"]);
    signs.iter().for_each(|sign| std::fs::remove_file(sign).unwrap());
    says(&live, "2").await;
}

#[tokio::test]
async fn a_browsers_report_rolls_back_only_the_release_that_it_saw() {
    let (_server, site, live) = live_site(&[], "").await;
    site.workspace.write("version", "2").await.ok();
    let report =
        json!({"release_id": site.promote(false, "live").await["id"], "boot_failure": "It threw."});
    assert_eq!(site.post("/roll-back", report.clone()).await.json()["number"], 1);
    site.post("/roll-back", report).await.error(409, "not_live");
    assert_eq!(
        site.post("/roll-back", json!({"boot_failure": "Again."})).await.json()["number"],
        1
    );
    says(&live, "1").await;
    assert!(site.post("/roll-back", json!({})).await.json().is_null());
    assert_has(live.get("/").await.text(), "No release is live");
}

#[tokio::test]
async fn an_idle_role_stops_and_thinning_keeps_what_it_needs_to_come_back() {
    let settings =
        [("CHOIR_SANDBOX_IDLE_SECONDS", "1".into()), ("CHOIR_HISTORY_BUDGET", "1M".into())];
    let (server, site, live) = live_site(&settings, "[verifiers.tests]\ncommand = 'true'").await;
    let workspace = &site.workspace;
    workspace.run(json!({"command": "echo -n 2 > version"})).await;
    let good = workspace.get("/verification").await.json()["last_good"]["id"].take();
    for _ in 0..3 {
        workspace.sh("head -c 2M /dev/urandom > big; echo -n 3 > version").await;
        workspace.checkpoint().await;
    }
    assert_ne!(workspace.post("/history/thin", json!({})).await.json()["thinned"], 0);
    eventually("live stops", async || {
        (site.state().await["live"]["state"] == "stopped").then_some(())
    })
    .await;
    eventually("nothing runs", async || server.descendants().is_empty().then_some(())).await;
    std::fs::remove_dir_all(server.files_of(workspace).with_file_name("releases")).unwrap();
    says(&live, "1").await;
    workspace.restore(good.as_str().unwrap()).await;
    assert_eq!(workspace.read("version").await, "2");
}

#[tokio::test]
async fn a_folder_is_served_without_its_hidden_files_and_with_an_apps_own_routes() {
    let (_server, workspace) = workspace().await;
    workspace.sh("echo page > index.html; echo secret > .env; echo \"frontends.site.folder = '.'\" > choir.toml").await;
    workspace.checkpoint().await;
    let dev = workspace.frontend("site").visit("dev").await.with("sec-fetch-mode", "navigate");
    assert!(dev.get("/ports/north").await.ok().text().ends_with("</script>page\n"));
    for path in ["/.env", "/%2eenv", "/missing.js"] {
        assert_eq!(dev.get(path).await.status, 404, "{path}");
    }
}
