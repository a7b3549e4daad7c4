# shellcheck shell=sh
# git's status, after a header that names what is under way. It writes nothing.
folder=.git
[ -d .git ] || folder=$(git rev-parse --git-dir) || exit
for mark in rebase-apply/applying:am rebase-apply:rebase rebase-merge:rebase MERGE_HEAD:merge \
  CHERRY_PICK_HEAD:cherry-pick REVERT_HEAD:revert; do
  if [ -e "$folder/${mark%:*}" ]; then
    printf '# operation %s\0' "${mark#*:}"
    break
  fi
done
exec git --no-optional-locks status --porcelain=v2 --branch --untracked-files=all --renames -z
