//! Requests to the API, and checks on their replies.

use reqwest::header::{HeaderMap, HeaderName};

use super::{Method, PATIENCE, Value, Workspace, json};

#[derive(Clone)]
pub struct Client {
    pub origin: String,
    pub headers: HeaderMap,
    http: reqwest::Client,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Client {
    pub fn new(origin: String) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
        // No kept connections, because tests restart their servers.
        let http = http.redirect(reqwest::redirect::Policy::none()).pool_max_idle_per_host(0);
        Self { origin, headers: HeaderMap::new(), http: http.build().unwrap() }
    }

    pub fn with(&self, header: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.insert(header.parse::<HeaderName>().unwrap(), value.parse().unwrap());
        client
    }

    /// `path` is from the site's root.
    pub fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        self.http.request(method, format!("{}{path}", self.origin)).headers(self.headers.clone())
    }

    /// A connection on which the head has been sent, with `more` headers, and none of the body.
    pub async fn raw(&self, method: &str, path: &str, more: &str) -> tokio::net::TcpStream {
        let host = &self.origin["http://".len()..];
        let own = self
            .headers
            .iter()
            .map(|(name, value)| format!("{name}: {}\r\n", value.to_str().unwrap()));
        let head = format!(
            "{method} {path} HTTP/1.1\r\nhost: {host}\r\n{}{more}\r\n\r\n",
            own.collect::<String>()
        );
        let mut stream = tokio::net::TcpStream::connect(host).await.unwrap();
        tokio::io::AsyncWriteExt::write_all(&mut stream, head.as_bytes()).await.unwrap();
        stream
    }

    pub async fn page(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::GET, path)).await
    }

    pub async fn send(&self, method: Method, path: &str, body: impl Into<reqwest::Body>) -> Reply {
        Reply::of(self.request(method, &format!("/api/v1{path}")).body(body)).await
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.page(&format!("/api/v1{path}")).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.send(Method::POST, path, body.to_string()).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        self.send(Method::PUT, path, body.to_string()).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        self.send(Method::DELETE, path, "").await
    }

    pub async fn items(&self, path: &str) -> Value {
        self.get(path).await.json()["items"].take()
    }

    pub async fn workspace(&self) -> Workspace {
        let created = self.post("/workspaces", json!({"name": "Project"})).await;
        assert_eq!(created.status, 201);
        Workspace { client: self.clone(), id: created.id() }
    }

    pub async fn workspace_from(&self, mut source: Value) -> Workspace {
        source["name"] = json!("Project");
        Workspace { client: self.clone(), id: self.post("/workspaces", source).await.id() }
    }

    /// The oldest question that is open.
    pub async fn question(&self) -> Value {
        super::eventually("a question is asked", async || {
            self.items("/approvals").await.get(0).cloned()
        })
        .await
    }

    pub async fn answer(&self, question: &Value, answer: Value) -> Reply {
        self.post(&format!("/approvals/{}/answer", question["id"].as_str().unwrap()), answer).await
    }

    /// Answers the next question, and returns it.
    pub async fn choose(&self, choice: &str) -> Value {
        self.answer(&self.question().await, json!({"choice": choice})).await.json()
    }

    /// The stored events, each as `{cursor, at, event}`.
    pub async fn events(&self, query: &str) -> Value {
        let text = self.get(&format!("/events{query}")).await.ok().text();
        text.lines()
            .filter_map(|line| line.strip_prefix("data: "))
            .map(|data| data.parse::<Value>().unwrap())
            .collect()
    }
}

impl Reply {
    pub async fn of(request: reqwest::RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, body: response.bytes().await.unwrap().into() }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.text());
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_slice(&self.ok().body).unwrap()
    }

    #[track_caller]
    pub fn id(self) -> String {
        self.json()["id"].as_str().unwrap().into()
    }

    /// Checks the status and the code, and returns the error.
    #[track_caller]
    pub fn error(self, status: u16, code: &str) -> Value {
        let error = serde_json::from_slice::<Value>(&self.body).unwrap_or_default()["error"].take();
        assert_eq!((self.status, error["code"].as_str()), (status, Some(code)), "{}", self.text());
        error
    }
}
