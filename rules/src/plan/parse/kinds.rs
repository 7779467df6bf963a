//! What a task asks for beside building: checking, a person, or tests that must fail for now.

use super::elements::element;
use super::lines::{Kind, Line, Section};
use super::outline::Promise;
use super::words::{self, Word, has_any};
use super::{intent, languages};
use crate::paths;
use crate::plan::document::TaskKind;

/// Verbs that can only mean checking, and those that may as well be what the program is to do.
const CHECKS: &str =
    "verify confirm run rerun re-run review inspect read re-read commit checkpoint audit study examine";
const MAY_CHECK: &str = "validate check ensure test make smoke";
const CHECKED: [&str; 16] = [
    "tests",
    "suite",
    "acceptance",
    "criteria",
    "everything",
    "build",
    "lint",
    "pass",
    "passes",
    "works",
    "ci",
    "coverage",
    "regression",
    "regressions",
    "end-to-end",
    "e2e",
];
const CHECKING: &str = "verification validation checks check review sweep";
/// What follows "manual" where it names a step, and not a feature or a book.
const BY_HAND: &str = "test tests testing verification verify validation check checks qa review sign-off step steps smoke e2e \
    approval acceptance";
/// What follows "manual review" or "manual approval" where that is a feature to build.
const FEATURES: &str = "queue workflow page screen endpoint api form button feature";
/// Verbs of a step that tells what the program is to do.
const BEHAVES: &str = "reject return store persist render emit handle raise throw support allow";
/// What makes "by hand" the thing that a feature ends or allows.
const NOT_AN_ORDER: &str = "stop stops avoid avoids instead without longer never not don't rather need automate \
    eliminate prevent allow let support";
/// What makes the verb before it part of a feature's name, as in "Audit log".
const THINGS: &str = "log logging trail history queue workflow mode receipts replica replicas button screen";
/// What is read to learn from it, and not by the program.
const STUDIED: &str = "existing current code codebase source sources docs documentation spec specs specification plan \
    design readme requirements understand through up over implementation tests diff issue guide notes review confirm verify";
const PEOPLE: [&str; 13] = [
    "(manual)",
    "[manual]",
    "(human)",
    "[human]",
    "manual step",
    "by a human",
    "by a person",
    "a human must",
    "a human has",
    "human review",
    "by the operator",
    "ask the operator",
    "requires a human",
];
const RED: [&str; 8] = [
    "must fail",
    "should fail",
    "expect fail",
    "they fail",
    "tests first",
    "red phase",
    "expected to fail",
    "test first",
];

pub fn of(section: &Section<'_>, lines: &[Line<'_>], promises: &[Promise]) -> TaskKind {
    let own = &lines[section.lines.clone()];
    let steps: Vec<_> = own[1..].iter().filter(|line| line.tick().is_some()).map(|line| line.text).collect();
    let is_for_a_person = own[0].raw.contains("type=\"checkpoint")
        || is_manual(section.title)
        || (!steps.is_empty() && steps.iter().all(|step| is_manual(step)))
        || section.heading.is_some_and(|heading| is_manual(heading.text));
    let asked = || promises.iter().filter(|promise| !promise.is_optional);
    match () {
        () if is_for_a_person && asked().next().is_none() => TaskKind::Manual,
        () if asks_for_red(section, lines, &steps)
            && asked().all(|it| paths::is_test(&it.path) || it.path.ends_with(".rs") || !it.path.contains('/')) =>
        {
            TaskKind::FailingTests
        }
        () if asked().next().is_none() && only_checks(section.title, &steps) => TaskKind::Verify,
        () if asked().next().is_none() => languages::kind(section.title, &steps).unwrap_or_default(),
        () => TaskKind::Build,
    }
}

pub fn is_manual(text: &str) -> bool {
    let words = words::split(text);
    let said = intent::statement(&words);
    // A step that gives its command is one that an agent can take, whatever it is called.
    let has_command = words.iter().any(|word| word.is_in_command);
    let is_said = match said {
        [first, ..] if first.is("manually sign-off") => true,
        [first, ..] if first.is("manual human") && first.gap.contains([':', '—']) => true,
        [first, second, ..] if first.is("manual human") => second.is(BY_HAND),
        [first, rest @ ..] if first.is("verify test check confirm inspect") => {
            rest.iter().any(|it| it.is("manually visually"))
        }
        _ => false,
    };
    let is_a_feature = matches!(said, [_, step, thing, ..]
        if step.is("review approval") && step.gap == " " && thing.is(FEATURES));
    has_any(text, &PEOPLE) && !said.first().is_some_and(intent::is_work) && !is_a_feature
        || text.ends_with("(manual)")
        || (is_said && !has_command && !is_a_feature)
        || (text.trim_end_matches('.').ends_with("by hand") && !said.iter().any(|it| it.is(NOT_AN_ORDER)))
}

