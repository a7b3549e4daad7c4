//! The caller's feeds, and whether a page can be framed.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{Feed, FeedItem, FeedMark, Framing, Page, WebAddress};
use utoipa_axum::routes;

use crate::http::access::Api;
use crate::http::extract::{Caller, Input, OwnFeed};
use crate::http::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.observer(routes!(list_feeds))
        .control(routes!(add_feed))
        .control(routes!(remove_feed))
        .control(routes!(refresh_feed))
        .observer(routes!(list_items))
        .control(routes!(mark_item))
        .control(routes!(check_framing))
}

#[utoipa::path(get, path = "/feeds", responses((status = OK, body = Page<Feed>)))]
async fn list_feeds(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Feed>>> {
    Ok(Json(Page::whole(app.store.feeds(&grant.user.id).await?)))
}

/// Subscribe to an RSS, Atom or JSON feed, or to the one that a page links to.
#[utoipa::path(post, path = "/feeds", request_body = WebAddress, responses((status = CREATED, body = Feed)))]
async fn add_feed(
    app: AppState,
    Caller(grant): Caller,
    Input(address): Input<WebAddress>,
) -> ApiResult<(StatusCode, Json<Feed>)> {
    Ok((StatusCode::CREATED, Json(app.feeds.subscribe(&grant.user.id, &address.url).await?)))
}

#[utoipa::path(delete, path = "/feeds/{feed}", params(("feed" = String, Path)), responses((status = NO_CONTENT)))]
async fn remove_feed(app: AppState, OwnFeed(feed): OwnFeed) -> ApiResult<StatusCode> {
    app.feeds.unsubscribe(&feed).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// If this fails, the items stay as they were.
#[utoipa::path(post, path = "/feeds/{feed}/refresh", params(("feed" = String, Path)), responses((status = OK, body = Feed)))]
async fn refresh_feed(
    app: AppState,
    Caller(grant): Caller,
    OwnFeed(feed): OwnFeed,
) -> ApiResult<Json<Feed>> {
    Ok(Json(app.feeds.refresh(&grant.user.id, feed).await?))
}

#[utoipa::path(get, path = "/feeds/{feed}/items", params(("feed" = String, Path)), responses((status = OK, body = Page<FeedItem>)))]
async fn list_items(app: AppState, OwnFeed(feed): OwnFeed) -> ApiResult<Json<Page<FeedItem>>> {
    Ok(Json(Page::whole(app.store.feed_items(&feed.id).await?)))
}

/// Remember that an item was read, and how far it was played.
#[utoipa::path(put, path = "/feeds/{feed}/marks", params(("feed" = String, Path)), request_body = FeedMark, responses((status = NO_CONTENT)))]
async fn mark_item(
    app: AppState,
    OwnFeed(feed): OwnFeed,
    Input(mark): Input<FeedMark>,
) -> ApiResult<StatusCode> {
    app.feeds.mark(&feed, &mark).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A browser does not tell a page that its frame was refused, so the server reads the site's headers.
#[utoipa::path(post, path = "/framing", request_body = WebAddress, responses((status = OK, body = Framing)))]
async fn check_framing(app: AppState, Input(address): Input<WebAddress>) -> Json<Framing> {
    Json(Framing {
        refused: choir_connect::refuses_framing(&app.gate, &address.url, &app.site.origin).await,
    })
}
