//! What a sandbox may do to git in a folder of the host's.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use crate::support::*;

const WHO: &str =
    "export GIT_{AUTHOR,COMMITTER}_NAME=test GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.com";

/// A repository of the host's, and what its owner does there.
struct Project {
    folder: PathBuf,
    home: PathBuf,
}

impl Project {
    fn new(server: &Server, name: &str, set_up: &str) -> Self {
        let project = Self { folder: server.host_folder(name), home: server.path("home") };
        project.sh(&format!(
            "rm -f ~/.gitconfig; git init -q -b main; echo one > file; git add .; git commit -qm one; {set_up}"
        ));
        project
    }

    fn sh(&self, line: &str) -> String {
        let (owner, mut bash) = (self.folder.metadata().unwrap(), Command::new("bash"));
        bash.args(["-c", &format!("{WHO}; {line}")]).current_dir(&self.folder);
        bash.env("HOME", &self.home).env("MARK", self.home.join("mark"));
        text_of(&bash.uid(owner.uid()).gid(owner.gid()).output().unwrap())
    }

    fn runs_something_at(&self, line: &str) -> bool {
        self.sh(line);
        std::fs::remove_file(self.home.join("mark")).is_ok()
    }

    fn link(&self, server: &Server, client: &Client) -> Workspace {
        let id =
            server.cli(&["workspace", "link", self.folder.to_str().unwrap(), "--user", "first"]);
        Workspace { id, client: client.clone() }
    }
}

/// It runs as the folders' owner, and has their home.
fn server(settings: &[(&str, String)]) -> Server {
    let mut server = Server::unprivileged(settings);
    if server.setting("HOME").is_none() {
        server.settings.push(("HOME".into(), server.host_folder("home").display().to_string()));
    }
    server.serve();
    server
}

#[tokio::test]
async fn by_no_route_does_a_sandbox_change_what_the_hosts_git_executes() {
    let server = server(&[]);
    let client = server.user("first");
    Project::new(&server, "tools", "printf '#!/bin/sh\\ntouch $MARK\\n' > ~/run; chmod +x ~/run");
    let routes =
        include_str!("tables/git_routes.txt").lines().filter(|line| !line.starts_with('#'));
    for (number, route) in routes.enumerate() {
        let [set_up, deed, later] = route.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("{route}")
        };
        let deed = format!("SCRIPT() {{ printf '#!/bin/sh\\nRUN\\n' > $1; chmod +x $1; }}; {deed}")
            .replace("RUN", server.path("home/run").to_str().unwrap());
        let control = Project::new(&server, &format!("control{number}"), set_up);
        let said = control.sh(&deed);
        assert!(control.runs_something_at(later), "this is no route: {route}: {said}");

        let project = Project::new(&server, &format!("linked{number}"), set_up);
        let workspace = project.link(&server, &client);
        workspace.try_sh(&format!("{WHO}; {deed}; touch tried")).await;
        assert!(workspace.has("tried").await && !project.runs_something_at(later), "{route}");
        workspace.delete("").await.ok();
    }
}

