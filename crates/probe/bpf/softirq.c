// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Times the NET_RX softirqs that run on top of one thread.
#include "kernel.h"

char licence[] SEC("license") = "Dual MIT/GPL";

#define NET_RX 3

// Softirqs do not nest, so the owner's need no lock.
struct {
    u64 softirqs, raw_ns, probe_ns;
    u64 owner, began;
} state;

static __always_inline bool is_ours(const u64 *arguments) {
    return (u32)arguments[0] == NET_RX && bpf_get_current_task() == state.owner;
}

// Runs twice in a row. Between its two stamps lies the end of one probe and the start of the next,
// which is just what the softirq's own stamps add to it.
static __always_inline int begin(const u64 *arguments) {
    if (is_ours(arguments)) {
        u64 now = bpf_ktime_get_ns();
        if (state.began)
            state.probe_ns += now - state.began;
        state.began = now;
    }
    return 0;
}

SEC("tp_btf/softirq_entry")
int on_softirq_entry(const u64 *arguments) { return begin(arguments); }

SEC("tp_btf/softirq_entry")
int on_softirq_entry__again(const u64 *arguments) { return begin(arguments); }

SEC("tp_btf/softirq_exit")
int on_softirq_exit(const u64 *arguments) {
    if (is_ours(arguments) && state.began) {
        state.raw_ns += bpf_ktime_get_ns() - state.began;
        state.softirqs++;
        state.began = 0;
    }
    return 0;
}

// An iterator runs in the thread that reads it. Unlike an id, the task is the same in every namespace.
SEC("iter/task")
int claim(const void *unused) {
    (void)unused;
    state.owner = bpf_get_current_task();
    return 0;
}
