//! The client of one MCP server that the workspace declares, over stdio or Streamable HTTP.

use std::process::Stdio;

use anyhow::{Context, Result, anyhow, bail};
use choir_daemon_rpc::helper::{McpRequest, McpServer, McpTool, Reply};
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, ContentBlock,
    Implementation, ProtocolVersion, ResourceContents, Tool,
};
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use tokio::process::Command;

use super::helper::{answer, next_request};

/// A failure to connect ends it, so that the server's own errors are told with its exit.
pub async fn mcp_client() -> Result<()> {
    let Some(McpRequest::Connect(server)) = next_request().await? else {
        bail!("No server was named.")
    };
    let client = connect(&server).await.map_err(|error| anyhow!("{error:#}"))?;
    let has_tools = client.peer_info().is_some_and(|info| info.capabilities.tools.is_some());
    let tools = if has_tools { client.list_all_tools().await? } else { Vec::new() };
    answer(Ok(Reply { tools: tools.into_iter().map(described).collect(), ..Reply::default() }))?;
    while let Some(McpRequest::Call { tool, arguments }) = next_request().await? {
        let result =
            client.call_tool(CallToolRequestParams::new(tool).with_arguments(arguments)).await;
        answer(result.map(reply_of).context("The MCP server failed"))?;
    }
    Ok(())
}

async fn connect(server: &McpServer) -> Result<RunningService<RoleClient, ClientConfig>> {
    let us = Implementation::new("choir", env!("CARGO_PKG_VERSION"));
    let mut config = ClientConfig::new(ClientCapabilities::default(), us);
    config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
    let Some(program) = &server.command else {
        let mut http = StreamableHttpClientTransportConfig::with_uri(expanded(
            server.url.as_deref().unwrap_or_default(),
        )?);
        for (name, value) in &server.headers {
            http.custom_headers.insert(name.parse()?, expanded(value)?.parse()?);
        }
        return Ok(config.serve(StreamableHttpClientTransport::from_config(http)).await?);
    };
    let mut command = Command::new(if server.shell_line().is_some() {
        std::env::var("SHELL").unwrap_or("bash".into())
    } else {
        expanded(program)?
    });
    command.args(server.shell_line().into_iter().flat_map(|line| ["-c", "--", line]));
    for argument in &server.args {
        command.arg(expanded(argument)?);
    }
    for (name, value) in &server.env {
        command.env(name, expanded(value)?);
    }
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = child.with_context(|| format!("{program} cannot be run"))?;
    let pipes = child.stdout.take().zip(child.stdin.take()).context("It has no pipes.")?;
    Ok(config.serve(pipes).await?)
}

/// Fills in `${NAME}` and `${NAME:-default}` from the sandbox's variables.
fn expanded(mut text: &str) -> Result<String> {
    let mut whole = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inside, after)) = rest.split_once('}')
    {
        let (name, default) = inside
            .split_once(":-")
            .map_or((inside, None), |(name, default)| (name, Some(default.into())));
        let value = std::env::var(name).ok().or(default);
        whole += before;
        whole += &value.with_context(|| format!("The sandbox has no variable {name}."))?;
        text = after;
    }
    Ok(whole + text)
}

fn described(tool: Tool) -> McpTool {
    let hints = tool.annotations.unwrap_or_default();
    let read_only = hints.read_only_hint == Some(true);
    McpTool {
        name: tool.name.into(),
        description: tool.description.unwrap_or_default().into(),
        schema: (*tool.input_schema).clone(),
        read_only,
        destructive: !read_only && hints.destructive_hint == Some(true),
    }
}

fn reply_of(result: CallToolResult) -> Reply {
    let (mut parts, mut pictures) = (Vec::new(), Vec::new());
    for block in result.content {
        match block {
            ContentBlock::Text(content) => parts.push(content.text),
            ContentBlock::Image(image) => pictures.push(image.data),
            ContentBlock::ResourceLink(link) => parts.push(link.uri.clone()),
            ContentBlock::Resource(embedded) => parts.push(match embedded.resource {
                ResourceContents::TextResourceContents { text, .. } => text,
                _ => "[A binary resource was left out.]".into(),
            }),
            _ => parts.push("[Content that is neither text nor a picture was left out.]".into()),
        }
    }
    if parts.is_empty() {
        parts.extend(result.structured_content.map(|value| value.to_string()));
    }
    Reply {
        text: parts.join("\n"),
        failed: result.is_error == Some(true),
        pictures,
        tools: Vec::new(),
    }
}
