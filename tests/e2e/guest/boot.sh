#!/bin/bash
# usage: boot.sh KERNEL BUILD [SUITE [DOCTEST_OPTION...]]
# Boots Debian with real systemd on the newest cloud kernel of the series KERNEL, such as 6.1,
# installs BUILD's package, and runs one test suite there, or else guest_test and a few cases of the
# stack and heap suites (all, if PROFD_GUEST_FULL is set). Needs root.
# What it downloads is kept in BUILD/guest.

set -euo pipefail

series=$1
build=$(realpath "$2")
shift 2
suites=$(realpath "$(dirname "$0")/..")
cache=$build/guest
mkdir -p "$cache"
work=$(mktemp -d "$cache/work-XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT
root=$work/root

fetch_kernel() {
  local kernel
  kernel=$(apt-cache pkgnames "linux-image-$series." | grep -- '-cloud-amd64$' | sort -V | tail -1)
  (cd "$work" && apt-get -qq -o APT::Sandbox::User=root download "$kernel")
  dpkg-deb --fsys-tarfile "$work"/*.deb | tar -xO --wildcards './boot/vmlinuz-*' >"$work/kernel"
  mv "$work/kernel" "$cache/kernel-$series"
}

# With what the package depends on, from the mirror that this machine's own packages come from.
make_base() {
  local mirror proxy=
  # shellcheck disable=SC2016 # These are apt's variables.
  mirror=$(apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' \
    'Created-By: Packages' 'Label: Debian' 'Component: main' | sed -n 1p)
  eval "$(apt-config shell proxy Acquire::http::Proxy)"
  mmdebstrap --quiet --variant=essential --include="systemd,systemd-sysv,libc6-dbg,$depends" \
    --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/doc/*' \
    ${proxy:+--aptopt="Acquire::http::Proxy \"$proxy\""} \
    "$(cut -d' ' -f3 <<<"$mirror")" "$work/base" "$mirror"
  # The stack tests know libc's own functions by name. Its lines would take long to read here.
  find "$work/base/usr/lib/debug" -name '*.debug' -size +400k -exec strip -g {} +
  tar -C "$work/base" -cf "$work/base.tar" .
  mv "$work/base.tar" "$base"
}

# Copies files to the same paths in the guest, unless it has its own.
copy_in() {
  tar -ch --hard-dereference "${@#/}" | tar -xC "$root" --skip-old-files --keep-directory-symlink
}

# add_suite SUITE [DOCTEST_OPTION...]
add_suite() {
  local program=$build/tests/$1 folder=$build/tests/programs/$1 libraries
  mapfile -t libraries < <(ldd "$program" "$folder"/* 2>/dev/null |
    awk '$2 == "=>" && $3 ~ /^\// { print $3 }' | sort -u)
  (cd / && copy_in "${libraries[@]}" "$program" "$folder")
  echo "$(printf '%q ' "$program" --duration "${@:2}") || failed=1" >>"$root/suite.sh"
}

add_usual_suites() {
  add_suite guest_test
  if [[ -z ${PROFD_GUEST_FULL:-} ]]; then
    add_suite stacks_test -tc='*signal frames*,*vDSO*'
    add_suite heap_test -tc='*vfork*'
    return
  fi
  local tools
  mapfile -t tools < <(ldd /usr/bin/{nm,objcopy,pgrep} | awk '$2 == "=>" { print $3 }' | sort -u)
  (cd / && copy_in "${tools[@]}" /usr/bin/{nm,objcopy,pgrep} /lib/ld-musl-x86_64.so.1 \
    "$suites/stacks/programs/sources.cc" \
    /lib/x86_64-linux-gnu/lib{jemalloc.so.2,tcmalloc_minimal.so.4,mimalloc.so.2})
  # The guest has no Go compiler.
  add_suite stacks_test -tce='Go is walked*'
  add_suite heap_test
}

make_root() {
  mkdir "$root"
  tar -C "$root" -xf "$base"
  cp "$package" "$root/profd.deb"
  echo 'dpkg -i /profd.deb || exit; failed=0' >"$root/suite.sh"
  if (($#)); then add_suite "$@"; else add_usual_suites; fi
  # shellcheck disable=SC2016 # The guest expands it.
  echo 'exit $failed' >>"$root/suite.sh"
  # The build may lie in /tmp, which a boot would empty; the stamps spare it its update jobs.
  ln -s /dev/null "$root/etc/tmpfiles.d/tmp.conf"
  touch "$root"/{etc,var}/.updated

  cat >"$root/etc/systemd/system/suite.service" <<END
[Service]
Type=oneshot
Environment=PROFD_BUILD_UNDER_TEST=/usr PROFD_GUEST_KERNEL=$series
ExecStart=/bin/bash /suite.sh
ExecStopPost=/bin/sh -c 'echo "suite result: \$SERVICE_RESULT"; systemctl poweroff --force --force'
StandardOutput=tty
TTYPath=/dev/ttyS0
END
}

cpack --config "$build/CPackConfig.cmake" -B "$work/package" >/dev/null
package=$(echo "$work"/package/*.deb)
depends=$(dpkg-deb -f "$package" Depends | sed -E 's/ \([^)]*\)//g; s/ \|[^,]*//g; s/ //g')
base=$cache/base-$(cksum <<<"$depends" | cut -d' ' -f1).tar

if [[ ! -f $cache/kernel-$series || ! -f $base ]]; then
  # Another source's failure is no reason to stop; the downloads will say if Debian's failed.
  apt-get update -qq || true
  [[ -f $cache/kernel-$series ]] || fetch_kernel
  [[ -f $base ]] || make_base
fi
make_root "$@"
mke2fs -q -t ext4 -d "$root" "$work/disk" 2G >/dev/null
echo "Booting after $SECONDS s"

# --inject saves registers by XSAVE, which the default processor lacks.
# On a loaded host the check of the timer fails, and the kernel panics.
options="root=/dev/nvme0n1 rw console=ttyS0 quiet panic=-1 mitigations=off no_timer_check"
limit=900
[[ -z ${PROFD_GUEST_FULL:-} ]] || limit=7200
boot() {
  timeout --foreground "$limit" qemu-system-x86_64 -accel tcg -smp 2 -m 2G -nic none -no-reboot \
    -cpu qemu64,+xsave,+xsaveopt \
    -display none -monitor none -serial stdio -kernel "$cache/kernel-$series" \
    -append "$options systemd.unit=suite.service" \
    -drive "file=$work/disk,format=raw,if=none,id=disk,cache=unsafe,snapshot=on" \
    -device nvme,drive=disk,serial=disk </dev/null | tee "$work/console"
}

# While the kernel patches its own code, QEMU now and then has the other processor run a stale
# breakpoint, and the kernel dies. Only that failure earns another boot.
for _ in 1 2 3; do
  boot
  grep -q 'int3: 0000 \[#1\]' "$work/console" || break
done
grep -q 'suite result: success' "$work/console"
