//! The real pi, on the scripted model server.

use std::path::Path;

use super::{ModelServer, json};

pub const PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/node_modules/.bin/pi");
pub const ARGUMENTS: &str =
    "--mode rpc --no-session --offline --provider scripted --model scripted";

pub fn set_up(home: &Path, model: &ModelServer) {
    let provider = json!({"baseUrl": model.url_for("openai"), "api": "openai-completions", "apiKey": "$OPENAI_API_KEY", "models": [{"id": "scripted"}]});
    let models = json!({"providers": {"scripted": provider}});
    std::fs::create_dir_all(home.join(".pi/agent")).unwrap();
    std::fs::write(home.join(".pi/agent/models.json"), models.to_string()).unwrap();
}

/// pi needs a newer Node than Choir does. scripts/test finds one.
pub fn variables(home: &Path) -> [(&'static str, String); 2] {
    let folders: Vec<_> =
        ["AGENT_NODE_FOLDER", "PATH"].into_iter().flat_map(std::env::var).collect();
    [("PATH", folders.join(":")), ("HOME", home.display().to_string())]
}
