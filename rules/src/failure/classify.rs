//! The one classifier: did a command fail because of the code, or because of its surroundings?
//!
//! Calling a failure infra keeps the fixer away from it, so only exact, known evidence is infra.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Ending;

const BUILT_IN_SIGNATURE: &str = "local-gate: parse-config timed out";
/// A longer line is read in pieces, none of which is a whole line.
const LONGEST_LINE: usize = 64 * 1024;

static BROKEN_CODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"(?i:assert(ion)?_?(error|failed|failure|exception)|assert(ion)?\b.*\bfail|failed assert|ERR_ASSERTION)",
        r"panicked at|^panic: |^[E>]?\s*assert |expect\(received\)|^\s*Expected: |^\s*Failure/Error:|\b[1-9][0-9]* (failed|failing|failures?)\b",
        r"^\s*(--- FAIL|FAIL\b|not ok\b)|\bFAILED\b|BUILD FAILURE|^\s*● .* › |^\s*[✕✗×] |(Failures|Failed): +[1-9]",
        r"(?i:could not compile|failed to compile|compil(e|er|ation) (error|fail))|undefined reference to",
        r"^\s*error: (expected|unexpected|cannot find|mismatched|unresolved|unknown|unclosed|aborting due to|linking)",
        r"error\[E[0-9]+\]|error (TS|CS)[0-9]+|:[0-9]+: (fatal )?error|\.go:[0-9]+:[0-9]+: |(Syntax|Indentation)Error",
        r"Segmentation fault|stack overflow|^fatal error: |Sanitizer: |^(PHP )?Fatal error: |^\*\* \(\w+Error\)",
        r"(?i:\btimed[ -]out\b|deadline exceeded|(^|[\s:\[(])time-?out($|[\s:.,!\])]))|ETIMEDOUT|Timeout(Error|Exception|Expired)",
    ])
});

/// An exception, as Python, JavaScript, Java, C#, Ruby and PHP print one.
static EXCEPTION: LazyLock<Regex> = LazyLock::new(|| pattern(&[r"\b[A-Z]\w*(Error|Exception)(:| \[|\)|$)"]));
/// One that a broken environment raises in sound code, and that therefore shows nothing.
static SURROUNDINGS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"(Connect|Network|Socket|HTTP|Http|Fetch|URL|SSL|Proxy|Host|Permission|FileNotFound|Process|Memory)\w*(Error|Exception)",
        r"\b(OS|IO)(Error|Exception)|TypeError: fetch failed",
    ])
});

/// A test that passed may have any name.
static PASSED: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r"^\s*(ok\s|[✓✔]|(--- )?PASS\b)|\.\.\. ok$|::\S+ PASSED\b"]));

pub(super) fn pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&alternatives.join("|")).expect("a fixed pattern is valid")
}

pub fn shows_broken_code(line: &str) -> bool {
    let is_a_crash = EXCEPTION.is_match(line) && !SURROUNDINGS.is_match(line);
    (is_a_crash || BROKEN_CODE.is_match(line)) && !PASSED.is_match(line)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FailClass {
    Infra,
    CheckFailed,
}

impl Display for FailClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Infra => "infra",
            Self::CheckFailed => "check-failed",
        })
    }
}

impl Ending {
    /// The command, or the program that a shell was to run for it, is missing or may not be run.
    pub fn never_started(&self) -> bool {
        matches!(self, Self::NotStarted(_) | Self::Exited(126 | 127))
    }
}

/// Reads a gate's whole output as it streams by, in bounded memory.
pub struct Classifier<'a> {
    signatures: &'a [String],
    line: Vec<u8>,
    line_is_whole: bool,
    saw_signature: bool,
    saw_broken_code: bool,
}

impl<'a> Classifier<'a> {
    /// `signatures` are further whole lines that mean infra.
    pub fn new(signatures: &'a [String]) -> Self {
        Self { signatures, line: Vec::new(), line_is_whole: true, saw_signature: false, saw_broken_code: false }
    }

    /// The class of an output that is at hand.
    pub fn of(output: &str, signatures: &'a [String], ending: &Ending) -> Option<FailClass> {
        let mut classifier = Self::new(signatures);
        classifier.read(output.as_bytes());
        classifier.finish(ending)
    }

    /// Adds what was read from the same command's other stream.
    #[must_use]
    pub fn with(mut self, mut other: Self) -> Self {
        other.read_line();
        self.saw_signature |= other.saw_signature;
        self.saw_broken_code |= other.saw_broken_code;
        self
    }

    /// The class of the failure, or `None` for a gate that passed.
    pub fn finish(mut self, ending: &Ending) -> Option<FailClass> {
        self.read_line();
        match ending {
            Ending::Exited(0) => None,
            _ if self.saw_broken_code => Some(FailClass::CheckFailed),
            _ if ending.never_started() => Some(FailClass::Infra),
            Ending::Exited(_) | Ending::Signalled(_) if self.saw_signature => Some(FailClass::Infra),
            _ => Some(FailClass::CheckFailed),
        }
    }

