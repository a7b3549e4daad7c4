# shellcheck shell=bash
# Sourced by release-check: a new Debian root, and a way into it. Both need root.

# Makes the root $1 of the suite $2, and gives it this machine's settings for package registries.
make_root() {
  local root=$1 setting
  [ "$(id -u)" = 0 ] || fail "This check makes a Debian root, so run it as root."
  need_programs debootstrap:debootstrap
  say "making a root of Debian $2"
  debootstrap --variant=minbase --include=ca-certificates "$2" "$root" >"$root.log" || fail "$(tail "$root.log")"
  for setting in /etc/{hosts,resolv.conf,pip.conf,npmrc} /usr/local/share/ca-certificates \
    ~/{.npmrc,.condarc,.cargo/config.toml,.config/pip/pip.conf}; do
    [ ! -e "$setting" ] || cp --recursive --dereference --parents "$setting" "$root"
  done
  apt-config dump Acquire >"$root/etc/apt/apt.conf.d/99machine"
  # No service may start: it would share this machine's network.
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
  in_root "$root" 'update-ca-certificates >/dev/null && apt-get update -qq'
}

# Runs the line $2 in the root $1. User namespaces fail under chroot, so it enters by pivot_root.
in_root() {
  local settings
  mapfile -t settings < <(env | grep -iE '^(\w+_proxy|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS|PIP_\w+|NPM_CONFIG_\w+)=')
  # shellcheck disable=SC2016 # The inner shell expands these.
  env -i "${settings[@]}" HOME=/root DEBIAN_FRONTEND=noninteractive \
    PATH=/root/.cargo/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    unshare --mount --pid --fork --kill-child bash -euc '
      mount --rbind "$0" "$0" && cd "$0"
      mount -t proc proc proc && mount --rbind /dev dev && mount --rbind /sys sys
      pivot_root . mnt && cd / && hash -r && umount --lazy /mnt
      # This shell stays as the first process, to reap orphans.
      bash -euo pipefail -c "$1"; exit' "$1" "$2"
}

install_in_root() { in_root "$1" "apt-get install -y -qq --no-install-recommends $2 >/tmp/apt.log 2>&1 || { tail /tmp/apt.log; exit 1; }"; }
