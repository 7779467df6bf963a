//! What a reflog message says about the commit that the reference moved to.

/// `Made` variants mean that git created the commit in this repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Committed,
    /// Copied from another commit by a cherry-pick or a rebase, with no halt in which to add to it.
    Picked,
    /// Made from another commit in any other way: a revert, a squash, a pick that had a conflict.
    Replayed,
    Stashed,
    Fetched,
    Pushed,
    /// Anything else, and a move that has no log entry.
    Moved,
}

impl Action {
    pub fn parse(message: &str) -> Self {
        let (command, detail) = message.split_once(": ").unwrap_or((message, ""));
        let verb = command.split([' ', ':']).next().unwrap_or_default();
        let step = command.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')).map(|(_, step)| step);
        let fast_forward = detail.get(..12).is_some_and(|start| start.eq_ignore_ascii_case("fast-forward"));
        match (verb, step) {
            ("commit", Some("cherry-pick")) => Self::Replayed,
            ("commit", _) => Self::Committed,
            (_, Some("pick")) => Self::Picked,
            (_, Some("reword" | "edit" | "squash" | "fixup" | "continue" | "merge")) => Self::Replayed,
            ("cherry-pick", _) if detail == "fast-forward" => Self::Moved,
            ("cherry-pick", _) => Self::Picked,
            ("revert" | "am", _) if !command.contains("--abort") => Self::Replayed,
            ("merge" | "pull", _) if detail.starts_with("Merge made by") => Self::Committed,
            ("fetch" | "clone" | "initial", _) | ("pull", Some("start")) => Self::Fetched,
            ("pull", None) if fast_forward || detail.starts_with("storing") || detail == "forced-update" => {
                Self::Fetched
            }
            _ if message == "update by push" => Self::Pushed,
            _ => Self::Moved,
        }
    }

    pub fn made_the_commit(self) -> bool {
        self.replayed_a_commit() || matches!(self, Self::Committed | Self::Stashed)
    }

    pub fn replayed_a_commit(self) -> bool {
        matches!(self, Self::Picked | Self::Replayed)
    }
}

/// The repository that a fetch or a pull names.
pub(crate) fn source(message: &str) -> Option<&str> {
    let mut words = message.split_once(": ")?.0.split(' ');
    words.next().filter(|verb| ["fetch", "pull"].contains(verb))?;
    words.find(|word| !word.starts_with(['-', '(']))
}

/// The branch in a stash's message, "WIP on main: ..." or "On main: ...".
pub(crate) fn stashed_on(message: &str) -> Option<&str> {
    Some(message.strip_prefix("WIP on ").or_else(|| message.strip_prefix("On "))?.split_once(':')?.0)
}

/// The branch that a stash names when it was made on a detached HEAD.
pub(crate) const DETACHED: &str = "(no branch)";

/// What a worktree's own log says once its changes have been stashed.
pub(crate) const RESET_AFTER_STASH: &str = "reset: moving to HEAD";

/// The branch, or the commit, that a checkout left.
pub(crate) fn switched_from(message: &str) -> Option<&str> {
    Some(message.strip_prefix("checkout: moving from ")?.split_once(' ')?.0)
}

#[cfg(test)]
mod tests {
    use super::Action::{self, *};

    #[test]
    fn reads_the_messages_that_git_writes() {
        for (message, action) in [
            ("commit: fast-forward the tape", Committed),
            ("commit (amend): x", Committed),
            ("commit (merge): Merge branch 'a'", Committed),
            ("merge side: Merge made by the 'ort' strategy.", Committed),
            ("merge side: Fast-forward", Moved),
            ("pull -q https://example.com/a.git main: Fast-forward", Fetched),
            ("pull --rebase (start): checkout 1234", Fetched),
            ("pull --rebase (pick): fix (edit)", Picked),
            ("pull --rebase (finish): returning to refs/heads/main", Moved),
            ("rebase (start): checkout main", Moved),
            ("rebase (fixup): x", Replayed),
            ("cherry-pick: x", Picked),
            ("cherry-pick: fast-forward", Moved),
            ("am --abort", Moved),
            ("fetch origin pull/1/head:pr: storing ref", Fetched),
            ("initial pull", Fetched),
            ("update by push", Pushed),
            ("checkout: moving from a to b", Moved),
            ("", Moved),
        ] {
            assert_eq!(Action::parse(message), action, "{message}");
        }
    }
}
