//! The frame of every page, and the small parts that pages share.

use donegate_rules::verdict::wording::inline;
use jiff::{SignedDuration, Timestamp};
use maud::{DOCTYPE, Markup, html};

/// The sections of the header: a name and a path.
const SECTIONS: [(&str, &str); 3] = [("Decisions", "/"), ("Runs", "/dashboard/runs"), ("Plans", "/dashboard/plans")];

/// A page's own part. The script keeps each element that has an `id` and `data-live` current.
pub struct Page {
    pub title: String,
    pub content: Markup,
}

/// What the frame shows to somebody who has signed in.
pub struct Surroundings<'a> {
    pub path: &'a str,
    pub open_items: usize,
    /// The change counter that the page was drawn at, if it is to be kept current.
    pub version: Option<u64>,
}

impl Page {
    /// A page that the script shows in a dialog, over the one that asked for it.
    pub fn answer(title: String, body: Markup) -> Self {
        let content = html! { div #answer .card.stack { h1 { (title) } (body) } };
        Self { title, content }
    }

    pub fn framed(&self, surroundings: Option<&Surroundings>) -> Markup {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · donegate" }
                    link rel="icon" href="/dashboard/icon.svg";
                    link rel="stylesheet" href="/dashboard/style.css";
                    script defer src="/dashboard/script.js" {}
                }
                body data-version=[surroundings.and_then(|it| it.version)] {
                    header {
                        div {
                            span.brand { img src="/dashboard/icon.svg" alt="" width="24" height="24"; span { "donegate" } }
                            @if let Some(surroundings) = surroundings { (navigation(surroundings)) }
                        }
                        p #offline role="status" {}
                    }
                    main { (self.content) }
                    @if surroundings.is_some() {
                        footer { form method="post" action="/dashboard/sign-out" { button.quiet { "Sign out" } } }
                        dialog { div tabindex="-1" autofocus {} form method="dialog" { button { "Close" } } }
                    }
                }
            }
        }
    }
}

fn navigation(surroundings: &Surroundings) -> Markup {
    let current = SECTIONS.iter().rfind(|(_, path)| surroundings.path.starts_with(path));
    html! {
        nav #sections data-live {
            @for section @ (name, path) in &SECTIONS {
                a href=(path) aria-current=[(current == Some(section)).then_some("true")] {
                    (name)
                    @if *path == "/" && surroundings.open_items > 0 { " " span.count { (surroundings.open_items) } }
                }
            }
        }
    }
}

/// `tone` is a class of the style sheet: `bad`, `warn`, `good`, `info` or `plain`.
pub fn chip(tone: &str, text: impl ToString) -> Markup {
    html! { span.chip.(tone) { (text.to_string()) } }
}

/// A path, with the file's name standing out.
pub fn path(path: &str) -> Markup {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    html! { code { (inline(folder)) wbr; b { (inline(name)) } } }
}

/// A moment, which the script puts in the reader's time zone.
pub fn clock(at: Timestamp) -> Markup {
    html! { time data-clock datetime=(format!("{at:.0}")) { (at.strftime("%b %-d, %H:%M UTC").to_string()) } }
}

pub fn span(length: SignedDuration) -> String {
    match (length.as_hours(), length.as_mins().max(0)) {
        (48.., _) => format!("{} days", length.as_hours() / 24),
        (hours @ 1.., minutes) => format!("{hours}h {}m", minutes % 60),
        (_, minutes) => format!("{minutes} min"),
    }
}

pub fn ago(at: Timestamp, now: Timestamp) -> String {
    let age = now.duration_since(at);
    if age.as_mins() < 1 { "just now".to_owned() } else { format!("{} ago", span(age)) }
}

/// The PIN field and the button that end a form.
pub fn confirmation(form: &str, button: Markup, problem: &str) -> Markup {
    html! {
        p.problem role="alert" { (problem) }
        label for={ (form) "-pin" } { "PIN" }
        input id={ (form) "-pin" } type="password" name="pin" autocomplete="current-password" required;
        button { (button) }
    }
}

pub fn sentence(text: impl ToString) -> String {
    let text = text.to_string();
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    format!("{}{rest}.", first.to_uppercase())
}
