// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Adds a finished call to its row. Only one thread writes to a row, so the sums need no atomics.
#pragma once

#include "files.h"

static const struct row blank_row;

// Free of branches, each of which would double the verifier's work.
static __always_inline u64 floor_log2(u64 value) {
    u64 log = 0;
#pragma unroll
    for (u64 width = 32; width > 0; width /= 2) {
        u64 high = -(value >> width);
        KEEP(high);
        u64 shift = (high >> 63) * width;
        value >>= shift;
        log += shift;
    }
    return log;
}

static __noinline struct row *new_row(struct thread *thread, struct row_key *key, void *rows,
                                      u32 epoch, u64 limit) {
    u64 *filled = gauge(ROWS_IN_0 + epoch);
    if (!filled)
        return 0;
    // The last quarter is kept for counts. Calls on further files share a row without a name.
    if (*filled > limit - limit / 4)
        key->file = 0;
    if (bpf_map_update_elem(rows, key, &blank_row, ONLY_IF_ABSENT) == 0) {
        __sync_fetch_and_add(filled, 1);
        u32 filling = FILLING;
        if (*filled == limit / 4)
            bpf_ringbuf_output(&events, &filling, sizeof filling, RING_WAKE);
    }
    struct row *row = bpf_map_lookup_elem(rows, key);
    if (row && key->file)
        write_name(thread, row->name);
    return row;
}

static __always_inline struct row *row_for(struct thread *thread, struct row_key *key,
                                           const struct control *control) {
    u32 epoch = *(const volatile u32 *)&control->epoch;
    // Two call sites let the kernel inline each look-up.
    struct row *row;
    if (epoch) {
        row = bpf_map_lookup_elem(&rows_1, key);
        KEEP(row);
    } else {
        row = bpf_map_lookup_elem(&rows_0, key);
    }
    if (row)
        return row;
    return new_row(thread, key, epoch ? (void *)&rows_1 : &rows_0, epoch, control->row_limit);
}

static __always_inline void add_time(struct tally *tally, u64 cpu_ns, u64 wait_ns) {
    const u64 shortest_log2 = 5;
    u64 time = cpu_ns + wait_ns;
    tally->count++;
    tally->cpu_ns += cpu_ns;
    tally->wait_ns += wait_ns;
    if (time > tally->max_ns)
        tally->max_ns = time;
    u64 log = floor_log2(time), bucket = 0;
    if (log >= shortest_log2)
        bucket = 2 * (log - shortest_log2) + (time >> (log - 1) & 1);
    KEEP(bucket);
    tally->latencies[bucket < LATENCY_BUCKETS ? bucket : LATENCY_BUCKETS - 1]++;
}

static __always_inline void add_bytes(struct tally *tally, u64 bytes) {
    u64 bucket = floor_log2(2 * bytes);
    KEEP(bucket);
    tally->sizes[bucket < SIZE_BUCKETS ? bucket : SIZE_BUCKETS - 1]++;
    tally->bytes += bytes;
}
