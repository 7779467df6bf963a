//! What a checkout has installed, such as `node_modules` or a virtual environment, and copies of that for other
//! checkouts of the project. A copy refers to the code beside it, wherever the original refers to the code beside that.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use donegate_rules::error::{Context, Result};
use regex::bytes::{Captures, Regex};
use walkdir::WalkDir;

use crate::system::environment::Environment;
use crate::system::job::Job;

const NAMES: [&str; 9] = [
    "node_modules",
    "bower_components",
    "vendor",
    "deps",
    "Pods",
    "__pypackages__",
    ".pnp.cjs",
    ".pnp.loader.mjs",
    ".yarn",
];
/// What an installer leaves at the top of its folder.
const MARKS: [&str; 5] = ["pyvenv.cfg", ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];
const MANIFESTS: &str = "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml yarn.lock \
    bun.lock bun.lockb bower.json pyproject.toml setup.py setup.cfg Pipfile Pipfile.lock poetry.lock uv.lock pdm.lock \
    composer.json composer.lock Gemfile Gemfile.lock mix.exs mix.lock Podfile Podfile.lock go.mod Cargo.lock";
/// A larger file in `bin` is a program, and no script.
const LARGEST_SCRIPT: u64 = 1 << 20;
const SITE_FOLDERS: &str = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')";

/// The name of an active virtual environment that is outside the checkout. Its copy is beside the other checkout.
pub const OUTSIDE: &str = "";

#[derive(Clone, Default)]
pub struct Dependencies {
    root: PathBuf,
    /// Each by its path in the checkout, with where it really is.
    pub folders: BTreeMap<PathBuf, PathBuf>,
    /// The one of them that is the active virtual environment.
    pub active: Option<PathBuf>,
    /// The folders of the checkout that a Python which cannot be copied imports from.
    import_roots: Vec<PathBuf>,
}

/// Whether a file says what is to be installed.
pub fn is_manifest(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_a_list =
        path.to_string_lossy().contains("requirements") && (name.ends_with(".txt") || name.ends_with(".in"));
    is_a_list || MANIFESTS.split_whitespace().any(|manifest| manifest == name)
}

/// The folder that an installer has marked as its own, and that `path` is in.
pub fn installed_around(root: &Path, path: &Path) -> Option<PathBuf> {
    let is_marked = |folder: &&Path| {
        !folder.as_os_str().is_empty() && MARKS.iter().any(|mark| root.join(folder).join(mark).is_file())
    };
    path.ancestors().filter(is_marked).last().map(|folder| folder.components().collect())
}

/// The dependency folder that an untracked path is, or is in.
pub fn folder_of(root: &Path, path: &Path) -> Option<PathBuf> {
    let has_the_name = path.file_name().is_some_and(|name| NAMES.iter().any(|known| name == *known))
        || path.extension().is_some_and(|extension| extension == "egg-info")
        || path.parent().is_some_and(|parent| parent.ends_with(".yarn") || parent.ends_with("vendor"));
    installed_around(root, path).or_else(|| has_the_name.then(|| path.components().collect()))
}

/// Where the checkout at `root` has, or would have, the folder `name`.
pub fn place(root: &Path, name: &Path) -> PathBuf {
    if name == OUTSIDE { root.with_added_extension("venv") } else { root.join(name) }
}

impl Dependencies {
    /// `ignored` are the paths of the checkout that git ignores. `environment` says which Python is active.
    pub fn of_checkout(root: &Path, ignored: &[PathBuf], environment: &Environment) -> Self {
        let mut found = Self::at(root, ignored.iter().filter_map(|path| folder_of(root, path)));
        let python =
            ["python", "python3"].iter().find_map(|name| which::which_in(name, environment.get("PATH"), root).ok());
        let active = environment.get("VIRTUAL_ENV").map(PathBuf::from);
        let active = active.or_else(|| Some(python.as_ref()?.parent()?.parent()?.to_owned()));
        match active.filter(|folder| folder.join("pyvenv.cfg").is_file()) {
            Some(folder) => {
                let name = folder.strip_prefix(root).unwrap_or(OUTSIDE.as_ref()).to_owned();
                found.folders.insert(name.clone(), folder);
                found.active = Some(name);
            }
            None if has_python(root) => {
                found.import_roots = python.map(|python| import_roots(&python, root)).unwrap_or_default();
            }
            None => {}
        }
        found
    }

