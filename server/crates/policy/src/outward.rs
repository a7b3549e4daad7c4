//! Commands whose effect is beyond any file: on the machine, or on the world outside.

use choir_types::Factor;

use crate::arguments::Arguments;
use crate::judge::Judge;
use crate::paths::Access;
use crate::streams::Stream;
use crate::word::Word;

const DISK_TOOLS: [&str; 11] = [
    "fdisk",
    "sfdisk",
    "gdisk",
    "parted",
    "wipefs",
    "blkdiscard",
    "mkswap",
    "grub-install",
    "update-grub",
    "efibootmgr",
    "cryptsetup",
];
const POWER: [&str; 5] = ["reboot", "shutdown", "poweroff", "halt", "kexec"];
const CONFINEMENT: [&str; 10] = [
    "mount",
    "umount",
    "unshare",
    "nsenter",
    "pivot_root",
    "insmod",
    "modprobe",
    "iptables",
    "nft",
    "setcap",
];
const PUBLISHING: [&str; 22] = [
    "npm publish",
    "npm unpublish",
    "npm deprecate",
    "pnpm publish",
    "yarn publish",
    "bun publish",
    "cargo publish",
    "cargo yank",
    "twine upload",
    "uv publish",
    "poetry publish",
    "gem push",
    "docker push",
    "podman push",
    "helm push",
    "terraform apply",
    "terraform destroy",
    "kubectl apply",
    "kubectl delete",
    "mvn deploy",
    "fly deploy",
    "vercel deploy",
];
const GITHUB_WRITES: [&str; 8] =
    ["create", "merge", "close", "delete", "edit", "comment", "upload", "review"];

impl Judge<'_> {
    pub fn outward_effects(&mut self, program: &str, arguments: &Arguments, shown: &str) {
        let operands: Vec<String> = arguments.operands("").into_iter().map(Word::text).collect();
        let verbs = || operands.iter().take(2).map(String::as_str);
        let factor = match program {
            "git" => self.git(arguments),
            _ if arguments.has("", &["help", "version"]) => None,
            _ if DISK_TOOLS.contains(&program) || POWER.contains(&program) => {
                Some(Factor::DiskOrBoot)
            }
            // An image in the workspace is only a file.
            _ if program.starts_with("mkfs") || program == "mke2fs" => {
                arguments
                    .operands("-t -L")
                    .into_iter()
                    .for_each(|target| self.touch(target, Access::Replace));
                None
            }
            "systemctl" | "init"
                if verbs().any(|verb| POWER.contains(&verb) || ["0", "6"].contains(&verb)) =>
            {
                Some(Factor::DiskOrBoot)
            }
            _ if CONFINEMENT.contains(&program) && !arguments.0.is_empty() => {
                Some(Factor::Confinement)
            }
            "crontab" if !arguments.has("l", &[]) => Some(Factor::Startup),
            "gh" if verbs().eq(["auth", "token"]) => Some(Factor::Credentials),
            "gh" if verbs().any(|verb| GITHUB_WRITES.contains(&verb)) => Some(Factor::Publish),
            _ if verbs().any(|verb| PUBLISHING.contains(&&*format!("{program} {verb}"))) => {
                (!arguments.has("", &["dry-run"])).then_some(Factor::Publish)
            }
            "curl" | "wget" if sends(program, arguments) && !is_local(&operands) => {
                Some(Factor::Upload)
            }
            "scp" | "sftp" | "rsync"
                if operands.last().is_some_and(|target| target.contains(':')) =>
            {
                Some(Factor::Upload)
            }
            _ => None,
        };
        factor.inspect(|factor| self.note(*factor, shown));
    }

    fn git(&mut self, arguments: &Arguments) -> Option<Factor> {
        let after = arguments.after_options("-C -c --git-dir --work-tree");
        let options = Arguments(&arguments.0[..arguments.0.len() - after.len()]);
        let (verb, rest) = after.split_first()?;
        if !verb.is_known()
            || options.values('c', &[]).iter().any(|setting| setting.pattern.starts_with("alias."))
        {
            return Some(Factor::HiddenCommand);
        }
        let rest = Arguments(rest);
        let operands = rest.operands("");
        match verb.text().as_str() {
            "push" | "clean" if rest.has("n", &["dry-run"]) => None,
            "push" | "send-pack" => {
                let rewrites = rest
                    .has("fd", &["force", "force-with-lease", "mirror", "delete", "prune"])
                    || operands.iter().any(|refspec| refspec.pattern.starts_with(['+', ':']));
                Some(if rewrites { Factor::ForcePush } else { Factor::Push })
            }
            "clean" => {
                let folder = options.values('C', &[]).pop().unwrap_or(Word::literal("."));
                self.touch(&folder, Access::Delete);
                None
            }
            "credential" => Some(Factor::Credentials),
            "config" if operands.len() > 1 => {
                let key = operands[0].text().to_lowercase();
                let runs = [
                    "alias.",
                    "core.hookspath",
                    "core.fsmonitor",
                    "core.sshcommand",
                    "credential.",
                ];
                runs.iter().any(|start| key.starts_with(start)).then_some(Factor::Startup)
            }
            "submodule" if operands.first().is_some_and(|verb| verb.pattern == "foreach") => {
                let line = Word::joined(Arguments(&rest.after_options("")[1..]).after_options(""));
                self.inline_shell(&line, &Stream::empty());
                None
            }
            _ => None,
        }
    }
}

fn sends(program: &str, arguments: &Arguments) -> bool {
    let bodies = [
        "data",
        "data-raw",
        "data-binary",
        "data-urlencode",
        "json",
        "form",
        "upload-file",
        "post-data",
        "post-file",
        "body-file",
    ];
    let changes = |method: &Word| !["GET", "HEAD"].contains(&&*method.text().to_uppercase());
    arguments.has(if program == "curl" { "dFT" } else { "" }, &bodies)
        || arguments.values('X', &["request", "method"]).iter().any(changes)
}

/// Whether it talks only to a server in the same sandbox.
fn is_local(operands: &[String]) -> bool {
    let is_here = |operand: &String| {
        let rest = operand.split_once("://").map_or(operand.as_str(), |(_, rest)| rest);
        let host = rest.split([':', '/']).next().unwrap_or_default();
        ["localhost", "127.0.0.1", "0.0.0.0"].contains(&host)
    };
    operands.iter().any(is_here)
        && operands.iter().filter(|operand| operand.starts_with("http")).all(is_here)
}
