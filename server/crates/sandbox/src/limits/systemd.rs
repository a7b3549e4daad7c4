//! Asking systemd for a cgroup of this process's own, as `systemd-run --scope` does.

use std::process::{Command, Stdio};
use std::time::Duration;

/// Returns whether this process is now alone in a scope that is delegated to it.
pub fn enter_own_scope() -> bool {
    let pid = std::process::id().to_string();
    // It would leave the unit that is to stop and restart it.
    if std::env::var("SYSTEMD_EXEC_PID").is_ok_and(|main| main == pid) {
        return false;
    }
    let manager = if rustix::process::geteuid().is_root() { "--system" } else { "--user" };
    let scope = format!("choir-{pid}.scope");
    let asked = Command::new("busctl")
        .args([manager, "--timeout=5", "call", "org.freedesktop.systemd1"])
        .args(["/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager"])
        .args(["StartTransientUnit", "ssa(sv)a(sa(sv))", &scope, "fail", "4"])
        .args(["PIDs", "au", "1", &pid, "Delegate", "b", "true"])
        .args([
            "TasksMax",
            "t",
            &u64::MAX.to_string(),
            "CollectMode",
            "s",
            "inactive-or-failed",
            "0",
        ])
        .stdin(Stdio::null())
        .output();
    // The answer says only that the job is queued.
    let has_moved = |_| {
        std::thread::sleep(Duration::from_millis(10));
        std::fs::read_to_string("/proc/self/cgroup").is_ok_and(|groups| groups.contains(&scope))
    };
    asked.is_ok_and(|asked| asked.status.success()) && (0..300).any(has_moved)
}
