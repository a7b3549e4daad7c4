//! The built-in apps, as the shell knows them. Their views are in `choir-apps`.

use icondata_lu as icons;

use super::{App, Download, Instances};

/// The first of [`APPS`], which the taskbar shows even while they are closed.
pub const PINNED: usize = 7;

pub static APPS: &[&App] = &[
    &FILES,
    &TERMINAL,
    &WRITER,
    &RUNS,
    &HISTORY,
    &MAP,
    &SETTINGS,
    &CHANGES,
    &INBOX,
    &WORK,
    &PULLS,
    &FRONTENDS,
    &PREVIEW,
    &ENVIRONMENT,
    &SANDBOXES,
    &REPLAY,
    &AUDIT,
    &AUTH,
    &IMAGES,
    &AUDIO,
    &VIDEO,
    &PDF,
    &WEB,
    &FEEDS,
    &HOSTED,
];

/// `choir-apps` must give each a view.
#[derive(Clone, Copy)]
pub enum AppId {
    Audio,
    Audit,
    Auth,
    Changes,
    Environment,
    Feeds,
    Files,
    Frontends,
    History,
    Hosted,
    Images,
    Inbox,
    Map,
    Pdf,
    Preview,
    Pulls,
    Replay,
    Runs,
    Sandboxes,
    Settings,
    Terminal,
    Video,
    Web,
    Work,
    Writer,
    /// A customised desktop's own.
    Custom,
}

/// The subjects of [`SETTINGS`].
pub mod settings_page {
    pub const MODEL: &str = "model";
    pub const GITHUB: &str = "github";
    pub const APPEARANCE: &str = "appearance";
    pub const PERSONAL: &str = "personal";
    pub const SHORTCUTS: &str = "shortcuts";
}

pub static FILES: App = App {
    id: "files",
    view: AppId::Files,
    name: "Files",
    purpose: "Browse, find and upload",
    icon: icons::LuFolder,
    hue: 240,
    size: (720, 480),
    instances: Instances::Many,
    download: Download::Everyday,
    is_built_in_only: false,
};

pub static TERMINAL: App = App {
    id: "terminal",
    view: AppId::Terminal,
    name: "Terminal",
    purpose: "A shell in the sandbox",
    icon: icons::LuTerminal,
    hue: 165,
    size: (680, 460),
    instances: Instances::Many,
    download: Download::Everyday,
    is_built_in_only: false,
};

pub static WRITER: App = App {
    id: "writer",
    view: AppId::Writer,
    name: "Writer",
    purpose: "Edit text and code",
    icon: icons::LuPenLine,
    hue: 55,
    size: (760, 560),
    instances: Instances::Tabbed,
    download: Download::Editing,
    is_built_in_only: false,
};

pub static RUNS: App = App {
    id: "runs",
    view: AppId::Runs,
    name: "Runs",
    purpose: "Talk to the agent, review and undo",
    icon: icons::LuSparkles,
    hue: 290,
    size: (900, 700),
    instances: Instances::One,
    download: Download::Everyday,
    is_built_in_only: false,
};

pub static HISTORY: App = App {
    id: "history",
    view: AppId::History,
    name: "History",
    purpose: "Compare and restore any moment",
    icon: icons::LuHistory,
    hue: 10,
    size: (980, 620),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: false,
};

pub static MAP: App = App {
    id: "map",
    view: AppId::Map,
    name: "Map",
    purpose: "The workspace as a tree",
    icon: icons::LuNetwork,
    hue: 205,
    size: (960, 640),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: false,
};

pub static SETTINGS: App = App {
    id: "settings",
    view: AppId::Settings,
    name: "Settings",
    purpose: "Models, theme and shortcuts",
    icon: icons::LuSettings2,
    hue: 325,
    size: (540, 680),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: true,
};

pub static WORK: App = App {
    id: "work",
    view: AppId::Work,
    name: "Work",
    purpose: "Work items and verifiers",
    icon: icons::LuListChecks,
    hue: 35,
    size: (860, 620),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: false,
};

pub static PULLS: App = App {
    id: "pulls",
    view: AppId::Pulls,
    name: "Pull requests",
    purpose: "From /fix to a review",
    icon: icons::LuGitPullRequest,
    hue: 150,
    size: (720, 560),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: true,
};

