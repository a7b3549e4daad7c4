//! Joins the parts into a whole server.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use choir_api::Tier;
use choir_approvals::Approvals;
use choir_auth::{Accounts, Passkeys, Recoveries};
use choir_base::{Build, Vault};
use choir_cluster::Cluster;
use choir_config::Settings;
use choir_config::data::DataFolder;
use choir_environments::{Personal, Roots};
use choir_events::Events;
use choir_feeds::Feeds;
use choir_frontends::Frontends;
use choir_gate::Gate;
use choir_messaging::Outbox;
use choir_models::Models;
use choir_previews::{Hosts, Previews};
use choir_push::Push;
use choir_runs::{Clamd, Runs, Scanner};
use choir_sandbox::bubblewrap::{Bubblewrap, Options};
use choir_sandbox::host::Host;
use choir_sandbox::sprites::Sprites;
use choir_sandbox::vm::Vm;
use choir_sandbox::{Provider, Tiers};
use choir_store::Store;
use choir_tasks::{Chat, Tasks};
use choir_workspaces::{Workspaces, remove_folder};

use crate::{App, Site, hooks};

/// What the server last ran under, for the command line.
pub const PUBLIC_URL_FACT: &str = "public_url";

/// What a process opens before it knows all of its settings.
pub struct Foundation {
    pub store: Store,
    pub vault: Vault,
    pub cluster: Option<Arc<Cluster>>,
}

pub async fn wire(
    settings: Settings,
    data: &DataFolder,
    site: Site,
    foundation: Foundation,
) -> Result<App> {
    let Foundation { store, vault, cluster } = foundation;
    let (events, vault) =
        (Events::shared(store.clone(), settings.machines.nats.clone()), Arc::new(vault));
    let accounts = Accounts::new(store.clone(), events.clone());
    let rp_id = settings.rp_id.as_deref().or(site.url.host_str()).unwrap_or_default();
    let tiers = Arc::new(tiers(&settings, data)?);
    let outside = settings.outside;
    let outbox = Outbox::start(store.clone(), vault.clone(), outside.messaging, cluster.clone());
    let recoveries = Arc::new(Recoveries::new(
        accounts.clone(),
        outbox.clone(),
        site.origin.clone(),
        outside.channel_cooldown,
        outside.recovery_wait,
    ));
    let passkeys = Passkeys::new(recoveries.clone(), vault.clone(), rp_id, &site.url)?;
    let guards = settings.guards;
    let gate = Gate::new(guards.private_hosts, &data.shared(), &data.gate_authority()).map_err(
        |error| anyhow!("The gate's files in {} cannot be used: {error}.", data.path.display()),
    )?;
    let gate = Arc::new(gate);
    // Apple's push service refuses a contact at localhost.
    let contact =
        if site.is_https() { site.origin.clone() } else { "mailto:choir@example.com".into() };
    let push = Push::start(store.clone(), &events, vault.clone(), gate.clone(), contact).await?;
    let feeds = Feeds { store: store.clone(), gate: gate.clone() };
    let approvals =
        Arc::new(Approvals::new(store.clone(), events.clone(), guards.approval_lifetime));
    for (owner, unheard) in
        approvals.pending_on(cluster.as_ref().map(|cluster| cluster.id())).await?
    {
        approvals.withdraw(&owner, unheard).await?;
    }
    let models = Arc::new(Models::new(store.clone(), vault.clone(), settings.model));
    let personal =
        Arc::new(Personal { store: store.clone(), events: events.clone(), vault: vault.clone() });
    let (roots, unfinished) = Roots::open(data.environments());
    unfinished.into_iter().for_each(|folder| drop(tokio::spawn(remove_folder(folder))));

    let workspaces = Workspaces::open(choir_workspaces::Services {
        store: store.clone(),
        events: events.clone(),
        tiers: tiers.clone(),
        cluster: cluster.clone(),
        gate: gate.clone(),
        approvals: approvals.clone(),
        models: models.clone(),
        vault: vault.clone(),
        personal: personal.clone(),
        roots,
        folder: data.workspaces(),
        snapshots: data.snapshots(),
        free_floor_bytes: guards.caps.free_floor_bytes,
        history_budget: guards.history_budget,
        history_max_files: guards.history_max_files,
        idle_after: settings.sandbox_idle,
        default_rules: guards.default_rules,
        sandboxes_a_user: guards.sandboxes_a_user,
        daily_cost_usd: settings.budget.cost_usd,
        retention: guards.retention.events,
    });
    let workspaces = workspaces.await?;
    let experiments = Arc::new(choir_proof::Experiments::new(store.clone(), events.clone()));
    let runs = Runs::open(choir_runs::Services {
        experiments: experiments.clone(),
        store: store.clone(),
        events: events.clone(),
        workspaces: workspaces.clone(),
        models: models.clone(),
        provider: tiers.local.clone(),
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

    tokio::spawn(workspaces.clone().sweep_roots());
    tokio::spawn(guards.retention.enforce(store.clone()));

    let tasks = Tasks::start(choir_tasks::Services {
        store: store.clone(),
        events: events.clone(),
        workspaces: workspaces.clone(),
        runs: runs.clone(),
        approvals: approvals.clone(),
        outbox: outbox.clone(),
        bot: outside.bot,
        origin: site.origin.clone(),
    });
    let own_pulls = choir_tasks::OwnPulls {
        site: outside.github,
        store: store.clone(),
        personal: personal.clone(),
        runs: runs.clone(),
    };
    let chat = Arc::new(Chat {
        store: store.clone(),
        events: events.clone(),
        outbox,
        recoveries: recoveries.clone(),
        approvals: approvals.clone(),
        tasks: tasks.clone(),
        cluster: cluster.clone(),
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
        build: Build::current().id,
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

    let mut tx = store.write_for_key(PUBLIC_URL_FACT).await?;
    tx.set_fact(PUBLIC_URL_FACT, site.url.as_str()).await?;
    tx.commit().await?;
    Ok(App {
        assets_folder: settings.assets_folder,
        cluster,
        tiers,
        site,
        store,
        events,
        accounts,
        passkeys,
        recoveries,
        tasks,
        chat,
        trusted_proxies: outside.trusted_proxies,
        workspaces,
        models,
        own_pulls,
        personal,
        runs,
        experiments,
        approvals,
        gate,
        feeds,
        push,
        frontends,
        previews,
        drives: Default::default(),
        under_way: Default::default(),
        traffic: Default::default(),
    })
}

fn tiers(settings: &Settings, data: &DataFolder) -> Result<Tiers> {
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
    let chosen = &settings.tiers;
    if chosen.allowed == [Tier::Host] {
        let host = Arc::new(Host::new(options)?);
        return Ok(Tiers::new(host.clone(), vec![host]));
    }
    let bubblewrap = Arc::new(Bubblewrap::new(options.clone())?);
    let provider = |tier: &Tier| -> Result<Arc<dyn Provider>> {
        Ok(match (tier, chosen.sprites.clone()) {
            (Tier::Vm, _) => {
                Arc::new(Vm::new(bubblewrap.clone(), chosen.vm_guest.clone(), chosen.may_use_kvm))
            }
            (Tier::Sprites, Some(account)) => Arc::new(Sprites::new(account, options.clone())?),
            (Tier::Bubblewrap, _) => bubblewrap.clone(),
            (Tier::Sprites, None) | (Tier::Host, _) => {
                anyhow::bail!("The {} tier is not set up. Check `tiers`.", tier.name())
            }
        })
    };
    Ok(Tiers::new(bubblewrap.clone(), chosen.allowed.iter().map(provider).collect::<Result<_>>()?))
}
