//! What the Files app asks for: sorted folders, search, copies, the trash and archives.

use std::fs;
use std::process::Command;

use crate::support::*;

const AWKWARD: &str = r#"mkdir d; cd d; for name in 'a+b & c#1;50%.txt' %2e.txt -rf '<img src=x>.md' $'a\nb' $'\xff'; do echo "$name" > "./$name"; done
    chmod 755 ./-rf; mkdir empty; ln -s nothing dangling; ln -s . here"#;

#[tokio::test]
async fn a_folder_is_sorted_as_people_expect_and_comes_in_parts() {
    let (_server, workspace) = workspace().await;
    workspace.sh("mkdir zoo; printf 123 > b10; printf 1 > B9; printf 12 > a; touch -d 2020-01-01 b10; touch -d 2021-01-01 a").await;
    let names =
        async |query: &str| column(&workspace.items(&format!("/browse?{query}")).await, "name");
    assert_eq!(names("").await, ["zoo", "a", "B9", "b10"]);
    assert_eq!(names("sort=size&descending=true").await, ["zoo", "b10", "a", "B9"]);
    assert_eq!(names("sort=modified&offset=1&limit=2").await, ["b10", "a"]);
    assert_eq!(workspace.get("/browse?offset=9").await.json(), json!({"items": [], "total": 4}));
    assert_has(workspace.get("/browse?sort=colour").await.error(400, "invalid_request"), "`sort`");
    workspace.get("/browse?path=gone").await.error(404, "not_found");
}

#[tokio::test]
async fn a_search_ends_whatever_it_meets_and_never_leaves_the_workspace() {
    let (server, workspace) = workspace().await;
    let outside = server.path("outside.txt");
    fs::write(&outside, "Neap tide").unwrap();
    workspace.sh(&format!("mkdir src node_modules; printf 'x\\nthe NEAP (a+b)\\n' | tee src/neap.txt node_modules/neap.js; ln -s . here; ln -s {} out; mkfifo pipe", outside.display())).await;
    assert_eq!(column(&workspace.items("/search?q=NEAP").await, "encoded_path"), ["src/neap.txt"]);
    for query in ["neap", "(a%2Bb"] {
        let hits = workspace.items(&format!("/search?contents=true&q={query}")).await;
        assert_eq!(
            hits,
            json!([{"encoded_path": "src/neap.txt", "is_folder": false, "line": 2, "text": "the NEAP (a+b)"}])
        );
    }
    workspace
        .sh("echo 'Сегодня прилив начнётся в шесть часов' | iconv -f UTF-8 -t KOI8-R > old")
        .await;
    assert_has(workspace.items("/search?contents=true&q=Прилив").await, "Сегодня прилив");
    workspace.sh("yes neap | head -200 > many || true").await;
    assert_eq!(workspace.get("/search?contents=true&q=neap").await.json()["more"], true);
}

#[tokio::test]
async fn the_trash_gives_back_exactly_what_it_took() {
    let (_server, workspace) = workspace().await;
    workspace.sh(AWKWARD).await;
    let before = workspace.state().await;
    let trashed = workspace.post("/trash", json!({"paths": ["d/%FF", "d/here", "d"]})).await.json();
    assert_eq!(workspace.state().await, "");
    assert_eq!(column(&workspace.items("/trash").await, "encoded_path"), ["d", "d/here", "d/%FF"]);
    workspace.post("/trash/restore", trashed.clone()).await.ok();
    assert_eq!(workspace.state().await, before);
    workspace.post("/trash/restore", trashed).await.error(404, "not_found");

    workspace.write("a.txt", "old").await.ok();
    let trashed = workspace.post("/trash", json!({"paths": ["a.txt"]})).await.json();
    workspace.write("a.txt", "new").await.ok();
    workspace.post("/trash/restore", trashed).await.ok();
    assert_eq!(workspace.sh("cat a.txt 'a restored.txt'").await, "newold");
    workspace.post("/trash", json!({"paths": ["d"]})).await.ok();
    workspace.delete("/trash").await.ok();
    assert_eq!(workspace.items("/trash").await, json!([]));
}

#[tokio::test]
async fn a_copy_or_a_move_replaces_nothing_is_all_or_none_and_is_one_entry_in_history() {
    let (_server, workspace) = workspace().await;
    workspace.sh(&format!("mkdir to; echo one > a.txt; echo two > b; {AWKWARD}")).await;
    let transfer = async |paths: Value, into: &str, copy: bool| {
        workspace.post("/transfer", json!({"paths": paths, "into": into, "copy": copy})).await
    };
    for _ in 0..2 {
        transfer(json!(["a.txt", "d"]), "to", true).await.ok();
    }
    assert_eq!(
        workspace.sh("diff -r --no-dereference d to/d; test -x to/d/-rf; LC_ALL=C ls to").await,
        "a copy.txt\na.txt\nd\nd copy\n"
    );
    assert_eq!(workspace.items("/checkpoints").await[0]["label"], "Copied 2 items to to");
    assert_has(transfer(json!(["d"]), "d/empty", true).await.text(), "into itself");
    assert_eq!(transfer(json!(["b", "a.txt"]), "to", false).await.status, 409);
    assert_eq!(workspace.sh("test ! -e to/b; cat b a.txt").await, "two\none\n");
    transfer(json!(["b", "a.txt"]), "d", false).await.ok();
    assert_eq!(workspace.sh("cat d/b d/a.txt").await, "two\none\n");
}

#[tokio::test]
async fn a_folder_downloads_as_a_zip_that_other_tools_read() {
    let (server, workspace) = workspace().await;
    workspace.sh(&format!("{AWKWARD}; mkfifo pipe; head -c 3000000 /dev/urandom > big")).await;
    let reply = workspace.get("/zip?path=d").await.ok();
    assert_has(reply.header("content-disposition"), "''d.zip");
    fs::write(server.path("d.zip"), &reply.body).unwrap();
    let script = "import sys, zipfile; z = zipfile.ZipFile(sys.argv[1]); assert not z.testzip()\n\
        print(sorted(z.namelist()), len(z.read('d/big')), z.read('d/here'), oct(z.getinfo('d/-rf').external_attr >> 16))";
    assert_eq!(
        text_of(
            &Command::new("python3")
                .args(["-c", script])
                .arg(server.path("d.zip"))
                .output()
                .unwrap()
        )
        .trim(),
        r"['d/', 'd/%2e.txt', 'd/%ff', 'd/-rf', 'd/<img src=x>.md', 'd/a\nb', 'd/a+b & c#1;50%.txt', 'd/big', 'd/dangling', 'd/empty/', 'd/here'] 3000000 b'.' 0o100755"
    );
    workspace.get("/zip?path=gone").await.error(404, "not_found");
}
