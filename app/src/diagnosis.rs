//! What a preview shows in place of its app. It needs no other file.

use choir_api::{Diagnosis, Hop};
use choir_ui::Prose;
use leptos::prelude::*;

const HOPS: [(Hop, &str); 4] =
    [(Hop::SignIn, "Sign-in"), (Hop::Sandbox, "Sandbox"), (Hop::Port, "Port"), (Hop::App, "App")];

#[component]
pub fn DiagnosisPage(diagnosis: Diagnosis, request: String, is_cookieless: bool) -> impl IntoView {
    let Diagnosis { hop, title, advice, output } = diagnosis;
    let failed = HOPS.iter().position(|(one, _)| *one == hop).unwrap_or(0);
    let step = |(place, (_, name)): (usize, (Hop, &'static str))| {
        let (class, state) = match place.cmp(&failed) {
            std::cmp::Ordering::Less => ("passed", "Working"),
            std::cmp::Ordering::Equal => ("failed", "Failed"),
            std::cmp::Ordering::Greater => ("", "Not reached"),
        };
        view! { <li class=class><strong>{name}</strong> <small>{state}</small></li> }
    };
    view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <title>"Preview – Choir"</title>
                <link rel="icon" href="data:," />
                <style inner_html=include_str!("../../style/diagnosis.css")></style>
                {is_cookieless.then(|| view! { <script src="/.choir/kit/cookieless.js"></script> })}
            </head>
            <body>
                <main>
                    <h1>{title}</h1>
                    <p><Prose text=advice /></p>
                    <ol aria-label="The way to the app">{HOPS.into_iter().enumerate().map(step).collect_view()}</ol>
                    <div><a href="">"Try again"</a> <small>{format!("Request {request}")}</small></div>
                    {(!output.is_empty()).then(|| view! { <h2>"Last output"</h2> <pre>{output}</pre> })}
                </main>
            </body>
        </html>
    }
}
