//! Questions and their answers, on SQLite.

use std::future::pending;

use choir_api::User;

use super::*;

const HOUR: Duration = Duration::from_secs(3600);

async fn open(folder: &tempfile::TempDir, lifetime: Duration) -> (Approvals, UserId) {
    let store = Store::open_sqlite(&folder.path().join("db")).await.unwrap();
    let user = User { id: UserId("u".into()), name: "u".into(), admin: false };
    let mut tx = store.write_for_cluster().await.unwrap();
    tx.insert_user(&user).await.unwrap();
    tx.commit().await.unwrap();
    (Approvals::new(store.clone(), Events::new(store), lifetime), user.id)
}

fn question(kind: ApprovalKind, level: Level) -> Question {
    Question {
        workspace_id: WorkspaceId("w".into()),
        run_id: None,
        kind,
        subject: "s".into(),
        level,
        reason: "r".into(),
        held_for: None,
    }
}

async fn asked(approvals: &Approvals, user: &UserId) -> Approval {
    loop {
        if let Some(approval) = approvals.pending(user).await.unwrap().pop() {
            return approval;
        }
    }
}

#[tokio::test]
async fn level_c_takes_a_passkey_and_is_answered_once_by_its_owner() {
    let folder = tempfile::tempdir().unwrap();
    let (approvals, user) = open(&folder, HOUR).await;
    let person = async {
        let open = asked(&approvals, &user).await;
        let by_another = approvals.get(&UserId("v".into()), &open.id).await;
        assert!(matches!(by_another, Err(ApprovalError::NotFound)));
        let answer = |choice, touched| approvals.answer(&user, open.clone(), choice, touched);
        assert!(matches!(answer(Choice::Once, false).await, Err(ApprovalError::NeedsPasskey)));
        assert!(matches!(answer(Choice::Always, true).await, Err(ApprovalError::NotForActions)));
        answer(Choice::Once, true).await.unwrap();
        assert!(matches!(answer(Choice::Refuse, true).await, Err(ApprovalError::Settled)));
    };
    let asker = approvals.ask(&user, question(ApprovalKind::Push, Level::C), pending());
    assert_eq!(tokio::join!(asker, person).0.unwrap(), ApprovalStatus::Approved);
}

#[tokio::test]
async fn a_refusal_takes_no_passkey_and_its_reason_is_passed_on() {
    let folder = tempfile::tempdir().unwrap();
    let (approvals, user) = open(&folder, HOUR).await;
    let mut refusals = approvals.refusals();
    let person = async {
        let open = Approval { refusal: Some("Not main".into()), ..asked(&approvals, &user).await };
        approvals.answer(&user, open, Choice::Refuse, false).await.unwrap();
    };
    let asker = approvals.ask(&user, question(ApprovalKind::Push, Level::C), pending());
    assert_eq!(tokio::join!(asker, person).0.unwrap(), ApprovalStatus::Refused);
    assert_eq!(refusals.try_recv().unwrap().refusal.as_deref(), Some("Not main"));
}

#[tokio::test]
async fn a_question_that_expires_or_is_withdrawn_is_no_longer_open() {
    for (lifetime, status) in
        [(Duration::ZERO, ApprovalStatus::Expired), (HOUR, ApprovalStatus::Withdrawn)]
    {
        let folder = tempfile::tempdir().unwrap();
        let (approvals, user) = open(&folder, lifetime).await;
        let withdrawn = async {
            if lifetime.is_zero() {
                pending::<()>().await;
            }
        };
        let host = question(ApprovalKind::Host, Level::C);
        let ended = approvals.settle(&user, host, withdrawn).await.unwrap();
        assert_eq!(ended.status, status);
        let stale = Approval { status: ApprovalStatus::Pending, ..ended };
        let late = approvals.answer(&user, stale, Choice::Always, true).await;
        assert!(matches!(late, Err(ApprovalError::Settled)));
        assert!(approvals.askers.lock().is_empty());
    }
}
