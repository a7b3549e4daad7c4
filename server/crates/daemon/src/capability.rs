//! The daemon's one capability: reading a folder whatever its mode, to measure or guard it.
//!
//! It holds only within the sandbox's user namespace, so only over the sandbox's own files.

use std::io;

use rustix::thread::{self, CapabilitySet, CapabilitySets};

const READ_ALL: CapabilitySet = CapabilitySet::DAC_READ_SEARCH;

fn set(permitted: CapabilitySet, effective: CapabilitySet) -> rustix::io::Result<()> {
    let inheritable = CapabilitySet::empty();
    thread::set_capabilities(None, CapabilitySets { effective, permitted, inheritable })
}

/// Before any other thread starts. No program that is run afterwards has a capability.
pub fn keep_from_workload() -> io::Result<()> {
    let held = thread::capabilities(None)?.permitted;
    if held.contains(CapabilitySet::SETPCAP) {
        for capability in [READ_ALL, CapabilitySet::SETPCAP] {
            // AppArmor can deny its use. The bounding set grants nothing by itself.
            let _ = thread::remove_capability_from_bounding_set(capability);
        }
    }
    // With nothing inheritable, the ambient set is empty too.
    Ok(set(held & READ_ALL, CapabilitySet::empty())?)
}

/// In this thread alone. In host mode there is no such capability, and `work` runs without.
pub fn reading_all<T>(work: impl FnOnce() -> T) -> T {
    let is_dormant = thread::capabilities(None).is_ok_and(|held| held.permitted == READ_ALL);
    let is_raised = is_dormant && set(READ_ALL, READ_ALL).is_ok();
    let outcome = work();
    if is_raised {
        let _ = set(READ_ALL, CapabilitySet::empty());
    }
    outcome
}
