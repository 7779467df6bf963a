//! The routes of plans. `{plan}` is a plan's topic.

use donegate_rules::plan::journal::Event;

use super::Route;
use crate::api::{Journal, Nothing, PlanList, TaskRunEnd};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/plans", "List plans", |daemon, _, _: Nothing| Ok(PlanList { plans: daemon.plans() })),
        Route::get("/plans/{plan}", "Get a plan's report", |daemon, plan, _: Nothing| daemon.plan(plan)),
        Route::get("/plans/{plan}/journal", "Read a plan's journal", |daemon, plan, _: Nothing| {
            Ok(Journal { entries: daemon.journal(plan)? })
        }),
        Route::post("/plans/{plan}/journal", "Add to a plan's journal, as its runner", |daemon, plan, event: Event| {
            daemon.add_to_journal(plan, event)
        }),
        Route::post("/plans/{plan}/run-end", "End the run of a plan's task", |daemon, plan, end: TaskRunEnd| {
            daemon.end_task_run(plan, &end)
        }),
    ]
}
