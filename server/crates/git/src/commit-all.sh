# shellcheck shell=sh
# Commits every change. After a refusal, what was staged is as it was.
saved=$(mktemp) || exit
trap 'rm -f "$saved"' EXIT
index=$(git rev-parse --git-path index) || exit
[ ! -e "$index" ] || cp -p "$index" "$saved" || exit
git add --all && git commit --quiet --message "$1" && exit
if [ -s "$saved" ]; then cp -p "$saved" "$index.saved" && mv "$index.saved" "$index"; else rm -f "$index"; fi
exit 1
