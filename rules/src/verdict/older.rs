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
/// say the same.
pub fn is_older(with: &str, without: &str) -> bool {
    if blames_the_copy(without) && !blames_the_copy(with) {
        return false;
    }
    let names = failed_tests(with);
    if names.is_empty() {
        return VARYING.replace_all(with.trim(), "0") == VARYING.replace_all(without.trim(), "0");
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
    fn a_test_that_fails_for_being_in_a_copy_shows_nothing() {
        for cause in ["fatal: not a git repository (or any parent)", "No such file or directory: '../data'"] {
            let without = format!("{cause}\nERROR: test_a");
            assert!(!is_older("FAIL: test_a", &without) && is_older(&without, &without), "{cause}");
        }
    }
}
