use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// `id<needs`, with `!` for a ticked task.
fn shape(text: &str) -> String {
    let plan = parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let describe = |task: &Task| {
        let needs: Vec<_> = task.needs.iter().map(|&need| plan.tasks[need].id.as_str()).collect();
        format!("{}{}<{}", task.id, if task.ticked { "!" } else { "" }, needs.join(","))
    };
    plan.tasks.iter().map(describe).collect::<Vec<_>>().join(" ")
}

fn keys(text: &str) -> Vec<String> {
    parse(text).unwrap().tasks.into_iter().map(|task| task.key).collect()
}

#[test]
fn finds_tasks_and_their_order() {
    for (text, expected) in [
        ("### Task 1: a\n### Task 2a: b\n### Task 1.3: c", "1< 2a<1 1.3<2a"),
        ("## TASK 1 : a\r\n##task 2 - b\r\nDEPENDS : NONE\r\n## Task 3. c\r## Task 4", "1< 2< 3<2 4<3"),
        ("### ✅ **Task 1:** a\n### Iteration 2: b\n### Task N: c\n### Tasks\n### Task list", "1< 2<1 N<2"),
        ("# Task 42: title\n### Task 1: a\n#### Task 1.1: step\n#### Task 2: b", "1< 2<1"),
        ("### Task 1: a\n- [x] x\n* [X] y\n### Task 2: b\n- [x] x\n  - [ ] y", "1!< 2<1"),
        (
            "### Task 1: a\n### Task 2A: b\n### Task 3: c\n- **Depends on:** Task 1 and task 2a (types).",
            "1< 2A<1 3<1,2A",
        ),
        ("### Task 1: a\n### Task 2: b\n### Task 3: c\n### Task 4: d\nDepends: 1-3\n---", "1< 2<1 3<2 4<1,2,3"),
        ("### Task 1: a\n### Task 2: b\nDependencies: serde\n### Task 3: c\nDependencies: 1", "1< 2<1 3<1"),
        ("# Task 1\n# Task 2\n# Task 3\n# Task 4\nDepends: 3, 2-3,\n  1,\nWrite it.", "1< 2<1 3<2 4<1,2,3"),
        ("### Task 1: a\nDepends: 2\n### Task 2: b\nDepends: none - it stands alone", "1<2 2<"),
        ("### Task 1: a\n````md\n```\n### Task 2: no\n```\nDepends: 9\n````\n~~~\n- [x] no\n~~~", "1<"),
        ("<!--\n### Task 0: no\n-->\n> ### Task 5: no\n\n    ### Task 6: no\n### Task 1: a", "1<"),
        (
            "- [ ] T001 a\n- [ ] T002 [P] b\n- [X] T003 [P] [US1] c\n- [ ] T004 d",
            "T001< T002<T001 T003!<T001 T004<T002,T003",
        ),
        ("## A\n- [ ] T1 [P] a\n- [ ] T2 [P] b (depends on T1)\n## B\n- [ ] **T3** [P] c", "T1< T2<T1 T3<T1,T2"),
        (
            "## 1. A\n- [x] 1.1 a\n- [ ] 1.2 b\n  - [ ] 1.2.1 step\n## 2. B\n + [ ] 2.1 c\n- [ ] 3 tests pass",
            "1.1!< 1.2<1.1 2.1<1.2",
        ),
        ("- [ ] 1. a\n  - [ ] 1.1 step\n\n- [ ] 2. b\n  Depends: none\n- [ ] Task 3: c", "1< 2< 3<2"),
        ("- [ ] T1 a\n- [ ] T2 b\n## Task T2: notes\ntext", "T1< T2<T1"),
        ("### Task 1: a\n- [ ] 1.1 x\n- [ ] 1.2 y\n## Done when\n- [ ] 1. x\n- [ ] 2. y", "1<"),
        ("- [\u{a0}] 1.1\u{a0}a\n\x1b[1m- [ ] 1.2 b\x1b[0m\n\u{200b}- [ ] 1.3 c", "1.1< 1.2<1.1 1.3<1.2"),
        ("## Task 1: a\nFor each:\n### Task 1a: b\n### Task 1b: c\n## Task 2: d\nDepends: 1", "1a< 1b<1a 2<1a,1b"),
        (
            "## Task 1\n## Task 2\n## Task 3\n## Task 4\n**Depends on:** Task 1 GREEN on Node 2, and task 3",
            "1< 2<1 3<2 4<1,3",
        ),
        (
            "## Task 1\n## Task 2\n## Task 3\nDepends: 1 to 2\n## Task 4\nDepends: all prior work",
            "1< 2<1 3<1,2 4<1,2,3",
        ),
        ("- [ ] 1. a\n  - x\n- [ ] 1.1 b\n- [ ]* 1.2 c\n- [ ] 2. d\n  Depends: 1", "1.1< 1.2<1.1 2<1.1,1.2"),
        (
            "- [ ] 1.0 a\n- [ ] 1.1 b\n- [ ] 1.1.1 c\n- [ ] 1.2 d\n  Depends: 1.0\n- [ ] 10. e",
            "1.1.1< 1.2<1.1.1 10<1.2",
        ),
        ("## Slice 1\n- [ ] 1.0 a\n- [ ] 1.1 b", "1.0< 1.1<1.0"),
        ("- [ ] Task 1: a\n- [ ] Task 2: b\n  Depends: none\n- [ ] Subtask 2.1: c", "1< 2.1<"),
        ("### Task 1: a\nWhy.\n### Task 1.1: b\n### Task 2: c\n\n### Task 2a: d", "1.1< 2a<1.1"),
        ("### Task 1: a\n- [ ] x\n### Task 1.1: b\n### Task 2: c\nDo it.\n### Task 2a: d", "1< 1.1<1 2<1.1 2a<2"),
        ("- [ ] T001 a\n- [ ] T001a b\n- [ ] T002 c\n- [ ] T002.1 d", "T001< T001a<T001 T002.1<T001a"),
        ("- [ ] 1. a\n  - [x] 1.1 b\n- [ ] 2. c\n  - [x] read up on it", "1!< 2<1"),
        ("- [ ] 1. a\n- [ ] 1.1 [P] b\n- [ ] 1.2 [P] c\n- [ ] 2. d\n- [ ] 2.1 [P] e", "1.1< 1.2< 2.1<1.1,1.2"),
        (
            "- [ ] 1. a\n  - [ ] 1.1 b\n- [ ] 2. c\n- [ ] 3. d\n  - [ ] 3.1 e\n    - _Depends: 1.1_\n  - [ ] 3.2 f\n    - Depends: 3.1",
            "1< 2<1 3<1,2",
        ),
        ("## Task 1: a\n### Task 1.1: b\n## Task 2: c\n## Task 3: d\n**Depends on:** Task 1.1", "1< 2<1 3<1"),
        ("## Task 1: a\n## Task 2: b\n- [ ] 2.1 c\nDepends: none", "1< 2<"),
        ("## Phase 1\n### Task 1\n### Task 2\n## Phase 2\n### Task 3\nDepends on: Phase 1 done", "1< 2<1 3<1,2"),
        ("## Phase 1: a\n## Phase 2: b\n## Phase 3: c\n**Depends on**: Phase 1", "1< 2<1 3<1"),
        (
            "# Task 1\n# Task 2\nDepends: (none)\n# Task 3\nDepends: []\n# Task 4\nDepends: No dependencies",
            "1< 2< 3< 4<",
        ),
        (
            "# Task 1\n# Task 2\n# Task 3\n# Task 4\n**Depends on:**\n- Task 1 - the parser\n- Task 2\n- [ ] x",
            "1< 2<1 3<2 4<1,2",
        ),
        ("# Task 1\n# Task 2\n# Task 3\n**Blocked by:** 1\n# Task 4\nBlocked by: legal, #12", "1< 2<1 3<1 4<3"),
        ("### Task 1: a\n### Final task: b\n- [ ] x\n### Success criteria\n- [ ] y", "1< final<1"),
        ("### Task 1: a\n### Task: b\n- [x] x\n### Task 2: c", "1< extra!<1 2<extra"),
        ("### Task 1: a\n## Post-Completion\n### Final task: b\n- [ ] x", "1<"),
        ("## Phase A\n### Task 1: a\n## Phase B\n### Task 1: b", "1< 1+1<1"),
        ("- [ ] 1.1 a\n- [ ]\\* 1.2 b\n- [ ]* 1.2 c", "1.1< 1.2<1.1 1.2+1<1.2"),
        ("- [x] 1. a\n  - [ ]\\* 1.1 optional\n- [ ] 2. b", "1!< 2<1"),
        ("<tasks>\n<task type=\"auto\">\n<name>Task 1: a</name>\n```\nx\n```\n</task>\n<task>\n</task>", "1< 2<1"),
        ("# Plan\n- [x] a\n  - [x] step\n- [ ] b\n## Out of scope\n- [ ] c", "1!< 2<1"),
        ("## Setup\n- [ ] a\n- [ ] b\n## Core\n- [ ] c", "1< 2<1"),
        ("## Übersicht\n## Aufgabe 1: a\n## Aufgabe 2: b\n### Option 1: x", "1< 2<1"),
        ("### タスク1：a\n### タスク2：b", "1< 2<1"),
        ("## 第1步：a\n## 第2步：b", "1< 2<1"),
        ("## ~~Task 1: a~~\n- [ ] x\n## Task 2: ~~b~~\n## Task 3: ~~c~~ d, not ~~e~~", "1!< 2!<1 3<2"),
        ("- [ ] U001 a\n- [x] U002 b", "U001< U002!<U001"),
        ("T001. a [X]\n- File: x\nT002. b\n\n## Order\nT001 first", "T001!< T002<T001"),
        ("# Plan\n## Steps\n1. a\n2. b\n## Risks\n1. c", "1< 2<1"),
        (
            "---\nname: x\ntodos:\n  - id: a\n    content: A\n    status: completed\n  - id: b\n    content: B\n---",
            "1!< 2<1",
        ),
        ("# Task ID: 4\n**Title:** a\n**Status:** pending\n**Dependencies:** 3", "4<"),
        ("# Task ID: 4\n## Subtasks\n### 4.1. a\n**Status:** done\n### 4.2. b\n**Dependencies:** None", "4.1!< 4.2<"),
        ("## 1. Context\ntext\n## Tasks\n### 1. a\n- [ ] x\n### 2. b\n- [x] y", "1< 2!<1"),
    ] {
        assert_eq!(shape(text), expected, "{text}");
    }
}

