#!/bin/bash
# usage: boot.sh KERNEL BUILD SUITE [DOCTEST_OPTION...]
# Boots Debian with real systemd on the newest cloud kernel of the series KERNEL, such as 6.1,
# with BUILD installed under /usr/local, and runs one of its test suites there. Needs root.
# What it downloads is kept in BUILD/guest.

set -euo pipefail

series=$1
build=$(realpath "$2")
suite=$3
shift 3
cache=$build/guest
mkdir -p "$cache"
work=$(mktemp -d "$cache/work-XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT
root=$work/root

fetch_kernel() {
  local package
  package=$(apt-cache pkgnames "linux-image-$series." | grep -- '-cloud-amd64$' | sort -V | tail -1)
  (cd "$work" && apt-get -qq -o APT::Sandbox::User=root download "$package")
  dpkg-deb --fsys-tarfile "$work"/*.deb | tar -xO --wildcards './boot/vmlinuz-*' >"$work/kernel"
  mv "$work/kernel" "$cache/kernel-$series"
}

# From the mirror that this machine's own packages come from.
make_base() {
  local mirror proxy=
  # shellcheck disable=SC2016 # These are apt's variables.
  mirror=$(apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' \
    'Created-By: Packages' 'Label: Debian' 'Component: main' | sed -n 1p)
  eval "$(apt-config shell proxy Acquire::http::Proxy)"
  mmdebstrap --quiet --variant=essential --include=systemd,systemd-sysv \
    --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/doc/*' \
    ${proxy:+--aptopt="Acquire::http::Proxy \"$proxy\""} \
    "$(cut -d' ' -f3 <<<"$mirror")" "$work/base" "$mirror"
  tar -C "$work/base" -cf "$work/base.tar" .
  mv "$work/base.tar" "$cache/base.tar"
}

# Copies files to the same paths in the guest, unless it has its own.
copy_in() {
  tar -ch --hard-dereference "${@#/}" | tar -xC "$root" --skip-old-files --keep-directory-symlink
}

make_root() {
  local libraries
  mkdir "$root"
  tar -C "$root" -xf "$cache/base.tar"
  DESTDIR=$root cmake --install "$build" --prefix /usr/local >/dev/null
  mapfile -t libraries < <(ldd "$build"/bin/prof{d,ctl} "$build/tests/$suite" |
    awk '$2 == "=>" { print $3 }' | sort -u)
  (cd / && copy_in "${libraries[@]}" "$build/tests/$suite" "$build/tests/programs/$suite")
  # The build may lie in /tmp, which a boot would empty; the stamps spare it its update jobs.
  ln -s /dev/null "$root/etc/tmpfiles.d/tmp.conf"
  touch "$root"/{etc,var}/.updated

  printf '%q ' "$build/tests/$suite" "$@" >"$root/suite.sh"
  cat >"$root/etc/systemd/system/suite.service" <<END
[Service]
Type=oneshot
Environment=PROFD_BUILD_UNDER_TEST=/usr/local PROFD_GUEST_KERNEL=$series
ExecStart=/bin/bash /suite.sh
ExecStopPost=/bin/sh -c 'echo "suite result: \$SERVICE_RESULT"; systemctl poweroff --force --force'
StandardOutput=tty
TTYPath=/dev/ttyS0
END
}

if [[ ! -f $cache/kernel-$series || ! -f $cache/base.tar ]]; then
  # Another source's failure is no reason to stop; the downloads will say if Debian's failed.
  apt-get update -qq || true
  [[ -f $cache/kernel-$series ]] || fetch_kernel
  [[ -f $cache/base.tar ]] || make_base
fi
make_root "$@"
mke2fs -q -t ext4 -d "$root" "$work/disk" 2G >/dev/null
echo "Booting after $SECONDS s"

# On a loaded host the check of the timer fails, and the kernel panics.
options="root=/dev/nvme0n1 rw console=ttyS0 quiet panic=-1 mitigations=off no_timer_check"
timeout --foreground 900 qemu-system-x86_64 -accel tcg -smp 2 -m 2G -nic none -no-reboot \
  -display none -monitor none -serial stdio -kernel "$cache/kernel-$series" \
  -append "$options systemd.unit=suite.service" \
  -drive "file=$work/disk,format=raw,if=none,id=disk,cache=unsafe" \
  -device nvme,drive=disk,serial=disk </dev/null | tee "$work/console"
grep -q 'suite result: success' "$work/console"
