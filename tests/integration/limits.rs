//! Every workload here ends by itself, whether or not its limit holds.

use crate::support::*;

struct Neighbours {
    server: Server,
    first: Workspace,
    other: Workspace,
}

impl Neighbours {
    async fn under(settings: &[(&str, &str)]) -> Self {
        let server = Server::start(
            &settings.iter().map(|(name, value)| (*name, value.to_string())).collect::<Vec<_>>(),
        );
        let client = server.user("first");
        Self { first: client.workspace().await, other: client.workspace().await, server }
    }

    /// Runs `line` in the first workspace, and has the other answer for as long as that takes.
    async fn strain(&self, line: &str) -> Value {
        let neighbour = async {
            loop {
                assert_eq!(self.other.sh("echo answering").await, "answering\n");
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            }
        };
        let reply = tokio::select! {
            reply = self.first.try_sh(line) => reply,
            never = neighbour => never,
        };
        assert_eq!(self.first.sh("echo recovered | cat").await, "recovered\n");
        reply
    }

    async fn was_told(&self, resource: &str) {
        let audit = format!("/audit?kind=limit&workspace={}", self.first.id);
        eventually("the limit is in the audit log", async || {
            column(&self.first.client.items(&audit).await, "subject")
                .contains(&resource.into())
                .then_some(())
        })
        .await;
    }

    /// Root can always make cgroups, so there this never skips.
    async fn has_cgroups(&self) -> bool {
        let limits = self.first.get("/sandbox").await.json()["limits"].take();
        let has =
            column(&limits, "enforced_by")[..3].iter().all(|means| means.starts_with("cgroup"));
        if !has {
            eprintln!("{limits}");
            skip_unless_root("cgroups");
        }
        has
    }
}

const HOG: &str = "head -c 400M /dev/zero | tail";
const FLOOD: &str =
    "grow() { if (( $1 < 9 )); then grow $(($1 + 1)) & grow $(($1 + 1)) & fi; sleep 30; }; grow 0";

#[tokio::test]
async fn a_memory_hog_is_killed() {
    let pair = Neighbours::under(&[("CHOIR_SANDBOX_MEMORY", "128M")]).await;
    if pair.has_cgroups().await {
        pair.first.sh("head -c 20M /dev/zero | tail > /dev/null").await;
        let reply = pair.strain(HOG).await;
        assert_eq!(reply["exit_code"], 137);
        assert_has(&reply["stderr"], "reached its memory limit of 128 MiB");
        pair.was_told("Memory").await;
    }
}

#[tokio::test]
async fn a_process_flood_is_stopped_under_cgroups_and_under_rlimits() {
    for cgroups in ["auto", "off"] {
        let pair =
            Neighbours::under(&[("CHOIR_SANDBOX_PROCESSES", "64"), ("CHOIR_CGROUPS", cgroups)])
                .await;
        pair.first.sh("for n in $(seq 20); do sleep 0.2 & done; wait; tail -f /dev/null > /dev/null 2>&1 &").await;
        assert_has(&pair.strain(FLOOD).await["stderr"], "reached its limit of 64 processes");
        assert_eq!(
            column(&pair.first.get("/sandbox").await.json()["usage"]["processes"], "command"),
            ["tail -f /dev/null"]
        );
        pair.was_told("Processes").await;
    }
}

#[tokio::test]
async fn a_busy_loop_is_held_to_its_share() {
    let pair = Neighbours::under(&[("CHOIR_SANDBOX_CPU_PERCENT", "5")]).await;
    if pair.has_cgroups().await {
        let reply = pair.strain("while (( SECONDS < 6 )); do :; done").await;
        assert_has(&reply["stderr"], "held to its CPU limit of 5%");
        pair.was_told("CPU").await;
    }
}

