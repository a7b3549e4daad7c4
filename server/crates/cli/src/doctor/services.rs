//! The checks of the other tiers, PostgreSQL and NATS. Each is made only if it is set up.

use choir_api::{Tier, plural};
use choir_config::Settings;
use choir_sandbox::Tiers;
use choir_store::Store;

use super::Finding;

/// The default tier has had the fuller checks.
pub async fn other_tiers(tiers: &Tiers) -> Vec<(&'static str, Finding)> {
    let mut findings = Vec::new();
    for tier in tiers.offered().into_iter().skip(1) {
        let isolation = tiers.isolation(&tiers.of(Some(tier)), std::time::Duration::MAX).await;
        let finding = match (isolation.problem, isolation.engine) {
            // Workspaces on the default tier still work.
            (Some(problem), _) => {
                Finding { status: super::Status::Warning, ..Finding::of_error(problem) }
            }
            _ if tier == Tier::Sprites => {
                Finding::ok("sprites.dev took the token. No sprite was made.")
            }
            (_, Some(engine)) => Finding::ok(format!("One started, under {engine}.")),
            _ => Finding::ok("One started."),
        };
        findings.push((tier.name(), finding));
    }
    findings
}

pub async fn machines(settings: &Settings) -> Vec<(&'static str, Finding)> {
    let mut findings = Vec::new();
    if let Some(url) = &settings.machines.database_url {
        findings.push((
            "database",
            match Store::nodes_at(url).await {
                Ok(nodes) => {
                    let down: Vec<&str> = nodes
                        .iter()
                        .filter(|node| !node.up && node.workspaces > 0)
                        .map(|node| node.name.as_str())
                        .collect();
                    match down[..] {
                        [] => Finding::ok(format!(
                            "PostgreSQL answers, and knows {}.",
                            plural(nodes.len(), "node")
                        )),
                        _ => Finding::warning(
                            format!("These are down, and hold workspaces: {}.", down.join(", ")),
                            "Start them again.",
                        ),
                    }
                }
                Err(error) => {
                    Finding::failed(error, "Start PostgreSQL, or correct `database_url`.")
                }
            },
        ));
    }
    if let Some(nats) = settings.machines.nats.clone() {
        findings.push((
            "nats",
            match choir_bus::check(nats).await {
                Ok(version) => {
                    Finding::ok(format!("nats-server {version} answers, with JetStream."))
                }
                Err(error) => Finding::failed(
                    format!("{error}."),
                    "Start `nats-server -js`, or correct `nats_url` and `nats_operator_key`.",
                ),
            },
        ));
    }
    findings
}
