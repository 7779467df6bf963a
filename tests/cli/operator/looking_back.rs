//! The morning after, in a real browser: each screen says what happened, and no more.

use serde_json::json;

use super::browsing::{inspect, signed_in, tick_box};
use super::fixtures::browser::{Browser, PHONE, Tab};
use super::{A, B, PIN, drafting, raise, trip_breaker, with_pin};

fn count(browser: &mut Browser, selector: &str) -> u64 {
    browser.evaluate(&format!("document.querySelectorAll({selector:?}).length")).as_u64().unwrap()
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn a_crash_and_a_tripped_breaker_are_not_shown_as_met() {
    let sandbox = with_pin(&json!({}));
    sandbox.register(json!({"condition": "Move sessions to Postgres"}));
    sandbox.sh("draft $(seq -f docs/specs/%g.md 6)");
    sandbox.claim_with(json!({"transcriptTail": "I left these for **later**: the schema is not agreed."}));
    (0..3).for_each(|_| _ = sandbox.claim());
    let five: Vec<_> = (1..=5).map(|number| format!("docs/specs/{number}.md")).collect();
    sandbox.post_ok("/autonomous/1/ratify-deferral", &json!({"pin": PIN, "artifacts": five}));
    sandbox.cli(&["run", "--", "sh", "-c", "exit 1"]).expect(1, &[]);

    let mut browser = signed_in(&sandbox, PHONE);
    let card = browser.see("#items", "let go by the breaker");
    assert!(["1 unbuilt", "6.md", "not agreed"].iter().all(|it| card.contains(it)), "{card}");
    assert!(["1.md", "rationale", "accret"].iter().all(|it| !card.contains(it)), "{card}");
    assert_eq!(count(&mut browser, ".chip.good"), 0);
    inspect(&mut browser, "morning");
    browser.click("#recent li a");
    assert!(!browser.see("main", "Failed (the command exited with status 1)").contains("is complete"));
    inspect(&mut browser, "crashed");
    browser.evaluate("history.back()");
    browser.click("#items a");
    browser.see("#words strong", "later");
    assert_eq!((count(&mut browser, "#ratify li"), count(&mut browser, "#revoke li")), (1, 5));
    inspect(&mut browser, "let-go");
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn the_first_page_leads_with_a_held_run_and_keeps_the_one_that_ended_last() {
    let sandbox = with_pin(&json!({}));
    sandbox.register(json!({"topicId": "night", "condition": "The long job"}));
    for topic in ["a", "b", "c", "d", "e", "f"] {
        sandbox.register(json!({"topicId": topic}));
        sandbox.end(topic);
    }
    sandbox.end("night");
    sandbox.register(json!({}));
    sandbox.sh(&format!("draft {A}"));
    (0..3).for_each(|_| _ = sandbox.claim());
    let mut browser = signed_in(&sandbox, PHONE);
    browser.see("h1", "1 run is being held");
    browser.see("#recent li", "The long job");
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn runs_are_found_by_repository_outcome_words_and_date() {
    let sandbox = with_pin(&json!({}));
    sandbox.sh("git clone -q . ../fork/repo; cd ../fork/repo; donegate run --condition 'Mend the Parser' -- true");
    for topic in (0..51).map(|number| number.to_string()) {
        sandbox.register(json!({"topicId": topic}));
        sandbox.end(&topic);
    }
    let (mut browser, runs) = (signed_in(&sandbox, PHONE), sandbox.endpoint().unwrap().url + "/dashboard/runs");
    for (choose, phrase, found) in [
        ("search.value = 'parser mend'", "fork/repo", 1),
        ("outcome.value = 'met'", "Mend the Parser", 1),
        ("repository.value = [...it.repository.options].find((it) => it.text == 'fork/repo').value", "Mend", 1),
        ("to.value = '2001-01-01'", "No run matches", 0),
        ("from.value = '2001-01-01'", "1 to 50 of 52", 50),
        ("outcome.value = 'not met'", "1 to 50 of 51", 50),
    ] {
        browser.open(&runs);
        browser.see("#pages", "of 52");
        browser.evaluate(&format!("{{ const it = document.querySelector('#filter').elements; it.{choose}; document.querySelector('#runs').remove() }}"));
        browser.click("#filter button");
        browser.see("#runs", phrase);
        assert_eq!(count(&mut browser, "#runs li"), found, "{choose}");
    }
    browser.click("#pages [rel=next]");
    browser.see("#pages", "51 to 51 of 51");
    inspect(&mut browser, "runs");
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn markdown_is_a_document_that_loads_and_links_nothing() {
    let sandbox = drafting("1", &json!({}));
    let text = "# Retries\n\n- [x] one <b>raw</b>\n- [a link](javascript:alert(1)) ![](http://elsewhere.example/a.png)\n\n\
        | a | b |\n| :-: | --: |\n| 1 | 2 |\n\n<iframe src=/></iframe>\n\n```\" onclick=\"x\ncode\n```\n";
    sandbox.write(A, text);
    sandbox.claim();
    let mut browser = signed_in(&sandbox, PHONE);
    browser.click("#live li a");
    browser.click("#ratify li a");
    browser.see(".document h3", "Retries");
    browser.see(".document", "<b>raw</b>");
    assert_eq!(count(&mut browser, ".document td"), 2);
    assert_eq!(count(&mut browser, ".document :is(a, b, img, iframe, input, [onclick], [style])"), 0);
    inspect(&mut browser, "document");
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn right_to_left_text_keeps_its_order_and_turns_no_other() {
    let sandbox = with_pin(&json!({}));
    sandbox.register(json!({"condition": "Fix \u{202e}gnp.exe"}));
    sandbox.sh(&format!("draft docs/specs/אחת/שתיים.md {B}"));
    trip_breaker(&sandbox, "1");
    raise(&sandbox, "הדיסק מלא!");
    let mut browser = signed_in(&sandbox, PHONE);
    assert!(!browser.see("main", "\\u{202e}gnp.exe").contains('\u{202e}'));
    assert_eq!(browser.evaluate("getComputedStyle(document.querySelector('#items h2')).direction"), "rtl");
    let parts = "[...document.querySelectorAll('#items li:last-child bdi')].filter((it) => it.innerText).map((it) => it.getBoundingClientRect().left)";
    let parts: Vec<f64> = serde_json::from_value(browser.evaluate(parts)).unwrap();
    assert!(parts.len() == 4 && parts.is_sorted(), "{parts:?}");
    inspect(&mut browser, "right-to-left");
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn a_run_shows_its_items_its_failed_check_and_its_change() {
    let sandbox = with_pin(&json!({}));
    sandbox.register(json!({"condition": "Add a cache", "checks": ["echo assertion failed: evicts; false"]}));
    sandbox.sh("build src/cache.rs 12");
    sandbox.claim();
    sandbox.sh("echo '// TODO: evict old entries' >>src/cache.rs");
    sandbox.write(A, "# Cache\n\n- [ ] Create `src/disk.rs`\n");
    sandbox.end("1");
    let mut browser = signed_in(&sandbox, PHONE);
    browser.see("#items", "line 13");
    browser.click("#items a");
    let unbuilt = browser.see("#ratify", "evict old entries");
    assert!(unbuilt.contains("line 13") && unbuilt.contains("src/disk.rs"), "{unbuilt}");
    browser.see("#failure pre", "assertion failed: evicts");
    browser.see(".particulars", "2 files, +15 -0");
    inspect(&mut browser, "items");
    browser.click(&tick_box("src/cache.rs"));
    browser.confirm("#ratify", PIN);
    browser.see("#revoke", "src/cache.rs");
    assert_eq!(sandbox.attention("run-end")[0]["artifacts"], json!([A]));
}

#[test]
#[ignore = "needs Chromium: run .ci/run"]
fn view_says_when_a_draft_is_old_and_when_its_code_has_gone() {
    let sandbox = with_pin(&json!({}));
    sandbox.register(json!({"checks": ["true"]}));
    sandbox.write(A, "# Cache\n\n- [ ] Create `src/cache.rs`\n");
    sandbox.sh(&format!("build src/cache.rs 12; draft {B}; donegate verify {A}"));
    sandbox.sh(&format!("rm src/cache.rs; seq 300000 >>{B}; donegate status"));
    let mut browser = signed_in(&sandbox, PHONE);
    browser.click("#live li a");
    assert!(!browser.see("#ratify", "src/cache.rs").contains("checked"));
    for (path, phrase) in [(A, "Not in the work tree now: src/cache.rs"), (B, "An earlier draft")] {
        browser.click(&format!("li:has({}) a", tick_box(path)));
        browser.see("dialog[open]", phrase);
        browser.click("dialog button");
    }
}
