//! The outside services: mail, chat and GitHub.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use choir_messaging::telegram::Telegram;
use choir_messaging::whatsapp::Whatsapp;
use choir_messaging::{Mail, Services, http_client};
use choir_tasks::{Bot, GitHub, GitHubSite, Identity, Signing};
use ipnet::IpNet;
use url::Url;

use crate::table::{GITHUB_API, Values};

#[derive(Clone)]
pub struct Outside {
    pub messaging: Services,
    pub github: GitHubSite,
    pub bot: Option<Bot>,
    pub shares_token: bool,
    pub channel_cooldown: Duration,
    pub recovery_wait: Duration,
    pub trusted_proxies: Vec<IpNet>,
}

impl Outside {
    pub(super) fn of(values: &Values) -> Result<Self> {
        Ok(Self {
            github: github(values)?,
            bot: bot(values)?,
            shares_token: values.github_token == values.github_bot_token,
            messaging: Services {
                mail: mail(values)?,
                telegram: telegram(values)?,
                whatsapp: whatsapp(values)?,
            },
            recovery_wait: values.recovery_wait_seconds,
            channel_cooldown: values.channel_cooldown_seconds,
            trusted_proxies: values.trusted_proxies.clone(),
        })
    }
}

/// A setting that a service cannot do without, once another has turned it on.
macro_rules! needed {
    ($values:ident.$name:ident, $service:literal) => {
        $values.$name.clone().ok_or_else(|| {
            anyhow!(
                "{} is partly set up. Set CHOIR_{} too.",
                $service,
                stringify!($name).to_uppercase()
            )
        })
    };
}

fn mail(values: &Values) -> Result<Option<Mail>> {
    let from = || needed!(values.mail_from, "Mail");
    let mail = match (values.resend_key.clone(), &values.smtp_url) {
        (None, None) => return Ok(None),
        (Some(key), None) => {
            Mail::resend(http_client()?, &from()?, values.resend_url.clone(), key.into())
        }
        (None, Some(url)) => Mail::smtp(&from()?, url),
        _ => bail!("Set `resend_key` or `smtp_url`, not both."),
    };
    mail.map(Some).map_err(|why| anyhow!(why))
}

fn telegram(values: &Values) -> Result<Option<Telegram>> {
    let Some(token) = values.telegram_token.clone() else { return Ok(None) };
    Ok(Some(Telegram {
        http: http_client()?,
        url: values.telegram_url.clone(),
        token: token.into(),
        webhook_secret: values.telegram_webhook_secret.clone().map(Into::into),
    }))
}

fn whatsapp(values: &Values) -> Result<Option<Whatsapp>> {
    let Some(token) = values.whatsapp_token.clone() else { return Ok(None) };
    Ok(Some(Whatsapp {
        http: http_client()?,
        url: values.whatsapp_url.clone(),
        token: token.into(),
        phone_id: needed!(values.whatsapp_phone_id, "WhatsApp")?,
        app_secret: needed!(values.whatsapp_app_secret, "WhatsApp")?.into(),
        verify_token: needed!(values.whatsapp_verify_token, "WhatsApp")?.into(),
        template: needed!(values.whatsapp_template, "WhatsApp")?,
        notice_template: values.whatsapp_notice_template.clone(),
        language: values.whatsapp_language.clone(),
    }))
}

fn github(values: &Values) -> Result<GitHubSite> {
    let url = values.github_url.clone().map_or_else(|| Url::parse("https://github.com"), Ok)?;
    // Guessing could send an Enterprise token to the public site.
    let api_url = match url.host_str() {
        Some("github.com") => GITHUB_API.into(),
        _ => format!("{url}api/v3"),
    };
    Ok(GitHubSite {
        api_url: values.github_api_url.clone().unwrap_or(api_url),
        url,
        answers: Default::default(),
    })
}

fn bot(values: &Values) -> Result<Option<Bot>> {
    let Some(token) = values.github_bot_token.clone() else { return Ok(None) };
    let signing = match (&values.bot_ssh_key, values.bot_gpg_key.clone()) {
        (Some(_), Some(_)) => bail!("Set `bot_ssh_key` or `bot_gpg_key`, not both."),
        (Some(file), None) => {
            Some(Signing { format: "ssh", key: std::path::absolute(file)?.display().to_string() })
        }
        (None, key) => key.map(|key| Signing { format: "openpgp", key }),
    };
    let identity = Identity::checked(&values.bot_name, &values.bot_email);
    Ok(Some(Bot {
        github: GitHub {
            site: github(values)?,
            http: http_client()?,
            token: token.into(),
            is_bot: true,
        },
        repositories: values.github_repositories.clone(),
        identity: identity.map_err(|why| anyhow!(why))?,
        signing,
        review_every: values.review_poll_seconds,
        review_rounds: values.review_rounds,
    }))
}
