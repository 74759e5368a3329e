# shellcheck shell=bash
# shellcheck disable=SC2154 # prepare_guest sets `work`.
# Makes what the arm64 guest boots from, once. The caller has called prepare_guest.

# make_system_disk SYSROOT: writes SYSROOT.ext4. The packages' scripts never ran, so this does the
# little of their work that the tests need.
make_system_disk() {
  mkdir -p "$1"/{dev,mnt,out,proc,root,run,sys,tmp}
  chmod 1777 "$1/tmp"
  cp "$1/usr/share/base-passwd/passwd.master" "$1/etc/passwd"
  cp "$1/usr/share/base-passwd/group.master" "$1/etc/group"
  echo '127.0.0.1 localhost guest' >"$1/etc/hosts"
  ln -sf mawk "$1/usr/bin/awk"
  local java
  for java in "$1"/usr/lib/jvm/default-java/bin/java{,c}; do ln -sf "${java#"$1"}" "$1/usr/bin"; done
  ln -sf gcc "$1/usr/bin/cc"
  ln -sf g++ "$1/usr/bin/c++"
  # This machine has the same Python, and bytecode suits any processor.
  /usr/bin/python3 -m compileall -qq -x /test/ -s "$1" -p / "$1"/usr/lib/python3.*/
  mke2fs -q -t ext4 -O ^has_journal -d "$1" "$work/system" 8G >/dev/null
  mv "$work/system" "$1.ext4"
}

# make_emulator FOLDER: unpacks Debian 13's QEMU, with its libraries. In Debian 12's, one processor can
# run a stale translation of the slot in which the kernel steps a probed instruction, so any uprobe
# can crash a threaded program.
make_emulator() {
  echo "Fetching Debian 13's QEMU into $1" >&2
  bootstrap "$1" trixie --variant=extract --include=qemu-system-arm --skip=essential/unlink
}

# add_module NAME FOLDER: copies a module of the unpacked kernel after those that it needs, under
# names that sort in that order. One that is built in has no file.
add_module() {
  local file needed
  file=$(find "$work/kernel" -name "${1//[-_]/[-_]}.ko*")
  [[ -n $file && -z $(find "$2" -name "*.$1.ko") ]] || return 0
  for needed in $(/sbin/modinfo -F depends "$file" | tr , ' '); do add_module "$needed" "$2"; done
  xzcat --force "$file" >"$2/$((10 + $(find "$2" -type f | wc -l))).$1.ko"
}

# make_kernel SERIES FOLDER: leaves `image` there, and the `modules` that disks and tests need.
make_kernel() {
  unpack_kernel arm64 "$1"
  mkdir -p "$work/made/modules"
  mv "$work/kernel/image" "$work/made"
  local module
  for module in crc32c_generic ext4 nvme overlay; do add_module "$module" "$work/made/modules"; done
  rm -rf "$2"
  mv "$work/made" "$2"
}