#[test]
fn finds_gates() {
    for (section, expected) in [
        ("- `a`\n* Lint: `b --x` - checks `c`\n1. `d` and `e`", vec!["a", "b --x", "d", "e"]),
        ("Run these:\n- make test\n- Web:\n  - `` echo `x` ``\n    - needs `node`", vec!["make test", "echo `x`"]),
        ("```sh\n# all\n$ a && b\ncd web\nc \\\n-v\n```", vec!["a && b", "cd web && c  -v"]),
        ("```\nfor x in a b; do\n  $x\ndone\n```", vec!["set -e\nfor x in a b; do\n  $x\ndone"]),
        ("### Backend\n`a`\n## Notes\n- `no`", vec!["a"]),
        ("None.", vec![]),
        ("```console\n$ a \\\n-v\n3 passed\nif only\n$ b\nok\n```", vec!["a  -v", "b"]),
        ("- make test\n- All tests should pass\n- no warnings.\n- Rscript t.R", vec!["make test", "Rscript t.R"]),
        ("- `web/`:\n  - `a`\n- `api/`\n  - `b`\n- `c`", vec!["cd web/ && a", "cd api/ && b", "c"]),
        ("- `. ./check.sh`", vec![". ./check.sh"]),
        ("- `a`; `b` + `c`\n- Backend: `d`; frontend: `e f`, expected: `no x`", vec!["a", "b", "c", "d", "e f"]),
        ("- In `web/`, run `a`\n- `cd api` then `b`\n- `c`", vec!["cd web/ && a", "cd api && b", "c"]),
        ("- `cd web`\n- `a`\n### API\n- `b`", vec!["cd web && a", "b"]),
        ("```\ncd web  # the pages\na\n```", vec!["cd web && a"]),
        ("- `source env.sh && a`\n- `source v/activate; b`", vec![". ./env.sh && a", ". v/activate; b"]),
        ("- `bash -c 'a; source b'`\n- `[[ -e 'a' ]]`", vec!["bash -c 'a; source b'", r"bash -c '[[ -e '\''a'\'' ]]'"]),
        ("```bash\nset -euo pipefail\na | b\n```", vec!["bash -c 'set -e\nset -euo pipefail\na | b'"]),
    ] {
        let before = parse(&format!("## validation COMMANDS:\n{section}\n### Task 1: a\n- [ ] run `no`")).unwrap();
        let after = parse(&format!("### Task 1: a\n## Validation Commands\n{section}")).unwrap();
        assert_eq!(before.gates, expected);
        assert_eq!(after.gates, expected);
    }
    let plan =
        parse("## Task 1: a\n### Validation Commands\n- `a`\n## Task 2: b\n### Validation Commands\n- `b`").unwrap();
    assert_eq!(
        [&plan.gates[..], &plan.tasks[0].gates, &plan.tasks[1].gates].map(|gates| gates.concat()),
        ["", "a", "b"]
    );
}

