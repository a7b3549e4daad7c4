//! Every setting, with its type, its parser and its default. docs/settings.md describes each.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use choir_api::{ModelApi, Profile, Tier, checked_name};
use choir_bus::Operator;
use choir_gate::Pattern;
use choir_runs::LONGEST_APPROVAL;
use choir_sandbox::bubblewrap::Options;
use ipnet::IpNet;
use tracing::Level;
use url::Url;

use crate::memory_in;
use crate::parsers::*;
use crate::sources::Sources;

#[derive(PartialEq)]
pub enum Flag {
    /// An error never quotes it.
    Secret,
    /// A worker does not take it from the servers.
    PerMachine,
    /// A worker takes it unless it has its own: an address or a path can differ from there.
    Overridable,
    /// It is read under its usual name too, with no `CHOIR_`.
    Unprefixed,
    /// Another program's variable, which a file cannot hold.
    Foreign,
}

/// Each row is `[Flags] name: Type = parser => default;`. With no default, the type is an `Option`.
macro_rules! settings {
    ($($([$($flag:ident),+])? $name:ident: $kind:ty = $parse:expr $(=> $default:expr)?;)*) => {
        pub struct Values { $(pub $name: $kind),* }

        pub const DECLARED: &[(&str, &[Flag])] = &[$((stringify!($name), &[$($(Flag::$flag),+)?])),*];

        impl Values {
            #[allow(clippy::unnecessary_lazy_evaluations, clippy::unwrap_or_default, reason = "one form serves every row")]
            pub fn read(given: &Sources) -> anyhow::Result<Self> {
                Ok(Self { $($name: given.read(stringify!($name), $parse)?$(.unwrap_or_else(|| $default))?),* })
            }
        }
    };
}

