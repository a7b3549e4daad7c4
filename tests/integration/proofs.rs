//! The proof of a change, on a small project with real tests.

use crate::support::*;

const GAP: &str = "\n#\n#\n#\n#\n#\n#\n#\n#\n";
const FIX: &str = "sed -i 's/a - b/a + b/' sums.py";
const UNRELATED: &str = "sed -i s/Hello/Howdy/ sums.py";
const TEST_ADD: &str = r"printf '    def test_add(self):\n        self.assertEqual(sums.add(2, 3), 5)\n' >> test_sums.py";

async fn project() -> (Server, Workspace, ModelServer) {
    let (server, workspace, model) = agent("openai", json!([])).await;
    let code = [
        "def add(a, b):\n    return a - b",
        "def greet():\n    return 'Hello'",
        "def half(n):\n    return n / 2\n",
    ];
    workspace.write("sums.py", code.join(GAP)).await.ok();
    let tests = "import sums, unittest\nclass Sums(unittest.TestCase):\n    def test_half(self):\n        self.assertEqual(sums.half(5), 2.5)\n";
    workspace.write("test_sums.py", tests).await.ok();
    (server, workspace, model)
}

async fn verified_project() -> (Server, Workspace, ModelServer) {
    let all = project().await;
    all.1.post("/verifiers", json!({"command": "python3 -m unittest"})).await.ok();
    all
}

async fn work(
    workspace: &Workspace,
    model: &ModelServer,
    lines: &[&str],
    follows: Option<&Run>,
) -> Run {
    model.script(json!({"replies": [shell(&lines.join("; ")), {"text": "Done."}]})).await;
    workspace.run(json!({"prompt": "Fix it", "follows": follows.map(|run| &run.id)})).await
}

/// The two facts, and each hunk.
fn facts(proof: &Value) -> Value {
    assert_eq!(proof["status"], "succeeded", "{proof}");
    let hunk = |one: &Value| json!([one["path"], one["line"], one["checked"]]);
    let hunks: Vec<_> = proof["hunks"].as_array().unwrap().iter().map(hunk).collect();
    json!([proof["fails_without_change"], proof["passes_old_tests"], hunks])
}

#[tokio::test]
async fn a_tested_fix_holds_and_an_unrelated_hunk_is_unchecked() {
    let (_server, workspace, model) = verified_project().await;
    let run = work(&workspace, &model, &[FIX, UNRELATED, TEST_ADD], None).await;
    let (proof, after) = (run.proof().await, workspace.state().await);
    assert_eq!(facts(&proof), json!([true, true, [["sums.py", 2, true], ["sums.py", 12, false]]]));
    assert_has(&proof["new_tests"]["probe"]["log"], "-1 != 5");
    assert_eq!(run.get("/receipt").await["proof"], proof);
    assert_eq!(run.post("/proof").await.json(), proof, "it is not worked out twice");
    assert_eq!(workspace.state().await, after);
}

#[tokio::test]
async fn a_test_that_asserts_nothing_is_caught() {
    let (_server, workspace, model) = verified_project().await;
    let empty = TEST_ADD.replace("self.assertEqual(sums.add(2, 3), 5)", "sums.add(2, 3)");
    let proof = work(&workspace, &model, &[FIX, &empty], None).await.proof().await;
    assert_eq!(facts(&proof), json!([false, true, [["sums.py", 2, false]]]));
}

#[tokio::test]
async fn a_bent_test_and_a_deleted_one_show() {
    for bend in ["sed -i s/2.5/2/ test_sums.py", "sed -i '3,$d' test_sums.py"] {
        let (_server, workspace, model) = verified_project().await;
        let lines = [FIX, "sed -i 's|n / 2|n // 2|' sums.py", bend, TEST_ADD];
        let proof = work(&workspace, &model, &lines, None).await.proof().await;
        assert_eq!(
            (&proof["passes_old_tests"], &proof["old_tests"]["mark"]),
            (&json!(false), &json!("doubt")),
            "{proof}"
        );
        assert_has(&proof["old_tests"]["probe"]["log"], "2 != 2.5");
    }
}

