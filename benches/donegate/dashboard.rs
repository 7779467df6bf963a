//! The dashboard's pages, for a large run among many. Each time is a whole request over loopback.

use serde_json::json;

use crate::measure::{Samples, Table, millis, time};
use crate::support::Sandbox;

const PAST_RUNS: usize = 1_000;
const ARTIFACTS: usize = 1_000;
const ITEMS: usize = 1_000;
const ROUNDS: usize = 50;

pub fn pages(table: &mut Table) {
    let mut sandbox = Sandbox::with_repo();
    sandbox.start();
    for topic in (0..PAST_RUNS).map(|number| format!("past-{number}")) {
        sandbox.register(json!({"topicId": topic, "condition": topic}));
        sandbox.end(&topic);
    }
    sandbox.register(json!({}));
    (0..ARTIFACTS).for_each(|number| sandbox.write(&format!("docs/specs/draft-{number}.md"), number.to_string()));
    sandbox.write(
        "src/loose.rs",
        String::from_iter((0..ITEMS).map(|number| format!("// TODO: step {number}\nfn f{number}() {{}}\n"))),
    );
    sandbox.claim();

    let url = sandbox.endpoint().unwrap().url;
    let browser: ureq::Agent = ureq::Agent::config_builder().proxy(None).max_redirects(0).build().into();
    let link = sandbox.post_ok("/sign-in-links", &json!({}));
    let (path, form) = link["path"].as_str().unwrap().split_once('?').unwrap();
    let welcome = browser.post(url.clone() + path).header("Origin", &url).send(form).unwrap();
    let cookie = welcome.headers()["Set-Cookie"].to_str().unwrap().split(';').next().unwrap();
    let mut measure = |what: &str, path: &str, proof: &str| {
        let mut page = String::new();
        let mut fetch = || {
            let mut reply = browser.get(format!("{url}{path}")).header("Cookie", cookie).call().unwrap();
            page = reply.body_mut().read_to_string().unwrap();
        };
        let times = Samples::take(ROUNDS, |_| time(&mut fetch));
        assert!(page.contains(proof), "{path} lacks {proof}");
        let figure = format!("{} (slowest {})", millis(times.median()), millis(times.percentile(100)));
        table.row(what, "1,000 artifacts, 1,000 items, 1,000 past runs", figure);
    };
    measure("dashboard, the run", "/dashboard/runs/1", "step 999");
    measure("dashboard, first page", "/", "1001 unbuilt");
    measure("dashboard, list of runs", "/dashboard/runs", "past-999");
    sandbox.end("1");
    measure("dashboard, the run once ended", "/dashboard/runs/1", "draft-999.md");
}
