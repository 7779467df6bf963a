//! Which of a clone's remotes are the project or the user's fork of it, and not a mirror or a place to deploy to.

use crate::system::git::Setting;

pub const ORIGIN: &str = "origin";
const USUAL_TRUNKS: [&str; 3] = ["main", "master", "trunk"];

/// The remotes on whose default branch work lands.
pub fn authorities<'a>(names: &[&'a str], settings: &[Setting]) -> Vec<&'a str> {
    let value = |wanted: &str| settings.iter().rfind(|(key, _)| key == wanted).map(|(_, value)| value.as_str());
    let is_usual = |name: &str| {
        [ORIGIN, "upstream"].contains(&name)
            || value("remote.pushdefault") == Some(name)
            // What `gh repo set-default` writes.
            || value(&format!("remote.{name}.gh-resolved")) == Some("base")
    };
    let rules: [&dyn Fn(&str) -> bool; 4] = [
        &|name| value("donegate.remote") == Some(name),
        &is_usual,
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
        for (names, setting, expected) in [
            ("origin backup heroku", "branch.main.remote=backup", "origin"),
            ("origin upstream", "=", "origin upstream"),
            ("origin mine backup", "remote.pushdefault=mine", "origin mine"),
            ("origin company", "remote.company.gh-resolved=base", "origin company"),
            ("origin company", "donegate.remote=company", "company"),
            ("github backup", "branch.master.remote=github", "github"),
            ("github gitlab", "=", "github gitlab"),
        ] {
            let (names, (key, value)) = (Vec::from_iter(names.split(' ')), setting.split_once('=').unwrap());
            assert_eq!(authorities(&names, &[(key.into(), value.into())]).join(" "), expected);
        }
    }
}