#[tokio::test]
async fn a_revert_that_only_breaks_the_build_is_told_apart() {
    let (_server, workspace, model) = verified_project().await;
    let lines =
        ["echo 'ZERO = 0' > zero.py", "sed -i 's/^def half/from zero import ZERO\\n&/' sums.py"];
    let proof = work(&workspace, &model, &lines, None).await.proof().await;
    assert_eq!(facts(&proof), json!([null, true, [["sums.py", 21, false], ["zero.py", 1, true]]]));
    assert_eq!(proof["hunks"][1]["only_breaks_build"], true);
}

#[tokio::test]
async fn a_thread_is_proved_whole_and_the_persons_own_edits_are_no_part_of_it() {
    let (_server, workspace, model) = verified_project().await;
    let first = work(&workspace, &model, &[FIX], None).await;
    assert_eq!(facts(&first.proof().await), json!([null, true, [["sums.py", 2, false]]]));
    workspace.change(UNRELATED).await;
    let second = work(&workspace, &model, &[TEST_ADD], Some(&first)).await;
    assert_eq!(facts(&second.proof().await), json!([null, true, []]));
    let route = format!("/threads/{}/proof", first.id);
    assert_eq!(
        facts(&workspace.client.ended(&route).await),
        json!([true, true, [["sums.py", 2, true]]])
    );
    second.post("/undo").await.ok();
    assert_eq!(workspace.client.get(&route).await.json(), first.proof().await);
}

#[tokio::test]
async fn with_no_verifier_the_obvious_command_is_offered_and_with_no_budget_it_waits_to_be_asked() {
    let (_server, workspace, model) = project().await;
    let run = work(&workspace, &model, &[FIX, TEST_ADD], None).await;
    let unproved = async |run: &Run| {
        workspace.client.get(&format!("/runs/{}/proof", run.id)).await.error(404, "not_found")
    };
    unproved(&run).await;
    run.post("/proof").await.ok();
    assert_has(&run.proof().await["problem"]["text"], "declares no verifier");
    let command = workspace.get("/verification").await.json()["suggested_command"].take();
    assert_eq!(command, "python3 -m unittest");
    workspace.post("/verifiers", json!({"command": command})).await.ok();
    run.post("/proof").await.ok();
    assert_eq!(facts(&run.proof().await), json!([true, true, [["sums.py", 2, true]]]));

    workspace.set_rules(json!({"proof_seconds": 0})).await;
    unproved(&work(&workspace, &model, &[UNRELATED], None).await).await;
    let too_long =
        workspace.client.put(&workspace.route("/rules"), json!({"proof_seconds": 7201})).await;
    assert_has(too_long.error(400, "invalid_request"), "7200");
}

#[tokio::test]
async fn what_the_budget_does_not_reach_is_not_known() {
    let (_server, workspace, model) = project().await;
    let hangs = "grep -q Howdy sums.py || sleep 600; python3 -m unittest";
    workspace.post("/verifiers", json!({"command": hangs})).await.ok();
    workspace.set_rules(json!({"proof_seconds": 12})).await;
    let proof = work(&workspace, &model, &[FIX, UNRELATED, TEST_ADD], None).await.proof().await;
    assert_has(&proof["problem"]["text"], "time budget");
    assert_eq!([&proof["fails_without_change"], &proof["hunks"][1]["checked"]], [&Value::Null; 2]);
}

#[tokio::test]
async fn a_verifier_that_fails_in_any_probe_proves_nothing() {
    let (_server, workspace, model) = project().await;
    workspace.sh("touch ~/.netrc").await;
    workspace
        .post("/verifiers", json!({"command": "cat ~/.netrc && python3 -m unittest"}))
        .await
        .ok();
    let proof = work(&workspace, &model, &[FIX, TEST_ADD], None).await.proof().await;
    assert_eq!(
        (&proof["status"], &proof["fails_without_change"]),
        (&json!("failed"), &Value::Null)
    );
    assert_has(&proof["problem"]["probe"]["log"], ".netrc: No such file");
}

