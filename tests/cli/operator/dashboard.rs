//! Who is let into the dashboard, seen over plain HTTP.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use serde_json::json;
use ureq::http::{Request, Response};

use super::fixtures::tool::http;
use super::{A, B, PIN, drafting, with_pin};
use crate::support::{BINARY, Sandbox, eventually, unbuilt};

fn request(sandbox: &Sandbox, path: &str, headers: &[(&str, &str)], form: Option<&str>) -> Response<String> {
    let request = Request::builder().method(if form.is_some() { "POST" } else { "GET" });
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let request = request.uri(sandbox.endpoint().unwrap().url + path).body(form.unwrap_or_default()).unwrap();
    http().run(request).unwrap().map(|mut body| body.read_to_string().unwrap())
}

pub fn link(sandbox: &Sandbox) -> String {
    sandbox.cli(&["dashboard", "--print"]).expect(0, &[]).stdout.trim().to_owned()
}

fn link_path(sandbox: &Sandbox) -> String {
    link(sandbox).strip_prefix(&sandbox.endpoint().unwrap().url).unwrap().to_owned()
}

fn cookie_of(response: &Response<String>) -> String {
    response.headers()["Set-Cookie"].to_str().unwrap().split(';').next().unwrap().to_owned()
}

fn sign_in(sandbox: &Sandbox) -> String {
    cookie_of(&use_link(sandbox, &link_path(sandbox)))
}

fn post_sign_in(sandbox: &Sandbox, form: &str) -> Response<String> {
    request(sandbox, "/dashboard/sign-in", &[("Origin", &sandbox.endpoint().unwrap().url)], Some(form))
}

/// As the link's page does, after a preview has fetched it.
fn use_link(sandbox: &Sandbox, link: &str) -> Response<String> {
    let (preview, form) = (request(sandbox, link, &[], None), link.split_once('?').unwrap().1);
    assert!(preview.status() == 200 && !preview.headers().contains_key("Set-Cookie"));
    post_sign_in(sandbox, form)
}

fn run_page(sandbox: &Sandbox) -> String {
    let run = sandbox.register(json!({"condition": "keep this private"}));
    sandbox.sh(&format!("draft {A} {B}"));
    sandbox.get("/runs/1");
    format!("/dashboard/runs/{}", run["runId"].as_str().unwrap())
}

#[test]
fn nothing_is_shown_without_signing_in() {
    let sandbox = with_pin(&json!({}));
    let run = run_page(&sandbox);
    let cookie = sign_in(&sandbox);
    let forged = format!("{}=0", cookie.split('=').next().unwrap());
    for path in ["/", "/dashboard/runs", &run, &format!("{run}/artifact?path={A}")] {
        assert_eq!(request(&sandbox, path, &[("Cookie", &cookie)], None).status(), 200, "{path}");
        for headers in [&[][..], &[("Cookie", forged.as_str())]] {
            let page = request(&sandbox, path, headers, None);
            assert_eq!(page.status(), 401, "{path}");
            assert!(!page.body().contains("private") && !page.body().contains("A line of"), "{path}");
        }
    }
    assert_eq!(request(&sandbox, "/attention", &[("Cookie", &cookie)], None).status(), 401, "it is no API token");
}

#[test]
fn a_link_works_once_and_its_session_lasts_until_signing_out_or_a_new_pin() {
    let mut sandbox = with_pin(&json!({}));
    let link = link_path(&sandbox);
    let leaving = cookie_of(&use_link(&sandbox, &link));
    assert!(!use_link(&sandbox, &link).headers().contains_key("Set-Cookie"));
    let staying = sign_in(&sandbox);
    sandbox.restart();
    let origin = sandbox.endpoint().unwrap().url;
    let status = |cookie| request(&sandbox, "/", &[("Cookie", cookie)], None).status().as_u16();
    assert_eq!((status(&leaving), status(&staying)), (200, 200));
    request(&sandbox, "/dashboard/sign-out", &[("Cookie", &leaving), ("Origin", &origin)], Some(""));
    assert_eq!((status(&leaving), status(&staying)), (401, 200));
    sandbox.cli_with_input(&["pin", "set", "--stdin"], &format!("{PIN}\n111111\n")).expect(0, &[]);
    assert_eq!(status(&staying), 401);
}

