//! Proofs, bisections and comparisons.

use crate::*;

endpoints! {
    /// Starts it, unless it has started.
    post prove_run(id) "/runs/{id}/proof", json NewProof => ACCEPTED, json Proof;
    /// A 404 if none was started.
    get get_run_proof(id) "/runs/{id}/proof" => OK, json Proof;
    /// The same for all of a thread's changes that stand.
    post prove_thread(id) "/threads/{id}/proof", json NewProof => ACCEPTED, json Proof;
    /// `null` if none was started since the thread last changed a file.
    get get_thread_proof(id) "/threads/{id}/proof" => OK, json Option<Proof>;
    /// Adds this command to choir.toml as the first verifier, named `tests`.
    post declare_verifier(id) "/workspaces/{id}/verifiers", json NewVerifier => CREATED, json Verification;

    /// Search history for the change that broke a command or a verifier.
    post start_bisection(id) "/workspaces/{id}/bisections", json NewBisection => CREATED, json Bisection;
    /// The newest 20, newest first.
    get list_bisections(id) "/workspaces/{id}/bisections" => OK, json Page<Bisection>;
    get get_bisection(bisection) "/bisections/{bisection}" => OK, json Bisection;
    /// Answers once it has ended.
    post cancel_bisection(bisection) "/bisections/{bisection}/cancel" => OK, json Bisection;

    /// Give one task to 2 to 4 models or agents at once. Each gets a copy and a thread.
    post start_comparison(id) "/workspaces/{id}/comparisons", json NewComparison => CREATED, json Page<Thread>;
    /// The threads that got the same task as this one, itself among them. Empty if none did.
    get get_comparison(id) "/threads/{id}/comparison" => OK, json Page<Thread>;
}