#[test]
fn refuses_with_the_cause() {
    for (text, cause) in [
        ("", "no tasks"),
        ("# Ideas\n- something\n```\n### Task 1: example\n```", "no tasks"),
        ("### Task 1: a\n### task 1: b", "lines 1 and 2 are both task 1"),
        ("### Task 1: a\nDepends: 7", "line 2: task 1 depends on `7`"),
        ("### Task 1: a\nDepends: the new database", "depends on `the new database`"),
        ("### Task 1: a\nBlocked by: 6", "depends on `6`"),
        ("### Task 1: a\n## Validation Commands\n- All tests should pass", "has text, but no command"),
        ("### Task 1: a\nDepends:", "an empty list"),
        ("### Task 1: a\nDepends: 1", "1 needs 1"),
        ("# Task 1\nDepends: 1-2\n# Task 2", "1 needs 1"),
        ("### Task 1: a\nDepends: 3\n### Task 2: b\n### Task 3: c", "1 needs 3 needs 2 needs 1"),
        ("### Task 1: a\n```\ncode\n### Task 2: b", "opens on line 2 never closes"),
        ("### Task 1: a\n## Validation Commands\ncargo test", "line 3: Validation Commands has text"),
    ] {
        let error = parse(text).unwrap_err();
        assert!(error.cause.contains(cause) && error.hint.is_some(), "{error}");
    }
}

