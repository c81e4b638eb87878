// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Times the system calls of traced threads, and sums them in the kernel.
//
// Whatever can be done before the first timestamp or after the second is, so that the time between
// them exceeds the call's own by a constant, which the loader calibrates.

#include "arch.h"
#include "classify.h"
#include "stacks.h"
#include "tally.h"

#define HIGHEST_ERRNO 4095
#define INTERRUPTED 4
// The kernel's own errors that ask for a restart.
#define FIRST_RESTART 512
#define RESTARTS 5

char licence[] SEC("license") = "Dual MIT/GPL";

// A closed descriptor or a replaced address space cannot be asked afterwards.
static __always_inline bool loses_its_operand(struct shape shape) { return shape.role >= CLOSE; }

static __always_inline void begin_call(struct thread *thread, const struct registers *regs,
                                       u32 number) {
    bool compat = is_compat(regs);
    u64 index = number;
    KEEP(index);
    *(u32 *)&thread->shape = index < CALL_NUMBERS ? *(const volatile u32 *)&shapes[compat][index] : 0;
    thread->number = number;
    thread->compat = compat;
    thread->file.id = 0;
    thread->file.kind = NO_FILE;
    read_arguments(regs, compat, thread->arguments);
}

SEC("tp_btf/sys_enter")
int on_sys_enter(const u64 *arguments) {
    struct control *control = the_control();
    if (!control)
        return 0;
    u64 task = bpf_get_current_task();
    struct thread *thread =
        control->follows_cgroup ? follow_cgroup(task, BETWEEN_CALLS) : thread_of(task);
    if (!thread)
        return 0;

    begin_call(thread, (void *)arguments[0], arguments[1]);
    if (thread->stage == AWAITING_EXEC) {
        if (thread->shape.role != EXEC)
            return 0;
        thread->off_cpu_ns = thread->off_cpu_since = 0;
        announce(STARTED, (void *)task, thread);
    }
    thread->variant = thread->shape.role > MOVE ? variant_on_entry(thread) : NO_VARIANT;
    if (loses_its_operand(thread->shape)) {
        if (thread->shape.operand != ON_NOTHING)
            find_operand(thread);
        __sync_fetch_and_add(closes_of(thread), 1);
    }
    thread->stage = IN_CALL;
    thread->off_cpu_since = 0;
    thread->off_cpu_at_entry = thread->off_cpu_ns;
    thread->entered_at = bpf_ktime_get_ns();
    return 0;
}

// Says whether a call whose entry was not seen counts. Seccomp can deny a call before the entry's
// tracepoint, and a thread can be adopted in the middle of one. A new thread's return is no call.
static __always_inline bool begin_late(struct thread *thread, const struct registers *regs,
                                       u64 now) {
    s32 number = (s32)regs->number;
    if (thread->stage == NEWBORN || thread->stage == AWAITING_EXEC || number < 0)
        return false;
    begin_call(thread, regs, number);
    thread->variant = NO_VARIANT;
    if (thread->stage == BETWEEN_CALLS) {
        thread->entered_at = now;
        thread->off_cpu_at_entry = thread->off_cpu_ns;
    }
    return true;
}

// Whether SIGKILL, or another thread's exit or exec, has cut a call short. Such a call never
// returns, and strace does not count it. It does count one that any other fatal signal interrupts.
static __noinline bool is_abandoned(void) {
    enum { KILL = 9, SIGNAL_BITS = 0x7f };
    struct task_struct *task = (void *)bpf_get_current_task();
    if (!(BPF_CORE_READ(task, pending.signal.sig[0]) & 1 << (KILL - 1)))
        return false;
    int signal = BPF_CORE_READ(task, signal, group_exit_code) & SIGNAL_BITS;
    return signal == 0 || signal == KILL;
}

static __always_inline void end_wait(struct thread *thread, u64 now) {
    if (thread->off_cpu_since) {
        thread->off_cpu_ns += now - thread->off_cpu_since;
        thread->off_cpu_since = 0;
    }
}

