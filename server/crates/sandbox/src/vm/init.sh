#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first program. It mounts what the host shares, and hands over to choir.
set -e
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
exec </dev/null >/dev/console 2>&1
# Which of them needs which differs between kernels, so one that fails is tried again.
for module in /modules/* /modules/*; do
  insmod "$module" 2>/dev/null || true
done
mount -t virtiofs -o ro system /root
mount -t virtiofs data /root/data
mount -t proc proc /root/proc
mount -t sysfs sys /root/sys
mount -t cgroup2 cgroup /root/sys/fs/cgroup
mount -t tmpfs -o size=1m tmp /root/tmp
until [ -e "$(echo /dev/vport*p1)" ]; do usleep 10000; done
exec <>"$(echo /dev/vport*p1)"
mount --move /dev /root/dev
exec switch_root /root /run/choir/choir internal guest
