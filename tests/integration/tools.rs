//! The agent's tools for files and commands, as the model gets their results.

use crate::support::*;

pub const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// The results in the model's last request, oldest first.
pub async fn results(model: &ModelServer) -> Vec<String> {
    let messages = model.requests().await.pop().unwrap()["messages"].take();
    let results = messages.as_array().unwrap().iter().filter(|message| message["role"] == "tool");
    column(&results.cloned().collect(), "content")
}

/// A workspace that `setup` has filled, once an agent has made these calls in it.
async fn after(setup: &str, calls: Vec<Value>) -> (Server, Workspace, ModelServer, Run) {
    let (server, workspace, model, _) = supervised(calls, &[]).await;
    workspace.sh(setup).await;
    let run = workspace.run(json!({"prompt": "Work"})).await;
    (server, workspace, model, run)
}

fn read(path: &str) -> Value {
    call("read", json!({"path": path}))
}

fn write(path: &str, content: &str) -> Value {
    call("write", json!({"path": path, "content": content}))
}

fn edit(path: &str, old: &str, new: &str) -> Value {
    call("edit", json!({"path": path, "old_text": old, "new_text": new}))
}

#[tokio::test]
async fn a_file_keeps_its_encoding_through_read_write_and_edit() {
    let forms = [
        ("latin", "CP1252", ""),
        ("little", "UTF-16LE", "\\xff\\xfe"),
        ("big", "UTF-16BE", "\\xfe\\xff"),
        ("marked", "UTF-8", "\\xef\\xbb\\xbf"),
    ];
    let print = |(_, encoding, bom): (&str, &str, &str), text: &str| {
        format!("(printf '{bom}'; printf '{text}' | iconv -f UTF-8 -t {encoding})")
    };
    let setup = forms.map(|form| format!("{} > {}", print(form, "café\\n"), form.0)).join("; ");
    let calls = forms.into_iter().flat_map(|(path, ..)| {
        [read(path), write(path, "café\nthé\n"), edit(path, "thé", "crème €")]
    });
    let refused = [write("latin", "你好\n"), edit("latin", "café", "→")];
    let (_server, workspace, model, _) = after(&setup, calls.chain(refused).collect()).await;

    let results = results(&model).await;
    for (at, form) in forms.into_iter().enumerate() {
        assert_eq!(results[3 * at], "1\tcafé\n", "{}", form.0);
        workspace.sh(&format!("{} | cmp - {}", print(form, "café\\ncrème €\\n"), form.0)).await;
    }
    assert_has(&results[12], "Latin-1, which cannot hold “你”");
    assert_has(&results[13], "nothing was written");
}

#[tokio::test]
async fn a_write_keeps_line_endings_the_bom_the_mode_and_the_inode() {
    let setup = r"printf '\xef\xbb\xbfone\r\ntwo\r\nthree\r\n' > a; chmod 551 a; ln a hard; ln -s a soft; stat -c '%i %a %h' a > before";
    let calls = vec![write("a", "one\n2\n"), edit("soft", "one\n2", "one\n2\n3")];
    let (_server, workspace, _model, run) = after(setup, calls).await;

    assert_eq!(workspace.sh("stat -c '%i %a %h' a").await, workspace.read("before").await);
    workspace.sh(r"test -L soft; printf '\xef\xbb\xbfone\r\n2\r\n3\r\n' | cmp - hard").await;
    assert_eq!(
        column(&run.events("tool_diff").await, "patch"),
        ["@@ -1,3 +1,2 @@\n one\n-two\n-three\n+2\n", "@@ -1,2 +1,3 @@\n one\n 2\n+3\n"]
    );
    run.post("/undo").await.ok();
    workspace.sh(r"printf '\xef\xbb\xbfone\r\ntwo\r\nthree\r\n' | cmp - a").await;
}

