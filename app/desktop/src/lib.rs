//! What the shell and the apps both use: the state of the desktop and of a workspace, windows, the
//! table of apps, uploads and the prompt form. It knows neither of them.

// `cargo install` ignores .cargo/config.toml, and without its flag the views' types nest deeply.
#![recursion_limit = "1024"]

mod agent_choice;
pub mod apps;
mod attaching;
mod comparing;
mod completion;
mod customising;
mod desktop;
pub mod environment;
mod file_actions;
mod handle;
pub mod layout;
mod model_choice;
pub mod new_workspace;
pub mod notifications;
mod prompt_bar;
mod recall;
pub mod shortcuts;
pub mod snap;
mod tabs;
mod uploads;
mod workspace;

pub use self::attaching::AttachedList;
pub use self::customising::DesktopMode;
pub use self::desktop::Desktop;
pub use self::file_actions::{Actions, Expect, put_file};
pub use self::handle::WindowHandle;
pub use self::model_choice::ModelChoice;
pub use self::prompt_bar::{Continued, PromptForm};
pub use self::recall::typed_for;
pub use self::shortcuts::{SHORTCUTS, focus_prompt_bar};
pub use self::tabs::{Tab, TabSet, TabStrip};
pub use self::uploads::{UploadProgress, Uploads};
pub use self::workspace::{PaletteMode, WorkspaceState};
