//! The server's settings, checked. docs/settings.md describes each.

mod guards;
mod machines;
mod outside;
mod previews;
mod sources;
mod tiers;

use std::collections::HashMap;
use std::ffi::OsString;
use std::net::{SocketAddr, ToSocketAddrs};
use std::num::{NonZeroU16, NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use choir_api::{ModelApi, ModelId, ModelUpdate, ProviderPreset};
use choir_models::Model;
use choir_runs::Budget;
use url::{Host, Url};

pub use self::guards::{Guards, memory_in};
use self::previews::PreviewSettings;
use self::sources::Sources;

const COUNT: &str = "a whole number above 0";

#[derive(Clone)]
pub struct Settings {
    pub data: PathBuf,
    pub listen: SocketAddr,
    pub public_url: Option<Url>,
    pub rp_id: Option<String>,
    pub rp_origin: Option<Url>,
    pub log: tracing::Level,
    pub logs_json: bool,
    pub model: Option<Model>,
    pub budget: Budget,
    pub max_agents: u16,
    pub bubblewrap: PathBuf,
    pub sandbox_uid: u32,
    pub sandbox_idle: Duration,
    pub tool_folders: Vec<PathBuf>,
    pub guards: Guards,
    pub previews: PreviewSettings,
    pub outside: outside::Outside,
    pub tiers: tiers::TierSettings,
    pub machines: machines::Machines,
    given: Sources,
}

impl Settings {
    pub fn load(
        flags: impl IntoIterator<Item = (&'static str, Option<String>)>,
        variables: impl Iterator<Item = (OsString, OsString)>,
        file: Option<PathBuf>,
    ) -> Result<Self> {
        Self::read(Sources::gather(flags, variables, file)?)
    }

    pub fn for_workers(&self) -> HashMap<String, String> {
        self.given.for_workers()
    }

    /// What is not about this machine comes from `shared` instead.
    pub fn adopting(&self, shared: HashMap<String, String>) -> Result<Self> {
        Self::read(self.given.clone().adopting(shared))
    }

    fn read(given: Sources) -> Result<Self> {
        let seconds = given.parsed("sandbox_idle_seconds", COUNT)?.map_or(600, NonZeroU32::get);
        let public_url = given.read("public_url", origin)?;
        let data = given
            .text("data")
            .map(PathBuf::from)
            .or_else(default_data)
            .context("Name a data folder with --data.")?;
        Ok(Self {
            tiers: tiers::TierSettings::read(&given, &data)?,
            machines: machines::Machines::read(&given)?,
            data,
            listen: given.read("listen", address)?.unwrap_or(([127, 0, 0, 1], 9090).into()),
            previews: PreviewSettings::read(&given, public_url.as_ref())?,
            public_url,
            rp_id: given.text("webauthn_rp_id"),
            rp_origin: given.read("webauthn_rp_origin", origin)?,
            log: given.parsed("log", "error, warn, info or debug")?.unwrap_or(tracing::Level::INFO),
            logs_json: guards::one_of(&given, "log_format", &[("text", false), ("json", true)])?,
            model: default_model(&given)?,
            max_agents: given.parsed("max_agents", COUNT)?.map_or(8, NonZeroU16::get),
            budget: Budget {
                turns: given.parsed("max_turns", COUNT)?.map_or(100, NonZeroU32::get),
                tokens: given.parsed("max_tokens", COUNT)?.map_or(5_000_000, NonZeroU64::get),
                cost_usd: given
                    .read("max_cost_usd", |text| {
                        text.parse()
                            .ok()
                            .filter(|cap: &f64| cap.is_normal() && *cap > 0.0)
                            .ok_or("it must be a number of US dollars above 0")
                    })?
                    .unwrap_or(10.0),
                time: Duration::from_secs(
                    given
                        .parsed("max_run_seconds", COUNT)?
                        .map_or(4 * 3600, NonZeroU32::get)
                        .into(),
                ),
            },
            guards: Guards::read(&given)?,
            outside: outside::Outside::read(&given)?,
            bubblewrap: given.text("bubblewrap").unwrap_or("bwrap".into()).into(),
            sandbox_uid: given
                .parsed("sandbox_uid", COUNT)?
                .map_or(choir_sandbox::bubblewrap::Options::USUAL_UID, NonZeroU32::get),
            sandbox_idle: Duration::from_secs(seconds.into()),
            tool_folders: given
                .text("tool_folders")
                .map(|all| std::env::split_paths(&all).collect())
                .unwrap_or_default(),
            given,
        })
    }

    /// The origin that the desktop has in a browser.
    pub fn origin(&self, port: u16) -> Result<Url> {
        let chosen = self.rp_origin.clone().or(self.public_url.clone());
        Ok(chosen.map_or_else(|| Url::parse(&format!("http://localhost:{port}")), Ok)?)
    }
}

fn default_data() -> Option<PathBuf> {
    let named =
        std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or(std::env::home_dir().map(|home| home.join(".local/share")))?.join("choir"))
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or("it must be an address and a port, such as 127.0.0.1:9090")
}

fn origin(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let mut url = url.ok_or("it must be a URL, such as https://choir.example.com")?;
    if url.as_str() != format!("{}/", url.origin().ascii_serialization()) {
        return Err("it must have no path: Choir needs a host name of its own");
    }
    // Browsers make passkeys for names only.
    if matches!(url.host(), Some(Host::Ipv4(ip)) if ip.is_loopback()) {
        url.set_host(Some("localhost")).or(Err("its host cannot be used"))?;
    }
    Ok(url)
}

fn default_model(given: &Sources) -> Result<Option<Model>> {
    let named_api = given.read("model_api", |text| match text.to_lowercase().as_str() {
        "anthropic" => Ok(ModelApi::Anthropic),
        "openai" => Ok(ModelApi::Openai),
        "responses" => Ok(ModelApi::Responses),
        _ => Err("it must be anthropic, responses or openai"),
    })?;
    let (url, key, model) = (given.text("model_url"), given.text("model_key"), given.text("model"));
    let (anthropic_key, openai_key) =
        (given.text("anthropic_api_key"), given.text("openai_api_key"));
    let preset = url.as_deref().and_then(ProviderPreset::at);
    let api = match (named_api.or(preset.map(|preset| preset.api)), &url, &key) {
        (Some(api), ..) => api,
        (_, Some(url), _) if url.trim_end_matches('/').ends_with("/v1") => ModelApi::Openai,
        (_, _, Some(key)) if key.starts_with("sk-ant-") => ModelApi::Anthropic,
        (_, _, None) if anthropic_key.is_some() => ModelApi::Anthropic,
        (_, None, None) if openai_key.is_some() => ModelApi::Responses,
        (_, _, None) if openai_key.is_some() => ModelApi::Openai,
        (_, None, None) if model.is_none() => return Ok(None),
        // Guessing could send the key to the wrong company.
        _ => bail!(
            "Say which API the model speaks: set CHOIR_MODEL_API to anthropic, responses or openai."
        ),
    };
    let vendor_key = if api == ModelApi::Anthropic { anthropic_key } else { openai_key };
    let price = |key| given.parsed(key, "a number of US dollars for a million tokens");
    let update = ModelUpdate {
        api,
        url,
        model,
        context_tokens: given.parsed("model_context_tokens", COUNT)?,
        output_tokens: given.parsed("model_output_tokens", COUNT)?,
        input_price: price("model_input_price")?,
        output_price: price("model_output_price")?,
        cache_read_price: price("model_cache_read_price")?,
        cache_write_price: price("model_cache_write_price")?,
        anthropic_workspace: given.text("model_anthropic_workspace"),
        key: key.or(vendor_key),
    };
    let model = Model::new(ModelId::of_server(), update)?;
    if model.lacks_key() {
        bail!("{} needs an API key. Set CHOIR_MODEL_KEY.", model.url);
    }
    Ok(Some(model))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(flag: Option<&str>, variables: &[(&str, &str)], file: &str) -> Result<Settings> {
        let path = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&path, file).unwrap();
        let variables = variables.iter().map(|(name, value)| (name.into(), value.into()));
        Settings::load([("listen", flag.map(Into::into))], variables, Some(path.path().into()))
    }

    #[test]
    fn a_flag_beats_a_variable_which_beats_the_file() {
        let (variable, file) =
            ([("CHOIR_LISTEN", "127.0.0.1:2")], "\u{feff}listen = '127.0.0.1:3'\r\n");
        assert_eq!(load(Some("127.0.0.1:1"), &variable, file).unwrap().listen.port(), 1);
        assert_eq!(load(None, &variable, file).unwrap().listen.port(), 2);
        assert_eq!(load(None, &[], file).unwrap().listen.port(), 3);
    }

    #[test]
    fn a_public_url_means_the_same_with_or_without_its_port_and_slash() {
        for url in ["https://choir.example", "https://choir.example:443/", "https://CHOIR.example/"]
        {
            let settings = load(None, &[("CHOIR_PUBLIC_URL", url)], "").unwrap();
            assert_eq!(settings.origin(9090).unwrap().as_str(), "https://choir.example/");
        }
    }

    #[test]
    fn a_vendors_key_alone_chooses_its_api() {
        for (variable, api) in
            [("ANTHROPIC_API_KEY", ModelApi::Anthropic), ("OPENAI_API_KEY", ModelApi::Responses)]
        {
            let model = load(None, &[(variable, "k")], "").unwrap().model.unwrap();
            assert_eq!((model.api, model.url.as_str()), (api, api.default_url()));
        }
        assert!(load(None, &[], "").unwrap().model.is_none());
        for (file, api) in [
            ("model_url = 'https://api.openai.com/v1/'", ModelApi::Responses),
            ("model_url = 'https://api.openai.com/v1'\nmodel_api = 'openai'", ModelApi::Openai),
            ("model_url = 'http://localhost:1234/v1'", ModelApi::Openai),
        ] {
            assert_eq!(
                load(None, &[("OPENAI_API_KEY", "k")], file).unwrap().model.unwrap().api,
                api
            );
        }
    }

    #[test]
    fn a_broken_line_is_named_but_not_quoted() {
        let error =
            load(None, &[], "log = 'info'\nmodel_key = sk-secret\n").err().unwrap().to_string();
        assert!(error.contains("line 2") && !error.contains("sk-secret"), "{error}");
    }
}
