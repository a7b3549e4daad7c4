//! Terminals, their viewers and their flow control.

use crate::support::*;

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into()
}

#[tokio::test]
async fn a_shell_outlives_its_viewer_and_is_redrawn_for_the_next() {
    let (_server, workspace) = workspace().await;
    let (id, mut first) = workspace.terminal().await;
    first.keys("kept=yes; seq 100; echo end-$kept\r").await;
    first.until("end-yes").await;
    drop(first);
    let mut second = Socket::attach(&workspace, &id).await;
    assert_has(text(second.until("end-yes").await), "\n2\r\n3\r\n");
    second.keys("echo still-$kept $PWD; exit 5\r").await;
    second.until("still-yes /workspace").await;
    assert_eq!(second.notice().await, json!({"type": "exit", "exit_code": 5}));
    assert_eq!(workspace.items("/terminals").await, json!([]));
}

#[tokio::test]
async fn bytes_pass_unchanged_and_the_size_follows_the_viewer() {
    let (_server, workspace) = workspace().await;
    let (_, mut socket) = workspace.terminal().await;
    socket.control(json!({"type": "resize", "cols": 132, "rows": 43})).await;
    socket.keys("printf 'A\\xe2'; sleep 0.2; printf '\\x94\\x80B\\xffC\\n'; stty size\r").await;
    assert!(socket.until("43 132").await.ends_with(b"A\xe2\x94\x80B\xffC\r\n43 132"));
}

#[tokio::test]
async fn a_query_is_not_asked_again_of_a_later_viewer() {
    let (_server, workspace) = workspace().await;
    let (id, mut first) = workspace.terminal().await;
    first.keys("printf '\\e[6n'; read -rsd R; echo answered-$?\r").await;
    first.until("\x1b[6n").await;
    first.keys("\x1b[1;1R").await;
    first.until("answered-0").await;
    assert!(
        !text(Socket::attach(&workspace, &id).await.until("answered-0").await).contains("\x1b[6n")
    );
}

#[tokio::test]
async fn a_viewer_that_reads_gets_every_byte_and_ctrl_c_ends_a_flood() {
    let (_server, workspace) = workspace().await;
    let (_, mut socket) = workspace.terminal().await;
    socket.keys("seq 200000; yes\r").await;
    let expected: String = (1..=200_000).map(|number| format!("{number}\r\n")).collect();
    assert!(text(socket.until("200000\r\ny\r\n").await).contains(&expected));
    socket.keys("\x03").await;
    socket.until("$ ").await;
}

#[tokio::test]
async fn a_stalled_viewer_does_not_block_the_program_and_gets_a_fresh_screen() {
    let (_server, workspace) = workspace().await;
    let (_, mut socket) = workspace.terminal().await;
    socket.control(json!({"type": "drawn", "bytes": 0})).await;
    socket.keys("seq 1000000; touch done\r").await;
    workspace.wait_for_file("done").await;
    socket.control(json!({"type": "drawn", "bytes": u64::MAX})).await;
    let seen = socket.until("999999").await;
    assert!(
        seen.len() < 2_000_000 && seen.windows(2).any(|pair| pair == b"\x1bc"),
        "{}",
        seen.len()
    );
}

#[tokio::test]
async fn a_large_paste_arrives_whole() {
    let (_server, workspace) = workspace().await;
    let (_, mut socket) = workspace.terminal().await;
    let paste: String = (0..100_000).map(|number| format!("line {number}\n")).collect();
    socket.keys("stty -echo; echo ready-$?; sleep 1; cat > pasted; echo saved-$?\r").await;
    socket.until("ready-0").await;
    socket.keys(format!("{paste}\x04")).await;
    socket.until("saved-0").await;
    assert!(workspace.read("pasted").await == paste);
}

#[tokio::test]
async fn an_observer_watches_but_cannot_type() {
    let (server, workspace) = workspace().await;
    let (id, mut owner) = workspace.terminal().await;
    let watching =
        Workspace { client: server.token("first", "observer"), id: workspace.id.clone() };
    let mut observer = Socket::attach(&watching, &id).await;
    observer.keys("touch typed\r").await;
    owner.keys("sleep 0.3; echo seen-$?\r").await;
    observer.until("seen-0").await;
    assert!(!workspace.has("typed").await);
}

#[tokio::test]
async fn what_is_done_in_a_terminal_is_checkpointed_unasked() {
    let (_server, workspace) = workspace().await;
    let (_, mut socket) = workspace.terminal().await;
    socket.keys("touch typed\r").await;
    let authors = eventually("there is a checkpoint", async || {
        Some(workspace.authors().await).filter(|all| !all.is_empty())
    })
    .await;
    assert_eq!(authors, ["terminal"]);
}

#[tokio::test]
async fn keys_that_are_sent_again_after_a_cut_count_once() {
    let (_server, workspace) = workspace().await;
    let (id, mut first) = workspace.terminal().await;
    first.control(json!({"type": "resume", "typist": 7, "offset": 0})).await;
    first.keys("echo abc").await;
    first.until("abc").await;
    let mut second = Socket::attach(&workspace, &id).await;
    second.control(json!({"type": "resume", "typist": 7, "offset": 5})).await;
    second.keys("abcdef-$?\r").await;
    assert!(!text(second.until("abcdef-0").await).contains("abcabc"));
}

#[tokio::test]
async fn a_prompt_that_a_program_has_followed_is_not_announced_to_a_late_typist() {
    let (_server, workspace) = workspace().await;
    let mut socket = workspace.terminal().await.1;
    socket.keys("read -s -p Pass\\word: secret\r").await;
    socket.until("Password:").await;
    socket.control(json!({"type": "resume", "typist": 7, "offset": 0})).await;
    socket.control(json!({"type": "ping"})).await;
    assert_eq!(news_of(&mut socket).await, "typed");
    socket.keys("\r").await;
    assert_eq!(news_of(&mut socket).await, "prompt");
}

async fn news_of(socket: &mut Socket) -> Value {
    loop {
        let kind = socket.notice().await["type"].take();
        if kind != "alive" {
            return kind;
        }
    }
}
