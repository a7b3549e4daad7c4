# shellcheck shell=sh
# git's editor: the person's own, or one that the sandbox has, or else a question on the terminal.
for choice in "$VISUAL" "$EDITOR"; do
  [ -z "$choice" ] || exec sh -c "$choice \"\$@\"" "$choice" "$@"
done
if [ ! -t 0 ]; then
  echo "There is no terminal for an editor. Give git the message with -m, or add --no-edit." >&2
  exit 1
fi
for choice in nano vim vi; do
  command -v "$choice" >/dev/null && exec "$choice" "$@"
done
case $1 in
*MSG) ;;
*)
  echo "This sandbox has no editor. Add nano to its environment's packages." >&2
  exit 1
  ;;
esac
echo
grep -v '^#' "$1" | grep . && echo "Enter alone keeps that message."
printf 'Message: '
read -r message || exit
[ -z "$message" ] || printf '%s\n' "$message" >"$1"
