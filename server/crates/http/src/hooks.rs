//! Where Telegram and WhatsApp deliver. Each request proves itself before it is read.

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use choir_api::ErrorCode;

use super::extract::Query;
use super::{ApiError, ApiResult, AppState, header_text};

pub const TELEGRAM: &str = "/hooks/telegram";
pub const WHATSAPP: &str = "/hooks/whatsapp";
/// WhatsApp's batches reach 3 MB.
pub const BODY_BYTES: usize = 4 * choir_api::limits::MIB;

fn forged() -> ApiError {
    let message = "This request's signature or secret is wrong, or that service is not set up. Check the server's settings.";
    ApiError::new(StatusCode::FORBIDDEN, ErrorCode::BadSignature, message)
}

pub async fn telegram(app: AppState, headers: HeaderMap, body: Bytes) -> ApiResult<()> {
    let secret = header_text(&headers, "x-telegram-bot-api-secret-token").unwrap_or_default();
    let telegram = app.chat.outbox.services.telegram.as_ref().filter(|one| one.is_genuine(secret));
    if let Some(incoming) =
        telegram.ok_or_else(forged)?.read(&serde_json::from_slice(&body).unwrap_or_default()).await
    {
        app.chat.hear(incoming).await?;
    }
    Ok(())
}

pub async fn subscribe_whatsapp(app: AppState, query: Query) -> ApiResult<String> {
    let whatsapp = app.chat.outbox.services.whatsapp.as_ref();
    let is_asked = whatsapp
        .is_some_and(|one| one.is_verify_token(&query.bytes("hub.verify_token")))
        && query.bytes("hub.mode") == b"subscribe";
    query.text("hub.challenge").filter(|_| is_asked).ok_or_else(forged)
}

pub async fn whatsapp(app: AppState, headers: HeaderMap, body: Bytes) -> ApiResult<()> {
    let signature = header_text(&headers, "x-hub-signature-256").unwrap_or_default();
    let whatsapp = app.chat.outbox.services.whatsapp.as_ref();
    let mut batch = whatsapp.and_then(|one| one.read(&body, signature)).ok_or_else(forged)?;
    app.chat.outbox.hear(&mut batch).await?;
    for incoming in batch.messages {
        app.chat.hear(incoming).await?;
    }
    Ok(())
}
