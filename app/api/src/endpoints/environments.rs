//! Environments, services, variables, secrets and personal set-up.

use crate::*;

endpoints! {
    /// What is declared, and what is in use. Asking does not start the sandbox.
    get get_environment(id) "/workspaces/{id}/environment" => OK, json Environment;
    /// Start a run that builds and applies what is declared. Once it has succeeded, the services are ready.
    post apply_environment(id) "/workspaces/{id}/environment",
        json ApplyEnvironment => CREATED, json Run;
    /// All of the user's, on the machine that holds this workspace. Newest first.
    get list_built_environments(id) "/workspaces/{id}/environment/roots"
        => OK, json Page<BuiltEnvironment>;
    /// Remove those of them that are not in use.
    post prune_environments(id) "/workspaces/{id}/environment/prune" => NO_CONTENT;
    /// The end of what it has printed since the sandbox started.
    get service_log(id, service) "/workspaces/{id}/services/{service}/log" => OK, json ServiceLog;
    post restart_service(id, service) "/workspaces/{id}/services/{service}/restart" => NO_CONTENT;

    /// The variables and secrets that it gets: those for all workspaces, and then its own.
    get list_workspace_variables(id) "/workspaces/{id}/variables" => OK, json Page<Variable>;
    /// Programs that start from now on get it, in the clear.
    put set_workspace_variable(id, name) "/workspaces/{id}/variables/{name}",
        json NewVariable => NO_CONTENT;
    delete delete_workspace_variable(id, name) "/workspaces/{id}/variables/{name}" => NO_CONTENT;
    /// Programs get a placeholder, which the gate replaces in the headers that they send to those hosts.
    put set_workspace_secret(id, name) "/workspaces/{id}/secrets/{name}",
        json NewSecret => NO_CONTENT;
    delete delete_workspace_secret(id, name) "/workspaces/{id}/secrets/{name}" => NO_CONTENT;
    /// The variables and secrets that are for all of the user's workspaces.
    get list_variables() "/variables" => OK, json Page<Variable>;
    put set_variable(name) "/variables/{name}", json NewVariable => NO_CONTENT;
    delete delete_variable(name) "/variables/{name}" => NO_CONTENT;
    put set_secret(name) "/secrets/{name}", json NewSecret => NO_CONTENT;
    delete delete_secret(name) "/secrets/{name}" => NO_CONTENT;

    get get_personal_setup() "/settings/personal" => OK, json PersonalSetup;
    /// It replaces the whole, and reaches running sandboxes too.
    put set_personal_setup() "/settings/personal", json PersonalSetup => OK, json PersonalSetup;
    get list_agent_sign_ins() "/agent-sign-ins" => OK, json Page<AgentSignIn>;
    /// Give this workspace the sign-in, or take it away. The first to get one is where it comes from.
    put share_sign_in(id) "/workspaces/{id}/agent-sign-ins", json ShareSignIn => NO_CONTENT;
}
