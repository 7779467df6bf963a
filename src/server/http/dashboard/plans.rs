//! The list of plans, and one plan's tasks.

use donegate_rules::error::Result;
use donegate_rules::plan::report::{Report, State, Status, TaskReport};
use maud::{Markup, html};

use super::layout::{self, Page, chip};
use crate::server::Server;
use crate::server::http::Call;
use crate::server::notices::run_path;

const MOST_LISTED: usize = 100;

pub fn list(server: &Server, _: &Call) -> Result<Page> {
    let plans = server.plans.reports();
    let content = html! {
        h1 { "Plans" }
        div #plans .stack data-live {
            @if plans.is_empty() { p.card.soft { "None yet. " code { "donegate plan run" } " starts one." } } @else {
                ul.card.list {
                    @for plan in plans.iter().take(MOST_LISTED) {
                        li.stack {
                            a.whole.clamp href={ "/dashboard/plans/" (plan.topic_id) } { (plan.name()) }
                            (standing(plan))
                        }
                    }
                }
            }
        }
    };
    Ok(Page { title: "Plans".into(), content })
}

pub fn draw(server: &Server, call: &Call) -> Result<Page> {
    let plan = server.plans.report(&call.parameter)?;
    let content = html! {
        h1 { (plan.name()) }
        div #plan .stack data-live {
            div.card.stack {
                (standing(&plan))
                @if let Some(reason) = &plan.reason { p { (layout::sentence(reason)) } }
                p.soft { "Tasks land on " code { (plan.branch) } "." }
            }
            @if !plan.unbuilt.is_empty() {
                h2 { "Left unbuilt" }
                ul.card.list {
                    @for path in &plan.unbuilt { li { (layout::path(path)) } }
                    li { a href=(run_path(&plan.topic_id)) { "Read them, or ratify their deferral" } }
                }
            }
            h2 { "Tasks" }
            ul.card.list { @for task in &plan.tasks { li.stack { (row(task)) } } }
        }
    };
    Ok(Page { title: plan.name(), content })
}

fn standing(plan: &Report) -> Markup {
    let tone = match plan.status {
        Status::Running => "info",
        Status::Completed => "good",
        Status::Incomplete | Status::Interrupted => "bad",
    };
    html! {
        p.soft { (plan.repository.file_name().unwrap_or_default().display()) " · started " (layout::clock(plan.started_at)) }
        p.row { (chip(tone, plan.status)) " " span { (plan.tally()) } }
    }
}

fn row(task: &TaskReport) -> Markup {
    let tone = match task.state {
        State::Landed | State::Ticked | State::Cleared => "good",
        State::Running => "info",
        State::Quarantined => "bad",
        State::Skipped | State::Interrupted => "warn",
        State::Pending => "plain",
    };
    html! {
        p.row.spread { span { b { (task.id) } " " (task.title) } (chip(tone, task.state)) }
        @match &task.run_id {
            Some(run) => p.soft { a href=(run_path(run)) { code { (task.detail()) } } },
            None if task.state == State::Pending || task.state.is_done() => {}
            None => p.soft { (task.detail()) },
        }
        @if !task.output().is_empty() { pre tabindex="0" { (task.output()) } }
        @for (label, value) in task.pointers() { p.soft { (label) ": " code { (value) } } }
    }
}
