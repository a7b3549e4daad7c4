//! What outlasts one life of an agent's process: its session, and a recap in case that is lost.

use choir_agents::Message;
use choir_api::{Step, Transcript};
use choir_models::Picture;

use crate::output::ends_of;

const SESSION_ID_BYTES: usize = 200;
/// Of what was said in this run, for a verifier's retry.
const ATTEMPT_BYTES: usize = 32 * 1024;

#[derive(Default)]
pub struct Conversation {
    pub session: Option<String>,
    recap: String,
    /// The session is new, and has not had the recap yet.
    pub owes_recap: bool,
    /// The number of the run's latest.
    pub turn: u32,
    /// The person has been told what the agent says of its credentials.
    pub told_credentials: bool,
}

impl Conversation {
    pub fn new(session: Option<String>, recap: String) -> Self {
        Self { session, recap, ..Self::default() }
    }

    /// Returns whether an earlier conversation was lost.
    pub fn opened(&mut self, id: String, resumed: bool) -> bool {
        let can_be_kept =
            (1..=SESSION_ID_BYTES).contains(&id.len()) && !id.contains(char::is_control);
        let is_lost = !resumed && !self.recap.is_empty();
        self.session = can_be_kept.then_some(id);
        self.owes_recap |= is_lost;
        is_lost
    }

    /// With the recap before it, if that is owed.
    pub fn caught_up(&mut self, mut message: Message) -> Message {
        if std::mem::take(&mut self.owes_recap) {
            message.text = format!("{}\n\n{}", self.recap.trim_end(), message.text);
        }
        message
    }

    /// A retry's recap covers this run too.
    pub fn recap_attempt(&mut self, earlier: &str, prompt: &str, transcript: &Transcript) {
        let said = transcript.steps.iter().filter_map(|step| match step {
            Step::Reply(text) => Some(format!("<your_reply>\n{text}\n</your_reply>\n")),
            Step::Steered { message, .. } => Some(quoted(message)),
            _ => None,
        });
        let said = ends_of(&said.collect::<String>(), ATTEMPT_BYTES);
        self.recap = format!("{earlier}{}{said}", quoted(prompt));
    }
}

fn quoted(prompt: &str) -> String {
    format!("<earlier_prompt>\n{prompt}\n</earlier_prompt>\n")
}

pub fn message_of(text: &str, pictures: &[Picture]) -> Message {
    pictures.iter().fold(Message::new(text), |message, picture| {
        message.with_picture(&picture.media_type, &picture.base64)
    })
}