#[tokio::test]
async fn several_edits_are_made_all_or_none() {
    let edits = |second: &str| {
        call(
            "edit",
            json!({"path": "a", "edits": [{"old_text": "alpha", "new_text": "a"}, {"old_text": second, "new_text": "g"}]}),
        )
    };
    let calls = vec![
        edits("gamma = 4"),
        read("a"),
        edits("gamma = 3"),
        call("read", json!({"path": "a", "first_line": 2, "lines": 1})),
    ];
    let (_server, workspace, model, _) =
        after(r"printf 'alpha\nbeta\ngamma = 3\n' > a", calls).await;

    let results = results(&model).await;
    assert_has(&results[0], "Edit 2 of 2 failed, so none was made.");
    assert_has(&results[0], "is:\n3\tgamma = 3");
    assert_eq!(results[1], "1\talpha\n2\tbeta\n3\tgamma = 3\n");
    assert_eq!(results[3], "2\tbeta\n[Lines 2 to 2 of 3. Go on with first_line 3.]");
    assert_eq!(workspace.read("a").await, "a\nbeta\ng\n");
}

#[tokio::test]
async fn progress_reaches_the_model_as_a_screen_would_show_it() {
    let calls = vec![
        shell(
            r"for n in $(seq 20000); do printf '\rDownloading %s of 20000' $n; done; printf '\n\033[32mDone\033[0m\n'",
        ),
        shell(
            r"printf 'a\nb\n'; for n in $(seq 20000); do printf '\033[2A\033[Ka %s\n\033[Kb %s\n' $n $n >&2; done",
        ),
    ];
    let (_server, _workspace, model, _) = after("true", calls).await;
    assert_eq!(results(&model).await, ["Downloading 20000 of 20000\nDone\n", "a 20000\nb 20000\n"]);
}

#[tokio::test]
async fn long_output_goes_to_a_file_that_the_model_can_read() {
    let (_server, workspace, model, run) = after("true", vec![shell("seq 100000; exit 3")]).await;
    let cut = results(&model).await.remove(0);
    assert!(cut.len() <= 48 * 1024 && cut.starts_with("1\n2\n"), "{}", cut.len());
    assert_has(&cut, "100000\n\nThe command exited with status 3.");
    let path = cut.rsplit_once(" are in ").unwrap().1.split_once(',').unwrap().0;

    let middle = call("read", json!({"path": path, "first_line": 50000, "lines": 1}));
    let search = call("search", json!({"path": path, "pattern": "^77777$"}));
    model.script(json!({"replies": [middle, search, {"text": "Done."}]})).await;
    workspace.run(json!({"prompt": "Go on", "follows": run.id})).await;
    let results = results(&model).await;
    assert!(results[1].starts_with("50000\t50000\n"), "{}", results[1]);
    assert_eq!(results[2], format!("{path}:77777:77777"));
    assert_eq!(workspace.sh("ls -A").await, "");
}

#[tokio::test]
async fn search_keeps_to_ignore_rules_unless_it_is_told_otherwise() {
    let setup = r"git init -q; printf '*.gen.js\ndist/*\nbuild/\n' > .gitignore; mkdir -p src .venv/lib dist build/deep node_modules/a/node_modules/b
        echo '*' > .venv/.gitignore
        for file in a.js a.gen.js src/b.js src/b.gen.js .venv/lib/c.py dist/d.js build/deep/e.gen.js node_modules/a/node_modules/b/f.js; do echo needle > $file; done";
    let cases = [
        (json!({"glob": "*.js"}), "a.js src/b.js", true),
        (json!({"glob": "**/*.gen.js"}), "", true),
        (json!({"path": "src"}), "src/b.js", true),
        (
            json!({"glob": "*.gen.js", "include_ignored": true}),
            "a.gen.js build/deep/e.gen.js src/b.gen.js",
            false,
        ),
        (json!({"path": ".venv"}), ".venv/lib/c.py", false),
        (json!({"path": "/workspace/.venv/lib", "glob": "*.py"}), ".venv/lib/c.py", false),
        (json!({"path": "dist"}), "dist/d.js", false),
        (json!({"path": "build/deep"}), "build/deep/e.gen.js", false),
        (json!({"path": "node_modules/a"}), "node_modules/a/node_modules/b/f.js", false),
        (json!({"path": "a.gen.js"}), "a.gen.js", false),
    ];
    let search = |(arguments, ..): &(Value, _, _)| {
        let mut arguments = arguments.clone();
        arguments["pattern"] = json!("needle");
        call("search", arguments)
    };
    let (_server, _workspace, model, _) = after(setup, cases.iter().map(search).collect()).await;

    let results = results(&model).await;
    assert_eq!(results.len(), cases.len());
    for (result, (arguments, files, hints)) in results.iter().zip(cases) {
        let found: Vec<&str> =
            result.lines().filter_map(|line| line.strip_suffix(":1:needle")).collect();
        assert_eq!(
            (&*found.join(" "), result.contains("set include_ignored")),
            (files, hints),
            "{arguments}: {result}"
        );
    }
}