#[tokio::test]
async fn a_disk_filler_is_stopped_however_it_writes() {
    let slowly = "for n in $(seq 400); do head -c 1M /dev/zero";
    for filler in [
        "head -c 400M /dev/zero > big".into(),
        format!("{slowly} > ~/part$n; sleep 0.02; done"),
        format!("mkdir -p ~/part; chmod 300 ~/part; {slowly} > ~/part/$n; sleep 0.02; done"),
        format!(
            "mkdir -p ~/part; cd ~/part; for n in $(seq 30); do d=$(printf %0200d 0); mkdir $d; cd $d; done; {slowly} > $n; sleep 0.02; done"
        ),
        format!("exec 3> a 4> b; rm a b; {slowly} >&$((3 + n % 2)); sleep 0.02; done"),
    ] {
        let pair = Neighbours::under(&[("CHOIR_SANDBOX_DISK", "64M")]).await;
        pair.first.write("kept", "mine").await.ok();
        let checkpoint = pair.first.checkpoint().await;
        let reply = pair.strain(&filler).await;
        assert_ne!(reply["exit_code"], 0, "{filler}");
        assert_has(&reply["stderr"], "at its disk limit of 64 MiB");
        pair.was_told("Disk").await;

        pair.first.sh("rm kept").await;
        pair.first.restore(&checkpoint).await;
        assert_eq!(
            pair.first.sh("chmod -fR u+rwx ~/part || true; rm -rf big ~/part*; head -c 9M /dev/zero > fits; cat kept").await,
            "mine"
        );
    }
}

#[tokio::test]
async fn in_a_terminal_a_filler_and_a_flood_are_stopped_and_the_shell_lives_on() {
    let pair =
        Neighbours::under(&[("CHOIR_SANDBOX_DISK", "32M"), ("CHOIR_SANDBOX_PROCESSES", "64")])
            .await;
    let (_, mut shell) = pair.first.terminal().await;
    shell.keys("sleep 600 &\rfor n in $(seq 300); do head -c 1M /dev/zero > part$n; sleep 0.05; done\r").await;
    pair.was_told("Disk").await;
    pair.first.sh("sleep 1; test ! -e part300; rm part*").await;
    assert_eq!(
        column(&pair.first.get("/sandbox").await.json()["usage"]["processes"], "command"),
        ["bash", "sleep 600"]
    );

    shell.keys(format!("({FLOOD})\r")).await;
    pair.was_told("Processes").await;
    eventually("only the shell is left", async || {
        (pair.first.get("/sandbox").await.json()["usage"]["threads"] == 1).then_some(())
    })
    .await;
    shell.keys("expr 40 + 2\r").await;
    shell.until("42\r\n").await;
}

#[tokio::test]
async fn the_disk_limit_holds_for_uploads_and_reserved_space_too() {
    let Neighbours { first, server: _server, .. } =
        Neighbours::under(&[("CHOIR_SANDBOX_DISK", "16M")]).await;
    first.write("one", vec![1; 10 << 20]).await.ok();
    assert_has(
        first.write("two", vec![2; 10 << 20]).await.error(507, "no_space"),
        "disk limit of 16 MiB",
    );
    assert_has(first.sh_error("fallocate -l 1M reserved").await, "not supported");
    first.sh("fallocate --posix -l 1M reserved").await;
}

#[tokio::test]
async fn at_the_free_space_floor_writers_stop_and_restore_works() {
    let pair = Neighbours::under(&[("CHOIR_FREE_SPACE_FLOOR", "9000T")]).await;
    pair.first.write("kept", "mine").await.ok();
    let checkpoint = pair.first.checkpoint().await;
    let reply = pair
        .strain("rm kept; for n in $(seq 300); do head -c 1M /dev/zero > part; sleep 0.1; done")
        .await;
    assert_has(&reply["stderr"], "for the database and restores");
    pair.first.restore(&checkpoint).await;
    assert_eq!(pair.first.sh("cat *").await, "mine");
}

#[tokio::test]
async fn a_command_is_stopped_at_the_output_limit() {
    let pair = Neighbours::under(&[("CHOIR_SANDBOX_OUTPUT", "1M")]).await;
    pair.first.sh("yes | head -c 1M || true").await;
    let reply = pair.strain("yes | head -c 200M; touch finished").await;
    assert_has(&reply["stderr"], "output limit of 1 MiB");
    assert!(!pair.first.has("finished").await);
}

