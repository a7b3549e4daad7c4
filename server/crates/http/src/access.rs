//! Who may call a route, and which node answers it. [`Api`] is the only way to add one, and it demands an answer.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use choir_api::{ErrorCode, Scope};
use choir_auth::Grant;
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::SecurityRequirement;
use utoipa::openapi::{
    Content, KnownFormat, ObjectBuilder, Ref, RefOr, ResponseBuilder, SchemaFormat, Type,
};
use utoipa_axum::router::OpenApiRouter;

use super::extract::Caller;
use super::reach::Reach;
use super::{ApiError, ApiResult, App, cookie, header_text};
use crate::handlers::Route;
use crate::routing::{self, Node};

pub const TOKEN_SCHEME: &str = "token";
pub const SESSION_SCHEME: &str = "session";

const REACH_EXTENSION: &str = "x-customised-desktop";

pub struct Api {
    app: Arc<App>,
    pub router: OpenApiRouter<Arc<App>>,
    /// Of the routes that are being added.
    reach: Reach,
    node: Node,
}

impl Api {
    pub fn new(app: Arc<App>, router: OpenApiRouter<Arc<App>>) -> Self {
        Self { app, router, reach: Reach::Closed, node: Node::Holder }
    }

    /// A customised desktop may call the routes that `add` adds, and no others.
    pub fn open_to_customised_desktops(self, add: impl FnOnce(Self) -> Self) -> Self {
        Self { reach: Reach::Closed, ..add(Self { reach: Reach::Granted, ..self }) }
    }

    /// The routes that `add` adds are answered by `node`, and not by the holder of what they name.
    pub fn on(self, node: Node, add: impl FnOnce(Self) -> Self) -> Self {
        Self { node: Node::Holder, ..add(Self { node, ..self }) }
    }

    pub fn public(self, route: Route) -> Self {
        self.add(None, route)
    }

    pub fn observer(self, route: Route) -> Self {
        self.add(Some(Scope::Observer), route)
    }

    pub fn control(self, route: Route) -> Self {
        self.add(Some(Scope::Control), route)
    }

    pub fn session(self, route: Route) -> Self {
        self.add(Some(Scope::Session), route)
    }

    /// For a session whose person has just proved a passkey.
    pub fn touched(self, (schemas, paths, methods): Route) -> Self {
        let fresh = middleware::from_fn_with_state(self.app.clone(), require_touch);
        self.session((schemas, paths, methods.route_layer(fresh)))
    }

    fn add(self, needs: Option<Scope>, (schemas, mut paths, methods): Route) -> Self {
        let session = SecurityRequirement::new::<_, [&str; 0], _>(SESSION_SCHEME, []);
        let security = match needs {
            None => vec![],
            Some(Scope::Mcp | Scope::Observer) => {
                vec![SecurityRequirement::new(TOKEN_SCHEME, ["observer"]), session]
            }
            Some(Scope::Control) => {
                vec![SecurityRequirement::new(TOKEN_SCHEME, ["control"]), session]
            }
            Some(Scope::Session) => vec![session],
        };
        let error = Content::new(Some(Ref::from_schema_name("ErrorReply")));
        let error = ResponseBuilder::new()
            .description("An error")
            .content("application/json", error)
            .build();
        for item in paths.paths.values_mut() {
            for operation in
                [&mut item.get, &mut item.put, &mut item.post, &mut item.patch, &mut item.delete]
                    .into_iter()
                    .flatten()
            {
                operation.security = Some(security.clone());
                let reach = (REACH_EXTENSION, self.reach == Reach::Granted);
                operation.extensions = Some([reach].into_iter().collect());
                complete(operation);
                operation.responses.responses.insert("default".into(), error.clone().into());
            }
        }
        let state = (self.app.clone(), needs, self.reach, self.node);
        let methods = methods.route_layer(middleware::from_fn_with_state(state, guard));
        Self { router: self.router.routes((schemas, paths, methods)), ..self }
    }
}

/// OpenAPI 3.1 wants each response described, and generators of clients skip a body with no schema.
fn complete(operation: &mut Operation) {
    for (status, response) in &mut operation.responses.responses {
        if let RefOr::T(response) = response {
            let reason =
                status.parse().ok().and_then(|status: StatusCode| status.canonical_reason());
            response.description = reason.unwrap_or(status).into();
        }
    }
    let bytes = ObjectBuilder::new().schema_type(Type::String);
    let bytes = bytes.format(Some(SchemaFormat::KnownFormat(KnownFormat::Binary))).build();
    let Some(RefOr::T(body)) = &mut operation.request_body else { return };
    for content in body.content.values_mut() {
        if let RefOr::T(content) = content {
            content.schema.get_or_insert_with(|| bytes.clone().into());
        }
    }
}

async fn guard(
    State((app, needs, reach, node)): State<(Arc<App>, Option<Scope>, Reach, Node)>,
    mut request: Request,
    next: Next,
) -> ApiResult<Response> {
    let headers = request.headers();
    let acts = !request.method().is_safe() || headers.contains_key(header::UPGRADE);
    let desktop = request.extensions().get::<Grant>().cloned();
    if let Some(desktop) = &desktop {
        super::reach::check(&app, desktop, reach, request.uri().path()).await?;
    }
    let Some(needs) = needs else {
        app.site.check_origin(headers, false)?;
        return Ok(next.run(request).await);
    };
    let grant = if desktop.is_some() { desktop } else { authenticate(&app, headers).await? };
    let grant = grant.ok_or_else(unauthenticated)?;
    if grant.scope == Scope::Session && acts {
        app.site.check_origin(headers, true)?;
    }
    if grant.scope < needs {
        let message = match needs {
            _ if grant.scope == Scope::Mcp => "An MCP token works only at /mcp.",
            Scope::Session => "No token can do this. Sign in to the desktop with a passkey.",
            _ => "An observer token can only read. Use a control token.",
        };
        return Err(ApiError::new(StatusCode::FORBIDDEN, ErrorCode::InsufficientScope, message));
    }
    let user = grant.user.id.clone();
    request.extensions_mut().insert(grant);
    routing::route(&app, &user, node, request, next).await
}

pub fn unauthenticated() -> ApiError {
    let message =
        "Sign in, or send `Authorization: Bearer TOKEN` with a token that is still valid.";
    ApiError::new(StatusCode::UNAUTHORIZED, ErrorCode::Unauthenticated, message)
}

async fn require_touch(
    State(app): State<Arc<App>>,
    Caller(grant): Caller,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    app.accounts.require_touch(&grant).await?;
    Ok(next.run(request).await)
}

/// A token works only in the header, and a session only in the cookie.
pub async fn authenticate(app: &App, headers: &HeaderMap) -> ApiResult<Option<Grant>> {
    let bearer = header_text(headers, header::AUTHORIZATION)
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim());
    let Some(secret) = bearer.or(cookie::read(&app.site, headers)) else { return Ok(None) };
    let grant = app.accounts.authenticate(secret).await?;
    Ok(grant.filter(|grant| (grant.scope == Scope::Session) == bearer.is_none()))
}
