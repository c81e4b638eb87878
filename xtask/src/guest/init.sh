#!/.guest/busybox sh
# shellcheck shell=dash
# The guest's first process. If it fails, the kernel panics and so fails the run.
set -eu
/.guest/busybox mkdir -p /proc /sys /dev /tmp /root /bin /usr/bin /.guest/tmp
/.guest/busybox mount -t proc proc /proc
# Programs from the host keep their places: this replaces nothing.
/.guest/busybox --install -s /bin
/.guest/busybox --install -s /usr/bin
export PATH=/bin HOME=/root

mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t securityfs securityfs /sys/kernel/security
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
# Files from the host's /tmp must not end up hidden under the mount.
mount -t tmpfs tmpfs /.guest/tmp
cp -a /tmp/. /.guest/tmp
mount -o move /.guest/tmp /tmp
chmod 1777 /tmp
chmod 755 /
ip link set lo up
hostname guest

stdout=/dev/ttyS1 stderr=/dev/ttyS2 report=/dev/ttyS3
for port in $stdout $stderr $report; do stty -F "$port" raw -echo 115200; done
mkfifo -m 666 /.guest/stdout /.guest/stderr

# Usage: job FOLDER WORD...
job() {
    # Pipes, so that the command does not take itself to be on a terminal.
    cat /.guest/stdout >$stdout &
    local spared="1 $!" status=0 process
    cat /.guest/stderr >$stderr &
    spared="$spared $!"
    mkdir -p "$1"
    (cd "$1" && shift && PATH=$job_path exec "$@") \
        </dev/null >/.guest/stdout 2>/.guest/stderr || status=$?
    # What the command left running would hold the pipes open.
    for process in /proc/[0-9]*; do
        case " $spared " in
        *" ${process#/proc/} "*) ;;
        *) kill -KILL "${process#/proc/}" 2>/dev/null || true ;;
        esac
    done
    wait
    echo "status $status" >$report
}

# Usage: use_disk FOLDER
use_disk() {
    until [ -b /dev/nvme0n1 ]; do sleep 1; done
    /.guest/busybox mke2fs -b 4096 /dev/nvme0n1 >/dev/null
    mkdir -p "$1"
    mount -t ext4 /dev/nvme0n1 "$1"
    export TMPDIR="$1"
}

job_path=
# shellcheck source=/dev/null
. /.guest/jobs

dmesg -r -s 4194304 >/.guest/log
{ cat /.guest/log && echo end; } >$report
reboot -f
