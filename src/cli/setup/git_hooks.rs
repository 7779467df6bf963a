//! Installs the git hooks beside the user's own.
//!
//! A git that reads hooks from its configuration gets them there, which touches nobody's files. An older
//! one has a single script for each hook, and that is edited only if it is this repository's alone.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use donegate_rules::error::{Error, Result};

use super::{Change, Program, Project, Steps};
use crate::agents::quote;

/// Ends every line that is ours.
const MARK: &str = " # donegate";
const SHEBANG: &str = "#!/bin/sh\n";
/// Beside the hooks folder, so that a hook that is moved there keeps its name and its depth.
const ASIDE: &str = "before-donegate";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum GitHook {
    PostCommit,
    PostMerge,
    PostCheckout,
    PostRewrite,
    PrePush,
}

fn names() -> impl Iterator<Item = String> {
    GitHook::value_variants().iter().filter_map(|hook| Some(hook.to_possible_value()?.get_name().to_owned()))
}

/// Git waits only for the one hook that has something to print.
fn notify_line(hook: &str, program: &Program) -> String {
    let template = match hook {
        "pre-push" => include_str!("../../../hooks/git/report.sh"),
        _ => include_str!("../../../hooks/git/notify.sh"),
    };
    let line = template.trim_end().replace("@HOOK@", hook);
    line.replace("@PROGRAM@", &quote(&program.path.to_string_lossy()))
}

fn forward_line(hook: &str) -> String {
    include_str!("../../../hooks/git/forward.sh").trim_end().replace("@HOOK@", hook)
}

pub(super) fn install(project: &Project, program: &Program, steps: &mut Steps) -> Result<()> {
    let probe = ["-c", "hook.probe.event=pre-push", "-c", "hook.probe.command=:", "hook", "list", "pre-push"];
    let folder = hooks_folder(project)?;
    if project.git(&probe).is_ok() {
        remove_scripts(project, steps)?;
        for hook in names() {
            for (key, value) in [("command", notify_line(&hook, program)), ("event", hook.clone())] {
                let key = format!("hook.donegate-{hook}.{key}");
                if project.git(&["config", "--local", &key]).ok().as_ref() != Some(&value) {
                    steps.changes.push(Change::Configure(vec![key, value]));
                }
            }
        }
    } else if let Some(reason) = why_not_ours(project, &folder) {
        steps.notes.push(format!(
            "no git hooks were installed, since {} {reason}. Runs are gated without them. To have them, run `init` \
             with git 2.54 or later, or add `donegate git-hook NAME </dev/null || :` to each of {}",
            project.show(&folder),
            names().collect::<Vec<_>>().join(", "),
        ));
    } else {
        install_scripts(&folder, program, steps)?;
    }
    Ok(())
}

pub(super) fn uninstall(project: &Project, steps: &mut Steps) -> Result<()> {
    for section in names().map(|hook| format!("hook.donegate-{hook}")) {
        if project.git(&["config", "--local", &format!("{section}.command")]).is_ok() {
            steps.changes.push(Change::Configure(vec!["--remove-section".to_owned(), section]));
        }
    }
    remove_scripts(project, steps)
}

/// Where git looks for hooks, with `core.hooksPath` and links followed.
fn hooks_folder(project: &Project) -> Result<PathBuf> {
    let folder = project.root.join(project.git(&["rev-parse", "--git-path", "hooks"])?);
    let resolve = |part: &Path| Some(part.canonicalize().ok()?.join(folder.strip_prefix(part).ok()?));
    Ok(folder.ancestors().find_map(resolve).unwrap_or_else(|| folder.clone()).components().collect())
}

fn why_not_ours(project: &Project, folder: &Path) -> Option<&'static str> {
    let set_for_all = ["--global", "--system"].iter().any(|scope| {
        let path = project.git(&["config", scope, "--includes", "--type=path", "core.hooksPath"]);
        path.is_ok_and(|path| Path::new(&path).is_absolute() && fs::canonicalize(path).is_ok_and(|path| path == folder))
    });
    if set_for_all || !(folder.starts_with(&project.common_dir) || folder.starts_with(&project.root)) {
        Some("may be shared with other repositories")
    } else if folder.starts_with(&project.common_dir) {
        None
    } else {
        let tracked = project.git(&["--literal-pathspecs", "ls-files", "--", &folder.to_string_lossy()]);
        (!tracked.is_ok_and(|files| files.is_empty())).then_some("is tracked")
    }
}

