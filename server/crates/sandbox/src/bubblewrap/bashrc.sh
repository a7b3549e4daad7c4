# shellcheck shell=bash
[ -z "$PS1" ] && return
# The mark tells Terminal that what is typed here is no password.
PS1='\[\e]133;A\a\e[1;34m\]\w\[\e[0m\] $ '
shopt -s checkwinsize histappend
PROMPT_COMMAND='history -a'
alias ls='ls --color=auto' grep='grep --color=auto'

# Takes a program, its npm package, the file that holds its sign-in, a hint, and its arguments.
choir_agent() {
  local program=$1 package=$2 login=$3 hint=$4 answer
  shift 4
  if ! type -P "$program" >/dev/null; then
    read -rp "Install $package from npm into this sandbox's home? [Y/n] " answer || return
    [[ $answer == [Nn]* ]] && return 127
    npm install --global --no-audit --no-fund "$package" || return
  fi
  if [ -e "$login" ]; then
    # The gate takes only its own placeholder key, so a sign-in must go straight to the vendor.
    env -u ANTHROPIC_BASE_URL -u ANTHROPIC_API_KEY -u OPENAI_BASE_URL -u OPENAI_API_KEY "$program" "$@"
  else
    printf '\e[33m%s\n%s\n%s\e[0m\n' "A sign-in to $program is kept in this sandbox's home folder." \
      "Every program here can read it. Restarts and restores keep it." "$hint" >&2
    command "$program" "$@"
  fi
}

claude() {
  choir_agent claude @anthropic-ai/claude-code ~/.claude/.credentials.json \
    "Open the link that it shows, paste the code back here, then start it again." "$@"
}

codex() {
  # Its usual sign-in ends at a port on localhost, which a browser cannot reach in here.
  [ "$*" = login ] && set -- login --device-auth
  choir_agent codex @openai/codex ~/.codex/auth.json "Sign in with a device code: codex login" "$@"
}
