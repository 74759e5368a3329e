#!/bin/bash
# usage: boot.sh [OPTION...] CROSS_BUILD COMMAND...
# Runs the command as root in an emulated arm64 machine, and exits with its status. The guest has
# copies of this checkout and of the build's programs at their own paths, and starts in the build.
#   --kernel 6.1|6.12|newest|16k  6.1 by default; 16k is 6.12 with 16 KiB pages
#   --pauth                       a processor with pointer authentication and BTI
#   --sve                         the same, with vectors of 256 bits and SME
#   --icount                      a clock by which each instruction takes 1 ns, and a counter of those
#   --no-pmu                      no counters, so that samples come from a timer, which allows for a slow host
#   --cpus N                      2 by default
#   --timeout SECONDS             3600 by default; then the status is 124
#   --out FOLDER                  receives what the command leaves in /out
# Kernels are kept in guest/ under PROFD_CACHE_DIR, or CROSS_BUILD. Needs root.

set -euo pipefail

here=$(realpath "$(dirname "$0")")
checkout=$(realpath "$here/../../..")
# shellcheck source=tests/e2e/guest/machine.sh
source "$here/../guest/machine.sh"
# shellcheck source=tests/e2e/arm64/images.sh
source "$here/images.sh"

series=6.1 cpu=neoverse-n1 pmu='' cpus=2 limit=3600 out='' counting=() slowdown=5
while [[ ${1:-} == --* ]]; do
  case $1 in
    --kernel) series=$2 && shift ;;
    # The architected algorithm and the vector extensions are very slow to emulate.
    --pauth) cpu=max,pauth-impdef=on,sve=off,sme=off ;;
    --sve) cpu=max,pauth-impdef=on,sve256=on ;;
    --icount) counting=(-icount shift=0) slowdown=1 ;;
    --no-pmu) pmu=,pmu=off ;;
    --cpus) cpus=$2 && shift ;;
    --timeout) limit=$2 && shift ;;
    --out) out=$2 && shift ;;
    *) echo "$0: unknown option $1" >&2 && exit 2 ;;
  esac
  shift
done
(($# > 1)) || { echo "usage: $0 [OPTION...] CROSS_BUILD COMMAND..." >&2 && exit 2; }
build=$(realpath "$1")
shift
sysroot=$(sed -n 's/^CMAKE_SYSROOT:PATH=//p' "$build/CMakeCache.txt")
: "${sysroot:?$build is not a cross build; build.sh makes one}"
prepare_guest "$build"
kernel=$cache/arm64-$series
qemu=$cache/qemu

make_initramfs() {
  mkdir -p "$work/initramfs/bin"
  cp "$sysroot/bin/busybox" "$work/initramfs/bin"
  cp "$here/init.sh" "$work/initramfs/init"
  cp -r "$kernel/modules" "$work/initramfs"
  (cd "$work/initramfs" && find . | cpio --quiet -o -H newc) >"$work/initramfs.cpio"
}

# A disk of copies, because uprobes and mapped files should meet an ordinary file system.
make_files_disk() {
  mkdir -p "$root/out"
  local kept=${cache%/guest}
  rsync -a --exclude={'/build*',/.git} --exclude="/${build#"$checkout/"}" \
    --exclude="/${kept#"$checkout/"}" "$checkout/" "$root/checkout"
  rsync -a --exclude={CMakeFiles,'*.a'} --include={/bin,/lib,/tests} --exclude='/*' \
    "$build/" "$root/build"
  {
    local name
    for name in "${!PROFD_@}"; do printf 'export %s=%q\n' "$name" "${!name}"; done
    printf 'checkout=%q build=%q series=%q slowdown=%q\n' "$checkout" "$build" "$series" "$slowdown"
    echo "set -- ${*@Q}"
    cat "$here/inside.sh"
  } >"$root/command.sh"
  mke2fs -q -t ext4 -O ^has_journal -d "$root" "$work/files" 4G >/dev/null
  rm -rf "$root"
}

# Guests may run side by side.
{
  flock 9
  [[ -f $sysroot.ext4 ]] || make_system_disk "$sysroot"
  [[ -d $qemu ]] || make_emulator "$qemu"
  is_fresh "$kernel" || make_kernel "$series" "$kernel"
} 9>"$cache/arm64.lock"
make_initramfs
make_files_disk "$@"

options='console=ttyAMA0 loglevel=5 panic=-1 mitigations=off nokaslr cryptomgr.notests audit=0'
libraries=$qemu/usr/lib/$HOSTTYPE-linux-gnu
timeout --foreground "$limit" "$libraries"/ld-linux-*.so.* --library-path "$libraries" \
  "$qemu/usr/bin/qemu-system-aarch64" -accel tcg -machine virt,gic-version=3 \
  -cpu "$cpu$pmu" -smp "$cpus" -m 3G "${counting[@]}" -nic none -no-reboot \
  -display none -audio none -monitor none -serial stdio \
  -kernel "$kernel/image" -initrd "$work/initramfs.cpio" -append "$options" \
  -drive "file=$sysroot.ext4,format=raw,if=none,id=system,snapshot=on" \
  -drive "file=$work/files,format=raw,if=none,id=files,cache=unsafe" \
  -device nvme,drive=system,serial=system -device nvme,drive=files,serial=files </dev/null

status=$(/sbin/debugfs -R 'cat /status' "$work/files" 2>/dev/null)
: "${status:?the guest stopped before the command ended}"
if [[ -n $out ]]; then
  (cd "$work" && /sbin/debugfs -R 'rdump /out .' files 2>/dev/null)
  cp -rT "$work/out" "$out"
fi
exit "$status"
