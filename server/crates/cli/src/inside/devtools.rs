//! One page in a headless Chromium, driven over its DevTools pipe.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use choir_verify::BROWSERS;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Split};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

/// Its own sandbox cannot start inside ours. Only the page may use the gate, not Chromium's own services.
const FLAGS: &str = "--headless --no-sandbox --remote-debugging-pipe --no-proxy-server --disable-gpu --no-first-run \
    --disable-background-networking --disable-component-update --disable-crash-reporter --hide-scrollbars \
    --disable-features=AimEnabled,AutofillServerCommunication,OptimizationHints,PreconnectToSearch,Translate";
const ANSWER_WITHIN: Duration = Duration::from_secs(30);
const CONSOLE_LINES: usize = 50;
const CONSOLE_LINE_BYTES: usize = 1000;

pub struct Browser {
    _child: Child,
    requests: ChildStdin,
    replies: Split<BufReader<ChildStdout>>,
    last_id: u64,
    session: Option<Value>,
    profile: tempfile::TempDir,
    /// Where requests that were held are sent instead.
    pub detour: Option<SocketAddr>,
    /// What the page has thrown and not caught.
    pub errors: Vec<String>,
    /// The latest that it has logged or thrown.
    pub console: VecDeque<String>,
}

impl Browser {
    pub async fn open() -> Result<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let program = BROWSERS.iter().find_map(|name| {
            std::env::split_paths(&path)
                .map(|folder| folder.join(name))
                .find(|program| program.is_file())
        });
        let program = program.context(
            "Chromium is not installed. Install it on the server, as with `apt install chromium`, or add it to the `packages` of a declared environment.",
        )?;
        let profile = tempfile::tempdir()?;
        // It reads descriptor 3 and writes 4.
        let mut child = Command::new("sh")
            .args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >"$HOME/log" 2>&1"#, "sh"])
            .arg(program)
            .args(FLAGS.split_whitespace())
            .arg(format!("--user-data-dir={}", profile.path().join("profile").display()))
            .env("HOME", profile.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let (requests, replies) =
            child.stdin.take().zip(child.stdout.take()).context("Chromium has no pipe.")?;
        let mut browser = Self {
            _child: child,
            requests,
            replies: BufReader::new(replies).split(0),
            last_id: 0,
            session: None,
            profile,
            detour: None,
            errors: Vec::new(),
            console: VecDeque::new(),
        };
        let gate =
            std::env::var("http_proxy").map_or(json!({}), |gate| json!({"proxyServer": gate}));
        let context =
            browser.call("Target.createBrowserContext", gate).await?["browserContextId"].take();
        let target = browser
            .call("Target.createTarget", json!({"url": "about:blank", "browserContextId": context}))
            .await?["targetId"]
            .take();
        browser.session = Some(
            browser
                .call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))
                .await?["sessionId"]
                .take(),
        );
        browser.call("Page.enable", json!({})).await?;
        browser.call("Runtime.enable", json!({})).await?;
        browser
            .call(
                "Emulation.setDeviceMetricsOverride",
                json!({"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": false}),
            )
            .await?;
        Ok(browser)
    }

    pub async fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        let id = self.send(method, params).await?;
        let reply = async {
            loop {
                let mut message = self.receive().await?;
                if message["id"] != id {
                    self.hear(&message).await?;
                } else if let Some(error) = message["error"]["message"].as_str() {
                    bail!("Chromium refused {method}: {error}.");
                } else {
                    return Ok(message["result"].take());
                }
            }
        };
        tokio::time::timeout(ANSWER_WITHIN, reply).await.context("The page stopped responding.")?
    }

    /// Null while the page is being replaced.
    pub async fn evaluate(&mut self, expression: &str) -> Result<Value> {
        match self
            .call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}))
            .await
        {
            Ok(mut outcome) => Ok(outcome["result"]["value"].take()),
            Err(error) if error.to_string().starts_with("Chromium refused") => Ok(Value::Null),
            Err(error) => Err(error),
        }
    }

    async fn send(&mut self, method: &str, params: Value) -> Result<u64> {
        self.last_id += 1;
        let mut message = json!({"id": self.last_id, "method": method, "params": params});
        self.session.clone().into_iter().for_each(|session| message["sessionId"] = session);
        // If it has gone, the next read says why.
        let _ = self.requests.write_all(format!("{message}\0").as_bytes()).await;
        Ok(self.last_id)
    }

    async fn receive(&mut self) -> Result<Value> {
        let Some(message) = self.replies.next_segment().await? else {
            eprintln!(
                "{}",
                std::fs::read_to_string(self.profile.path().join("log")).unwrap_or_default()
            );
            bail!("Chromium stopped. The sandbox’s memory limit may be too low for it.");
        };
        Ok(serde_json::from_slice(&message)?)
    }

    fn log(&mut self, mut line: String) {
        line.truncate(line.floor_char_boundary(CONSOLE_LINE_BYTES));
        self.console.push_back(line);
        self.console.drain(..self.console.len().saturating_sub(CONSOLE_LINES));
    }

    async fn hear(&mut self, event: &Value) -> Result<()> {
        let (details, text) =
            (&event["params"], |value: &Value| value.as_str().unwrap_or_default().to_owned());
        match event["method"].as_str().unwrap_or_default() {
            "Runtime.exceptionThrown" => {
                let thrown = &details["exceptionDetails"];
                let error = text(
                    [&thrown["exception"]["description"], &thrown["exception"]["value"]]
                        .into_iter()
                        .find(|one| one.is_string())
                        .unwrap_or(&thrown["text"]),
                );
                eprintln!("{error}");
                self.log(format!("uncaught: {error}"));
                self.errors.push(error);
            }
            "Runtime.consoleAPICalled" => {
                let said: Vec<String> =
                    details["args"].as_array().into_iter().flatten().map(shown).collect();
                let line = format!("console.{}: {}", text(&details["type"]), said.join(" "));
                if details["type"] == "error" {
                    eprintln!("{line}");
                }
                self.log(line);
            }
            // Such as a request that failed. Chromium asks for the icon by itself.
            "Log.entryAdded" if !text(&details["entry"]["url"]).ends_with("/favicon.ico") => {
                let [level, said, url] =
                    ["level", "text", "url"].map(|part| text(&details["entry"][part]));
                self.log(format!("{level}: {said} {url}"));
            }
            "Page.javascriptDialogOpening" => {
                self.log(format!(
                    "{}, accepted: {}",
                    text(&details["type"]),
                    text(&details["message"])
                ));
                self.send("Page.handleJavaScriptDialog", json!({"accept": true})).await?;
            }
            "Fetch.requestPaused" => {
                let asked = url::Url::parse(&text(&details["request"]["url"]))?;
                let url = self.detour.map(|detour| {
                    format!("http://{detour}{}", &asked[url::Position::BeforePath..])
                });
                self.send(
                    "Fetch.continueRequest",
                    json!({"requestId": details["requestId"], "url": url}),
                )
                .await?;
            }
            _ => {}
        }
        Ok(())
    }
}

/// An argument of `console.log`, as the console would show it.
fn shown(argument: &Value) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    match argument["preview"]["properties"].as_array().filter(|_| argument["subtype"] != "error") {
        Some(all) => {
            let property =
                |one: &Value| format!("{}: {}", plain(&one["name"]), plain(&one["value"]));
            format!("{{{}}}", all.iter().map(property).collect::<Vec<_>>().join(", "))
        }
        None => plain(
            argument.get("value").or(argument.get("description")).unwrap_or(&argument["type"]),
        ),
    }
}
