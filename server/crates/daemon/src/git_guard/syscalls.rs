//! The system calls that can change the linked folder, and the two restrictions that leave them all
//! to the supervisor: seccomp hands each over, and Landlock refuses what is handed back.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    path_beneath_rules,
};
use libc::{AT_FDCWD, O_CREAT, O_RDWR, O_TRUNC, O_WRONLY};
use seccompiler::SeccompCmpArgLen::Dword;
use seccompiler::SeccompCmpOp::MaskedEq;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::caller::PathArgument;
use super::unchecked;

pub enum Syscall {
    Open {
        at: PathArgument,
        flags: i32,
        mode: u32,
    },
    /// `how` is the address of `openat2`'s arguments.
    OpenHow {
        at: PathArgument,
        how: u64,
    },
    Truncate {
        at: PathArgument,
        length: u64,
    },
    MakeFolder {
        at: PathArgument,
        mode: u32,
    },
    MakeNode {
        at: PathArgument,
        mode: u32,
    },
    Symlink {
        target: u64,
        at: PathArgument,
    },
    Link {
        from: PathArgument,
        to: PathArgument,
        flags: i32,
    },
    Rename {
        from: PathArgument,
        to: PathArgument,
        flags: u32,
    },
    Unlink {
        at: PathArgument,
        flags: i32,
    },
    ChangeMode {
        at: PathArgument,
    },
    Bind {
        socket: i32,
        address: u64,
        length: usize,
    },
    /// It changes nothing, but whoever waits for the program will read what it wrote aside.
    Exit,
}

impl Syscall {
    pub fn decode(number: i64, [a, b, c, d, e, _]: [u64; 6]) -> Option<Self> {
        let (at, here) = (PathArgument(a as i32, b), |address| PathArgument(AT_FDCWD, address));
        let second = PathArgument(c as i32, d);
        Some(match number {
            libc::SYS_openat => Self::Open { at, flags: c as i32, mode: d as u32 },
            libc::SYS_openat2 => Self::OpenHow { at, how: c },
            libc::SYS_truncate => Self::Truncate { at: here(a), length: b },
            libc::SYS_mkdirat => Self::MakeFolder { at, mode: c as u32 },
            libc::SYS_mknodat => Self::MakeNode { at, mode: c as u32 },
            libc::SYS_symlinkat => Self::Symlink { target: a, at: PathArgument(b as i32, c) },
            libc::SYS_linkat => Self::Link { from: at, to: second, flags: e as i32 },
            libc::SYS_renameat => Self::Rename { from: at, to: second, flags: 0 },
            libc::SYS_renameat2 => Self::Rename { from: at, to: second, flags: e as u32 },
            libc::SYS_unlinkat => Self::Unlink { at, flags: c as i32 },
            libc::SYS_fchmodat => Self::ChangeMode { at },
            libc::SYS_exit_group => Self::Exit,
            libc::SYS_bind => {
                Self::Bind { socket: a as i32, address: b, length: c as u32 as usize }
            }
            #[cfg(target_arch = "x86_64")]
            _ => match number {
                libc::SYS_open => Self::Open { at: here(a), flags: b as i32, mode: c as u32 },
                libc::SYS_creat => {
                    Self::Open { at: here(a), flags: O_CREAT | O_WRONLY | O_TRUNC, mode: b as u32 }
                }
                libc::SYS_mkdir => Self::MakeFolder { at: here(a), mode: b as u32 },
                libc::SYS_mknod => Self::MakeNode { at: here(a), mode: b as u32 },
                libc::SYS_symlink => Self::Symlink { target: a, at: here(b) },
                libc::SYS_link => Self::Link { from: here(a), to: here(b), flags: 0 },
                libc::SYS_rename => Self::Rename { from: here(a), to: here(b), flags: 0 },
                libc::SYS_unlink => Self::Unlink { at: here(a), flags: 0 },
                libc::SYS_chmod => Self::ChangeMode { at: here(a) },
                _ => return None,
            },
            #[cfg(not(target_arch = "x86_64"))]
            _ => return None,
        })
    }
}

/// Restricts this thread and all that it starts. Returns what their calls arrive on.
pub fn hand_over(root: &Path) -> io::Result<OwnedFd> {
    let changes = AccessFs::from_write(ABI::V2) & !AccessFs::RemoveDir;
    let others = std::fs::read_dir("/")?.flatten().map(|entry| entry.path());
    let others: Vec<_> = others.filter(|path| path != root && !path.is_symlink()).collect();
    let restrict = || {
        Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(changes)?
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(AccessFs::Truncate)?
            .create()?
            .add_rules(path_beneath_rules(others, changes | AccessFs::Truncate))?
            .restrict_self()
    };
    restrict().map_err(io::Error::other)?;
    unchecked::listen(&filter().map_err(io::Error::other)?)
}

fn filter() -> Result<BpfProgram, BackendError> {
    const HIGHEST_NUMBER: i64 = 512;
    let writing = |argument| {
        let rule = |flag: i32| {
            let flag = flag as u64;
            SeccompRule::new(vec![SeccompCondition::new(argument, Dword, MaskedEq(flag), flag)?])
        };
        [O_WRONLY, O_RDWR, O_CREAT, O_TRUNC].into_iter().map(rule).collect::<Result<Vec<_>, _>>()
    };
    let mut rules = std::collections::BTreeMap::new();
    for number in 0..HIGHEST_NUMBER {
        // The probe shows which argument holds the flags.
        match Syscall::decode(number, [0, 1, 2, 3, 4, 5]) {
            Some(Syscall::Open { flags: place @ 1..=2, .. }) => {
                rules.insert(number, writing(place as u8)?)
            }
            Some(_) => rules.insert(number, Vec::new()),
            None => None,
        };
    }
    // The library has no action for a supervisor, so another stands in for it.
    let (stand_in, arch) = (SeccompAction::Trace(0), std::env::consts::ARCH.try_into()?);
    let mut program: BpfProgram =
        SeccompFilter::new(rules, SeccompAction::Allow, stand_in, arch)?.try_into()?;
    for instruction in &mut program {
        if (instruction.code, instruction.k) == (libc::BPF_RET as u16, libc::SECCOMP_RET_TRACE) {
            instruction.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    Ok(program)
}
