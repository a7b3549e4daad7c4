//! The functions of frontend/js/glue.ts.

use wasm_bindgen::prelude::*;
use web_sys::HtmlElement;
use xterm_js_rs::{Terminal, TerminalOptions};

#[wasm_bindgen(module = "choir-glue")]
extern "C" {
    #[wasm_bindgen(js_name = formatTime)]
    fn format_time(milliseconds: f64) -> String;

    #[wasm_bindgen(js_name = createPasskey, catch)]
    pub async fn create_passkey(options: &str) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(js_name = usePasskey, catch)]
    pub async fn use_passkey(options: &str) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(js_name = loadTerminal, catch)]
    pub async fn load_terminal() -> Result<(), JsValue>;
    #[wasm_bindgen(js_name = terminalOptions)]
    pub fn terminal_options() -> TerminalOptions;
    #[wasm_bindgen(js_name = feedTerminal)]
    pub fn feed_terminal(terminal: &Terminal) -> TerminalFeed;
    #[wasm_bindgen(js_name = fitTerminal)]
    pub fn fit_terminal(terminal: &Terminal, element: &HtmlElement);

    #[wasm_bindgen(js_name = openEditor, catch)]
    pub async fn open_editor(
        parent: &HtmlElement,
        name: &str,
        on_edit: JsValue,
        on_pause: JsValue,
    ) -> Result<JsValue, JsValue>;
}

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    pub type Editor;
    #[wasm_bindgen(method)]
    pub fn show(this: &Editor, text: &str);
    #[wasm_bindgen(method)]
    pub fn text(this: &Editor) -> String;
    #[wasm_bindgen(method)]
    pub fn focus(this: &Editor);
    #[wasm_bindgen(method)]
    pub fn destroy(this: &Editor);

    pub type TerminalFeed;
    #[wasm_bindgen(method)]
    pub fn write(this: &TerminalFeed, bytes: &[u8], when_drawn: JsValue);
}

pub fn time(milliseconds: i64) -> String {
    format_time(milliseconds as f64)
}
