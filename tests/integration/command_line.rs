//! `choir run`, `exec`, `history` and `undo`, against a running server.

use std::process::{Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use crate::support::*;

fn choir(workspace: &Workspace, arguments: &[&str]) -> Command {
    let token =
        workspace.client.headers["authorization"].to_str().unwrap().trim_start_matches("Bearer ");
    let mut command = Command::new(env!("CARGO_BIN_EXE_choir"));
    command
        .args(arguments)
        .envs([("CHOIR_URL", workspace.client.origin.as_str()), ("CHOIR_TOKEN", token)]);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

/// Checks the status, and returns both outputs.
#[track_caller]
fn ended(output: std::io::Result<Output>, status: i32) -> (String, String) {
    let output = output.unwrap();
    assert_eq!(output.status.code(), Some(status), "{}", text_of(&output));
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap()).into()
}

#[tokio::test]
async fn a_run_whose_server_stops_exits_as_interrupted() {
    let (mut server, workspace) = workspace().await;
    let running = choir(&workspace, &["run", "$ touch begun; sleep 600"]).spawn().unwrap();
    workspace.wait_for_file("begun").await;
    server.signal(Signal::TERM);
    eventually("it exits", async || server.has_ended().then_some(())).await;
    // Its last event can go unsent, and then the next start tells it.
    server.serve();
    assert_has(ended(running.wait_with_output().await, 3).1, "Interrupted · ");
}

#[tokio::test]
async fn a_run_streams_and_can_be_listed_and_undone() {
    let replies =
        json!([shell("echo made > a.txt; echo done"), {"text": "It is \u{1b}]0;title\u{7}made."}]);
    let (_server, workspace, _model) = agent("openai", replies).await;
    let (said, account) = ended(choir(&workspace, &["run", "Make a file"]).output().await, 0);
    assert_eq!(said, "done\nIt is made.\n");
    for part in ["• execute echo made > a.txt", "added a.txt", "Succeeded · 1 file"] {
        assert_has(&account, part);
    }
    workspace.write("b.txt", "mine").await.ok();
    assert_has(ended(choir(&workspace, &["undo"]).output().await, 125).1, "add --yes");
    let listed = ended(choir(&workspace, &["history"]).output().await, 0).0;
    let turn = listed.lines().nth(1).unwrap();
    assert_has(turn, "1 file  Turn 1: Make a file");
    assert_eq!(
        ended(choir(&workspace, &["undo", &turn[..8], "--dry-run"]).output().await, 0).0,
        "  deleted a.txt\n"
    );
    assert!(workspace.has("a.txt").await);
    ended(choir(&workspace, &["undo", &turn[..8]]).output().await, 0);
    assert_eq!(workspace.sh("ls").await, "b.txt\n");
    ended(choir(&workspace, &["undo"]).output().await, 0);
    assert_eq!(workspace.sh("ls").await, "a.txt\nb.txt\n");
    let newest = ended(choir(&workspace, &["history", "--json", "-n1"]).output().await, 0).0;
    assert_eq!(newest.parse::<Value>().unwrap(), workspace.items("/checkpoints").await[0]);
}

#[tokio::test]
async fn the_exit_status_is_the_runs_even_across_a_restart() {
    let (mut server, workspace) = workspace().await;
    let events = ended(choir(&workspace, &["run", "--json", "$ exit 7"]).output().await, 1).0;
    assert_eq!(
        events.lines().last().unwrap().parse::<Value>().unwrap()["event"]["run"]["status"],
        "failed"
    );

    let running = choir(&workspace, &["run", "$ touch one; sleep 600"]).spawn().unwrap();
    workspace.wait_for_file("one").await;
    kill_process(Pid::from_raw(running.id().unwrap() as i32).unwrap(), Signal::INT).unwrap();
    assert_has(ended(running.wait_with_output().await, 130).1, "Cancelled · 1 file");

    let running = choir(&workspace, &["run", "$ echo once; sleep 0.5; touch two; sleep 600"])
        .spawn()
        .unwrap();
    workspace.wait_for_file("two").await;
    server.crash_and_restart();
    assert_eq!(ended(running.wait_with_output().await, 3).0, "once\n");
}

#[tokio::test]
async fn exec_passes_arguments_output_and_status_through() {
    let (_server, workspace) = workspace().await;
    assert_eq!(
        ended(
            choir(&workspace, &["exec", "printf", "%s|", "a b", "$HOME", "--json"]).output().await,
            0
        )
        .0,
        "a b|$HOME|--json|"
    );
    assert_eq!(
        ended(choir(&workspace, &["exec", "echo out; echo err >&2; exit 9"]).output().await, 9),
        ("out\n".into(), "err\n".into())
    );
    assert_has(
        ended(choir(&workspace, &["exec", "--timeout=1", "sleep 600"]).output().await, 124).1,
        "Raise --timeout",
    );
}

#[tokio::test]
async fn exec_streams_exact_bytes_both_ways() {
    let (_server, workspace) = workspace().await;
    let start = |words: &[&str]| choir(&workspace, words).stdin(Stdio::piped()).spawn().unwrap();
    let mut cat = start(&["exec", "cat"]);
    let (mut input, mut first) = (cat.stdin.take().unwrap(), [0; 2]);
    input.write_all(b"\xff\0").await.unwrap();
    cat.stdout.as_mut().unwrap().read_exact(&mut first).await.unwrap();
    let many: Vec<u8> = (0..6_000_000_u32).map(|n| (n % 251) as u8).collect();
    let send = async {
        input.write_all(&many).await.unwrap();
        drop(input);
    };
    let output = tokio::join!(cat.wait_with_output(), send).0.unwrap();
    assert!(first == *b"\xff\0" && output.status.success() && output.stdout == many);

    // Their input stays open.
    for (words, said) in
        [(["exec", "-n", "wc -c"], "0\n"), (["exec", "--json", "echo a"], r#""stdout":"a\n""#)]
    {
        let mut child = start(&words);
        let _input = child.stdin.take();
        assert_has(ended(child.wait_with_output().await, 0).0, said);
    }
    assert_has(ended(choir(&workspace, &["exec", " "]).output().await, 125).1, "is empty");
}

#[tokio::test]
async fn a_lost_client_ends_its_command_and_its_input_does_not_look_whole() {
    let (_server, workspace) = workspace().await;
    let mut command = choir(&workspace, &["exec", "echo $$ > pid; cat; touch whole"]);
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let _input = child.stdin.take();
    workspace.wait_for_file("pid").await;
    child.kill().await.unwrap();
    workspace.sh("while kill -0 $(cat pid); do sleep 0.1; done; [ ! -e whole ]").await;
}

#[tokio::test]
async fn each_mistake_names_the_next_step() {
    let (mut server, workspace) = workspace().await;
    for (variable, value, part) in [
        ("CHOIR_TOKEN", "", "Set CHOIR_TOKEN"),
        ("CHOIR_TOKEN", "old", "still valid"),
        ("CHOIR_WORKSPACE", "Typo", "Project"),
    ] {
        assert_has(
            ended(choir(&workspace, &["history"]).env(variable, value).output().await, 125).1,
            part,
        );
    }
    assert_has(
        ended(choir(&workspace, &["undo", "ffffffff"]).output().await, 125).1,
        "`choir history` lists them",
    );
    assert_has(ended(choir(&workspace, &["run", "No model"]).output().await, 125).1, "model");
    workspace.client.workspace().await;
    assert_has(
        ended(choir(&workspace, &["exec", "true"]).output().await, 125).1,
        "Say which workspace",
    );
    ended(choir(&workspace, &["exec", "-w", &workspace.id, "true"]).output().await, 0);
    assert_has(
        ended(choir(&workspace, &["completions", "bash"]).output().await, 0).0,
        "--workspace",
    );

    server.stop(Signal::TERM);
    assert_has(ended(choir(&workspace, &["history"]).output().await, 125).1, "cannot be reached");
    server.settings.push(("CHOIR_TOKEN".into(), "for the command line".into()));
    server.serve();
}

#[tokio::test]
async fn bisect_names_the_change_and_the_way_to_undo_it() {
    let (_server, workspace) = workspace().await;
    workspace.change("echo 'all fine' > notes").await;
    let culprit = workspace.change("echo broken > notes").await;
    let bisect = ["bisect", "grep", "all fine", "notes"];
    let (said, account) = ended(choir(&workspace, &bisect).output().await, 0);
    assert_has(said, "-all fine\n+broken\n");
    assert_has(account, &format!("`choir undo {culprit}` undoes it."));
    ended(choir(&workspace, &["undo", &culprit, "--yes"]).output().await, 0);
    assert_has(ended(choir(&workspace, &bisect).output().await, 1).0, "It passes on today’s files");
}