#[test]
fn a_task_is_known_by_what_it_asks_for() {
    let known = keys("### Task 1: parser\n- [ ] write it\n");
    for same in [
        "# New\r\n## TASK 7 : parser\r\n\r\n* [X] write it  \r\n",
        "### Task 1: parser\nDepends: none\n- [ ] write it\n---",
    ] {
        assert_eq!(keys(same), known, "{same}");
    }
    for changed in ["### Task 1: lexer\n- [ ] write it", "### Task 1: parser\n- [ ] write it\n- [ ] test it"] {
        assert_ne!(keys(changed), known, "{changed}");
    }
    assert_ne!(keys("## 1. Lexer\n- [ ] 1.1 Add tests"), keys("## 1. Parser\n- [ ] 1.1 Add tests"));
    let twins = keys("### Task 1: test\n### Task 2: test");
    assert_ne!(twins[0], twins[1]);
}

#[test]
fn says_which_boxes_are_not_run() {
    let plan = parse("### Task 1: a\n- [ ] x\n## Later\n- [ ] deploy\n## Validation Commands\n- [ ] `make`").unwrap();
    assert_eq!(plan.notes, ["the open box on line 4 is in no task, and is not run"]);
    let plan = parse("**Validation Commands:**\n- `make`\n### Task 1: a").unwrap();
    assert!(plan.gates.is_empty() && plan.notes[0].starts_with("line 1 is no heading"));
    let plan = parse("## Validation Commands\n- `make all`\n\nAlso run `make lint`.\n### Task 1: a").unwrap();
    assert!(plan.gates == ["make all"] && plan.notes[0].starts_with("line 4 has a command that is no gate"));
}

