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
    older_note_moved_over_an_older_script_through_a_new_folder: "
        repo register; repo git switch --create b3; repo remove docs/specs/old.md; repo commit
        repo git rebase --force-rebase origin/main; pause; repo move notes/memo.txt docs/specs/f5.md; repo commit
        repo replace docs/specs/f5.md scripts/tool.sh; repo git worktree add ../wt1 -b b7 main; claim
        repo git reset --hard b7; repo save notes/memo.txt; repo commit; reconcile",
    own_draft_moved_to_the_name_that_an_older_draft_left_unseen: "
        repo write docs/audits/f5.md; repo register; repo write docs/audits/f8.md; kill
        repo move docs/audits/f5.md docs/specs/f10.md; repo move docs/audits/f8.md docs/audits/f5.md
        repo save docs/specs/f10.md; claim",
    own_spec_under_two_names_committed_and_then_saved: "
        repo git worktree add ../wt2 -b b7 origin/main; wt2 register; repo write ops/f9-Runbook.md
        repo commit --amend; repo move ops/f9-Runbook.md ops/f4-Runbook.md; repo git reset --hard main; pause
        repo commit; repo save ops/f4-Runbook.md; claim",
    older_scratch_file_moved_into_a_class_and_replaced_in_an_amendment: "
        repo git worktree add ../wt2 -b b3 main; wt2 git switch --create b10; wt2 write tmp/f13.md; wt2 commit
        repo register; repo git switch --detach b10; kill; repo move tmp/f13.md docs/specs/y/f17.md
        repo write tmp/f13.md; repo commit --amend; claim",
    older_stash_popped_and_moved_unseen_and_committed_later: "
        repo write docs/specs/y/f3.md; repo git stash --include-untracked; repo register; kill; repo git stash pop
        repo move docs/specs/y/f3.md scripts/x/f18.py; start; repo commit; claim",
    older_spec_moved_twice_and_saved_while_its_first_name_is_reused: "
        repo register; repo move docs/audits/older.md docs/audits/f15.md; repo write docs/audits/older.md; kill
        repo move docs/audits/f15.md docs/incidents/f20.md; repo save docs/incidents/f20.md; claim",
    new_script_at_the_name_of_one_that_a_colleague_renamed: "
        repo register; pause; colleague move scripts/tool.sh docs/incidents/f1.md; colleague commit
        colleague git push origin +HEAD:refs/heads/r1; repo git pull --no-rebase origin r1
        repo edit docs/incidents/f1.md; repo commit; repo git reset --hard HEAD~1; repo write scripts/tool.sh; claim",
    own_scratch_file_moved_into_a_class_and_an_older_file_put_at_its_name: "
        repo move docs/audits/older.md docs/audits/f1.md; repo register; pause; repo write tmp/f8.md; repo commit
        repo move tmp/f8.md ops/f9-Runbook.md; repo move docs/audits/f1.md tmp/f8.md; repo end",
    older_stash_applied_and_moved_and_its_name_reused: "
        repo write scripts/x/f4.py; repo git stash --include-untracked; repo register; pause; repo git stash apply
        repo move scripts/x/f4.py ops/f12-Runbook.md; repo write scripts/x/f4.py; claim",
    own_draft_overwritten_by_a_neighbour: "
        repo git worktree add ../wt3 -b b3 HEAD; repo register; wt3 write docs/specs/f5.md; wt3 register
        wt3 write docs/audits/f11.md; claim; wt3 replace docs/audits/f11.md docs/specs/f5.md; claim",
    own_use_of_a_template_at_the_name_of_an_older_one: "
        colleague template docs/audits/f2.md; colleague commit; colleague git push origin HEAD:main
        colleague git push origin +HEAD:refs/heads/r3; repo git pull --rebase --autostash origin r3
        repo save docs/audits/f2.md; repo register; repo template docs/f8.md
        repo move docs/audits/f2.md scripts/y/f10.py; repo move docs/f8.md docs/audits/f2.md; repo commit
        repo git switch --detach origin/main; reconcile",
    older_note_moved_into_a_class_and_an_own_draft_put_at_its_name: "
        repo edit notes/memo.txt; repo register; repo git stash --include-untracked; repo write ops/f3-Runbook.md
        repo move notes/memo.txt docs/plans/x/deep/f4.md; repo move ops/f3-Runbook.md notes/memo.txt; repo commit
        claim",
    pulled_spec_moved_from_a_new_folder_and_its_name_reused: "
        repo register; pause; colleague write docs/specs/y/f7.md; colleague commit
        colleague git push origin +HEAD:refs/heads/r3; repo git pull --no-rebase origin r3
        repo move docs/specs/y/f7.md docs/plans/x/deep/f10.md; repo write docs/specs/y/f7.md; claim",
    own_spec_moved_by_a_colleague_and_then_by_the_run: "
        repo register; repo write docs/specs/f8.md; repo commit; repo git rebase --force-rebase origin/main
        repo write docs/specs/y/f10.md; claim; repo git push --force origin HEAD:refs/heads/r1; colleague git fetch
        colleague git reset --hard origin/r1; colleague move docs scripts/d21; colleague commit
        colleague git push origin +HEAD:refs/heads/r2; repo git fetch; repo git switch --detach origin/r2
        repo move scripts/d21/specs/f8.md docs/plans/y/deep/f34.md; claim",
    own_note_moved_among_the_scripts_by_a_neighbour: "
        repo git worktree add ../wt3 --detach main; repo register; wt3 write docs/f7.md; wt3 register
        wt3 move docs/f7.md scripts/f13.sh; claim",
    new_script_at_the_name_of_a_rename_that_a_mixed_reset_left_undone: "
        repo register; repo git worktree add ../wt1 -b b3 main; colleague move scripts/tool.sh scripts/f8.sh
        colleague save scripts/f8.sh; colleague commit; colleague git push origin HEAD:main; wt1 git fetch
        repo git reset --mixed origin/main; repo write scripts/f8.sh; list",
    colleagues_staged_spec_moved_and_its_name_reused: "
        repo register; kill; colleague git push origin +HEAD:refs/heads/r1; colleague write ops/f8-Runbook.md
        colleague commit; colleague git push origin +HEAD:refs/heads/r3
        repo git pull --rebase --autostash origin r3; repo git reset --soft origin/r1
        repo move ops/f8-Runbook.md docs/specs/f9.md; repo write ops/f8-Runbook.md; reconcile",
    own_spec_under_two_names_saved_and_stashed: "
        repo register; repo write docs/specs/f13.md; repo commit
        repo move docs/specs/f13.md docs/plans/x/deep/f14.md; repo git checkout main -- docs; repo commit
        repo save docs/plans/x/deep/f14.md; repo git stash --include-untracked; claim",
    neighbours_file_moved_into_a_class_after_its_run_ended: "
        repo register; repo remove scripts; repo git worktree add ../wt2 -b b2 main; wt2 register
        repo write scripts/tool.sh; repo move scripts docs/audits/d7; repo end
        repo move docs/audits/d7/tool.sh ops/f8-Runbook.md; repo register",
    colleagues_use_of_a_template_moved_in_the_commit_that_removes_the_runs: "
        repo git worktree add ../wt2 -b b4 origin/main; wt2 register; repo template ops/f6-Runbook.md; kill
        repo move ops/f6-Runbook.md ops/f12-Runbook.md; repo commit; repo git worktree add ../wt3 -b b13 HEAD
        colleague template docs/specs/y/f14.md; colleague commit; colleague git push origin HEAD:main
        repo git pull --rebase --autostash origin main; repo move docs/specs/y/f14.md docs/f17.md; repo remove ops
        repo commit; repo git revert HEAD; repo move ops/f12-Runbook.md notes/f21.txt; claim
        repo git worktree remove --force ../wt3; claim",
    two_uses_of_a_template_that_may_each_be_an_older_one: "
        repo template docs/specs/y/f1.md; repo commit; repo git worktree add ../wt1 --detach HEAD; wt1 register
        repo git worktree add ../wt3 -b b5 main; repo remove docs/specs/y/f1.md; wt3 move docs/specs docs/audits/d13
        kill; repo template scripts/f18.sh; repo commit; repo template docs/specs/f19.md
        repo move scripts/f18.sh scripts/f21.sh; repo commit; wt3 commit; wt3 git switch --detach main; claim",
    older_spec_renamed_in_a_commit_and_checked_out_again: "
        repo git worktree add ../wt2 -b b3 HEAD; repo register; colleague git push origin +HEAD:refs/heads/r2
        wt2 git fetch; pause; repo move docs/audits/older.md docs/specs/y/f19.md; repo write docs/audits/older.md
        repo commit; repo git rebase --force-rebase origin/r2; repo git checkout origin/r2 -- docs
        repo git worktree add ../wt4 -b b21 HEAD; claim",
    own_committed_script_moved_over_an_older_file: "
        repo register; repo write ops/f6-Runbook.md; repo template notes/f12.txt; repo commit
        repo move scripts/tool.sh docs/specs/f13.md; repo move notes/f12.txt scripts/f14.sh; claim
        repo replace scripts/f14.sh docs/specs/f13.md; claim",
    colleagues_commit_pruned_after_it_was_read: "
        repo register; repo git worktree add ../wt4 --detach main; colleague edit docs/specs/old.md
        colleague commit; colleague git push origin +HEAD:refs/heads/r1; repo git fetch
        colleague git reset --hard origin/main; colleague git push origin +HEAD:refs/heads/r1; repo git fetch
        repo git reflog expire --expire=now --all; repo git gc --quiet --prune=now; wt4 template docs/specs/y/f6.md
        claim",
    colleagues_scratch_file_moved_over_an_own_script_and_committed: "
        repo register; repo write scripts/a.py; repo commit; colleague move docs/specs/old.md tmp/b.md; colleague commit
        colleague git push origin HEAD:main; repo git pull --rebase --autostash origin main; claim; pause
        repo replace tmp/b.md scripts/a.py; repo commit; claim",
    new_spec_at_the_name_of_a_neighbours_rename_after_a_mixed_reset: "
        repo git worktree add ../wt -b side HEAD; wt write docs/specs/a.md; wt commit; wt register; repo register; kill
        repo git rebase --force-rebase side; wt move docs/specs/a.md docs/specs/b.md
        repo move docs/specs/a.md ops/a-Runbook.md; wt commit; reconcile; repo git reset --mixed side
        repo write docs/specs/b.md; claim",
}
