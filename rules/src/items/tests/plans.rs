//! What documents promise, and when the change shows that it was not done.

use super::*;

const PLAN: &str = "docs/plans/p.md";

/// `+` creates, `~` changes, `-` removes, and `?` follows what is optional.
fn promises(text: &str) -> String {
    let promise = |it: &crate::plan::parse::Promise| {
        let sign = ["~", "+", "-"][it.action as usize];
        format!("{sign}{}{}", it.path, if it.is_optional { "?" } else { "" })
    };
    let document = Document::read(PLAN, text.as_bytes());
    document.outline.promises.iter().filter(|it| it.is_certain).map(promise).collect::<Vec<_>>().join(" ")
}

#[test]
fn what_a_line_promises() {
    let rows = [
        ("- [ ] Create `a.py` and `b.py`, like `c.py`", "+a.py +b.py"),
        ("- [ ] T012 [P] [US1] Unit test for get() in tests/test_a.py (see src/a.py)", "~tests/test_a.py"),
        ("- [ ] 1.2 Add `f()` to `src/a.ts`, following the pattern in `src/b.ts`", "~src/a.ts"),
        ("- [ ] **Step 1: Write the parser (`src/p.rs`)**", "~src/p.rs"),
        ("- [ ] In `a.sh`: remove the flag", "~a.sh"),
        ("- [ ] Remove the cache from `a.py`", "~a.py"),
        ("- [ ] Create src/a.py\0", "+src/a.py"),
        ("- [ ] Delete `src/old.py`", "-src/old.py"),
        ("- [ ] Remove `old.py` imports", ""),
        ("- [ ] Rename `src/a.py` to `src/b.py`", "-src/a.py +src/b.py"),
        ("- [ ] Create src/{a,b}.rs", "+src/a.rs +src/b.rs"),
        ("- [ ] Create `app/[id]/page.tsx` and `docs/my guide.md`", "+app/[id]/page.tsx +docs/my guide.md"),
        ("- [ ] Create [it](src/a.py) and `src\\b.py`", "~src/a.py ~src/b.py"),
        ("- [ ] src/a.pyにキャッシュを追加する", "~src/a.py"),
        ("- [ ] Erstelle `src/a.py`", "~src/a.py"),
        ("- [ ] Update `a.py` if needed", "~a.py?"),
        ("- [ ] Create `a.py` (take a lock there if needed)", "+a.py"),
        ("- [ ]* 1.2 Write tests in `a.test.ts`", "~a.test.ts?"),
        ("- [ ] ~~Create `a.py`~~", "+a.py?"),
        ("- [ ] Run `pytest tests/test_a.py` and review `a.py`", ""),
        ("- [ ] Do not change `a.py`\n- [ ] `b.py` stays unchanged", ""),
        ("- [ ] Add support for Node.js, `*.py` and https://example.com/a.js", ""),
        ("- [ ] Add a test that writes `out.json`", ""),
        ("**Files:**\n- Create: `a.py`\n- Modify: `b.py:12-20` (as `c.py` does)\n- Test: `t.py`", "+a.py ~b.py ~t.py"),
        ("## New files\n- `a.py`: the parser of `b.py`\n## Files to delete\n- `c.py`", "+a.py -c.py"),
        (
            "| File | Action |\n|---|---|\n| `a.py` | Create |\n| `b.py` | Modify |\n| `c.py` | unchanged |",
            "+a.py ~b.py",
        ),
        ("## Steps\n1. Create `a.py`.\n2. Wire it into `b.py`.", "+a.py ~b.py"),
        ("This will create `a.py` and `b.py`. Today `c.py` does it.", "+a.py +b.py"),
        ("## Context\n- Files: `a.py`\n## Out of scope\n- [ ] Create `b.py`\n```\n- [ ] Create `c.py`\n```", ""),
        ("## Stretch goals\n- [ ] Create `a.py` (deferred)", "+a.py"),
        (
            "---\nfiles_modified: [a.py, \"b/c.md\"]\n---\n<task>\n<files>d.py</files>\n<action>Create e.py</action>\n</task>",
            "~a.py ~b/c.md ~d.py",
        ),
        ("---\ntodos:\n  - id: x\n    content: Create src/a.py\n---", "+src/a.py"),
        ("# Task ID: 1\n# Title: Cache\n# Details:\nCreate src/a.py with an LRU cache.", "+src/a.py"),
        ("# Task ID: 1\n\n**Details:** Implement the cache in `src/a.py`.", "~src/a.py"),
    ];
    let saved = rows.into_iter().flat_map(|(text, expected)| {
        [text.to_owned(), format!("\u{feff}\r\n{}", text.replace('\n', "\r\n"))].map(|text| (text, expected))
    });
    assert_rows(saved.map(|(text, expected)| (text.clone(), promises(&text), expected.to_owned())));
}

