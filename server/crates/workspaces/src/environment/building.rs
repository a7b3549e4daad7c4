//! Builds a root file system, in a sandbox that sees nothing of the workspace and obeys its allowlist.

use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use choir_api::{Declaration, Resource, WsPath, headline, limits};
use choir_base::{Tail, new_id};
use choir_daemon_rpc::{
    BuiltRoot, ExecEvent, ExecSpec, OWN_PROGRAM, REGISTRY_PASSWORD, REGISTRY_USERNAME, Sandbox,
    SandboxError, Variables, calls,
};
use choir_environments::{Recipe, RootLease};
use choir_gate::Target;
use choir_sandbox::{BUILDER_HOME, BUILT_ROOT, Role};
use tokio::sync::mpsc::Sender;

use super::Environment;
use crate::egress::{Purpose, SandboxEgress};
use crate::removing::remove_folder;
use crate::{Execution, Result, WorkspaceError};

const ROOTS_A_USER: usize = 50;
const FACTS_BYTES: usize = 128 * 1024;
/// How the lines begin that say why a step failed: ours and the gate's, apt's, apk's and dnf's.
const CAUSES: [&str; 4] = ["choir: ", "E: ", "ERROR: ", "Error: "];

pub enum BuildEvent {
    StepStarted(String),
    Output(Bytes),
    /// With its exit code.
    StepEnded(i32),
}

struct Step {
    title: String,
    name: &'static str,
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
}

/// Dropping it, as a cancelled run does, ends the builder and removes what is unfinished.
struct Builder {
    sandbox: Option<Arc<Sandbox>>,
    folder: PathBuf,
}

impl Drop for Builder {
    fn drop(&mut self) {
        self.sandbox.take().inspect(|sandbox| sandbox.stop());
        tokio::spawn(remove_folder(std::mem::take(&mut self.folder)));
    }
}

impl Environment {
    /// `None` if it declares no root. One that is built already is used, unless `anew`.
    pub async fn build(
        &self,
        declared: &Declaration,
        anew: bool,
        events: Sender<BuildEvent>,
    ) -> Result<Option<RootLease>> {
        let Some(recipe) = Recipe::of(declared) else { return Ok(None) };
        self.context.require_roots()?;
        let (services, owner) = (&self.context.services, &self.context.owner);
        let cached = || {
            let own = self.in_effect().root.filter(|root| root.recipe == recipe);
            own.or_else(|| services.roots.find(owner, &recipe)).filter(|_| !anew)
        };
        if let Some(root) = cached() {
            return Ok(Some(root));
        }
        let _turn = services.roots.turn_to_build(owner).await;
        if let Some(root) = cached() {
            return Ok(Some(root));
        } else if services.roots.list(owner, &[]).len() >= ROOTS_A_USER {
            return Err(WorkspaceError::TooMany(ROOTS_A_USER, "built environments"));
        }
        let seed = services.roots.seed(owner, &recipe).filter(|_| !anew);
        let steps = self.steps(&recipe, seed.as_ref()).await?;
        let mut builder = Builder { sandbox: None, folder: services.roots.unfinished_folder() };
        let role = Role::Builder {
            folder: builder.folder.clone(),
            seed: seed.as_ref().map(|seed| seed.folder.join(BUILT_ROOT)),
        };
        let sandbox = Arc::new(choir_sandbox::start(&*self.context.provider, role).await?);
        builder.sandbox = Some(sandbox.clone());
        let policy = Arc::new(
            SandboxEgress::new(self.egress.clone(), &sandbox).for_purpose(Purpose::Builder),
        );
        sandbox
            .call(calls::SetEnvironment(Variables {
                ours: policy.variables(None),
                ..Variables::default()
            }))
            .await?;
        let work = async {
            let count = steps.len();
            for (place, step) in steps.into_iter().enumerate() {
                let _ = events
                    .send(BuildEvent::StepStarted(format!(
                        "{} of {count}: {}",
                        place + 1,
                        step.title
                    )))
                    .await;
                self.run_step(&sandbox, step, &events).await?;
            }
            self.finish(&sandbox).await
        };
        let built = tokio::select! {
            built = work => built?,
            () = policy.serve() => return Err(SandboxError::Lost.into()),
        };
        sandbox.stop();
        remove_folder(builder.folder.join(BUILDER_HOME)).await;
        let adopted = services.roots.adopt(&builder.folder, owner.clone(), recipe, built);
        Ok(Some(adopted.map_err(|error| SandboxError::Fault(error.into()))?))
    }

