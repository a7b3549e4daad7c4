//! Crates point one way. The order is that of the tables in docs/architecture.md.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// Each crate's folder, and those of the crates of ours that it depends on.
type Graph = BTreeMap<String, Vec<String>>;

fn faults(order: &[&str], graph: &Graph) -> Vec<String> {
    let place = |folder: &str| order.iter().position(|listed| *listed == folder);
    let mut faults = Vec::new();
    for (folder, used) in graph {
        faults.extend(place(folder).is_none().then(|| format!("{folder} is not listed")));
        let above = used.iter().filter(|used| place(used) < place(folder));
        faults.extend(above.map(|used| format!("{folder} uses {used}")));
    }
    // Side by side, so that the server builds no app, and no app waits for the shell.
    for (one, other) in [("app", "app/apps"), ("app/apps", "app")] {
        let is_joined = graph[one].iter().any(|used| used == other);
        faults.extend(is_joined.then(|| format!("{one} is joined to {other}")));
    }
    faults
}

#[test]
fn no_crate_depends_on_one_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(root);
    let metadata: Value = serde_json::from_slice(&cargo.output().unwrap().stdout).unwrap();
    let folder = |path: &Value| {
        let path = path.as_str()?.trim_end_matches("/Cargo.toml");
        Some(Path::new(path).strip_prefix(root).unwrap().display().to_string())
    };
    let mut graph = Graph::new();
    for package in metadata["packages"].as_array().unwrap() {
        let used = package["dependencies"].as_array().unwrap().iter();
        let used = used.filter_map(|dependency| folder(&dependency["path"])).collect();
        graph.insert(folder(&package["manifest_path"]).unwrap(), used);
    }
    graph.retain(|folder, _| !folder.starts_with("tests"));

    let docs = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let listed = docs.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let in_crates = |name: &str| format!("server/crates/{name}");
    let order: Vec<String> = listed
        .map(|name| if graph.contains_key(name) { name.into() } else { in_crates(name) })
        .collect();
    let order: Vec<&str> = order.iter().map(String::as_str).collect();
    assert_eq!(faults(&order, &graph), [""; 0]);

    graph.get_mut("server/crates/store").unwrap().push(in_crates("runs"));
    assert_eq!(faults(&order, &graph), ["server/crates/store uses server/crates/runs"]);
}

#[test]
fn no_app_uses_another() {
    let apps = Path::new(env!("CARGO_MANIFEST_DIR")).join("../app/apps/src");
    let children = |folder: &Path| -> Vec<PathBuf> {
        std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
    };
    let (mut faults, mut shared_uses) = (Vec::new(), 0);
    for app in children(&apps) {
        let (own, mut files) = (app.file_name().unwrap().to_str().unwrap(), children(&app));
        while let Some(file) = files.pop() {
            files.extend(children(&file));
            let source = std::fs::read_to_string(&file).unwrap_or_default();
            for path in source.split("crate::").skip(1) {
                let module = path.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                shared_uses += usize::from(module == "ui");
                if module != "ui" && module != own {
                    faults.push(format!("{} uses crate::{module}", file.display()));
                }
            }
        }
    }
    assert_eq!(faults, [""; 0], "move what two apps share to app/apps/src/ui");
    assert!(shared_uses > 0, "no source was read");
}
