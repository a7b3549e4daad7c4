//! Caddy, as a peer.

use std::process::{Child, Command, Stdio};

use crate::support::{Server, eventually};

pub struct Started(pub Child);

impl Started {
    pub fn beside(server: &Server, command: &mut Command) -> Self {
        Self(command.env("HOME", server.folder.path()).stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub async fn until_open(port: u16) {
    eventually("the port opens", async || std::net::TcpStream::connect(("127.0.0.1", port)).ok())
        .await;
}

/// With its port.
pub async fn caddy(server: &Server, directives: &str) -> (Started, u16) {
    let (port, file) = (free_port(), server.path("Caddyfile"));
    let settings = format!(
        "{{\nadmin off\n}}\nhttp://127.0.0.1:{port} {{\nbind 127.0.0.1\n{directives}\n}}\n"
    );
    std::fs::write(&file, settings).unwrap();
    let caddy = Started::beside(server, Command::new("caddy").args(["run", "--config"]).arg(file));
    until_open(port).await;
    (caddy, port)
}
