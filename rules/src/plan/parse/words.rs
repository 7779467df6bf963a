//! Cuts a line into words, and tells the paths among them.

/// The endings that make a name with no folder a file's. Those of source code come first.
const CODE: &str = "py pyi rs go js jsx mjs cjs ts tsx mts cts java kt kts cs fs rb rake sh bash zsh bats ps1 c h cc cpp \
    hpp cxx m mm swift php scala clj cljs cljc ex exs erl hs ml lua pl dart zig nim jl gd vue svelte astro sql proto tf \
    css scss less html erb razor cshtml graphql prisma sol";
const DATA: &str = "md mdx rst adoc txt json jsonc yaml yml toml ini cfg conf xml csv lock mod gradle properties csproj \
    sln gemspec ipynb svg png jpg gif ico pdf example service nix mk cmake tmpl j2 typed";
const WHOLE_NAMES: [&str; 16] = [
    "Makefile",
    "Dockerfile",
    "Containerfile",
    "Justfile",
    "justfile",
    "Gemfile",
    "Rakefile",
    "Procfile",
    "Jenkinsfile",
    "CODEOWNERS",
    ".gitignore",
    ".gitattributes",
    ".dockerignore",
    ".editorconfig",
    ".gitkeep",
    ".env.example",
];
const PRODUCTS: [&str; 16] = [
    "node.js",
    "next.js",
    "vue.js",
    "nuxt.js",
    "react.js",
    "three.js",
    "d3.js",
    "chart.js",
    "express.js",
    "nest.js",
    "alpine.js",
    "ember.js",
    "commander.js",
    "highlight.js",
    "pdf.js",
    "llama.cpp",
];
const LONGEST_PATH: usize = 300;
const MOST_ALTERNATIVES: usize = 32;

#[derive(Clone, Copy, Debug, Default)]
pub struct Word<'a> {
    pub text: &'a str,
    /// All that stands between it and the next word.
    pub gap: &'a str,
    pub is_quoted: bool,
    /// It shares its code span with other words, as in a command.
    pub is_in_command: bool,
    pub is_in_brackets: bool,
    pub is_struck: bool,
}

impl Word<'_> {
    /// Whether it is one of the lower-case, space-separated words of `list`, and is not quoted as code.
    pub fn is(&self, list: &str) -> bool {
        !self.is_quoted
            && list.as_bytes().split(|byte| *byte == b' ').any(|it| it.eq_ignore_ascii_case(self.text.as_bytes()))
    }

    pub fn ends_a_sentence(&self) -> bool {
        self.gap.contains([';', '。', '!', '?']) || self.gap.contains('.')
    }
}

pub fn is_one_of(word: &str, list: &[&str]) -> bool {
    list.iter().any(|it| it.eq_ignore_ascii_case(word))
}

/// Whether `text` has one of the lower-case `phrases`, as whole words.
pub fn has_any(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let has = |phrase: &&str| {
        text.contains(phrase)
            && text
                .match_indices(phrase)
                .any(|(at, _)| !text[..at].ends_with(is_part) && !text[at + phrase.len()..].starts_with(is_part))
    };
    phrases.iter().any(has)
}

pub fn split(text: &str) -> Vec<Word<'_>> {
    let mut words: Vec<Word<'_>> = Vec::new();
    let (mut at, mut gap_start, mut depth, mut is_struck) = (0, 0, 0_usize, false);
    let mut span: Option<(usize, bool)> = None;
    while let Some(next) = text[at..].chars().next() {
        let rest = &text[at..];
        let length = word_length(rest, span.is_some_and(|(_, is_command)| !is_command));
        let word = if span.is_some() { rest[..length].trim_end_matches('.') } else { unemphasised(&rest[..length]) };
        if word.contains(char::is_alphanumeric) {
            let start = at + rest.find(word).unwrap_or(0);
            if let Some(last) = words.last_mut() {
                last.gap = &text[gap_start..start];
            }
            let (is_quoted, is_in_command) = (span.is_some(), span.is_some_and(|it| it.1));
            words.push(Word { text: word, gap: "", is_quoted, is_in_command, is_in_brackets: depth > 0, is_struck });
            gap_start = start + word.len();
        }
        match next {
            '`' if span.is_some() => span = span.filter(|(end, _)| at < *end),
            '`' => {
                span = rest[1..].find('`').filter(|end| *end > 0).map(|end| (at + 1 + end, is_command(&rest[1..=end])))
            }
            _ if span.is_some() => {}
            '(' | '（' if !text[..at].ends_with(']') => depth += 1,
            ')' | '）' => depth = depth.saturating_sub(1),
            '~' if rest.starts_with("~~") => is_struck = !is_struck,
            _ => {}
        }
        at += length.max(next.len_utf8());
    }
    if let Some(last) = words.last_mut() {
        last.gap = &text[gap_start..];
    }
    words
}

/// Whether a code span is more than one name. A path may have spaces after its first folder.
fn is_command(span: &str) -> bool {
    let Some((first, _)) = span.trim().split_once(' ') else { return false };
    let is_spaced_path = first.contains('/')
        && extension(first).is_none()
        && extension(span).is_some()
        && !span.contains(['=', '"', '|', '>'])
        && !span.contains(" -")
        && !first.starts_with("./");
    !(is_spaced_path || first.contains('{') && first.ends_with(','))
}

