//! Guesses a project's test command from the files at its root.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::system::files;

const MANIFEST_LIMIT: u64 = 1024 * 1024;

/// Where the presence of one file settles it.
const BY_MANIFEST: [(&str, &str); 15] = [
    ("Cargo.toml", "cargo test --workspace"),
    ("go.mod", "go test ./..."),
    ("deno.json", "deno test"),
    ("deno.jsonc", "deno test"),
    ("gradlew", "./gradlew test"),
    ("build.gradle", "gradle test"),
    ("build.gradle.kts", "gradle test"),
    ("mvnw", "./mvnw test"),
    ("pom.xml", "mvn test"),
    ("build.sbt", "sbt test"),
    ("mix.exs", "mix test"),
    (".rspec", "bundle exec rspec"),
    ("bin/rails", "bin/rails test"),
    ("Package.swift", "swift test"),
    ("build.zig", "zig build test"),
];

/// A task runner comes first: it is the project's own word on how it is tested.
pub fn test_command(root: &Path) -> Option<String> {
    let project = Project(root);
    (project.task_runner())
        .or_else(|| project.first_present(&BY_MANIFEST).map(str::to_owned))
        .or_else(|| project.node())
        .or_else(|| project.python())
        .or_else(|| project.has_script("composer.json").then(|| "composer test".to_owned()))
        .or_else(|| {
            project
                .holds("", |name| name.ends_with(".sln") || name.ends_with(".slnx"))
                .then(|| "dotnet test".to_owned())
        })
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

    fn task_runner(&self) -> Option<String> {
        let runners =
            [("make", ["GNUmakefile", "makefile", "Makefile"]), ("just", ["justfile", "Justfile", ".justfile"])];
        runners.into_iter().find_map(|(runner, names)| {
            let rules = names.map(|name| self.text(name)).join("\n");
            let target =
                ["test", "check"].into_iter().find(|target| rules.lines().any(|line| defines(line, target)))?;
            Some(format!("{runner} {target}"))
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
        let test_folder = ["tests", "test", "."].into_iter().find(|folder| self.holds(folder, is_test));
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
            Some(folder) if self.imports_unittest(folder, is_test) => {
                Some(format!("{python} -m unittest discover -s {folder}"))
            }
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
        let cases: [(&[(&str, &str)], _); 11] = [
            (&[("README.md", "")], None),
            (&[("Cargo.toml", "")], Some("cargo test --workspace")),
            (&[("go.mod", ""), ("Makefile", "all:\r\n\r\ntest: all\r\n\tgo test")], Some("make test")),
            (&[("go.mod", ""), ("Makefile", "test := 1\ntests:\n# test:")], Some("go test ./...")),
            (&[("justfile", "test *args:\n  run")], Some("just test")),
            (&[jest], Some("npm test")),
            (&[jest, ("pnpm-lock.yaml", "")], Some("pnpm test")),
            (&[("package.json", r#"{"scripts": {"test": "echo Error: no test specified && exit 1"}}"#)], None),
            (&[("pyproject.toml", "[tool.pytest.ini_options]"), ("uv.lock", "")], Some("uv run python -m pytest")),
            (&[("tests/test_a.py", "def test_a(): pass")], Some("python3 -m pytest")),
            (&[("tests/test_a.py", "class A(TestCase): pass")], Some("python3 -m unittest discover -s tests")),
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