    /// Commands may name a program of a virtual environment that is neither active nor in the checkout.
    #[must_use]
    pub fn used_by<'c>(mut self, commands: impl Iterator<Item = &'c String>, environment: &Environment) -> Self {
        let words: BTreeSet<_> = commands.filter_map(|command| shlex::split(command)).flatten().collect();
        let program = |word: &String| {
            let expanded = environment.get("HOME").map(|home| word.replace("$HOME", home).replacen('~', home, 1));
            let word = expanded.unwrap_or_else(|| word.clone());
            let path = which::which_in(&word, environment.get("PATH"), &self.root).unwrap_or_else(|_| word.into());
            Some(path.parent()?.parent()?.to_owned()).filter(|it| it.is_absolute() && it.join("pyvenv.cfg").is_file())
        };
        let environments: BTreeSet<_> = words.iter().filter_map(program).collect();
        for folder in environments.iter().filter(|it| !self.folders.values().any(|copied| copied == *it)) {
            self.import_roots.extend(import_roots(&folder.join("bin/python"), &self.root));
        }
        self
    }

    /// Those of `names` that the checkout at `root` has.
    pub fn at(root: &Path, names: impl IntoIterator<Item = PathBuf>) -> Self {
        let folders = names.into_iter().map(|name| (name.clone(), place(root, &name))).filter(|(_, it)| it.exists());
        Self { root: root.to_owned(), folders: folders.collect(), ..Self::default() }
    }

    /// Gives the checkout at `to` a copy of each folder that it lacks.
    pub fn copy_all(&self, to: &Path) -> Result<()> {
        let mut missing = self.folders.keys().filter(|name| place(to, name).symlink_metadata().is_err());
        missing.try_for_each(|name| self.copy(name, to))
    }

    /// Copies one folder, or any other path of the checkout. Where the file system can, the copy shares its blocks.
    pub fn copy(&self, name: &Path, to: &Path) -> Result<()> {
        let source = self.folders.get(name).cloned().unwrap_or_else(|| self.root.join(name));
        let (target, relocation) = (place(to, name), Relocation::new(self, to));
        let copy_tree = || -> io::Result<()> {
            fs::create_dir_all(target.parent().unwrap_or(to))?;
            for entry in WalkDir::new(source.canonicalize()?).into_iter().filter_entry(|it| it.file_name() != ".cache")
            {
                let entry = entry?;
                let inner: Vec<_> = entry.path().components().rev().take(entry.depth()).collect();
                let below = |top: &Path| inner.iter().rev().fold(top.to_owned(), |path, part| path.join(part));
                match entry.file_type() {
                    kind if kind.is_dir() => fs::create_dir_all(below(&target))?,
                    kind if kind.is_symlink() => {
                        let link = relocation.link(&below(&source), &fs::read_link(entry.path())?);
                        std::os::unix::fs::symlink(link, below(&target))?;
                    }
                    kind if kind.is_file() => relocation.copy_file(entry.path(), &below(&target))?,
                    _ => {}
                }
            }
            Ok(())
        };
        copy_tree().context(format_args!("cannot copy {}", source.display()))
    }

    /// The variables that must differ from `environment` for commands to use the checkout at `to`, and its copies.
    pub fn variables(&self, to: &Path, environment: &Environment) -> Environment {
        let relocation = Relocation::new(self, to);
        let moved = |entry: &str| {
            let there = String::from_utf8_lossy(&relocation.text(entry.as_bytes())).into_owned();
            if entry.starts_with('/') && Path::new(&there).exists() { there } else { entry.to_owned() }
        };
        let is_the_users =
            |name: &str| name == "HOME" || ["DONEGATE_", "GIT_", "XDG_"].iter().any(|it| name.starts_with(it));
        let mut changed = Environment::new();
        for (name, value) in environment.iter().filter(|(name, _)| !is_the_users(name)) {
            let new = value.split(':').map(moved).collect::<Vec<_>>().join(":");
            changed.extend((new != *value).then(|| (name.clone(), new)));
        }
        if !self.import_roots.is_empty() {
            let roots = self.import_roots.iter().map(|root| to.join(root).display().to_string());
            let others = changed.get("PYTHONPATH").or(environment.get("PYTHONPATH")).cloned();
            changed.insert("PYTHONPATH".into(), roots.chain(others).collect::<Vec<_>>().join(":"));
        }
        changed
    }
}

