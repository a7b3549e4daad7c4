//! A preview, as a browser that has followed its link reaches it.

use super::{Client, Method, Reply, Value, Workspace, json};

const APP: &str = include_str!("../../apps/echo.mjs");

pub struct Preview {
    /// It has the host and the cookie.
    pub client: Client,
    pub origin: String,
}

impl Workspace {
    pub async fn start_app(&self, address: &str, port: u16) {
        self.write("app.mjs", APP).await.ok();
        self.sh(&format!("node app.mjs {address} {port} &")).await;
    }

    pub async fn preview_link(&self, request: Value) -> url::Url {
        self.post("/previews", request).await.json()["url"].as_str().unwrap().parse().unwrap()
    }

    pub async fn preview(&self, port: u16) -> Preview {
        let link = self.preview_link(json!({"port": port})).await;
        Preview::stranger(&self.client, &link).entered(&link).await
    }
}

impl Preview {
    /// With no cookie.
    pub fn stranger(client: &Client, link: &url::Url) -> Self {
        Self {
            client: Client::new(client.origin.clone()).with("host", link.authority()),
            origin: link.origin().ascii_serialization(),
        }
    }

    pub async fn follow(&self, link: &url::Url) -> Reply {
        self.client.page(&link[url::Position::BeforePath..]).await
    }

    pub async fn entered(&self, link: &url::Url) -> Self {
        let reply = self.follow(link).await;
        assert_eq!(reply.status, 303, "{}", reply.text());
        self.with("cookie", reply.cookies().pop().unwrap().split(';').next().unwrap())
    }

    pub fn with(&self, header: &str, value: &str) -> Self {
        Self { client: self.client.with(header, value), origin: self.origin.clone() }
    }

    pub fn pass(&self) -> &str {
        self.client.headers["cookie"].to_str().unwrap()
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.client.page(path).await
    }

    /// The app answers with the headers that it is given.
    pub async fn answer_with(&self, status: u16, headers: Value) -> Reply {
        Reply::of(self.client.request(Method::POST, &format!("/answer?{status}")).json(&headers))
            .await
    }
}

impl Reply {
    pub fn cookies(&self) -> Vec<String> {
        self.headers
            .get_all("set-cookie")
            .iter()
            .map(|value| value.to_str().unwrap().into())
            .collect()
    }
}
