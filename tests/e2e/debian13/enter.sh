#!/bin/bash
# usage: enter.sh SYSTEM COMMAND...
# Runs the command on this machine's kernel, in a Debian 13 system that run.sh has made, and in its
# copy of the checkout. Needs root.

set -euo pipefail

# The mounts are in a namespace of their own, so they go when the command does.
if [[ $1 != --unshared ]]; then
  exec unshare --mount --propagation private "$0" --unshared "$@"
fi
system=$(realpath -e "$2")
shift 2

cp --remove-destination /etc/resolv.conf /etc/hosts "$system/etc"
mount --bind "$system" "$system"
for kernel in dev proc sys; do mount --rbind "/$kernel" "$system/$kernel"; done
mount -t tmpfs -o mode=755 none "$system/run"

# Some tests make user namespaces, which the kernel forbids after a chroot alone.
cd "$system"
PATH=/usr/sbin:/usr/bin:/sbin:/bin
pivot_root . mnt
exec chroot . env -i -C /tmp/profd PATH="$PATH" HOME=/root LANG=C.UTF-8 \
  sh -c 'umount --lazy /mnt && exec "$@"' sh "$@"
