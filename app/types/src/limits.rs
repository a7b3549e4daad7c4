//! Limits that a client can meet. docs/limits.md lists them with the internal ones.

pub const MIB: usize = 1024 * 1024;

pub const NAME_CHARS: usize = 100;
pub const PATH_BYTES: usize = 4000;
pub const PATH_DEPTH: usize = 128;
pub const FILE_NAME_BYTES: usize = 255;
pub const JSON_BODY_BYTES: usize = MIB;
pub const UPLOAD_BYTES: u64 = 4096 * MIB as u64;
/// A prompt, or a command with its arguments. Linux refuses one argument over 128 KiB.
pub const PROMPT_BYTES: usize = 100_000;
pub const REFUSAL_BYTES: usize = 4000;
pub const SAVED_MODELS: usize = 50;
pub const COMMENTS: usize = 200;
/// Changed files in a status, and branches in a list.
pub const GIT_FILES: usize = 5000;
pub const DIFF_FILES: usize = 5000;
/// These two are for one reply. The files past them are listed, to be asked for by name.
pub const DIFF_FILES_WITH_LINES: usize = 1000;
pub const DIFF_LINES: usize = 100_000;
pub const DIFF_LINES_A_FILE: usize = 5000;
pub const DIFF_PAGE_FILES: usize = 20;
pub const ATTACHMENTS: usize = 10;
/// In base64 it is under the 5 MB that Anthropic takes.
pub const PICTURE_BYTES: u64 = 3_700_000;
pub const PICTURE_BYTES_A_PROMPT: usize = 15_000_000;
pub const EXEC_OUTPUT_BYTES: usize = 4 * MIB;
pub const EXEC_DEFAULT_TIMEOUT_MS: u64 = 120_000;
pub const EXEC_MAX_TIMEOUT_MS: u64 = 3_600_000;
pub const TERMINALS: usize = 32;
pub const OFFERED_PORTS: usize = 50;
pub const TERMINAL_CELLS_A_SIDE: u16 = 1000;
/// In each of a workspace's two lists.
pub const LISTED_HOSTS: usize = 500;
/// A larger script cannot be scanned.
pub const SCRIPT_BYTES: usize = 4 * MIB;
pub const PAGE_ITEMS: usize = 200;
pub const FOLDER_PAGE_ITEMS: usize = 2000;
pub const WRITER_FILE_BYTES: usize = 4 * MIB;
pub const MANIFEST_BYTES: usize = 64 * 1024;
pub const VERIFIERS: usize = 50;
pub const FRONTENDS: usize = 10;
pub const AGENTS: usize = 10;
pub const SERVICES: usize = 20;
pub const PACKAGES: usize = 500;
pub const VARIABLE_BYTES: usize = 32 * 1024;
/// These two are for one workspace, and again for all of a user's.
pub const VARIABLES: usize = 200;
pub const ALL_VARIABLES_BYTES: usize = 128 * 1024;
pub const DOTFILES: usize = 200;
pub const PERSONAL_SETUP_BYTES: usize = 512 * 1024;
pub const LISTED_RELEASES: usize = 30;
pub const CRITERIA: usize = 50;
pub const SLIDES_A_CHECK: usize = 50;
pub const SLIDE_BYTES: usize = 8 * MIB;
pub const SLIDE_BYTES_A_WORKSPACE: u64 = 256 * MIB as u64;
/// Frontends are given one of these, so they are not offered as previews.
pub const FRONTEND_PORTS: std::ops::Range<u16> = 29_100..30_000;

pub const PROOF_USUAL_SECONDS: u32 = 300;
pub const PROOF_MOST_SECONDS: u32 = 7200;
/// Models or agents that get one task at once.
pub const CONTENDERS: usize = 4;
