//! What a snapshot or a copy takes of a home folder: only what is known to be a tool or a cache.
//! Anything else may be a login.

use std::path::Path;

use choir_git_config::config;

/// Each is taken whole. Their parents, such as `.cargo` and `.cache/huggingface`, hold logins.
const TOOLS_AND_CACHES: &[&str] = &[
    ".asdf/installs",
    ".asdf/plugins",
    ".asdf/shims",
    ".bun/bin",
    ".bun/install",
    ".cache/Cypress",
    ".cache/bazel",
    ".cache/ccache",
    ".cache/composer/files",
    ".cache/deno/npm",
    ".cache/deno/remote",
    ".cache/go-build",
    ".cache/huggingface/datasets",
    ".cache/huggingface/hub",
    ".cache/ms-playwright",
    ".cache/node-gyp",
    ".cache/node/corepack",
    ".cache/pip",
    ".cache/pnpm",
    ".cache/pre-commit",
    ".cache/puppeteer",
    ".cache/pypoetry/artifacts",
    ".cache/pypoetry/virtualenvs",
    ".cache/sccache",
    ".cache/uv",
    ".cache/yarn",
    ".cargo/.crates.toml",
    ".cargo/.crates2.json",
    ".cargo/bin",
    ".cargo/git",
    ".cargo/registry",
    ".deno/bin",
    ".dotnet/tools",
    ".gem/ruby",
    ".gradle/caches",
    ".gradle/jdks",
    ".gradle/wrapper",
    ".ivy2/cache",
    ".local/bin",
    ".local/include",
    ".local/lib",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/gem/ruby",
    ".local/share/man",
    ".local/share/mise/installs",
    ".local/share/mise/shims",
    ".local/share/pipx",
    ".local/share/pnpm",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/virtualenvs",
    ".m2/repository",
    ".m2/wrapper",
    ".npm/_cacache",
    ".npm/_npx",
    ".nuget/packages",
    ".nvm/alias",
    ".nvm/nvm.sh",
    ".nvm/versions",
    ".pub-cache/bin",
    ".pub-cache/hosted",
    ".pyenv",
    ".rbenv",
    ".rustup",
    ".sdkman/candidates",
    ".venv",
    ".virtualenvs",
    ".volta",
    ".yarn/berry/cache",
    "go/bin",
    "go/pkg",
    "venv",
];

pub fn is_portable(relative: &Path, is_folder: bool) -> bool {
    let covers =
        |known: &Path| relative.starts_with(known) || (is_folder && known.starts_with(relative));
    TOOLS_AND_CACHES.iter().map(Path::new).any(covers)
}

/// Of git's settings, who the author is. Without that, nothing could be committed.
pub fn portable_part(relative: &Path, file: &Path) -> Option<Vec<u8>> {
    let mut settings = config::parse(&config::read(file).filter(|_| relative == ".gitconfig")?)?;
    settings.retain(|setting| ["user.name", "user.email"].contains(&&*setting.key));
    let line = |setting: &config::Setting| {
        let value = setting.value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', " ");
        format!("\t{} = \"{value}\"\n", setting.name())
    };
    let lines: String = settings.iter().map(line).collect();
    (!lines.is_empty()).then(|| format!("[user]\n{lines}").into())
}