/// Turns paths of one checkout, and of its outside environment, into those of another.
struct Relocation {
    /// The most specific first.
    moves: Vec<(PathBuf, PathBuf)>,
    pattern: Regex,
}

impl Relocation {
    fn new(from: &Dependencies, to: &Path) -> Self {
        let outside = from.folders.get(Path::new(OUTSIDE)).map(|folder| (folder.clone(), place(to, OUTSIDE.as_ref())));
        let moves: Vec<_> = outside.into_iter().chain([(from.root.clone(), to.to_owned())]).collect();
        let paths: Vec<_> = moves.iter().map(|(old, _)| regex::escape(&old.to_string_lossy())).collect();
        let pattern = Regex::new(&format!(r#"({})([/:"'\s]|$)"#, paths.join("|"))).expect("the paths are escaped");
        Self { moves, pattern }
    }

    fn text(&self, text: &[u8]) -> Vec<u8> {
        let replace = |found: &Captures| {
            let new = self.moves.iter().find(|(old, _)| old.as_os_str().as_bytes() == &found[1]);
            [new.map_or(&found[1], |(_, new)| new.as_os_str().as_bytes()), &found[2]].concat()
        };
        self.pattern.replace_all(text, replace).into_owned()
    }

    /// A relative link stays as it is, unless it leads out of what is copied.
    fn link(&self, at: &Path, target: &Path) -> PathBuf {
        let mut whole = at.parent().unwrap_or(at).to_owned();
        for part in target.components() {
            if part == Component::ParentDir { _ = whole.pop() } else { whole.push(part) }
        }
        let stays = self.moves.iter().any(|(old, _)| at.starts_with(old) && whole.starts_with(old));
        match target.is_relative() && stays {
            true => target.to_owned(),
            false => OsStr::from_bytes(&self.text(whole.as_os_str().as_bytes())).into(),
        }
    }

    fn copy_file(&self, from: &Path, to: &Path) -> io::Result<()> {
        let metadata = from.metadata()?;
        if names_paths(from) && metadata.len() <= LARGEST_SCRIPT {
            let content = fs::read(from)?;
            if !content.contains(&0) {
                return fs::write(to, self.text(&content))
                    .and_then(|()| fs::set_permissions(to, metadata.permissions()));
            }
        }
        fs::copy(from, to)?;
        // Compiled Python is valid only for a source of the same age.
        File::open(to)?.set_modified(metadata.modified()?)
    }
}

/// The files in which installers write where things are.
fn names_paths(file: &Path) -> bool {
    let in_bin = file.parent().is_some_and(|folder| folder.ends_with("bin") || folder.ends_with(".bin"));
    in_bin || is_editable_install(file) || file.ends_with("direct_url.json") || file.ends_with("pyvenv.cfg")
}

fn is_editable_install(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".pth") || name.ends_with(".egg-link") || (name.contains("editable") && name.ends_with(".py"))
}

fn has_python(root: &Path) -> bool {
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !(entry.file_name().as_bytes().starts_with(b".") || entry.file_name() == "node_modules")
    };
    let mut entries = WalkDir::new(root).max_depth(3).into_iter().filter_entry(is_shown).flatten();
    entries.any(|entry| entry.file_name() == "pyproject.toml" || entry.file_name().as_bytes().ends_with(b".py"))
}

/// Where the editable installs of `python` import from, within `root`.
fn import_roots(python: &Path, root: &Path) -> Vec<PathBuf> {
    let mut ask = std::process::Command::new(python);
    ask.args(["-c", SITE_FOLDERS]);
    let sites = Job::new(ask, Duration::from_secs(20)).dir(root).run().output;
    let files = sites.lines().filter_map(|site| fs::read_dir(site).ok()).flatten().flatten().map(|entry| entry.path());
    let mut roots = Vec::new();
    for text in files.filter(|file| is_editable_install(file)).filter_map(|file| fs::read_to_string(file).ok()) {
        // A line of a `.pth` file names a folder to import from. A finder's string names a package in such a folder.
        let packages =
            text.lines().filter(|line| !line.starts_with("NAMESPACES")).flat_map(|line| line.split('\'').skip(1));
        let folders = text.lines().map(Path::new).chain(packages.filter_map(|package| Path::new(package).parent()));
        roots.extend(folders.filter_map(|folder| folder.strip_prefix(root).ok()).map(Path::to_owned));
    }
    roots
}
