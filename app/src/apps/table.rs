//! The built-in apps, as the shell knows them. Their views are in `choir-apps`.

use icondata_lu as icons;

use super::{App, Instances};

/// The first of [`APPS`], which the taskbar shows even while they are closed.
pub(super) const PINNED: usize = 7;

pub(super) static APPS: [&App; 22] = [
    &FILES, &TERMINAL, &WRITER, &RUNS, &HISTORY, &MAP, &SETTINGS, &WORK, &PULLS, &FRONTENDS,
    &PREVIEW, &SANDBOXES, &REPLAY, &AUDIT, &AUTH, &IMAGES, &AUDIO, &VIDEO, &PDF, &WEB, &FEEDS,
    &HOSTED,
];

/// The subjects of [`SETTINGS`].
pub mod settings_page {
    pub const MODEL: &str = "model";
    pub const APPEARANCE: &str = "appearance";
    pub const SHORTCUTS: &str = "shortcuts";
}

pub static FILES: App = App {
    id: "files",
    name: "Files",
    purpose: "Browse, find and upload",
    icon: icons::LuFolder,
    hue: 240,
    size: (720, 480),
    instances: Instances::Many,
};

pub static TERMINAL: App = App {
    id: "terminal",
    name: "Terminal",
    purpose: "A shell in the sandbox",
    icon: icons::LuTerminal,
    hue: 165,
    size: (680, 460),
    instances: Instances::Many,
};

pub static WRITER: App = App {
    id: "writer",
    name: "Writer",
    purpose: "Edit text and code",
    icon: icons::LuPenLine,
    hue: 55,
    size: (760, 560),
    instances: Instances::Tabbed,
};

pub static RUNS: App = App {
    id: "runs",
    name: "Runs",
    purpose: "Talk to the agent, review and undo",
    icon: icons::LuSparkles,
    hue: 290,
    size: (900, 700),
    instances: Instances::One,
};

pub static HISTORY: App = App {
    id: "history",
    name: "History",
    purpose: "Compare and restore any moment",
    icon: icons::LuHistory,
    hue: 10,
    size: (980, 620),
    instances: Instances::One,
};

pub static MAP: App = App {
    id: "map",
    name: "Map",
    purpose: "The workspace as a tree",
    icon: icons::LuNetwork,
    hue: 205,
    size: (960, 640),
    instances: Instances::One,
};

pub static SETTINGS: App = App {
    id: "settings",
    name: "Settings",
    purpose: "Models, theme and shortcuts",
    icon: icons::LuSettings2,
    hue: 325,
    size: (540, 680),
    instances: Instances::One,
};

pub static WORK: App = App {
    id: "work",
    name: "Work",
    purpose: "Work items and verifiers",
    icon: icons::LuListChecks,
    hue: 35,
    size: (860, 620),
    instances: Instances::One,
};

pub static PULLS: App = App {
    id: "pulls",
    name: "Pull requests",
    purpose: "From /fix to a review",
    icon: icons::LuGitPullRequest,
    hue: 150,
    size: (720, 560),
    instances: Instances::One,
};

pub static FRONTENDS: App = App {
    id: "frontends",
    name: "Frontends",
    purpose: "Promote and roll back apps",
    icon: icons::LuRocket,
    hue: 265,
    size: (860, 680),
    instances: Instances::One,
};

pub static PREVIEW: App = App {
    id: "preview",
    name: "Preview",
    purpose: "A web app in the sandbox",
    icon: icons::LuAppWindow,
    hue: 185,
    size: (960, 660),
    instances: Instances::EachSubject,
};

pub static SANDBOXES: App = App {
    id: "sandboxes",
    name: "Sandboxes",
    purpose: "Use, limits, network and snapshots",
    icon: icons::LuBoxes,
    hue: 135,
    size: (880, 620),
    instances: Instances::One,
};

pub static REPLAY: App = App {
    id: "replay",
    name: "Replay",
    purpose: "Watch a run on the map",
    icon: icons::LuClapperboard,
    hue: 305,
    size: (1240, 740),
    instances: Instances::One,
};

pub static AUDIT: App = App {
    id: "audit",
    name: "Audit",
    purpose: "Who did what, and what was refused",
    icon: icons::LuScrollText,
    hue: 85,
    size: (880, 580),
    instances: Instances::One,
};

pub static AUTH: App = App {
    id: "auth",
    name: "Auth",
    purpose: "Passkeys, recovery and tokens",
    icon: icons::LuKeyRound,
    hue: 205,
    size: (640, 640),
    instances: Instances::One,
};

pub static IMAGES: App = App {
    id: "images",
    name: "Images",
    purpose: "Look at pictures",
    icon: icons::LuImage,
    hue: 190,
    size: (720, 540),
    instances: Instances::One,
};

pub static AUDIO: App = App {
    id: "audio",
    name: "Audio",
    purpose: "Play music and recordings",
    icon: icons::LuMusic,
    hue: 350,
    size: (440, 480),
    instances: Instances::One,
};

pub static VIDEO: App = App {
    id: "video",
    name: "Video",
    purpose: "Play films and clips",
    icon: icons::LuFilm,
    hue: 270,
    size: (760, 514),
    instances: Instances::One,
};

pub static PDF: App = App {
    id: "pdf",
    name: "PDF",
    purpose: "Read documents",
    icon: icons::LuFileText,
    hue: 25,
    size: (680, 700),
    instances: Instances::EachSubject,
};

pub static WEB: App = App {
    id: "web",
    name: "Web",
    purpose: "A page or a YouTube video",
    icon: icons::LuGlobe,
    hue: 220,
    size: (860, 600),
    instances: Instances::EachSubject,
};

pub static FEEDS: App = App {
    id: "feeds",
    name: "Feeds",
    purpose: "News and podcasts",
    icon: icons::LuRss,
    hue: 40,
    size: (900, 600),
    instances: Instances::One,
};

pub static HOSTED: App = App {
    id: "hosted",
    name: "App",
    purpose: "",
    icon: icons::LuGlobe,
    hue: 160,
    size: (960, 660),
    instances: Instances::EachSubject,
};