#[tokio::test]
async fn files_outside_the_workspace_are_read_but_no_logins() {
    let setup = "mkdir ~/.ssh; echo key-7f3a > ~/.ssh/id; echo key-of-a-song > ~/note; ln -s ~/.ssh /tmp/keys; ln -s ~/.ssh/id key; ln -s /tmp/out out";
    let open = ["/tmp/out", "../tmp/out", "out"];
    let closed = ["~/.ssh/id", "/tmp/keys/id", "key", "/proc/self/root/home/choir/.ssh/id"];
    let mut calls = vec![shell("echo printed > /tmp/out")];
    calls.extend(open.into_iter().chain(closed).map(read));
    calls.extend([
        read("/proc/self/environ"),
        call("search", json!({"pattern": "key-", "path": "~"})),
        call("list", json!({"path": "/tmp"})),
        write("/tmp/new", "x"),
    ]);
    let (_server, _workspace, model, _) = after(setup, calls).await;

    let results = results(&model).await;
    assert_eq!(results[1..4], ["1\tprinted\n"; 3]);
    results[4..8].iter().for_each(|result| assert_has(result, "The policy refused this."));
    assert_has(&results[8], "nothing in /proc");
    assert_eq!(results[9], "/home/choir/note:1:key-of-a-song");
    assert_has(&results[10], "keys\nout");
    assert_has(&results[11], "Use execute to write elsewhere.");
    assert!(!model.last_heard().await.contains("key-7f3a"));
}

#[tokio::test]
async fn a_picture_is_shown_to_the_model_and_to_the_person() {
    let setup = format!(
        "base64 -d <<< {PNG} > a.png; head -c 12 a.png > cut.png; head -c 9 /dev/zero > zeros"
    );
    let (_server, workspace, model, run) =
        after(&setup, vec![read("a.png"), read("cut.png"), read("zeros")]).await;

    assert_eq!(
        model.last_heard().await.matches(&format!("data:image/png;base64,{PNG}")).count(),
        1
    );
    let (results, slide) =
        (results(&model).await, run.wait_for("tool_picture").await["slide"].take());
    assert_has(&results[1], "damaged");
    assert_has(&results[2], "binary file");
    let shown = workspace.get(&format!("/slides/{}", slide["id"].as_str().unwrap())).await.ok();
    assert_eq!(shown.text(), workspace.get("/files/a.png").await.text());
}

#[tokio::test]
async fn a_program_with_arguments_runs_in_shell_mode_and_is_judged_as_it_runs() {
    let execute = |command: &str, args: Value| {
        call("execute", json!({"mode": "shell", "command": command, "args": args}))
    };
    let calls = vec![
        execute("bash", json!(["-lc", "touch x"])),
        execute("touch", json!(["two words"])),
        execute(r#"touch "$1.txt""#, json!(["y"])),
        execute("sh", json!(["-c", "touch z; cat ~/.ssh/id"])),
    ];
    let (_server, workspace, model, _) = after("true", calls).await;
    assert_eq!(workspace.sh("ls").await, "two words\nx\ny.txt\n");
    assert_has(&results(&model).await[3], "The policy refused this.");
}

#[tokio::test]
async fn a_malformed_call_is_told_how_to_be_right() {
    let calls = vec![
        call("bash", json!({"command": "touch x"})),
        call("execute", json!({"command": "touch", "args": "[\"x\"]"})),
    ];
    let (_server, workspace, model, _) = after("true", calls).await;
    let results = results(&model).await;
    assert_has(
        &results[0],
        "The tools are: read, list, search, edit, write, execute, job, bisect, fetch, browser, plan, ask.",
    );
    assert_has(
        &results[1],
        r#"`args` must be a list, not a string. Leave out the quotes around it. A right call looks like this: {"command""#,
    );
    assert!(!workspace.has("x").await);
}
