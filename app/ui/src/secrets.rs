//! Showing a secret once.

use choir_api::{RecoveryCodes, ScannableLink, endpoints};
use choir_browser::api;
use leptos::prelude::*;

use super::{Dialogs, Question};

/// `above` is a picture's URL.
pub async fn reveal(
    dialogs: Dialogs,
    title: &str,
    text: &'static str,
    secret: String,
    above: Option<String>,
) {
    let shown = secret.clone();
    let body = ViewFn::from(
        move || view! { <p>{text}</p> {above.clone().map(|src| view! { <img class="qr" alt="QR code" src=src /> })} <code class="secret">{shown.clone()}</code> {shown.starts_with("https://t.me/").then(|| view! { <a href=shown.clone() target="_blank" rel="noreferrer">"Open it in Telegram"</a> })} },
    );
    let question = Question {
        title: title.into(),
        body,
        action: Some("Copy"),
        is_done: true,
        ..Question::default()
    };
    while dialogs.ask(question.clone()).await.is_some() {
        let copied = wasm_bindgen_futures::JsFuture::from(
            window().navigator().clipboard().write_text(&secret),
        )
        .await;
        let refused =
            |_| api::problem("The browser would not copy it. Select it and copy it yourself.");
        if dialogs.report(copied.map_err(refused)).is_some() {
            return dialogs.tell("Copied.");
        }
    }
}

pub async fn reveal_link(dialogs: Dialogs, title: &str, text: &'static str, link: ScannableLink) {
    reveal(dialogs, title, text, link.url, Some(link.qr)).await;
}

pub async fn issue_codes(dialogs: Dialogs) -> Option<()> {
    let RecoveryCodes { codes } = dialogs.report(api::call(endpoints::issue_codes()).await)?;
    let text = "Keep them apart from your passkeys. Each works once, as one of the two proofs that recovery takes. They are shown only now.";
    reveal(dialogs, "Your recovery codes", text, codes.join("\n"), None).await;
    Some(())
}
