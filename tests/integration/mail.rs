//! Mail by SMTP.

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::support::*;

/// What a relay without TLS hears in one connection, when the server knows it as `host`.
async fn heard_as(host: &str) -> String {
    let relay = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("smtp://name:password@{host}:{}", relay.local_addr().unwrap().port());
    let server =
        Server::start(&[("CHOIR_SMTP_URL", url), ("CHOIR_MAIL_FROM", "choir@mail.example".into())]);
    let session = server.admin("first").await.0;
    let listen = async {
        let (mut socket, mut heard) =
            (BufReader::new(relay.accept().await.unwrap().0), String::new());
        socket.write_all(b"220 relay\r\n").await.unwrap();
        while socket.read_line(&mut heard).await.is_ok_and(|bytes| bytes > 0)
            && heard.lines().count() < 2
        {
            socket.write_all(b"250-relay\r\n250 AUTH PLAIN\r\n").await.unwrap();
        }
        heard
    };
    tokio::join!(
        listen,
        session.post("/channels", json!({"kind": "email", "address": "a@example.com"}))
    )
    .0
}

#[tokio::test]
async fn mail_needs_tls_unless_its_server_is_on_loopback() {
    assert_has(heard_as("127.0.0.1").await, "EHLO mail.example\r\nAUTH PLAIN ");
    // It leads to the same listener, and is no loopback address.
    let elsewhere = heard_as("0.0.0.0").await;
    assert!(
        elsewhere.starts_with("EHLO mail.example") && !elsewhere.contains("AUTH"),
        "{elsewhere}"
    );
}