pub static FRONTENDS: App = App {
    id: "frontends",
    view: AppId::Frontends,
    name: "Frontends",
    purpose: "Promote and roll back apps",
    icon: icons::LuRocket,
    hue: 265,
    size: (860, 680),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: false,
};

pub static PREVIEW: App = App {
    id: "preview",
    view: AppId::Preview,
    name: "Preview",
    purpose: "A web app in the sandbox",
    icon: icons::LuAppWindow,
    hue: 185,
    size: (960, 660),
    instances: Instances::EachSubject,
    download: Download::Others,
    is_built_in_only: false,
};

pub static CHANGES: App = App {
    id: "changes",
    view: AppId::Changes,
    name: "Changes",
    purpose: "Stage, commit, pull and push with git",
    icon: icons::LuGitCommitHorizontal,
    hue: 25,
    size: (860, 700),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: true,
};

pub static INBOX: App = App {
    id: "inbox",
    view: AppId::Inbox,
    name: "Inbox",
    purpose: "What every agent needs from you",
    icon: icons::LuInbox,
    hue: 265,
    size: (600, 680),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: true,
};

pub static ENVIRONMENT: App = App {
    id: "environment",
    view: AppId::Environment,
    name: "Environment",
    purpose: "Packages, services and secrets",
    icon: icons::LuPackage,
    hue: 110,
    size: (680, 620),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: true,
};

pub static SANDBOXES: App = App {
    id: "sandboxes",
    view: AppId::Sandboxes,
    name: "Sandboxes",
    purpose: "Use, limits, network and snapshots",
    icon: icons::LuBoxes,
    hue: 135,
    size: (880, 620),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: true,
};

pub static REPLAY: App = App {
    id: "replay",
    view: AppId::Replay,
    name: "Replay",
    purpose: "Watch a run on the map",
    icon: icons::LuClapperboard,
    hue: 305,
    size: (1240, 740),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: false,
};

pub static AUDIT: App = App {
    id: "audit",
    view: AppId::Audit,
    name: "Audit",
    purpose: "Who did what, and what was refused",
    icon: icons::LuScrollText,
    hue: 85,
    size: (880, 580),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: true,
};

pub static AUTH: App = App {
    id: "auth",
    view: AppId::Auth,
    name: "Auth",
    purpose: "Passkeys, recovery and tokens",
    icon: icons::LuKeyRound,
    hue: 205,
    size: (640, 640),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: true,
};

pub static IMAGES: App = App {
    id: "images",
    view: AppId::Images,
    name: "Images",
    purpose: "Look at pictures",
    icon: icons::LuImage,
    hue: 190,
    size: (720, 540),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: false,
};

pub static AUDIO: App = App {
    id: "audio",
    view: AppId::Audio,
    name: "Audio",
    purpose: "Play music and recordings",
    icon: icons::LuMusic,
    hue: 350,
    size: (440, 480),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: false,
};

pub static VIDEO: App = App {
    id: "video",
    view: AppId::Video,
    name: "Video",
    purpose: "Play films and clips",
    icon: icons::LuFilm,
    hue: 270,
    size: (760, 514),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: false,
};

pub static PDF: App = App {
    id: "pdf",
    view: AppId::Pdf,
    name: "PDF",
    purpose: "Read documents",
    icon: icons::LuFileText,
    hue: 25,
    size: (680, 700),
    instances: Instances::EachSubject,
    download: Download::Others,
    is_built_in_only: false,
};

pub static WEB: App = App {
    id: "web",
    view: AppId::Web,
    name: "Web",
    purpose: "A page or a YouTube video",
    icon: icons::LuGlobe,
    hue: 220,
    size: (860, 600),
    instances: Instances::EachSubject,
    download: Download::Others,
    is_built_in_only: true,
};

pub static FEEDS: App = App {
    id: "feeds",
    view: AppId::Feeds,
    name: "Feeds",
    purpose: "News and podcasts",
    icon: icons::LuRss,
    hue: 40,
    size: (900, 600),
    instances: Instances::One,
    download: Download::Others,
    is_built_in_only: true,
};

pub static HOSTED: App = App {
    id: "hosted",
    view: AppId::Hosted,
    name: "App",
    purpose: "",
    icon: icons::LuGlobe,
    hue: 160,
    size: (960, 660),
    instances: Instances::EachSubject,
    download: Download::Others,
    is_built_in_only: false,
};
