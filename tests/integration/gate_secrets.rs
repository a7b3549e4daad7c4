//! Secrets: a placeholder inside, and the real one only in headers that go to its hosts.

use std::process::Command;

use crate::support::*;

const SECRET: &str = "sk-real-7c41e09b5d";
const JAVA: &str = r#"import java.net.URI; import java.net.http.*;
class Get { public static void main(String[] args) throws Exception {
    var request = HttpRequest.newBuilder(URI.create(args[0])).header("Authorization", "Bearer " + System.getenv("KEY"));
    System.out.print(HttpClient.newHttpClient().send(request.build(), HttpResponse.BodyHandlers.ofString()).body());
} }"#;

fn host_of(url: &str) -> &str {
    url.split_once("://").unwrap().1
}

async fn with_secret(outside: &Outside, value: &str, url: &str) -> (Server, Workspace) {
    let server = Server::start(&outside.as_proxy());
    let workspace = server.admin("first").await.0.workspace().await;
    workspace.set_rules(json!({"allowed_hosts": [url, "two.example"]})).await;
    let secret = json!({"value": format!(" {value}\n"), "hosts": [url]});
    workspace.client.put(&workspace.route("/secrets/KEY"), secret).await.ok();
    (server, workspace)
}

async fn last_login(outside: &Outside) -> String {
    column(&outside.requests().await, "headers/authorization").pop().unwrap()
}

#[tokio::test]
async fn each_client_reaches_its_host_with_the_real_secret_which_is_nowhere_else() {
    let outside = Outside::start();
    let (server, workspace) = with_secret(&outside, SECRET, "one.example").await;
    workspace.write("Get.java", JAVA).await.ok();
    let placeholder = workspace.sh("printf %s $KEY").await;
    let clients = [
        "curl -fsSi -H \"Authorization: Bearer $KEY\" URL",
        "python3 -c \"from urllib.request import *; print(urlopen(Request('URL', headers={'Authorization': 'Bearer $KEY'})).read())\"",
        "node -e \"fetch('URL', {headers: {authorization: 'Bearer $KEY'}}).then((reply) => reply.text()).then(console.log)\"",
        "java Get.java URL",
    ];
    for line in clients {
        let ask = |url: &str| json!({"command": format!("{} >> replies", line.replace("URL", &format!("{url}/echo")))});
        let receipt = workspace.run(ask("https://one.example")).await.get("/receipt").await;
        assert_eq!(last_login(&outside).await, format!("Bearer {SECRET}"), "{line}");
        assert_eq!(receipt["secrets"], json!([{"name": "KEY", "host": "one.example"}]));
        let receipt = workspace.run(ask("https://two.example")).await.get("/receipt").await;
        assert_eq!(
            (last_login(&outside).await, &receipt["secrets"]),
            (format!("Bearer {placeholder}"), &json!([]))
        );
    }
    assert_eq!(
        workspace.read("replies").await.matches(&"*".repeat(SECRET.len())).count(),
        clients.len() + 1
    );

    workspace.sh("curl -fsS --compressed https://one.example/hello").await;
    assert_eq!(
        column(&outside.requests().await, "headers/accept-encoding").pop().unwrap(),
        "identity"
    );

    let mut told = [
        workspace.client.events("").await,
        workspace.items("/variables").await,
        workspace.client.items("/audit").await,
    ]
    .map(|all| all.to_string())
    .concat();
    assert_has(&told, "secret_used");
    let (_, _terminal) = workspace.terminal().await;
    for pid in server.descendants() {
        for part in ["environ", "cmdline"] {
            told += &String::from_utf8_lossy(
                &std::fs::read(format!("/proc/{pid}/{part}")).unwrap_or_default(),
            );
        }
    }
    told +=
        &workspace.sh("env; grep -ras sk-real /tmp /run/sandbox /run/choir/shared ~ || true").await;
    assert!(told.contains(&placeholder) && !told.contains(SECRET));
    let holders = |text: &str| {
        text_of(
            &Command::new("grep").args(["-rl", text]).arg(server.folder.path()).output().unwrap(),
        )
    };
    assert_eq!((holders(SECRET), holders(&placeholder).is_empty()), (String::new(), false));
}

