//! The `choir-sandbox` binary: what each sandbox starts with, and no more, so that it loads quickly.

mod version;

use std::process::ExitCode;

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    let outcome = match words.iter().flat_map(|word| word.to_str()).collect::<Vec<_>>()[..] {
        ["internal", "launch"] => choir_sandbox::bubblewrap::launch().map(drop),
        ["internal", "daemon"] => choir_daemon::run(),
        ["--version"] => {
            println!("{}", choir_sandbox::bubblewrap::companion_version(version::VERSION));
            Ok(())
        }
        _ => Err(std::io::Error::other("Choir starts this program itself. Run `choir`.")),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("choir: {error}");
            ExitCode::FAILURE
        }
    }
}
