//! Whether mail and chat take their keys. Nothing is sent.

use choir_messaging::{ServiceError, Services};

use super::Finding;

pub async fn check(
    Services { mail, telegram, whatsapp }: &Services,
) -> Vec<(&'static str, Finding)> {
    let finding = |login: Result<String, ServiceError>, cure| match login {
        Ok(name) => Finding::ok(format!("It took the login, and sends as {name}.")),
        Err(error) => Finding::failed(error, cure),
    };
    let mut all = Vec::new();
    if let Some(mail) = mail {
        all.push((
            "mail",
            finding(
                mail.try_login().await,
                "Check `resend_key`, or the address and login in `smtp_url`.",
            ),
        ));
    }
    if let Some(telegram) = telegram {
        all.push(("telegram", finding(telegram.try_login().await, "Check `telegram_token`.")));
    }
    if let Some(whatsapp) = whatsapp {
        all.push((
            "whatsapp",
            finding(whatsapp.try_login().await, "Check `whatsapp_token` and `whatsapp_phone_id`."),
        ));
    }
    all
}
