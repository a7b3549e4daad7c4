//! A terminal's viewer.

use futures::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use super::{PATIENCE, Value, Workspace};

pub struct Socket {
    stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    unread: Vec<u8>,
}

impl Socket {
    pub async fn try_attach(workspace: &Workspace, terminal: &str) -> Result<Self, u16> {
        let route = workspace.route(&format!("/terminals/{terminal}/socket"));
        let url = format!("{}/api/v1{route}", workspace.client.origin.replace("http", "ws"));
        let mut request = url.into_client_request().unwrap();
        request.headers_mut().extend(workspace.client.headers.clone());
        match tokio_tungstenite::connect_async(request).await {
            Ok((stream, _)) => Ok(Self { stream, unread: Vec::new() }),
            Err(Error::Http(response)) => Err(response.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    pub async fn attach(workspace: &Workspace, terminal: &str) -> Self {
        Self::try_attach(workspace, terminal).await.unwrap()
    }

    pub async fn keys(&mut self, keys: impl AsRef<[u8]>) {
        self.stream.send(Message::binary(keys.as_ref().to_vec())).await.unwrap();
    }

    pub async fn control(&mut self, message: Value) {
        self.stream.send(Message::text(message.to_string())).await.unwrap();
    }

    /// Everything up to the end of `sign`.
    pub async fn until(&mut self, sign: &str) -> Vec<u8> {
        let mut searched = 0;
        loop {
            if let Some(at) =
                self.unread[searched..].windows(sign.len()).position(|part| part == sign.as_bytes())
            {
                return self.unread.drain(..searched + at + sign.len()).collect();
            }
            searched = self.unread.len().saturating_sub(sign.len());
            match self.next().await {
                Some(Message::Binary(bytes)) => self.unread.extend(bytes),
                Some(_) => {}
                None => panic!(
                    "no {sign:?} in {:?}",
                    String::from_utf8_lossy(&self.unread[searched.saturating_sub(600)..])
                ),
            }
        }
    }

    /// Fails if it stays open.
    pub async fn ends(&mut self) {
        tokio::time::timeout(PATIENCE / 4, async {
            while let Some(Ok(_)) = self.stream.next().await {}
        })
        .await
        .unwrap();
    }

    pub async fn notice(&mut self) -> Value {
        loop {
            if let Message::Text(text) = self.next().await.expect("a notice") {
                return text.parse().unwrap();
            }
        }
    }

    async fn next(&mut self) -> Option<Message> {
        loop {
            match tokio::time::timeout(PATIENCE / 4, self.stream.next()).await.ok()??.ok()? {
                Message::Ping(_) => {}
                message => return Some(message),
            }
        }
    }
}
