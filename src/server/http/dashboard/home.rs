//! The first page: what needs a decision, then what is going on.

use donegate_rules::error::Result;
use donegate_rules::verdict::wording::count;
use jiff::Timestamp;
use maud::{Markup, html};

use super::layout::{self, Page, chip};
use super::runs;
use crate::api::{AttentionItem, ChannelStatus, RunSummary};
use crate::server::Server;
use crate::server::http::Call;
use crate::server::notices::Notice;
use crate::server::notices::run_path;
use crate::system::net;

const RECENT_RUNS: usize = 5;
const PATHS_SHOWN: usize = 4;

pub fn draw(server: &Server, _: &Call) -> Result<Page> {
    let (items, channels, now) = (server.attention.open()?, server.outbox.channels()?.channels, Timestamp::now());
    let all = server.runs.all_as_stored()?;
    let (mut live, ended): (Vec<_>, Vec<_>) = all.iter().partition(|run| run.ended_at.is_none());
    live.sort_by_key(|run| !runs::is_held(run));
    let held = live.iter().filter(|run| runs::is_held(run)).count();
    let run_of = |item: &AttentionItem| all.iter().find(|run| Some(&run.run_id) == item.run_id.as_ref());
    let title = match items.len() {
        0 => "Nothing needs a decision".to_owned(),
        1 => "1 thing needs a decision".to_owned(),
        many => format!("{many} things need a decision"),
    };
    let content = html! {
        div #headline .stack data-live aria-live="polite" {
            h1 { (title) }
            @if held > 0 { p.soft { "The gate is holding " a href="#live" { (count(held, "live run")) } "." } }
            @if !server.operator.pin_status()?.set {
                p.card.warn { "Decisions need a PIN. Run " code { "donegate pin set" } " while no run is live." }
            }
            @for channel in &channels { (trouble(channel)) }
        }
        div.columns {
            div.column {
                form #acknowledge .stack method="post" action="/dashboard/acknowledge"
                    data-in-place data-toggled hidden[items.is_empty()] {
                    div #items .stack data-live { @for item in items.iter().rev() { (card(item, run_of(item), now)) } }
                    div.confirm.card { (layout::confirmation("ack", html! { "Confirm" span data-ticked {} }, "")) }
                }
                section #live .stack data-live {
                    h2 { "Live runs" }
                    (runs::list(&live, html! { "None. " code { "donegate run -- COMMAND" } " starts one." }, now))
                }
            }
            section #recent .stack data-live {
                h2 { "Recently ended" }
                (runs::list(&ended[..ended.len().min(RECENT_RUNS)], html! { "None yet." }, now))
            }
        }
    };
    Ok(Page { title, content })
}

fn trouble(ChannelStatus { channel, pending, problem, .. }: &ChannelStatus) -> Markup {
    html! {
        @if let Some(problem) = problem {
            p.card.warn {
                b { (layout::sentence(format_args!("{channel} is failing, with {} waiting", count(*pending, "notice")))) }
                " " (problem)
            }
        }
    }
}

fn card(item: &AttentionItem, run: Option<&RunSummary>, now: Timestamp) -> Markup {
    let Notice { title, body, .. } = Notice::of(item);
    let tone = if item.artifacts.is_empty() { "warn" } else { "bad" };
    html! {
        article.card.stack.(tone) {
            p.row.spread {
                (chip(tone, item.kind.replace('-', " ")))
                span.soft { (layout::ago(item.raised_at, now)) }
            }
            @if let Some(run) = run {
                h2.clamp { (runs::name(run)) }
                // The whole path would take two lines of a phone.
                p { (title.replacen(&*run.work_tree.to_string_lossy(), &runs::project(run), 1)) }
            } @else {
                h2 { (title) }
            }
            @if !body.is_empty() { p.soft.prose { (body) } }
            @if !item.artifacts.is_empty() {
                ul {
                    @for path in item.artifacts.iter().take(PATHS_SHOWN) {
                        li { (layout::path(path)) @if item.deleted.contains(path) { " " (chip("bad", "deleted")) } }
                    }
                    @if item.artifacts.len() > PATHS_SHOWN { li.soft { "and " (item.artifacts.len() - PATHS_SHOWN) " more" } }
                }
            }
            div.row.spread {
                label.row {
                    input type="checkbox" name="item" value=(net::escape(&item.id));
                    "Acknowledge" span.offstage { ": " (title) }
                }
                @if let Some(run) = run { a.button href=(run_path(&run.run_id)) { "Review" } }
            }
        }
    }
}
