//! The rules of the operator's side: the PIN, what a decision covers, and where the dashboard is.

pub mod pin;

use std::collections::BTreeSet;

use donegate_rules::error::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use url::Url;

/// How the dashboard is reached from another machine.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `url`")]
pub struct DashboardSettings {
    /// Its address behind your proxy, such as `https://box.example.ts.net`. Notices link to it.
    #[serde(deserialize_with = "site")]
    #[schemars(with = "String")]
    pub url: Url,
}

impl DashboardSettings {
    pub fn link(&self, path: &str) -> String {
        self.url.origin().ascii_serialization() + path
    }
}

fn site<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Url, D::Error> {
    let url = Url::parse(&String::deserialize(deserializer)?).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
    url.ok_or_else(|| de::Error::custom("expected an address with no path, such as https://box.example"))
}

/// The dashboard's page of a run.
pub fn run_path(run_id: &str) -> String {
    format!("/dashboard/runs/{run_id}")
}

/// What a decision covers: all that is `open`, or what is `named`, if every one of those is open.
/// `what` describes something open, such as "an unbuilt artifact".
pub fn choose(open: Vec<String>, named: Vec<String>, all: bool, what: &str) -> Result<Vec<String>> {
    let (open, named) = (BTreeSet::from_iter(open), BTreeSet::from_iter(named));
    match (all, named.is_empty(), named.difference(&open).next()) {
        (true, true, _) => Ok(Vec::from_iter(open)),
        (false, false, None) => Ok(Vec::from_iter(named)),
        (false, false, Some(stray)) => {
            Err(Error::bad_input(format!("{stray} is not {what} now, so nothing was changed"))
                .hint("look at the list again, and name only what is on it"))
        }
        (false, true, _) => Err(Error::bad_input("nothing was chosen").hint(format!("choose {what}, or all"))),
        (true, false, _) => Err(Error::bad_input("both a list and `all` were given").hint("give one of them")),
    }
}