#[test]
fn tells_what_a_task_asks_for() {
    use crate::plan::TaskKind::*;
    for (text, kind) in [
        ("### Task 1: Verify acceptance criteria\n- [ ] run the suite\n- [ ] no lint errors", Verify),
        ("### Task 1: Final verification", Verify),
        ("- [ ] 4. Checkpoint - Ensure all tests pass", Verify),
        ("### Task 1: Update documentation\n- [ ] update README.md if needed\n- [ ] move this plan to done/", Verify),
        ("### Task 1: Verify and document\n- [ ] run the suite\n- [ ] write the guide", Build),
        ("### Task 1: Validate the email address", Build),
        ("### Task 1: Add login\n- [ ] run the suite", Build),
        ("### Task 1: Verify tokens\n- [ ] Create `src/verify.py`", Build),
        ("### Task 1: Manual QA on a phone", Manual),
        ("### Task 1: Rotate the key (manual)", Manual),
        ("<task type=\"checkpoint:human-verify\">\n<what-built>The page</what-built>\n</task>", Manual),
        ("- [ ] 1. Manual testing\n- [ ] 1.1 On a phone", Manual),
        ("- [ ] 0.0 Create feature branch\n  - [ ] 0.1 Create and check out `feature/x`", Verify),
        ("### Task 1: Create the branch picker", Build),
        ("## Aufgabe 1: Abschließende Prüfung\n- [ ] Tests ausführen", Verify),
        ("### Task 1: Verificación final", Verify),
        ("- [ ] 1. 验证构建", Verify),
        ("- [ ] 1. 検証", Verify),
        ("- [ ] 1. 验证邮箱地址", Build),
        ("- [ ] 1. 検証のテストを追加", Build),
        ("### Task 1: Tests manuels sur un téléphone", Manual),
        ("### Task 1: Manual override of the limit", Build),
        ("### Task 1: Update the manual", Build),
        ("### Task 1: Audit log", Build),
        ("### Task 1: Audit the dependencies", Verify),
        ("### Task 1: Read config from env", Build),
        ("### Task 1: Read the existing code", Verify),
        ("### Task 1: Stop entering ids by hand", Build),
        ("### Task 1: Rotate the key by hand", Manual),
        ("### Task 1: Human review queue", Build),
        ("### Task 1: Manual approval workflow", Build),
        ("### Task 1: Manual review: page layout", Manual),
        ("### Task 1: Verify JWT signatures\n- [ ] Reject expired tokens with 401", Build),
        ("### Task 1: Verify the command\n- [ ] Return code is 0", Verify),
        ("- [ ] T001 Write failing tests in tests/test_a.py", FailingTests),
        ("## Tests (must fail)\n- [ ] T001 Contract test in tests/test_a.py", FailingTests),
        ("### Task 1: Cache\n- [ ] Write the failing test\n- [ ] Implement it", Build),
        ("### Task 1: Fix the failing test", Build),
    ] {
        assert_eq!(parse(text).unwrap().tasks[0].kind, kind, "{text}");
    }
}

#[test]
fn a_formats_own_command_is_only_proposed() {
    for (verify, expected) in [
        ("\n<automated>cd /home/me/app && npm test &amp;&amp; make</automated>\n", vec!["npm test && make"]),
        ("`cargo test` passes", vec!["cargo test"]),
        ("The file exists.", vec![]),
    ] {
        let plan = parse(&format!("<task>\n<name>a</name>\n<verify>{verify}</verify>\n</task>")).unwrap();
        assert_eq!(plan.tasks[0].proposed_gates, expected);
        assert!(!plan.has_gates());
    }
}