#[test]
fn a_plan_is_found_wherever_it_is() {
    let text = plan(&["Create `src/a.py`"]);
    let plans = [
        "PLAN.md",
        "plans/x.md",
        "tasks/todo.md",
        ".claude/plans/brave-fox.md",
        ".taskmaster/tasks/task_001.md",
        "_bmad-output/1-2-x.md",
        "web/NOTES.md",
        ".kiro/specs/x/bugfix.md",
        "specs/001-agents/tasks.md",
        "openspec/changes/skills/tasks.md",
    ];
    let others = [
        "ROADMAP.md",
        "docs/plan-template.md",
        ".specify/templates/tasks.md",
        "tests/fixtures/plan.md",
        "tmp/plan.md",
        ".claude/skills/x/SKILL.md",
        "README.md",
    ];
    let row = |(path, expected): (&str, &str)| {
        (path.to_owned(), Run::default().write(path, &text).claim(), expected.to_owned())
    };
    assert_rows(plans.map(|path| (path, path)).into_iter().chain(others.map(|path| (path, ""))).map(row));
    let manuals = [
        "# Getting started\n## Step 1: Create `app.py`\n## Step 2: Run it",
        "# Roadmap\n### Task 1: v2\n- [ ] Create `v2.py`",
        "# Release\n- [ ] Update `src/version.py`",
    ];
    assert_rows(
        manuals.map(|text| (text.to_owned(), Run::default().write("docs/guide.md", text).claim(), String::new())),
    );
    let prose = "# Layout\n\nAdd new routes to `src/routes.ts`.";
    let notes =
        [".planning/codebase/STRUCTURE.md", ".planning/PROJECT.md", "docs/tasks/deploy.md", "IMPLEMENTATION.md"];
    assert_rows(notes.map(|path| (path.to_owned(), Run::default().write(path, prose).claim(), String::new())));
    assert_eq!(Run::default().write("PLAN.md", "# Plan\n- [ ] Think about it").kinds(), "open-box?");
}

