//! The server's settings, checked and grouped by who uses them, and its data folder.
//!
//! Each setting is declared once, in `table.rs`.

pub mod data;
mod guards;
mod machines;
mod model;
mod outside;
mod parsers;
mod previews;
mod sources;
mod table;
mod tiers;

use std::collections::HashMap;
use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use choir_models::Model;
use choir_runs::Budget;
use url::Url;

pub use self::guards::Guards;
use self::previews::PreviewSettings;
use self::sources::Sources;
use self::table::{LogFormat, Values};

#[derive(Clone)]
pub struct Settings {
    pub data: PathBuf,
    pub assets_folder: Option<PathBuf>,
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
        let values = Values::read(&given)?;
        let data =
            values.data.clone().or_else(default_data).context("Name a data folder with --data.")?;
        Ok(Self {
            tiers: tiers::TierSettings::of(&values, &data)?,
            machines: machines::Machines::of(&values)?,
            previews: PreviewSettings::of(&values)?,
            model: model::default_model(&values)?,
            guards: Guards::of(&values),
            outside: outside::Outside::of(&values)?,
            data,
            assets_folder: values.assets_folder,
            listen: values.listen,
            public_url: values.public_url,
            rp_id: values.webauthn_rp_id,
            rp_origin: values.webauthn_rp_origin,
            log: values.log,
            logs_json: values.log_format == LogFormat::Json,
            max_agents: values.max_agents,
            budget: Budget {
                turns: values.max_turns,
                tokens: values.max_tokens,
                cost_usd: values.max_cost_usd,
                time: values.max_run_seconds,
            },
            bubblewrap: values.bubblewrap,
            sandbox_uid: values.sandbox_uid,
            sandbox_idle: values.sandbox_idle_seconds,
            tool_folders: values.tool_folders,
            given,
        })
    }

    /// The origin that the desktop has in a browser.
    pub fn origin(&self, port: u16) -> Result<Url> {
        let chosen = self.rp_origin.clone().or(self.public_url.clone());
        Ok(chosen.map_or_else(|| Url::parse(&format!("http://localhost:{port}")), Ok)?)
    }
}

/// In bytes.
pub fn memory_in(file: &str, line: &str) -> u64 {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    text.split_whitespace()
        .skip_while(|word| *word != line)
        .nth(1)
        .and_then(|total| total.parse::<u64>().ok())
        .map_or(0, |kibibytes| kibibytes * 1024)
}

fn default_data() -> Option<PathBuf> {
    let named =
        std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or(std::env::home_dir().map(|home| home.join(".local/share")))?.join("choir"))
}

#[cfg(test)]
mod tests {
    use choir_api::ModelApi;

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
