//! Whether the tests fail only as they do without the run's change.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

/// How test runners name a test that failed.
const FAILED_TEST: [&str; 12] = [
    r"^(?:FAILED|ERROR) (\S+\.py.*?)(?: - .*)?$",                    // pytest
    r"^(?:FAIL|ERROR): (.+)$",                                       // unittest, automake
    r"^test (.+) \.\.\. FAILED$",                                    // cargo
    r"^error: could not compile (.+?)(?: due to .*)?$",              // cargo
    r"^--- FAIL: (\S+)",                                             // go
    r"^FAIL\s+(\S.*?)(?:\s+\(?[0-9.]+ ?m?s\)?)?$",                   // go, jest, vitest
    r"^(?:●|✕|×|✖) (.+?)(?: \(?[0-9.]+ ?m?s\)?)?$",                  // jest, vitest, node
    r"^not ok [0-9]+ (?:- )?(.+)$",                                  // TAP
    r"^rspec \S+ # (.+)$",                                           // RSpec
    r"^(\S+#test_\S+?)(?: \[.*\])?:$",                               // minitest
    r"^(?:\[ERROR\] +(\S+\.[a-z]\S*?):[0-9]+ .*|(.+ > .+) FAILED)$", // Maven, Gradle
    r"^Failed (\S+) \[",                                             // .NET
];

static PATTERNS: LazyLock<[Regex; 12]> =
    LazyLock::new(|| FAILED_TEST.map(|it| Regex::new(it).expect("a valid pattern")));
/// Times, counts, line numbers and addresses.
static VARYING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\b(0x[0-9a-f]+|[0-9][0-9.]*)").expect("a valid pattern"));

/// `7 failed`, `7 of 9 tests failed`, `failures=7`, `# fail 7`.
static COUNTS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"(^|[ \t(\[])(?<count>[0-9]{1,5})((/| of | out of )[0-9]+)?(?<unit> (test|check|case|spec|example|assertion)(s|\(s\))?)? ((?<verb>fail|failed|failing)\b|(failure|error|problem)(s\b|\(s\)))(?<label>[:=] *[0-9])?",
        r"\b((?<verb>fail|failed|failing)|failures|errors|failed tests)[:=] *(?<count>[0-9]{1,5})($|[,;) \t]|\.$)",
        r"^\S{1,3} fail +(?<count>[0-9]{1,5})$",
    ]
    .map(|it| Regex::new(&format!("(?i){it}")).expect("a valid pattern"))
});

/// Each count of failures or errors, in a fixed order.
fn failure_counts(output: &str) -> Vec<u32> {
    let mut counts = Vec::new();
    for line in output.lines().map(str::trim) {
        for found in COUNTS.iter().flat_map(|pattern| pattern.captures_iter(line)) {
            let before = line[..found.get(0).map_or(0, |it| it.start())].trim_end();
            let word = before.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default().to_lowercase();
            // In `job 81 failed` and `connect failed: 81` the number says which, and not how many.
            let is_an_id = found.name("verb").is_some()
                && found.name("unit").is_none()
                && !matches!(word.as_str(), "" | "and" | "with" | "passed" | "tests" | "checks" | "total");
            // In `passed: 3 failed: 1` the 3 is not the count.
            if !is_an_id && found.name("label").is_none() {
                counts.extend(found["count"].parse::<u32>().ok());
            }
        }
    }
    counts
}

pub fn failed_tests(output: &str) -> BTreeSet<&str> {
    let name = |line| PATTERNS.iter().find_map(|it| it.captures(line)?.iter().skip(1).flatten().next());
    output.lines().filter_map(|line| name(line.trim())).map(|found| found.as_str()).collect()
}

/// The copy has no `.git` and no folders beside it, so a test that needs them fails there whatever the code does.
fn blames_the_copy(output: &str) -> bool {
    let lacks_a_neighbour = |line: &str| line.contains("../") && line.contains("no such file");
    output.to_lowercase().lines().any(|line| line.contains("not a git repository") || lacks_a_neighbour(line))
}

/// Given the outputs of two runs that failed, with the change and without it. Where neither names a test, they must
/// say the same, and no count of failures may have risen.
pub fn is_older(with: &str, without: &str) -> bool {
    if blames_the_copy(without) && !blames_the_copy(with) {
        return false;
    }
    let names = failed_tests(with);
    if names.is_empty() {
        return VARYING.replace_all(with.trim(), "0") == VARYING.replace_all(without.trim(), "0")
            && failure_counts(with).into_iter().zip(failure_counts(without)).all(|(now, before)| now <= before);
    }
    names.is_subset(&failed_tests(without))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_older_only_if_every_test_that_fails_did_so_before() {
        for line in [
            "FAILED tests/test_a.py::test_NAME[1] - assert 1 == 2",
            "FAIL: test_NAME (test_a.A.test_NAME)",
            "test a::NAME ... FAILED",
            "    --- FAIL: TestNAME (0.01s)",
            "FAIL\texample.com/NAME [build failed]",
            "  ● sum › NAME",
            "✖ NAME (1.52ms)",
            "not ok 1 - NAME",
            "rspec ./spec/a_spec.rb:1 # NAME",
            "ATest#test_NAME [test/a_test.rb:1]:",
            "[ERROR]   ATest.addsNAME:1 expected: <1>",
            "ATest > NAME() FAILED",
            "  Failed A.NAME [1 ms]",
        ] {
            let [old, new] = ["old", "new"].map(|name| line.replace("NAME", name));
            assert!(is_older(&format!("{old}\n3 passed, and more"), &format!("2 passed\n{old}")), "{line}");
            assert!(!is_older(&format!("{old}\n{new}"), &old), "{line}");
        }
    }

    #[test]
    fn output_that_names_no_test_must_be_the_same_but_for_its_numbers() {
        assert!(is_older("no database after 1.2 s", "no database after 31.04 s\n"));
        assert!(!is_older("syntax error", "no database") && !is_older("case_2 broke", "case_1 broke"));
    }

    #[test]
    fn a_rise_in_a_count_of_failures_is_new_and_one_in_a_time_or_an_id_is_not() {
        let rises = |text: &str| !is_older(&text.replace('N', "7"), &text.replace('N', "2"));
        for text in [
            "N failed",
            "3 passed, N failed in 1.2s",
            "Found N errors.",
            "ran N of 9 tests failed",
            "(failures=N)",
            "passed: 3 failed: N",
            "# fail N",
        ] {
            assert!(rises(text), "{text}");
            assert!(is_older(&text.replace('N', "2"), &text.replace('N', "7")), "{text}");
        }
        for text in [
            "1 failed, N passed in N s",
            "job N failed",
            "connect failed: N",
            "12:00:0N errors",
            "passed: N failed: 1",
            "Error N",
        ] {
            assert!(!rises(text), "{text}");
        }
    }

    #[test]
    fn a_test_that_fails_for_being_in_a_copy_shows_nothing() {
        for cause in ["fatal: not a git repository (or any parent)", "No such file or directory: '../data'"] {
            let without = format!("{cause}\nERROR: test_a");
            assert!(!is_older("FAIL: test_a", &without) && is_older(&without, &without), "{cause}");
        }
    }
}