#[tokio::test]
async fn a_sandbox_and_a_run_each_stop_at_their_wall_time() {
    let pair = Neighbours::under(&[("CHOIR_SANDBOX_WALL_SECONDS", "3")]).await;
    let run = pair.first.start(json!({"command": "touch kept; sleep 60"})).await;
    run.ends("interrupted").await;
    assert_has(&run.events("limit_reached").await[0]["message"], "limit of 3 seconds");
    assert_eq!(column(&run.get("/receipt").await["files"], "path"), ["kept"]);

    let pair = Neighbours::under(&[("CHOIR_MAX_RUN_SECONDS", "1")]).await;
    assert_has(
        pair.first
            .start(json!({"command": "setsid sleep 60 & sleep 60"}))
            .await
            .ends("failed")
            .await,
        "time limit of 1 second",
    );
    assert!(!pair.first.sh("cat /proc/*/comm").await.contains("sleep"));
}

#[tokio::test]
async fn every_writable_tmpfs_has_a_size() {
    let pair = Neighbours::under(&[("CHOIR_SANDBOX_MEMORY", "64M")]).await;
    let sizes = pair.first.sh("awk '$3 == \"tmpfs\" && $4 ~ /^rw/ { print $2 }' /proc/mounts | while read -r at; do [ ! -d $at ] || df -k --output=size,target $at | tail -1; done | xargs").await;
    assert_eq!(sizes, "2048 /run 32768 /tmp 8192 /dev/shm\n");
    assert_has(pair.first.sh_error("head -c 40M /dev/zero > /tmp/full").await, "No space left");
    pair.first.sh("rm /tmp/full").await;
}

