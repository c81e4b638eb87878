#!/bin/sh
# Runs a program while an eBPF peer counts and times its calls. Both print to stdout.
# Usage: unshare -m under_peer.sh bpftrace|syscount PROGRAM ARGUMENT
set -eu
peer=$1
shift

# The mounts end with the caller's private mount namespace.
[ -d /sys/kernel/tracing/events ] || mount -t tracefs tracefs /sys/kernel/tracing
[ -d /sys/kernel/debug/tracing ] || mount -t debugfs debugfs /sys/kernel/debug || true

if [ "$peer" = bpftrace ]; then
    exec bpftrace -c "$*" -e '
        tracepoint:raw_syscalls:sys_enter /pid == cpid/ { @start[tid] = nsecs; }
        tracepoint:raw_syscalls:sys_exit /pid == cpid && @start[tid]/ {
            @calls[args->id] = count();
            @ns[args->id] = sum(nsecs - @start[tid]);
        }'
fi

# syscount starts no command, so the program waits at a gate until the probes are on.
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
mkfifo "$folder/gate" "$folder/report"
(read -r go <"$folder/gate" && [ "$go" ] && exec "$@") &
program=$!
stdbuf -oL syscount -L -p "$program" >"$folder/report" &
tracer=$!
exec 3<"$folder/report"
read -r banner <&3 || true
echo "$banner" >"$folder/gate"
wait "$program"
kill -INT "$tracer"
cat <&3
