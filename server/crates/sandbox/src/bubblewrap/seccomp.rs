//! System calls that a sandbox is refused: those that change its confinement, and the parts of
//! the kernel where escapes are usually found. Debuggers still work.

use std::collections::BTreeMap;
use std::io;

use seccompiler::SeccompCmpArgLen::{Dword, Qword};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCondition, SeccompFilter, SeccompRule,
};

const FORBIDDEN: [i64; 22] = [
    libc::SYS_acct,
    libc::SYS_add_key,
    libc::SYS_bpf,
    libc::SYS_chroot,
    libc::SYS_delete_module,
    libc::SYS_finit_module,
    libc::SYS_init_module,
    libc::SYS_kexec_load,
    libc::SYS_keyctl,
    libc::SYS_mount,
    libc::SYS_open_by_handle_at,
    libc::SYS_perf_event_open,
    libc::SYS_pivot_root,
    libc::SYS_quotactl,
    libc::SYS_reboot,
    libc::SYS_request_key,
    libc::SYS_setns,
    libc::SYS_swapon,
    libc::SYS_syslog,
    libc::SYS_umount2,
    libc::SYS_unshare,
    libc::SYS_userfaultfd,
];

/// Reported as missing, so that programs fall back to older calls that can be filtered.
const ABSENT: [i64; 9] = [
    libc::SYS_clone3,
    libc::SYS_fsconfig,
    libc::SYS_fsmount,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_io_uring_setup,
    libc::SYS_mount_setattr,
    libc::SYS_move_mount,
    libc::SYS_open_tree,
];

/// A builder has one user, and packages give files to others. These do nothing there, and succeed.
const PRETENDED: &[i64] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    libc::SYS_capset,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_setgid,
    libc::SYS_setgroups,
    libc::SYS_setregid,
    libc::SYS_setresgid,
    libc::SYS_setresuid,
    libc::SYS_setreuid,
    libc::SYS_setuid,
];

/// x86-64 has a second numbering of its calls, under the same architecture tag.
const X32_BIT: i64 = 0x4000_0000;
const X32_IOCTL: i64 = X32_BIT | 514;

type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// Compiled, as bubblewrap reads them.
pub fn filters(is_machine: bool, is_builder: bool) -> io::Result<Vec<Vec<u8>>> {
    let all = || {
        let (mut forbidden, mut all) = (forbidden()?, Vec::new());
        // virtiofsd confines itself, gives each thread a folder of its own, and drops its groups,
        // which no user namespace may do. It is told that it has.
        if is_machine {
            let not_only_its_folder = SeccompCondition::new(0, Qword, Ne, libc::CLONE_FS as u64)?;
            forbidden.remove(&libc::SYS_chroot);
            forbidden.insert(libc::SYS_unshare, vec![SeccompRule::new(vec![not_only_its_folder])?]);
            all.push(compile(always(&[libc::SYS_setgroups]), 0)?);
        }
        if is_builder {
            forbidden.remove(&libc::SYS_chroot);
            all.push(compile(always(PRETENDED), 0)?);
        }
        all.extend([
            compile(forbidden, libc::EPERM)?,
            compile(always(&ABSENT), libc::ENOSYS)?,
            compile(reserving()?, libc::EOPNOTSUPP)?,
        ]);
        Ok(all)
    };
    all().map_err(|error: BackendError| io::Error::other(format!("seccomp: {error}")))
}

fn always(calls: &[i64]) -> Rules {
    calls.iter().map(|call| (*call, Vec::new())).collect()
}

/// Space that is reserved without being written fills a disk faster than anything can measure.
/// Programs then write it out, as they do on the many file systems that lack the call.
fn reserving() -> Result<Rules, BackendError> {
    let frees_nothing =
        SeccompCondition::new(1, Dword, MaskedEq(libc::FALLOC_FL_PUNCH_HOLE as u64), 0)?;
    Ok([(libc::SYS_fallocate, vec![SeccompRule::new(vec![frees_nothing])?])].into())
}

fn forbidden() -> Result<Rules, BackendError> {
    let when = |argument, test, value| {
        SeccompRule::new(vec![SeccompCondition::new(argument, Dword, test, value)?])
    };
    let new_user = libc::CLONE_NEWUSER as u64;
    let mut rules = always(&FORBIDDEN);
    rules.insert(libc::SYS_clone, vec![when(0, MaskedEq(new_user), new_user)?]);
    // Both type into a terminal.
    rules.insert(libc::SYS_ioctl, vec![when(1, Eq, libc::TIOCSTI)?, when(1, Eq, libc::TIOCLINUX)?]);
    // A network namespace does not confine sockets to a virtual machine's host.
    rules.insert(libc::SYS_socket, vec![when(0, Eq, libc::AF_VSOCK as u64)?]);
    // Setting another process's limits, which would let the workload starve the daemon.
    let another = SeccompCondition::new(0, Dword, Ne, 0)?;
    let sets = SeccompCondition::new(2, Qword, Ne, 0)?;
    rules.insert(libc::SYS_prlimit64, vec![SeccompRule::new(vec![another, sets])?]);
    Ok(rules)
}

fn compile(mut rules: Rules, errno: i32) -> Result<Vec<u8>, BackendError> {
    if cfg!(target_arch = "x86_64") {
        let twins: Vec<i64> = rules.keys().map(|call| call | X32_BIT).chain([X32_IOCTL]).collect();
        rules.extend(always(&twins));
    }
    let refuse = SeccompAction::Errno(errno as u32);
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        refuse,
        std::env::consts::ARCH.try_into()?,
    )?;
    let instructions = BpfProgram::try_from(filter)?.into_iter();
    Ok(instructions
        .flat_map(|i| [&i.code.to_ne_bytes()[..], &[i.jt, i.jf], &i.k.to_ne_bytes()].concat())
        .collect())
}
