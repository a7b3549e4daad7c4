//! The pages before the desktop: signing in, and making a passkey from a one-time link.

mod recovering;

use choir_api::{JoinRequest, LinkInfo, LinkSecret, User, endpoints};
use choir_browser::api::{self, Outcome, Problem, problem};
use choir_browser::tasks::Tasks;
use choir_browser::{go_home, passkeys};
use choir_ui::{Alert, Icon, Logo, Show};
use icondata_lu as icons;
use leptos::prelude::*;

pub use self::recovering::Recover;

#[derive(Clone, Copy)]
struct Attempt {
    /// Also until the page has hydrated, and for good at an origin where passkeys cannot work.
    busy: RwSignal<bool>,
    problem: RwSignal<Option<Problem>>,
    tasks: Tasks,
}

impl Attempt {
    fn new(origin: String) -> Self {
        let attempt =
            Self { busy: RwSignal::new(true), problem: RwSignal::new(None), tasks: Tasks::new() };
        Effect::new(move || match obstacle(&origin) {
            Some(obstacle) => attempt.problem.set(Some(problem(obstacle))),
            None => attempt.busy.set(false),
        });
        attempt
    }

    fn run(self, ceremony: impl Future<Output = Outcome<User>> + 'static) {
        self.busy.set(true);
        self.problem.set(None);
        self.tasks.spawn(async move {
            match ceremony.await {
                Ok(_) => go_home(),
                Err(problem) => {
                    self.problem.set(Some(problem));
                    self.busy.set(false);
                }
            }
        });
    }
}

fn obstacle(origin: &str) -> Option<String> {
    let here = window().location().origin().ok()?;
    if here != origin {
        Some(format!(
            "You are at `{here}`, but passkeys are set up for `{origin}`. Open that address, or start Choir with `--public-url {here}`."
        ))
    } else if !window().is_secure_context() {
        Some("Browsers allow passkeys only on HTTPS or localhost. Put a TLS proxy in front of Choir, or drop `--public-url` and tunnel to it with `ssh -L 9090:localhost:9090`.".into())
    } else {
        None
    }
}

#[component]
fn Card(attempt: Attempt, children: Children) -> impl IntoView {
    view! {
        <main class="entrance">
            <section class="entrance-card">
                <Logo />
                {children()}
                <Alert problem=attempt.problem />
            </section>
        </main>
    }
}

#[component]
pub fn SignIn(origin: String, needs_setup: bool) -> impl IntoView {
    let attempt = Attempt::new(origin);
    let body = if needs_setup {
        view! {
            <h1>"Welcome to Choir"</h1>
            <p>"This server has no account yet. Open the one-time link that it printed when it started."</p>
        }
        .into_any()
    } else {
        view! {
            <h1>"Welcome back"</h1>
            <p>"Your workspaces are as you left them."</p>
            <button class="button primary large" disabled=attempt.busy on:click=move |_| attempt.run(passkeys::sign_in())>
                <Icon icon=icons::LuFingerprint />
                "Sign in with a passkey"
            </button>
            <small><a href="/recover">"Lost your passkey?"</a></small>
        }
        .into_any()
    };
    view! { <Card attempt>{body}</Card> }
}

#[component]
pub fn Join(origin: String) -> impl IntoView {
    let attempt = Attempt::new(origin);
    let (info, name) = (RwSignal::new(None::<LinkInfo>), RwSignal::new("admin".to_owned()));
    let link = || window().location().hash().unwrap_or_default().trim_start_matches('#').to_owned();
    let inspect = move || {
        attempt.tasks.spawn(async move {
            match api::submit(endpoints::inspect_link(), &LinkSecret { link: link() }).await {
                Ok(found) => info.set(Some(found)),
                Err(problem) => attempt.problem.set(Some(problem)),
            }
        });
    };
    Effect::new(move || {
        inspect();
        // A second link pasted over a dead one differs only in its fragment, and loads nothing.
        window_event_listener(leptos::ev::hashchange, |_| drop(window().location().reload()));
    });
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let request = JoinRequest { link: link(), name: Some(name.get_untracked()) };
        attempt.run(async move { passkeys::join(&request).await });
    };
    let form = move |info: LinkInfo| {
        let (greeting, name_field) = match info.user_name {
            Some(user) => (format!("Make a passkey to sign in as {user}."), None),
            None => {
                let field = view! { <label class="field">"Your name" <input required autocomplete="username" bind:value=name /></label> };
                ("Make the first account. It will be this server’s admin.".into(), Some(field))
            }
        };
        view! {
            <p>{greeting}</p>
            <form on:submit=submit>
                {name_field}
                <button class="button primary large" disabled=attempt.busy>
                    <Icon icon=icons::LuFingerprint />
                    "Create a passkey"
                </button>
            </form>
            <small>"There is no password. Your device or password manager keeps the passkey."</small>
        }
    };
    let is_dead = move || info.with(Option::is_none) && attempt.problem.with(Option::is_some);
    view! {
        <Card attempt>
            <h1>"Welcome to Choir"</h1>
            {move || info.get().map(form)}
            <Show when=is_dead>
                <a class="button large" href="/">"Go to sign-in"</a>
            </Show>
        </Card>
    }
}
