//! Lists of plans.

use donegate_rules::error::Result;
use donegate_rules::plan::report::{Report, Status};
use maud::{Markup, html};

use super::layout::{self, Page, chip};
use super::places::Places;
use crate::server::Server;
use crate::server::http::Call;

pub fn path(topic: &str) -> String {
    format!("/dashboard/plans/{topic}")
}

pub fn list(server: &Server, call: &Call) -> Result<Page> {
    let plans = server.plans.reports();
    let places = Places::of(plans.iter().map(|plan| &plan.repository));
    let (shown, pages) = layout::paged(&plans, call);
    let content = html! {
        h1 { "Plans" }
        div #plans .stack {
            @if plans.is_empty() { p.card.soft { "None yet. " code { "donegate plan run" } " starts one." } }
            (rows(&Vec::from_iter(shown), &places))
            (pages)
        }
    };
    Ok(Page { title: "Plans".into(), content })
}

pub fn rows(plans: &[&Report], places: &Places) -> Markup {
    html! {
        ul.card.list {
            @for plan in plans {
                li.stack data-key=(plan.topic_id) {
                    a.whole.clamp href=(path(&plan.topic_id)) { "Plan " bdi { (plan.name()) } }
                    p.soft {
                        (layout::folders(&places.name(&plan.repository)))
                        @if plan.ended_at.is_some() { " · ended " } @else { " · started " }
                        (layout::clock(plan.ended_at.unwrap_or(plan.started_at)))
                    }
                    p.row { (chips(plan)) }
                }
            }
        }
    }
}

pub fn chips(plan: &Report) -> Markup {
    let tone = match plan.status {
        Status::Running => "info",
        Status::Completed => "good",
        Status::Incomplete | Status::Interrupted => "bad",
    };
    html! {
        (chip(tone, plan.status)) " " span.soft { (plan.tally()) }
    }
}
