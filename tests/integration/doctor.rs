//! `choir doctor`, and host mode.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

/// Each check by its name.
fn diagnose(server: &Server, should_pass: bool) -> Value {
    let output = server.command(&["doctor", "--json"]).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (output.status.success(), &report["ok"]),
        (should_pass, &json!(should_pass)),
        "{}",
        text_of(&output)
    );
    report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|check| (check["name"].as_str().unwrap(), check.clone()))
        .collect()
}

#[test]
fn a_working_machine_passes_every_check_beside_a_running_server() {
    let checks = diagnose(&Server::start(&[]), true);
    for name in ["sandbox", "exec", "isolation", "brain", "gate", "scanner", "data", "origin"] {
        assert_eq!(checks[name]["status"], "ok", "{name}");
    }
    let limits =
        diagnose(&Server::stopped(&[("CHOIR_CGROUPS", "off".into())]), true)["limits"].take();
    assert_eq!(limits["status"], "warning");
    assert_has(&limits["detail"], "(not enforced)");
}

#[test]
fn a_blocked_bubblewrap_gets_its_cause_and_its_cure() {
    for (last_words, cure) in [
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", "apparmor_parser"),
        ("Can't mount proc on /newroot/proc: Operation not permitted", "systempaths=unconfined"),
    ] {
        let mut server = Server::stopped(&[]);
        let blocked = server.path("bwrap");
        std::fs::write(&blocked, format!("#!/bin/sh\necho \"bwrap: {last_words}\" >&2; exit 1\n"))
            .unwrap();
        std::fs::set_permissions(&blocked, std::fs::Permissions::from_mode(0o755)).unwrap();
        server.settings.push(("CHOIR_BUBBLEWRAP".into(), blocked.display().to_string()));
        let checks = diagnose(&server, false);
        assert_eq!(
            (&checks["sandbox"]["detail"], &checks["exec"]["status"]),
            (&json!(format!("bwrap: {last_words}.")), &json!("skipped"))
        );
        assert_has(&checks["sandbox"]["cure"], cure);
    }
}

#[test]
fn a_wrong_setting_origin_or_data_folder_is_named() {
    for (variable, value, check, cure) in [
        ("CHOIR_ISOLATION", "auto", "settings", "bubblewrap, vm, sprites or host"),
        ("CHOIR_PUBLIC_URL", "http://box.example", "origin", "ssh -L"),
        ("WEBAUTHN_RP_ID", "other.example", "origin", "must be that name"),
        ("CHOIR_FREE_SPACE_FLOOR", "9000T", "data", "Free some space"),
    ] {
        let failed = diagnose(&Server::stopped(&[(variable, value.into())]), false)[check].take();
        assert_eq!(failed["status"], "failed");
        assert_has(failed, cure);
    }
}

#[tokio::test]
async fn host_mode_is_only_ever_chosen_and_always_says_what_it_is() {
    let settings =
        [("CHOIR_ISOLATION", "host".into()), ("CHOIR_BUBBLEWRAP", "/nowhere/bwrap".into())];
    if rustix::process::geteuid().is_root() {
        assert_has(
            Server::stopped(&settings).cli_error(&["serve", "--listen", "127.0.0.1:0"]),
            "every command as root",
        );
    }
    let model =
        ModelServer::start(json!([shell("touch made"), shell("cat ~/.netrc"), {"text": "Done."}]))
            .await;
    let mut server = Server::unprivileged(&[&settings[..], &model.settings("openai")].concat());
    server.serve();
    let workspace = server.user("first").workspace().await;
    std::fs::write(server.path("outside"), "host file").unwrap();
    assert_eq!(
        workspace.sh(&format!("cat {}", server.path("outside").display())).await,
        "host file"
    );
    assert!(!workspace.sh("env").await.contains(MODEL_KEY));
    assert_has(workspace.client.page("/").await.text(), "Host mode: there is no sandbox");
    assert_has(&diagnose(&server, false)["isolation"]["detail"], "nothing is confined");

    let receipt = workspace.run(json!({"prompt": "Work"})).await.get("/receipt").await;
    assert_eq!(
        (&receipt["isolation"]["confined"], column(&receipt["files"], "path")),
        (&json!(false), vec!["made".into()])
    );
    assert_eq!(column(&receipt["denied"], "subject"), ["cat ~/.netrc"]);
    let orphan = workspace.sh("setsid sleep 60 > /dev/null 2>&1 & echo $!").await;
    assert_eq!(
        column(&workspace.get("/sandbox").await.json()["usage"]["processes"], "command"),
        ["sleep 60"]
    );
    server.stop(rustix::process::Signal::KILL);
    let command = format!("/proc/{}/cmdline", orphan.trim());
    eventually("it ends with the server", async || {
        std::fs::read(&command).unwrap_or_default().is_empty().then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_wrong_key_for_mail_or_chat_shows_before_a_message_is_due() {
    let outside = Outside::start();
    let mut server = Server::stopped(&outside.services());
    let statuses =
        |checks: Value| ["mail", "telegram", "whatsapp"].map(|name| checks[name]["status"].clone());
    assert_eq!(statuses(diagnose(&server, true)), ["ok"; 3]);
    let keys = ["CHOIR_RESEND_KEY", "CHOIR_TELEGRAM_TOKEN", "CHOIR_WHATSAPP_TOKEN"];
    server.settings.extend(keys.map(|name| (name.into(), "1:wrong".into())));
    assert_eq!(statuses(diagnose(&server, false)), ["failed"; 3]);
    assert!(outside.sent("email").await.is_empty());

    let by_smtp = |url: &str| {
        Server::stopped(&[
            ("CHOIR_MAIL_FROM", "choir@example.com".into()),
            ("CHOIR_SMTP_URL", url.into()),
        ])
    };
    assert_eq!(diagnose(&by_smtp(&outside.smtp_url), true)["mail"]["status"], "ok");
    // The stand-in takes no login.
    let with_login = outside.smtp_url.replace("://", "://user:wrong@");
    assert_eq!(diagnose(&by_smtp(&with_login), false)["mail"]["status"], "failed");
}
