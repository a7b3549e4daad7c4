//! Acting on Chromium's page, for the verifier and for the agent.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use choir_http::assets;
use serde_json::{Value, json};

use super::devtools::Browser;

const LOOK_EVERY: Duration = Duration::from_millis(50);
const SETTLE_FOR: Duration = Duration::from_millis(500);

impl Browser {
    /// One of our own assets, for every page from now on.
    pub async fn add_script(&mut self, name: &str) -> Result<()> {
        let source = String::from_utf8_lossy(assets::plain(name).unwrap_or_default());
        self.call("Page.addScriptToEvaluateOnNewDocument", json!({"source": source}))
            .await
            .map(drop)
    }

    pub async fn navigate(&mut self, url: &str) -> Result<()> {
        if let Some(error) =
            self.call("Page.navigate", json!({"url": url})).await?["errorText"].as_str()
        {
            bail!("The page did not open: {error}.");
        }
        Ok(())
    }

    pub async fn click(&mut self, place: &Value) -> Result<()> {
        for motion in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": motion, "x": place["x"], "y": place["y"], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event).await?;
        }
        Ok(())
    }

    /// A JPEG, in base64.
    pub async fn screenshot(&mut self) -> Result<String> {
        let shot =
            self.call("Page.captureScreenshot", json!({"format": "jpeg", "quality": 85})).await?;
        Ok(shot["data"].as_str().unwrap_or_default().into())
    }

    /// Gives what an action set off the time to show, or to throw.
    pub async fn settle(&mut self) -> Result<()> {
        self.wait_for("false", SETTLE_FOR).await.map(drop)
    }

    /// Until `expression` gives an object.
    pub async fn wait_for(&mut self, expression: &str, within: Duration) -> Result<Option<Value>> {
        let began = Instant::now();
        while began.elapsed() < within {
            let value = self.evaluate(expression).await?;
            if value.is_object() {
                return Ok(Some(value));
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
        Ok(None)
    }
}