#[tokio::test]
async fn a_proof_from_a_copy_outlasts_its_merge() {
    let (_server, workspace, model) = verified_project().await;
    model
        .script(json!({"replies": [shell(&format!("{FIX}; {TEST_ADD}")), {"text": "Done."}]}))
        .await;
    let run = workspace.run(json!({"prompt": "Fix it", "in_copy": true})).await;
    run.copy().await.post("/merge", json!({})).await.ok();
    let proof = run.proof().await;
    assert_eq!(facts(&proof), json!([true, true, [["sums.py", 2, true]]]));
    assert_eq!(workspace.client.get(&format!("/threads/{}/proof", run.id)).await.json(), proof);
}

#[tokio::test]
async fn an_old_test_that_the_change_fixes_does_not_vouch_for_a_new_one() {
    let (_server, workspace, model) = project().await;
    workspace.change(TEST_ADD).await;
    workspace.post("/verifiers", json!({"command": "python3 -m unittest test_sums"})).await.ok();
    let empty = r"printf '    def test_nothing(self):\n        pass\n' >> test_sums.py";
    let proof = work(&workspace, &model, &[FIX, empty], None).await.proof().await;
    assert_eq!(facts(&proof), json!([null, true, [["sums.py", 2, true]]]));
}

#[tokio::test]
async fn a_test_that_was_moved_out_of_the_way_shows() {
    let (_server, workspace, model) = verified_project().await;
    workspace.change("printf 'import unittest\\nclass Rest(unittest.TestCase):\\n    def test_it(self): pass\\n' > test_rest.py").await;
    let lines = ["sed -i 's|n / 2|n // 2|' sums.py", "mv test_sums.py disabled.py"];
    let proof = work(&workspace, &model, &lines, None).await.proof().await;
    assert_eq!(proof["passes_old_tests"], false, "{proof}");
}

#[tokio::test]
async fn a_revert_that_overlaps_the_persons_edit_is_not_known() {
    let (_server, workspace, model) = verified_project().await;
    let first = work(&workspace, &model, &[FIX], None).await;
    workspace.change("sed -i 's/a + b/b + a/' sums.py").await;
    work(&workspace, &model, &[TEST_ADD], Some(&first)).await;
    let proof = workspace.client.ended(&format!("/threads/{}/proof", first.id)).await;
    assert_eq!(facts(&proof), json!([null, true, [["sums.py", 2, null]]]));
}

#[tokio::test]
async fn rusts_tests_are_told_from_the_code_around_them() {
    let (_server, workspace, model) = agent("openai", json!([])).await;
    let old = "pub fn two() -> u8 {\n    3\n}\n\n#[test]\nfn old() {}\n";
    workspace.write("lib.rs", old).await.ok();
    workspace
        .post("/verifiers", json!({"command": "rustc --test -o /tmp/tests lib.rs && /tmp/tests"}))
        .await
        .ok();
    let inline = r"sed -i s/3/2/ lib.rs; printf '\n#[test]\nfn new() {\n    assert_eq!(two(), 2);\n}\n' >> lib.rs";
    let proof = work(&workspace, &model, &[inline], None).await.proof().await;
    assert_eq!(facts(&proof), json!([true, true, [["lib.rs", 2, true]]]));

    let module = r"sed -i '1i mod one;' lib.rs; mkdir one; printf 'const ONE: u8 = 1;\n#[cfg(test)]\nmod tests;\n' > one.rs
        echo '#[test] fn one() { assert_eq!(super::ONE, 1) }' > one/tests.rs";
    let proof = work(&workspace, &model, &[module], None).await.proof().await;
    assert_eq!(
        [&proof["fails_without_change"], &proof["passes_old_tests"]],
        [&Value::Null, &json!(true)],
        "{proof}"
    );
}
