//! The functions of frontend/js/glue.ts.

use wasm_bindgen::prelude::*;
use web_sys::{DataTransfer, FileList, HtmlElement};
use xterm_js_rs::{Terminal, TerminalOptions};

#[wasm_bindgen(module = "choir-glue")]
extern "C" {
    #[wasm_bindgen(js_name = formatTime)]
    fn format_time(milliseconds: f64) -> String;
    #[wasm_bindgen(js_name = formatDay)]
    fn format_day(milliseconds: f64) -> String;
    #[wasm_bindgen(js_name = tabsNeedClick)]
    pub fn tabs_need_click() -> bool;
    #[wasm_bindgen(js_name = reserveTab)]
    pub(crate) fn reserve_tab() -> js_sys::Function;
    #[wasm_bindgen(js_name = checkFrames)]
    pub fn check_frames(url: &str);
    #[wasm_bindgen(js_name = previewsNeedTab)]
    pub fn previews_need_tab() -> bool;
    #[wasm_bindgen(js_name = isTouchScreen)]
    pub fn is_touch_screen() -> bool;
    #[wasm_bindgen(js_name = screenSize)]
    pub fn screen_size() -> String;
    #[wasm_bindgen(js_name = focusWithin)]
    pub fn focus_within(window: &HtmlElement);
    #[wasm_bindgen(js_name = focusIfIdle)]
    pub fn focus_if_idle(field: &HtmlElement);
    pub fn reveal(id: &str);
    #[wasm_bindgen(js_name = reveal)]
    pub fn reveal_element(element: &HtmlElement);
    #[wasm_bindgen(js_name = pointOut)]
    pub fn point_out(mark: &web_sys::Element);
    #[wasm_bindgen(js_name = showMenu)]
    pub fn show_menu(dialog: &HtmlElement, x: i32, y: i32);
    #[wasm_bindgen(js_name = onResize)]
    pub fn on_resize(element: &HtmlElement, resized: JsValue);
    /// Returns a function that stops it.
    #[wasm_bindgen(js_name = watchNearness)]
    pub fn watch_nearness(
        element: &HtmlElement,
        margin: u32,
        on_change: JsValue,
    ) -> js_sys::Function;
    #[wasm_bindgen(js_name = scrollToTop)]
    pub fn scroll_to_top(element: &web_sys::Element, frames: u32);
    #[wasm_bindgen(js_name = stepThroughLines)]
    pub fn step_through_lines(event: &web_sys::KeyboardEvent);
    /// From hunks to their lines' parts, both as JSON.
    #[wasm_bindgen(js_name = colourLines, catch)]
    pub async fn colour_lines(name: &str, hunks: &str) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(js_name = copyText, catch)]
    pub async fn copy_text(text: &str) -> Result<(), JsValue>;
    pub fn download(url: &str, name: &str);

    #[wasm_bindgen(js_name = createPasskey, catch)]
    pub async fn create_passkey(options: &str) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(js_name = usePasskey, catch)]
    pub async fn use_passkey(options: &str) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(js_name = hostDesktop)]
    pub fn host_desktop(frame: &HtmlElement, ids: Vec<String>, on_news: JsValue);
    #[wasm_bindgen(js_name = sendLink)]
    pub fn send_link(hash: &str);
    #[wasm_bindgen(js_name = tellFrameBusy)]
    pub fn tell_frame_busy(is_busy: bool);
    #[wasm_bindgen(js_name = hearBootFailure)]
    pub fn hear_boot_failure(frame: &HtmlElement, on_failure: JsValue);
    #[wasm_bindgen(js_name = hearCookieless)]
    pub fn hear_cookieless(frame: &HtmlElement, on_refusal: JsValue);
    pub fn recall(key: &str) -> Option<String>;
    pub fn keep(key: &str, value: Option<&str>) -> bool;

    #[wasm_bindgen(js_name = forgetWorkspace)]
    pub fn forget_workspace(id: &str);
    #[wasm_bindgen(js_name = holdDraft)]
    pub fn hold_draft(key: &str) -> js_sys::Function;
    #[wasm_bindgen(js_name = orphanedDrafts)]
    pub async fn orphaned_drafts(prefix: &str) -> JsValue;

    #[wasm_bindgen(js_name = followEvents)]
    pub async fn follow_events(
        user: &str,
        url: &str,
        cursor: f64,
        on_event: JsValue,
        on_files: JsValue,
    ) -> JsValue;

    pub fn notify(notice: &str);
    #[wasm_bindgen(js_name = subscribeToPush, catch)]
    pub async fn subscribe_to_push(public_key: &str) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(js_name = loadTerminal, catch)]
    pub async fn load_terminal() -> Result<(), JsValue>;
    #[wasm_bindgen(js_name = terminalOptions)]
    pub fn terminal_options() -> TerminalOptions;
    #[wasm_bindgen(js_name = feedTerminal)]
    pub fn feed_terminal(terminal: &Terminal) -> TerminalFeed;
    #[wasm_bindgen(js_name = equipTerminal)]
    pub fn equip_terminal(
        terminal: &Terminal,
        element: &HtmlElement,
        on_find: JsValue,
        on_title: JsValue,
    ) -> TerminalTools;

    #[wasm_bindgen(js_name = openEditor, catch)]
    pub async fn open_editor(
        parent: &HtmlElement,
        name: &str,
        on_edit: JsValue,
        on_pause: JsValue,
        on_review: JsValue,
    ) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(js_name = pickDropped, catch)]
    pub fn pick_dropped(data: &DataTransfer) -> Result<js_sys::Promise, JsValue>;
    #[wasm_bindgen(js_name = pickChosen)]
    pub fn pick_chosen(files: &FileList) -> js_sys::Promise;
    #[wasm_bindgen(js_name = sendFile, catch)]
    pub async fn send_file(
        picked: &Picked,
        endpoint: &str,
        destination: &str,
        on_progress: &JsValue,
    ) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(js_name = claimMediaKeys)]
    pub fn claim_media_keys(media: &HtmlElement, title: &str, artist: &str, step: JsValue);
    #[wasm_bindgen(js_name = showSubtitles)]
    pub fn show_subtitles(video: &HtmlElement, vtt: Option<String>);
    #[wasm_bindgen(js_name = togglePictureInPicture, catch)]
    pub async fn toggle_picture_in_picture(video: &HtmlElement) -> Result<(), JsValue>;
    #[wasm_bindgen(js_name = openPdf, catch)]
    pub async fn open_pdf(container: &HtmlElement, on_change: JsValue) -> Result<JsValue, JsValue>;
}

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    pub type Editor;
    /// Changes only what differs, so the cursor stays where it is.
    #[wasm_bindgen(method)]
    pub fn show(this: &Editor, text: &str);
    /// During a review, with only the parts that have been accepted.
    #[wasm_bindgen(method)]
    pub fn text(this: &Editor) -> String;
    /// As one edit of the person's, which they can undo.
    #[wasm_bindgen(method)]
    pub fn replace(this: &Editor, text: &str);
    #[wasm_bindgen(method)]
    pub fn rename(this: &Editor, name: &str);
    #[wasm_bindgen(method)]
    pub fn review(this: &Editor, original: &str, proposed: &str);
    /// The gutter marks the lines that differ from it.
    #[wasm_bindgen(method, js_name = compareWith)]
    pub fn compare_with(this: &Editor, text: &str);
    #[wasm_bindgen(method, js_name = showAuthors)]
    pub fn show_authors(this: &Editor, json: Option<String>, on_cursor: JsValue);
    #[wasm_bindgen(method, js_name = nameChoices)]
    pub fn name_choices(this: &Editor, accept: &str, reject: &str);
    /// Back to the text from before it, with nothing of it taken.
    #[wasm_bindgen(method, js_name = abandonReview)]
    pub fn abandon_review(this: &Editor);
    #[wasm_bindgen(method, js_name = endReview)]
    pub fn end_review(this: &Editor, accept_rest: bool);
    #[wasm_bindgen(method)]
    pub fn selection(this: &Editor) -> String;
    #[wasm_bindgen(method, js_name = cursorLine)]
    pub fn cursor_line(this: &Editor) -> u32;
    /// In pixels from the editor's top.
    #[wasm_bindgen(method, js_name = cursorBottom)]
    pub fn cursor_bottom(this: &Editor) -> f64;
    #[wasm_bindgen(method, js_name = goTo)]
    pub fn go_to(this: &Editor, line: f64);
    #[wasm_bindgen(method)]
    pub fn find(this: &Editor);
    #[wasm_bindgen(method)]
    pub fn focus(this: &Editor);
    #[wasm_bindgen(method)]
    pub fn destroy(this: &Editor);

    pub type TerminalFeed;
    #[wasm_bindgen(method)]
    pub fn write(this: &TerminalFeed, bytes: &[u8], when_drawn: JsValue);

    #[derive(Clone)]
    pub type TerminalTools;
    /// -1 looks back, 1 looks on, and 0 extends the match as the text is typed.
    #[wasm_bindgen(method)]
    pub fn find(this: &TerminalTools, text: &str, direction: i32) -> bool;
    #[wasm_bindgen(method)]
    pub fn copy(this: &TerminalTools);
    /// With no text, from the clipboard.
    #[wasm_bindgen(method, catch)]
    pub async fn paste(this: &TerminalTools, text: Option<String>) -> Result<(), JsValue>;
    #[wasm_bindgen(method)]
    pub fn press(this: &TerminalTools, keys: &str);
    #[wasm_bindgen(method, js_name = notePrompt)]
    pub fn note_prompt(this: &TerminalTools);

    /// A file or an empty folder from the person's machine.
    #[derive(Clone)]
    pub type Picked;
    #[wasm_bindgen(method, getter)]
    pub fn path(this: &Picked) -> String;
    /// `None` for a folder.
    #[wasm_bindgen(method, getter)]
    pub fn size(this: &Picked) -> Option<f64>;

    #[derive(Clone)]
    pub type Pdf;
    /// Gives `shown`, `locked` or `broken`.
    #[wasm_bindgen(method)]
    pub async fn load(this: &Pdf, url: &str, password: Option<String>) -> JsValue;
    #[wasm_bindgen(method)]
    pub fn zoom(this: &Pdf, factor: f64);
    #[wasm_bindgen(method, js_name = goTo)]
    pub fn go_to(this: &Pdf, page: u32);
    #[wasm_bindgen(method)]
    pub fn find(this: &Pdf, text: &str, direction: i32);
    #[wasm_bindgen(method)]
    pub fn destroy(this: &Pdf);
}

pub fn time(milliseconds: i64) -> String {
    format_time(milliseconds as f64)
}

pub fn time_zone() -> String {
    let options = js_sys::Intl::DateTimeFormat::default().resolved_options();
    js_sys::Reflect::get(&options, &"timeZone".into())
        .ok()
        .and_then(|zone| zone.as_string())
        .unwrap_or_default()
}

pub fn day(milliseconds: i64) -> String {
    format_day(milliseconds as f64)
}

/// A function that JavaScript can call for as long as it likes.
pub fn callback<T: wasm_bindgen::convert::FromWasmAbi + 'static>(
    call: impl Fn(T) + 'static,
) -> JsValue {
    Closure::<dyn Fn(T)>::new(call).into_js_value()
}

pub fn message_of(error: &JsValue) -> String {
    error.dyn_ref::<js_sys::Error>().map(|error| error.message().into()).unwrap_or_default()
}
