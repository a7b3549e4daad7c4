//! Settings and start-up.

use crate::support::*;

const SERVE: [&str; 3] = ["serve", "--listen", "127.0.0.1:0"];

#[test]
fn an_unknown_setting_names_the_nearest_known_one() {
    let misspelt = Server::stopped(&[("CHOIR_MODLE_KEY", "k".into())]);
    assert_has(
        misspelt.cli_error(&SERVE),
        "CHOIR_MODLE_KEY is not a setting. The nearest is CHOIR_MODEL_KEY",
    );
    let server = Server::stopped(&[]);
    let file = server.path("choir.toml");
    std::fs::write(&file, "pubic_url = 'https://choir.example'").unwrap();
    assert_has(
        server.cli_error(&[&SERVE[..], &["--config", file.to_str().unwrap()]].concat()),
        "The nearest is public_url",
    );
}

#[test]
fn a_bad_value_says_where_it_came_from() {
    assert_has(
        Server::stopped(&[("CHOIR_MAX_TURNS", "many".into())]).cli_error(&SERVE),
        "CHOIR_MAX_TURNS is \"many\"",
    );
    assert_has(
        Server::stopped(&[]).cli_error(&["serve", "--listen", "9090"]),
        "such as 127.0.0.1:9090",
    );
}

#[test]
fn a_taken_port_is_explained() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    assert_has(
        Server::stopped(&[]).cli_error(&["serve", "--listen", &address]),
        &format!("{address} is already in use"),
    );
}

#[test]
fn a_second_server_on_the_same_data_is_refused() {
    assert_has(Server::start(&[]).cli_error(&SERVE), "Another Choir is serving");
}

#[tokio::test]
async fn users_and_tokens_can_be_made_before_the_server_runs() {
    let mut server = Server::stopped(&[]);
    server.cli(&["user", "add", "first"]);
    let output = server
        .command(&["token", "create", "--user", "first", "--scope", "observer"])
        .output()
        .unwrap();
    server.serve();
    assert_eq!(server.link, format!("{}/", server.origin()));
    let client = server
        .anonymous()
        .with("authorization", &format!("Bearer {}", text_of(&output).trim_end()));
    assert_eq!(client.get("/me").await.json()["name"], "first");
}
