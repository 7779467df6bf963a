//! An artifact is more than its path.

use serde_json::json;

use crate::support::{Sandbox, deleted, unbuilt};

#[test]
fn a_pass_of_one_draft_does_not_clear_another_at_its_path() {
    let mut sandbox = Sandbox::with_repo();
    sandbox.configure(&json!({"checks": ["true"]}));
    sandbox.start();
    sandbox.register(json!({}));
    sandbox
        .sh("git switch -qc side; draft scripts/a.sh; commit; git switch -q main; donegate status; draft scripts/a.sh");
    sandbox.cli(&["verify", "scripts/a.sh"]);
    let verdict = sandbox.claim();
    assert_eq!((unbuilt(&verdict), deleted(&verdict)), (vec!["scripts/a.sh"], vec!["scripts/a.sh"]));
}

#[test]
fn a_copy_of_an_older_spec_is_new_and_a_renamed_draft_is_explained() {
    let sandbox = Sandbox::with_run();
    sandbox.sh("cp docs/specs/old.md docs/specs/a.md; donegate status; mv docs/specs/a.md docs/specs/b.md");
    assert_eq!(unbuilt(&sandbox.claim()), ["docs/specs/b.md"]);
    sandbox.cli(&["explain", "docs/specs/b.md"]).expect(0, &["docs/specs/a.md was moved to docs/specs/b.md"]);
}

#[test]
fn a_restored_script_keeps_its_mode_and_a_link_stays_one() {
    let sandbox = Sandbox::with_run();
    sandbox.sh("draft scripts/a.sh; chmod +x scripts/a.sh; ln -s old.sh scripts/b.sh");
    assert_eq!(unbuilt(&sandbox.claim()), ["scripts/a.sh", "scripts/b.sh"]);
    let script = "rm scripts/[ab].sh; donegate restore scripts/a.sh >&2; donegate restore scripts/b.sh >&2
        test -x scripts/a.sh; readlink scripts/b.sh";
    assert_eq!(sandbox.sh(script), "old.sh\n");
}