#[tokio::test]
async fn without_cgroups_memory_is_limited_for_each_process_and_for_all() {
    let mut server = Server::unprivileged(&[
        ("CHOIR_SANDBOX_MEMORY", "128M".into()),
        ("CHOIR_CGROUPS", "off".into()),
    ]);
    server.serve();
    let workspace = server.user("first").workspace().await;
    let limits = workspace.client.get("/isolation").await.json()["limits"].take();
    assert_eq!(
        column(&limits, "enforced_by"),
        ["none", "rlimit", "rlimit", "measured", "measured", "measured"]
    );
    // One allocation, which is refused before any measure could see it.
    assert_has(workspace.sh_error("python3 -c 'b\"a\" * 400_000_000'").await, "MemoryError");
    let hold = |each: u32| {
        format!(
            "for n in 1 2 3 4; do python3 -c 'import time; a = b\"a\" * {each}_000_000; time.sleep(4)' & all+=($!); done; for one in ${{all[@]}}; do wait $one; done"
        )
    };
    workspace.sh(&hold(15)).await;
    assert_has(
        workspace.sh_error(&format!("set -e; {}", hold(60))).await,
        "memory limit of 128 MiB",
    );
    workspace.sh("head -c 20M /dev/zero | tail > /dev/null; mkdir -p ~/a/b; chmod 500 ~/a").await;
    workspace.delete("").await.ok();
    assert_eq!(server.path("data/workspaces").read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn no_cgroup_outlives_its_server() {
    let mut pair = Neighbours::under(&[]).await;
    if pair.has_cgroups().await {
        let left_by = |pid: i32| {
            text_of(
                &std::process::Command::new("find")
                    .args(["/sys/fs/cgroup", "-name", &format!("choir-{pid}-*"), "-prune"])
                    .stderr(std::process::Stdio::null())
                    .output()
                    .unwrap(),
            )
        };
        for signal in [rustix::process::Signal::KILL, rustix::process::Signal::TERM] {
            pair.first.sh("sleep 60 > /dev/null 2>&1 &").await;
            let pid = pair.server.pid();
            assert_ne!(left_by(pid), "");
            pair.server.stop(signal);
            assert!(signal == rustix::process::Signal::KILL || left_by(pid).is_empty());
            pair.server.serve();
            eventually("a later server has swept up", async || {
                left_by(pid)
                    .is_empty()
                    .then_some(())
                    .or_else(|| (pair.server.crash_and_restart(), None).1)
            })
            .await;
        }
    }
}

#[tokio::test]
async fn cancel_ends_processes_that_try_to_hide() {
    let (_server, workspace) = workspace().await;
    workspace.sh("tail -f /dev/null > /dev/null 2>&1 &").await;
    let run = workspace
        .start(json!({"command": "(env -i setsid bash -c 'ulimit -x 0; prlimit --locks=0 --pid $$; touch began; exec sleep 60' &); sleep 60"}))
        .await;
    workspace.wait_for_file("began").await;
    run.post("/cancel").await.ok();
    assert_eq!(
        column(&workspace.get("/sandbox").await.json()["usage"]["processes"], "command"),
        ["tail -f /dev/null"]
    );
}

#[tokio::test]
async fn at_a_users_count_of_sandboxes_an_idle_one_makes_room_and_a_busy_one_does_not() {
    let Neighbours { server, first, other } =
        Neighbours::under(&[("CHOIR_SANDBOXES_PER_USER", "1")]).await;
    first.sh("true").await;
    other.sh("sleep 60 > /dev/null 2>&1 &").await;
    assert_has(
        first.post("/exec", json!({"command": "true"})).await.error(409, "limit_reached"),
        "Stop one",
    );
    server.user("second").workspace().await.sh("true").await;
    other.post("/sandbox/stop", json!({})).await.ok();
    first.sh("true").await;
}

#[test]
fn where_it_cannot_make_cgroups_it_asks_systemd_for_a_group() {
    // It makes the scope as systemd would, and refuses a call that does not ask for delegation.
    const MANAGER: &str = r#"until [ -s home/asked ]; do sleep 0.02; done
        read -r scope pid < <(sed -En 's/.* StartTransientUnit [^ ]+ (choir-[0-9]+.scope) .* PIDs au 1 ([0-9]+) Delegate b true .*/\1 \2/p' home/asked)
        groups=$(awk -F: '$2 ~ /^(cpu|cpu,cpuacct|memory|pids)$/ { print "/sys/fs/cgroup/" $2 $3 }' /proc/self/cgroup)
        for group in ${groups:-/sys/fs/cgroup}; do
            mkdir $group/$scope; chown -R 4321 $group/$scope; echo $pid > $group/$scope/cgroup.procs
        done
        touch home/moved; read -r _
        for group in ${groups:-/sys/fs/cgroup}; do find $group/$scope -depth -type d -delete; done"#;
    if !rustix::process::geteuid().is_root() {
        return skip_unless_root("cgroups");
    }
    let mut server = Server::unprivileged(&[]);
    let limits = |server: &Server| text_of(&server.command(&["doctor"]).output().unwrap());
    let (tools, path) = (server.host_folder("tools"), std::env::var("PATH").unwrap());
    std::os::unix::fs::symlink("/bin/false", tools.join("busctl")).unwrap();
    server.settings.push(("PATH".into(), format!("{}:{path}", tools.display())));
    assert_has(limits(&server), "(not enforced)");

    let client = "rm tools/busctl; printf '#!/bin/sh\\necho \"$@\" > ~/asked; until [ -e ~/moved ]; do sleep 0.02; done' > tools/busctl; chmod +x tools/busctl";
    let bash = |script: &str| {
        let mut bash = std::process::Command::new("timeout");
        bash.args(["90", "bash", "-c", script]).current_dir(&server.folder);
        bash.stdin(std::process::Stdio::piped()).spawn().unwrap()
    };
    bash(client).wait().unwrap();
    let (mut manager, with_group) = (bash(MANAGER), limits(&server));
    manager.wait().unwrap();
    assert!(
        with_group.contains("cgroup") && !with_group.contains("(not enforced)"),
        "{with_group}"
    );
}
