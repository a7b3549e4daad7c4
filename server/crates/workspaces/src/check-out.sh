# shellcheck shell=bash
# Takes a repository's URL and a branch, and prints the commit. It lists the caches that a snapshot
# left in .git/caches, so that no patch holds them. All else that the snapshot left is removed.
set -e
export GIT_TERMINAL_PROMPT=0
caches=$(mktemp)
find . -mindepth 1 \
  -type d \( -name node_modules -o -name .venv -o -exec test -e {}/CACHEDIR.TAG \; \) -prune -fprint0 "$caches" \
  -o -name .git -prune -exec rm -rf {} + \
  -o ! -type d -exec rm -f {} +
find . -mindepth 1 -type d -empty -delete
(
  cd
  find . -mindepth 1 -maxdepth 2 -regextype posix-extended \
    -regex '\./(\.cache|\.cargo|\.gradle|\.m2|\.npm|go|\.local/(bin|lib))' -prune \
    -o ! -path ./.local -prune -exec rm -rf {} +
)

git init --quiet
git remote add origin "$1"
git fetch --quiet --depth=50 --no-tags origin "refs/heads/$2"
while IFS= read -rd '' cache; do
  if [ "$(git --literal-pathspecs ls-tree FETCH_HEAD -- "$cache")" ]; then rm -rf "$cache"; else printf '%s\0' "$cache"; fi
done <"$caches" >.git/caches
git checkout --quiet --force -B "$2" FETCH_HEAD
git rev-parse HEAD
