//! Guesses a project's test command from the files at its root.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::system::files;

const MANIFEST_LIMIT: u64 = 1024 * 1024;
const PYTEST_STYLE: &str = "^((async )?def test_|class Test[^(]*:)";

/// For each language, where the presence of one file settles it.
const BY_MANIFEST: [&[(&str, &str)]; 9] = [
    // Otherwise an older failure in one target would hide a new one in the next.
    &[("Cargo.toml", "cargo test --workspace --no-fail-fast")],
    &[("go.mod", "go test ./...")],
    &[("deno.json", "deno test"), ("deno.jsonc", "deno test")],
    &[
        ("gradlew", "./gradlew test"),
        ("build.gradle", "gradle test"),
        ("build.gradle.kts", "gradle test"),
        ("mvnw", "./mvnw test"),
        ("pom.xml", "mvn test"),
        ("build.sbt", "sbt test"),
    ],
    &[("mix.exs", "mix test")],
    &[(".rspec", "bundle exec rspec"), ("spec/spec_helper.rb", "bundle exec rspec")],
    &[("bin/rails", "bin/rails test")],
    &[("Package.swift", "swift test")],
    &[("build.zig", "zig build test")],
];

/// A task runner's `test` is the project's own word on how it is tested. Without one, each language's tests run.
/// A `check` target may only lint, so it comes last.
pub fn test_command(root: &Path) -> Option<String> {
    let project = Project(root);
    let of_each_language = || {
        let by_manifest = BY_MANIFEST.iter().filter_map(|table| project.first_present(table).map(str::to_owned));
        let is_dotnet = project.holds("", |name| [".sln", ".slnx", ".csproj"].iter().any(|it| name.ends_with(it)));
        let commands: Vec<_> = (by_manifest.chain(project.node()).chain(project.python()))
            .chain(project.has_script("composer.json").then(|| "composer test".to_owned()))
            .chain(is_dotnet.then(|| "dotnet test".to_owned()))
            .collect();
        (!commands.is_empty()).then(|| commands.join(" && "))
    };
    project.task("test").or_else(of_each_language).or_else(|| project.task("check"))
}

struct Project<'a>(&'a Path);

