//! The frame of every page, and the small parts that pages share.

use donegate_rules::verdict::wording::inline;
use jiff::{SignedDuration, Timestamp};
use maud::{DOCTYPE, Markup, html};

use crate::server::http::Call;
use crate::system::net;

const PAGE_LENGTH: usize = 50;
/// The sections of the header: a name and a path.
const SECTIONS: [(&str, &str); 3] = [("Decisions", "/"), ("Runs", "/dashboard/runs"), ("Plans", "/dashboard/plans")];

/// A page's own part. The script keeps it current, and knows a row again by its `id` or `data-key`.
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
                    }
                    p #offline role="status" {}
                    main { (self.content) }
                    @if surroundings.is_some() {
                        footer { form method="post" action="/dashboard/sign-out" { button.quiet { "Sign out" } } }
                        template #unreachable { div.card.stack { h1 { "The server is out of reach" } p { "Try again once it is back." } } }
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
        nav {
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

/// A path, with the file's name standing out. Its parts keep their order in whatever script they are written.
pub fn path(path: &str) -> Markup {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    html! { code dir="ltr" { (folders(folder)) wbr; b { bdi dir="ltr" { (inline(name)) } } } }
}

pub fn folders(path: &str) -> Markup {
    html! {
        @if path.is_ascii() { (inline(path)) } @else {
            @for (number, part) in path.split('/').enumerate() { @if number > 0 { "/" } bdi dir="ltr" { (inline(part)) } }
        }
    }
}

/// A box that is sent as `name` when it is ticked. A browser restores ticks by position, so it is told not to.
pub fn tick_box(name: &str, value: &str) -> Markup {
    let value = net::escape(value);
    html! { input type="checkbox" name=(name) value=(value) data-key=(value) autocomplete="off"; }
}

/// The end of a form of ticks, which shows once something is ticked.
pub fn confirm_ticks(form: &str, verb: &str) -> Markup {
    html! { div.confirm.card { (confirmation(form, html! { (verb) span data-ticked data-scripts {} }, "")) } }
}

/// Shows the characters that would reverse or reorder the text after them, wherever on a page they are.
pub fn without_overrides(page: String) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if page.is_ascii() || !page.contains(reorders) {
        return page;
    }
    page.chars().map(|c| if reorders(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// One page of a long list, and the links to its neighbours, which keep the rest of the query.
pub fn paged<'a, T>(all: &'a [T], call: &Call) -> (&'a [T], Markup) {
    let (pages, rest): (Vec<_>, Vec<_>) = call.query.split('&').partition(|pair| pair.starts_with("page="));
    let page: usize = pages.last().and_then(|pair| pair["page=".len()..].parse().ok()).unwrap_or(0);
    let rest: String =
        rest.iter().filter(|pair| !pair.is_empty() && !pair.starts_with("since=")).flat_map(|it| [it, "&"]).collect();
    let page = page.min(all.len().saturating_sub(1) / PAGE_LENGTH);
    let (first, end) = (page * PAGE_LENGTH, all.len().min((page + 1) * PAGE_LENGTH));
    let links = html! {
        @if all.len() > PAGE_LENGTH {
            p.row.spread #pages {
                span { @if page > 0 { a href={ "?" (rest) "page=" (page - 1) } { "Newer" } } }
                span.soft { (first + 1) " to " (end) " of " (all.len()) }
                span { @if end < all.len() { a href={ "?" (rest) "page=" (page + 1) } rel="next" { "Older" } } }
            }
        }
    };
    (&all[first..end], links)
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
        p.problem role="alert" data-scripts { (problem) }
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

/// What a failed command printed.
pub fn output(text: &str) -> Markup {
    html! { pre.output tabindex="0" { span { (text.trim_matches('\n')) } } }
}

/// A line in which backticks set off code.
pub fn with_code(line: &str) -> Markup {
    if line.matches('`').count() % 2 == 1 {
        return html! { (line) };
    }
    html! { @for (number, part) in line.split('`').enumerate() { @if number % 2 == 1 { code { (part) } } @else { (part) } } }
}