#[tokio::test]
async fn another_https_host_and_another_workspace_get_only_the_placeholder() {
    let outside = Outside::start();
    let server = Server::start(&outside.as_proxy());
    let client = server.user("first");
    let (workspace, second) = (client.workspace().await, client.workspace().await);
    let set = async |value: &str| {
        client
            .put(
                &workspace.route("/secrets/KEY"),
                json!({"value": value, "hosts": ["one.example"]}),
            )
            .await
            .ok()
    };
    set(SECRET).await;
    let placeholder = workspace.sh("printf %s $KEY").await;
    let heard = async |from: &Workspace, host: &str, claimed: &str| {
        from.set_rules(json!({"allowed_hosts": [host]})).await;
        from.sh(&format!(
            "curl -fsS -H 'Host: {claimed}' -H 'Authorization: {placeholder}' https://{host}/hello"
        ))
        .await;
        last_login(&outside).await
    };
    assert_eq!(heard(&workspace, "two.example", "one.example").await, placeholder);
    assert_eq!(heard(&second, "one.example", "one.example").await, placeholder);
    assert_eq!(heard(&workspace, "one.example", "two.example").await, SECRET);
    assert_eq!(column(&outside.requests().await, "headers/host").pop().unwrap(), "one.example");
    set("the-next-one").await;
    assert_eq!(heard(&workspace, "one.example", "one.example").await, "the-next-one");
    workspace.delete("/secrets/KEY").await.ok();
    assert_eq!(heard(&workspace, "one.example", "one.example").await, placeholder);
}

#[tokio::test]
async fn no_secret_goes_in_plain_http_or_to_a_server_that_is_not_trusted() {
    let outside = Outside::start();
    let server = Server::start(&[
        ("CHOIR_PRIVATE_HOSTS", host_of(&outside.secure_url).into()),
        ("http_proxy", outside.url.clone()),
    ]);
    let workspace = server.user("first").workspace().await;
    let hosts = json!(["plain.example", outside.secure_url]);
    workspace.set_rules(json!({"allowed_hosts": hosts})).await;
    workspace.client.put("/secrets/KEY", json!({"value": SECRET, "hosts": hosts})).await.ok();
    let curl = "curl -fsS -H \"Authorization: $KEY\"";
    assert_has(
        &workspace.try_sh(&format!("{curl} http://plain.example/hello")).await["stderr"],
        "is not HTTPS",
    );
    assert_has(last_login(&outside).await, "placeholder");
    assert_has(
        workspace.sh_error(&format!("{curl} -k {}/hello", outside.secure_url)).await,
        "certificate",
    );
    assert!(!outside.requests().await.to_string().contains(SECRET));
    for (name, secret, cause) in [
        ("KEY", json!({"value": SECRET, "hosts": []}), "`hosts`"),
        ("KEY", json!({"value": "one\ntwo", "hosts": hosts}), "one line"),
        ("KEY", json!({"value": "a", "hosts": ["sk real"]}), "not a host"),
        ("A-B", json!({"value": SECRET, "hosts": hosts}), "cannot name"),
    ] {
        assert_has(
            workspace
                .client
                .put(&format!("/secrets/{name}"), secret)
                .await
                .error(400, "invalid_request"),
            cause,
        );
    }
}

#[tokio::test]
async fn private_npm_pypi_and_git_hosts_get_their_logins_and_a_hidden_push_is_asked_about() {
    let outside = Outside::start();
    let (_server, workspace) = with_secret(&outside, GIT_TOKEN, &outside.secure_url).await;
    let (url, host) = (&outside.secure_url, host_of(&outside.secure_url));
    workspace.write(".npmrc", format!("//{host}/:_authToken=${{KEY}}")).await.ok();
    workspace.sh(&format!("npm ping --registry {url}")).await;
    assert_eq!(last_login(&outside).await, format!("Bearer {GIT_TOKEN}"));
    workspace
        .sh(&format!("pip3 index versions sample --index-url https://me:$KEY@{host}/simple"))
        .await;
    assert_eq!(
        last_login(&outside).await,
        format!("Basic {}", workspace.sh(&format!("printf me:{GIT_TOKEN} | base64")).await.trim())
    );

    outside.repository("private").await;
    let commit = "git -c user.name=A -c user.email=a@example.com commit --allow-empty -m";
    workspace
        .sh(&format!(
            "git clone https://me:$KEY@{host}/private.git; cd private; {commit} Mine; git push"
        ))
        .await;
    workspace
        .sh(&format!(
            "cd private; {commit} Hidden; (sleep 1; git push || touch ../tried) >/dev/null 2>&1 &"
        ))
        .await;
    assert_eq!(workspace.client.choose("refuse").await["subject"], format!("A push to {host}"));
    workspace.wait_for_file("tried").await;
    assert_eq!(outside.commits("private"), "Mine\nFirst\n");
}
