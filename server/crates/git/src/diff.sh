# shellcheck shell=sh
# `git diff` with its arguments, and with untracked files as new ones. It works on a copy of the
# index and has an object folder of its own, so that it writes nothing to the repository.
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
index=$(git rev-parse --git-path index) || exit
objects=$(cd "$(git rev-parse --git-path objects)" && pwd) || exit
[ ! -e "$index" ] || cp -p "$index" "$scratch/index" || exit
mkdir "$scratch/objects"
export GIT_INDEX_FILE="$scratch/index" GIT_OBJECT_DIRECTORY="$scratch/objects"
export GIT_ALTERNATE_OBJECT_DIRECTORIES="\"$objects\"" GIT_LITERAL_PATHSPECS=1
unset GIT_DIFF_OPTS
settings="-c core.splitIndex=false -c core.bigFileThreshold=2m -c diff.autoRefreshIndex=true"
settings="$settings -c diff.suppressBlankEmpty=false"
# shellcheck disable=SC2086
if [ "$1" != --cached ]; then
  git ls-files -z --others --exclude-standard |
    xargs -0 -r git $settings add --intent-to-add --ignore-errors -- >/dev/null 2>&1
fi
# shellcheck disable=SC2086
git $settings diff -z --raw --patch --diff-filter=u --unified=3 --inter-hunk-context=0 \
  --no-color --no-ext-diff --no-textconv --submodule=short --src-prefix=a/ --dst-prefix=b/ "$@" --
