//! The ready browser verifier. It takes each step, and leaves a captioned picture of how it ended.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use base64::Engine;
use choir_api::headline;
use choir_api::http::API;
use choir_http::assets;
use choir_manifest::{Action, Tour};
use choir_verify::{EVIDENCE_VARIABLE, URL_VARIABLE, VERDICT};
use serde_json::{Value, json};

use super::devtools::Browser;
use super::{rehearsal, variable};

const BOOT_WITHIN: Duration = Duration::from_secs(60);
const FIND_WITHIN: Duration = Duration::from_secs(10);
/// A page with no watcher has no verdict to wait for.
const BOOT: &str =
    "globalThis.choirBoot ?? (document.readyState === 'complete' && { state: 'unwatched' })";

pub async fn browse(tour: String) -> Result<()> {
    if let Err(error) = follow(serde_json::from_str(&tour)?).await {
        println!("{VERDICT}{error}");
        std::process::exit(1);
    }
    Ok(())
}

async fn follow(Tour { steps, is_desktop }: Tour) -> Result<()> {
    let (site, evidence) = (variable(URL_VARIABLE)?, PathBuf::from(variable(EVIDENCE_VARIABLE)?));
    let mut browser = Browser::open().await?;
    // The desktop must bring its own watcher, as its frame will expect.
    for script in ["finder.js"].into_iter().chain((!is_desktop).then_some("watch.js")) {
        browser.add_script(script).await?;
    }
    browser.detour = Some(rehearsal::start().await?);
    let ours = [assets::KIT].into_iter().chain(is_desktop.then_some(API));
    let patterns: Vec<Value> =
        ours.map(|path| json!({"urlPattern": format!("{site}{path}*")})).collect();
    browser.call("Fetch.enable", json!({"patterns": patterns})).await?;
    for (number, step) in steps.iter().enumerate() {
        let outcome = take(&mut browser, &site, &step.action).await;
        let caption = if outcome.is_ok() {
            step.caption.clone()
        } else {
            format!("Failed: {}", step.caption)
        };
        println!("{caption}");
        if let Ok(shot) = browser.screenshot().await {
            let picture = base64::engine::general_purpose::STANDARD.decode(shot)?;
            std::fs::write(evidence.join(format!("{number}.jpg")), picture)?;
            std::fs::write(evidence.join(format!("{number}.txt")), caption)?;
        }
        outcome?;
    }
    Ok(())
}

async fn take(browser: &mut Browser, site: &str, action: &Action) -> Result<()> {
    match action {
        Action::Visit(path) => visit(browser, &format!("{site}{path}")).await?,
        Action::Expect(text) => drop(find(browser, "text", text).await?),
        Action::Click(name) => click(browser, "control", name).await?,
        Action::Fill { field, text } => {
            click(browser, "field", field).await?;
            browser.evaluate("document.execCommand('selectAll')").await?;
            browser.call("Input.insertText", json!({"text": text})).await?;
        }
    }
    browser.settle().await?;
    // Any step may have led to another page.
    judge_page(browser).await?;
    browser.errors.first().map_or(Ok(()), |error| {
        Err(anyhow!("A script threw: {}", headline(error.lines().next().unwrap_or_default())))
    })
}

async fn visit(browser: &mut Browser, url: &str) -> Result<()> {
    browser.navigate(url).await?;
    judge_page(browser).await
}

async fn judge_page(browser: &mut Browser) -> Result<()> {
    let verdict = format!("[{BOOT}].find((boot) => boot && boot.state !== 'starting')");
    let boot = browser
        .wait_for(&verdict, BOOT_WITHIN)
        .await?
        .context("The page never finished starting.")?;
    let status =
        browser.evaluate("performance.getEntriesByType('navigation')[0].responseStatus").await?;
    match boot["state"].as_str() {
        _ if status.as_u64() >= Some(400) => bail!("The server answered with {status}."),
        Some("ready") => Ok(()),
        Some("unwatched") => bail!("The page is blank, or has lost its `watch.js` script."),
        _ => bail!("{}", boot["reason"].as_str().unwrap_or_default().replace('\n', " ")),
    }
}

async fn click(browser: &mut Browser, kind: &str, name: &str) -> Result<()> {
    let place = find(browser, kind, name).await?;
    browser.click(&place).await
}

async fn find(browser: &mut Browser, kind: &str, name: &str) -> Result<Value> {
    let search = format!("globalThis.choirFind?.({}, {})", json!(kind), json!(name));
    browser
        .wait_for(&search, FIND_WITHIN)
        .await?
        .with_context(|| format!("The page shows no {kind} “{}”.", headline(name)))
}
