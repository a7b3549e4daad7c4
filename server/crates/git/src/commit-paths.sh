# shellcheck shell=sh
# Commits some files through an index of its own, so that a refusal leaves the real one as it was.
# Its input is the names to take from the disk, whose length is $2, and then those to remove.
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
cat >"$scratch/names"
index=$(git rev-parse --git-path index) || exit
[ ! -e "$index" ] || cp -p "$index" "$scratch/index" || exit
export GIT_INDEX_FILE="$scratch/index"
if git rev-parse -q --verify HEAD >/dev/null; then git read-tree --reset -i HEAD; else git read-tree --empty; fi &&
  tail -c "+$(($2 + 1))" "$scratch/names" | git update-index --force-remove -z --stdin &&
  head -c "$2" "$scratch/names" | git update-index --add --remove --replace -z --stdin &&
  git commit --quiet --message "$1"
