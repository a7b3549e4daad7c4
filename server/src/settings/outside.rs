//! The outside services: mail, chat and GitHub.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use choir_messaging::telegram::Telegram;
use choir_messaging::whatsapp::Whatsapp;
use choir_messaging::{Mail, Services, http_client};
use choir_pulls::{Bot, Identity, Signing};
use ipnet::IpNet;
use url::Url;

use super::COUNT;
use super::sources::Sources;

#[derive(Clone)]
pub struct Outside {
    pub messaging: Services,
    pub bot: Option<Bot>,
    pub shares_token: bool,
    pub channel_cooldown: Duration,
    pub recovery_wait: Duration,
    pub trusted_proxies: Vec<IpNet>,
}

impl Outside {
    pub fn read(given: &Sources) -> Result<Self> {
        let network =
            |text: &str| text.trim().parse().or(text.trim().parse::<IpAddr>().map(IpNet::from));
        let proxies = |text: &str| {
            text.split(',')
                .map(network)
                .collect::<Result<_, _>>()
                .or(Err("it must list addresses or networks, such as 127.0.0.1 or 10.0.0.0/8"))
        };
        Ok(Self {
            bot: bot(given)?,
            shares_token: given.text("github_token") == given.text("github_bot_token"),
            messaging: Services {
                mail: mail(given)?,
                telegram: telegram(given)?,
                whatsapp: whatsapp(given)?,
            },
            recovery_wait: seconds(given, "recovery_wait_seconds", 24 * 60 * 60)?,
            channel_cooldown: seconds(given, "channel_cooldown_seconds", 24 * 60 * 60)?,
            trusted_proxies: given.read("trusted_proxies", proxies)?.unwrap_or_default(),
        })
    }
}

fn seconds(given: &Sources, key: &str, default: u32) -> Result<Duration> {
    Ok(Duration::from_secs(given.parsed(key, COUNT)?.map_or(default, NonZeroU32::get).into()))
}

/// With no slash at its end.
pub(super) fn base_url(given: &Sources, key: &str, default: &str) -> Result<String> {
    let check = |text: &str| {
        let is_web = Url::parse(text).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
        is_web
            .then(|| text.trim_end_matches('/').to_owned())
            .ok_or(format!("it must be a URL, such as {default}"))
    };
    Ok(given.read(key, check)?.unwrap_or(default.into()))
}

fn needed(given: &Sources, key: &str, service: &str) -> Result<String> {
    given
        .text(key)
        .ok_or_else(|| anyhow!("{service} is partly set up. Set CHOIR_{} too.", key.to_uppercase()))
}

fn mail(given: &Sources) -> Result<Option<Mail>> {
    let from = || needed(given, "mail_from", "Mail");
    let mail = match (given.text("resend_key"), given.text("smtp_url")) {
        (None, None) => return Ok(None),
        (Some(key), None) => Mail::resend(
            http_client()?,
            &from()?,
            base_url(given, "resend_url", "https://api.resend.com")?,
            key.into(),
        ),
        (None, Some(url)) => Mail::smtp(&from()?, &url),
        _ => bail!("Set `resend_key` or `smtp_url`, not both."),
    };
    mail.map(Some).map_err(|why| anyhow!(why))
}

fn telegram(given: &Sources) -> Result<Option<Telegram>> {
    let Some(token) = given.text("telegram_token") else { return Ok(None) };
    let secret = given.text("telegram_webhook_secret");
    let fits = |text: &String| {
        (16..=256).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    };
    if !secret.iter().all(fits) {
        bail!(
            "`telegram_webhook_secret` must be 16 to 256 letters, digits, - or _. Make one with `openssl rand -hex 32`."
        );
    }
    let url = base_url(given, "telegram_url", "https://api.telegram.org")?;
    Ok(Some(Telegram {
        http: http_client()?,
        url,
        token: token.into(),
        webhook_secret: secret.map(Into::into),
    }))
}

fn whatsapp(given: &Sources) -> Result<Option<Whatsapp>> {
    let Some(token) = given.text("whatsapp_token") else { return Ok(None) };
    let needed = |key| needed(given, key, "WhatsApp");
    Ok(Some(Whatsapp {
        http: http_client()?,
        url: base_url(given, "whatsapp_url", "https://graph.facebook.com/v25.0")?,
        token: token.into(),
        phone_id: needed("whatsapp_phone_id")?,
        app_secret: needed("whatsapp_app_secret")?.into(),
        verify_token: needed("whatsapp_verify_token")?.into(),
        template: needed("whatsapp_template")?,
        notice_template: given.text("whatsapp_notice_template"),
        language: given.text("whatsapp_language").unwrap_or("en_US".into()),
    }))
}

fn bot(given: &Sources) -> Result<Option<Bot>> {
    let Some(token) = given.text("github_bot_token") else { return Ok(None) };
    let url = given.read("github_url", |text| {
        Url::parse(text).ok().filter(|url| url.path() == "/").ok_or("it must be a URL with no path")
    })?;
    // Guessing could send an Enterprise token to the public site.
    let api_url =
        url.as_ref().map_or("https://api.github.com".into(), |url| format!("{url}api/v3"));
    let api_url = if url.as_ref().and_then(Url::host_str) == Some("github.com") {
        "https://api.github.com".into()
    } else {
        api_url
    };
    let signing = match (given.text("bot_ssh_key"), given.text("bot_gpg_key")) {
        (Some(_), Some(_)) => bail!("Set `bot_ssh_key` or `bot_gpg_key`, not both."),
        (Some(file), None) => {
            Some(Signing { format: "ssh", key: std::path::absolute(file)?.display().to_string() })
        }
        (None, key) => key.map(|key| Signing { format: "openpgp", key }),
    };
    let (name, email) = (given.text("bot_name"), given.text("bot_email"));
    let identity = Identity::checked(
        name.as_deref().unwrap_or("Choir"),
        email.as_deref().unwrap_or("bot@choir.invalid"),
    );
    let listed = given.text("github_repositories").unwrap_or_default().to_lowercase();
    Ok(Some(Bot {
        http: http_client()?,
        token: token.into(),
        api_url: base_url(given, "github_api_url", &api_url)?,
        url: url.map_or_else(|| Url::parse("https://github.com"), Ok)?,
        repositories: listed
            .split(',')
            .map(str::trim)
            .filter(|one| !one.is_empty())
            .map(Into::into)
            .collect(),
        identity: identity.map_err(|why| anyhow!(why))?,
        signing,
        review_every: seconds(given, "review_poll_seconds", 60)?,
        review_rounds: given.parsed("review_rounds", "a whole number")?.unwrap_or(5),
    }))
}