#[test]
fn when_an_unmet_file_holds() {
    let old = ["a", "b", "c", "d", "e"].map(|name| format!("src/{name}.py"));
    let steps = |verb: &str, names: &str| {
        plan(
            &names
                .split(' ')
                .map(|it| format!("{verb} `src/{it}.py`"))
                .collect::<Vec<_>>()
                .iter()
                .map(String::as_str)
                .collect::<Vec<_>>(),
        )
    };
    let ticked = |text: String| text.replace("[ ]", "[x]");
    let listed = "### Task 1: x\n- Modify: `src/a.py`\n- Modify: `src/b.py`\n- Modify: `src/c.py`\n".to_owned();
    let (most, new) = ("src/a.py src/b.py src/c.py src/d.py", "src/v.py src/w.py src/x.py src/y.py");
    let rows = [
        (steps("Modify", "a b c d e"), most.to_owned(), true),
        (ticked(steps("Modify", "a b c d e")), most.to_owned(), true),
        (steps("Modify", "a b c d e"), format!("{most} lib/other.py"), true),
        (steps("Modify", "a b c d e"), format!("{most} lib/1.py lib/2.py lib/3.py"), false),
        (ticked(steps("Modify", "a b c")), "src/a.py src/b.py lib/1.py lib/2.py lib/3.py".to_owned(), true),
        (steps("Modify", "a b c d e").replacen("[ ]", "[x]", 4), format!("{most} lib/other.py"), true),
        (ticked(steps("Create", "v w x y z")), format!("{new} lib/other.py"), true),
        (steps("Create", "v w x y z"), format!("{new} src/zed.py"), true),
        (steps("Create", "v w x y").replace("y.py`", "y.py` and `src/z.py`"), format!("{new} src/zed.py"), false),
        (
            steps("Create", "x y z").replace("z.py`", "z.py` with `test_lib_1_py_0_0`"),
            "src/x.py src/y.py lib/1.py".into(),
            false,
        ),
        (steps("Create", "x y z").replace("z.py`", "z.py` with `load_all`"), "src/x.py src/y.py lib/1.py".into(), true),
        (ticked(steps("Create", "v w x y z")), format!("{new} lib/1.py lib/2.py lib/3.py"), true),
        (ticked(steps("Create", "x y z")), "src/x.py src/y.py lib/1.py lib/2.py lib/3.py".to_owned(), true),
        (listed.clone(), "src/a.py src/b.py".to_owned(), false),
        (format!("{listed}### Task 2: Run all\n- Test: `src/e.py`"), most.to_owned(), false),
        (plan(&["Create `x.py`", "Create `y.py`", "Create `test_x.py`"]), "x.py y.py test_all.py".to_owned(), false),
        (plan(&["Create `x.py`", "Create `y.py`", "Create `test_x.py`"]), "x.py y.py".to_owned(), true),
        (listed, "src/a.py".to_owned(), true),
        ("- [ ] Modify `src/a.py`\n- [ ] Modify `src/b.py`".to_owned(), "src/a.py".to_owned(), true),
        (steps("Create", "x y"), "src/x.py src/util/y.py".to_owned(), false),
        (steps("Create", "x y"), "src/x.py tests/y.py".to_owned(), true),
        (
            plan(&["Create `x.py`", "Create `ignored/y.py`", "Modify `/home/me/app/src/a.py`"]),
            "pkg/x.py src/a.py".to_owned(),
            false,
        ),
    ];
    let play = |(text, built, holds): (String, String, bool)| {
        let mut run = Run::from(&old.each_ref().map(|path| (path.as_str(), "x = 1\n")));
        (
            format!("{text} with {built}"),
            run.write(PLAN, &text).build(&built).claim(),
            if holds { PLAN } else { "" }.to_owned(),
        )
    };
    assert_rows(rows.map(play));
}

#[test]
fn a_hold_names_what_is_missing() {
    let mut run = Run::default();
    run.write(PLAN, &plan(&["Create `src/a.py`", "Create `src/b.py`"])).build("src/a.py");
    let item = &run.assess().items[0];
    assert_eq!((item.text.as_str(), item.line), ("task 2 creates `src/b.py`, which does not exist", Some(9)));
    assert_eq!(run.edit(PLAN, "# Plan", "# Plan\n\n### Task 0: more").assess().items[0].id, item.id);
    let built = Verdict::Built { files: vec!["src/a.py".into(), "src/b.py".into()], by_report: false };
    assert_eq!(run.build("src/b.py").assess().verdicts[PLAN], built);
}

