//! The shape of the code: no module imports one that imports it, and the rules crate can do no I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};

/// Each crate's root file, and the module in it whose children must form no cycle.
const LEVELS: [(&str, &[&str]); 4] =
    [("src/lib.rs", &[]), ("src/lib.rs", &["server"]), ("rules/src/lib.rs", &[]), ("watchers/src/lib.rs", &[])];

/// What the rules may depend on, besides tree-sitter's grammars. `rules/clippy.toml` forbids the I/O that these and
/// the standard library offer.
const PURE: &str = "aho-corasick base16ct bstr console crc32fast encoding_rs globset jiff memchr pulldown-cmark \
    regex schemars serde serde_json sha2 shlex similar tree-sitter url";

type Name = Vec<String>;
/// For each module, those that it imports, each with a file that does.
type Imports = BTreeMap<String, BTreeMap<String, PathBuf>>;

/// A path that a module's code has in it.
struct Mention {
    by: Name,
    of: Name,
    file: PathBuf,
}

#[derive(Default)]
struct Reader {
    module: Name,
    file: PathBuf,
    modules: BTreeSet<Name>,
    mentions: Vec<Mention>,
    /// What each `pub use` stands for.
    exports: BTreeMap<Name, Name>,
}

impl Reader {
    fn read(&mut self, file: PathBuf) {
        let syntax = syn::parse_file(&fs::read_to_string(&file).unwrap()).unwrap();
        let outer = std::mem::replace(&mut self.file, file);
        self.visit_file(&syntax);
        self.file = outer;
    }

    /// From the crate's root. A path into another crate comes out as one that no module has.
    fn absolute(&self, path: &[String]) -> Name {
        let mut name = self.module.clone();
        for segment in path {
            match segment.as_str() {
                "crate" => name.clear(),
                "super" => _ = name.pop(),
                "self" => {}
                _ => name.push(segment.clone()),
            }
        }
        name
    }

    fn mention(&mut self, path: &[String]) {
        self.mentions.push(Mention { by: self.module.clone(), of: self.absolute(path), file: self.file.clone() });
    }

    fn read_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut is_joined) = (Name::new(), false);
        for token in tokens {
            match &token {
                TokenTree::Ident(word) if is_joined => path.push(word.to_string()),
                TokenTree::Ident(word) => path = vec![word.to_string()],
                TokenTree::Group(group) => self.read_tokens(group.stream()),
                _ => {}
            }
            is_joined = matches!(token, TokenTree::Punct(mark) if mark.as_char() == ':');
            if path.len() > 1 {
                self.mention(&path);
            }
        }
    }

    /// The module's own file counts as one more child, called `self`.
    fn imports_within(&self, parent: &[&str]) -> Imports {
        let child_of = |name: &Name| {
            let head = name.get(..=parent.len()).unwrap_or(name);
            let head = self.exports.get(head).map_or(head, |target| target.get(..=parent.len()).unwrap_or(target));
            let is_module = head.len() > parent.len() && self.modules.contains(head);
            head.iter()
                .take(parent.len())
                .eq(parent)
                .then(|| if is_module { head[parent.len()].clone() } else { "self".into() })
        };
        let mut imports = Imports::new();
        for Mention { by, of, file } in &self.mentions {
            if let Some((from, to)) = child_of(by).zip(child_of(of)).filter(|(from, to)| from != to) {
                imports.entry(from).or_default().insert(to, file.clone());
            }
        }
        imports
    }
}

