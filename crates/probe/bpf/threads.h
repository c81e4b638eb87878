// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which threads are traced, and the events that tell the loader of them.
#pragma once

#include "slots.h"

// The loader, as its first sweep finds it.
static void *own_namespace;
static u32 own_level;
static int own_process;

static __always_inline void meet_loader(struct task_struct *loader) {
    struct pid *pid = BPF_CORE_READ(loader, thread_pid);
    struct upid *numbers = __builtin_preserve_access_index(&pid->numbers[0]);
    own_level = BPF_CORE_READ(pid, level);
    own_namespace = BPF_CORE_READ(numbers + own_level, ns);
    own_process = BPF_CORE_READ(loader, tgid);
}

// A task's id as the loader sees it, or 0.
static __noinline u32 visible_id(struct task_struct *task) {
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct upid *number = __builtin_preserve_access_index(&pid->numbers[0]);
    number += own_level;
    if (BPF_CORE_READ(pid, level) < own_level || BPF_CORE_READ(number, ns) != own_namespace)
        return 0;
    return BPF_CORE_READ(number, nr);
}

// An id has at most 22 bits, and is never reused within a nanosecond.
static __always_inline u64 serial_of(struct task_struct *task) {
    return BPF_CORE_READ(task, start_time) << 22 | BPF_CORE_READ(task, pid);
}

#define COUNT_IF_KEPT(task, field) \
    (bpf_core_field_exists((task)->field) ? BPF_CORE_READ(task, field) : UNKNOWN)

static __noinline void read_counts(struct task_struct *task, struct counts *counts) {
    counts->run_queue_ns = COUNT_IF_KEPT(task, sched_info.run_delay);
    counts->migrations = COUNT_IF_KEPT(task, se.nr_migrations);
    counts->voluntary = BPF_CORE_READ(task, nvcsw);
    counts->involuntary = BPF_CORE_READ(task, nivcsw);
    counts->minor_faults = BPF_CORE_READ(task, min_flt);
    counts->major_faults = BPF_CORE_READ(task, maj_flt);
}

static __noinline void fill_header(struct header *header, u32 type, struct task_struct *task,
                                   const struct thread *thread) {
    header->type = type;
    header->pid = visible_id(BPF_CORE_READ(task, group_leader));
    header->tid = visible_id(task);
    header->compat = thread->compat;
    header->thread = thread->serial;
    header->process = thread->process;
    header->image = thread->process + BPF_CORE_READ(task, self_exec_id) * 0x9e3779b97f4a7c15;
}

// The loader reads the ring on a timer, since a wake-up costs the traced program microseconds.
static __always_inline u64 wake_if_filling(void) {
    return bpf_ringbuf_query(&events, RING_UNREAD_BYTES) > RING_BYTES / 4 ? RING_WAKE : RING_QUIET;
}

// The counts are the task's own so far; the loader subtracts those at its start.
static __noinline void announce(u32 type, struct task_struct *task, const struct thread *thread) {
    struct thread_event *event = bpf_ringbuf_reserve(&events, sizeof *event, 0);
    if (!event) {
        count_loss();
        return;
    }
    fill_header(&event->header, type, task, thread);
    BPF_CORE_READ_INTO(&event->name, task, comm);
    read_counts(task, &event->counts);
    u64 since = thread->off_cpu_since, now = bpf_ktime_get_ns();
    event->time_ns = now;
    event->off_cpu_ns = thread->off_cpu_ns + (since && since < now ? now - since : 0);
    bpf_ringbuf_submit(event, wake_if_filling());
}

// Only kernels for several CPUs have the field, and its width varies. Its low byte is enough.
static __always_inline bool is_on_cpu(struct task_struct *task) {
    u8 on_cpu = 0;
    if (bpf_core_field_exists(task->on_cpu))
        bpf_core_read(&on_cpu, sizeof on_cpu, &task->on_cpu);
    return on_cpu;
}

static __noinline struct thread *adopt(struct task_struct *task, u32 stage) {
    if (BPF_CORE_READ(task, flags) & (TASK_IS_EXITING | TASK_IS_KERNEL_THREAD))
        return 0;
    u64 key = (u64)task;
    take_slot(key);
    struct thread *thread = thread_of(key);
    if (!thread) {
        count_loss();
        return 0;
    }
    if (thread->serial)
        return thread;
    thread->serial = serial_of(task);
    thread->process = serial_of(BPF_CORE_READ(task, group_leader));
    thread->entered_at = bpf_ktime_get_ns();
    thread->stage = stage;
    if (key != bpf_get_current_task() && (stage == NEWBORN || !is_on_cpu(task)))
        thread->off_cpu_since = thread->entered_at;
    if (stage != AWAITING_EXEC)
        announce(STARTED, task, thread);
    return thread;
}

static __always_inline void release(u64 task) {
    struct thread *thread = thread_of(task);
    if (!thread)
        return;
    announce(ENDED, (void *)task, thread);
    free_slot(task);
}

// Adopts or releases the current task as it enters or leaves the followed cgroup.
static __noinline struct thread *follow_cgroup(u64 task, u32 stage) {
    bool inside = bpf_current_task_under_cgroup(&cgroup, 0) == 1;
    if (!inside || (int)(bpf_get_current_pid_tgid() >> 32) == own_process) {
        release(task);
        return 0;
    }
    struct thread *thread = thread_of(task);
    return thread ? thread : adopt((void *)task, stage);
}