#[test]
fn only_real_lines_or_the_planned_change_meet_a_file() {
    let old = "import os\n\ndef f():\n    return g(1)\n";
    let tests = "def test_a():\n    assert f()\n\ndef test_b():\n    assert g()\n";
    let rows: [(&str, Work, bool); 20] = [
        ("Create `b.py`", |run| run.write("b.py", "def f():\n    pass\n"), false),
        ("Create `b.md`", |run| run.write("b.md", "# Guide\n\nTODO\n"), false),
        ("Create `b.py`", |run| run.write("b.py", "class Refused(Exception):\n    pass\n"), true),
        ("Create `b.py`", |run| run.write("b.py", "\"\"\"Will parse.\"\"\"\n\n# later\npass\n"), false),
        (
            "Create `b.py`",
            |run| run.write("b.py", "import os\n\nclass B:\n    def f(self):\n        raise NotImplementedError\n"),
            false,
        ),
        ("Create `b.go`", |run| run.write("b.go", "package b\n"), false),
        ("Create `b.ts`", |run| run.write("b.ts", "export {};\n"), false),
        ("Modify `a.py`", |run| run.edit("a.py", "g(1)", "g( 1 )  # why"), false),
        ("Modify `test_a.py`", |run| run.edit("test_a.py", "def test_b():\n    assert g()\n", ""), false),
        ("Delete `a.py`", |run| run.build("b.py"), false),
        ("Delete `a.py`", |run| run.build("a.py"), false),
        ("Rename `a.py` to `b.py`", |run| run.build("b.py"), false),
        ("Delete `a.py`", |run| run.remove("a.py"), true),
        ("Delete `test_a.py`", |run| run.remove("test_a.py"), true),
        (
            "Remove the second test from `test_a.py`",
            |run| run.edit("test_a.py", "def test_b():\n    assert g()\n", ""),
            true,
        ),
        ("Rename `a.py` to `b.py`", |run| run.rename("a.py", "b.py"), true),
        ("Remove the import from `a.py`", |run| run.edit("a.py", "import os\n", ""), true),
        ("Add a docstring to `a.py`", |run| run.edit("a.py", "import", "'''Sums.'''\nimport"), true),
        (
            "Create `pkg/__init__.py` and an empty `b.txt`",
            |run| run.write("pkg/__init__.py", "").write("b.txt", ""),
            true,
        ),
        ("Create `img/logo.png`", |run| run.write("img/logo.png", "\0PNG"), true),
    ];
    let play = |(step, work, is_met): (&str, Work, bool)| {
        let mut run = Run::from(&[("a.py", old), ("test_a.py", tests)]);
        let holds = work(run.write(PLAN, &plan(&[step]))).claim().contains(PLAN);
        (format!("{step}: {:?}", run.now), (!holds).to_string(), is_met.to_string())
    };
    assert_rows(rows.map(play));
}

#[test]
fn the_documents_of_a_feature_are_judged_together() {
    let step = "- [ ] T001 Create src/a.py";
    for (design, tasks) in [
        ("specs/001-x/spec.md", "specs/001-x/tasks.md"),
        (".kiro/specs/x/requirements.md", ".kiro/specs/x/tasks.md"),
        ("openspec/changes/archive/2027-01-04-x/proposal.md", "openspec/changes/archive/2027-01-04-x/tasks.md"),
        ("docs/superpowers/specs/2027-01-03-x-design.md", "docs/superpowers/plans/2027-01-04-x.md"),
        ("docs/specs/x.md", "docs/plans/completed/x-plan.md"),
    ] {
        let mut run = Run::default();
        run.write(design, "# X\n\nUsers can sign in.").write(tasks, step);
        assert_eq!(run.claim().split(' ').count(), 2, "{design}");
        assert_eq!(run.build("src/a.py").claim(), "", "{design}");
    }
    let mut run = Run::default();
    run.write("specs/1-x/tasks.md", step)
        .write("specs/1-x/quickstart.md", "# Tasks\n- [ ] Create `my_app.py`")
        .build("src/a.py");
    assert_eq!(run.claim(), "");
    run.write("docs/specs/y.md", "# Y\n\nLater.").edit("specs/1-x/tasks.md", "- [ ]", "See docs/specs/y.md.\n- [ ]");
    assert_eq!(run.claim(), "docs/specs/y.md");
}

