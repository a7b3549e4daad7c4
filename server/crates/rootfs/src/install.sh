# shellcheck shell=sh
# Installs the packages that it is given, with the root's own package manager.
set -e
has() { command -v "$1" >/dev/null; }
mkdir -p /tmp /var/tmp

# A new Debian root has its first packages unpacked, and not yet set up.
finish_debian() {
  cd /var/cache/bootstrap
  ln -s mawk /usr/bin/awk
  dpkg --force-depends --install base-passwd.deb base-files.deb dpkg.deb libc6.deb
  rm /usr/bin/awk
  dpkg --force-depends --install mawk.deb perl-base.deb debconf.deb
  dpkg --force-depends --skip-same-version --unpack ./*.deb
  dpkg --configure --pending
  cd /
  rm -r /var/cache/bootstrap
}

with_apt() {
  export DEBIAN_FRONTEND=noninteractive
  printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
  chmod +x /usr/sbin/policy-rc.d
  echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/choir
  # There is one user here, so apt cannot become another.
  cat >/etc/apt/apt.conf.d/99choir <<EOF
APT::Sandbox::User "root";
Acquire::Languages "none";
Acquire::https::CaInfo "$SSL_CERT_FILE";
Dpkg::Use-Pty "false";
EOF
  if [ -d /var/cache/bootstrap ]; then
    echo "Setting up Debian's base system"
    (finish_debian) >/tmp/bootstrap.log 2>&1 &
    wait $! || { tail -n 40 /tmp/bootstrap.log && exit 1; }
    set -- ca-certificates curl git less procps tzdata "$@"
  fi
  # A cluster made here would belong to another user, and be read-only.
  mkdir -p /etc/postgresql-common/createcluster.d
  echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.d/choir.conf
  if [ "$CHOIR_DEBIAN_MIRROR" ]; then
    find /etc/apt -name '*.list' -o -name '*.sources' | while read -r file; do
      sed -i -E "s#https?://deb.debian.org/debian(/| |\$)#${CHOIR_DEBIAN_MIRROR%/}\\1#" "$file"
    done
    # A mirror need not hold the security updates too.
    apt-get -q update || true
  else
    apt-get -q update -o APT::Update::Error-Mode=any
  fi
  apt-get -q install --yes --no-install-recommends -- "$@"
  apt-get clean
  rm -rf /var/lib/apt/lists/*
}

if has apt-get; then
  with_apt "$@"
elif has apk; then
  apk add --no-cache -- "$@"
elif has dnf; then
  dnf install --assumeyes --setopt=install_weak_deps=0 "$@" && dnf clean all
elif has microdnf; then
  microdnf install --assumeyes "$@" && microdnf clean all
else
  echo "choir: This image has no apt, apk or dnf, so no package can be added. Choose another image." >&2
  exit 1
fi
