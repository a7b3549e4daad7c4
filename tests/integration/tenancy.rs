//! Walks the OpenAPI document, so that a new route is checked without being listed here.

use crate::support::*;

fn start() -> (Server, Outside) {
    let (outside, settings) = with_services();
    (Server::start(&settings), outside)
}

async fn signed_in(server: &Server, name: &str) -> Client {
    server.admin(name).await.0
}

#[tokio::test]
async fn another_user_gets_404_on_every_route_that_takes_an_id() {
    let (server, outside) = start();
    let (owner, other) = (signed_in(&server, "owner").await, signed_in(&server, "other").await);
    let (ours, theirs) = (belongings(&owner, &outside).await, belongings(&other, &outside).await);
    // Our object, but named under a workspace that is theirs.
    let mixed = [&theirs[..1], &ours[1..]].concat();
    for Operation { method, path: template, .. } in operations(&server)
        .await
        .into_iter()
        .filter(|one| one.path.contains('{') && !one.path.starts_with("/users/"))
    {
        let path = filled(&template, &ours);
        // Anyone may choose the same name for a file or a variable of their own.
        let is_chosen = template == "/workspaces/{id}/files/{path}"
            || (method == Method::PUT && template.ends_with("{name}"));
        if template.contains("{id}") || !is_chosen {
            other.send(method.clone(), &path, "{}").await.error(404, "not_found");
        }
        if template.matches('{').count() > 1 && !is_chosen {
            other
                .send(method.clone(), &filled(&template, &mixed), "{}")
                .await
                .error(404, "not_found");
        }
        if method == Method::GET {
            assert_ne!(
                owner.get(&path).await.status,
                404,
                "{template} is not found even for its owner"
            );
        }
    }
    other.post("/workspaces", json!({"name": "Copy", "snapshot_id": filled("/snapshots/{snapshot}", &ours).rsplit('/').next()})).await.error(404, "not_found");
    assert_eq!(
        owner.get(&filled("/workspaces/{id}/files/{path}", &ours)).await.text(),
        "private\n"
    );
}

#[tokio::test]
async fn another_user_sees_nothing_of_ours_in_any_list() {
    let (server, outside) = start();
    let (owner, other) = (signed_in(&server, "owner").await, signed_in(&server, "other").await);
    let (ours, theirs) = (belongings(&owner, &outside).await, belongings(&other, &outside).await);
    let (mut owner_sees, mut other_sees) = (String::new(), String::new());
    for operation in operations(&server).await.iter().filter(|one| one.method == Method::GET) {
        owner_sees += &owner.get(&filled(&operation.path, &ours)).await.text();
        other_sees += &other.get(&filled(&operation.path, &theirs)).await.text();
    }
    let session = ("/sessions", column(&owner.items("/sessions").await, "id").remove(0));
    for (kind, id) in ours
        .iter()
        .filter(|(kind, _)| ["{path}", "{user}", "{disk}"].iter().all(|part| !kind.contains(part)))
        .chain([&session])
    {
        assert!(owner_sees.contains(id) && !other_sees.contains(id), "{kind}");
    }
}

#[tokio::test]
async fn every_route_needs_a_sign_in_and_an_observer_can_only_read() {
    let (server, outside) = start();
    let ids = belongings(&signed_in(&server, "owner").await, &outside).await;
    let observer = server.token("owner", "observer");
    let (public, guarded): (Vec<_>, Vec<_>) =
        operations(&server).await.into_iter().partition(|one| one.is_public);
    assert!(public.iter().all(|one| {
        ["/join/", "/sign-in/", "/recovery/"].iter().any(|open| one.path.starts_with(open))
    }));
    for Operation { method, path, .. } in guarded {
        let path = filled(&path, &ids);
        server.anonymous().send(method.clone(), &path, "{}").await.error(401, "unauthenticated");
        if method != Method::GET {
            observer.send(method, &path, "{}").await.error(403, "insufficient_scope");
        }
    }
    observer.get(&filled("/workspaces/{id}/files/{path}", &ids)).await.ok();
    let control = server.token("owner", "control");
    control
        .post("/tokens", json!({"name": "more", "scope": "control"}))
        .await
        .error(403, "insufficient_scope");
}

