//! Calls to a running server, and finding the workspace that is meant.

use anyhow::{Context, Result, anyhow, bail};
use choir_api::endpoints::{self, Raw, Route};
use choir_api::http::TOKEN_VARIABLE;
use choir_api::{Attached, ErrorReply, Page, Workspace, WorkspaceId, WsPath};
use reqwest::{RequestBuilder, Response, Upgraded, header};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::Target;

pub struct Client {
    http: reqwest::Client,
    origin: String,
    token: String,
    pub workspace: WorkspaceId,
    pub json: bool,
}

impl Client {
    /// For calls that name no workspace.
    pub fn connect(target: &Target) -> Result<Self> {
        let token = std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.trim().is_empty());
        let token = token.with_context(|| format!("Set {TOKEN_VARIABLE}. Make a token in Auth, or with `choir token create --user NAME --scope control`."))?;
        let mut http = reqwest::Client::builder()
            .http1_only()
            .connect_timeout(std::time::Duration::from_secs(10));
        if target.url.host_str().is_some_and(choir_api::http::is_loopback) {
            http = http.no_proxy();
        }
        let origin = target.url.origin().ascii_serialization();
        Ok(Self {
            http: http.build()?,
            origin,
            token: token.trim().into(),
            workspace: String::new().into(),
            json: target.json,
        })
    }

    pub async fn open(target: Target) -> Result<Self> {
        let mut client = Self::connect(&target)?;
        let all: Page<Workspace> = client.call(endpoints::list_workspaces()).await?;
        client.workspace = choose(&all.items, target.workspace.as_deref())?.id.clone();
        Ok(client)
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    pub async fn call<R: DeserializeOwned>(&self, route: impl AsRef<Route<(), R>>) -> Result<R> {
        self.read(self.send(self.request(route.as_ref())?).await?).await
    }

    pub async fn submit<Q: Serialize, R: DeserializeOwned>(
        &self,
        route: impl AsRef<Route<Q, R>>,
        body: &Q,
    ) -> Result<R> {
        self.read(self.send(self.request(route.as_ref())?.json(body)).await?).await
    }

    pub async fn attach(&self, file: &std::path::Path) -> Result<WsPath> {
        let content = tokio::fs::read(file)
            .await
            .map_err(|error| anyhow!("{} cannot be attached: {error}.", file.display()))?;
        let name = url::form_urlencoded::byte_serialize(
            file.file_name().unwrap_or_default().as_encoded_bytes(),
        );
        let route = endpoints::attach_file(&self.workspace)
            .query(format!("name={}", name.collect::<String>()));
        let attached: Attached =
            self.read(self.send(self.request(&route)?.body(content)).await?).await?;
        Ok(attached.encoded_path)
    }

    pub async fn stream(&self, route: Route<(), Raw>) -> Result<Response> {
        self.send(self.request(&route)?).await
    }

    /// Through the same client, so that its proxy and certificates hold.
    pub async fn socket<R>(&self, route: &Route<(), R>) -> Result<WebSocketStream<Upgraded>> {
        let request = self
            .request(route)?
            .header(header::CONNECTION, "upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let upgraded = self.send(request).await?.upgrade().await?;
        Ok(WebSocketStream::from_raw_socket(upgraded, Role::Client, None).await)
    }

    fn request<Q, R>(&self, route: &Route<Q, R>) -> Result<RequestBuilder> {
        let url = format!("{}{}", self.origin, route.url());
        Ok(self.http.request(route.method().parse()?, url).bearer_auth(&self.token))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.with_context(|| {
            format!(
                "Choir cannot be reached at {}. Check that it runs, or set CHOIR_URL.",
                self.origin
            )
        })?;
        if response.status().is_success() || response.status().is_informational() {
            return Ok(response);
        }
        let ErrorReply { error } = self.read(response).await?;
        let conflicts: String =
            error.conflicts.iter().map(|conflict| format!("\n  {}", conflict.path)).collect();
        bail!("{}{conflicts}", error.message)
    }

    async fn read<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        let status = response.status();
        response.json().await.with_context(|| {
            format!(
                "{} answered {status}, but not as Choir would. Check CHOIR_URL, and any proxy.",
                self.origin
            )
        })
    }
}

pub fn listed(all: &[Workspace]) -> String {
    all.iter().map(|one| format!("\n  {}  {}", one.id, one.name)).collect()
}

fn choose<'a>(all: &'a [Workspace], wanted: Option<&str>) -> Result<&'a Workspace> {
    let here = std::env::current_dir().unwrap_or_default();
    let fits = |one: &&Workspace| match wanted {
        Some(wanted) => one.id.0 == wanted || one.name.to_lowercase() == wanted.to_lowercase(),
        None => {
            (one.copy_of.is_none() && all.iter().filter(|any| any.copy_of.is_none()).count() == 1)
                || one.linked_folder.as_ref().is_some_and(|folder| here.starts_with(folder))
        }
    };
    match all.iter().filter(fits).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        _ if all.is_empty() => bail!("You have no workspace. Make one in the desktop."),
        [] if wanted.is_some() => bail!("You have no such workspace. Yours are:{}", listed(all)),
        _ => Err(anyhow!("Say which workspace, with --workspace and one of these:{}", listed(all))),
    }
}
