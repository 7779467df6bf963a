//! How the operator hears of a plan, and follows it.

use std::sync::mpsc;

use super::*;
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

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn the_dashboard_follows_a_plan_and_shows_its_output_as_text() {
    let project = Project::new("### Task 1: sketch it\n### Task 2: draw <b>bold</b> rows\n### Task 3: document it\n");
    let agent = format!(
        r#"if on 1; then draft docs/specs/idea.md; elif on 2; then {WORK}; touch ~/busy; await 'test -e ~/go'; fi"#
    );
    let gate = "if on 2; then echo 'AssertionError: <img src=x> is no row'; exit 1; fi";
    let mut runner = project.spawn(&[("agent", &agent), ("fixer", "true"), ("gate", gate)]);
    let mut browser = Browser::start(PHONE);
    browser.open(project.cli(&["dashboard", "--print"]).stdout.trim());
    browser.see("nav", "Plans");
    browser.click("nav a[href='/dashboard/plans']");
    browser.see("#plans", "running");
    browser.click("#plans a");
    browser.see("#plan", "draw <b>bold</b> rows");

    project.sh("touch ~/go");
    assert_eq!(runner.wait().unwrap().code(), Some(1));
    browser.see("#plan", "incomplete");
    browser.see("#plan pre", "<img src=x> is no row");
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= 360"), true);
    browser.screenshot("plan");
    browser.click("#plan a[href*='runs/plan-']");
    browser.see("#ratify", "Unbuilt");
}
