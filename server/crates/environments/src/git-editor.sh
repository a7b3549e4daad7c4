# shellcheck shell=sh
# git's editor: the person's own, or one that the sandbox has, or else a question on the terminal.
for editor in "$VISUAL" "$EDITOR"; do
  [ -z "$editor" ] || exec sh -c "$editor \"\$@\"" "$editor" "$@"
done
if [ ! -t 0 ]; then
  echo "There is no terminal for an editor. Give git the message with -m, or add --no-edit." >&2
  exit 1
fi
for editor in nano vim vi; do
  command -v "$editor" >/dev/null && exec "$editor" "$@"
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
