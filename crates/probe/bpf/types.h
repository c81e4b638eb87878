// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the programs share with their loader. src/{shape,tally,variant,wire}.rs mirror it.
#pragma once

#include "kernel.h"

#define CALL_NUMBERS 512
#define LATENCY_BUCKETS 64
#define SIZE_BUCKETS 24
#define NAME_BYTES 256
#define PAGE_BYTES 4096
#define STACK_PAGES 4

enum { ON_NOTHING, ON_DESCRIPTOR, ON_PATH, ON_PATH_AT };

enum {
    PLAIN,
    READ,
    WRITE,
    READ_VECTOR,
    WRITE_VECTOR,
    MOVE,
    POLL_MILLIS,
    POLL_POINTER,
    FUTEX,
    CLOCK,
    MAP,
    CLOSE,
    EXEC,
};

struct shape {
    u8 operand, role, timeout_argument, batchable;
} __attribute__((aligned(4)));

enum {
    NO_VARIANT,
    SMALL,
    SHORT,
    EMPTY_POLL,
    WAIT,
    WAKE,
    ANONYMOUS,
    SECOND_SEND,
    ACK_STALL,
    CPU_CLOCK,
    FIRST_CLOCK = 16,
    CLOCKS = 12,
};

enum { NO_FILE, REGULAR, DIRECTORY, PIPE, TCP, UDP, SOCKET, DEVICE, PATH, OTHER };

struct tally {
    u64 count, cpu_ns, wait_ns, max_ns, bytes, in_runs;
    u32 latencies[LATENCY_BUCKETS];
    u32 sizes[SIZE_BUCKETS];
};

struct row_key {
    u64 thread;
    u64 file; // Tells names apart. 0 for none.
    u32 number;
    u16 errno;
    u8 variant;
    u8 kind : 7, compat : 1;
};

struct row {
    // A path as the program gave it, or a file's components from the last to "/", each with a NUL.
    // It comes first so that the verifier sees room for the longest write at the highest offset.
    char name[NAME_BYTES];
    struct tally tally;
};

enum { ADOPT_SELF, ADOPT_AT_EXEC, ADOPT_PROCESS, RELEASE_ALL };

// Written by the loader alone.
struct control {
    u32 epoch; // Which of the two maps of rows is in use.
    u32 sweep;
    u32 sweep_pid;
    u32 follows_cgroup;
    s64 bias_ns; // What the time between the probes has over a call's own.
    s64 floor_ns;
    u32 takes_stacks;
    u32 row_limit;
};

struct counts {
    u64 run_queue_ns, voluntary, involuntary, migrations, minor_faults, major_faults;
};

#define UNKNOWN (~0ULL)

enum { STARTED, EXECUTED, ENDED, SAMPLED, FILLING };

struct header {
    u32 type;
    u32 pid, tid; // In the loader's PID namespace, or 0.
    u32 compat;
    u64 thread, process, image;
};

struct thread_event {
    struct header header;
    char name[16];
    u64 time_ns, off_cpu_ns;
    struct counts counts;
};

struct sample_event {
    struct header header;
    u64 ip, sp, fp, lr, cpu_ns, wait_ns;
    u32 number, length;
    u8 stack[STACK_PAGES * PAGE_BYTES];
};
