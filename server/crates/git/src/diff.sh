# shellcheck shell=sh
# `git diff` with its other arguments. If the first is `files`, untracked files are new ones. Its input
# is the paths, if not all are wanted. It works on a copy of the index and has an object folder of its
# own, so that it writes nothing to the repository.
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
index=$(git rev-parse --git-path index) || exit
objects=$(cd "$(git rev-parse --git-path objects)" && pwd) || exit
[ ! -e "$index" ] || cp -p "$index" "$scratch/index" || exit
mkdir "$scratch/objects"
cat >"$scratch/paths"
[ -s "$scratch/paths" ] || printf '.\0' >"$scratch/paths"
export GIT_INDEX_FILE="$scratch/index" GIT_OBJECT_DIRECTORY="$scratch/objects"
export GIT_ALTERNATE_OBJECT_DIRECTORIES="\"$objects\"" GIT_LITERAL_PATHSPECS=1
unset GIT_DIFF_OPTS
settings="-c core.splitIndex=false -c core.bigFileThreshold=2m -c diff.autoRefreshIndex=true"
settings="$settings -c diff.suppressBlankEmpty=false"
# shellcheck disable=SC2086
if [ "$1" = files ]; then
  xargs -0 git ls-files -z --others --exclude-standard -- <"$scratch/paths" |
    xargs -0 -r git $settings add --intent-to-add --ignore-errors -- >/dev/null 2>&1
fi
shift
# shellcheck disable=SC2086
xargs -0 git $settings diff -z --raw --diff-filter=u --inter-hunk-context=0 --no-color --no-ext-diff \
  --no-textconv --submodule=short --src-prefix=a/ --dst-prefix=b/ "$@" -- <"$scratch/paths"