    fn read(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece);
            if piece.ends_with(b"\n") || self.line.len() > LONGEST_LINE {
                self.read_line();
            }
        }
    }

    fn read_line(&mut self) {
        let text = String::from_utf8_lossy(&self.line);
        let text = console::strip_ansi_codes(text.trim_end_matches(['\r', '\n']));
        let is_known = text == BUILT_IN_SIGNATURE || self.signatures.iter().any(|signature| *signature == text);
        if self.line_is_whole && is_known && !text.is_empty() {
            self.saw_signature = true;
        } else if !self.saw_broken_code {
            self.saw_broken_code = shows_broken_code(&text);
        }
        self.line_is_whole = self.line.ends_with(b"\n");
        self.line.clear();
    }
}

impl Write for Classifier<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.read(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::FailClass::{CheckFailed, Infra};
    use super::*;

    fn class(output: &str, ending: &Ending) -> Option<FailClass> {
        let signatures = ["registry timed out".to_owned(), String::new()];
        let mut classifier = Classifier::new(&signatures);
        let output = output.replace("KNOWN", BUILT_IN_SIGNATURE);
        output.as_bytes().chunks(7).for_each(|chunk| classifier.write_all(chunk).unwrap());
        classifier.finish(ending)
    }

    #[test]
    fn only_a_whole_known_line_is_infra() {
        for (output, expected) in [
            ("KNOWN", Infra),
            ("starting\r\nKNOWN\r\nmake: *** [gate] Error 1\r\n", Infra),
            ("\x1b[31mKNOWN\x1b[0m\n", Infra),
            ("test timeout_is_kept ... ok\n3 passed, 0 failed\nKNOWN\n", Infra),
            ("test assert_fails_cleanly ... ok\n  ✓ retries after a timeout\n$ jest --timeout 5\nKNOWN", Infra),
            ("registry timed out\n", Infra),
            ("ConnectionResetError: [Errno 104]\nTypeError: fetch failed\nError: gave up\nKNOWN", Infra),
            ("  ✓ throws a TypeError\nCompiling src/ParseError.ts\nKNOWN", Infra),
            ("", CheckFailed),
            ("\n", CheckFailed),
            ("expected: KNOWN\n", CheckFailed),
            ("KNOWN again\n", CheckFailed),
            ("    KNOWN\n", CheckFailed),
            ("request timed out\n", CheckFailed),
        ] {
            assert_eq!(class(output, &Ending::Exited(1)), Some(expected), "{output:?}");
        }
    }

    #[test]
    fn broken_code_anywhere_outweighs_infra() {
        for line in [
            "AssertionError: 1 != 2",
            "assertion `left == right` failed",
            "thread 'main' panicked at src/lib.rs:3:5:",
            "E       assert 1 == 2",
            "--- FAIL: TestSum (0.00s)",
            "FAIL src/sum.test.ts",
            "not ok 3 - sums",
            "Tests: 1 failed, 4 passed",
            "org.opentest4j.AssertionFailedError: expected: <1>",
            "error[E0308]: mismatched types",
            "src/a.ts(3,1): error TS2322: wrong type",
            "main.c:4:2: error: expected ';'",
            "./main.go:7:2: undefined: sum",
            "SyntaxError: invalid syntax",
            "[ERROR] COMPILATION ERROR :",
            "Error: connect ETIMEDOUT",
            "error: expected `;`, found `x`",
            "error: cannot find macro `sum`",
            "error: aborting due to 1 previous error",
            "Error: connect timeout",
            "Timeout waiting for lock",
            "TIMEOUT",
            "assert 1 == 2",
            "FAIL",
            "  ● sums › adds two",
            "1 example, 1 failure",
            "Tests run: 3, Failures: 1, Errors: 0",
            "BUILD FAILED",
            "TypeError: Cannot read properties of undefined (reading 'x')",
            "Uncaught ReferenceError: sum is not defined",
            "TypeError [ERR_INVALID_ARG_TYPE]: The path must be a string",
            "E   KeyError: 'name'",
            "NotImplementedError",
            "app.errors.LedgerError: unbalanced",
            "Exception in thread \"main\" java.lang.NullPointerException",
            "a.rb:3:in 'sum': undefined method '+' for nil (NoMethodError)",
            "Segmentation fault (core dumped)",
            "fatal error: all goroutines are asleep - deadlock!",
        ] {
            for (output, code) in [(format!("{line}\nKNOWN"), 1), (format!("KNOWN\n{line}"), 1), (line.into(), 127)] {
                assert_eq!(class(&output, &Ending::Exited(code)), Some(CheckFailed), "{output:?}");
            }
        }
    }

    #[test]
    fn the_ending_counts_too() {
        for (output, ending, expected) in [
            ("KNOWN\nAssertionError", Ending::Exited(0), None),
            ("sh: 1: pytest: not found", Ending::Exited(127), Some(Infra)),
            ("", Ending::Exited(126), Some(Infra)),
            ("", Ending::NotStarted("no such file".into()), Some(Infra)),
            ("", Ending::Signalled(11), Some(CheckFailed)),
            ("KNOWN", Ending::TimedOut(Duration::ZERO), Some(CheckFailed)),
        ] {
            assert_eq!(class(output, &ending), expected, "{ending}");
        }
    }
}
