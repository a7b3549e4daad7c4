//! The variables that send a sandbox's tools through the gate with no set-up.

use std::path::Path;

use choir_api::ModelApi;
use choir_daemon_rpc::{DEBIAN_MIRROR_VARIABLE, GATE_ADDRESS, GATE_PORT};

use crate::host_setup::CA_VARIABLES;
use crate::shared::{
    CERTIFICATES_FILE, EXTRA_CERTIFICATES_FILE, FETCH_FILE, JAVA_CERTIFICATES_FILE,
};
use crate::{EgressPolicy, Gate, git, go, model};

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
        set(&["YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"], &gate);
        set(&["no_proxy", "NO_PROXY"], "localhost,127.0.0.1,::1,0.0.0.0,sandbox");
        set(&["NODE_USE_ENV_PROXY"], "1");
        set(&["NODE_OPTIONS"], &format!("--require {:?}", file(FETCH_FILE)));
        set(&CA_VARIABLES, &file(CERTIFICATES_FILE));
        set(&["AWS_CA_BUNDLE", "CONDA_SSL_VERIFY", "MAMBA_SSL_VERIFY"], &file(CERTIFICATES_FILE));
        set(&["NODE_EXTRA_CA_CERTS", "DENO_CERT"], &file(EXTRA_CERTIFICATES_FILE));
        let java = ["http", "https"].map(|scheme| {
            format!("-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={GATE_PORT}")
        });
        let java = format!(
            "{} -Dhttp.nonProxyHosts=localhost|127.0.0.1|[::1]|0.0.0.0|sandbox -Djavax.net.ssl.trustStore={:?}",
            java.join(" "),
            file(JAVA_CERTIFICATES_FILE)
        );
        set(&["JAVA_TOOL_OPTIONS"], &java);
        set(
            &["MAVEN_OPTS"],
            "-Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true",
        );
        set(&["GOPROXY"], &format!("{gate}{},direct", go::ROUTE.trim_end_matches('/')));
        let mirrors = [
            (
                "npm",
                &["NPM_CONFIG_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY"][..],
            ),
            ("pypi", &["PIP_INDEX_URL", "UV_DEFAULT_INDEX"]),
            ("go", &["GOPROXY"]),
            ("debian", &[DEBIAN_MIRROR_VARIABLE]),
        ];
        for (preset, names) in mirrors {
            self.setup.mirror(preset).inspect(|url| set(names, url.as_str()));
        }
        if let Some(plain) = self.setup.mirror("pypi").filter(|url| url.scheme() == "http") {
            set(&["PIP_TRUSTED_HOST"], plain.host_str().unwrap_or_default());
        }
        let rewrites = git::rewrites(&gate, policy.repository());
        set(&["GIT_CONFIG_COUNT"], &rewrites.len().to_string());
        for (at, (from, to)) in rewrites.iter().enumerate() {
            set(&[&format!("GIT_CONFIG_KEY_{at}")], &format!("url.{to}.insteadOf"));
            set(&[&format!("GIT_CONFIG_VALUE_{at}")], from);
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