SEC("tp_btf/sys_exit")
int on_sys_exit(const u64 *arguments) {
    struct control *control = the_control();
    struct thread *thread = thread_of(bpf_get_current_task());
    if (!thread || !control)
        return 0;
    u64 now = bpf_ktime_get_ns();
    // In case the switch back to this thread was missed.
    end_wait(thread, now);
    const struct registers *regs = (void *)arguments[0];
    s64 result = (s64)arguments[1];
    if (thread->stage != IN_CALL && !begin_late(thread, regs, now))
        return 0;
    thread->stage = BETWEEN_CALLS;
    if ((result == -INTERRUPTED || (u64)(-result - FIRST_RESTART) < RESTARTS) && is_abandoned())
        return 0;

    u64 wait_ns = thread->off_cpu_ns - thread->off_cpu_at_entry;
    s64 cpu_ns = (s64)(now - thread->entered_at - wait_ns) - control->bias_ns;
    cpu_ns = cpu_ns > control->floor_ns ? cpu_ns : control->floor_ns;

    // By now the kernel has faulted the path in, which a probe cannot do.
    if (loses_its_operand(thread->shape))
        __sync_fetch_and_add(closes_of(thread), 1);
    else if (thread->shape.operand != ON_NOTHING)
        find_operand(thread);

    result = thread->compat ? (s32)result : result;
    bool failed = (u64)result >= (u64)-HIGHEST_ERRNO;
    result = failed || !thread->compat ? result : (u32)result;
    struct row_key key = {
        .thread = thread->serial,
        .file = thread->file.id,
        .number = thread->number,
        .errno = failed ? -result : 0,
    };
    key.variant = thread->shape.role == PLAIN ? NO_VARIANT : variant_on_exit(thread, result, wait_ns);
    key.kind = thread->file.kind;
    key.compat = thread->compat;

    struct row *row = row_for(thread, &key, control);
    if (!row) {
        count_loss();
        return 0;
    }
    struct shape shape = thread->shape;
    add_time(&row->tally, cpu_ns, wait_ns);
    if (result >= 0 && shape.role >= READ && shape.role <= MOVE)
        add_bytes(&row->tally, result);
    row->tally.in_runs += shape.batchable & thread->after_batchable;
    thread->after_batchable = shape.batchable;

    if (control->takes_stacks && shape.role != EXEC)
        sample_if_due(thread, regs, cpu_ns, wait_ns);
    return 0;
}

SEC("tp_btf/sched_switch")
int on_sched_switch(const u64 *arguments) {
    struct control *control = the_control();
    if (!control)
        return 0;
    u64 task = bpf_get_current_task();
    // This finds the threads of a cgroup that only compute.
    struct thread *leaving = control->follows_cgroup ? follow_cgroup(task, ADOPTED) : thread_of(task);
    // The verifier forbids hashing a pointer, but the distance between two is a plain number.
    u64 distance = arguments[2] - arguments[1];
    KEEP(distance);
    struct thread *coming = thread_of(task + distance);
    u64 now = 0;
    if (leaving)
        now = leaving->off_cpu_since = bpf_ktime_get_ns();
    if (coming)
        end_wait(coming, now ? now : bpf_ktime_get_ns());
    return 0;
}

// A typed pointer as a plain address, so that the verifier sees one kind of task everywhere.
static __always_inline struct task_struct *untyped(const void *pointer) {
    struct task_struct *task = 0;
    bpf_probe_read_kernel(&task, sizeof(void *), &pointer);
    return task;
}

SEC("tp_btf/sched_process_fork")
int on_sched_process_fork(const u64 *arguments) {
    if (thread_of(bpf_get_current_task()))
        adopt(untyped((void *)arguments[1]), NEWBORN);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int on_sched_process_exec(const void *unused) {
    (void)unused;
    u64 task = bpf_get_current_task();
    struct thread *thread = thread_of(task);
    if (thread)
        announce(EXECUTED, (void *)task, thread);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int on_sched_process_exit(const void *unused) {
    (void)unused;
    release(bpf_get_current_task());
    return 0;
}

// Runs in the loader's thread, once for each task that it can see.
SEC("iter/task")
int sweep(const struct bpf_iter__task *iteration) {
    struct control *control = the_control();
    struct task_struct *task = untyped(iteration->task);
    if (!control || !task)
        return 0;
    if (control->sweep == RELEASE_ALL) {
        release((u64)task);
    } else if (control->sweep == ADOPT_SELF) {
        if ((u64)task != bpf_get_current_task())
            return 0;
        meet_loader(task);
        adopt(task, ADOPTED);
    } else if (visible_id(BPF_CORE_READ(task, group_leader)) == control->sweep_pid) {
        adopt(task, control->sweep == ADOPT_AT_EXEC ? AWAITING_EXEC : ADOPTED);
    }
    return 0;
}