fn install_scripts(folder: &Path, program: &Program, steps: &mut Steps) -> Result<()> {
    let aside = folder.with_file_name(ASIDE);
    let mut has_moved = false;
    for hook in names() {
        // pre-commit gives a hook that it finds this name, and goes on running it.
        let legacy = Some(folder.join(format!("{hook}.legacy"))).filter(|path| our_script(path).is_some());
        let path = legacy.unwrap_or_else(|| folder.join(&hook));
        let notify = format!("{}{MARK}\n", notify_line(&hook, program));
        let script = match shell_script(&path) {
            Some(script) if script.contains(&notify) => continue,
            Some(script) => {
                let others = without_lines(&script, |line| is_ours(line) && line.contains(" git-hook "));
                let (shebang, body) = others.split_once('\n').unwrap_or((&others, ""));
                format!("{shebang}\n{notify}{body}")
            }
            None => {
                if path.symlink_metadata().is_ok() {
                    steps.changes.push(set_aside(&path, aside.join(&hook))?);
                    has_moved = true;
                }
                format!("{SHEBANG}{notify}{}{MARK}\n", forward_line(&hook))
            }
        };
        steps.changes.push(Change::Write { path, content: script.into(), mode: 0o755 });
    }
    // A hook that was moved may look for helpers beside itself.
    for neighbour in entries(folder).filter(|_| has_moved) {
        let name = neighbour.file_name().unwrap_or_default();
        let is_helper = !names().any(|hook| *hook == *name) && neighbour.extension().is_none_or(|end| end != "sample");
        if is_helper && !aside.join(name).is_symlink() {
            steps.changes.push(Change::Link { path: aside.join(name), target: way_back(folder).join(name) });
        }
    }
    Ok(())
}

fn set_aside(hook: &Path, to: PathBuf) -> Result<Change> {
    if to.symlink_metadata().is_ok() {
        return Err(Error::conflict(format!("{} has replaced the hook kept at {}", hook.display(), to.display()))
            .hint("remove the one that you no longer want; nothing was changed"));
    }
    Ok(Change::Move { from: hook.to_owned(), to })
}

fn remove_scripts(project: &Project, steps: &mut Steps) -> Result<()> {
    // A hook manager may have pointed git elsewhere since `init`.
    let mut folders = vec![hooks_folder(project)?];
    folders.extend(project.common_dir.join("hooks").canonicalize());
    folders.dedup();
    for folder in folders.iter().filter(|folder| why_not_ours(project, folder).is_none()) {
        let aside = folder.with_file_name(ASIDE);
        for (path, script) in entries(folder).filter_map(|path| Some((path.clone(), our_script(&path)?))) {
            let forwards_to = names().find(|hook| script.contains(&forward_line(hook))).map(|hook| aside.join(hook));
            let kept = forwards_to.clone().filter(|kept| kept.symlink_metadata().is_ok());
            let rest = without_lines(&script, is_ours);
            steps.changes.push(match kept {
                Some(kept) if rest == SHEBANG => Change::Move { from: kept, to: path },
                None if rest == SHEBANG && forwards_to.is_some() => Change::Remove(path),
                _ => {
                    steps.notes.extend(kept.map(|kept| {
                        format!("{} was edited, so the hook before it stays at {}", path.display(), kept.display())
                    }));
                    Change::Write { path, content: rest.into(), mode: 0o755 }
                }
            });
        }
        let leads_back = |link: &PathBuf| link.read_link().is_ok_and(|target| target.starts_with(way_back(folder)));
        let is_hook = |link: &PathBuf| names().any(|hook| link.ends_with(hook));
        steps.changes.extend(entries(&aside).filter(|link| leads_back(link) && !is_hook(link)).map(Change::Remove));
        steps.changes.push(Change::Tidy(aside));
    }
    Ok(())
}

fn way_back(folder: &Path) -> PathBuf {
    Path::new("..").join(folder.file_name().unwrap_or_default())
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.into_iter()
}

/// The text of a hook that can take one more line: a live shell script, and no link to somebody else's file.
fn shell_script(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(|file| file.is_file() && file.permissions().mode() & 0o100 != 0)?;
    let script = fs::read_to_string(path).ok()?;
    let (shebang, body) = script.strip_prefix("#!")?.split_once('\n')?;
    let is_shell = shebang.split([' ', '/']).any(|word| ["sh", "bash", "dash", "ksh", "zsh"].contains(&word));
    // A quote on the second line starts the trick by which a script of another language passes through sh.
    (is_shell && !body.starts_with(['\'', '"'])).then_some(script)
}

fn our_script(path: &Path) -> Option<String> {
    fs::read_to_string(path).ok().filter(|script| !path.is_symlink() && script.lines().any(is_ours))
}

fn is_ours(line: &str) -> bool {
    line.starts_with("[ ! -x ") && line.trim_end().ends_with(MARK)
}

fn without_lines(script: &str, unwanted: impl Fn(&str) -> bool) -> String {
    script.split_inclusive('\n').filter(|line| !unwanted(line)).collect()
}