impl Project<'_> {
    fn text(&self, name: &str) -> String {
        files::read_text(&self.0.join(name), MANIFEST_LIMIT).ok().flatten().unwrap_or_default()
    }

    fn first_present<'t>(&self, table: &[(&str, &'t str)]) -> Option<&'t str> {
        table.iter().find(|(name, _)| self.0.join(name).is_file()).map(|(_, found)| *found)
    }

    fn holds(&self, folder: &str, wanted: impl Fn(&str) -> bool) -> bool {
        let mut entries = fs::read_dir(self.0.join(folder)).into_iter().flatten().flatten();
        entries.any(|entry| wanted(&entry.file_name().to_string_lossy()))
    }

    fn task(&self, target: &str) -> Option<String> {
        let runners =
            [("make", ["GNUmakefile", "makefile", "Makefile"]), ("just", ["justfile", "Justfile", ".justfile"])];
        runners.into_iter().find_map(|(runner, names)| {
            let rules = names.map(|name| self.text(name)).join("\n");
            rules.lines().any(|line| defines(line, target)).then(|| format!("{runner} {target}"))
        })
    }

    fn has_script(&self, manifest: &str) -> bool {
        let manifest: Value = serde_json::from_str(&self.text(manifest)).unwrap_or_default();
        let script = &manifest["scripts"]["test"];
        // `npm init` writes a test script that only fails.
        script.is_array() || script.as_str().is_some_and(|text| !text.is_empty() && !text.contains("no test specified"))
    }

    fn node(&self) -> Option<String> {
        let locks =
            [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun run"), ("bun.lockb", "bun run")];
        self.has_script("package.json").then(|| format!("{} test", self.first_present(&locks).unwrap_or("npm")))
    }

    fn python(&self) -> Option<String> {
        let is_test = |name: &str| name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"));
        let holds_tests = |folder: &&str| {
            let in_subfolder = |name: &str| *folder != "." && self.holds(&format!("{folder}/{name}"), is_test);
            self.holds(folder, |name| is_test(name) || in_subfolder(name))
        };
        let test_folder = ["tests", "test", "."].into_iter().find(holds_tests);
        let manifests = ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
        let names_pytest = manifests.iter().any(|name| self.text(name).contains("pytest"))
            || ["pytest.ini", "conftest.py", "tests/conftest.py"].iter().any(|name| self.0.join(name).is_file());
        let launchers = [
            ("uv.lock", "uv run python"),
            ("poetry.lock", "poetry run python"),
            (".venv/bin/python", ".venv/bin/python"),
        ];
        let python = self.first_present(&launchers).unwrap_or("python3");
        match test_folder {
            _ if names_pytest => Some(format!("{python} -m pytest")),
            _ if self.0.join("manage.py").is_file() => Some(format!("{python} manage.py test")),
            // pytest runs both styles. unittest passes over a plain test function in silence, and one may yet be written.
            Some(folder) if self.imports_unittest(folder, is_test) => Some(format!(
                "if {python} -c 'import pytest' 2>/dev/null || grep -Eqs '{PYTEST_STYLE}' {folder}/*.py {folder}/*/*.py; \
                 then {python} -m pytest; else {python} -m unittest discover -s {folder} -p '*test*.py'; fi"
            )),
            found => found.map(|_| format!("{python} -m pytest")),
        }
    }

    fn imports_unittest(&self, folder: &str, is_test: impl Fn(&str) -> bool) -> bool {
        self.holds(folder, |name| is_test(name) && self.text(&format!("{folder}/{name}")).contains("TestCase"))
    }
}

/// Whether a line of a makefile or justfile starts the rule `target`, rather than a variable of that name.
fn defines(line: &str, target: &str) -> bool {
    line.split_once(':').is_some_and(|(targets, rest)| {
        !line.starts_with([' ', '\t', '#'])
            && !rest.trim_start_matches(':').starts_with('=')
            && targets.split_whitespace().next() == Some(target)
            && !targets.contains(" =")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_usual_commands() {
        let jest = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"jest\"}}\r\n");
        let cases: [(&[(&str, &str)], _); 13] = [
            (&[("README.md", "")], None),
            (&[("Cargo.toml", "")], Some("cargo test --workspace --no-fail-fast")),
            (&[("go.mod", ""), jest, ("Makefile", "check:")], Some("go test ./... && npm test")),
            (&[("Makefile", "check:")], Some("make check")),
            (&[("go.mod", ""), ("Makefile", "all:\r\n\r\ntest: all\r\n\tgo test")], Some("make test")),
            (&[("go.mod", ""), ("Makefile", "test := 1\ntests:\n# test:")], Some("go test ./...")),
            (&[("justfile", "test *args:\n  run")], Some("just test")),
            (&[jest], Some("npm test")),
            (&[jest, ("pnpm-lock.yaml", "")], Some("pnpm test")),
            (&[("package.json", r#"{"scripts": {"test": "echo Error: no test specified && exit 1"}}"#)], None),
            (&[("pyproject.toml", "[tool.pytest.ini_options]"), ("uv.lock", "")], Some("uv run python -m pytest")),
            (&[("tests/test_a.py", "def test_a(): pass")], Some("python3 -m pytest")),
            (&[("tests/unit/test_a.py", "def test_a(): pass")], Some("python3 -m pytest")),
        ];
        for (project, expected) in cases {
            let root = tempfile::tempdir().unwrap();
            for (name, text) in project {
                files::write_atomically(&root.path().join(name), text.as_bytes(), 0o644).unwrap();
            }
            assert_eq!(test_command(root.path()).as_deref(), expected, "{project:?}");
        }
    }
}
