//! The agent's `fetch`: prints a page as text. It reaches the web as any program here does, by the gate.

use anyhow::{Context, Result, anyhow, bail};
use choir_api::limits::MIB;
use encoding_rs::Encoding;
use htmd::HtmlToMarkdown;
use reqwest::header::{ACCEPT, CONTENT_TYPE};

const PAGE_BYTES: usize = 8 * MIB;
const ERROR_PAGE_BYTES: usize = 2000;
const UNREAD_TAGS: [&str; 7] = ["head", "script", "style", "noscript", "template", "svg", "iframe"];

pub async fn fetch(url: String) -> Result<()> {
    let client = reqwest::Client::builder()
        .user_agent(concat!("choir/", env!("CARGO_PKG_VERSION")))
        .build()?;
    let request = client.get(&url).header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.8");
    let with_causes =
        |error: reqwest::Error| anyhow!("The page did not arrive: {:#}.", anyhow!(error));
    let mut response = request.send().await.map_err(with_causes)?;
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let (kind, mut body) = (kind.unwrap_or_default().to_lowercase(), Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(with_causes)? {
        body.extend_from_slice(&chunk);
        if body.len() > PAGE_BYTES {
            bail!("The page is over 8 MiB. Download it with execute.");
        }
    }
    let text = readable(&body, &kind);
    if !response.status().is_success() {
        let text = text.unwrap_or_default();
        bail!(
            "The server answered {}.\n{}",
            response.status(),
            &text[..text.floor_char_boundary(ERROR_PAGE_BYTES)]
        );
    }
    // Links in the page are relative to where it really is.
    println!("{}\n\n{}", response.url(), text?.trim_end());
    Ok(())
}

fn readable(body: &[u8], kind: &str) -> Result<String> {
    let label = kind.split(';').find_map(|part| part.trim().strip_prefix("charset="));
    let text = match label.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes()))
    {
        Some(encoding) => Some(encoding.decode(body).0.into_owned()),
        None => choir_text::decode(body).map(|(text, _)| text),
    };
    let text = text.filter(|text| !text.contains('\0') && !kind.starts_with("application/pdf"));
    let text =
        text.with_context(|| format!("This is not text but {kind:?}. Download it with execute."))?;
    if !kind.contains("html") {
        return Ok(text);
    }
    Ok(HtmlToMarkdown::builder().skip_tags(UNREAD_TAGS.into()).build().convert(text.as_str())?)
}
