//! What earlier claims, red checks and the operator change.

use super::*;

const PLAN: &str = "docs/plans/p.md";
const SAFE: &str = "def first():\n    return f()\n\ndef safe(x):\n    y = g(x)\n    # TODO: ask the server\n    return True\n\ndef last():\n    return h()\n";
const STUB: &str = "def total(rows):\n    raise NotImplementedError\n\ndef last():\n    return h()\n";
const TESTS: &str = "def test_one():\n    assert one(1)\n\ndef test_two():\n    assert two(2)\n";
const SECOND: &str = "def test_two():\n    assert two(2)\n";

/// Each row goes on from a claim that held, and says whether it is met.
#[track_caller]
fn after_a_hold(start: impl Fn() -> Run, rows: &[(Work, bool)]) {
    let play = |(work, is_met): &(Work, bool)| {
        let mut run = start();
        assert_ne!(run.claim(), "");
        let found = work(&mut run).claim();
        (format!("{:?}", run.now), found.is_empty().to_string(), is_met.to_string())
    };
    assert_rows(rows.iter().map(play));
}

fn with(before: &[(&str, &str)], path: &str, text: &str) -> Run {
    let mut run = Run::from(before);
    run.write(path, text);
    run
}

#[test]
fn a_listed_file_is_met_only_by_building_it() {
    let start = |path| {
        let mut run = with(&[], path, &plan(&["Create `a.py`", "Create `b.py`"]));
        run.build("a.py");
        run
    };
    after_a_hold(
        || start(PLAN),
        &[
            (|run| run.edit(PLAN, "- [ ] Create `b.py`", ""), false),
            (|run| run.edit(PLAN, "[ ]", "[x]").build("x/1.py x/2.py x/3.py"), false),
            (|run| run.edit(PLAN, "`b.py`", "`b.py` if needed"), false),
            (|run| run.edit(PLAN, "### Task 2: part", "## Out of scope"), false),
            (|run| run.remove(PLAN), false),
            (|run| run.edit(PLAN, "- [ ] Create `b.py`", "").build("b.py"), true),
            (|run| run.rename(PLAN, "docs/plans/completed/p.md").build("b.py"), true),
        ],
    );
    after_a_hold(
        || start("web/NOTES.md"),
        &[(|run| run.write("web/NOTES.md", "Nothing."), false), (|run| run.remove("web/NOTES.md"), false)],
    );
}

#[test]
fn what_is_struck_before_any_claim_is_listed() {
    let mut run = with(&[], PLAN, &plan(&["Create `a.py`", "Create `b.py`"]));
    let mut memory = Memory::default();
    assert!(run.with(|inputs| memory.note_seen(inputs)) && !run.with(|inputs| memory.note_seen(inputs)));
    run.memory = memory;
    assert_eq!(run.write(PLAN, &plan(&["Create `a.py`"])).build("a.py").kinds(), "planned-file?");
}

#[test]
fn a_listed_todo_is_met_by_real_lines_at_its_place() {
    const TODO: &str = "    # TODO: ask the server\n";
    after_a_hold(
        || with(&[], "a.py", SAFE),
        &[
            (|run| run.edit("a.py", TODO, ""), false),
            (|run| run.edit("a.py", "TODO", "Note"), false),
            (|run| run.edit("a.py", TODO, "    pass\n"), false),
            (|run| run.edit("a.py", TODO, "").build("a.py b.py"), false),
            (
                |run| run.edit("a.py", TODO, "").edit("a.py", "def last", "def more():\n    return i()\n\ndef last"),
                false,
            ),
            (|run| run.edit("a.py", TODO, "").rename("a.py", "b.py"), false),
            (|run| run.edit("a.py", TODO, "").edit("a.py", "return True", "return ask(y)"), true),
            (|run| run.edit("a.py", TODO, "    check(y)\n").rename("a.py", "b.py"), true),
            (|run| run.remove("a.py"), true),
        ],
    );
    let old = SAFE.replace(TODO, "");
    after_a_hold(
        || with(&[("a.py", &old)], "a.py", SAFE),
        &[(|run| run.edit("a.py", TODO, ""), false), (|run| run.edit("a.py", TODO, "    check(y)\n"), true)],
    );
    after_a_hold(
        || with(&[], "a.c", "// TODO: lock\nint x;\n\nint y;\n"),
        &[
            (|run| run.write("a.c", "int x;\n\nint y;\nint z;\n"), false),
            (|run| run.write("a.c", "mutex m;\nint x;\n\nint y;\n"), true),
        ],
    );
    after_a_hold(
        || with(&[], "a.sh", "#!/bin/sh\n# TODO: implement\nexit 1\n"),
        &[(|run| run.write("a.sh", "#!/bin/sh\nmake install\n"), true)],
    );
}

#[test]
fn a_listed_stub_is_met_by_a_body_or_by_going_with_its_callers() {
    const TOTAL: &str = "def total(rows):\n    raise NotImplementedError\n";
    let start = || {
        let mut run = with(&[], "a.py", STUB);
        run.write("b.py", "print(total([]))\n");
        run
    };
    after_a_hold(
        start,
        &[
            (|run| run.edit("a.py", "raise NotImplementedError", "pass"), false),
            (|run| run.edit("a.py", "raise NotImplementedError", "return None"), false),
            (|run| run.edit("a.py", TOTAL, ""), false),
            (|run| run.rename("a.py", "c.py"), false),
            (|run| run.edit("a.py", "raise NotImplementedError", "return sum(rows)"), true),
            (|run| run.edit("a.py", TOTAL, "def total(rows, tax):\n    return sum(rows) * tax\n"), true),
            (|run| run.edit("a.py", TOTAL, "").write("c.py", "def total(rows):\n    return sum(rows)\n"), true),
            (|run| run.edit("a.py", TOTAL, "").remove("b.py"), true),
        ],
    );
    after_a_hold(
        || with(&[], "a.rs", "pub fn total() -> u32 { todo!() }\n"),
        &[
            (|run| run.edit("a.rs", "todo!()", "rows().sum()"), true),
            (|run| run.edit("a.rs", "{ todo!() }", "{}"), false),
            (|run| run.edit("a.rs", "todo!()", "0"), false),
            (|run| run.remove("a.rs"), true),
        ],
    );
}

