//! Mail and chat messages. They wait in the database, sealed, until their service has taken them.

mod error;
mod mail;
mod outbox;
pub mod telegram;
pub mod whatsapp;

use serde::{Deserialize, Serialize};

pub use error::{ServiceError, backoff, http_client};
pub use mail::Mail;
pub use outbox::{Outbox, Services};

/// Plain text, on every service.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Message {
    /// For mail. Only a notice about the account has one, and chat's own replies have none.
    pub subject: String,
    pub text: String,
    /// One that `text` holds. WhatsApp sends only this, in its template.
    pub code: Option<String>,
    /// Each with its label and its command, for a chat that has buttons.
    pub buttons: Vec<(String, String)>,
}

impl Message {
    pub fn new(subject: &str, text: impl Into<String>) -> Self {
        Self { subject: subject.into(), text: text.into(), ..Self::default() }
    }

    /// Both chats take 4,096 characters, and Telegram counts them in UTF-16.
    fn for_chat(&self) -> String {
        let mut room = 4000_usize;
        let fits = |c: &char| room.checked_sub(c.len_utf16()).map(|left| room = left).is_some();
        let text: String = self.text.chars().take_while(fits).collect();
        if text.len() < self.text.len() { text + "…" } else { text }
    }
}

/// What someone wrote, or the command of the button that they pressed, in a private chat.
pub struct Incoming {
    pub kind: choir_api::ChannelKind,
    /// The same when the service delivers it again.
    pub delivery: String,
    pub from: String,
    pub text: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chat_message_is_cut_by_its_length_in_utf16() {
        let cut = |text: String| Message::new("", text).for_chat();
        assert_eq!(cut("é".repeat(4000)), "é".repeat(4000));
        assert_eq!(cut("🎵".repeat(2001)), "🎵".repeat(2000) + "…");
    }
}
