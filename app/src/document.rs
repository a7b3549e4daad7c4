//! The HTML around the views.

use choir_api::{Appearance, wire_name};
use choir_ui::{Logo, Prose};
use leptos::prelude::*;

use crate::{Boot, Root, Screen};

#[component]
pub fn Document(boot: Boot, version: &'static str) -> impl IntoView {
    let asset = |name: &str| format!("/assets/{version}/{name}");
    let boot_json = serde_json::to_string(&boot).unwrap_or_default();
    let Appearance { theme, wallpaper } = if let Screen::Desktop(session, _) = &boot.screen {
        session.appearance
    } else {
        Appearance::default()
    };
    view! {
        <!DOCTYPE html>
        <html lang="en" data-build=version data-theme=wire_name(&theme) data-wallpaper=wire_name(&wallpaper)>
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content" />
                <title>"Choir"</title>
                <link rel="manifest" href="/app.webmanifest" />
                <link rel="apple-touch-icon" href="/icon-maskable.png" />
                <link rel="icon" href=asset("icon.svg") />
                <link rel="stylesheet" href=asset("style.css") />
                <link rel="preload" r#as="fetch" crossorigin="" href=asset("choir.wasm") />
                <script type="module" src=asset("main.js")></script>
                <noscript><style>".broken{display:block}"</style></noscript>
            </head>
            <body data-boot=boot_json data-hydrate=cfg!(erase_components)>
                <Root boot />
            </body>
        </html>
    }
}

#[component]
pub fn OfflinePage(version: &'static str) -> impl IntoView {
    let asset = |name: &str| format!("/assets/{version}/{name}");
    view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <title>"Choir is offline"</title>
                <link rel="icon" href=asset("icon.svg") />
                <link rel="stylesheet" href=asset("style.css") />
                <script type="module" src=asset("offline.js")></script>
            </head>
            <body class="desktop">
                <main class="entrance">
                    <section class="entrance-card">
                        <Logo />
                        <h1>"Choir cannot reach its server"</h1>
                        <p>"Your drafts are kept in this browser. The desktop comes back by itself when the server answers."</p>
                        <p class="reconnecting" role="status"><span class="spinner"></span> "Reconnecting"</p>
                    </section>
                </main>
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
                <title>"Choir"</title>
                <link rel="icon" href="data:," />
            </head>
            <body>
                <h1>{title}</h1>
                <p><Prose text=message /></p>
            </body>
        </html>
    }
}
