//! WebDAV: who gets in, and how Finder and Windows speak it.

use crate::support::*;

const LOCK: &str = r#"<lockinfo xmlns="DAV:"><lockscope><exclusive/></lockscope><locktype><write/></locktype></lockinfo>"#;
const WINDOWS_TIMES: &str = r#"<D:propertyupdate xmlns:D="DAV:" xmlns:Z="urn:schemas-microsoft-com:"><D:set><D:prop>
    <Z:Win32LastModifiedTime>Tue, 01 Dec 2026 10:00:00 GMT</Z:Win32LastModifiedTime></D:prop></D:set></D:propertyupdate>"#;

fn chunked(parts: Vec<Result<&'static str, std::io::Error>>) -> reqwest::Body {
    reqwest::Body::wrap_stream(futures::stream::iter(parts))
}

#[tokio::test]
async fn a_password_opens_one_drive_and_nothing_else_until_it_is_revoked() {
    let (server, drive) = drive().await;
    let (workspace, session) = (&drive.workspace, &drive.workspace.client);
    let status = async |drive: Drive| drive.with("depth", "0").ask("PROPFIND", "", "").await.status;
    let token = |user: &str, scope: &str| {
        server.cli(&["token", "create", "--user", user, "--scope", scope])
    };
    server.user("other");
    assert_eq!(status(drive.clone()).await, 207);
    assert_eq!(status(Drive::new(workspace, &token("first", "control"))).await, 207);
    assert_eq!(status(Drive::new(workspace, &token("first", "observer"))).await, 401);
    assert_eq!(status(Drive::new(workspace, &token("other", "control"))).await, 404);
    assert_eq!(status(Drive::new(&session.workspace().await, &drive.password)).await, 401);
    server
        .anonymous()
        .with("authorization", &format!("Bearer {}", drive.password))
        .get("/workspaces")
        .await
        .error(401, "unauthenticated");

    let first_try = session.page(&format!("/dav/{}/", workspace.id)).await;
    assert_eq!(
        (first_try.status, first_try.header("www-authenticate")),
        (401, "Basic realm=\"Choir\"")
    );
    assert_has(
        Reply::of(server.anonymous().request(Method::OPTIONS, "/")).await.header("dav"),
        "2",
    );

    let listed = workspace.items("/drive-passwords").await;
    assert!(!listed.to_string().contains(&drive.password));
    workspace.delete(&format!("/drive-passwords/{}", column(&listed, "id")[0])).await.ok();
    assert_eq!(status(drive.clone()).await, 401);
}

#[tokio::test]
async fn finder_leaves_one_file_to_a_name_and_no_side_files() {
    let (_server, drive) = drive().await;
    let (finder, apart) =
        (drive.with("user-agent", "WebDAVFS/3.0.0 Darwin/24.0.0"), "cafe%CC%81.txt");
    finder.ask("PUT", apart, "").await.ok();
    let token = finder.ask("LOCK", apart, LOCK).await.ok().header("lock-token").to_owned();
    for side in ["._cafe%CC%81.txt", ".DS_Store"] {
        finder.ask("PUT", side, "forks").await.ok();
        assert_eq!(finder.ask("GET", side, "").await.text(), "forks");
    }
    assert_eq!(drive.ask("PUT", apart, "intruder").await.status, 423);
    assert_eq!(drive.ask("PUT", "caf%C3%A9.txt", "intruder").await.status, 423);
    let holder = finder.with("if", &format!("({token})")).with("x-expected-entity-length", "6");
    holder.ask("PUT", apart, chunked(vec![Ok("one"), Ok("two")])).await.ok();
    finder.with("lock-token", &token).ask("UNLOCK", apart, "").await.ok();

    assert_eq!(drive.workspace.sh("ls -A; cat *").await, "café.txt\nonetwo");
    assert_eq!(
        column(&drive.workspace.items("/checkpoints").await, "label"),
        ["Saved café.txt"; 2]
    );
    assert_eq!(drive.workspace.authors().await, ["drive"; 2]);
}

