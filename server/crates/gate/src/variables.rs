//! The variables that send a sandbox's tools through the gate with no set-up.

use std::path::Path;

use choir_api::ModelApi;
use choir_daemon_rpc::GATE_ADDRESS;

use crate::host_setup::{CA_VARIABLES, CERTIFICATES_FILE, FETCH_FILE};
use crate::{EgressPolicy, Gate, git, model};

impl Gate {
    /// `shared` is where the sandbox sees the shared folder, and `api` is the user's model's.
    pub fn variables(
        &self,
        policy: &impl EgressPolicy,
        shared: &Path,
        api: Option<ModelApi>,
    ) -> Vec<(String, String)> {
        let mut all = Vec::new();
        let mut set = |names: &[&str], value: &str| {
            all.extend(names.iter().map(|name| (name.to_string(), value.to_owned())))
        };
        let (gate, file) =
            (format!("http://{GATE_ADDRESS}"), |name| shared.join(name).display().to_string());

        set(&["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"], &gate);
        set(&["no_proxy", "NO_PROXY"], "localhost,127.0.0.1,::1,0.0.0.0");
        set(&["NODE_USE_ENV_PROXY"], "1");
        set(&["NODE_OPTIONS"], &format!("--require {:?}", file(FETCH_FILE)));
        if self.setup.certificates.is_some() {
            set(&CA_VARIABLES, &file(CERTIFICATES_FILE));
        }
        let mirrors = [
            ("npm", &["NPM_CONFIG_REGISTRY"][..]),
            ("pypi", &["PIP_INDEX_URL", "UV_DEFAULT_INDEX"]),
            ("go", &["GOPROXY"]),
        ];
        for (preset, names) in mirrors {
            self.setup.mirror(preset).inspect(|url| set(names, url.as_str()));
        }
        if let Some(plain) = self.setup.mirror("pypi").filter(|url| url.scheme() == "http") {
            set(&["PIP_TRUSTED_HOST"], plain.host_str().unwrap_or_default());
        }
        if let Some(repository) = policy.repository() {
            set(&["GIT_CONFIG_COUNT"], "1");
            set(&["GIT_CONFIG_KEY_0"], &format!("url.{gate}{}.insteadOf", git::ROUTE));
            set(&["GIT_CONFIG_VALUE_0"], repository.stem());
        }
        // An external agent's run may have chosen a model that speaks another API.
        set(&["CHOIR_GATE_MODEL_URL"], &format!("{gate}{}", model::ROUTE));
        set(&["CHOIR_GATE_MODEL_KEY"], policy.placeholder_key());
        if let Some(api) = api {
            let (url, key, route) = match api {
                ModelApi::Anthropic => (
                    "ANTHROPIC_BASE_URL",
                    "ANTHROPIC_API_KEY",
                    model::ROUTE.trim_end_matches("/v1"),
                ),
                ModelApi::Openai | ModelApi::Responses => {
                    ("OPENAI_BASE_URL", "OPENAI_API_KEY", model::ROUTE)
                }
            };
            set(&[url], &format!("{gate}{route}"));
            set(&[key], policy.placeholder_key());
        }
        all
    }
}