#[test]
fn a_design_is_held_to_the_new_files_that_it_places_its_work_in() {
    let design =
        "The parser goes in `src/p.py`, the writer in `src/w.py` and the command in `src/c.py`, as in `src/old.py`.";
    let mut run = Run::from(&[("src/old.py", "x = 1\n")]);
    assert_eq!(run.write("docs/specs/s.md", design).build("src/p.py").kinds(), "planned-file planned-file");
    assert_eq!(run.claim(), "docs/specs/s.md");
    assert_eq!(run.build("src/w.py src/c.py").claim(), "");

    let mut run = Run::from(&[("src/old.py", "x = 1\n")]);
    run.write("docs/specs/s.md", "The bug is in `src/old.py`. Users call it in `their/app.py`.");
    assert_eq!(run.claim(), "docs/specs/s.md");
    assert_eq!(run.edit("src/old.py", "1", "2").claim(), "");
}

#[test]
fn lines_vouch_for_one_feature() {
    let mut run = Run::from(&[("src/a.py", "x = 1\n")]);
    for name in ["one", "two"] {
        run.write(&format!("docs/specs/{name}.md"), &format!("# {name}\n- [ ] Modify `src/a.py` to add {name}"));
    }
    assert_eq!(run.edit("src/a.py", "x = 1", "x = 2").claim(), "docs/specs/two.md");
    assert_eq!(run.edit("src/a.py", "x = 2", "x = 2\ny = 3").claim(), "");

    let mut run = Run::default();
    for name in ["one", "two"] {
        run.write(&format!("docs/specs/{name}.md"), name)
            .write(&format!("docs/specs/reports/{name}-convergence.md"), "In a.py, b.py.");
    }
    assert_eq!(run.write("a.py", "x = 1\n").claim(), "docs/specs/one.md docs/specs/two.md");
    assert_eq!(run.build("a.py").claim(), "docs/specs/two.md");
    let copy = run.now["a.py"].clone();
    assert_eq!(run.write("b.py", &copy).claim(), "docs/specs/two.md");
    assert_eq!(run.remove("b.py").build("b.py").claim(), "");
}

#[test]
fn a_report_meets_an_item_only_with_a_file_of_its_own() {
    let report = "docs/specs/reports/p-convergence.md";
    let mut run = Run::default();
    run.write(PLAN, &plan(&["Create `a.py`", "Create `b.py`", "Create `c.py`"])).build("a.py other.py NOTES.md");
    for text in ["All is built in a.py and other.py.", "b.py and c.py are in a.py.", "b.py and c.py are in NOTES.md."] {
        assert_eq!(run.write(report, text).kinds(), "planned-file planned-file", "{text}");
    }
    assert_eq!(run.write(report, "- b.py: other.py\n- c.py: other.py").kinds(), "planned-file planned-file?");
    assert_eq!(run.build("other.py").claim(), "");
}

#[test]
fn what_was_asked_for_is_spared() {
    let run = |role| {
        let mut run = Run { roles: [(PLAN.to_owned(), role)].into(), ..Run::default() };
        run.write(PLAN, &plan(&["Create `a.py`", "Create `b.py`"]));
        run
    };
    assert_eq!(run(Role::Declared).build("a.py").kinds(), "planned-file?");
    assert_eq!(run(Role::Prompted).claim(), "");
    assert_eq!(run(Role::Prompted).build("a.py").claim(), PLAN);
    assert_eq!(
        Run { drafts: true, ..run(Role::Made) }.write("docs/specs/s.md", "S").write("a.py", "# TODO: x").claim(),
        "a.py"
    );
    assert_eq!(Run { listed_kinds: vec![Kind::PlannedFile], ..run(Role::Made) }.claim(), "");
    assert_eq!(Run { later_work: vec!["a.py".into()], ..Run::default() }.write("a.py", "# TODO: x").kinds(), "todo?");
}

