//! A claim after an edit, in a run of a large size and in one ten times that.

use serde_json::json;

use crate::claims::{claim_listing, memory};
use crate::load::started;
use crate::measure::{Samples, Table, millis, time};
use crate::repositories::{rust_code, stubs};
use crate::support::Sandbox;

pub fn runs(table: &mut Table) {
    measure(table, "changed files", 500, |sandbox, count| {
        (0..count).for_each(|n| sandbox.write(&format!("src/m{}/f{n}.rs", n / 20), rust_code(n, 40)));
    });
    measure(table, "items", 1_000, |sandbox, count| {
        (0..count / 10).for_each(|n| sandbox.write(&format!("src/m{}/f{n}.py", n / 20), stubs(n, 10)));
    });
    measure(table, "open tasks in a plan", 100, |sandbox, count| {
        let task = |n| format!("### Task {n}: part {n}\n\n- [ ] Create `src/part{n}.rs`\n\n");
        sandbox.write("docs/plans/large.md", String::from_iter((1..=count).map(task)));
    });
}

fn measure(table: &mut Table, what: &str, large: usize, work: fn(&Sandbox, usize)) {
    for count in [large, large * 10] {
        let (sandbox, input) = (started(1_000), format!("{count} {what}"));
        sandbox.register(json!({}));
        sandbox.write("docs/specs/left.md", "# Left\n");
        work(&sandbox, count);
        table.row("claim straight after writing them", &input, millis(time(|| _ = sandbox.claim())));
        let claims = Samples::take(21, |round| {
            let path = format!("src/edited{round}.py");
            sandbox.write(&path, stubs(count + round, 1));
            claim_listing(&sandbox, &path)
        });
        table.row("claim after an edit", &input, millis(claims.median()));
        table.row("memory", &input, format_args!("{} MiB peak", memory(&sandbox, "VmHWM")));
    }
}
