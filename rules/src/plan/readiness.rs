//! Reads the output of gates that are red before any work: is the plan still to do, or can they not run at all?

use std::sync::LazyLock;

use regex::Regex;

use super::Plan;

static MISSING_PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[A-Za-z0-9_./+-]+";
    let shapes = [
        format!(r"^[^ ]*sh: ((line )?[0-9]+: )?(?<a>{name}): (command not found|not found)$"),
        format!(r"^[^ ]*: line [0-9]+: (?<b>{name}): command not found$"),
        format!(
            r"^(make(\[[0-9]+\])?|[^ ]*env): ['‘]?(?<c>{name})['’]?: (No such file or directory|Command not found)$"
        ),
        format!(
            r"^(Command not found: |error: Failed to spawn: `|[^ ]*python[0-9.]*: No module named )(?<d>{name})`?$"
        ),
    ];
    Regex::new(&format!("(?mR){}", shapes.join("|"))).unwrap()
});

/// The program that a gate could not find.
pub fn missing_program(output: &str) -> Option<&str> {
    let found = MISSING_PROGRAM.captures(output)?;
    ["a", "b", "c", "d"].into_iter().find_map(|name| found.name(name)).map(|name| name.as_str())
}

/// The script that a gate could not start, for want of the right to execute it.
pub fn unexecutable_script(output: &str) -> Option<&str> {
    static DENIED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?mR)^[^ ]*sh: (?:(?:line )?[0-9]+: )?(?:\./)?([A-Za-z0-9_./+-]+): Permission denied$").unwrap()
    });
    Some(DENIED.captures(output)?.get(1)?.as_str())
}

/// Whether a task that is still to do may bring the program: it speaks of it as something to add.
pub fn is_to_come(plan: &Plan, program: &str) -> bool {
    static ADDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\b(add|install|set ?up|creat|configur|init|scaffold|bootstrap|writ|build|implement|depend)")
            .unwrap()
    });
    let names_it = |line: &str| {
        line.split(|c: char| !(c.is_alphanumeric() || "_-".contains(c))).any(|word| word.eq_ignore_ascii_case(program))
    };
    let open = plan.tasks.iter().filter(|task| !task.ticked);
    open.flat_map(|task| task.text.lines().chain(task.context.lines()))
        .any(|line| names_it(line) && ADDS.is_match(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_program_is_named_however_the_gate_exits() {
        for (output, program) in [
            ("> test\nsh: 1: jest: not found\n", Some("jest")),
            ("/bin/sh: line 1: pytest: command not found", Some("pytest")),
            ("./ci.sh: line 3: ruff: command not found", Some("ruff")),
            ("make: golangci-lint: No such file or directory\nmake: *** [lint] Error 127", Some("golangci-lint")),
            ("/usr/bin/python3: No module named pytest", Some("pytest")),
            ("sh: 1: ./run.sh: not found", Some("./run.sh")),
            ("ModuleNotFoundError: No module named 'feature'", None),
            ("cat: out.txt: No such file or directory", None),
        ] {
            assert_eq!(missing_program(output), program, "{output}");
        }
    }
}