impl Visit<'_> for Reader {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let is_for_tests = |it: &syn::Attribute| {
            it.path().is_ident("cfg") && it.parse_args::<syn::Ident>().is_ok_and(|it| it == "test")
        };
        if item.attrs.iter().any(is_for_tests) {
            return;
        }
        self.module.push(item.ident.to_string());
        self.modules.insert(self.module.clone());
        if item.content.is_some() {
            visit::visit_item_mod(self, item);
        } else {
            let is_in_its_folder = self.file.ends_with("mod.rs") || self.file.ends_with("lib.rs");
            let folder = if is_in_its_folder { self.file.with_file_name("") } else { self.file.with_extension("") };
            let files = [format!("{}.rs", item.ident), format!("{}/mod.rs", item.ident)].map(|name| folder.join(name));
            self.read(files.into_iter().find(|file| file.exists()).unwrap());
        }
        self.module.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        for (alias, path) in leaves(&item.tree, Name::new()) {
            let target = self.absolute(&path);
            if !matches!(item.vis, syn::Visibility::Inherited) && target.starts_with(&self.module) {
                self.exports.insert(self.absolute(&[alias]), target);
            } else {
                self.mention(&path);
            }
        }
    }

    /// `pub(super)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.mention(&Vec::from_iter(path.segments.iter().map(|segment| segment.ident.to_string())));
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.read_tokens(call.tokens.clone());
    }
}

/// Each path in a `use`, with the name that it gets.
fn leaves(tree: &syn::UseTree, above: Name) -> Vec<(String, Name)> {
    let with = |last: &syn::Ident| [above.clone(), vec![last.to_string()]].concat();
    match tree {
        syn::UseTree::Path(step) => leaves(&step.tree, with(&step.ident)),
        syn::UseTree::Name(leaf) => vec![(leaf.ident.to_string(), with(&leaf.ident))],
        syn::UseTree::Rename(leaf) => vec![(leaf.rename.to_string(), with(&leaf.ident))],
        syn::UseTree::Glob(_) => vec![("*".into(), above)],
        syn::UseTree::Group(group) => group.items.iter().flat_map(|tree| leaves(tree, above.clone())).collect(),
    }
}

/// The imports that are left once every module that is in no cycle has been taken away.
fn cycles(root: &Path, parent: &[&str]) -> Imports {
    let mut reader = Reader::default();
    reader.read(root.to_owned());
    let mut imports = reader.imports_within(parent);
    assert!(!imports.is_empty(), "{} has no imports within {parent:?}", root.display());
    loop {
        let before = imports.clone();
        imports.retain(|module, its| {
            its.retain(|imported, _| before.contains_key(imported));
            !its.is_empty() && before.values().any(|others| others.contains_key(module))
        });
        if imports == before {
            return imports;
        }
    }
}

#[test]
fn no_module_imports_one_that_imports_it() {
    let found = LEVELS.map(|(root, parent)| cycles(Path::new(root), parent));
    assert!(found.iter().all(Imports::is_empty), "{found:#?}");
}

#[test]
fn a_cycle_is_found_however_it_is_written() {
    for (way_back, is_cycle) in [
        ("use crate::{a::{self, A}};", true),
        ("use super::Exported;", true),
        ("mod deep { fn f() { super::super::a::f() } }", true),
        ("fn f() { println!(\"{}\", crate::a::f()) }", true),
        ("/// crate::a\npub(super) const A: &str = \"crate::a\";", false),
        ("#[cfg(test)] mod tests { use crate::a; }", false),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let root = "mod a { use crate::b::B; } mod b { use crate::c::C; } mod c; pub use a::A as Exported;";
        fs::write(folder.path().join("lib.rs"), root).unwrap();
        fs::write(folder.path().join("c.rs"), way_back).unwrap();
        assert_eq!(cycles(&folder.path().join("lib.rs"), &[]).len(), if is_cycle { 3 } else { 0 }, "{way_back}");
    }
}

#[test]
fn the_rules_depend_on_nothing_that_does_io() {
    let manifest: toml::Table = fs::read_to_string("rules/Cargo.toml").unwrap().parse().unwrap();
    assert!(!manifest.contains_key("target"), "the rules are the same on every platform");
    for (name, source) in manifest["dependencies"].as_table().unwrap() {
        let name = source.get("package").and_then(toml::Value::as_str).unwrap_or(name);
        assert!(name.starts_with("tree-sitter-") || PURE.split_whitespace().any(|it| it == name), "{name}");
    }
}
