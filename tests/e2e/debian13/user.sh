#!/bin/bash
# What the README has a new user do. Runs in the guest; see run.sh.

set -euo pipefail

# expect COMMAND... <<<REGEXES: the command must succeed, and print a line that matches each.
expect() {
  local output pattern
  echo "+ $*"
  output=$("$@" </dev/null | tee /dev/stderr)
  while read -r pattern; do
    grep -Eq "$pattern" <<<"$output" || { echo "no line matches: $pattern" && return 1; }
  done
}

expect scripts/quickstart <<'END'
^CPU: .* (100|9[0-9])\.[0-9]% complete stacks
^Heap \(exact\): [1-9][0-9,]* malloc calls
END

dpkg -i build/profd_*.deb
systemctl enable --now profd
expect profctl doctor <<<'^ok +uprobes .*checked to have no private stack'

socket=/run/redis.sock
redis-server --port 0 --unixsocket $socket --save '' >/dev/null &
server=$!
until redis-cli -s $socket ping &>/dev/null; do sleep 1; done
profctl attach $server
redis-benchmark -s $socket -t set -r 100000 -n 20000 -P 16 -q >/dev/null
expect profctl report <<'END'
^CPU: .* (100|9[0-9])\.[0-9]% complete stacks
^Heap \(windows\): shares only, from [1-9][0-9,]* calls seen
END
expect profctl report --format folded --metric alloc_objects <<<';main;aeMain;'
profctl detach
expect redis-cli -s $socket ping <<<'^PONG$'

# The service refuses a kernel that can deadlock, until it is given the documented override.
settings=/etc/systemd/system/profd.service.d/override.conf
mkdir -p "$(dirname $settings)"
printf '[Service]\nRestart=no\nEnvironment=LD_PRELOAD=%s\n' "$PWD/build/old_kernel.so" >$settings
systemctl daemon-reload
if systemctl restart profd; then exit 1; fi
journalctl --sync
expect journalctl -u profd <<<'can deadlock.*PROFD_ASSUME_KERNEL_FIX=1'
echo Environment=PROFD_ASSUME_KERNEL_FIX=1 >>$settings
systemctl daemon-reload
systemctl restart profd
expect profctl status <<<'6\.1\.0-9-amd64'
