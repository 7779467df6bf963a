//! Which of a clone's remotes is the project itself, and not a fork, a mirror or a place to deploy to.

use crate::system::git::Setting;

pub const ORIGIN: &str = "origin";
pub const UPSTREAM: &str = "upstream";
pub const USUAL_TRUNKS: [&str; 3] = ["main", "master", "trunk"];

/// The remotes on whose default branch work lands. `origin_has_diverged` says that its default branch has commits
/// that `upstream` lacks: it is then a project in its own right, as one made from a template is.
pub fn authorities<'a>(
    names: &[&'a str],
    settings: &[Setting],
    origin_has_diverged: impl Fn() -> bool,
) -> Vec<&'a str> {
    let value = |wanted: &str| settings.iter().rfind(|(key, _)| key == wanted).map(|(_, value)| value.as_str());
    let rules: [&dyn Fn(&str) -> bool; 5] = [
        &|name| value("donegate.remote") == Some(name),
        // What `gh repo set-default` writes.
        &|name| value(&format!("remote.{name}.gh-resolved")) == Some("base"),
        &|name| name == UPSTREAM || (name == ORIGIN && (!names.contains(&UPSTREAM) || origin_has_diverged())),
        &|name| USUAL_TRUNKS.iter().any(|trunk| value(&format!("branch.{trunk}.remote")) == Some(name)),
        &|_| true,
    ];
    let chosen = rules.iter().map(|rule| names.iter().copied().filter(|name| rule(name)).collect::<Vec<_>>());
    chosen.into_iter().find(|names| !names.is_empty()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_rule_that_names_a_remote_decides() {
        for (names, setting, diverged, expected) in [
            ("origin backup heroku", "branch.main.remote=backup", false, "origin"),
            ("origin upstream", "branch.main.remote=origin", false, "upstream"),
            ("origin upstream", "=", true, "origin upstream"),
            ("origin upstream", "remote.origin.gh-resolved=base", false, "origin"),
            ("origin company", "donegate.remote=company", false, "company"),
            ("github backup", "branch.master.remote=github", false, "github"),
            ("github gitlab", "=", false, "github gitlab"),
        ] {
            let (names, (key, value)) = (Vec::from_iter(names.split(' ')), setting.split_once('=').unwrap());
            assert_eq!(authorities(&names, &[(key.into(), value.into())], || diverged).join(" "), expected);
        }
    }
}
