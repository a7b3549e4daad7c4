//! Keeps a long run inside the model's context window.
//!
//! Old tool output goes first, since it can be fetched again. Then go whole exchanges, oldest
//! first, leaving a list of their calls. The task itself always stays.

use choir_models::{Conversation, Message, Said, estimate_tokens};

use crate::output::ends_of;

const ELIDED: &str = "[Left out to save room. Make the call again if you need it.]";
const DIGEST_CALLS: usize = 30;
const DIGEST_ARGUMENT_BYTES: usize = 80;
const LEAST_OUTPUT_BYTES: usize = 400;

pub struct Window {
    /// Messages alternate: the user's side at even places, the model's at odd ones.
    conversation: Conversation,
    /// Where this run's prompt is, and its own words.
    task: (usize, String),
    digest: Vec<String>,
    /// In the units of `estimate_tokens`.
    capacity: u64,
    context_tokens: u64,
}

impl Window {
    pub fn new(conversation: Conversation, context_tokens: u64) -> Self {
        let prompt = match conversation.messages.last() {
            Some(Message::User(prompt)) => prompt.clone(),
            _ => String::new(),
        };
        let task = (conversation.messages.len().saturating_sub(1), prompt);
        Self { conversation, task, digest: Vec::new(), capacity: context_tokens, context_tokens }
    }

    pub fn push(&mut self, mut said: Said, next: Message) {
        if said.text.trim().is_empty() && said.calls.is_empty() {
            said.text = "(No reply.)".into();
        }
        self.conversation.messages.extend([Message::Assistant(said), next]);
    }

    /// Leaves a quarter for the reply. It cuts well below that, so that the vendor's cache of
    /// the prefix then holds for many turns.
    pub fn fitted(&mut self) -> &Conversation {
        if self.size() > self.capacity * 3 / 4 {
            self.cut_to(self.capacity / 2);
        }
        &self.conversation
    }

    /// Learns from the server's own count, for text that takes more tokens than the guess.
    pub fn calibrate(&mut self, counted: u64) {
        if let Some(capacity) = (self.context_tokens * self.size()).checked_div(counted) {
            self.capacity = self.capacity.min(capacity.max(self.context_tokens / 4));
        }
    }

    /// For when the server says that it did not fit. False if nothing more can go.
    pub fn shrink(&mut self) -> bool {
        let before = self.size();
        self.capacity = self.capacity.min(before);
        self.cut_to(self.capacity / 2);
        self.size() < before
    }

    fn size(&self) -> u64 {
        estimate_tokens(&self.conversation)
    }

    fn cut_to(&mut self, goal: u64) {
        let newest_exchange = self.conversation.messages.len().saturating_sub(2);
        for at in 0..newest_exchange {
            match &mut self.conversation.messages[at] {
                Message::Assistant(said) => said.thinking.clear(),
                Message::ToolResults(results) => {
                    let long =
                        results.iter_mut().filter(|result| result.text.len() > LEAST_OUTPUT_BYTES);
                    long.for_each(|result| result.text = ELIDED.into());
                }
                Message::User(_) => {}
            }
            if self.size() <= goal {
                return;
            }
        }
        while self.size() > goal && self.drop_oldest_exchange() {}
        while self.size() > goal && self.halve_newest_output() {}
    }

    fn drop_oldest_exchange(&mut self) -> bool {
        let ((task_at, prompt), messages) = (&mut self.task, &mut self.conversation.messages);
        if *task_at >= 2 {
            messages.drain(..2);
            *task_at -= 2;
            return true;
        } else if messages.len() < 5 {
            return false;
        }
        for message in messages.drain(1..3) {
            if let Message::Assistant(said) = message {
                let brief = |text| ends_of(text, DIGEST_ARGUMENT_BYTES).replace('\n', " ");
                self.digest.extend(
                    said.calls
                        .iter()
                        .map(|call| format!("{} {}", call.name, brief(&call.arguments))),
                );
            }
        }
        self.digest.drain(..self.digest.len().saturating_sub(DIGEST_CALLS));
        let digest = self.digest.join("\n");
        messages[0] = Message::User(format!(
            "{prompt}\n\n[Earlier turns are left out. Their last calls were:\n{digest}]"
        ));
        true
    }

    fn halve_newest_output(&mut self) -> bool {
        let Some(Message::ToolResults(results)) = self.conversation.messages.last_mut() else {
            return false;
        };
        let longest = results.iter_mut().max_by_key(|result| result.text.len());
        let Some(longest) = longest.filter(|result| result.text.len() > LEAST_OUTPUT_BYTES) else {
            return false;
        };
        longest.text = ends_of(&longest.text, longest.text.len() / 2);
        true
    }
}
