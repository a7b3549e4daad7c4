//! Testing a model by a real round trip: it calls a tool, and repeats what the tool said.

use choir_api::{FigureSource, ModelTest, ModelTestOutcome, ModelTestStep, format};
use serde_json::json;

use crate::vendor::Vendor;
use crate::{Conversation, Ending, Message, ModelClient, Reply, ToolResult, ToolSpec};

/// With less, a thread is compacted after every few files.
const ROOMY_WINDOW: u64 = 16_000;

/// Holds what was found, or what to fix.
type Finding = (ModelTestOutcome, String);

impl ModelClient {
    pub async fn test(&self) -> ModelTest {
        self.rediscover().await;
        let mut steps = Vec::new();
        let mut note = |name: &str, (outcome, detail): Finding| {
            steps.push(ModelTestStep { name: name.into(), outcome, detail });
        };
        let failure = self.round_trip(&mut note).await.err();
        let works = failure.is_none();
        match failure {
            Some((step, why)) => note(step, (ModelTestOutcome::Failed, why)),
            None => {
                note("Context window", self.window_finding());
                note("Price", self.price_finding());
            }
        }
        ModelTest { works, steps }
    }

    /// The error names the step that failed.
    async fn round_trip(
        &self,
        note: &mut impl FnMut(&str, Finding),
    ) -> Result<(), (&'static str, String)> {
        let path = json!({"type": "string", "description": "The file's name."});
        let mut conversation = Conversation {
            system: "You are a coding agent. Use your tool.".into(),
            tools: vec![ToolSpec {
                name: "read".into(),
                description: "Read a text file.".into(),
                parameters: json!({"type": "object", "properties": {"path": path}, "required": ["path"]}),
            }],
            messages: vec![Message::user("Read the file code.txt, and tell me the number in it.")],
            counted: None,
        };
        let ask = async |step,
                         conversation: &Conversation|
               -> Result<Reply, (&'static str, String)> {
            // With no retries, since a person is waiting.
            match self.attempt(conversation, &drop).await {
                Ok(Reply { ending: Ending::Refused(why), .. }) => {
                    Err((step, format!("The model declined. {why}")))
                }
                outcome => outcome.map_err(|failure| (step, self.error_of(failure).to_string())),
            }
        };
        let first = ask("Connection", &conversation).await?.message;
        note("Connection", (ModelTestOutcome::Passed, format!("{} answered.", self.model.name)));
        if first.calls.is_empty() {
            let cure = match self.profile().vendor {
                Vendor::LlamaCpp => {
                    "Start llama-server with --jinja, and a model whose template has tools."
                }
                Vendor::Vllm => {
                    "Start vLLM with --enable-auto-tool-choice and a --tool-call-parser."
                }
                _ => "Choose a model that can call tools.",
            };
            return Err((
                "Tool call",
                format!("It did not call the tool that it was asked to. {cure}"),
            ));
        }
        note("Tool call", (ModelTestOutcome::Passed, "It called a tool.".into()));
        let number = (1000 + u16::from_le_bytes(choir_base::random_bytes()) % 9000).to_string();
        let answer = |call_id| {
            Message::Tool(ToolResult {
                call_id,
                text: format!("The number is {number}."),
                ..ToolResult::default()
            })
        };
        let answers: Vec<_> = first.calls.iter().map(|call| answer(call.id.clone())).collect();
        conversation.messages.extend([Message::Assistant(first)].into_iter().chain(answers));
        let second = ask("Tool result", &conversation).await?.message;
        if second.is_empty() {
            return Err((
                "Tool result",
                "It gave an empty reply to the tool's result. Try another model.".into(),
            ));
        }
        note("Tool result", match second.text.contains(&number) {
            true => (ModelTestOutcome::Passed, "It read the tool's result.".into()),
            false => (ModelTestOutcome::Warning, "The server took the result, but the model did not repeat it. It may be too weak for real work.".into()),
        });
        Ok(())
    }

    fn window_finding(&self) -> Finding {
        let (profile, served) = (self.profile(), self.findings.lock().reported.context);
        let (size, cure) = (format::thousands(profile.window), profile.vendor.how_to_widen());
        let warn = |detail| (ModelTestOutcome::Warning, detail);
        match (served, profile.window_source) {
            (Some(served), _) if served < profile.window => warn(format!(
                "{size} tokens were entered, but the server has room for {}. {cure}",
                format::thousands(served)
            )),
            (_, FigureSource::Unknown) => warn(format!(
                "It is not known, so Choir assumes {size} tokens. Enter it if you know it."
            )),
            _ if profile.window < ROOMY_WINDOW => {
                warn(format!("{size} tokens is too little for real work. {cure}"))
            }
            _ => (ModelTestOutcome::Passed, format!("{size} tokens.")),
        }
    }

    fn price_finding(&self) -> Finding {
        let tariff = self.profile().tariff;
        let [input, output] = [tariff.prices.input, tariff.prices.output].map(format::dollars);
        match tariff.source {
            FigureSource::Unknown => (
                ModelTestOutcome::Warning,
                "It is not known. Enter the prices to see what a thread costs.".into(),
            ),
            FigureSource::Local => {
                (ModelTestOutcome::Passed, "A local model costs nothing.".into())
            }
            FigureSource::Entered | FigureSource::Server | FigureSource::Catalogue => (
                ModelTestOutcome::Passed,
                format!("{input} in and {output} out, for a million tokens."),
            ),
        }
    }
}