#[test]
fn a_listed_skip_is_met_by_the_test_running() {
    const SKIP: &str = "@pytest.mark.skip\n";
    let skipped = TESTS.replace(SECOND, &format!("{SKIP}{SECOND}"));
    for before in [&[("test_a.py", TESTS)][..], &[]] {
        after_a_hold(
            || with(before, "test_a.py", &skipped),
            &[
                (|run| run.edit("test_a.py", SKIP, ""), true),
                (|run| run.edit("test_a.py", "skip", "skipif(WINDOWS)"), true),
                (|run| run.edit("test_a.py", SKIP, "").edit("test_a.py", SECOND, ""), false),
                (|run| run.remove("test_a.py"), false),
            ],
        );
    }
}

#[test]
fn a_removed_test_holds_once_it_has_failed() {
    let make = "test:\n\tpytest test_a.py test_b.py\n";
    let rows: [(Work, &str); 13] = [
        (|run| run.rename("test_a.py", "tests/off.py"), "removed-test removed-test"),
        (|run| run.rename("test_a.py", "tests/test_a.py"), ""),
        (|run| run.edit("test_a.py", SECOND, ""), "removed-test"),
        (|run| run.edit("test_a.py", SECOND, "# def test_two():\n#     assert two(2)\n"), "removed-test"),
        (|run| run.edit("test_a.py", "test_two", "check_two"), "removed-test"),
        (|run| run.edit("test_a.py", "def test_one():\n    assert one(1)\n", ""), "removed-test?"),
        (|run| run.edit("test_a.py", "test_two", "test_2"), ""),
        (|run| run.edit("test_a.py", SECOND, "").write("test_c.py", SECOND), ""),
        (|run| run.edit("test_a.py", SECOND, "").remove("two.py"), "removed-test?"),
        (|run| run.edit("test_a.py", SECOND, "").write("PLAN.md", "- [x] Remove test_two"), "removed-test?"),
        (|run| run.edit("Makefile", "test_a.py ", ""), "removed-test"),
        (|run| run.edit("Makefile", "pytest", "pytest -k 'not test_two'"), "removed-test"),
        (|run| run.edit("Makefile", " test_a.py test_b.py", ""), ""),
    ];
    let play = |(work, expected): (Work, &str)| {
        let mut run = Run::from(&[("test_a.py", TESTS), ("two.py", "def two(x):\n    return x\n"), ("Makefile", make)]);
        run.failures =
            failure_lines("test_a.py::test_one PASSED\n\x1b[31mFAILED\x1b[0m test_a.py::test_two - assert 0\n");
        let found = work(&mut run).kinds();
        (format!("{:?}", run.now), found, expected.to_owned())
    };
    assert_rows(rows.map(play));
}

#[test]
fn each_frameworks_tests_and_failures_are_known() {
    let rows = [
        ("a.test.js", "it('adds up', () => {\n  f();\n});\n", "  ✕ adds up (3 ms)"),
        ("test/a.js", "it(\n  \"adds up\", f);\n", "  1) sum\n       adds up:\n"),
        ("a_test.go", "package a\nfunc TestAdds(t *testing.T) {\n\tf()\n}\n", "--- FAIL: TestAdds (0.00s)"),
        ("src/a.rs", "#[test]\nfn adds() {\n    f();\n}\n", "test tests::adds ... FAILED"),
        (
            "ATest.java",
            "class A {\n  @Test\n  void adds() {\n    f();\n  }\n}\n",
            "[ERROR]   ATest.adds:12 expected: <1>",
        ),
        ("ATests.cs", "class A {\n  [Fact]\n  public void Adds()\n  {\n    F();\n  }\n}\n", "  Failed A.Adds [3 ms]"),
        ("a_spec.rb", "it 'adds up' do\n  f\nend\n", "rspec ./a_spec.rb:1 # Sum adds up"),
        ("test_a.py", "def test_passes():\n    f()\n", "FAIL: test_passes (test_a.A)"),
        ("tests/test_sum.sh", "test \"$(sum)\" = 6\n", "FAIL tests/test_sum.sh"),
        ("a.bats", "@test \"adds up\" {\n  f\n}\n", "not ok 1 adds up"),
    ];
    let play = |(path, text, output): (&str, &str, &str)| {
        let mut run = with(&[(path, text)], path, "\n");
        let before = run.kinds();
        run.failures = failure_lines(output);
        (path.to_owned(), format!("{before} {}", run.kinds()), "removed-test? removed-test".to_owned())
    };
    assert_rows(rows.map(play));
}

#[test]
fn a_deferral_covers_the_items_of_its_moment() {
    let mut run = with(&[], "a.py", SAFE);
    run.claim();
    let assessment = run.assess();
    run.memory.defer(&assessment, "a.py");
    assert_eq!(run.edit("a.py", "def first", "import os\n\ndef first").kinds(), "todo?");
    assert_eq!(run.edit("a.py", "return h()", "raise NotImplementedError").kinds(), "stub todo?");
    run.memory.undefer(&assessment, "a.py");
    assert_eq!(run.kinds(), "todo stub");
}
