//! The routes of plans. `{plan}` is a plan's topic.

use super::Route;
use crate::api::{Journal, Nothing, PlanList, Recording, TaskRetry, TaskRunEnd};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/plans", "List plans", |server, _, _: Nothing| Ok(PlanList { plans: server.plans.reports() })),
        Route::get("/plans/{plan}", "Get a plan's report", |server, plan, _: Nothing| server.plans.report(plan)),
        Route::get("/plans/{plan}/journal", "Read a plan's journal", |server, plan, _: Nothing| {
            Ok(Journal { entries: server.plans.journal(plan)? })
        }),
        Route::post(
            "/plans/{plan}/journal",
            "Add to a plan's journal, as its runner",
            |server, plan, recording: Recording| server.plans.add_to_journal(plan, recording),
        ),
        Route::post("/plans/{plan}/retry", "Have a quarantined task tried again", |server, plan, retry: TaskRetry| {
            server.operator.retry(plan, &retry)
        }),
        Route::post("/plans/{plan}/run-end", "End the run of a plan's task", |server, plan, end: TaskRunEnd| {
            server.plans.end_task_run(plan, &end)
        }),
    ]
}
