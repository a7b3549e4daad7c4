//! `/mcp`, for both generations of the protocol. Each request stands alone, with its own token.

mod catalog;
mod tools;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::Response;
use choir_api::{ErrorCode, Scope};
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
    Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use self::tools::{Answer, Caller};
use crate::{ApiError, ApiResult, AppState, access};

const INSTRUCTIONS: &str = "These tools work in sandboxed workspaces of Choir. The person sees each call, and can undo it. \
A risky call waits for their approval. If one is refused, do not look for a way round.";

pub async fn serve(app: AppState, request: Request) -> ApiResult<Response> {
    app.site.check_origin(request.headers(), false)?;
    let grant = access::authenticate(&app, request.headers())
        .await?
        .filter(|grant| grant.scope != Scope::Session);
    let grant = grant.ok_or_else(|| {
        ApiError::new(
            StatusCode::UNAUTHORIZED,
            ErrorCode::Unauthenticated,
            "Send `Authorization: Bearer TOKEN`. Make an MCP token in Auth.",
        )
    })?;
    if ![Scope::Mcp, Scope::Control].contains(&grant.scope) {
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            ErrorCode::InsufficientScope,
            "This takes an MCP token or a control token.",
        ));
    }
    let caller = Caller { app: app.0, grant };
    // Host and Origin have been checked as for every other route.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .disable_allowed_hosts();
    let service = StreamableHttpService::new(
        move || Ok(caller.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    Ok(service.handle(request).await.map(Body::new))
}

/// For the node that the client reached.
pub async fn call_passed_on(
    app: Arc<crate::App>,
    grant: choir_auth::Grant,
    tool: &str,
    arguments: serde_json::Value,
) -> Result<Answer, String> {
    let needs = catalog::all()
        .into_iter()
        .find(|(_, one)| one.name == tool)
        .ok_or("There is no such tool.")?
        .0;
    Caller { app, grant }.call(tool, needs, arguments).await
}

impl ServerHandler for Caller {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("choir", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools =
            catalog::all().into_iter().filter(|(needs, _)| self.can(*needs)).map(|(_, tool)| tool);
        Ok(ListToolsResult::with_all_items(tools.collect())
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some((needs, _)) =
            catalog::all().into_iter().find(|(_, tool)| tool.name == request.name)
        else {
            return Err(ErrorData::invalid_params(
                "There is no such tool. List the tools again.",
                None,
            ));
        };
        let outcome = tokio::select! {
            outcome = self.call(&request.name, needs, request.arguments.unwrap_or_default().into()) => outcome,
            () = self.app.accounts.lapsed(&self.grant) => Err("The token was revoked.".into()),
            () = context.ct.cancelled() => Err("The call was cancelled.".into()),
        };
        Ok(match outcome {
            Ok(Answer { text, pictures }) => {
                let pictures =
                    pictures.into_iter().map(|(data, kind)| ContentBlock::image(data, kind));
                CallToolResult::success(
                    [ContentBlock::text(text)].into_iter().chain(pictures).collect(),
                )
            }
            Err(why) => CallToolResult::error(vec![ContentBlock::text(why)]),
        }
        .into())
    }
}
