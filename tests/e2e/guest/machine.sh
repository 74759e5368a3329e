# shellcheck shell=bash
# Boots a folder as a machine under QEMU's emulation.

# shellcheck source=scripts/debian.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../../scripts/debian.sh"

if [[ $HOSTTYPE == aarch64 ]]; then
  # With a thread for each processor, Debian 12's QEMU can step the wrong instruction for a uprobe.
  emulator=(qemu-system-aarch64 -accel 'tcg,thread=single' -machine virt -cpu cortex-a72)
  console=ttyAMA0
else
  # --inject saves registers by XSAVE, which the default processor lacks.
  emulator=(qemu-system-x86_64 -accel tcg -cpu 'qemu64,+xsave,+xsaveopt')
  console=ttyS0
fi

# prepare_guest BUILD: sets `cache`, a scratch folder `work`, and `root`, for the caller to fill.
prepare_guest() {
  cache=$(realpath -m "${PROFD_CACHE_DIR:-$1}/guest")
  mkdir -p "$cache"
  work=$(mktemp -d "$cache/work-XXXXXX")
  trap 'rm -rf --one-file-system "$work"' EXIT
  root=$work/root
}

# unpack_kernel amd64|arm64 6.1|6.12|newest|16k: unpacks that kernel's package into $work/kernel.
# 16k is arm64's 6.12 with 16 KiB pages. The others are cloud kernels, which boot without modules.
unpack_kernel() {
  local -A suite_of=([6.1]=bookworm [6.12]=trixie [16k]=trixie [newest]=trixie-backports)
  local folder=$work/apt flavour=cloud-$1 image binary
  [[ $2 != 16k ]] || flavour=$1-16k
  mkdir -p "$folder/lists/partial"
  apt_sources "${suite_of[$2]:?choose 6.1, 6.12, newest or 16k}" >"$folder/sources.list"
  local apt=(-o Dir::Etc::SourceList="$folder/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o Dir::State::Lists="$folder/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$folder"
    -o Dir::Cache::pkgcache=pkgcache.bin -o Acquire::Languages=none -o APT::Sandbox::User=root
    -o APT::Architecture="$1" -o APT::Architectures="$1")
  apt-get "${apt[@]}" -qq --error-on=any update
  # In a pipe, grep would stop reading at its match, and so could make apt-cache fail.
  image=$(grep -om1 'linux-image-[0-9][^>]*' <<<"$(apt-cache "${apt[@]}" depends "linux-image-$flavour")")
  # Recent kernels have a package apart from their modules.
  binary=$(apt-cache "${apt[@]}" depends "$image" | grep -om1 'linux-binary-[0-9][^>]*' || true)
  (cd "$folder" && apt-get "${apt[@]}" -qq download "${binary:-$image}")
  dpkg-deb --extract "$folder"/*.deb "$work/kernel"
  cp "$(find "$work/kernel" -type f -name 'vmlinuz*' -print -quit)" "$work/kernel/image"
}

# is_fresh FILE: whether it exists and is younger than a week.
is_fresh() {
  [[ -e $1 && -n $(find "$1" -maxdepth 0 -mtime -7) ]]
}

# fetch_kernel 6.1|6.12|newest: leaves this processor's current kernel of that series in the cache.
fetch_kernel() {
  ! is_fresh "$cache/kernel-$1" || return 0
  unpack_kernel "$(dpkg --print-architecture)" "$1"
  mv "$work/kernel/image" "$cache/kernel-$1"
}

# Has systemd run /suite.sh, say how that went, and power off.
add_suite_unit() {
  # The build may lie in /tmp, which a boot would empty or cover; the stamps spare it its update jobs.
  ln -s /dev/null "$root/etc/tmpfiles.d/tmp.conf"
  ln -s /dev/null "$root/etc/systemd/system/tmp.mount"
  touch "$root"/{etc,var}/.updated

  cat >"$root/etc/systemd/system/suite.service" <<END
[Service]
Type=oneshot
Environment=PROFD_BUILD_UNDER_TEST=/usr PROFD_GUEST_KERNEL=$1
ExecStartPre=/bin/sh -c 'echo "Debian \$\$(cat /etc/debian_version), \$\$(uname -srv)"'
ExecStartPre=/bin/sh -c 'echo 1 >/sys/devices/system/cpu/cpu1/online'
ExecStart=/bin/bash /suite.sh
ExecStopPost=/bin/sh -c 'echo "suite result: \$SERVICE_RESULT"; systemctl poweroff --force --force'
StandardOutput=tty
TTYPath=/dev/$console
END
}

# run_guest KERNEL SECONDS: boots `root`, and succeeds if its /suite.sh does in that time.
run_guest() {
  add_suite_unit "$1"
  mke2fs -q -t ext4 -d "$root" "$work/disk" 8G >/dev/null
  echo "Booting after $SECONDS s"

  # On a loaded host the check of the timer fails, and the kernel panics.
  local options="root=/dev/nvme0n1 rw console=$console quiet panic=-1 mitigations=off no_timer_check"
  # While the kernel patches its own code, QEMU now and then has the other processor run a stale
  # breakpoint, and the kernel dies. Most patching is done at boot, so that processor starts late.
  # Only this failure earns another boot.
  for _ in 1 2 3; do
    timeout --foreground "$2" "${emulator[@]}" -smp 2 -m 2G -nic none -no-reboot \
      -display none -monitor none -serial stdio -kernel "$cache/kernel-$1" \
      -append "$options maxcpus=1 systemd.unit=suite.service" \
      -drive "file=$work/disk,format=raw,if=none,id=disk,cache=unsafe,snapshot=on" \
      -device nvme,drive=disk,serial=disk </dev/null | tee "$work/console"
    grep -q 'int3: 0000 \[#1\]' "$work/console" || break
  done
  grep -q 'suite result: success' "$work/console"
}
