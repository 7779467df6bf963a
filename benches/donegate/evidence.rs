//! What the server adds to the commands that it runs for a run, and what asking a remote costs.

use serde_json::json;

use crate::claims::registration;
use crate::measure::{Samples, Table, millis, time};
use crate::peers::{git_sweep, watchman_crawl};
use crate::repositories;
use crate::support::unbuilt;

const ROUNDS: usize = 15;

pub fn overhead(table: &mut Table) {
    for (input, files) in [("1,000 files", 1_000), ("100,000 files", 100_000)] {
        let mut sandbox = repositories::with_files(files);
        sandbox.sh("git commit -q --allow-empty -m second; publish");
        sandbox.start();
        let (fields, (crawl, _), sweep) = (json!({"checks": ["true"]}), watchman_crawl(&sandbox), git_sweep(&sandbox));
        let registration = registration(&sandbox, &fields);
        table.versus("registration with a check and a remote", input, registration, "watchman's first crawl", crawl);
        sandbox.register(fields);

        let ceremonies = Samples::take(ROUNDS, |round| {
            sandbox.write(&format!("docs/specs/{round}.md"), format!("# Plan\n\n- [ ] Create `src/part{round}.rs`\n"));
            sandbox.write(&format!("src/part{round}.rs"), repositories::rust_code(round, 50));
            let request = json!({"specPath": format!("docs/specs/{round}.md"), "topicId": "1"});
            time(|| assert_eq!(sandbox.post_ok("/spec/conformance-check", &request)["passed"], true))
        });
        table.versus("verifying a plan, with the check `true`", input, ceremonies.median(), "git sweep", sweep);

        sandbox.sh("draft scripts/left.sh");
        let landings = Samples::take(ROUNDS, |round| {
            sandbox
                .sh(&format!("draft scripts/{round}.sh; git add scripts/{round}.sh; git commit -qm add; git push -q"));
            // A list that changes keeps the breaker from tripping.
            sandbox.sh(&format!("draft scripts/left-{round}.sh"));
            time(|| assert_eq!(unbuilt(&sandbox.claim()).len(), round + 2))
        });
        table.row("a claim that a remote on disk must confirm", input, millis(landings.median()));
    }
}
