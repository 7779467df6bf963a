//! What a diff must contain to vouch for a document.

/// A document is built by at least this many changed lines in files that are not docs.
pub const REQUIRED_LINES: u64 = 10;

const MARKDOWN: [&str; 4] = ["md", "markdown", "mdx", "mdown"];

/// One file of a diff, under its new name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFile {
    pub path: String,
    /// Added and removed together. A binary file has none.
    pub lines: u64,
}

pub fn is_docs(path: &str) -> bool {
    let in_docs = path.split_once('/').is_some_and(|(top, _)| top.eq_ignore_ascii_case("docs"));
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    in_docs || MARKDOWN.iter().any(|markdown| extension.eq_ignore_ascii_case(markdown))
}

/// The files of a diff that count as code.
pub fn code<'a>(files: impl IntoIterator<Item = &'a ChangedFile>) -> impl Iterator<Item = &'a ChangedFile> {
    files.into_iter().filter(|file| file.lines > 0 && !is_docs(&file.path))
}

/// As few of `files`, in their order, as have the required lines; or else how many lines they all have.
pub fn enough<T>(files: Vec<T>, lines_of: impl Fn(&T) -> u64) -> Result<Vec<T>, u64> {
    let (mut taken, mut lines) = (Vec::new(), 0u64);
    for file in files {
        lines = lines.saturating_add(lines_of(&file));
        taken.push(file);
        if lines >= REQUIRED_LINES {
            return Ok(taken);
        }
    }
    Err(lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_docs_from_code() {
        for path in ["docs/conf.py", "Docs/a.txt", "README.MD", "src/notes.markdown", "site/page.mdx"] {
            assert!(is_docs(path), "{path}");
        }
        for path in ["src/docs/render.rs", "docs.rs", "docsite/app.js", "md", "a.md/main.c"] {
            assert!(!is_docs(path), "{path}");
        }
    }
}
