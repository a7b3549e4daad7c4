//! Turns bubblewrap's last words into a cause and a cure.

/// A profile for bubblewrap itself would give user namespaces to every account on the machine.
const APPARMOR: &str = "AppArmor forbids user namespaces here, as it does on Ubuntu 24.04. Allow them \
    for Choir alone: `echo 'abi <abi/4.0>, profile choir-own \"{binary}\" flags=(unconfined) { userns, }' \
    | sudo tee /etc/apparmor.d/choir-own && sudo apparmor_parser -r /etc/apparmor.d/choir-own`. Then \
    start Choir again.";

const LANDLOCK: &str = "A linked folder needs Linux 5.19 or later, with `landlock` in \
    /sys/kernel/security/lsm and `kernel.yama.ptrace_scope` at 0 or 1. Or clone the project instead.";

const CONTAINER: &str = "This host refuses new namespaces, as a container does by default. Run Choir \
    outside it, or start the container as a user other than root with `--security-opt \
    seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`. \
    Outside a container, run `sudo sysctl kernel.unprivileged_userns_clone=1`.";

const GUEST: &str = "Run `choir vm prepare` again. Its kernel needs virtiofs and virtio-console, and QEMU must be 7.2 or later.";

const CURES: [(&str, &str); 15] = [
    ("cannot be guarded", LANDLOCK),
    ("past its disk limit", "Delete some files, or raise `sandbox_disk`."),
    ("bubblewrap was not found", "Install it: `sudo apt install bubblewrap`."),
    ("Unknown option", "This bubblewrap is too old. Install 0.8 or later."),
    ("RTM_NEWADDR", APPARMOR),
    ("setting up uid map", APPARMOR),
    ("mount proc", CONTAINER),
    ("staging the mounts: Operation not permitted", CONTAINER),
    ("No permissions to creat", CONTAINER),
    ("namespace failed: Operation not permitted", CONTAINER),
    ("Failed to make / slave", CONTAINER),
    ("max_*_namespaces", "Raise the limit: `sudo sysctl user.max_user_namespaces=15000`."),
    ("execvp", "Let every user run the choir binary: `chmod a+rx` it."),
    ("qemu-system", GUEST),
    ("mount: mounting", GUEST),
];

pub fn explain(last_words: &str) -> String {
    if last_words.is_empty() {
        return "It ended without a word, and may have been killed for lack of memory.".into();
    }
    let cure = CURES.iter().find(|(sign, _)| last_words.contains(sign)).map(|(_, cure)| *cure);
    let cure = cure.unwrap_or("Check that `bwrap --unshare-all --ro-bind / / true` works.");
    let binary = std::env::current_exe().unwrap_or_default();
    let cure = cure.replace("{binary}", &binary.to_string_lossy());
    format!("{}. {cure}", last_words.trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_failures_get_their_own_cure() {
        let ubuntu = explain("bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted");
        assert!(ubuntu.contains("RTM_NEWADDR") && ubuntu.contains("apparmor_parser"));
        assert!(ubuntu.contains(std::env::current_exe().unwrap().to_str().unwrap()));
        assert!(!ubuntu.contains("bin/bwrap"));
        let docker = explain("bwrap: Can't mount proc on /newroot/proc: Operation not permitted");
        assert!(docker.contains("systempaths=unconfined"));
    }
}
