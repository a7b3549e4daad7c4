//! The HTML around the views.

use leptos::prelude::*;

use crate::ui::Prose;
use crate::{Boot, Root};

/// `assets` is the URL of the folder that holds this build's files.
#[component]
pub fn Document(boot: Boot, assets: String) -> impl IntoView {
    let asset = |name: &str| format!("{assets}/{name}");
    let boot_json = serde_json::to_string(&boot).unwrap_or_default();
    view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <title>"Choir"</title>
                <link rel="icon" href=asset("icon.svg") />
                <link rel="stylesheet" href=asset("style.css") />
                <link rel="preload" r#as="fetch" crossorigin="" href=asset("choir.wasm") />
                <script type="module" src=asset("main.js")></script>
                <noscript><style>".broken{display:block}"</style></noscript>
            </head>
            <body data-boot=boot_json>
                <Root boot />
            </body>
        </html>
    }
}

/// Stands alone, for when the desktop's own files cannot be served.
#[component]
pub fn NoticePage(title: &'static str, message: String) -> impl IntoView {
    const STYLE: &str = "color-scheme:light dark;font:16px/1.6 system-ui;max-width:36rem;margin:20vh auto;padding:0 1.5rem";
    view! {
        <!DOCTYPE html>
        <html lang="en" style=STYLE>
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <title>{title}</title>
                <link rel="icon" href="data:," />
            </head>
            <body>
                <h1>{title}</h1>
                <p><Prose text=message /></p>
            </body>
        </html>
    }
}