/// In a code span of one name nearly anything is part of it. Elsewhere, Chinese and Japanese put no space after a word.
fn word_length(text: &str, is_one_name: bool) -> usize {
    if is_one_name {
        return if text.starts_with(' ') { 0 } else { text.find('`').unwrap_or(text.len()) };
    }
    let is_wide = |c: char| c >= '\u{2e80}';
    let starts_wide = text.starts_with(is_wide);
    let (mut closer, mut previous) = (None, ' ');
    let ends = |&(at, c): &(usize, char)| {
        let goes_on = match c {
            _ if closer == Some(c) => closer.take().is_some(),
            '{' => closer.replace('}').is_none(),
            '[' if previous == '/' => closer.replace(']').is_none(),
            '(' if previous == '/' => closer.replace(')').is_none(),
            '<' if previous == '/' => closer.replace('>').is_none(),
            ',' => closer.is_some(),
            ':' => text[at..].starts_with("://"),
            '*' => matches!(previous, '/' | '*') && text[..at].contains('/') || text[at..].starts_with("*."),
            '~' => text[at..].starts_with("~/"),
            '\'' => previous.is_alphabetic() && text[at + 1..].starts_with('t'),
            '_' | '.' | '/' | '\\' | '-' | '@' | '+' | '$' => !starts_wide,
            _ => c.is_alphanumeric() && is_wide(c) == starts_wide,
        };
        previous = c;
        !goes_on
    };
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

fn unemphasised(word: &str) -> &str {
    let word = word.trim_end_matches(['.', '-']);
    match word.ends_with('_') {
        true => word.trim_matches('_').trim_end_matches('.'),
        false => word,
    }
}

fn extension(path: &str) -> Option<&str> {
    let (_, extension) = path.rsplit('/').next()?.rsplit_once('.')?;
    let is_plain = extension.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    (is_plain && extension.len() <= 10 && extension.starts_with(char::is_alphabetic)).then_some(extension)
}

/// How surely a word names one file of the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// A folder, a pattern, or a name that may as well be a module's or a route's.
    Vague,
    /// It may be a file that the program reads or writes when it runs.
    Data,
    Code,
}

/// The paths that a word stands for: none, one, or several as in `src/{a,b}.rs`.
pub fn paths(word: &Word<'_>) -> Vec<(String, Shape)> {
    let text = word.text;
    if text.len() > LONGEST_PATH || !(text.contains(['.', '/']) || WHOLE_NAMES.contains(&text)) || text.contains("://")
    {
        return Vec::new();
    }
    let text = text.replace("\\_", "_").replace('\\', "/");
    // A line number, an anchor or a symbol may follow.
    let text = text.split([':', '#']).next().unwrap_or_default().trim_start_matches('@').trim();
    let text = text.trim_start_matches("./").trim_start_matches("../");
    let alternatives = text.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    let spellings = match alternatives.filter(|(_, (list, _))| list.contains(',')) {
        Some((before, (list, after))) => {
            list.split(',').take(MOST_ALTERNATIVES).map(|it| [before, it.trim(), after].concat()).collect()
        }
        None => vec![text.to_owned()],
    };
    spellings.into_iter().filter_map(|path| shape(&path, word.is_quoted).map(|shape| (path, shape))).collect()
}

fn shape(path: &str, is_quoted: bool) -> Option<Shape> {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_in = |list: &str| extension(name).is_some_and(|found| list.split(' ').any(|it| it == found));
    let top = path.split('/').next().unwrap_or_default();
    let is_elsewhere =
        path.starts_with(['~', '$', '-']) || [".com", ".org", ".io", ".dev"].iter().any(|it| top.ends_with(it));
    let is_pattern = path.contains(['*', '<', '{', '$', '…'])
        || ["...", "XX", "NN", "YYYY", "path/to/"].iter().any(|it| path.contains(it))
        || (name.rfind('.') == Some(0) && is_in(CODE))
        || (folders.is_empty() && name.starts_with(['.', '_']) && !name.starts_with("__") && is_in(CODE));
    // As in `a.rs/b.rs`, which is a choice.
    let is_a_choice = folders.split('/').any(|folder| extension(folder).is_some_and(|it| Some(it) == extension(name)));
    match () {
        () if is_elsewhere || is_one_of(name, &PRODUCTS) || path.contains(['=', '"', '\'', '|']) => None,
        () if (is_pattern || is_a_choice) && (is_in(CODE) || is_in(DATA)) => Some(Shape::Vague),
        () if is_pattern => None,
        () if is_in(CODE) && (!folders.is_empty() || name.len() > 3 || is_quoted) => Some(Shape::Code),
        () if is_in(DATA) || WHOLE_NAMES.contains(&name) => Some(Shape::Data),
        () if folders.is_empty() => (is_quoted && name.starts_with('.') && name.len() > 5).then_some(Shape::Vague),
        () if extension(name).is_some() => Some(Shape::Data),
        () => (is_quoted || name.is_empty() || folders.contains('/')).then_some(Shape::Vague),
    }
}
