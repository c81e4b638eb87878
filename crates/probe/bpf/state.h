// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The maps, and what is kept for each traced thread.
#pragma once

#include "types.h"

#define KNOWN_FILES 8

// What a descriptor was when it was last looked up.
struct known_file {
    u64 id;
    void *holder; // The dentry, or the sock of a TCP socket.
    struct vfsmount *mount;
    u32 descriptor;
    u32 closes; // The entry holds for as long as the process closes nothing.
    u32 kind;
};

enum { BETWEEN_CALLS, IN_CALL, ADOPTED, NEWBORN, AWAITING_EXEC };

struct thread {
    u64 task, serial, process;
    u32 stage;

    u32 number;
    struct shape shape;
    u8 compat, variant, after_batchable, after_second_send;
    u64 arguments[5];
    u64 entered_at, off_cpu_at_entry;

    u64 off_cpu_ns, off_cpu_since;
    u32 last_written; // 1 + the descriptor, until the next read or poll.
    u32 samples;
    u64 unsampled_cpu_ns, unsampled_wait_ns;
    struct known_file file;
    struct known_file known_files[KNOWN_FILES];
    u64 path[NAME_BYTES / 8];
};

#define DECLARE_MAP(name, map_type, key_type, value_type, entries) \
    struct {                                                       \
        __uint(type, map_type);                                    \
        __uint(key_size, sizeof(key_type));                        \
        __uint(value_size, sizeof(value_type));                    \
        __uint(max_entries, entries);                              \
    } name SEC(".maps")

// The loader sizes these two.
DECLARE_MAP(rows_0, MAP_HASH, struct row_key, struct row, 1);
DECLARE_MAP(rows_1, MAP_HASH, struct row_key, struct row, 1);

DECLARE_MAP(control, MAP_ARRAY, u32, struct control, 1);
DECLARE_MAP(cgroup, MAP_CGROUP_ARRAY, u32, u32, 1);

enum { ROWS_IN_0, ROWS_IN_1, LOST, GAUGES };
DECLARE_MAP(gauges, MAP_ARRAY, u32, u64, GAUGES);

#define RING_BYTES (4 << 20)
struct {
    __uint(type, MAP_RING);
    __uint(max_entries, RING_BYTES);
} events SEC(".maps");

const volatile struct shape shapes[2][CALL_NUMBERS];

static __always_inline struct control *the_control(void) {
    u32 only = 0;
    return bpf_map_lookup_elem(&control, &only);
}

static __always_inline u64 *gauge(u32 which) { return bpf_map_lookup_elem(&gauges, &which); }

static __always_inline void count_loss(void) {
    u64 *lost = gauge(LOST);
    if (lost)
        __sync_fetch_and_add(lost, 1);
}

// Makes the compiler test the very register that it then uses, as the verifier needs.
#define KEEP(value) asm volatile("" : "+r"(value))