    async fn steps(&self, recipe: &Recipe, seed: Option<&RootLease>) -> Result<Vec<Step>> {
        let step = |title: &str, name, arguments| Step {
            title: title.into(),
            name,
            arguments,
            variables: Vec::new(),
        };
        let mut steps = vec![match (seed, &recipe.image) {
            (Some(_), _) => step("Start from an earlier build", "copy", Vec::new()),
            (None, Some(image)) => Step {
                variables: self.login_for(image).await?,
                ..step(&format!("Pull {image}"), "pull", vec![image.clone()])
            },
            (None, None) => step("Fetch Debian’s base system", "debian", Vec::new()),
        }];
        let lacking = recipe
            .packages
            .iter()
            .filter(|name| seed.is_none_or(|seed| !seed.recipe.packages.contains(*name)));
        let lacking: Vec<String> = lacking.cloned().collect();
        if !lacking.is_empty() {
            steps.push(step(&format!("Install {}", lacking.join(", ")), "install", lacking));
        }
        Ok(steps)
    }

    /// Only for a registry that the secret is for. Any other would refuse even a public image.
    async fn login_for(&self, image: &str) -> Result<Vec<(String, String)>> {
        let (personal, owner, family) =
            (&self.context.services.personal, &self.context.owner, self.context.family());
        let named = image
            .split_once('/')
            .map(|(first, _)| first)
            .filter(|first| first.contains(['.', ':']) && *first != "docker.io");
        let registry = named.unwrap_or("index.docker.io");
        let (host, port) = registry
            .split_once(':')
            .map_or((registry, Some(443)), |(host, port)| (host, port.parse().ok()));
        let target = port.and_then(|port| Target::new(host, port));
        let is_its = |secret: &choir_gate::Secret| {
            secret.name == REGISTRY_PASSWORD && target.as_ref().is_some_and(|it| secret.is_for(it))
        };
        if !personal.secrets(owner, family).await?.iter().any(is_its) {
            return Ok(Vec::new());
        }
        let all = personal.visible(owner, family).await?.into_iter();
        Ok(all
            .filter(|one| [REGISTRY_USERNAME, REGISTRY_PASSWORD].contains(&&*one.name))
            .map(|one| (one.name, one.value))
            .collect())
    }

    fn spec(&self, Step { name, arguments, variables, .. }: Step, merge_output: bool) -> ExecSpec {
        let words =
            ["internal", "rootfs", "--", name, &self.context.most(Resource::Disk).to_string()]
                .map(String::from);
        ExecSpec {
            program: OWN_PROGRAM.into(),
            args: words.into_iter().chain(arguments).collect(),
            cwd: WsPath::root(),
            variables,
            timeout_ms: limits::EXEC_MAX_TIMEOUT_MS,
            merge_output,
            takes_input: false,
            job: new_id(),
            by_agent: false,
        }
    }

    async fn run_step(
        &self,
        sandbox: &Sandbox,
        step: Step,
        events: &Sender<BuildEvent>,
    ) -> Result<()> {
        let (title, spec) = (headline(&step.title), self.spec(step, true));
        let (job, mut said) = (spec.job.clone(), Tail::<4096>::default());
        let mut execution = Execution::start(sandbox, spec).await?;
        let (code, timed_out) = loop {
            match execution.next().await? {
                ExecEvent::Stdout(chunk) | ExecEvent::Stderr(chunk) => {
                    said.push(&chunk);
                    let _ = events.send(BuildEvent::Output(chunk)).await;
                }
                ExecEvent::Exit { code, timed_out } => break (code, timed_out),
            }
        };
        // Nothing that a package started may still write when the root is finished.
        sandbox.call(calls::EndJob(job)).await?;
        let _ = events.send(BuildEvent::StepEnded(code)).await;
        match code {
            0 => Ok(()),
            _ if timed_out => {
                Err(WorkspaceError::BuildFailed(format!("“{title}” took over an hour.")))
            }
            _ => Err(WorkspaceError::BuildFailed(
                cause_in(&said.text())
                    .unwrap_or(format!("“{title}” exited with status {code}. See its log.")),
            )),
        }
    }

    async fn finish(&self, sandbox: &Sandbox) -> Result<BuiltRoot> {
        let step = Step {
            title: String::new(),
            name: "finish",
            arguments: Vec::new(),
            variables: Vec::new(),
        };
        let reply = Execution::start(sandbox, self.spec(step, false)).await?.reply().await?;
        let facts =
            Some(&reply.stdout).filter(|facts| facts.len() <= FACTS_BYTES && reply.exit_code == 0);
        facts.and_then(|facts| serde_json::from_str(facts).ok()).ok_or_else(|| {
            WorkspaceError::BuildFailed(
                cause_in(&reply.stderr)
                    .unwrap_or("The image sets over 128 KiB of variables.".into()),
            )
        })
    }
}

/// The last of them, since the gate's own word comes at the end. The limit on CPU is never a cause.
fn cause_in(output: &str) -> Option<String> {
    let lines = output.lines().filter(|line| !line.contains("sandbox_cpu_percent"));
    let causes = lines.filter_map(|line| CAUSES.iter().find_map(|start| line.strip_prefix(start)));
    let last: Vec<String> = causes
        .rev()
        .take(3)
        .map(|line| line.trim().trim_end_matches('.').chars().take(500).chain(['.']).collect())
        .collect();
    Some(last.join(" ")).filter(|all| !all.is_empty())
}