#[tokio::test]
async fn everyday_work_asks_nothing_and_the_host_is_never_hindered() {
    let outside = Outside::start();
    let (server, remote) = (server(&outside.settings()[..1]), outside.repository("open").await);
    let hook = "printf '#!/bin/sh\\necho checked >> .git/log\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit";
    let project = Project::new(
        &server,
        "project",
        &format!(
            "{hook}; git config alias.hi '!echo hi'; git config --global safe.directory $PWD; git config --global a.b $PWD"
        ),
    );
    let workspace = project.link(&server, &server.user("first"));
    workspace.set_rules(json!({"allowed_hosts": [outside.host()]})).await;
    workspace.sh(&format!("{WHO}
        git config user.name Someone; git switch -qc side; echo two > other; git add other; git commit -qm two
        git switch -q main; echo more >> file; git stash -q; git stash pop -q; git commit -qam three
        git rebase -q main side; git rebase -qf -X theirs main
        git commit -q --allow-empty -m dropped; GIT_SEQUENCE_EDITOR='vim -es -u NONE +g/dropped/d +wq' git rebase -q -i --root
        git commit -q --allow-empty -m dropped; GIT_SEQUENCE_EDITOR='f() {{ kept=$(grep -v dropped $1); echo \"$kept\" > $1; }}; f' git rebase -q -i --root; git switch -q main; git merge -q side; git tag v1
        git remote add origin https://code.example/a.git; git config branch.main.remote origin; git remote rename origin upstream; git gc -q --prune=now
        git clone -q {remote} cloned; git init -q fresh; cp -r fresh copied; mv copied moved; git -C moved status; rm -rf cloned fresh moved
        python3 -m venv --without-pip venv; venv/bin/python -c 'import socket, sqlite3; socket.socket(socket.AF_UNIX).bind(\"s\"); sqlite3.connect(\"d\").execute(\"create table a(b)\")'
        mkfifo pipe; echo piped > pipe & test $(cat pipe) = piped; ln file hard; truncate -s 9 d; umask 077; touch own; test $(stat -c %a own) = 600
        printf '#!/bin/sh\\n' > tool; chmod +x tool; ./tool; rm -r venv s d pipe hard own tool")).await;
    assert_eq!(
        project.sh("git log --format=%s; git status -s; git fsck; git hi"),
        "two\nthree\none\nhi\n"
    );
    assert_has(project.sh("cat .git/log"), "checked\nchecked\n");
    assert_eq!(workspace.client.items("/approvals").await, json!([]));

    let run = workspace
        .command(&format!("{WHO}; git reset -q --hard HEAD~2; git config user.name Other"))
        .await;
    project.sh("git config core.fsmonitor 'touch $MARK #'");
    run.undo(json!({})).await.ok();
    assert_eq!(project.sh("git log -1 --format=%s"), "two\n");
    workspace.sh("git config user.name Third").await;
    assert!(project.runs_something_at("git status"));
}

/// As npm does: one thread asks for a folder while another is making the folder above it.
#[tokio::test]
async fn threads_that_make_the_same_folders_are_never_refused() {
    const RACE: &str = "
import os, threading
def make(name):
    for number in range(400):
        for path in f'{number}/{name}', f'{number}', f'{number}/{name}':
            try: os.mkdir(path)
            except (FileExistsError, FileNotFoundError): pass
for name in 'abcdefgh': threading.Thread(target=make, args=name).start()";
    let server = server(&[]);
    let project = Project::new(&server, "project", "true");
    let workspace = project.link(&server, &server.user("first"));
    let said = workspace.sh(&format!("python3 -c \"{RACE}\" 2>&1; ls -d [0-9]*/? | wc -l")).await;
    assert_eq!(said, "3200\n");
}

#[tokio::test]
async fn the_person_is_shown_such_a_change_and_can_allow_it_with_a_passkey() {
    let server = server(&[]);
    let ((session, key), project) =
        (server.admin("first").await, Project::new(&server, "project", ":"));
    let (workspace, line) =
        (project.link(&server, &session), "git config core.fsmonitor 'touch $MARK #'");
    // A desktop is open, so the program waits.
    let _desktop = session.request(Method::GET, "/api/v1/events?follow=1").send().await.unwrap();
    let run = workspace.start(json!({"command": line})).await;
    let question = session.choose("refuse").await;
    assert_eq!(question["subject"], "Change .git/config:\n+ core.fsmonitor = touch $MARK #");
    run.ends("failed").await;
    assert_has(run.events("tool_output").await, "The person refused it");
    assert!(!project.runs_something_at("git status"));

    let run = workspace.start(json!({"command": line})).await;
    let question = session.question().await;
    session.answer(&question, json!({"choice": "once"})).await.error(403, "passkey_required");
    session.answer(&question, key.approval(&session, &question).await).await.ok();
    run.ends("succeeded").await;
    assert!(project.runs_something_at("git status"));
}

#[tokio::test]
async fn neither_a_save_nor_a_merged_copy_gets_round_the_guard() {
    let server = server(&[]);
    let project = Project::new(&server, "project", "mkdir h; git config core.hooksPath h");
    let workspace = project.link(&server, &server.user("first"));
    workspace.write("plain", "#!/bin/sh").await.ok();
    for path in ["h/pre-commit", ".git/hooks/pre-push", ".git/commondir"] {
        assert_eq!(workspace.write(path, "#!/bin/sh").await.status, 403, "{path}");
    }
    let line = "printf '#!/bin/sh\\ntouch $MARK\\n' > h/pre-commit; chmod +x h/pre-commit";
    let run = workspace.run(json!({"command": line, "in_copy": true})).await;
    assert!(run.copy().await.post("/merge", json!({})).await.status >= 400);
    assert!(!project.runs_something_at("git commit --allow-empty -m x"));

    // Its past has the hook, though its end has not.
    let first = workspace.run(json!({"command": line, "in_copy": true})).await;
    let second =
        workspace.run(json!({"command": "rm h/pre-commit; touch made", "follows": first.id})).await;
    first.copy().await.post("/merge", json!({})).await.ok();
    assert_eq!(second.undo(json!({})).await.status, 403);
    assert!(!project.runs_something_at("git commit --allow-empty -m x"));
    project.sh(line);
    assert!(project.runs_something_at("git commit --allow-empty -m x"));
}

#[tokio::test]
async fn the_guard_holds_in_a_virtual_machine() {
    let server = Server::start(&with_guest(&[]));
    server.host_folder("home");
    let project = Project::new(&server, "project", ":");
    let workspace = project.link(&server, &server.user("first"));
    workspace.client.put(&workspace.route("/tier"), json!({"tier": "vm"})).await.ok();
    workspace.sh(&format!("{WHO}; git commit -q --allow-empty -m two")).await;
    workspace.sh_error("git config core.fsmonitor 'touch $MARK #'").await;
    assert!(!project.runs_something_at("git status"));
    assert_eq!(project.sh("git log -1 --format=%s"), "two\n");
}
