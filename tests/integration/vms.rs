//! What is particular to the VM tier. The conformance suite has the rest.

use std::fs;
use std::os::unix::fs::MetadataExt;

use rustix::process::Signal;

use crate::support::*;

fn qemu_of(server: &Server) -> Option<i32> {
    server.descendants().into_iter().find(|pid| {
        fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name.starts_with("qemu"))
    })
}

#[tokio::test]
async fn a_workspace_moves_into_a_confined_machine_with_its_own_kernel_and_an_agent_works_there() {
    let model = ModelServer::start(json!([shell("echo agent >> kept"), {"text": "Done."}])).await;
    let mut server = Server::start(&with_guest(
        &[
            model.settings("openai"),
            vec![
                ("CHOIR_SANDBOX_MEMORY", "512M".into()),
                ("CHOIR_SANDBOX_DISK", "32M".into()),
                ("CHOIR_SANDBOX_CPU_PERCENT", "100".into()),
            ],
        ]
        .concat(),
    ));
    let workspace = server.user("first").workspace().await;
    assert_eq!(
        workspace.client.get("/isolation").await.json()["tiers"],
        json!(["bubblewrap", "vm"])
    );
    let boot = "cat /proc/sys/kernel/random/boot_id";
    let on_the_host = workspace.sh(&format!("echo before > kept; {boot}")).await;

    assert_eq!(
        workspace.client.put(&workspace.route("/tier"), json!({"tier": "vm"})).await.json()["tier"],
        "vm"
    );
    assert_ne!(workspace.sh(boot).await, on_the_host);
    assert_eq!(workspace.sh("nproc").await, "1\n");
    let memory: u64 =
        workspace.sh("awk '/MemTotal/ { print $2 }' /proc/meminfo").await.trim().parse().unwrap();
    assert!((512 << 10..768 << 10).contains(&memory), "{memory}");
    // By vendor and device: virtiofs is there, and neither of virtio's network cards, nor QEMU's usual one.
    let devices = workspace.sh("cut -f2 /proc/bus/pci/devices").await;
    assert!(
        devices.contains("1af4105a")
            && !devices.contains("1af41000")
            && !devices.contains("1af41041")
            && !devices.contains("808610d3"),
        "{devices}"
    );
    let run = workspace.run(json!({"prompt": "Add a line."})).await;
    assert_eq!(run.get("/receipt").await["isolation"]["tier"], "vm");
    assert_eq!(
        fs::read_to_string(server.files_of(&workspace).join("kept")).unwrap(),
        "before\nagent\n"
    );

    let qemu = format!("/proc/{}", qemu_of(&server).unwrap());
    assert_ne!(fs::metadata(&qemu).unwrap().uid(), 0);
    assert_ne!(
        fs::read_link(format!("{qemu}/ns/net")).unwrap(),
        fs::read_link("/proc/self/ns/net").unwrap()
    );
    assert_has(fs::read_to_string(format!("{qemu}/status")).unwrap(), "CapEff:\t0000000000000000");
    // From the host, as a guest whose own guard was gone could.
    let filler = server.files_of(&workspace).join("filler");
    rustix::fs::fallocate(
        fs::File::create(&filler).unwrap(),
        rustix::fs::FallocateFlags::empty(),
        0,
        400 << 20,
    )
    .unwrap();
    eventually("the host stops it", async || {
        server.log().contains("far past its disk limit").then_some(())
    })
    .await;
    fs::remove_file(filler).unwrap();

    workspace.write("saved", "durable").await.ok();
    let started = server.descendants();
    server.stop(Signal::KILL);
    let is_gone = |pid: &i32| {
        fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty()
    };
    eventually("the machine has gone with its server", async || {
        started.iter().all(is_gone).then_some(())
    })
    .await;
    assert_eq!(fs::read_to_string(server.files_of(&workspace).join("saved")).unwrap(), "durable");
}

#[tokio::test]
async fn a_required_tier_holds_for_old_workspaces_and_nothing_falls_back_without_a_guest() {
    let (mut server, workspace) = workspace().await;
    workspace.write("a", "text").await.ok();
    let choose = async |tier: &str| {
        workspace.client.put(&workspace.route("/tier"), json!({"tier": tier})).await
    };
    assert_has(&choose("vm").await.error(400, "invalid_request")["message"], "not offered");

    server.settings.push(("CHOIR_TIERS".into(), "vm".into()));
    server.crash_and_restart();
    assert_has(
        &workspace.get("/files/a").await.error(503, "sandbox_unavailable")["message"],
        "choir vm prepare",
    );
    assert_has(&choose("bubblewrap").await.error(400, "invalid_request")["message"], "Choose vm");
    workspace
        .client
        .post("/workspaces", json!({"name": "Lower", "tier": "bubblewrap"}))
        .await
        .error(400, "invalid_request");
    assert_has(server.cli_error(&["doctor"]), "choir vm prepare");
    let strict = workspace.client.workspace().await;

    server.settings.push(("CHOIR_TIERS".into(), "bubblewrap".into()));
    server.crash_and_restart();
    assert_eq!(workspace.read("a").await, "text");
    assert_has(
        &strict.get("/list?path=").await.error(503, "sandbox_unavailable")["message"],
        "does not allow",
    );
    strict.client.put(&strict.route("/tier"), json!({"tier": "bubblewrap"})).await.ok();
    strict.sh("true").await;
}

#[tokio::test]
async fn doctor_boots_one_for_a_user_who_is_not_root() {
    let mut server =
        Server::unprivileged(&[("CHOIR_ISOLATION", "vm".into()), ("CHOIR_VM_KVM", "off".into())]);
    let (prepared, guest) = (with_guest(&[]).remove(0).1, server.path("guest"));
    assert!(
        std::process::Command::new("cp")
            .args(["-r", &prepared])
            .arg(&guest)
            .status()
            .unwrap()
            .success()
    );
    server.settings.push(("CHOIR_VM_GUEST".into(), guest.display().to_string()));
    let output = server.command(&["doctor"]).output().unwrap();
    assert!(output.status.success(), "{}", text_of(&output));
    assert_has(text_of(&output), "on the vm tier, under emulation");
}
