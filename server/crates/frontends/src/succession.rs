//! What follows from the statuses of a frontend's releases, which are given newest first.

use choir_api::{Release, ReleaseStatus};

/// Each keeps its built files on disk.
const KEPT_FOR_ROLL_BACK: usize = 3;

/// The changes to the earlier releases when another goes live.
pub fn demotions(all: Vec<Release>) -> impl Iterator<Item = (Release, ReleaseStatus)> {
    let earlier = all
        .into_iter()
        .filter(|one| matches!(one.status, ReleaseStatus::Live | ReleaseStatus::Replaced));
    earlier.enumerate().filter_map(|(place, one)| {
        let is_kept = place < KEPT_FOR_ROLL_BACK;
        let status = if is_kept { ReleaseStatus::Replaced } else { ReleaseStatus::Retired };
        (one.status != status).then_some((one, status))
    })
}

/// The release that failed while it was live, if that is the latest news.
pub fn setback(all: &[Release]) -> Option<&Release> {
    let has_been_live = all
        .iter()
        .filter(|one| matches!(one.status, ReleaseStatus::Live | ReleaseStatus::RolledBack));
    // A roll-back stamps all of its releases alike.
    let latest = has_been_live
        .max_by_key(|one| (one.changed_at, one.status == ReleaseStatus::RolledBack, one.number));
    latest.filter(|one| one.reason.is_some())
}

#[cfg(test)]
mod tests {
    use choir_api::ReleaseStatus::{Live, Refused, Replaced, Retired, RolledBack};
    use choir_base::new_id;

    use super::*;

    fn release(number: u32, status: ReleaseStatus, changed_at: i64) -> Release {
        Release {
            id: new_id(),
            workspace_id: new_id(),
            frontend: "web".into(),
            number,
            checkpoint_id: new_id(),
            label: String::new(),
            status,
            forced: false,
            reason: None,
            output: String::new(),
            checks: Vec::new(),
            build: String::new(),
            created_at: 0,
            changed_at,
        }
    }

    #[test]
    fn three_releases_that_served_are_kept_and_failures_take_no_place() {
        let statuses = [Refused, RolledBack, Live, Replaced, Replaced, Replaced, Retired];
        let all = (1..=7).rev().zip(statuses).map(|(number, status)| release(number, status, 0));
        let changes: Vec<_> =
            demotions(all.collect()).map(|(one, status)| (one.number, status)).collect();
        assert_eq!(changes, [(5, Replaced), (2, Retired)]);
    }

    #[test]
    fn a_setback_is_a_failure_that_no_promotion_has_followed() {
        let failed = |number: u32, status: ReleaseStatus| Release {
            reason: Some("It crashed.".into()),
            ..release(number, status, 5)
        };
        let number = |all: &[Release]| setback(all).map(|one| one.number);
        let (crashed, back) = (failed(3, RolledBack), release(1, Live, 5));
        assert_eq!(number(&[crashed.clone(), failed(2, RolledBack), back.clone()]), Some(3));
        assert_eq!(number(&[release(4, Live, 6), crashed]), None);
        assert_eq!(number(&[release(2, RolledBack, 5), back.clone()]), None);
        assert_eq!(number(&[failed(2, Refused), back]), None);
    }
}