#[test]
fn a_post_needs_our_own_origin_and_the_pin() {
    let sandbox = with_pin(&json!({}));
    let (ratify, cookie) = (run_page(&sandbox) + "/ratify", sign_in(&sandbox));
    let own = sandbox.endpoint().unwrap().url;
    let post = |origin: &str, form: &str| {
        request(&sandbox, &ratify, &[("Cookie", &cookie), ("Origin", origin)], Some(form)).status().as_u16()
    };
    let form = format!("pin={PIN}&artifact={A}");
    for origin in ["https://elsewhere.example", "http://127.0.0.1:1", "null"] {
        assert_eq!(post(origin, &form), 403, "{origin}");
    }
    assert_eq!(request(&sandbox, &ratify, &[("Cookie", &cookie)], Some(&form)).status(), 403);
    assert_eq!(post(&own, &format!("artifact={A}")), 403);
    assert_eq!(unbuilt(&sandbox.claim()), [A, B]);
    assert_eq!(post(&own, &form), 200);
    assert_eq!(unbuilt(&sandbox.claim()), [B]);
}

#[test]
fn only_loopback_names_and_the_configured_one_are_served() {
    let sandbox = drafting("1", &json!({"dashboard": {"url": "https://Box.example/"}}));
    let proxied = [("Host", "box.example"), ("Origin", "https://box.example")];
    let signed_in =
        request(&sandbox, "/dashboard/sign-in", &proxied, Some(&format!("pin={PIN}&next=//elsewhere.example")));
    assert_eq!(signed_in.headers()["Location"], "/");
    assert!(signed_in.headers()["Set-Cookie"].to_str().unwrap().contains("Secure"));
    for (host, status) in [
        ("box.example", 200),
        ("localhost:9000", 200),
        ("[::1]:9000", 200),
        ("elsewhere.example", 403),
        ("localhost.elsewhere.example", 403),
        ("box.example.elsewhere.example", 403),
    ] {
        let headers = [("Host", host), ("Cookie", &cookie_of(&signed_in))];
        assert_eq!(request(&sandbox, "/", &headers, None).status(), status, "{host}");
    }
    assert!(link(&sandbox).starts_with("https://box.example/dashboard/sign-in?"));
}

#[test]
fn only_an_artifact_can_be_read_through_it() {
    let sandbox = with_pin(&json!({}));
    let (run, cookie) = (run_page(&sandbox), sign_in(&sandbox));
    sandbox.sh("echo swordfish >../private; ln -s ../../../private docs/specs/link.md");
    sandbox.claim();
    for path in ["../private", "README.md", "docs/specs/link.md"] {
        let page = request(&sandbox, &format!("{run}/artifact?path={path}"), &[("Cookie", &cookie)], None);
        assert!(!page.body().contains("swordfish") && !page.body().contains("A line of"), "{path}");
    }
}

