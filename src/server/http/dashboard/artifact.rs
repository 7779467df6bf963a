//! One artifact: why it is in its state, and its last content.

use donegate_rules::error::{Error, Result};
use donegate_rules::verdict::State;
use donegate_rules::verdict::wording::inline;
use maud::{Markup, html};

use super::layout::{self, Page, chip};
use super::markdown;
use crate::api::{ArtifactView, PathQuery};
use crate::server::Server;
use crate::server::http::Call;
use crate::server::runs::Look;
use crate::system::files;

pub fn draw(server: &Server, call: &Call) -> Result<Page> {
    let (id, PathQuery { path }) = (server.runs.resolve(&call.parameter)?, call.query()?);
    let artifact = server.runs.detail(&id, Look::AsItIs)?.artifacts.into_iter().find(|it| it.path == path);
    let artifact = artifact.ok_or_else(|| Error::not_found(format!("this run did not make {path}")))?;
    let content = server.runs.with_run(&id, Look::AsItIs, |open| open.content(&path))?;
    let is_markdown = [".md", ".markdown", ".mdx"].iter().any(|ending| path.to_lowercase().ends_with(ending));
    let body = html! {
        p { (layout::path(&path)) }
        p.row { (chips(&artifact)) }
        ul.soft { @for line in &artifact.evidence { li { (line) } } }
        h2 { @if artifact.content_is_older { "An earlier draft" } @else if artifact.deleted { "Last content" } @else { "Content" } }
        @if artifact.content_is_older { p.soft { "The file has since grown past 1 MiB, or been emptied." } }
        @match content.map(|content| files::decode(&content)) {
            Some(text) if is_markdown => (markdown::document(&text)),
            // A parser drops the line break that follows the tag.
            Some(text) => pre { "\n" (text) },
            None => p.soft { "None was kept: it is over 1 MiB, or may hold secrets." },
        }
    };
    Ok(Page::answer(inline(path.rsplit('/').next().unwrap_or_default()).into_owned(), body))
}

pub fn chips(artifact: &ArtifactView) -> Markup {
    let tone = match artifact.state {
        State::Unbuilt | State::AwaitingMerge => "warn",
        State::Landed | State::Verified => "good",
        State::Ratified => "info",
        State::Declared | State::Advisory => "plain",
    };
    html! {
        (chip(tone, artifact.state)) " "
        @if artifact.deleted { (chip("bad", "deleted")) " " }
        @if artifact.unreviewed { (chip("plain", "no judge or review")) " " }
        span.soft { (artifact.class) }
    }
}
