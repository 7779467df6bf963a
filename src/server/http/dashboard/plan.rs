//! One plan: what to do next, then its tasks, those that need a look first.

use donegate_rules::error::Result;
use donegate_rules::plan::report::{Report, State, Status, TaskReport};
use jiff::Timestamp;
use maud::{Markup, html};

use super::layout::{self, Page, chip};
use super::{markdown, plans};
use crate::api::RunSummary;
use crate::server::Server;
use crate::server::http::Call;
use crate::server::notices::run_path;

const GROUPS: [&str; 4] = ["Needs you", "Running", "Still to do", "Done"];

pub fn draw(server: &Server, call: &Call) -> Result<Page> {
    let plan = server.plans.report(&call.parameter)?;
    let mut tries = server.runs.all_as_stored()?;
    tries.retain(|run| run.plan.as_ref() == Some(&plan.topic_id) && run.run_id != plan.topic_id);
    let content = html! {
        div #headline .stack {
            p.row { (plans::chips(&plan)) }
            h1 { "Plan " bdi { (plan.name()) } }
            p.soft { (layout::folders(&plan.repository.to_string_lossy())) }
            @if let Some(reason) = &plan.reason { p { (layout::with_code(&layout::sentence(reason))) } }
        }
        div #plan .columns {
            div.column {
                (next_steps(&plan))
                @for heading in GROUPS {
                    @let tasks = Vec::from_iter(plan.tasks.iter().filter(|task| group(task) == heading));
                    @if !tasks.is_empty() {
                        section.stack data-key=(heading) {
                            h2 { (heading) }
                            ul.card.list { @for task in tasks { li.stack data-key=(task.id) { (row(&plan, task)) } } }
                        }
                    }
                }
            }
            div.column { (particulars(&plan)) (runs(&tries)) }
        }
    };
    Ok(Page { title: format!("{}: {}", plan.name(), plan.status), content })
}

fn group(task: &TaskReport) -> &'static str {
    GROUPS[match task.state {
        State::Quarantined | State::Removed | State::Manual | State::Open => 0,
        State::Running | State::Waiting => 1,
        State::Interrupted | State::Skipped | State::Pending => 2,
        State::Landed | State::Checked | State::Ticked | State::Cleared => 3,
    }]
}

fn next_steps(plan: &Report) -> Markup {
    let any = |state| plan.tasks.iter().any(|task| task.state == state);
    let advice = match plan.status {
        Status::Running if any(State::Quarantined) => {
            "The plan goes on without what failed. You can have that tried again below."
        }
        Status::Running => "Nothing: the plan is running.",
        Status::Completed => "Look over the branch, and merge it.",
        Status::Incomplete if any(State::Quarantined) => {
            "Mend what failed below, and run the plan again. What has landed stays."
        }
        Status::Incomplete if any(State::Manual) => {
            "Do what is left for you, tick it in the plan, and run the plan again."
        }
        Status::Incomplete if !plan.unbuilt.is_empty() => {
            "Defer what is unbuilt, or run the plan again to have it built."
        }
        Status::Incomplete | Status::Interrupted => "Run the plan again. It goes on where it stopped.",
    };
    html! {
        section #next .card.stack {
            h2 { "Next step" }
            p { (advice) }
            @if plan.status != Status::Running { @for command in &plan.next { pre { (command) } } }
            @if !plan.unbuilt.is_empty() {
                ul { @for path in &plan.unbuilt { li { (layout::path(path)) " " (chip("bad", "unbuilt")) } } }
                @if plan.status != Status::Running { a href=(run_path(&plan.topic_id)) { "Read them, or defer them" } }
            } @else if any(State::Cleared) {
                a href=(run_path(&plan.topic_id)) { "See what was deferred" }
            }
        }
    }
}

pub fn state(task: &TaskReport) -> Markup {
    let tone = match task.state {
        State::Landed | State::Checked | State::Ticked | State::Cleared => "good",
        State::Running | State::Waiting => "info",
        State::Quarantined | State::Removed => "bad",
        State::Skipped | State::Interrupted | State::Manual | State::Open => "warn",
        State::Pending => "plain",
    };
    chip(tone, task.state)
}

fn row(plan: &Report, task: &TaskReport) -> Markup {
    let telling = Vec::from_iter(task.telling_lines()).join("\n");
    let may_retry = plan.status == Status::Running && matches!(task.state, State::Quarantined | State::Removed);
    html! {
        p.row.spread { span { b { (task.id) } " " bdi { (task.title) } } (state(task)) }
        p.soft {
            (layout::with_code(&task.detail()))
            @if let Some(since) = task.since.filter(|_| task.state == State::Running) {
                ", for " (layout::span(Timestamp::now().duration_since(since)))
            }
        }
        @if !telling.is_empty() { pre { (telling) } }
        @if let Some(line) = task.last_line() { blockquote.soft.prose { (line) } }
        @if task.usage.calls > 0 || !task.pointers().is_empty() || !telling.is_empty() {
            details.soft data-key="more" {
                summary { "More" }
                div.stack {
                    @for (label, value) in task.pointers() { p { (label) ": " code { (value) } } }
                    p { "Cost: " (task.usage) }
                    @if let Some(run) = &task.run_id { a href=(run_path(run)) { "Its run" } }
                    @if let Some(words) = &task.last_words { (markdown::document(words)) }
                    @if task.output().trim() != telling.trim() { (layout::output(task.output())) }
                }
            }
        }
        @if may_retry { (retry(plan, task)) }
    }
}

fn retry(plan: &Report, task: &TaskReport) -> Markup {
    html! {
        details.retry data-key="retry" {
            summary { "Try it again" }
            form.stack method="post" action={ (plans::path(&plan.topic_id)) "/retry" } data-in-place {
                input type="hidden" name="task" value=(task.id);
                label { "A note for the agent" textarea name="note" rows="3" autocomplete="off" {} }
                div.confirm { (layout::confirmation(&format!("retry-{}", task.id), html! { "Try again" }, "")) }
            }
        }
    }
}

fn particulars(plan: &Report) -> Markup {
    html! {
        dl.card.particulars {
            dt { "Branch" } dd { code { (plan.branch) } }
            @if let Some(address) = &plan.pull_request { dt { "Pull request" } dd { (address) } }
            dt { "Landed" } dd { (plan.diffstat) }
            dt { "Cost" } dd { (plan.usage) }
            @if let Some(review) = &plan.review { dt { "Review" } dd { (review) } }
            dt { "Started" } dd { (layout::clock(plan.started_at)) }
            @if let Some(at) = plan.ended_at { dt { "Ended" } dd { (layout::clock(at)) } }
        }
    }
}

fn runs(tries: &[RunSummary]) -> Markup {
    html! {
        @if !tries.is_empty() {
            details #tries .card {
                summary { "Each try (" (tries.len()) ")" }
                ul.stack {
                    @for run in tries {
                        li data-key=(run.run_id) {
                            a.clamp dir="auto" href=(run_path(&run.run_id)) { (run.condition.lines().next().unwrap_or(&run.topic_id).trim_start_matches(['#', ' '])) }
                            p.soft { (layout::clock(run.started_at)) }
                        }
                    }
                }
            }
        }
    }
}
