//! What the browser verifier is told to do.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Tour {
    pub steps: Vec<Step>,
    /// The customised desktop needs Choir's own files and an account to boot.
    pub is_desktop: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub action: Action,
    pub caption: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Visit(String),
    Click(String),
    Fill { field: String, text: String },
    Expect(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenStep {
    visit: Option<String>,
    click: Option<String>,
    fill: Option<String>,
    with: Option<String>,
    expect: Option<String>,
    caption: Option<String>,
}

impl Step {
    pub fn first_page() -> Self {
        Self { action: Action::Visit("/".into()), caption: "The first page".into() }
    }
}

impl WrittenStep {
    pub fn checked(self) -> Result<Step, &'static str> {
        let (plain, action) = match (self.visit, self.click, self.fill, self.with, self.expect) {
            (Some(path), None, None, None, None) if path.starts_with('/') => {
                (format!("Open {path}"), Action::Visit(path))
            }
            (Some(_), None, None, None, None) => {
                return Err("`visit` takes a path that starts with `/`.");
            }
            (None, Some(name), None, None, None) => {
                (format!("Click “{name}”"), Action::Click(name))
            }
            (None, None, Some(field), Some(text), None) => {
                (format!("Fill in “{field}”"), Action::Fill { field, text })
            }
            (None, None, None, None, Some(text)) => (format!("See “{text}”"), Action::Expect(text)),
            _ => return Err("A step has one of `visit`, `click`, `expect`, or `fill` and `with`."),
        };
        Ok(Step { action, caption: self.caption.unwrap_or(plain) })
    }
}
