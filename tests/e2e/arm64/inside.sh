# shellcheck shell=bash
# shellcheck disable=SC2154 # boot.sh puts the variables and the arguments before this text.
# Runs boot.sh's command in the guest, as process 1, and then stops the machine.

export PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 PROFD_GUEST_KERNEL=$series
export PROFD_TEST_SLOWDOWN=${PROFD_TEST_SLOWDOWN:-$slowdown}
busybox stty -opost
busybox ip link set lo up
echo guest >/proc/sys/kernel/hostname
# As systemd does, for the tests that make cgroups.
echo '+cpu +memory +pids' >/sys/fs/cgroup/cgroup.subtree_control
busybox mount --bind /mnt/out /out
mkdir -p "$checkout" && busybox mount --bind /mnt/checkout "$checkout"
mkdir -p "$build" && busybox mount --bind /mnt/build "$build"

# The pipe hides the terminal. What the command leaves running is ended, so that it closes.
{
  (cd "$build" && "$@") </dev/null 2>&1
  echo $? >/mnt/status
} > >(exec cat)
printer=$!
for process in /proc/[0-9]*; do
  pid=${process#/proc/}
  ((pid == 1 || pid == printer)) || kill -KILL "$pid" 2>/dev/null
done
wait "$printer"
sync -f /mnt
echo 0 >/proc/sys/kernel/printk
busybox reboot -nf
