//! The caller's feeds, and whether a page can be framed.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{Feed, FeedItem, FeedMark, Framing, Page, WebAddress};

use crate::access::Api;
use crate::extract::{Caller, Input, OwnFeed};
use crate::handlers::routes;
use crate::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.observer(routes!(list_feeds))
        .control(routes!(add_feed))
        .control(routes!(remove_feed))
        .control(routes!(refresh_feed))
        .observer(routes!(list_items))
        .control(routes!(mark_item))
        .control(routes!(check_framing))
}

async fn list_feeds(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Feed>>> {
    Ok(Json(Page::whole(app.store.feeds(&grant.user.id).await?)))
}

async fn add_feed(
    app: AppState,
    Caller(grant): Caller,
    Input(address): Input<WebAddress>,
) -> ApiResult<(StatusCode, Json<Feed>)> {
    Ok((StatusCode::CREATED, Json(app.feeds.subscribe(&grant.user.id, &address.url).await?)))
}

async fn remove_feed(
    app: AppState,
    Caller(grant): Caller,
    OwnFeed(feed): OwnFeed,
) -> ApiResult<StatusCode> {
    app.feeds.unsubscribe(&grant.user.id, &feed).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn refresh_feed(
    app: AppState,
    Caller(grant): Caller,
    OwnFeed(feed): OwnFeed,
) -> ApiResult<Json<Feed>> {
    Ok(Json(app.feeds.refresh(&grant.user.id, feed).await?))
}

async fn list_items(app: AppState, OwnFeed(feed): OwnFeed) -> ApiResult<Json<Page<FeedItem>>> {
    Ok(Json(Page::whole(app.store.feed_items(&feed.id).await?)))
}

async fn mark_item(
    app: AppState,
    Caller(grant): Caller,
    OwnFeed(feed): OwnFeed,
    Input(mark): Input<FeedMark>,
) -> ApiResult<StatusCode> {
    app.feeds.mark(&grant.user.id, &feed, &mark).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn check_framing(app: AppState, Input(address): Input<WebAddress>) -> Json<Framing> {
    Json(Framing {
        refused: choir_feeds::refuses_framing(&app.gate, &address.url, &app.site.origin).await,
    })
}
