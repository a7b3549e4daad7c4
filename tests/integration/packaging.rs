//! The package's scripts, the release workflow and `scripts/run`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

#[test]
fn the_packages_user_can_open_kvm() {
    if !rustix::process::geteuid().is_root() {
        return skip_unless_root("a system user");
    }
    let etc = tempfile::tempdir().unwrap();
    fs::create_dir(etc.path().join("choir")).unwrap();
    for (name, content) in [
        ("passwd", "root:x:0:0::/root:/bin/sh\n"),
        ("group", "root:x:0:\nkvm:x:104:\n"),
        ("choir/choir.toml", ""),
    ] {
        fs::write(etc.path().join(name), content).unwrap();
    }
    let mut bwrap = Command::new("bwrap");
    bwrap.args(
        "--ro-bind / / --dev /dev --tmpfs /var --dir /var/lib --tmpfs /run --bind".split(' '),
    );
    let output = bwrap
        .arg(etc.path())
        .args(["/etc", "sh"])
        .arg(source("packaging/debian/postinst"))
        .arg("configure")
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", text_of(&output));
    assert_has(fs::read_to_string(etc.path().join("group")).unwrap(), "kvm:x:104:choir\n");
}

#[test]
fn a_release_waits_for_the_tests_and_both_architectures_and_not_for_attestation() {
    let workflow = fs::read_to_string(source(".github/workflows/release.yml")).unwrap();
    let (before, publish) = workflow.split_once("\n  publish:\n").unwrap();
    for part in [".ci/run", "architecture: amd64", "architecture: arm64"] {
        assert_has(before, part);
    }
    assert_has(publish, "needs: [test, build]");
    let sign =
        publish.split("\n      - ").find(|step| step.contains("uses: actions/attest@")).unwrap();
    assert_has(sign, "if: ${{ !github.event.repository.private");
}

#[test]
fn run_builds_nothing_where_no_sandbox_can_start() {
    let folder = tempfile::tempdir().unwrap();
    let blocked = folder.path().join("bwrap");
    fs::write(
        &blocked,
        "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n",
    )
    .unwrap();
    fs::set_permissions(&blocked, fs::Permissions::from_mode(0o755)).unwrap();
    let output =
        Command::new(source("scripts/run")).env("CHOIR_BUBBLEWRAP", blocked).output().unwrap();
    assert!(
        !output.status.success() && !text_of(&output).contains("building"),
        "{}",
        text_of(&output)
    );
    assert_has(text_of(&output), "nothing was built. bwrap: No permissions");
}