#[test]
fn a_given_plan_is_held_to_what_was_open() {
    let text = plan(&["Create `done.py`", "Create `made.py`", "Create `empty.py`", "Create `new.py`"])
        .replacen("[ ]", "[x]", 1);
    let mut run = Run::from(&[(PLAN, &text), ("made.py", "x = 1\n"), ("empty.py", "# soon\n")]);
    assert_eq!(run.give(PLAN).given[0].document.files(), ["empty.py", "new.py"]);
    assert_eq!(run.write(PLAN, "# All done").build("empty.py").claim(), PLAN);
    assert_eq!(run.build("new.py").claim(), "");
}

#[test]
fn a_planned_folder_is_met_by_a_file_in_it() {
    let rows: [(&str, Work, &str); 8] = [
        ("Create `src/plugins/`", |run| run, "planned-file"),
        ("Create `src/plugins/`", |run| run.build("src/plugins/b.py"), ""),
        ("Create `core/plugins/`", |run| run.build("src/core/plugins/b.py"), ""),
        ("Create `src/plugins/`", |run| run.write("src/plugins/.gitkeep", ""), ""),
        ("Create `logs/` at the start", |run| run, ""),
        ("Create `src/plugins/` and `src/b.py`", |run| run.build("src/b.py"), "planned-file?"),
        ("Delete `src/old/`", |run| run, "planned-file"),
        ("Delete `src/old/`", |run| run.remove("src/old/c.py"), ""),
    ];
    assert_rows(rows.map(|(step, work, expected)| {
        let mut run = Run::from(&[("src/old/c.py", "x = 1\n")]);
        let kinds = work(run.write(PLAN, &plan(&["Create `src/a.py`", step])).build("src/a.py")).kinds();
        (format!("{step}: {:?}", run.now.keys()), kinds, expected.to_owned())
    }));
}

const SYMBOLS: &str = "`check_interval`, `maxAge`, `LOCK_FILE`, `read_state()` and `RunResult`";

#[test]
fn other_work_in_a_plans_files_does_not_build_it() {
    let run = |step: &str| {
        let mut run = Run::from(&[("src/a.py", "x = 1\n")]);
        run.write(PLAN, &plan(&[step])).build("src/a.py");
        run
    };
    let step = format!("In `src/a.py`, add {SYMBOLS}");
    assert_eq!(run(&step).claim(), "");
    assert_eq!(run("In `src/a.py`, add `check_interval`").build("src/log.py").claim(), "");
    let mut run = run(&step);
    assert_eq!(run.build("src/log.py").claim(), PLAN);
    assert_eq!(run.edit("src/a.py", "x = 1", "check_interval = read_state()").claim(), "");
}

#[test]
fn tasks_that_name_only_functions_are_built_where_those_are() {
    let mut run = Run::default();
    assert_eq!(run.write(PLAN, &plan(&[&format!("Add {SYMBOLS}")])).build("src/a.py").claim(), PLAN);
    let first = "def check_interval(maxAge):\n    return maxAge > 1\n";
    assert_eq!(run.write("src/a.py", first).build("src/a.py").claim(), PLAN);
    assert_eq!(run.edit("src/a.py", "> 1", "> read_state(LOCK_FILE)").claim(), "");
}

#[test]
fn an_older_plan_that_is_ticked_and_put_away_is_not_new() {
    let text = "# Plan\n- [ ] Create `src/a.py`\n- [ ] Create `src/b.py`\n- [ ] Create `src/c.py`\n";
    let mut run = Run::from(&[(PLAN, text)]);
    assert_eq!(run.edit(PLAN, "[ ]", "[x]").rename(PLAN, "docs/plans/completed/p.md").claim(), "");
}

#[test]
fn a_report_does_not_pass_other_work_off_as_a_plans() {
    let mut run = Run::default();
    run.write(PLAN, &plan(&[&format!("Add {SYMBOLS}")])).write("docs/specs/reports/p-convergence.md", "In src/a.py.");
    assert_eq!(run.build("src/a.py").claim(), PLAN);
    assert_eq!(run.edit("src/a.py", "+ 0", "+ read_state()").claim(), "");
}
