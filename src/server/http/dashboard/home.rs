//! The first page: what needs a decision, then what is going on, then what has ended.

use std::collections::HashMap;

use donegate_rules::error::Result;
use donegate_rules::plan::report::{Report, Status};
use donegate_rules::unfinished;
use donegate_rules::verdict::wording::count;
use jiff::Timestamp;
use maud::{Markup, html};

use super::layout::{self, Page, chip};
use super::places::Places;
use super::{plans, runs};
use crate::api::{AttentionItem, ChannelStatus, RunSummary};
use crate::server::Server;
use crate::server::http::Call;
use crate::server::notices::{Notice, run_path};

const RECENT: usize = 5;
const PATHS_SHOWN: usize = 4;

/// What an attention item is about.
#[derive(Clone, Copy)]
enum Subject<'a> {
    Run(&'a RunSummary),
    Plan(&'a Report),
}

pub fn draw(server: &Server, _: &Call) -> Result<Page> {
    let (all, mut all_plans) = (runs::outside_plans(server)?, server.plans.reports());
    let (items, channels) = (server.runs.attention()?, server.outbox.channels()?.channels);
    let places = Places::of(all.iter().map(|run| &run.work_tree).chain(all_plans.iter().map(|plan| &plan.repository)));
    let (mut live, ended): (Vec<_>, Vec<_>) = all.iter().partition(|run| run.ended_at.is_none());
    live.sort_by_key(|run| !runs::is_held(run));
    all_plans.sort_by_key(|plan| std::cmp::Reverse(plan.ended_at));
    let (running, over): (Vec<_>, Vec<_>) = all_plans.iter().partition(|plan| plan.status == Status::Running);
    let by_id: HashMap<_, _> = all.iter().map(|run| (&run.run_id, Subject::Run(run))).collect();
    let by_topic: HashMap<_, _> = all_plans.iter().map(|plan| (&plan.topic_id, Subject::Plan(plan))).collect();
    let subject = |item: &AttentionItem| by_id.get(item.run_id.as_ref()?).copied();
    let subject = |item| subject(item).or_else(|| by_topic.get(item.topic_id.as_ref()?).copied());
    let held = live.iter().filter(|run| runs::is_held(run)).count();
    let holding = format!("{} being held", if held == 1 { "1 run is".into() } else { format!("{held} runs are") });
    let title = match items.len() {
        0 if held > 0 => holding.clone(),
        0 => "Nothing needs a decision".to_owned(),
        1 => "1 thing needs a decision".to_owned(),
        many => format!("{many} things need a decision"),
    };
    let content = html! {
        div #headline .stack aria-live="polite" {
            h1 { (title) }
            @if held > 0 {
                p.soft { @if !items.is_empty() { a href="#live" { (holding) } ". " } "You can defer what holds a run, or leave it to the agent." }
            }
            @if !server.operator.pin_status()?.set {
                p.card.warn { "Decisions need a PIN. Run " code { "donegate pin set" } " while no run is live." }
            }
            @for channel in &channels { (trouble(channel)) }
        }
        div.columns {
            div.column {
                @if !items.is_empty() {
                    form #acknowledge .stack.ticks method="post" action="/dashboard/acknowledge" data-in-place {
                        div #items .stack { @for item in items.iter().rev() { (card(item, subject(item), &places)) } }
                        (layout::confirm_ticks("ack", "Acknowledge"))
                    }
                }
                section #live .stack {
                    h2 { "Running now" }
                    (plans::rows(&running, &places))
                    @if running.is_empty() || !live.is_empty() {
                        (runs::list(&live, &places, html! { "Nothing. " code { "donegate run -- COMMAND" } " starts a run." }))
                    }
                }
            }
            section #recent .stack {
                h2 { "Recently ended" }
                (plans::rows(&over[..over.len().min(RECENT)], &places))
                @if over.is_empty() || !ended.is_empty() {
                    (runs::list(&ended[..ended.len().min(RECENT)], &places, html! { "Nothing yet." }))
                }
                @if ended.len() > RECENT { a href="/dashboard/runs" { "All " (all.len()) " runs" } }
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

fn card(item: &AttentionItem, subject: Option<Subject>, places: &Places) -> Markup {
    let Notice { title, body, .. } = Notice::of(item);
    let tone = if item.artifacts.is_empty() { "warn" } else { "bad" };
    let is_about_its_end = ["breaker", "run-end", "plan"].contains(&item.kind.as_str());
    let about = match subject.filter(|_| is_about_its_end) {
        Some(Subject::Run(run)) => format!("run {}", run.topic_id),
        Some(Subject::Plan(plan)) => format!("plan {}", plan.name()),
        None => title.clone(),
    };
    let age = layout::ago(item.raised_at, Timestamp::now());
    html! {
        article.card.stack.(tone) data-key=(item.id) {
            @match subject.filter(|_| is_about_its_end) {
                Some(Subject::Run(run)) => {
                    p.row { (runs::chips(run)) }
                    h2.clamp { (runs::name(run)) }
                    p.soft { (layout::folders(&places.name(&run.work_tree))) " · " (age) }
                }
                Some(Subject::Plan(plan)) => {
                    p.row { (plans::chips(plan)) }
                    h2.clamp { "Plan " bdi { (plan.name()) } }
                    p.soft { (layout::folders(&places.name(&plan.repository))) " · " (age) }
                }
                None => {
                    p.row.spread { (chip(tone, item.kind.replace('-', " "))) span.soft { (age) } }
                    h2 dir="auto" { (title) }
                }
            }
            @if !item.artifacts.is_empty() {
                ul {
                    @for path in item.artifacts.iter().take(PATHS_SHOWN) {
                        li {
                            (layout::path(path))
                            @if item.deleted.contains(path) { " " (chip("bad", "deleted")) }
                            @if let Some(first) = item.items.iter().find(|it| it.path == *path) { p.soft.clamp { (layout::with_code(&unfinished::item(first))) } }
                        }
                    }
                    @if item.artifacts.len() > PATHS_SHOWN { li.soft { "and " (item.artifacts.len() - PATHS_SHOWN) " more" } }
                }
            }
            (details(&body))
            div.row.spread {
                label.row { (layout::tick_box("item", &item.id)) "Acknowledge" span.offstage { ": " (about) } }
                @match (subject, &item.run_id) {
                    (Some(Subject::Plan(plan)), _) => a.button href=(plans::path(&plan.topic_id)) { "Review" },
                    (_, Some(id)) => a.button href=(run_path(id)) { "Review" },
                    _ => {}
                }
            }
        }
    }
}

/// An item's own words, and then its quotes.
fn details(body: &str) -> Markup {
    let (quoted, ours): (Vec<_>, Vec<_>) = body.lines().partition(|line| line.starts_with('>'));
    let quoted: Vec<_> = quoted.iter().map(|line| line[1..].trim_start()).collect();
    html! {
        @if !ours.is_empty() { p.soft.prose { (layout::with_code(&ours.join("\n"))) } }
        @if !quoted.is_empty() { blockquote.prose.clamp { (quoted.join("\n")) } }
    }
}
