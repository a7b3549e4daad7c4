//! Running a command through the API.

use crate::support::*;

#[tokio::test]
async fn arguments_stay_text_in_both_modes() {
    let (_server, workspace) = workspace().await;
    let awkward = "$(touch pwned); `x` 'a' \"b\" *";
    for request in [
        json!({"command": "printf", "args": ["%s", awkward]}),
        json!({"command": "printf %s \"$1\"", "args": [awkward], "mode": "shell"}),
    ] {
        assert_eq!(workspace.post("/exec", request).await.json()["stdout"], awkward);
    }
    assert_eq!(workspace.sh("ls").await, "");
}

#[tokio::test]
async fn a_reply_has_both_outputs_and_the_exit_code() {
    let (_server, workspace) = workspace().await;
    workspace.sh("mkdir sub").await;
    let request =
        json!({"command": "pwd; printf 'a\\xffb' >&2; exit 3", "mode": "shell", "cwd": "sub"});
    assert_eq!(
        workspace.post("/exec", request).await.json(),
        json!({"exit_code": 3, "stdout": "/workspace/sub\n", "stderr": "a\u{fffd}b", "timed_out": false, "truncated": false})
    );
    let missing = workspace.post("/exec", json!({"command": "ls -l"})).await.json();
    assert_eq!(missing["exit_code"], 127);
    assert_has(&missing["stderr"], "use mode");
    workspace
        .post("/exec", json!({"command": "ls", "cwd": "../etc"}))
        .await
        .error(400, "outside_workspace");
    workspace.post("/exec", json!({"command": "a\0b"})).await.error(400, "invalid_request");
}

#[tokio::test]
async fn a_timeout_ends_the_command_and_what_it_started() {
    let (_server, workspace) = workspace().await;
    let request = json!({"command": "setsid sleep 601 & echo began; sleep 602", "mode": "shell", "timeout_ms": 1000});
    let reply = workspace.post("/exec", request).await.json();
    assert_eq!((&reply["timed_out"], &reply["stdout"]), (&json!(true), &json!("began\n")));
    assert!(!workspace.sh("cat /proc/*/comm").await.contains("sleep"));
}

#[tokio::test]
async fn a_background_process_outlives_its_command_without_holding_it_up() {
    let (_server, workspace) = workspace().await;
    assert_eq!(
        workspace
            .sh("(until [ -e go ]; do sleep 0.05; done; echo late; touch went) & echo done")
            .await,
        "done\n"
    );
    workspace.sh("touch go").await;
    workspace.wait_for_file("went").await;
}

#[tokio::test]
async fn output_past_the_limit_is_dropped_and_flagged() {
    let (_server, workspace) = workspace().await;
    let reply = workspace.try_sh("yes | head -c 9000000").await;
    assert_eq!(
        (reply["stdout"].as_str().unwrap().len(), &reply["truncated"]),
        (4 << 20, &json!(true))
    );
}

#[tokio::test]
async fn more_requests_than_the_pipe_has_streams_all_get_their_own_answer() {
    let (_server, workspace) = workspace().await;
    let ask = async |number: usize| {
        let reply = workspace
            .post("/exec", json!({"command": "echo", "args": [number.to_string()]}))
            .await
            .json();
        assert_eq!(reply["stdout"], format!("{number}\n"));
    };
    futures::future::join_all((0..600).map(ask)).await;
}
