//! Several runs change files and use real git, and then each is undone in turn.
//!
//! The seeds are fixed. `UNDO_CASES` sets how many undos are tried, and `UNDO_SEED` the first seed.

use std::collections::{BTreeMap, BTreeSet};

use futures::{FutureExt, StreamExt};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::*;

const RUNS_A_SEED: usize = 6;
const QUICK_CASES: usize = 72;

/// `$f` is a file, `$b` a branch, and `$n` a number that no other step has.
const STEPS: [&str; 40] = [
    "echo $n > $f",
    "echo $n > $f",
    "echo $n > $f; git add $f",
    "rm $f",
    "mv $f moved-$n",
    "echo $n > $f; git add $f; git commit -m $n",
    "echo $n > $f; git add $f; git commit -m $n",
    "git commit --allow-empty -m $n",
    "git commit --amend -m $n",
    "git reset --hard HEAD~",
    "git reset --soft HEAD~",
    "git reset $b",
    "git branch $b",
    "git branch -f $b HEAD~",
    "git branch -D $b",
    "git branch -m $b renamed-$n",
    "git switch $b",
    "git switch -c $b",
    "git switch --detach HEAD~",
    "git tag -f -am $n tag-$f",
    "git tag -d v1",
    "echo $n > file; git stash -m $n",
    "git stash pop",
    "git stash drop",
    "git stash clear",
    "git merge $b",
    "git rebase $b",
    "git -c sequence.editor='sed -i 1s/pick/edit/' rebase -i HEAD~",
    "git rebase --abort || git merge --abort",
    "git add -A .; git rebase --continue",
    "git pack-refs --all",
    "git reflog expire --expire=now HEAD $(git for-each-ref --format='%(refname)' refs/heads); git gc --prune=now",
    "git status",
    "git config test.$f $n",
    "echo \"# $n\" > .git/hooks/post-$f",
    "git init nested; echo $n > nested/$f; git -C nested add .; git -C nested commit -m $n",
    "git submodule add /tmp/origin lib || { test -e lib/.git && git -C lib commit --allow-empty -m $n; }",
    "git fetch /tmp/origin +side:refs/remotes/origin/$f",
    "rm -rf nested/.git",
    "rm -rf .git; git init",
];

type State = BTreeMap<String, String>;

async fn state_of(workspace: &Workspace) -> State {
    let pair = |line: &str| line.split_once(" => ").map(|(key, value)| (key.into(), value.into()));
    workspace.git_state().await.lines().filter_map(pair).collect()
}

fn scripts(seed: u64) -> Vec<String> {
    let step = (
        select(&STEPS[..]),
        select(&["file", "other", "new"][..]),
        select(&["main", "side", "a", "a/b"][..]),
    );
    let all = prop::collection::vec(prop::collection::vec(step, 1..4), RUNS_A_SEED);
    let mut runner =
        TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
    let mut number = 100..;
    let mut line = |(step, file, branch)| {
        format!("f={file} b={branch} n={}; {step}\n", number.next().unwrap())
    };
    // A step that is not possible where it falls does nothing.
    let script = |steps: Vec<_>| {
        format!(
            "exec >/dev/null 2>&1\n{}true",
            steps.into_iter().map(&mut line).collect::<String>()
        )
    };
    all.new_tree(&mut runner).unwrap().current().into_iter().map(script).collect()
}

/// The states are from before and after the run, from before the undo, and from after it.
fn assert_reversed([before, after, now, result]: [&State; 4], undone: &Value, case: &str) {
    let keys: BTreeSet<&String> =
        [before, after, now, result].into_iter().flat_map(State::keys).collect();
    for key in keys.into_iter().filter(|key| !key.contains(" order ")) {
        let [before, after, now, result] = [before, after, now, result].map(|state| state.get(key));
        let is_clash = before != after && now != after && now != before;
        let expected = if before == after || is_clash { now } else { before };
        // Only these may stay as later work left them, and the person is told.
        let is_told = (key.contains(" index ") || key.contains(" refs/remotes/"))
            && undone["git_kept"] != json!([]);
        assert!(
            (result == expected && !is_clash) || (is_told && result == now),
            "{key} went from {before:?} to {after:?}, was {now:?}, and is {result:?}\n{undone}\n{case}"
        );
    }
}

/// Returns how many undos went through unasked.
async fn try_seed(client: &Client, seed: u64) -> usize {
    let workspace = client.workspace().await.with_repository("").await;
    workspace.sh("git clone -q --bare . /tmp/origin").await;
    let (scripts, mut runs, mut states) =
        (scripts(seed), Vec::new(), vec![state_of(&workspace).await]);
    for script in &scripts {
        runs.push(workspace.run(json!({"command": script})).await);
        states.push(state_of(&workspace).await);
    }
    let (now, mut unasked) = (&states[RUNS_A_SEED], 0);
    for (place, run) in runs.iter().enumerate() {
        let case = format!("seed {seed}, undoing number {place} of {scripts:#?}");
        let mut reply = run.undo(json!({})).await;
        let is_refused = reply.status == 409;
        if is_refused {
            assert!(place + 1 < RUNS_A_SEED, "nothing came later: {}\n{case}", reply.text());
            assert_eq!(state_of(&workspace).await, *now, "{case}");
            let choice = json!(["undo", "keep"][(seed as usize + place) % 2]);
            reply = run
                .undo(json!({"resolutions": settled(&reply.error(409, "conflict"), choice)}))
                .await;
        }
        assert_eq!(reply.status, 200, "{}\n{case}", reply.text());
        let (undone, checked) =
            (reply.json(), std::panic::AssertUnwindSafe(state_of(&workspace)).catch_unwind());
        let result = checked.await.unwrap_or_else(|_| panic!("git fails after {undone}\n{case}"));
        if !is_refused {
            assert_reversed([&states[place], &states[place + 1], now, &result], &undone, &case);
            unasked += 1;
        }
        if undone["files"] == json!([]) && undone["git"] == json!([]) {
            assert_eq!(result, *now, "it changed something untold: {case}");
        } else {
            workspace.undo_newest().await;
            assert_eq!(state_of(&workspace).await, *now, "after the undo of the undo: {case}");
        }
    }
    workspace.delete("").await.ok();
    unasked
}

#[tokio::test]
async fn any_one_run_is_refused_or_reversed_with_the_others_kept() {
    let setting = |name: &str, default: usize| {
        std::env::var(name).map_or(default, |text| text.parse().unwrap())
    };
    let (first, seeds) =
        (setting("UNDO_SEED", 1), setting("UNDO_CASES", QUICK_CASES).div_ceil(RUNS_A_SEED));
    let server = Server::start(&[("CHOIR_LOG", "warn".into())]);
    let (client, lanes) =
        (server.user("first"), std::thread::available_parallelism().unwrap().get() + 1);
    let tries =
        futures::stream::iter(first..first + seeds).map(|seed| try_seed(&client, seed as u64));
    let unasked: Vec<usize> = tries.buffer_unordered(lanes).collect().await;
    let (unasked, cases) = (unasked.iter().sum::<usize>(), seeds * RUNS_A_SEED);
    println!("{unasked} of {cases} undos went through unasked");
    assert!(unasked > cases / 2, "only {unasked} of {cases} went through unasked");
}
