//! One call of a tool: what it was for, how it went, and its output, its diff or its pictures.

use choir_api::{DiffLine, Event, Level, ToolStep, WorkspaceId};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::checks::Slideshow;
use crate::ui::{Icon, PlainLines, line_counts};

/// A longer diff starts folded.
const OPEN_LINES: usize = 40;

/// The hunks of a unified diff, which may be cut short.
fn hunks(patch: &str) -> Vec<Vec<DiffLine>> {
    let (mut hunks, mut old, mut new) = (Vec::<Vec<DiffLine>>::new(), 0, 0);
    for line in patch.lines() {
        if let Some(header) = line.strip_prefix("@@") {
            let start = |sign| header.split(sign).nth(1)?.split([',', ' ']).next()?.parse().ok();
            (old, new) = (start('-').unwrap_or(1), start('+').unwrap_or(1));
            hunks.push(Vec::new());
            continue;
        }
        let (is_old, is_new) = match line.bytes().next() {
            Some(b'-') => (true, false),
            Some(b'+') => (false, true),
            Some(b' ') | None => (true, true),
            Some(_) => continue,
        };
        let Some(hunk) = hunks.last_mut() else { continue };
        let text = line.get(1..).unwrap_or_default().into();
        hunk.push(DiffLine { old: is_old.then_some(old), new: is_new.then_some(new), text });
        (old, new) = (old.saturating_add(is_old.into()), new.saturating_add(is_new.into()));
    }
    hunks
}

fn outcome(step: &ToolStep, run_is_over: bool) -> AnyView {
    let is_denied = step.decision.as_ref().is_some_and(|decision| decision.level == Level::Deny);
    let (tone, text) = match (step.finished, step.failed, step.exit_code) {
        (false, ..) if run_is_over => ("neutral", "Stopped".into()),
        (false, ..) if step.held => ("warning", "Waiting for you".into()),
        (false, ..) => return view! { <span class="spinner"></span> }.into_any(),
        (true, ..) if step.held && is_denied => ("danger", "Denied".into()),
        (true, ..) if step.held => ("danger", "Not approved".into()),
        (_, failed, Some(code)) => {
            (if failed { "danger" } else { "success" }, format!("Exit {code}"))
        }
        (_, true, None) => ("danger", "Failed".into()),
        (_, false, None) => return ().into_any(),
    };
    view! { <span class=format!("badge {tone}")>{text}</span> }.into_any()
}

pub fn tool_view(
    step: ToolStep,
    run_is_over: bool,
    workspace: Option<WorkspaceId>,
) -> impl IntoView {
    let is_command = [Event::EXECUTE_TOOL, Event::BUILD_TOOL].contains(&&*step.tool);
    let (icon, verb) = match step.tool.as_str() {
        "read" => (icons::LuFileText, "Read"),
        "list" => (icons::LuFolder, "List"),
        "search" => (icons::LuSearch, "Search"),
        "bisect" => (icons::LuScanSearch, "Bisect"),
        "edit" => (icons::LuPencil, "Edit"),
        "write" => (icons::LuFilePlus, "Write"),
        Event::EXECUTE_TOOL => (icons::LuTerminal, "Run"),
        Event::BUILD_TOOL => (icons::LuPackage, "Step"),
        "job" => (icons::LuActivity, "Job"),
        "fetch" => (icons::LuGlobe, "Fetch"),
        "browser" => (icons::LuAppWindow, "Browse"),
        other => {
            other.strip_prefix("mcp__").map_or((icons::LuWrench, other), |own| (icons::LuPlug, own))
        }
    };
    let (verb, outcome) = (verb.replace("__", ": "), outcome(&step, run_is_over));
    let hunks = step.patch.as_deref().map(hunks).unwrap_or_default();
    let lines: usize = hunks.iter().map(Vec::len).sum();
    let has_pictures = !step.pictures.is_empty();
    let is_shown = lines > 0 || (has_pictures && step.tool == "read");
    let output = match is_command {
        true => choir_text::on_screen(&step.output),
        // The diff or the picture says it better.
        false if is_shown && !step.failed => String::new(),
        false => step.output,
    };
    let output = output.trim_matches('\n').to_owned();
    let open = is_command || step.failed || has_pictures || (1..=OPEN_LINES).contains(&lines);
    view! {
        <details class="fold step" class:quiet=!open && lines == 0 open=open>
            <summary><Icon icon /> <strong>{verb}</strong> <span class="path">{step.subject.clone()}</span> {line_counts(&hunks)} {outcome}</summary>
            {(lines > 0).then(|| view! { <PlainLines path=step.subject hunks /> })}
            {(!output.is_empty()).then(|| view! { <div class="output from-end" class:console=is_command tabindex="0"><pre>{output}</pre></div> })}
            {has_pictures.then(|| view! { <Slideshow slides=step.pictures workspace /> })}
        </details>
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_patch_is_numbered_from_its_headers() {
        let patch = "--- a\n+++ b\n@@ -4,2 +4,2 @@ fn a-b\n same\n--- old\n\\ No newline\n+new\n@@ -9 +10 @@\n+é";
        let hunks = super::hunks(patch);
        let lines: Vec<_> =
            hunks.iter().flatten().map(|one| (one.old, one.new, &*one.text)).collect();
        let expected = [
            (Some(4), Some(4), "same"),
            (Some(5), None, "-- old"),
            (None, Some(5), "new"),
            (None, Some(10), "é"),
        ];
        assert_eq!((hunks.len(), &lines[..]), (2, &expected[..]));
    }
}
