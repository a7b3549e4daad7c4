//! What a probe has, what it cannot do, and what it leaves. A bisection's first probe is of today's files.

use rustix::process::Signal;

use crate::support::*;

async fn in_a_probe(workspace: &Workspace, line: &str) -> String {
    let found = workspace.bisect(&format!("set -e; {line}")).await;
    assert_eq!(found["verdict"], "passes", "{found}");
    found["today"]["log"].as_str().unwrap().into()
}

async fn as_root_and_not() -> [(Server, Workspace); 2] {
    let mut other = Server::unprivileged(&[]);
    other.serve();
    let theirs = other.user("first").workspace().await;
    [workspace().await, (other, theirs)]
}

fn scratch_folders(server: &Server) -> Vec<String> {
    let all = std::fs::read_dir(server.path("data/workspaces")).unwrap();
    let names = all.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.ends_with(".probes")).collect()
}

#[tokio::test]
async fn a_probe_has_the_caches_and_cannot_touch_the_workspace_or_the_next_probe() {
    for (_server, workspace) in as_root_and_not().await {
        workspace
            .change(
                "mkdir -p src node_modules/dep; echo 1 > src/a; echo cached > node_modules/dep/x",
            )
            .await;
        let (before, history) = (workspace.state().await, workspace.items("/checkpoints").await);
        // The second of its probes would fail if it saw what the first did.
        let wreck = "cat src/a node_modules/dep/x; test ! -e ~/mark; touch ~/mark; echo 2 >> src/a
            rm -r node_modules; python3 -c 'import os; os.rename(\"src\", \"lib\")'; cat lib/a";
        assert_eq!(in_a_probe(&workspace, wreck).await, "1\ncached\n1\n2");
        assert_eq!(
            (workspace.state().await, workspace.items("/checkpoints").await),
            (before, history)
        );
        workspace.sh("test ! -e ~/mark").await;
    }
}

#[tokio::test]
async fn a_probe_has_no_secrets_or_logins_and_asks_nothing() {
    let outside = Outside::start();
    let server = Server::start(&outside.as_proxy());
    let workspace = server.admin("first").await.0.workspace().await;
    workspace.set_rules(json!({"allowed_hosts": ["one.example"]})).await;
    workspace
        .client
        .put(&workspace.route("/variables/COLOUR"), json!({"value": "teal"}))
        .await
        .ok();
    let secret = json!({"value": "sk-very-secret", "hosts": ["one.example"]});
    workspace.client.put(&workspace.route("/secrets/KEY"), secret).await.ok();
    let ask = "curl -fs -H \"Authorization: $KEY\" https://one.example/hello > /dev/null";
    workspace.change(&format!("{ask}; touch a; echo password > ~/.netrc")).await;
    let look =
        format!("{ask}; echo $COLOUR; test ! -e ~/.netrc; ! curl -fs https://two.example/hello");
    let log = in_a_probe(&workspace, &look).await;
    assert_has(log, "teal\nchoir: two.example");
    let mut logins = column(&outside.requests().await, "headers/authorization");
    logins.retain(|login| !login.is_empty());
    assert!(logins[0] == "sk-very-secret" && logins.len() > 1, "{logins:?}");
    assert!(logins[1..].iter().all(|login| login.starts_with("choir-placeholder")), "{logins:?}");
    assert_eq!(workspace.client.items("/approvals").await, json!([]));
}

#[tokio::test]
async fn make_rebuilds_what_differs_and_only_that() {
    let (_server, workspace) = workspace().await;
    let makefile = "all: out/slow out/value\nout/slow: slow\n\ttest ! -e $@; cp $< $@\nout/value: value\n\tcp $< $@\n";
    workspace.write("Makefile", makefile).await.ok();
    workspace.change("echo out > .choirignore; mkdir out; echo 1 > slow; echo good > value").await;
    let culprit = workspace.change("echo evil > value").await;
    workspace.change("touch later; make").await;
    // With stale output it would never pass, and `slow` cannot be built twice.
    let found = workspace.bisect("make && grep good out/value").await;
    assert_eq!(
        (&found["checkpoint_id"], &found["undo_passes"]),
        (&json!(culprit), &json!(true)),
        "{found}"
    );
}

#[tokio::test]
async fn a_probe_starts_its_own_services_with_their_own_data() {
    let (_server, workspace) = workspace().await;
    let manifest = "[services.notes]\ncommand = 'cd $SERVICE_DATA; echo started >> log; exec python3 -m http.server 7311'\nport = 7311";
    workspace.apply(manifest).await;
    workspace.sh("until curl -fs localhost:7311/log; do sleep 0.1; done").await;
    assert_eq!(in_a_probe(&workspace, "curl -fs localhost:7311/log").await, "started");
    assert_eq!(workspace.sh("curl -fs localhost:7311/log").await, "started\n");
}

#[tokio::test]
async fn a_kill_during_probes_leaves_no_process_mount_or_folder() {
    for (mut server, workspace) in as_root_and_not().await {
        workspace.change("echo 1 > a").await;
        let request = json!({"command": "setsid sleep 6001 & touch made; sleep 6002"});
        let route = workspace.start_bisection(request).await;
        let read = |pid: &i32, what| {
            std::fs::read_to_string(format!("/proc/{pid}/{what}")).unwrap_or_default()
        };
        let all = eventually("it probes", async || {
            let all = server.descendants();
            (all.iter().filter(|pid| read(pid, "cmdline").starts_with("sleep\x00600")).count() == 2)
                .then_some(all)
        })
        .await;
        assert_eq!(scratch_folders(&server).len(), 1);
        assert!(all.iter().any(|pid| read(pid, "mountinfo").contains(" /workspace ")
            && read(pid, "mountinfo").contains("upperdir")));

        server.stop(Signal::KILL);
        eventually("they end", async || {
            all.iter().all(|pid| read(pid, "cmdline").is_empty()).then_some(())
        })
        .await;
        let mounts = std::fs::read_to_string("/proc/self/mountinfo").unwrap();
        assert!(!mounts.contains(server.folder.path().to_str().unwrap()), "{mounts}");
        server.serve();
        eventually("its folders go", async || scratch_folders(&server).is_empty().then_some(()))
            .await;
        let cut_short = workspace.client.get(&route).await.json();
        assert_eq!(
            [&cut_short["status"], &cut_short["summary"]],
            ["failed", "The server stopped before this was done."]
        );
        assert_eq!(in_a_probe(&workspace, "ls").await, "a");
        server.stop(Signal::TERM);
        assert_eq!(scratch_folders(&server), [""; 0]);
    }
}

#[tokio::test]
async fn a_destroyed_workspace_takes_its_probes_with_it() {
    let (server, workspace) = workspace().await;
    workspace.change("echo 1 > a").await;
    workspace.start_bisection(json!({"command": "sleep 600"})).await;
    eventually("it has a base", async || scratch_folders(&server).pop()).await;
    workspace.delete("").await.ok();
    let is_clean = async || {
        (scratch_folders(&server).is_empty() && server.descendants().is_empty()).then_some(())
    };
    eventually("all of it is gone", is_clean).await;
}

#[tokio::test]
async fn a_program_that_history_holds_is_built_again() {
    let (_server, workspace) = workspace().await;
    workspace.change("echo 'int main() { return 0; }' > app.c; make app").await;
    let culprit = workspace.change("sed -i s/0/1/ app.c").await;
    workspace.change("make app").await;
    assert_eq!(workspace.bisect("make app && ./app").await["checkpoint_id"], culprit);
}
