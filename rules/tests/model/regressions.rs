// Failures that the random sequences found, shrunk. They are played in memory and through the binary.

regressions! {
    older_spec_moved_in_a_worktree_not_yet_watched: "
        repo register; pause; repo git worktree add ../wt -b side
        wt move docs/specs/old.md docs/specs/old-2.md; claim",
    older_note_moved_into_a_class_in_a_worktree_not_yet_watched: "
        repo register; pause; repo git worktree add ../wt -b side
        wt move notes/memo.txt docs/specs/memo-2.md; claim",
    older_file_moved_and_stashed: "
        repo register; pause; repo move docs/audits/older.md docs/specs/older-2.md
        repo git stash --include-untracked; claim",
    older_folder_moved_and_stashed: "
        repo register; repo move docs/specs scripts/moved; repo git stash --include-untracked; claim",
    older_file_moved_and_amended_into_the_commit_that_added_it: "
        repo register; pause; repo move docs/audits/older.md docs/plans/older-2.md; repo commit --amend; claim",
    older_draft_saved_and_moved: "
        repo write docs/a.md; repo register; kill; repo save docs/a.md; repo move docs/a.md docs/incidents/a-2.md; claim",
    older_draft_moved_and_saved: "
        repo write scripts/a.py; repo register; pause; repo move scripts/a.py docs/specs/a-2.md
        repo save docs/specs/a-2.md; claim",
    restored_note_moved_with_its_folder_and_then_alone: "
        repo register; pause; repo remove notes/memo.txt; repo git reset --hard; repo move notes docs/specs/x
        repo move docs/specs/x/memo.txt docs/plans/memo-2.md; claim",
    tracked_scratch_file_moved_into_a_class_and_saved: "
        repo write tmp/a.md; repo commit; repo register; pause; repo move tmp/a.md docs/audits/a-2.md
        repo save docs/audits/a-2.md; claim",
    own_rename_committed_by_a_rebase_before_the_old_name: "
        repo register; colleague edit scripts/tool.sh; colleague commit; colleague git push origin HEAD:main
        repo save scripts/tool.sh; repo commit; repo write docs/audits/a.md; repo commit
        repo move docs/audits/a.md docs/plans/a-2.md; claim; pause; repo git pull --rebase --autostash origin main
        repo git add --all; repo git rebase --continue; claim",
    stash_of_a_shared_worktree_whose_branch_the_run_then_takes: "
        repo git worktree add ../next --detach; repo git worktree add ../shared -b side; repo register; next register
        pause; shared write ops/a-Runbook.md; shared git stash --include-untracked; shared git switch --detach
        repo git switch side; claim",
    own_script_that_is_only_in_the_tree_of_a_neighbour_who_ends: "
        repo register; repo git worktree add ../wt -b side; wt register; wt write scripts/a.py; wt commit
        repo git reset --hard side; wt git reset --hard HEAD~; repo end; claim",
    own_commit_amended_and_packed_while_the_server_is_down: "
        repo register; kill; repo write docs/specs/a.md; repo commit; repo commit --amend; repo write docs/b.md
        repo git stash --include-untracked; repo git gc --quiet; claim",
    own_spec_under_two_names_in_two_worktrees: "
        repo register; pause; repo write docs/plans/a.md; repo commit; repo git worktree add ../wt -b side
        repo move docs/plans/a.md docs/specs/a-2.md; repo commit; claim; repo git worktree remove ../wt; claim",
    pulled_note_moved_before_a_restart_and_into_a_class_after_it: "
        repo register; colleague write notes/f.txt; colleague commit; colleague git push origin HEAD:main
        repo git pull --no-rebase origin main; repo move notes docs/audits/d; repo move docs/audits/d notes/e
        kill; list; repo move notes/e/f.txt docs/specs/f-2.md; claim",
    stash_on_a_detached_head_beside_a_neighbour: "
        repo git worktree add ../wt -b side main; wt register; repo register; repo git switch --detach main; pause
        repo write docs/specs/x/a.md; repo git stash --include-untracked; repo git stash apply; claim",
    older_spec_moved_restored_by_a_reset_and_stashed: "
        repo git worktree add ../wt3 -b b2 main; repo register; pause; repo move docs/specs/old.md ops/old-10-Runbook.md
        repo git reset --hard b2; repo git worktree add ../wt4 -b b13 HEAD; repo git stash --include-untracked; list
        repo git worktree remove --force ../wt4; claim",
    own_file_that_a_colleague_built_on_and_that_is_moved_into_a_class: "
        repo register; repo write notes/f.txt; repo commit; repo git push --force origin HEAD:refs/heads/r1
        repo move notes/f.txt ops/f-Runbook.md; claim; colleague git fetch; colleague git reset --hard origin/r1
        colleague edit docs/audits/older.md; colleague commit; colleague git push origin +HEAD:refs/heads/r1
        repo git pull --rebase --autostash origin r1; claim",
    staged_spec_moved_and_stashed_under_both_names: "
        repo register; pause; repo write docs/specs/a.md; repo git add --all; repo move docs/specs/a.md ops/a-Runbook.md
        repo git stash --include-untracked; claim",
    stash_on_a_detached_head_that_then_takes_a_branch: "
        repo git worktree add ../wt --detach; repo git branch side; wt register; repo register; pause
        wt write ops/a-Runbook.md; wt git add --all; wt git stash; wt git switch side; claim; wt git stash pop; claim",
    scratch_file_first_committed_by_a_later_run_and_moved_into_a_class: "
        repo register; repo git worktree add ../wt -b side; wt write tmp/a.md; wt register; wt commit
        repo write docs/b.md; repo commit; repo git rebase side; repo commit --allow-empty
        wt move tmp/a.md docs/specs/a-2.md; wt save docs/specs/a-2.md; claim",
    older_note_in_an_amended_commit_that_a_neighbour_builds_on: "
        repo register; repo git worktree add ../wt -b side; repo save notes/memo.txt; wt commit --amend; wt register
        wt write docs/specs/a.md; wt commit; claim; repo move notes/memo.txt docs/specs/memo-2.md; claim",
    colleagues_staged_spec_moved_and_stashed_under_both_names: "
        repo register; colleague write docs/specs/a.md; colleague commit; colleague git push origin HEAD:refs/heads/r
        pause; repo git pull --no-rebase origin r; repo git reset --soft origin/main
        repo move docs/specs/a.md scripts/a-2.sh; repo git stash --include-untracked; claim",
    older_note_renamed_before_a_restart_and_then_moved_into_a_class_and_saved: "
        repo register; repo move notes/memo.txt notes/memo-2.txt; kill; reconcile; pause
        repo move notes/memo-2.txt docs/specs/memo-3.md; repo save docs/specs/memo-3.md; claim",
    older_spec_edited_on_main_and_moved_and_replaced_in_a_worktree_at_the_older_commit: "
        repo save docs/specs/old.md; repo git worktree add ../wt -b side main; repo commit; repo register; pause
        wt move docs/specs/old.md docs/incidents/a.md; wt write docs/specs/old.md; wt save docs/incidents/a.md; claim
        colleague git push origin +HEAD:refs/heads/r; wt git pull --rebase --autostash origin r
        repo git rebase --autostash origin/r; claim",
    new_draft_at_the_name_that_a_reverted_rename_gave_up: "
        repo write docs/incidents/a.md; repo commit; repo move docs/incidents/a.md docs/incidents/b.md; repo commit
        repo commit --allow-empty; repo register; repo git revert HEAD~; repo write docs/incidents/b.md; claim",
}
