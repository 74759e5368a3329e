#!/bin/bash
# usage: run.sh suites BUILD [CTEST_OPTION...]
#        run.sh quickstart BUILD
# Makes a bare Debian 13 system, in which the scripts install what they need, as on a user's.
#   suites      runs scripts/test there, less the guests, on this machine's kernel.
#   quickstart  builds and packages profd there, boots it on the newest kernel, and runs user.sh.
# The systems and their builds are kept in debian13/ under PROFD_CACHE_DIR, or BUILD. Needs root.

set -euo pipefail

check=$1
build=$(realpath "$2")
shift 2
here=$(realpath "$(dirname "$0")")
checkout=$(realpath "$here/../../..")
# shellcheck source=tests/e2e/guest/machine.sh
source "$here/../guest/machine.sh"
kept=$(realpath -m "${PROFD_CACHE_DIR:-$build}")
system=$kept/debian13/$check

# prepare_system PACKAGES
prepare_system() {
  [[ -d $system ]] || bootstrap "$system" trixie --variant=apt --include="$1"
  # A package must not start its service outside the system's own boot. Only 101 forbids that.
  install /dev/stdin "$system/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101'
  # Only files that differ get a new time, so the last build serves any checkout. The copy is under
  # /tmp, where tests that mount their own must work too.
  rsync --recursive --links --perms --checksum --delete --exclude={'/build*',/.git} \
    --exclude="/${build#"$checkout/"}" --exclude="/${kept#"$checkout/"}" \
    "$checkout/" "$system/tmp/profd"
}

inside() {
  "$here/enter.sh" "$system" "$@"
}

check_suites() {
  prepare_system mount
  inside scripts/test -LE 'guest|debian13' "$@"
  if grep -qsE "^([^ ]+ ){3}$system / " /proc/[0-9]*/mountinfo; then
    echo "$0: a process still runs in $system" >&2
    return 1
  fi
}

check_quickstart() {
  prepare_system mount,systemd,systemd-sysv,dpkg-dev,file,redis-server
  # Under emulation the build would take hours, so the guest finds it done.
  inside scripts/build
  inside cpack --config build/CPackConfig.cmake -B build
  inside gcc -shared -fPIC -o build/old_kernel.so tests/e2e/daemon/programs/old_kernel.c

  prepare_guest "$build"
  fetch_kernel newest
  cp -a --link "$system/." "$root"
  echo 'cd /tmp/profd && exec tests/e2e/debian13/user.sh' >"$root/suite.sh"
  run_guest newest 1800
}

"check_$check" "$@"
