//! Where a document's convergence report belongs.

pub use crate::classes::REPORTS as FOLDER;

/// File names that a format fixes, so that the folder names the document.
const FIXED_NAMES: [&str; 3] = ["spec", "proposal", "requirements"];
const CLASS_FOLDERS: [&str; 5] = ["docs", "specs", "plans", "audits", "incidents"];

pub fn report_path(document: &str) -> String {
    let mut names = document.rsplit('/');
    let file = names.next().unwrap_or_default();
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let is_one_of = |names: &[&str], name: &str| names.iter().any(|listed| listed.eq_ignore_ascii_case(name));
    let folder = names.next().filter(|folder| is_one_of(&FIXED_NAMES, stem) && !is_one_of(&CLASS_FOLDERS, folder));
    format!("{FOLDER}/{}-convergence.md", folder.unwrap_or(stem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slug_is_the_stem_unless_the_format_fixes_it() {
        for (document, slug) in [
            ("docs/specs/v1.2-auth.md", "v1.2-auth"),
            ("docs/specs/billing/tax.md", "tax"),
            ("specs/001-login/spec.md", "001-login"),
            ("openspec/changes/add-2fa/proposal.md", "add-2fa"),
            (".kiro/specs/search/requirements.md", "search"),
            ("docs/specs/auth/design.md", "design"),
            ("docs/plans/plan.md", "plan"),
        ] {
            assert_eq!(report_path(document), format!("docs/specs/reports/{slug}-convergence.md"));
        }
    }
}
