//! Joins the parts into a whole server.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use choir_approvals::Approvals;
use choir_auth::{Accounts, Passkeys, Recoveries};
use choir_chat::Chat;
use choir_connect::{Feeds, Push};
use choir_events::Events;
use choir_frontends::Frontends;
use choir_gate::Gate;
use choir_messaging::Outbox;
use choir_models::Models;
use choir_previews::{Hosts, Previews};
use choir_pulls::Pulls;
use choir_runs::{Clamd, Runs, Scanner};
use choir_sandbox::Provider;
use choir_sandbox::bubblewrap::{Bubblewrap, Options};
use choir_sandbox::host::Host;
use choir_workspaces::Workspaces;

use crate::data::DataFolder;
use crate::http::{App, Site, hooks};
use crate::settings::{Settings, Tier};

/// What the server last ran under, for the command line.
pub const PUBLIC_URL_FACT: &str = "public_url";

pub async fn wire(settings: Settings, data: &DataFolder, site: Site) -> Result<App> {
    let store = data.store().await?;
    let (events, vault) = (Events::new(store.clone()), Arc::new(data.vault()?));
    let accounts = Accounts::new(store.clone(), events.clone());
    let rp_id = settings.rp_id.as_deref().or(site.url.host_str()).unwrap_or_default();
    let provider = provider(&settings, data)?;
    let outside = settings.outside;
    let outbox = Outbox::start(store.clone(), vault.clone(), outside.messaging);
    let recoveries = Arc::new(Recoveries::new(
        accounts.clone(),
        outbox.clone(),
        site.origin.clone(),
        outside.channel_cooldown,
    ));
    let passkeys = Passkeys::new(recoveries.clone(), vault.clone(), rp_id, &site.url)?;
    let guards = settings.guards;
    let gate = Gate::new(guards.private_hosts, &data.shared())
        .map_err(|error| anyhow!("{} cannot be written: {error}.", data.shared().display()))?;
    let gate = Arc::new(gate);
    // Apple's push service refuses a contact at localhost.
    let contact =
        if site.is_https() { site.origin.clone() } else { "mailto:choir@example.com".into() };
    let push = Push::start(store.clone(), &events, vault.clone(), gate.clone(), contact).await?;
    let feeds = Feeds { store: store.clone(), gate: gate.clone() };
    let approvals =
        Arc::new(Approvals::open(store.clone(), events.clone(), guards.approval_lifetime).await?);
    let models = Arc::new(Models::new(store.clone(), vault.clone(), settings.model));

    let workspaces = Workspaces::open(choir_workspaces::Services {
        store: store.clone(),
        events: events.clone(),
        provider: provider.clone(),
        gate: gate.clone(),
        approvals: approvals.clone(),
        models: models.clone(),
        vault: vault.clone(),
        folder: data.workspaces(),
        snapshots: data.snapshots(),
        free_floor_bytes: guards.caps.free_floor_bytes,
        history_budget: guards.history_budget,
        idle_after: settings.sandbox_idle,
        default_rules: guards.default_rules,
        sandboxes_a_user: guards.sandboxes_a_user,
        daily_cost_usd: settings.budget.cost_usd,
    });
    let workspaces = Arc::new(workspaces.await?);
    let runs = Runs::open(choir_runs::Services {
        store: store.clone(),
        events: events.clone(),
        workspaces: workspaces.clone(),
        models: models.clone(),
        provider,
        budget: settings.budget,
        agents_at_once: settings.max_agents,
        approvals: approvals.clone(),
        scanners: guards
            .clamd
            .into_iter()
            .map(|address| Box::new(Clamd(address)) as Box<dyn Scanner>)
            .collect(),
    })
    .await?;

    let pulls = Pulls::start(choir_pulls::Services {
        store: store.clone(),
        events: events.clone(),
        workspaces: workspaces.clone(),
        runs: runs.clone(),
        approvals: approvals.clone(),
        outbox: outbox.clone(),
        bot: outside.bot,
        origin: site.origin.clone(),
    });
    let chat = Arc::new(Chat {
        store: store.clone(),
        events: events.clone(),
        outbox,
        recoveries: recoveries.clone(),
        approvals: approvals.clone(),
        pulls: pulls.clone(),
        one_at_a_time: Default::default(),
    });
    if let Some(telegram) = chat.outbox.services.telegram.clone() {
        tokio::spawn(chat.clone().listen(telegram, format!("{}{}", site.origin, hooks::TELEGRAM)));
    }

    let frontends = Frontends::open(choir_frontends::Services {
        store: store.clone(),
        events: events.clone(),
        accounts: accounts.clone(),
        approvals: approvals.clone(),
        workspaces: workspaces.clone(),
        idle_after: settings.sandbox_idle,
        build: crate::http::assets::BUILD,
    });
    let frontends = Arc::new(frontends.await?);
    let previews = Previews::new(choir_previews::Services {
        frontends: frontends.clone(),
        store: store.clone(),
        accounts: accounts.clone(),
        workspaces: workspaces.clone(),
        vault,
        hosts: Hosts::new(site.url.clone(), settings.previews.naming),
        page_within: settings.previews.page_within,
    });

    let mut tx = store.write().await?;
    tx.set_fact(PUBLIC_URL_FACT, site.url.as_str()).await?;
    tx.commit().await?;
    Ok(App {
        site,
        store,
        events,
        accounts,
        passkeys,
        recoveries,
        pulls,
        chat,
        trusted_proxies: outside.trusted_proxies,
        workspaces,
        models,
        runs,
        approvals,
        gate,
        feeds,
        push,
        frontends,
        previews,
        drives: Default::default(),
    })
}

fn provider(settings: &Settings, data: &DataFolder) -> Result<Arc<dyn Provider>> {
    let options = Options {
        program: settings.bubblewrap.clone(),
        workspaces: data.workspaces(),
        data: data.path.clone(),
        uid: settings.sandbox_uid,
        tool_folders: settings.tool_folders.clone(),
        shared: data.shared(),
        caps: settings.guards.caps.clone(),
        use_cgroups: settings.guards.use_cgroups,
    };
    Ok(match settings.guards.tier {
        Tier::Bubblewrap => Arc::new(Bubblewrap::new(options)?),
        Tier::Host => Arc::new(Host::new(options)?),
    })
}
