# shellcheck shell=sh
# git's status, after headers for what is under way and for the stashes. It writes nothing.
folder=.git
[ -d .git ] || folder=$(git rev-parse --git-dir) || exit
for mark in rebase-apply/applying:am rebase-apply:rebase rebase-merge:rebase MERGE_HEAD:merge \
  CHERRY_PICK_HEAD:cherry-pick REVERT_HEAD:revert; do
  if [ -e "$folder/${mark%:*}" ]; then
    printf '# operation %s\0' "${mark#*:}"
    break
  fi
done
if [ -s .git/logs/refs/stash ] || [ ! -d .git ]; then
  printf '# stashes %s\0' "$(git rev-list --walk-reflogs --count refs/stash -- 2>/dev/null)"
fi
exec git --no-optional-locks status --porcelain=v2 --branch --untracked-files=all --renames -z
