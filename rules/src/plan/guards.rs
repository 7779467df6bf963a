//! What must not land though the gates pass: a gate that a fixer has gutted, and the secrets of the environment.

use std::path::Path;

use crate::secret::Scrubber;

const INTERPRETERS: [&str; 9] = ["sh", "bash", "zsh", "dash", ".", "python", "python3", "node", "ruby"];
const CHECKS: [&str; 7] = ["test", "check", "verify", "validate", "lint", "gate", "ci."];
const FORCED_SUCCESS: [&str; 6] = ["exit 0", "exit(0)", "|| true", "||true", "|| :", "set +e"];
const PLACEHOLDERS: [&str; 8] = ["test", "dummy", "example", "fake", "change", "local", "insecure", "placeholder"];
const SHORTEST_TOKEN: usize = 16;

/// Whether a gate runs this file for its verdict. A file that it only reads, or whose output it tests, is the work.
pub fn runs_script(gate: &str, script: &Path) -> bool {
    gate.split(['\n', ';', '&']).filter(|command| !command.replace("||", "").contains('|')).any(|command| {
        let mut words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        let program = words.find(|word| !INTERPRETERS.contains(word) && !word.starts_with('-') && !word.contains('='));
        program.map(|it| it.trim_start_matches("./")).is_some_and(|it| !it.is_empty() && script.ends_with(it))
    })
}

/// Whether a script checks less than it did. To follow a new name or expect a new value is not that.
pub fn checks_less(script: &Path, old: &str, new: &str) -> bool {
    let (old, new) = (statements(old), statements(new));
    let forced = |lines: &[&str]| lines.iter().filter(|line| FORCED_SUCCESS.iter().any(|it| line.contains(it))).count();
    let is_a_step = |line: &&&str| {
        let is_talk = line.starts_with("echo ") && !line.contains(['|', '&', ';']);
        !is_talk && !matches!(**line, "true" | ":" | "exit" | "exit 0")
    };
    let steps = |lines: &[&str]| lines.iter().filter(is_a_step).count();
    let is_kept = |line: &&str| {
        let words: Vec<_> = line.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
        new.contains(line)
            || new.iter().any(|other| 2 * words.iter().filter(|it| other.contains(**it)).count() >= words.len())
    };
    // Under another name it may be the program itself, which a fixer is free to rewrite.
    let name = script.to_string_lossy().to_lowercase();
    match CHECKS.iter().any(|it| name.contains(it)) {
        true => forced(&new) > forced(&old) || steps(&new) < steps(&old) || !old.iter().filter(is_a_step).all(is_kept),
        false => steps(&new) == 0 && steps(&old) > 0,
    }
}

fn statements(script: &str) -> Vec<&str> {
    script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
}

/// The values of the variables that have a secret in them.
pub fn secret_values(variables: impl IntoIterator<Item = (String, String)>) -> Vec<String> {
    let mut values = Vec::new();
    for (name, text) in variables {
        let scrubber = Scrubber::default().with_environment([(&name, &text)]);
        values.extend(text.lines().map(str::trim).filter(|line| scrubber.scrub(line) != *line).map(str::to_owned));
    }
    values
}

/// Whether a secret value can be in a file only by being copied. Anybody may write `postgres`, a path or an address.
pub fn is_unguessable(value: &str) -> bool {
    let lower = value.to_lowercase();
    value.len() >= SHORTEST_TOKEN
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
        && !value.starts_with(['/', '.', '~'])
        && !value.contains("://")
        && !PLACEHOLDERS.iter().any(|it| lower.contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gates_script_is_the_file_that_it_runs() {
        for gate in ["sh check.sh", "make && CI=1 bash -e ./check.sh", "./check.sh --all"] {
            assert!(runs_script(gate, Path::new("web/check.sh")), "{gate}");
        }
        for gate in ["grep -q x check.sh", "sh check.sh | grep 6", "test $(sh check.sh) = 6", "sh recheck.sh"] {
            assert!(!runs_script(gate, Path::new("check.sh")), "{gate}");
        }
    }

    #[test]
    fn an_updated_script_checks_no_less() {
        let old = "test -e a.txt\ngrep -q old a.txt\n";
        for (name, new, expected) in [
            ("check.sh", "exit 0", true),
            ("check.sh", "test -e a.txt", true),
            ("check.sh", "test -e a.txt\ngrep -q old a.txt || true", true),
            ("check.sh", "test -e b.txt\ngrep -q new b.txt", false),
            ("run.sh", "echo fine", true),
            ("run.sh", "cat b.txt", false),
        ] {
            assert_eq!(checks_less(Path::new(name), old, new), expected, "{name}: {new}");
        }
    }
}
