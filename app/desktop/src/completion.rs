//! Completion in a prompt: `@` for files, and a leading `/` for commands and skills.

use std::ops::Range;
use std::time::Duration;

use choir_api::{Page, SlashCommand, WsPath, endpoints};
use choir_browser::api::{self, Outcome};
use choir_browser::glue;
use choir_browser::tasks::{Fetched, sleep};
use choir_ui::Icon;
use icondata_lu as icons;
use leptos::ev::KeyboardEvent;
use leptos::html;
use leptos::prelude::*;

use super::WorkspaceState;
use super::attaching::Attachments;
use crate::apps::opening::icon_of;

const TYPING_PAUSE: Duration = Duration::from_millis(100);
const LISTED: usize = 50;

#[derive(Clone, PartialEq)]
struct Suggestion {
    /// What takes the place of the word that is being typed.
    word: String,
    description: String,
    /// The file, and whether it is a folder.
    file: Option<(WsPath, bool)>,
}

impl Suggestion {
    fn of_file(path: WsPath, is_folder: bool) -> Self {
        let word = match format!("{path}{}", if is_folder { "/" } else { "" }) {
            spaced if spaced.contains(char::is_whitespace) => format!("@\"{spaced}\""),
            plain => format!("@{plain}"),
        };
        Self { word, description: String::new(), file: Some((path, is_folder)) }
    }

    fn of_command(SlashCommand { name, description }: SlashCommand) -> Self {
        Self { word: format!("/{name}"), description, file: None }
    }
}

/// Where the word that ends at the cursor is, if it can be completed.
fn word_before(text: &str, cursor_utf16: usize) -> Option<Range<usize>> {
    let mut units = 0;
    let end = text.char_indices().find_map(|(at, character)| {
        units += character.len_utf16();
        (units > cursor_utf16).then_some(at)
    });
    let before = &text[..end.unwrap_or(text.len())];
    let word = before.rsplit(char::is_whitespace).next()?;
    let is_file = word.starts_with('@') && !text.trim_start().starts_with('$');
    (is_file || (word == before && is_slash_command(word)))
        .then_some(before.len() - word.len()..before.len())
}

/// `/etc/hosts is wrong` is an ordinary prompt.
pub fn is_slash_command(text: &str) -> bool {
    let first = text.split_whitespace().next().unwrap_or_default();
    first.strip_prefix('/').is_some_and(|name| !name.contains('/'))
}

async fn files(space: WorkspaceState, query: &str) -> Outcome<Vec<Suggestion>> {
    let encoded = api::encoded(query);
    if query.is_empty() || query.ends_with('/') {
        let route = endpoints::browse(space.id()).query(format!("limit={LISTED}&path={encoded}"));
        let entries = api::call(&route).await?.items.into_iter();
        return Ok(entries
            .map(|entry| Suggestion::of_file(entry.encoded_path, entry.opens_as_folder))
            .collect());
    }
    let hits = api::call(endpoints::search(space.id()).query(format!("q={encoded}"))).await?.items;
    Ok(hits.into_iter().map(|hit| Suggestion::of_file(hit.encoded_path, hit.is_folder)).collect())
}

#[derive(Clone, Copy)]
pub struct Completion {
    /// Tells this list's elements from those of another prompt on the page.
    name: &'static str,
    field: NodeRef<html::Textarea>,
    text: RwSignal<String>,
    attached: Attachments,
    word: RwSignal<Option<(Range<usize>, String)>>,
    suggestions: Memo<Vec<Suggestion>>,
    place: RwSignal<usize>,
}

impl Completion {
    /// `adapt` makes the workspace's commands into those that this prompt takes.
    pub fn new(
        name: &'static str,
        space: WorkspaceState,
        field: NodeRef<html::Textarea>,
        text: RwSignal<String>,
        attached: Attachments,
        adapt: Callback<Vec<SlashCommand>, Vec<SlashCommand>>,
    ) -> Self {
        let word = RwSignal::new(None::<(Range<usize>, String)>);
        let typed = move || word.get().map(|(_, typed)| typed).unwrap_or_default();
        // The commands are fetched once for each slash, and the files for each letter.
        let wanted = Memo::new(move |_| match typed() {
            command if command.starts_with('/') => "/".into(),
            other => other,
        });
        let found = Fetched::new(move || {
            let word = wanted.get();
            async move {
                if word == "/" {
                    let all: Page<SlashCommand> =
                        api::call(endpoints::list_commands(space.id())).await?;
                    let commands = untrack(|| adapt.run(all.items));
                    return Ok(commands.into_iter().map(Suggestion::of_command).collect());
                }
                let Some(query) = word.strip_prefix('@') else { return Ok(Vec::new()) };
                sleep(TYPING_PAUSE).await;
                match wanted.get_untracked() == word {
                    true => files(space, query).await,
                    false => Ok(Vec::new()),
                }
            }
        });
        // Filtered here too, so that what shows always fits what is typed, however late the answer.
        let suggestions = Memo::new(move |_| {
            let typed = typed().to_lowercase();
            let Some((sign, query)) = typed.split_at_checked(1) else { return Vec::new() };
            let mut all = found.read(Vec::clone).unwrap_or_default();
            all.retain(|one| {
                let word = one.word.to_lowercase();
                word.starts_with(sign)
                    && query.split('/').all(|part| word.contains(part))
                    && !(word == typed && word.ends_with('/'))
            });
            let (starts, rest): (Vec<_>, Vec<_>) =
                all.into_iter().partition(|one| one.word.to_lowercase().starts_with(&typed));
            starts.into_iter().chain(rest).take(LISTED).collect()
        });
        Self { name, field, text, attached, word, suggestions, place: RwSignal::new(0) }
    }

