//! The dashboard in a real browser.

use serde_json::json;

use super::dashboard::link;
use super::fixtures::browser::{Browser, DESKTOP, PHONE, Tab};
use super::{A, B, PIN, drafting, raise, with_pin};
use crate::support::{Sandbox, is_hold, unbuilt};

const MARKUP: &str = "<img src=x onerror=\"document.title='ran'\">";

pub fn signed_in(sandbox: &Sandbox, size: (u32, u32)) -> Browser {
    let mut browser = Browser::start(size);
    sign_in(&mut browser, sandbox);
    browser
}

pub fn sign_in(tab: &mut impl Tab, sandbox: &Sandbox) {
    tab.open(&link(sandbox));
    tab.see("nav", "Decisions");
}

pub fn tick_box(path: &str) -> String {
    format!("input[value='{path}']")
}

/// What every page owes its reader, at each size and in each scheme.
#[track_caller]
pub fn inspect(browser: &mut Browser, name: &str) {
    browser.evaluate("scrollTo(0, 0)");
    for (size, size_name) in [((320, 568), "small"), (DESKTOP, "desktop"), (PHONE, "phone")] {
        browser.resize(size);
        assert_eq!(browser.evaluate(&format!("document.documentElement.scrollWidth <= {}", size.0)), true, "{name}");
        for scheme in ["dark", "light"] {
            browser.prefer(scheme);
            browser.screenshot(&format!("{name}-{size_name}-{scheme}"));
            assert_eq!(browser.evaluate(include_str!("faint_text.js")), json!([]), "{name}, {scheme}");
        }
    }
    let announced = browser.announced();
    let needs_name = ["button", "link", "checkbox", "textbox", "dialog", "heading"];
    let nameless: Vec<_> =
        announced.iter().filter(|(role, name)| needs_name.contains(&&**role) && name.is_empty()).collect();
    assert!(nameless.is_empty() && announced.iter().any(|(role, _)| role == "heading"), "{name}: {nameless:?}");
    browser.screenshot(&format!("{name}-whole"));
    assert_eq!(browser.errors, Vec::<serde_json::Value>::new());
    assert!(
        browser.requests.iter().all(|url| url.starts_with("http://127.0.0.1:") || url.starts_with("data:")),
        "{:?}",
        browser.requests
    );
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn on_a_phone_from_signing_in_to_ratifying_what_was_ticked() {
    const GONE: &str = "docs/specs/retry-budget.md";
    const KEPT: &str = "docs/specs/webhook-signing.md";
    const LATE: &str = "docs/specs/made-later.md";
    let sandbox = with_pin(&json!({}));
    sandbox.register(json!({"topicId": "migration", "condition": "Move sessions from Redis to Postgres"}));
    sandbox.sh("draft docs/audits/session-expiry.md docs/failover-runbook.md");
    let words = "The migration is in. The failover runbook is a stretch goal.";
    (0..4).for_each(|_| _ = sandbox.claim_with(json!({"topicId": "migration", "transcriptTail": words})));
    sandbox.register(
        json!({"condition": "Make webhook delivery idempotent", "declaredDeliverables": ["docs/plans/idempotency.md"]}),
    );
    sandbox.sh(&format!("draft {KEPT} docs/plans/idempotency.md scripts/replay-events.sh docs/notes.md"));
    sandbox.write(
        GONE,
        "# Retry budget\n\nGive each endpoint a budget of retries an hour.\n\n- [ ] Create `src/budget.rs`\n",
    );
    sandbox.claim();
    sandbox.sh(&format!("rm {GONE}"));
    sandbox.claim();

    let mut browser = Browser::start(PHONE);
    browser.open(&sandbox.endpoint().unwrap().url);
    browser.see("h1", "Sign in");
    inspect(&mut browser, "sign-in");
    browser.click("[name=pin]");
    browser.write(PIN);
    browser.click("main button");
    browser.see("#items", "let go by the breaker");
    inspect(&mut browser, "home");

    browser.click("#live li a");
    browser.see("#ratify", GONE);
    browser.see("main", "2 of 3");
    browser.click(&format!("li:has({}) a", tick_box(GONE)));
    browser.see("dialog", "a budget of retries");
    inspect(&mut browser, "artifact");
    browser.click("dialog button");
    browser.click(&tick_box(GONE));
    browser.click(&tick_box(KEPT));
    inspect(&mut browser, "run");

    browser.click("[data-tick-all]");
    sandbox.sh(&format!("draft {LATE}"));
    browser.see("#ratify", LATE);
    browser.click("#ratify [name=pin]");
    browser.write("000000");
    browser.click("#ratify .confirm button");
    browser.see("#ratify .problem", "Wrong PIN");
    browser.click("#ratify [name=pin]");
    browser.write(PIN);
    browser.click("#ratify .confirm button");
    let shown = browser.see("dialog", "Deferred");
    assert_eq!(
        shown.lines().filter(|line| line.contains('/')).collect::<Vec<_>>(),
        [GONE, KEPT, "scripts/replay-events.sh"]
    );
    inspect(&mut browser, "ratified");
    assert_eq!(unbuilt(&sandbox.claim()), [LATE]);
    browser.see("#timeline", "3 files deferred");
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn at_a_desk_by_keyboard_alone() {
    let sandbox = drafting("1", &json!({}));
    let mut browser = signed_in(&sandbox, DESKTOP);
    let confirm = |browser: &mut Browser, form: &str, answer: &str| {
        browser.tab_to(&format!("{form} [name=pin]"));
        browser.write(PIN);
        browser.press("Enter");
        browser.see("dialog[open]", answer);
        browser.press("Escape");
    };
    raise(&sandbox, "The disk is nearly full");
    browser.see("#items", "The disk is nearly full");
    browser.tab_to("#items [type=checkbox]");
    browser.press(" ");
    confirm(&mut browser, "#acknowledge", "Acknowledged");
    browser.see("h1", "Nothing needs a decision");
    inspect(&mut browser, "calm");

    browser.tab_to("#live a");
    browser.press("Enter");
    browser.see("#ratify", B);
    browser.tab_to(&tick_box(B));
    // The focus outlives an update of the list.
    sandbox.sh("draft docs/specs/c.md");
    browser.see("#ratify", "c.md");
    browser.press(" ");
    confirm(&mut browser, "#ratify", B);
    assert_eq!(unbuilt(&sandbox.claim()), [A, "docs/specs/c.md"]);

    browser.tab_to("#gate summary");
    browser.press("Enter");
    browser.tab_to("[name=reason]");
    browser.write("drafts only");
    confirm(&mut browser, "#override", "off");
    assert!(!is_hold(&sandbox.claim()));
    browser.see("#timeline", "drafts only");
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn markup_stays_text_and_an_odd_path_can_be_ratified() {
    let mut sandbox = with_pin(&json!({}));
    let path = format!("docs/specs/{MARKUP} 100%+&\r\n{}.md", "long".repeat(30));
    sandbox.register(json!({"condition": MARKUP}));
    sandbox.write(&path, format!("</pre><script>document.title='ran'</script>{MARKUP}"));
    sandbox.end("1");
    raise(&sandbox, MARKUP);
    let mut browser = signed_in(&sandbox, PHONE);
    let mut read = |place: &str, then_click: &str| {
        browser.see(place, MARKUP);
        assert_eq!(browser.evaluate("document.querySelectorAll('main img, dialog img, body script').length"), 0);
        inspect(&mut browser, "markup");
        browser.click(then_click);
    };
    read("#items", "#items a");
    read("#ratify", "#ratify li a");
    read("dialog .document", "dialog button");
    read("h1", "#ratify [type=checkbox]");
    browser.click("#ratify [name=pin]");
    browser.write(PIN);
    browser.press("Enter");
    browser.see("dialog", "Deferred");
    assert_eq!(sandbox.attention("run-end").len(), 0);

    sandbox.kill();
    browser.see("#offline", "out of reach");
}