#[tokio::test]
async fn windows_locks_a_new_name_sets_its_times_and_renames_it() {
    let (_server, drive) = drive().await;
    let windows =
        drive.with("user-agent", "Microsoft-WebDAV-MiniRedir/10.0.26100").with("translate", "f");
    windows.ask("MKCOL", "New%20folder", "").await.ok();
    let token =
        windows.ask("LOCK", "New%20folder/a", LOCK).await.ok().header("lock-token").to_owned();
    let holder = windows.with("if", &format!("({token})"));
    holder.ask("PUT", "New%20folder/a", "text\r\n").await.ok();
    assert_has(holder.ask("PROPPATCH", "New%20folder/a", WINDOWS_TIMES).await.text(), "200 OK");
    windows.with("lock-token", &token).ask("UNLOCK", "New%20folder/a", "").await.ok();
    windows
        .with("destination", &format!("{}Notes", drive.url()))
        .ask("MOVE", "New%20folder", "")
        .await
        .ok();
    assert_eq!(drive.workspace.read("Notes/a").await, "text\r\n");

    windows.ask("DELETE", "Notes", "").await.ok();
    assert_eq!(drive.workspace.authors().await, ["drive"; 5]);
    drive
        .workspace
        .post(&format!("/checkpoints/{}/undo", drive.workspace.checkpoint().await), json!({}))
        .await
        .ok();
    assert_eq!(drive.workspace.read("Notes/a").await, "text\r\n");
}

#[tokio::test]
async fn a_request_that_fails_loses_nothing_and_a_link_leads_nowhere_else() {
    let (server, drive) = drive().await;
    std::fs::write(server.path("outside"), "private").unwrap();
    drive
        .workspace
        .sh(&format!(
            "mkdir a; echo '<script>' > a/b.html; ln -s {} out; ln -s a to-a; ln -s a/b.html latest; mkdir -p 'my dir/in'",
            server.path("outside").display()
        ))
        .await;
    let before = drive.workspace.state().await;
    drive.ask("PUT", "._side", "").await.ok();
    let cut_short = chunked(vec![Ok("half"), Err(std::io::ErrorKind::BrokenPipe.into())]);
    assert!(drive.request("PUT", "a/b.html").body(cut_short).send().await.is_err());
    for (method, from, to) in [
        ("MOVE", "a/b.html", "a"),
        ("COPY", "a", "a"),
        ("MOVE", "a", "a/in"),
        ("MOVE", "nothing", "a"),
        ("MOVE", "latest", "a/b.html"),
        ("COPY", "latest", "a/b.html"),
        ("MOVE", "to-a/b.html", "a"),
        ("MOVE", "my%20dir/in", "my dir"),
        ("MOVE", "._side", "a/b.html"),
    ] {
        let reply =
            drive.with("destination", &format!("{}{to}", drive.url())).ask(method, from, "").await;
        assert!(
            reply.status >= 400 || reply.text().contains("403 Forbidden"),
            "{method} {from} {to}"
        );
    }
    for (method, path) in [
        ("DELETE", ""),
        ("GET", "out"),
        ("PUT", "out"),
        ("PUT", "a"),
        ("GET", "..%2F..%2F..%2F..%2Foutside"),
    ] {
        assert!(drive.ask(method, path, "").await.status >= 400, "{method} {path}");
    }
    let stray = drive.with("destination", &format!("{}a", drive.url()));
    assert_eq!(stray.ask("DELETE", "", "").await.status, 403);
    assert_eq!(drive.workspace.state().await, before);
    stray.ask("DELETE", "to-a", "").await.ok();
    assert_eq!(drive.workspace.items("/checkpoints").await[0]["label"], "Deleted to-a");
    drive.workspace.sh("ln -s . a/one; ln -s . a/two").await;
    drive.with("destination", &format!("{}my dir", drive.url())).ask("COPY", "a", "").await.ok();
    assert_eq!(
        drive.workspace.sh("ls -A; find 'my dir' | wc -l").await,
        "a\nlatest\nmy dir\nout\n4\n"
    );
    assert_eq!(
        drive.ask("GET", "a/b.html", "").await.ok().header("content-type"),
        "application/octet-stream"
    );
}
