//! An MCP server's tool, as the model is told of it.

use choir_daemon_rpc::helper::McpTool;
use choir_models::ToolSpec;
use serde_json::json;
use sha2::{Digest, Sha256};

/// What every vendor takes.
const NAME_BYTES: usize = 64;
const DESCRIPTION_BYTES: usize = 2000;

pub fn spec_of(server: &str, tool: &McpTool, is_taken: impl Fn(&str) -> bool) -> ToolSpec {
    let full = format!("mcp__{server}__{}", tool.name);
    let mut name =
        full.replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_");
    if name.len() > NAME_BYTES || is_taken(&name) {
        let mark = hex::encode(&Sha256::digest(format!("{server}\0{}", tool.name))[..4]);
        name.truncate(NAME_BYTES - mark.len() - 1);
        name = format!("{name}_{mark}");
    }
    let mut schema = tool.schema.clone();
    schema.remove("$schema");
    schema.insert("type".into(), json!("object"));
    schema.entry("properties").or_insert(json!({}));
    let said = &tool.description[..tool.description.floor_char_boundary(DESCRIPTION_BYTES)];
    ToolSpec {
        name,
        description: format!("From the MCP server {server}. {said}").trim_end().into(),
        parameters: schema.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_fit_every_vendor_and_differ() {
        let (long, mut names) = ("é".repeat(90), Vec::<String>::new());
        for name in ["a.b", "a/b", "a_b", &long, &format!("{long}x")] {
            let tool = McpTool {
                name: name.into(),
                description: String::new(),
                schema: Default::default(),
                read_only: false,
                destructive: false,
            };
            let name = spec_of("my server", &tool, |name| names.iter().any(|one| one == name)).name;
            assert!(
                name.len() <= 64
                    && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'),
                "{name}"
            );
            assert!(!names.contains(&name), "{name}");
            names.push(name);
        }
        assert_eq!(names[0], "mcp__my_server__a_b");
    }
}
