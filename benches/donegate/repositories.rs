//! The repositories that are measured.

use std::fmt::Write as _;
use std::fs;

use crate::support::Sandbox;

/// A checkout of that many files, 20 to a folder, with no server yet.
pub fn with_files(files: usize) -> Sandbox {
    import(&first_commit(files))
}

/// A long history of small changes, with a branch of one commit leaving it at even intervals.
pub fn with_branches(branches: usize, commits: usize) -> Sandbox {
    let mut stream = first_commit(5_000);
    for n in 1..commits {
        stream += &commit_header("main", n);
        add_file(&mut stream, &source_file(n * 7 % 5_000), n);
        if n % (commits / branches) == 1 {
            stream += &(commit_header(&format!("topic/t{n}"), n) + "from refs/heads/main\n");
            add_file(&mut stream, &format!("docs/specs/topic-{n}.md"), n);
        }
    }
    import(&stream)
}

/// The tree of Debian's `linux-source` package, in one commit.
pub fn linux() -> Sandbox {
    let sandbox = Sandbox::empty();
    // Debian's own rules, at the end of the top ignore file, hide the whole tree.
    sandbox.sh("tar -xf /usr/src/linux-source-*.tar.xz --strip-components 1; sed -i '/Debian packaging/,$d' .gitignore
                git init --quiet; isolate; git config gc.auto 0; git -c core.compression=0 add --all; commit");
    settle(&sandbox);
    sandbox
}

/// About that many lines, which no other `number` has.
pub fn rust_code(number: usize, lines: usize) -> String {
    let function = |n| {
        format!(
            "fn step_{number}_{n}(input: &Input) -> u64 {{\n    let sum = input.total({n});\n    sum * {number}\n}}\n\n"
        )
    };
    (0..lines / 5).map(function).collect()
}

/// A Python class with that many.
pub fn stubs(number: usize, count: usize) -> String {
    let methods = (0..count).map(|n| format!("    def step_{n}(self):\n        raise NotImplementedError\n"));
    format!("class Part{number}:\n{}", String::from_iter(methods))
}

pub fn source_file(n: usize) -> String {
    format!("crates/c{}/src/m{}/f{n}.rs", n / 500, n / 20)
}

fn first_commit(files: usize) -> String {
    let mut stream = commit_header("main", 0);
    for n in 0..files {
        add_file(&mut stream, &source_file(n), n);
    }
    stream
}

fn commit_header(branch: &str, number: usize) -> String {
    format!("commit refs/heads/{branch}\ncommitter A <a@example.com> {} +0000\ndata 0\n", 1_600_000_000 + number)
}

fn add_file(stream: &mut String, path: &str, version: usize) {
    let content = format!("// {path} {version}\n");
    writeln!(stream, "M 644 inline {path}\ndata {}\n{content}", content.len()).unwrap();
}

fn import(stream: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    fs::write(sandbox.root.join("stream"), stream).unwrap();
    sandbox.sh("git init --quiet; isolate; git fast-import --quiet <../stream; git reset --quiet --hard");
    settle(&sandbox);
    sandbox
}

/// Lets git's index trust its timestamps, and the disk finish, so that neither side pays for the set-up.
fn settle(sandbox: &Sandbox) {
    sandbox.sh("git config gc.auto 0; mkdir -p docs/specs; sleep 1; git status >/dev/null; sync");
}
