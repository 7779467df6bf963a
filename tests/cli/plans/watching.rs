//! How the operator hears of a plan, and follows it.

use std::sync::mpsc;

use super::*;
use crate::operator::browsing::{inspect, signed_in};
use crate::operator::fixtures::browser::{Browser, PHONE, Tab};
use crate::operator::fixtures::receiver::{Receiver, respond};

#[test]
fn each_end_goes_out_as_a_notice() {
    let (sender, notices) = mpsc::channel();
    let hook = Receiver::start(move |_, body| {
        let _ = sender.send(body.to_string());
        respond(200, &json!({}))
    });
    let project = Project::new(ONE);
    project.configure(&json!({"webhook": {"url": hook.url}}));
    for (agent, code, news) in [("true", 1, "is incomplete: 1 quarantined"), (WORK, 0, "is completed: 1 landed")] {
        project.run(&[("agent", agent)]).expect(code, &[]);
        let notice = eventually("the notice", || notices.try_recv().ok());
        assert!(notice.contains(news), "{notice}");
    }
}

const PIN: &str = "482913";

fn watched(plan: &str) -> (Project, Browser) {
    let project = Project::new(plan);
    project.cli_with_input(&["pin", "set", "--stdin"], PIN).expect(0, &[]);
    let browser = signed_in(&project, PHONE);
    (project, browser)
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn a_plan_that_failed_says_why_and_what_to_do_and_stays_until_it_is_seen() {
    let (project, mut browser) =
        watched("### Task 1: sketch it\n### Task 2: draw <b>bold</b> rows\n### Task 3: document it\n");
    let agent = format!("if on 1; then draft docs/specs/idea.md; elif on 2; then {WORK}; echo 'Which rows?'; fi");
    let gate = "if on 2; then seq -f 'ok %g' 90; echo 'AssertionError: <img src=x> is no row'; exit 1; fi";
    project.run(&[("agent", &agent), ("fixer", "true"), ("gate", gate)]).expect(1, &[]);
    browser.see("#items", "incomplete");
    assert!(!browser.see("#recent", "Plan").contains("Goal"), "its tasks belong under it");
    browser.click("#items a");
    browser.see("#next", "run the plan again");
    let first = browser.see("#plan [data-key='2']", "<img src=x> is no row");
    assert!(first.contains("draw <b>bold</b> rows") && !first.contains("ok 50"), "{first}");
    inspect(&mut browser, "plan");

    browser.click("#next a");
    browser.see("h1", "What the plan left unbuilt");
    browser.click("[data-tick-all]");
    browser.confirm("#ratify", PIN);
    browser.see("dialog", "Deferred 1 file");
    browser.click("dialog button");
    browser.click("nav a");
    assert!(!browser.see("#items", "quarantined").contains("idea.md"));

    browser.click("#items a");
    browser.see("#next", "See what was deferred");
    browser.click("#next a");
    browser.click("#revoke input[type=checkbox]");
    browser.confirm("#revoke", PIN);
    browser.see("dialog", "Took back 1 deferral");
    browser.click("dialog button");
    browser.click("nav a");
    browser.see("#items", "idea.md");
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn a_running_plan_tries_a_task_again_with_the_operators_note() {
    let (project, mut browser) = watched("### Task 1: ask\n### Task 2: wait\nDepends: none\n");
    let agent = format!(
        "if on 2; then touch ~/busy; await 'test -e ~/go'; {WORK}; elif grep -q 'Use the blue one'; then {WORK}; fi"
    );
    let mut runner = project.spawn(&[("agent", &agent)]);
    browser.see("#live", "1 quarantined");
    browser.click("#live a");
    browser.see("#plan [data-key=Running]", ", for ");
    browser.click(".retry summary");
    browser.click(".retry textarea");
    browser.write("Use the blue one");
    inspect(&mut browser, "retry");
    browser.confirm(".retry", "000000");
    browser.see(".retry .problem", "Wrong PIN");
    browser.confirm(".retry", PIN);
    browser.see("dialog", "Task 1 will be tried again");
    project.sh("touch ~/go");
    assert_eq!(runner.wait().unwrap().code(), Some(0));
    browser.see("#next", "merge it");
}
