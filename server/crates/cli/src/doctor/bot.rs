//! Whether the GitHub bot can do its work.

use choir_tasks::Bot;

use super::Finding;

pub async fn check(bot: &Bot, shares_token: bool) -> Finding {
    if let Err(error) = bot.try_committing().await {
        return Finding::failed(
            format!("The bot cannot commit. {error}"),
            "Install git, and check that the signing key is there and has no passphrase.",
        );
    }
    let login = match bot.login().await {
        Ok(login) => login,
        Err(error) => return Finding::of_error(error),
    };
    for repository in &bot.repositories {
        if let Err(error) = bot.check_rights(repository).await {
            return Finding::of_error(error);
        }
    }
    let signs = if bot.signing.is_some() { "signed" } else { "unsigned" };
    match &bot.repositories[..] {
        _ if shares_token => Finding::warning(
            "GITHUB_BOT_TOKEN is the same as GITHUB_TOKEN.",
            "Give the bot an account and a token of its own, or its pull requests ignore your reviews.",
        ),
        [] => Finding::warning(
            format!("The bot is {login}, and its commits are {signs}. No repository was checked."),
            "List them in `github_repositories`.",
        ),
        all => {
            Finding::ok(format!("The bot {login} can push {signs} commits to {}.", all.join(", ")))
        }
    }
}