#[tokio::test]
async fn a_customised_desktop_is_refused_all_but_its_workspaces_own_work() {
    let (outside, settings) = with_services();
    let (server, desktop, key) = customised(&settings).await;
    let session = &desktop.workspace.client;
    desktop.promote_with(&key).await;
    let ids = belongings(session, &outside).await;
    let ungranted = desktop.visit("live").await.client;
    let all = operations(&server).await;
    for Operation { method, path, .. } in
        all.iter().filter(|one| one.path.contains("/{id}") || one.path.contains("/{bisection}"))
    {
        ungranted.send(method.clone(), &filled(path, &ids), "{}").await.error(404, "not_found");
    }

    session.put("/desktop/grants", json!({"granted": [ids[0].1]})).await.ok();
    let (granted, mut open, mut closed) =
        (desktop.visit("live").await.client, Vec::new(), Vec::new());
    for Operation { method, path, .. } in all {
        // A body that fits no route, so that little is changed.
        let is_closed = granted
            .send(method.clone(), &filled(&path, &ids), "7")
            .await
            .text()
            .contains("insufficient_scope");
        match path.strip_prefix("/workspaces/{id}") {
            Some(rest) => closed.extend(is_closed.then(|| format!("{method} {rest}"))),
            None => open.extend(
                (!is_closed && !path.starts_with("/runs/") && !path.starts_with("/threads/"))
                    .then(|| format!("{method} {path}")),
            ),
        }
    }
    assert_eq!(
        open,
        [
            "GET /bisections/{bisection}",
            "POST /bisections/{bisection}/cancel",
            "GET /events",
            "GET /isolation",
            "GET /me",
            "GET /pins",
            "GET /session",
            "GET /workspaces"
        ]
    );
    assert_eq!(
        closed,
        [
            "DELETE ",
            "PUT /agent-sign-ins",
            "POST /checkpoints/{checkpoint}/fork",
            "POST /comparisons",
            "GET /disk-checkpoints",
            "POST /disk-checkpoints",
            "POST /disk-checkpoints/{disk}/restore",
            "GET /drive-passwords",
            "POST /drive-passwords",
            "DELETE /drive-passwords/{password}",
            "GET /environment",
            "POST /environment",
            "POST /environment/prune",
            "GET /environment/roots",
            "GET /exec/socket",
            "GET /git",
            "POST /git/abort",
            "GET /git/blame",
            "GET /git/branches",
            "POST /git/commit",
            "GET /git/commits",
            "GET /git/conflicts",
            "POST /git/conflicts",
            "POST /git/continue",
            "POST /git/delete-branch",
            "GET /git/diff",
            "POST /git/discard",
            "POST /git/drop-stash",
            "POST /git/fetch",
            "GET /git/file",
            "GET /git/glance",
            "POST /git/merge",
            "POST /git/message",
            "GET /git/origin",
            "PUT /git/origin",
            "POST /git/pull",
            "GET /git/push",
            "POST /git/push",
            "POST /git/rebase",
            "GET /git/repositories",
            "POST /git/revert",
            "POST /git/stage",
            "POST /git/stash",
            "GET /git/stashes",
            "POST /git/switch",
            "POST /git/uncommit",
            "POST /git/unstage",
            "POST /git/unstash",
            "POST /history/thin",
            "POST /merge",
            "PUT /name",
            "PUT /project",
            "PUT /rules",
            "POST /sandbox/stop",
            "PUT /secrets/{name}",
            "DELETE /secrets/{name}",
            "GET /services/{service}/log",
            "POST /services/{service}/restart",
            "POST /snapshots",
            "PUT /tier",
            "GET /unmerged",
            "POST /update",
            "GET /variables",
            "PUT /variables/{name}",
            "DELETE /variables/{name}"
        ]
    );
    let itself =
        Workspace { client: granted, id: desktop.workspace.id.clone() }.frontend("desktop");
    itself.post("/links", json!({"role": "live"})).await.error(403, "insufficient_scope");
    itself.post("/roll-back", json!({})).await.error(403, "insufficient_scope");
}

#[tokio::test]
async fn a_customised_desktop_reaches_exactly_the_routes_that_declare_it() {
    let (outside, settings) = with_services();
    let (server, desktop, key) = customised(&settings).await;
    let session = &desktop.workspace.client;
    desktop.promote_with(&key).await;
    let ids = belongings(session, &outside).await;
    session.put("/desktop/grants", json!({"granted": [ids[0].1]})).await.ok();
    let granted = desktop.visit("live").await.client;
    for one in operations(&server).await.into_iter().filter(|one| !one.is_public) {
        let reply = granted.send(one.method.clone(), &filled(&one.path, &ids), "7").await;
        let is_open = !reply.text().contains("insufficient_scope");
        assert_eq!(is_open, one.is_open_to_desktops, "{} {}", one.method, one.path);
    }
}
