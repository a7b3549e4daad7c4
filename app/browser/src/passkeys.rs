//! Both halves of a passkey ceremony, with the browser's dialog in between.

use choir_api::endpoints::{self, Route};
use choir_api::{Challenge, ChallengeAnswer, JoinRequest, User};
use wasm_bindgen::{JsCast, JsValue};

use super::api::{self, Outcome, problem};
use super::glue;

pub async fn join(request: &JoinRequest) -> Outcome<User> {
    create(api::submit(endpoints::start_join(), request).await?, endpoints::finish_join()).await
}

pub async fn recover() -> Outcome<User> {
    create(api::call(endpoints::start_completing()).await?, endpoints::complete_recovery()).await
}

async fn create<T: serde::de::DeserializeOwned>(
    challenge: Challenge,
    finish: Route<ChallengeAnswer, T>,
) -> Outcome<T> {
    let made = glue::create_passkey(&challenge.options.to_string()).await;
    api::submit(finish, &answer(challenge, made)?).await
}

/// Shows that the person is at this session now.
pub async fn touch() -> Outcome<()> {
    api::submit(endpoints::touch(), &prove(endpoints::start_touch()).await?).await
}

pub async fn sign_in() -> Outcome<User> {
    api::submit(endpoints::finish_sign_in(), &prove(endpoints::start_sign_in()).await?).await
}

/// Signs the challenge that `route` gives.
pub async fn prove(route: Route<(), Challenge>) -> Outcome<ChallengeAnswer> {
    let challenge: Challenge = api::call(route).await?;
    let signed = glue::use_passkey(&challenge.options.to_string()).await;
    answer(challenge, signed)
}

pub async fn add() -> Outcome<()> {
    create(api::call(endpoints::start_adding_passkey()).await?, endpoints::add_passkey()).await
}

fn answer(challenge: Challenge, credential: Result<JsValue, JsValue>) -> Outcome<ChallengeAnswer> {
    let json = credential.map_err(|error| {
        let error: js_sys::Error = error.unchecked_into();
        problem(match String::from(error.name()).as_str() {
            "NotAllowedError" | "AbortError" => "The passkey dialog was closed or timed out. Try again.".into(),
            "InvalidStateError" => "This device already has a passkey for the account. Use it, or choose another device.".into(),
            _ => format!("The browser could not use a passkey: {}", String::from(error.message())),
        })
    })?;
    let credential =
        serde_json::from_str(&json.as_string().unwrap_or_default()).unwrap_or_default();
    Ok(ChallengeAnswer { ceremony: challenge.ceremony, credential })
}