/// Whether a title that starts like a check names something to build.
fn names_a_feature(said: &[Word<'_>]) -> bool {
    match said {
        [verb, thing, rest @ ..] if verb.is("audit review run read commit") && verb.gap == " " && thing.is(THINGS) => {
            rest.first().is_none_or(|it| it.is("of with table model service viewer page api endpoint"))
                || (verb.is("audit") && thing.is("log trail") && rest[0].is("for"))
        }
        [verb, rest @ ..] if verb.is("read") && !rest.iter().any(|it| it.is(STUDIED)) => {
            rest.iter().any(|it| it.is("from into"))
                || rest.iter().all(|it| !it.is_quoted && words::paths(it).is_empty())
        }
        _ => false,
    }
}

fn only_checks(title: &str, steps: &[&str]) -> bool {
    let is_work = |text: &str| {
        let words = words::split(text);
        let tidies_up = has_any(text, &["this plan", "plan to completed", "fix any", "fix all", "make sure"]);
        let has_verb = |said: &[Word<'_>]| {
            said.first().is_some_and(intent::is_work)
                || said.windows(2).any(|it| it[0].is("and") && it[1].is("add write implement create update document"))
        };
        has_verb(intent::statement(&words)) && !tidies_up && !intent::is_conditional(text)
    };
    let words = words::split(title);
    let said = intent::statement(&words);
    let all_read = !steps.is_empty() && steps.iter().all(|step| intent::only_reads(&words::split(step)));
    let is_titled_so = said.first().is_some_and(|it| it.is(CHECKS) || (it.is(MAY_CHECK) && has_any(title, &CHECKED)))
        || (said.first().is_some_and(|it| it.is(MAY_CHECK)) && all_read)
        || (said.len() <= 4
            && said.last().is_some_and(|it| it.is(CHECKING))
            && (all_read || said.len() == 1 || said[0].is("final full end-to-end smoke static quality")));
    // "Update the README if needed" asks for a look, and may rightly end with no change.
    let is_all_conditional = steps.iter().any(|it| intent::is_conditional(it))
        && steps.iter().all(|it| {
            intent::is_conditional(it) || has_any(it, &["this plan"]) || intent::only_reads(&words::split(it))
        });
    // The runner has made the plan's branch already.
    let is_on_the_branch = said.first().is_some_and(|it| it.is("create checkout"))
        && said.len() <= 7
        && ["feature branch", "new branch", "git branch"].iter().any(|it| title.to_lowercase().ends_with(it));
    // "Verify the signature" is a feature if its steps are "Reject ..." and "Return ...".
    let tells_behaviour = !has_any(title, &CHECKED) && steps.iter().any(|step| {
        let words = words::split(step);
        matches!(intent::statement(&words), [verb, next, ..] if verb.is(BEHAVES) && !next.is("code value values to"))
    });
    is_all_conditional
        || is_on_the_branch
        || (steps.is_empty() && intent::is_conditional(title))
        || (is_titled_so
            && !tells_behaviour
            && !names_a_feature(said)
            && (all_read || !is_work(title))
            && !steps.iter().any(|step| is_work(step)))
}

fn asks_for_red(section: &Section<'_>, lines: &[Line<'_>], steps: &[&str]) -> bool {
    let says_red = |text: &str| {
        let words = words::split(text);
        let writes = words.iter().position(|it| it.is("add write create draft reproduce reproduction"));
        has_any(text, &RED) || writes.is_some_and(|at| words[at..].iter().take(4).any(|it| it.is("failing")))
    };
    let turns_green = |text: &&str| {
        !says_red(text) && has_any(text, &["pass", "passes", "passing", "green", "implement", "implementation", "fix"])
    };
    // Spec Kit says it once, above a group of tasks.
    let above = section.heading.map_or(&[][..], |heading| &lines[heading.number - 1..section.lines.start]);
    let mut intro = above.iter().take_while(|line| line.tick().is_none()).take(6);
    let is_group_red = intro.any(|line| {
        says_red(line.text) || line.level().is_some() && has_any(line.text, &["tdd", "tests for user story"])
    });
    let is_on_tests = has_any(section.title, &["test", "tests", "spec", "scenario"]) || section.title.contains("test");
    let is_red = says_red(section.title) || steps.iter().any(|step| says_red(step)) || (is_group_red && is_on_tests);
    let is_mended_here = has_any(
        section.title,
        &["make it pass", "make them pass", "then implement", "and implement", "then fix", "and fix"],
    );
    is_red && !is_mended_here && !intent::only_reads(&words::split(section.title)) && !steps.iter().any(turns_green)
}

/// The boxes of a task that only a person can tick.
pub fn manual_steps<'a>(task: &'a [Line<'a>]) -> impl Iterator<Item = &'a Line<'a>> {
    task[1..].iter().filter(|line| line.kind == Kind::Item(Some(false)) && is_manual(line.text))
}

/// The commands in GSD's `<verify>`, which may as well hold a sentence.
pub fn proposed_gates(task: &[Line<'_>]) -> Vec<String> {
    let automated: Vec<_> = element(task, "automated").map(|it| it.1).collect();
    let lines = if automated.is_empty() { element(task, "verify").map(|it| it.1).collect() } else { automated };
    let command = |line: &str| {
        let line = line.trim_start_matches("- ");
        let quoted = line.trim_start_matches("Run ").strip_prefix('`').and_then(|it| it.split('`').next());
        let is_a_sentence = line.ends_with('.') && !line.ends_with("...")
            || has_any(line, &["passes", "succeeds", "returns", "shows", "should", "exists"]);
        let command = quoted.or((!is_a_sentence && !line.contains('`')).then_some(line))?;
        // A step into the author's own checkout would test other code than the task's.
        let command = command.strip_prefix("cd /").and_then(|it| it.split_once(" && ")).map_or(command, |it| it.1);
        let is_runnable = command.starts_with(|c: char| c.is_ascii_lowercase() || c == '.');
        is_runnable.then(|| {
            [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&amp;", "&")]
                .iter()
                .fold(command.to_owned(), |text, (from, to)| text.replace(from, to))
        })
    };
    lines.join("\n").replace("\\\n", " ").lines().filter_map(command).collect()
}
