//! A project's instructions for agents: AGENTS.md and CLAUDE.md, in any folder.

use choir_api::WsPath;

use super::briefing::Section;
use crate::output::ends_of;
use crate::tools::Toolbox;

const FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const FILE_BYTES: usize = 32 * 1024;
const IMPORTS_A_FILE: usize = 10;

/// With the files that they import by a line such as `@docs/style.md`. Each text comes once.
pub async fn in_folder(tools: &Toolbox, folder: &WsPath) -> Vec<Section> {
    let mut found: Vec<(WsPath, String)> = Vec::new();
    for path in FILES.iter().filter_map(|name| folder.join(name.as_bytes()).ok()) {
        let Some(text) = tools.read_text(&path).await else { continue };
        let imports: Vec<WsPath> =
            text.lines().filter_map(|line| import_in(folder, line)).take(IMPORTS_A_FILE).collect();
        found.push((path, text));
        for import in imports {
            found.extend(tools.read_text(&import).await.map(|text| (import, text)));
        }
    }
    let is_first = |(at, (_, text)): &(usize, &(WsPath, String))| {
        found[..*at].iter().all(|(_, other)| other != text)
    };
    let section = |(_, (path, text)): (usize, &(WsPath, String))| Section {
        name: format!("instructions {path}"),
        text: ends_of(text.trim(), FILE_BYTES.min(tools.output_bytes())),
    };
    found
        .iter()
        .enumerate()
        .filter(is_first)
        .map(section)
        .filter(|section| !section.text.is_empty())
        .collect()
}

/// Only Markdown, so that a repository cannot have a file of secrets sent unasked.
fn import_in(folder: &WsPath, line: &str) -> Option<WsPath> {
    let name = line.trim().strip_prefix('@').filter(|name| name.ends_with(".md"))?;
    name.split('/')
        .filter(|part| *part != ".")
        .try_fold(folder.clone(), |path, part| path.join(part.as_bytes()).ok())
}
