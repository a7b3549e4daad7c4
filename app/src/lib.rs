//! The shell and the sign-in pages. The server renders them and the browser hydrates them. From then on
//! they use the same public API as any script.

// `cargo install` ignores .cargo/config.toml, and without its flag the views' types nest deeply.
#![recursion_limit = "1024"]

mod diagnosis;
mod document;
mod entrance;
mod shell;

use choir_api::Session;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

pub use choir_desktop::DesktopMode;
pub use diagnosis::DiagnosisPage;
pub use document::{Document, NoticePage, OfflinePage};

const BOOT_ATTRIBUTE: &str = "data-boot";

/// All that the first paint needs. It travels in the page, so both sides render the same.
#[derive(Clone, Serialize, Deserialize)]
pub struct Boot {
    /// The only origin at which passkeys are accepted.
    pub origin: String,
    pub screen: Screen,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Screen {
    SignIn { needs_setup: bool },
    Join,
    Recover,
    Desktop(Box<Session>, DesktopMode),
}

impl Boot {
    /// Both are JSON. The error is for whoever wrote the desktop.
    pub fn customised(session: &str, options: &str) -> Result<Self, String> {
        choir_desktop::apps::custom::install(options)?;
        let session: Session = serde_json::from_str(session)
            .map_err(|error| format!("This bundle does not fit this Choir: {error}"))?;
        Ok(Self {
            origin: session.origin.clone(),
            screen: Screen::Desktop(Box::new(session), DesktopMode::Customised),
        })
    }
    pub fn from_page() -> Option<Self> {
        serde_json::from_str(&document().body()?.get_attribute(BOOT_ATTRIBUTE)?).ok()
    }
}

#[component]
pub fn Root(boot: Boot) -> impl IntoView {
    let Boot { origin, screen } = boot;
    let screen = match screen {
        Screen::SignIn { needs_setup } => {
            view! { <entrance::SignIn origin needs_setup /> }.into_any()
        }
        Screen::Join => view! { <entrance::Join origin /> }.into_any(),
        Screen::Recover => view! { <entrance::Recover origin /> }.into_any(),
        Screen::Desktop(session, place) => {
            view! { <shell::Shell session=*session place /> }.into_any()
        }
    };
    view! {
        {screen}
        <p class="broken" role="alert">
            "Choir could not start in this browser. Reload the page, and check that JavaScript and WebAssembly are on."
        </p>
    }
}