#[test]
fn ticks_one_task_and_keeps_every_other_byte() {
    let text = "\u{feff}## Task 1: a\r\n* [ ] use a[ ]\r\n- [ ] Manually sign in\r\n```\r\n- [ ] x\r\n```\r\n## Task 2: b\r\n- [ ] y";
    let ticked = tick(text, &keys(text)[0]).unwrap();
    assert_eq!(ticked, text.replace("* [ ]", "* [x]"));
    assert_eq!(keys(&ticked), keys(text));
    assert_eq!(tick(&ticked, &keys(text)[0]), None);
    assert_eq!(parse(text).unwrap().tasks[0].manual_steps, ["Manually sign in"]);

    let todos = "---\ntodos:\n  - content: A\n    status: pending\n---\n";
    let ticked = tick(todos, &keys(todos)[0]).unwrap();
    assert_eq!((shape(&ticked), keys(&ticked)), ("1!<".to_owned(), keys(todos)));
}

#[test]
fn a_parent_is_ticked_with_its_last_sub_task_which_answers_for_its_files() {
    let text = "- [ ] 1. Storage\n  - Create `src/a.rs` and `src/b.rs`\n- [ ] 1.1 Create `src/a.rs`\n- [ ] 1.2 c\n- [ ] 2. d\n";
    let (tasks, keys) = (parse(text).unwrap().tasks, keys(text));
    assert!(tasks[0].context.contains("1. Storage") && tasks[2].context.is_empty());
    assert_eq!(tasks[1].files, [("src/b.rs".to_owned(), Action::Create)]);
    let half = tick(text, &keys[1]).unwrap();
    assert_eq!(half, text.replace("[ ] 1.2", "[x] 1.2"));
    assert_eq!(tick(&half, &keys[0]).unwrap(), text.replace("[ ] 1.", "[x] 1."));
}

#[test]
fn foretells_what_will_go_wrong() {
    let text = "- [ ] T1 [P] Create src/old.py\n- [ ] T2 [P] Modify src/old.py\n- [ ] T3 Modify src/old.py\n\
                - [ ] T4 Manual QA\n- [ ] T5 Write a failing test";
    let warnings = crate::plan::foretell(&parse(text).unwrap(), &|path| path == "src/old.py");
    let expected =
        ["T1 creates `src/old.py`, which exists", "T2 and task T1 may run", "T4 is for a person", "T5 adds failing"];
    assert_eq!(warnings.len(), expected.len(), "{warnings:?}");
    assert!(warnings.iter().zip(expected).all(|(warning, words)| warning.contains(words)), "{warnings:?}");
}

fn any_line() -> impl Strategy<Value = String> {
    prop_oneof![
        "#{1,4} ?(Task|task) [1-4][a.]?:? \\PC{0,6}",
        "[ \t]{0,4}[-*] \\[[ x]\\] (T00[1-9]|[1-3]\\.[1-3]) (\\[P\\] )?\\PC{0,6}",
        "Depends: (none|[1-4](, [1-4])?)",
        "[ >]{0,4}(```|~~~|<!--|-->|<details>|---|## Validation Commands|- `a`)",
        "\\PC{0,12}",
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_is_refused_or_ordered_and_line_ends_change_nothing(lines in prop::collection::vec(any_line(), 0..14)) {
        let (unix, windows) = (parse(&lines.join("\n")), parse(&lines.join("\r\n")));
        prop_assert_eq!(format!("{unix:?}"), format!("{windows:?}"));
        if let Ok(plan) = unix {
            prop_assert_eq!(plan.order.len(), plan.tasks.len());
            for (position, &at) in plan.order.iter().enumerate() {
                prop_assert!(plan.tasks[at].needs.iter().all(|need| plan.order[..position].contains(need)));
            }
        }
    }

    #[test]
    fn nothing_in_a_code_block_is_a_task(lines in prop::collection::vec(any_line(), 0..10)) {
        let text = format!("### Task 1: a\n`````\n{}\n`````\n### Task 2: b", lines.join("\n"));
        prop_assert_eq!(shape(&text), "1< 2<1");
    }
}
