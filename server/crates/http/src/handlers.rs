//! Joining a handler to its endpoint in `choir_api::endpoints`. It compiles only if the handler takes
//! and gives the bodies that the endpoint declares.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::ws::WebSocketUpgrade;
use axum::extract::{Request, State};
use axum::handler::Handler;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use choir_api::endpoints::{Endpoint, Raw};
use futures::future::BoxFuture;
use utoipa::__dev::SchemaReferences;
use utoipa::PartialSchema;
use utoipa::openapi::Required;
use utoipa::openapi::path::{HttpMethod, Operation, ParameterBuilder, ParameterIn};
use utoipa_axum::PathItemExt;
use utoipa_axum::router::UtoipaMethodRouter;

use crate::extract::{IdAt, Input};
use crate::{ApiResult, App, AppState};

pub type Route = UtoipaMethodRouter<Arc<App>>;

/// Handlers of one path. Each has its endpoint's name.
macro_rules! routes {
    ($($name:ident),+) => {{
        let route = $crate::handlers::Route::default();
        $(let route = $crate::handlers::add::<choir_api::endpoints::$name, _, _, _>(route, $name);)+
        route
    }};
}
pub(crate) use routes;

pub fn add<E, H, Extractors, T>(mut route: Route, handler: H) -> Route
where
    E: Endpoint + utoipa::Path + SchemaReferences,
    H: Serves<E, Extractors> + Handler<T, Arc<App>>,
    T: 'static,
{
    E::schemas(&mut route.0);
    let handler: Erased =
        Arc::new(move |request, app| Box::pin(handler.clone().call(request, app)));
    add_erased(route, E::path(), E::methods(), E::operation(), handler)
}

/// With one type for all handlers, axum's services are compiled once and not for each route.
type Erased = Arc<dyn Fn(Request, Arc<App>) -> BoxFuture<'static, Response> + Send + Sync>;

fn add_erased(
    (schemas, mut paths, router): Route,
    path: String,
    methods: Vec<HttpMethod>,
    mut operation: Operation,
    handler: Erased,
) -> Route {
    operation.parameters = with_ids(&path, operation.parameters.take());
    let serve = move |State(app): AppState, request: Request| handler(request, app);
    let router = router.on(methods[0].to_method_filter(), serve);
    paths.add_path_operation(path, methods, operation);
    (schemas, paths, router)
}

fn with_ids<P: From<utoipa::openapi::path::Parameter>>(
    path: &str,
    query: Option<Vec<P>>,
) -> Option<Vec<P>> {
    let id = |name: &str| {
        let id = ParameterBuilder::new()
            .name(name.trim_start_matches('*'))
            .parameter_in(ParameterIn::Path);
        id.required(Required::True).schema(Some(String::schema())).build().into()
    };
    let ids = path.split(['{', '}']).skip(1).step_by(2).map(id);
    Some(ids.chain(query.into_iter().flatten()).collect()).filter(|all: &Vec<P>| !all.is_empty())
}

#[diagnostic::on_unimplemented(
    message = "this handler's bodies are not those of the endpoint `{E}`"
)]
pub trait Serves<E, Extractors> {}

macro_rules! serves {
    ($($($earlier:ident)*;)*) => {$(
        impl<E: Endpoint, F, Reply, $($earlier,)* Last> Serves<E, ($($earlier,)* Last,)> for F
        where
            F: Fn($($earlier,)* Last) -> Reply,
            Reply: Future<Output: Gives<E::Reply>>,
            Last: Takes<E::Request>,
        {
        }
    )*};
}
serves!(; A; A B; A B C; A B C D;);

impl<E: Endpoint<Request = ()>, F, Reply> Serves<E, ()> for F
where
    F: Fn() -> Reply,
    Reply: Future<Output: Gives<E::Reply>>,
{
}

/// What a handler's last extractor makes of the request's body.
pub trait Takes<Request> {}

impl<T> Takes<T> for Input<T> {}
impl Takes<Raw> for Body {}
impl Takes<()> for AppState {}
impl Takes<()> for HeaderMap {}
impl Takes<()> for crate::visitor::ClientInfo {}
impl<T, const PLACE: usize> Takes<()> for IdAt<T, PLACE> {}
impl<Rejection> Takes<()> for Result<WebSocketUpgrade, Rejection> {}

/// The body of what a handler returns.
pub trait Gives<Reply>: IntoResponse {}

impl<T: serde::Serialize> Gives<T> for Json<T> {}
impl Gives<()> for StatusCode {}
impl Gives<Raw> for Body {}
impl Gives<Raw> for Vec<u8> {}
impl<Reply> Gives<Reply> for Response {}
impl<S> Gives<Raw> for axum::response::Sse<S> where Self: IntoResponse {}
impl<Header, const N: usize> Gives<()> for [Header; N] where Self: IntoResponse {}
impl<Reply, T: Gives<Reply>> Gives<Reply> for ApiResult<T> {}
impl<Reply, A, T: Gives<Reply>> Gives<Reply> for (A, T) where Self: IntoResponse {}
impl<Reply, A, B, T: Gives<Reply>> Gives<Reply> for (A, B, T) where Self: IntoResponse {}
impl<Reply, A, B, C, T: Gives<Reply>> Gives<Reply> for (A, B, C, T) where Self: IntoResponse {}