settings! {
    approval_seconds: Duration = seconds_in(1..=LONGEST_APPROVAL.as_secs()) => secs(15 * 60);
    [PerMachine] assets_folder: Option<PathBuf> = any;
    audit_retention_seconds: Option<Duration> = seconds_in(1..=CENTURY);
    bot_email: String = any => "bot@choir.invalid".into();
    [Overridable] bot_gpg_key: Option<String> = any;
    bot_name: String = any => "Choir".into();
    [Overridable] bot_ssh_key: Option<PathBuf> = any;
    [PerMachine] bubblewrap: PathBuf = any => "bwrap".into();
    [PerMachine] cgroups: bool = one_of(AUTO_OR_OFF) => true;
    channel_cooldown_seconds: Duration = seconds => secs(DAY);
    [Overridable] clamd: Option<String> = socket;
    [PerMachine] data: Option<PathBuf> = any;
    [PerMachine, Secret] database_url: Option<String> = database_url;
    default_allow: (Vec<String>, Vec<String>) = presets_and_hosts => Default::default();
    default_profile: Profile = one_of(PROFILES) => Profile::Balanced;
    drain_seconds: Duration = seconds_from(1) => secs(600);
    [PerMachine] free_space_floor: u64 = bytes_from(0) => 512 * MIB;
    github_api_url: Option<String> = base_url(GITHUB_API);
    [Secret, Unprefixed] github_bot_token: Option<String> = any;
    github_repositories: Vec<String> = repositories => Vec::new();
    github_url: Option<Url> = site;
    history_budget: u64 = bytes_from(MIB) => 2 * GIB;
    history_max_files: usize = number(100..=100_000_000) => 1_000_000;
    isolation: Option<Tier> = tier;
    [PerMachine] link_listen: Option<SocketAddr> = address;
    [PerMachine] listen: SocketAddr = address => ([127, 0, 0, 1], 9090).into();
    [PerMachine] log: Level = parsed("error, warn, info or debug") => Level::INFO;
    [PerMachine] log_format: LogFormat = one_of(LOG_FORMATS) => LogFormat::Text;
    mail_from: Option<String> = any;
    max_agents: u16 = count => 8;
    max_cost_usd: f64 = dollars => 10.0;
    max_run_seconds: Duration = seconds => secs(4 * 3600);
    max_tokens: u64 = count => 5_000_000;
    max_turns: u32 = count => 100;
    model: Option<String> = any;
    model_anthropic_workspace: Option<String> = any;
    model_api: Option<ModelApi> = one_of(MODEL_APIS);
    model_cache_read_price: Option<f64> = price;
    model_cache_write_price: Option<f64> = price;
    model_context_tokens: Option<u64> = parsed("a whole number above 0");
    model_input_price: Option<f64> = price;
    [Secret] model_key: Option<String> = any;
    model_output_price: Option<f64> = price;
    model_output_tokens: Option<u64> = parsed("a whole number above 0");
    model_url: Option<String> = any;
    nats_credential_seconds: Duration = seconds_from(4) => secs(600);
    [Secret] nats_operator_key: Option<Operator> = str::parse;
    [Overridable, Secret] nats_url: Option<Vec<Url>> = nats_urls;
    [PerMachine] node_name: String = |text| checked_name(text).map(String::from) => own_name();
    node_timeout_seconds: Duration = seconds_from(5) => secs(15);
    preview_domain: Option<String> = host_name;
    preview_hosts: Option<Vec<String>> = host_names;
    preview_page_seconds: Duration = seconds => secs(30);
    private_hosts: Vec<Pattern> = patterns => Vec::new();
    public_url: Option<Url> = origin;
    recovery_wait_seconds: Duration = seconds => secs(DAY);
    [Secret] resend_key: Option<String> = any;
    resend_url: String = base_url(RESEND) => RESEND.into();
    retention_seconds: Duration = seconds_in(1..=CENTURY) => secs(30 * DAY);
    review_poll_seconds: Duration = seconds => secs(60);
    review_rounds: usize = parsed("a whole number") => 5;
    sandbox_cpu_percent: u64 = number(5..=100_000) => (cores() * 75).max(100);
    sandbox_disk: u64 = bytes_from(16 * MIB) => 20 * GIB;
    sandbox_idle_seconds: Duration = seconds => secs(600);
    sandbox_memory: u64 = bytes_from(32 * MIB) => half_of_memory();
    sandbox_output: u64 = bytes_from(MIB) => GIB;
    sandbox_processes: u64 = number(32..=1_000_000) => 2048;
    [PerMachine] sandbox_uid: u32 = count => Options::USUAL_UID;
    sandbox_wall_seconds: u64 = number(1..=365 * DAY) => 7 * DAY;
    sandboxes_per_user: usize = number(1..=100_000) => 256;
    [Secret] smtp_url: Option<String> = any;
    [Secret] sprites_token: Option<String> = any;
    sprites_url: String = base_url(SPRITES) => SPRITES.into();
    [Secret] telegram_token: Option<String> = any;
    telegram_url: String = base_url(TELEGRAM) => TELEGRAM.into();
    [Secret] telegram_webhook_secret: Option<String> = webhook_secret;
    tiers: Option<Vec<Tier>> = confined_tiers;
    [PerMachine] tool_folders: Vec<PathBuf> = folders => Vec::new();
    trusted_proxies: Vec<IpNet> = networks => Vec::new();
    [PerMachine] vm_guest: Option<PathBuf> = any;
    [PerMachine] vm_kvm: bool = one_of(AUTO_OR_OFF) => true;
    [Unprefixed] webauthn_rp_id: Option<String> = any;
    [Unprefixed] webauthn_rp_origin: Option<Url> = origin;
    [Secret] whatsapp_app_secret: Option<String> = any;
    whatsapp_language: String = any => "en_US".into();
    whatsapp_notice_template: Option<String> = any;
    whatsapp_phone_id: Option<String> = any;
    whatsapp_template: Option<String> = any;
    [Secret] whatsapp_token: Option<String> = any;
    whatsapp_url: String = base_url(WHATSAPP) => WHATSAPP.into();
    [Secret] whatsapp_verify_token: Option<String> = any;
    [PerMachine, Secret] worker_token: Option<String> = any;

    [Foreign, Secret, Unprefixed] anthropic_api_key: Option<String> = any;
    [Foreign, Secret, Unprefixed] github_token: Option<String> = any;
    [Foreign, Secret, Unprefixed] openai_api_key: Option<String> = any;
}

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;
const DAY: u64 = 24 * 60 * 60;
const CENTURY: u64 = 36_500 * DAY;
pub const GITHUB_API: &str = "https://api.github.com";
const RESEND: &str = "https://api.resend.com";
const SPRITES: &str = "https://api.sprites.dev";
const TELEGRAM: &str = "https://api.telegram.org";
const WHATSAPP: &str = "https://graph.facebook.com/v25.0";
const AUTO_OR_OFF: [(&str, bool); 2] = [("auto", true), ("off", false)];
const LOG_FORMATS: [(&str, LogFormat); 2] = [("text", LogFormat::Text), ("json", LogFormat::Json)];
const MODEL_APIS: [(&str, ModelApi); 3] = [
    ("anthropic", ModelApi::Anthropic),
    ("responses", ModelApi::Responses),
    ("openai", ModelApi::Openai),
];
const PROFILES: [(&str, Profile); 3] = [
    ("balanced", Profile::Balanced),
    ("strict", Profile::Strict),
    ("unattended", Profile::Unattended),
];

#[derive(Clone, Copy, PartialEq)]
pub enum LogFormat {
    Text,
    Json,
}

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn cores() -> u64 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64)
}

fn half_of_memory() -> u64 {
    (memory_in("/proc/meminfo", "MemTotal:") / 2).clamp(512 * MIB, 8 * GIB) / MIB * MIB
}

fn own_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

#[cfg(test)]
mod tests {
    use super::{DECLARED, Flag};

    #[test]
    fn the_docs_describe_every_setting() {
        let docs = [
            include_str!("../../../../docs/settings.md"),
            include_str!("../../../../docs/services.md"),
            include_str!("../../../../docs/machines.md"),
        ]
        .concat();
        for (name, _) in DECLARED.iter().filter(|(_, flags)| !flags.contains(&Flag::Foreign)) {
            assert!(docs.contains(&format!("`{name}`")), "{name}");
        }
    }
}
