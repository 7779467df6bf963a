//! GitHub, Gitea and GitLab behind one trait, and the three things that they are asked.

mod api;
mod credentials;
mod gitea;
mod github;
mod gitlab;
mod interface;
mod labels;
mod locate;
mod pulls;
mod repos;
mod search;

use self::api::Api;
use self::interface::Forge;
pub use self::interface::PullText;
pub use self::labels::{CiPull, Deferral};
pub use self::pulls::{default_branch, propose};
pub(super) use self::search::Forges;
use crate::config::ForgeKind;

fn connect<'a>(api: Api<'a>) -> Box<dyn Forge + 'a> {
    match api.location.kind {
        ForgeKind::Gitlab => Box::new(gitlab::GitLab::new(api)),
        ForgeKind::Gitea | ForgeKind::Forgejo => Box::new(gitea::Gitea::new(api)),
        ForgeKind::Github | ForgeKind::None => Box::new(github::GitHub::new(api)),
    }
}
