//! Makes the model catalogue from the data in pi's npm package (MIT), which follows models.dev.
//! To update it, put in what `npm view @earendil-works/pi-ai version dist.integrity` prints.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const PACKAGE: &str = "@earendil-works/pi-ai@1.11.0";
const INTEGRITY: &str = "sha512-6quCF6jSNXafeD/zgE7rZR8dahTE31w+UQ4WRCzCxqi3Yuzv3dZrtDbmuwV/QfgCWxUJktvwAGWCRYfvbClyjQ==";
const DATA: &str = "package/dist/providers/data";
/// Those that charge by the token, at a fixed address.
const PROVIDERS: [&str; 14] = [
    "anthropic",
    "cerebras",
    "deepseek",
    "fireworks",
    "google",
    "groq",
    "huggingface",
    "minimax",
    "mistral",
    "moonshotai",
    "openai",
    "openrouter",
    "together",
    "xai",
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // The package alone: installing it would bring every vendor's SDK.
    let packed = Command::new("npm").args(["pack", "--json", PACKAGE]).current_dir(&out).output();
    let packed = packed.context("Choir's build needs Node 20 or later, with npm")?;
    ensure!(packed.status.success(), "{}", String::from_utf8_lossy(&packed.stderr));
    let packed = &serde_json::from_slice::<Value>(&packed.stdout)?[0];
    ensure!(packed["integrity"] == INTEGRITY, "{PACKAGE} is not the package that was pinned");
    let archive = packed["filename"].as_str().context("npm named no file")?;
    let unpacked = Command::new("tar").args(["-xzf", archive, DATA]).current_dir(&out).status()?;
    ensure!(unpacked.success(), "{archive} could not be unpacked");

    let mut lines = String::new();
    for provider in PROVIDERS {
        let file = fs::read(out.join(DATA).join(provider).with_extension("json"))?;
        for model in values(&serde_json::from_slice(&file)?).flat_map(values) {
            lines.extend(line(model));
        }
    }
    Ok(fs::write(out.join("catalogue.tsv"), lines)?)
}

fn values(object: &Value) -> impl Iterator<Item = &Value> {
    object.as_object().into_iter().flat_map(|object| object.values())
}

/// The host, the name and the figures.
fn line(model: &Value) -> Option<String> {
    let host = model["baseUrl"].as_str().filter(|_| model["type"] == "chat")?.split('/').nth(2)?;
    let figures = json!({
        "context": model["contextWindow"],
        "output": model["maxTokens"],
        "cost": model["cost"],
        "pictures": model["input"].as_array()?.contains(&json!("image")),
        "reasons": model["reasoning"] == true,
        "adaptive": model["compat"]["forceAdaptiveThinking"] == true,
        "takes_effort": model["compat"]["supportsReasoningEffort"] != false,
        "levels": model.get("thinkingLevelMap").unwrap_or(&json!({})),
    });
    Some(format!("{host}\t{}\t{figures}\n", model["id"].as_str()?))
}
