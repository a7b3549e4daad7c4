//! `choir model test`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use choir_api::http::TOKEN_VARIABLE;
use choir_api::{ModelId, ModelSettings, ModelTestOutcome, endpoints};
use choir_config::Settings;
use choir_models::ModelClient;
use clap::Subcommand;

use super::{Client, Target, plain, say, say_json};

#[derive(Subcommand)]
pub enum ModelCommand {
    /// Make a real round trip with a tool, and say what works and what to fix
    ///
    /// With CHOIR_TOKEN, it tests your model on a running server. Otherwise it tests the one in this machine's settings.
    Test {
        /// The name of a saved model [default: your default model]
        name: Option<String>,
        #[command(flatten)]
        target: Target,
    },
}

impl ModelCommand {
    pub async fn run(self, settings: impl FnOnce() -> Result<Settings>) -> Result<ExitCode> {
        let Self::Test { name, target } = self;
        let test = if name.is_some() || std::env::var_os(TOKEN_VARIABLE).is_some() {
            let client = Client::connect(&target)?;
            client.call(endpoints::test_saved_model(&find(&client, name).await?)).await?
        } else {
            let none = format!(
                "No model is set up here. Set CHOIR_MODEL_URL or a vendor's key, or set {TOKEN_VARIABLE} to test one that was saved in Settings."
            );
            ModelClient::trusted(settings()?.model.context(none)?)?.test().await
        };
        if target.json {
            say_json(&test)?;
        }
        for step in test.steps.iter().filter(|_| !target.json) {
            let mark = match step.outcome {
                ModelTestOutcome::Passed => "ok",
                ModelTestOutcome::Warning => "warn",
                ModelTestOutcome::Failed => "FAIL",
            };
            say(&format!("{mark:<5} {}: {}\n", step.name, plain(&step.detail)))?;
        }
        Ok(if test.works { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// By its name or its id. With neither, the default.
pub async fn find(client: &Client, name: Option<String>) -> Result<ModelId> {
    let ModelSettings { current, models } = client.call(endpoints::get_model()).await?;
    let names: String = models.iter().map(|one| format!("\n  {}", plain(&one.model))).collect();
    let model = match name {
        Some(name) => models
            .into_iter()
            .find(|one| one.model == name || one.id.0 == name)
            .with_context(|| format!("You have no such model. Yours are:{names}"))?,
        None => current.context("You have no model. Add one in Settings.")?,
    };
    Ok(model.id)
}
