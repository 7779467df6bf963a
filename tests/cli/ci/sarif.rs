//! The SARIF report, held against its schema.

use super::*;
use crate::operator::fixtures::tool::{installed, installed_at};
use crate::support::Ran;

#[test]
#[ignore = "needs the SARIF schema: run .ci/run"]
fn the_report_fits_the_schema_of_sarif() {
    let sandbox = unfinished("");
    sandbox.write("ü b%#?.py", "def f():\n    raise NotImplementedError\n# FIXME: [x](y) {0} \\\n");
    sandbox.write("docs/plans/p.md", "### Task 1: a\n- [ ] Create `src/rows.py`\n- [ ] Think\n");
    sandbox.sh("draft docs/specs/s.md");
    sandbox.cli(&["check", "--write", "sarif=../held.json"]).expect(3, &["4 files left"]);
    sandbox.sh("commit; donegate check --defer HEAD --format sarif >../listed.json
        donegate check --base HEAD --format sarif >../empty.json
        sed 's/\"error\"/\"fatal\"/' ../held.json >../broken.json");
    for (file, code) in [("held.json", 0), ("listed.json", 0), ("empty.json", 0), ("broken.json", 1)] {
        let mut command = installed("schemathesis", "check-jsonschema");
        // One of the schema's own patterns has a stray bracket, which only Unicode mode minds.
        command.args(["--regex-variant", "nonunicode"]);
        command.current_dir(&sandbox.root).args(["--schemafile", &installed_at("sarif/schema.json"), file]);
        Ran::from(command.output().unwrap()).expect(code, &[]);
    }
}