#[test]
fn the_command_hands_a_working_link_to_the_browser() {
    let sandbox = with_pin(&json!({}));
    sandbox.sh(r#"mkdir ~/bin; printf '#!/bin/sh\necho "$1" >~/opened\n' >~/bin/xdg-open; chmod +x ~/bin/xdg-open
        PATH=~/bin "$(command -v donegate)" dashboard"#);
    let opened = eventually("the browser", || {
        std::fs::read_to_string(sandbox.root.join("opened")).ok().filter(|link| link.ends_with('\n'))
    });
    let link = opened.trim().strip_prefix(&sandbox.endpoint().unwrap().url).unwrap();
    assert!(use_link(&sandbox, link).headers().contains_key("Set-Cookie"));
}

#[test]
fn an_open_page_makes_no_temporary_file_an_artifact() {
    let sandbox = with_pin(&json!({}));
    let (run, cookie) = (run_page(&sandbox), sign_in(&sandbox));
    // A loaded machine may let the file live for its full second. Then the try proves nothing.
    let is_unlisted = eventually("a quick enough try", || {
        let (temporary, born) =
            (format!("docs/specs/{}.md", donegate::system::random::hex(4).unwrap()), Instant::now());
        sandbox.write(&temporary, &temporary);
        for path in ["/", "/dashboard/runs", &run] {
            request(&sandbox, path, &[("Cookie", &cookie)], None);
        }
        std::fs::remove_file(sandbox.repo.join(&temporary)).unwrap();
        let listed = sandbox.get("/runs/1").to_string().contains(&temporary);
        (born.elapsed().as_millis() < 900).then_some(!listed)
    });
    assert!(is_unlisted);
}

#[test]
fn guessing_at_the_sign_in_does_not_keep_the_operator_from_deciding() {
    let mut sandbox = drafting("1", &json!({}));
    let problem = |sandbox: &Sandbox, pin| {
        post_sign_in(sandbox, &format!("pin={pin}")).headers()["Location"].to_str().unwrap().to_owned()
    };
    assert!((0..5).all(|_| problem(&sandbox, "0").ends_with("wrong-pin")));
    sandbox.restart();
    sandbox.post_ok("/autonomous/1/ratify-deferral", &json!({"pin": PIN, "all": true}));
    assert!(problem(&sandbox, PIN).ends_with("locked"));
    assert_eq!(request(&sandbox, "/", &[("Cookie", &sign_in(&sandbox))], None).status(), 200);
}

#[test]
fn near_misses_of_an_address_lead_to_pages() {
    let sandbox = with_pin(&json!({}));
    for (path, place) in
        [("/dashboard", "/"), ("/dashboard/", "/"), ("/dashboard/runs/?page=1", "/dashboard/runs?page=1")]
    {
        assert_eq!(request(&sandbox, path, &[], None).headers()["Location"], place);
    }
    let missing = request(&sandbox, "/dashboard/nothing", &[], None);
    assert!(missing.status() == 404 && missing.body().starts_with("<!DOCTYPE"));
}

/// Sends the head of a request on a connection that stays open, and returns the status of the answer.
fn status_on(connection: &mut TcpStream, line: &str, headers: &str) -> Option<String> {
    write!(connection, "{line} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n").ok()?;
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        connection.read_exact(&mut byte).ok()?;
        head.extend(byte);
    }
    let head = String::from_utf8(head).unwrap();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "))?;
    connection.read_exact(&mut vec![0; length.parse().unwrap()]).ok()?;
    Some(head[9..12].to_owned())
}

#[test]
fn strangers_are_not_waited_for_and_take_no_room_from_clients() {
    let mut sandbox = Sandbox::with_repo();
    let mut limited = sandbox.command("sh");
    limited.args(["-c", r#"ulimit -n 128; exec "$@""#, "sh", BINARY]);
    sandbox.start_with(limited);
    let endpoint = sandbox.endpoint().unwrap();
    let connect = || {
        let connection = TcpStream::connect(endpoint.url.strip_prefix("http://").unwrap()).unwrap();
        connection.set_read_timeout(Some(Duration::from_secs(25))).unwrap();
        connection
    };
    assert_eq!(status_on(&mut connect(), "POST /attention", "Content-Length: 1000000\r\n").unwrap(), "401");
    assert_eq!(post_sign_in(&sandbox, &"x".repeat(20_000)).status(), 413);

    let (mut client, token) = (connect(), format!("Authorization: Bearer {}\r\n", endpoint.token));
    assert_eq!(status_on(&mut client, "GET /pin", &token).unwrap(), "200");
    let mut strangers = Vec::new();
    for _ in 0..80 {
        strangers.push(connect());
        assert_eq!(status_on(strangers.last_mut().unwrap(), "GET /dashboard/style.css", "").unwrap(), "200");
    }
    assert_eq!(status_on(&mut client, "GET /pin", &token).as_deref(), Some("200"));
}

#[test]
fn every_plan_is_on_one_page_of_the_list() {
    let sandbox = with_pin(&json!({}));
    sandbox.sh("for n in $(seq 51); do echo '- [x] done' >../p$n.md; donegate plan run ../p$n.md --agent true --branch p$n; done");
    let cookie = sign_in(&sandbox);
    let page = |query| request(&sandbox, &format!("/dashboard/plans{query}"), &[("Cookie", &cookie)], None).into_body();
    let (first, last) = (page(""), page("?page=1"));
    assert!(first.contains("1 to 50 of 51") && first.contains(r#"href="?page=1""#), "{first}");
    for number in 1..=51 {
        let shown = [&first, &last].map(|page| page.contains(&format!("/p{number}.md")));
        assert_eq!(shown, [number > 1, number == 1], "plan {number}");
    }
    assert!(page("?page=9").contains("51 to 51 of 51"));
}
