//! The agent's `browser`: one page that stays open, and what it shows after each action.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use choir_api::headline;
use choir_daemon_rpc::helper::{BrowserRequest, Reply};
use serde_json::{Value, json};

use super::devtools::Browser;
use super::helper::{answer, next_request};
use super::keys;

const LOAD_WITHIN: Duration = Duration::from_secs(20);
const FIND_WITHIN: Duration = Duration::from_secs(3);
const TEXT_BYTES: usize = 8 * 1024;
const PAGE: &str = "({ url: location.href, title: document.title, text: document.body?.innerText, \
    status: performance.getEntriesByType('navigation')[0]?.responseStatus })";
const SELECT: &str = "(selector) => { const found = document.querySelector(selector); \
    found?.scrollIntoView({ block: 'nearest', behavior: 'instant' }); const box = found?.getBoundingClientRect(); \
    return box?.width ? { x: box.x + box.width / 2, y: box.y + box.height / 2 } : null }";

pub async fn browser() -> Result<()> {
    let mut open = None;
    while let Some(request) = next_request().await? {
        answer(serve(&mut open, request).await)?;
    }
    Ok(())
}

/// A browser that has stopped responding is dropped, so that the next `open` gets a new one.
async fn serve(open: &mut Option<Browser>, request: BrowserRequest) -> Result<Reply> {
    let mut browser = match (open.take(), &request) {
        (Some(browser), _) => browser,
        (None, BrowserRequest::Open(_)) => {
            let mut browser = Browser::open().await?;
            browser.add_script("finder.js").await?;
            browser.call("Log.enable", json!({})).await?;
            browser
        }
        (None, _) => bail!("No page is open. First use the action open, with a url."),
    };
    let acted = act(&mut browser, request).await;
    let mut reply =
        look(&mut browser).await.context("The browser was closed. Open the page again")?;
    if let Err(error) = acted {
        (reply.text, reply.failed) = (format!("{error}\n\n{}", reply.text), true);
    }
    *open = Some(browser);
    Ok(reply)
}

async fn act(browser: &mut Browser, request: BrowserRequest) -> Result<()> {
    match request {
        BrowserRequest::Open(url) => browser.navigate(&url).await?,
        BrowserRequest::Click(target) => click(browser, &["control", "text"], &target).await?,
        BrowserRequest::Type { field, text } => {
            if let Some(field) = field {
                click(browser, &["field"], &field).await?;
                browser.evaluate("document.execCommand('selectAll')").await?;
            }
            browser.call("Input.insertText", json!({"text": text})).await?;
        }
        BrowserRequest::Press(key) => {
            for event in keys::events_of(&key)? {
                browser.call("Input.dispatchKeyEvent", event).await?;
            }
        }
        BrowserRequest::Look => {}
    }
    browser.wait_for("document.readyState === 'complete' && {}", LOAD_WITHIN).await?;
    browser.settle().await
}

/// By what a person would read, and failing that as a selector.
async fn click(browser: &mut Browser, kinds: &[&str], target: &str) -> Result<()> {
    let finds = kinds
        .iter()
        .map(|kind| format!("globalThis.choirFind?.({}, {})", json!(kind), json!(target)));
    let finds = finds.chain([format!("({SELECT})({})", json!(target))]);
    let place = browser.wait_for(&finds.collect::<Vec<_>>().join(" ?? "), FIND_WITHIN).await?;
    browser
        .click(
            &place.with_context(|| {
                format!("The page shows no {} “{}”.", kinds[0], headline(target))
            })?,
        )
        .await
}

async fn look(browser: &mut Browser) -> Result<Reply> {
    let page = browser.evaluate(PAGE).await?;
    let picture = browser.screenshot().await?;
    let part = |name: &str| page[name].as_str().unwrap_or_default();
    let (shown, rest) = part("text").split_at(part("text").floor_char_boundary(TEXT_BYTES));
    let mut lines = vec![format!("URL: {}", part("url")), format!("Title: {}", part("title"))];
    lines.extend(
        page.get("status")
            .and_then(Value::as_u64)
            .filter(|status| *status >= 400)
            .map(|status| format!("Status: {status}")),
    );
    lines.push(if browser.console.is_empty() { "Console: nothing new" } else { "Console:" }.into());
    lines.extend(browser.console.drain(..));
    lines.push(format!("Text:\n{shown}"));
    lines.extend((!rest.is_empty()).then(|| format!("[… {} more bytes]", rest.len())));
    Ok(Reply { text: lines.join("\n"), pictures: vec![picture], ..Reply::default() })
}
