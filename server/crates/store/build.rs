fn main() {
    // sqlx::migrate! cannot tell cargo about a file that does not exist yet.
    println!("cargo::rerun-if-changed=migrations");
}
