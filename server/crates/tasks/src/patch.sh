# shellcheck shell=bash
# Prints a copy's change since the commit $1 as a patch. It uses an index of its own, and is spelt
# out against whatever the agent set in the repository.
set -eo pipefail
export GIT_LITERAL_PATHSPECS=1
# Only the agent's index knows of `add --force` and `rm --cached`. One with conflicts has no tree.
staged=$(git write-tree 2>/dev/null) || staged=$1
GIT_INDEX_FILE=$(mktemp -u)
export GIT_INDEX_FILE

refuse() {
  echo "$*" >&2
  exit 3
}
in_submodule() { env -u GIT_INDEX_FILE git -C "$path" "$@"; }

git read-tree "$staged"
git add --all 2> >(grep -Ev '^(warning|hint): ?' >&2)
touch .git/caches
xargs -0r git rm -rqf --cached --ignore-unmatch -- <.git/caches

new_attributes=$(GIT_LITERAL_PATHSPECS=0 git diff-index --cached --name-only "$1" -- '*.gitattributes')
is_renormalised() { [ -n "$new_attributes" ] && [ "$(git rev-parse --quiet --verify "$staged:$path")" != "$old" ]; }

changes=$(mktemp)
git diff-index --cached --no-renames --no-abbrev -z --diff-filter=AMT "$1" >"$changes"
while read -r -d '' old_mode mode old _ && IFS= read -r -d '' path; do
  if [ "$mode" = 160000 ]; then
    [ "$old_mode" = :160000 ] || git config --file .gitmodules --get-regexp '\.path$' 2>/dev/null | cut -d ' ' -f 2- | grep -qxF -- "$path" ||
      refuse "$path is a repository of its own, so its files would be missing. Remove $path/.git, or ignore the folder."
    [ ! -e "$path/.git" ] || [ -n "$(in_submodule branch --remotes --contains HEAD)" ] ||
      refuse "The submodule $path is at a commit that only this copy has. Make that change in its own repository."
  elif [ "$mode" != 120000 ] && [ "$old_mode" = ":$mode" ] && [ "$(git hash-object --no-filters -- "$path")" = "$old" ]; then
    # Nobody touched it. git would only change its line endings.
    is_renormalised || git update-index --cacheinfo "$mode" "$old" "$path"
  elif [[ $(git check-attr --cached filter -- "$path") == *': lfs' ]] && [ "$mode" != 120000 ]; then
    refuse "$path belongs in Git LFS, to which the bot cannot upload. Take it out of the change, and push it yourself."
  fi
done <"$changes"

while IFS= read -r -d '' entry; do
  [[ $entry == 160000* ]] || continue
  path=${entry#*$'\t'}
  if [ -e "$path/.git" ]; then
    written=$(in_submodule status --porcelain)
  else
    written=$(find "./$path" -exec grep -qzxF -- {} .git/caches \; -prune -o ! -type d -print -quit 2>/dev/null || true)
  fi
  [ -z "$written" ] || refuse "Files were changed in the submodule $path, and a pull request here cannot hold them. Make that change in its own repository."
done < <(git ls-files --stage -z)

git diff-index --cached --patch --binary --full-index --no-renames --no-ext-diff --no-textconv "$1"