    /// After each edit.
    pub fn update(self) {
        let Some(field) = self.field.get_untracked() else { return };
        let (text, cursor) = (field.value(), field.selection_start().ok().flatten());
        let range = word_before(&text, cursor.unwrap_or(0) as usize);
        self.word.set(range.map(|range| (range.clone(), text[range].into())));
        self.place.set(0);
    }

    pub fn close(self) {
        self.word.try_set(None);
    }

    /// The id of the suggestion that Enter would take.
    pub fn active_id(self) -> Option<String> {
        Some(self.id_of(self.active()?))
    }

    fn active(self) -> Option<usize> {
        Some(self.place.get().min(self.suggestions.read().len().checked_sub(1)?))
    }

    fn id_of(self, place: usize) -> String {
        format!("{}-suggestion-{place}", self.name)
    }

    /// Whether the list used the key.
    pub fn take_key(self, event: &KeyboardEvent) -> bool {
        let (all, active) = untrack(|| (self.suggestions.get(), self.active()));
        let Some(active) = active else { return false };
        let is_whole = self.word.get_untracked().is_some_and(|(_, word)| word == all[active].word);
        let step = |by: usize| {
            self.place.set((active + by) % all.len());
            glue::reveal(&self.id_of(self.place.get_untracked()));
        };
        match event.key().as_str() {
            _ if event.shift_key() => return false,
            "ArrowDown" => step(1),
            "ArrowUp" => step(all.len() - 1),
            "Escape" => self.close(),
            "Enter" if !is_whole => _ = self.accept(&all[active]),
            "Tab" => _ = self.accept(&all[active]),
            "Enter" | "ArrowLeft" | "ArrowRight" | "Home" | "End" => {
                self.close();
                return false;
            }
            _ => return false,
        }
        true
    }

    fn accept(self, Suggestion { word, file, .. }: &Suggestion) -> Option<()> {
        let (field, (range, _)) = (self.field.get_untracked()?, self.word.get_untracked()?);
        let (text, gap) = (field.value(), if word.ends_with('/') { "" } else { " " });
        let before = format!("{}{word}{gap}", text.get(..range.start)?);
        let (cursor, text) =
            (before.encode_utf16().count() as u32, before.clone() + text.get(range.end..)?);
        field.set_value(&text);
        field.set_selection_range(cursor, cursor).ok()?;
        self.text.set(text);
        self.attached.add_pictures(file.iter().map(|(path, _)| path.clone()).collect());
        self.update();
        Some(())
    }
}

#[component]
pub fn Suggestions(completion: Completion) -> impl IntoView {
    let row = move |(place, one): (usize, Suggestion)| {
        let icon = match &one.file {
            Some((path, is_folder)) => icon_of(path, *is_folder),
            None => icons::LuSquareSlash,
        };
        let (word, description) = (one.word.clone(), one.description.clone());
        view! {
            <li role="option" id=completion.id_of(place) aria-selected=move || (completion.active() == Some(place)).to_string() on:click=move |_| _ = completion.accept(&one)>
                <Icon icon /> <span>{word.trim_start_matches('@').to_owned()}</span> <small>{description}</small>
            </li>
        }
    };
    // A press on the list must leave the keyboard with the field.
    view! {
        <ul class="suggestions" id=format!("{}-suggestions", completion.name) role="listbox" aria-label="Suggestions" tabindex="-1" hidden=move || completion.active().is_none() on:mousedown=|event| event.prevent_default()>
            {move || completion.suggestions.get().into_iter().enumerate().map(row).collect_view()}
        </ul>
    }
}

#[cfg(test)]
mod tests {
    use super::word_before;

    #[test]
    fn only_a_mention_or_a_leading_command_is_completed() {
        let word = |marked: &str| {
            let (before, after) = marked.split_once('|').expect("a cursor");
            let text = format!("{before}{after}");
            word_before(&text, before.encode_utf16().count()).map(|range| text[range].to_owned())
        };
        assert_eq!(word("🌊 é @src/ti| and more").as_deref(), Some("@src/ti"));
        assert_eq!(word("/comp|").as_deref(), Some("/comp"));
        for plain in ["me@example|", "see /comp|", "/etc/ho|", "$ npm i @sco|", "@a |", "|@a"] {
            assert_eq!(word(plain), None, "{plain}");
        }
    }
}
