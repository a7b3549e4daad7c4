//! Stop and Destroy, beside other work.

use crate::support::*;

#[tokio::test]
async fn stop_and_destroy_do_not_wait_behind_a_clone() {
    let server = Server::start(&[]);
    let admin = server.admin("admin").await.0;
    // It accepts, and never answers.
    let host = tokio::net::TcpListener::bind("127.0.0.2:0").await.unwrap();
    let request = json!({"name": "Slow", "clone_url": format!("http://{}/a.git", host.local_addr().unwrap())});
    for (method, rest) in [(Method::POST, "/sandbox/stop"), (Method::DELETE, "")] {
        let interrupt = async {
            let held = host.accept().await.unwrap();
            let id = column(&admin.items("/workspaces").await, "id").remove(0);
            admin.send(method, &format!("/workspaces/{id}{rest}"), "{}").await.ok();
            held
        };
        let (clone, _held) = tokio::join!(admin.post("/workspaces", request.clone()), interrupt);
        clone.error(409, "stopped");
        assert_eq!(admin.items("/workspaces").await, json!([]));
    }
}

#[tokio::test]
async fn nor_behind_a_sandbox_that_no_longer_answers() {
    let (server, workspace) = workspace().await;
    for (method, rest) in [(Method::POST, "/sandbox/stop"), (Method::DELETE, "")] {
        let run = workspace.start(json!({"command": "echo began; sleep 600"})).await;
        run.wait_for("tool_output").await;
        for pid in server.descendants().into_iter().filter_map(rustix::process::Pid::from_raw) {
            let _ = rustix::process::kill_process(pid, rustix::process::Signal::STOP);
        }
        workspace.client.send(method, &workspace.route(rest), "{}").await.ok();
        eventually("its processes have ended", async || {
            server.descendants().is_empty().then_some(())
        })
        .await;
    }
}

#[tokio::test]
async fn a_save_goes_through_while_its_sandbox_is_being_stopped() {
    let (_server, workspace) = workspace().await;
    let stops = async {
        for pause in 0..25 {
            tokio::time::sleep(std::time::Duration::from_millis(40 + pause * 3)).await;
            workspace.post("/sandbox/stop", json!({})).await.ok();
        }
    };
    let saves = async {
        for number in 0.. {
            workspace.write("notes", number.to_string().repeat(20_000)).await.ok();
        }
    };
    tokio::select!(() = stops => {}, () = saves => {});
    assert!(workspace.has("notes").await);
}
