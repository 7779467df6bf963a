//! The dashboard under the thumb: Back, signing out, a page that changes, and a server that has gone.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::browsing::{sign_in, signed_in, tick_box};
use super::fixtures::browser::{Browser, DESKTOP, PHONE, Tab};
use super::fixtures::firefox::Firefox;
use super::{A, B, PIN, drafting, raise};
use crate::agents::real::isolated;
use crate::support::{Sandbox, unbuilt};

fn open_run(tab: &mut impl Tab) {
    tab.click("#live li a");
    tab.see("#ratify", B);
}

/// After Back, a box is ticked only if the operator ticked that very one.
fn back_and_see(tab: &mut impl Tab, place: &str, newcomer: &str, ticked: &str) {
    tab.evaluate("history.back()");
    tab.see(place, newcomer);
    let now = tab.evaluate("[...document.querySelectorAll('input:checked')].map((box) => box.value)");
    assert!(now == json!([]) || now == json!([ticked]), "{now}");
}

fn ticks_back_and_signing_out(tab: &mut impl Tab) {
    let sandbox = drafting("1", &json!({}));
    raise(&sandbox, "older");
    sign_in(tab, &sandbox);
    tab.click(&tick_box("older"));
    open_run(tab);
    raise(&sandbox, "newer");
    back_and_see(tab, "#items", "newer", "older");

    open_run(tab);
    tab.click(&tick_box(A));
    tab.click("nav a");
    tab.see("h1", "decision");
    sandbox.sh("draft docs/specs/0.md; donegate status");
    back_and_see(tab, "#ratify", "0.md", A);

    tab.evaluate("document.querySelector('#ratify').reset()");
    tab.click(&tick_box(A));
    sandbox.sh("draft docs/specs/00.md; donegate status");
    tab.see("#ratify", "00.md");
    tab.confirm("#ratify", PIN);
    tab.see("dialog", "Deferred 1 file");
    assert_eq!(unbuilt(&sandbox.claim()), ["docs/specs/0.md", "docs/specs/00.md", B]);
    tab.click("dialog button");
    tab.click(&format!("#revoke {}", tick_box(A)));
    tab.confirm("#revoke", PIN);
    tab.see("dialog", "Took back 1 deferral");
    assert!(unbuilt(&sandbox.claim()).contains(&A));
    tab.click("dialog button");

    tab.click("footer button");
    tab.see("h1", "Sign in");
    tab.evaluate("document.querySelector('main').remove(); history.back()");
    assert!(!tab.see("main", "Sign in").contains(B));
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn only_what_was_ticked_is_decided_in_chromium() {
    for size in [PHONE, DESKTOP] {
        ticks_back_and_signing_out(&mut Browser::start(size));
    }
}

#[test]
#[ignore = "needs Firefox: run .ci/run"]
fn only_what_was_ticked_is_decided_in_firefox() {
    isolated(|| ticks_back_and_signing_out(&mut Firefox::start(PHONE)));
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn what_was_typed_to_turn_holds_off_never_turns_them_on() {
    let sandbox = drafting("1", &json!({}));
    let mut browser = signed_in(&sandbox, PHONE);
    open_run(&mut browser);
    browser.click("#gate summary");
    browser.see("#override button", "Turn off");
    browser.click("[name=reason]");
    browser.write("drafts only");
    sandbox.post_ok(
        "/autonomous/1/scope-accretion-override",
        &json!({"pin": PIN, "enabled": false, "reason": "elsewhere"}),
    );
    browser.see("#gate summary", "Turn holds on");
    assert_eq!(browser.evaluate("[gate.open, document.querySelector('[name=reason]').value]"), json!([false, ""]));
}

/// A run's page that is several screens long, with a box ticked halfway down.
fn halfway_down() -> (Sandbox, Browser) {
    let sandbox = drafting("1", &json!({}));
    sandbox.sh("draft $(seq -f docs/specs/m%g.md 10 40); donegate status");
    let mut browser = signed_in(&sandbox, PHONE);
    open_run(&mut browser);
    browser.click(&tick_box("docs/specs/m25.md"));
    (sandbox, browser)
}

fn height_on_screen(browser: &mut Browser, selector: &str) -> f64 {
    browser.evaluate(&format!("document.querySelector({selector:?}).getBoundingClientRect().top")).as_f64().unwrap()
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn neither_news_nor_typing_moves_what_is_being_read() {
    let ((sandbox, mut browser), row) = (halfway_down(), tick_box("docs/specs/m25.md"));
    let before = height_on_screen(&mut browser, &row);
    sandbox.sh("draft docs/specs/c.md docs/specs/d.md; donegate status");
    browser.see("#ratify", "d.md");
    assert!((height_on_screen(&mut browser, &row) - before).abs() <= 1.0);
    let field = height_on_screen(&mut browser, "#ratify [name=pin]");
    browser.click_at(150.0, field + 10.0);
    PIN.chars().for_each(|digit| browser.write(&digit.to_string()));
    assert_eq!(browser.evaluate("document.activeElement.value"), PIN);
    assert!((height_on_screen(&mut browser, &row) - before).abs() <= 1.0);
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn a_server_that_hangs_or_has_gone_costs_neither_the_page_nor_the_ticks() {
    let (mut sandbox, mut browser) = halfway_down();
    let server = Pid::from_raw(sandbox.endpoint().unwrap().pid.cast_signed()).unwrap();
    kill_process(server, Signal::STOP).unwrap();
    browser.confirm("#ratify", "000000");
    browser.see("#ratify .problem", "did not answer");
    kill_process(server, Signal::CONT).unwrap();
    browser.confirm("#ratify", PIN);
    browser.see("dialog", "m25.md");
    browser.click("dialog button");

    sandbox.kill();
    browser.click(&format!("li:has({}) a", tick_box("docs/specs/m26.md")));
    browser.see("dialog", "out of reach");
    browser.see("#offline", "out of reach");
    assert_eq!(height_on_screen(&mut browser, "#offline"), 0.0);
    browser.see("#ratify", "m26.md");
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn signing_in_keeps_the_link_and_a_reload_is_no_guess() {
    let sandbox = drafting("1", &json!({}));
    sandbox.claim();
    let mut browser = Browser::start(PHONE);
    browser.open(&format!("{}/dashboard/runs/1/artifact?path={A}", sandbox.endpoint().unwrap().url));
    browser.confirm("main", "000000");
    for _ in 0..6 {
        browser.see(".problem", "Wrong PIN");
        browser.evaluate("document.querySelector('.problem').remove()");
        browser.call("Page.reload", json!({}));
    }
    browser.see(".problem", "Wrong PIN");
    browser.confirm("main", PIN);
    browser.see("main", "A line of docs/specs/a.md");
}
