//! The names of the cases, as a type, so that a misspelt name does not compile.

use std::fmt;

macro_rules! case_ids {
    ($($id:ident = $name:literal,)*) => {
        /// A case that this release measures or imports.
        ///
        /// Records hold the name as a string, because they may come from a later release or another
        /// tool. An id compares directly with such a string: `price.case == CaseId::SyscallGetuid`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum CaseId {
            $(#[doc = concat!("`", $name, "`")] $id,)*
        }

        impl CaseId {
            /// Every id, in the order of `ktoll measure --list --all`, then those only imported.
            pub const ALL: &[Self] = &[$(Self::$id,)*];

            /// The name in records and on the command line, as `family.name`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$id => $name,)*
                }
            }
        }
    };
}

case_ids! {
    ControlNothing = "control.nothing",
    ControlAssign = "control.assign",
    ControlSqrt = "control.sqrt",
    ControlSqrtChain = "control.sqrt-chain",
    ControlCall = "control.call",
    ClockRealtime = "clock.realtime",
    ClockMonotonic = "clock.monotonic",
    ClockMonotonicRaw = "clock.monotonic-raw",
    ClockTai = "clock.tai",
    ClockProcessCpu = "clock.process-cpu",
    LibcGetpid = "libc.getpid",
    LibcCondSignal = "libc.cond-signal",
    SyscallGetuid = "syscall.getuid",
    SyscallGetpid = "syscall.getpid",
    SyscallGettid = "syscall.gettid",
    SyscallCloseBadFd = "syscall.close-bad-fd",
    SyscallNonexistent = "syscall.nonexistent",
    SyscallSchedYield = "syscall.sched-yield",
    FaultMinor = "fault.minor",
    FaultFresh = "fault.fresh",
    SleepZero = "sleep.zero",
    SleepZeroNoSlack = "sleep.zero-no-slack",
    SleepOneNoSlack = "sleep.one-no-slack",
    SwitchFutex = "switch.futex",
    SwitchPipe = "switch.pipe",
    SwitchYield = "switch.yield",
    SwitchUcontext = "switch.ucontext",
    SwitchCoroutine = "switch.coroutine",
    CallRead = "call.read",
    CallReadEmpty = "call.read-empty",
    CallWrite = "call.write",
    CallStat = "call.stat",
    CallStatLink = "call.stat-link",
    CallStatMissing = "call.stat-missing",
    CallOpen = "call.open",
    CallOpenMissing = "call.open-missing",
    CallClose = "call.close",
    CallGetdents = "call.getdents",
    CallFstat = "call.fstat",
    CallLseek = "call.lseek",
    CallFcntl = "call.fcntl",
    CallSigprocmask = "call.sigprocmask",
    CallClockGettime = "call.clock-gettime",
    CallEpollWait = "call.epoll-wait",
    CallPoll = "call.poll",
    CallFutexWake = "call.futex-wake",
    CallFutexWait = "call.futex-wait",
    CallMmap = "call.mmap",
    CallMunmap = "call.munmap",
    CallMprotect = "call.mprotect",
    CauseSeccomp = "cause.seccomp",
    CauseSpeculation = "cause.speculation",
    CauseAwakeCpus = "cause.awake-cpus",
    CauseCoarseClock = "cause.coarse-clock",
    FileReadByte = "file.read-byte",
    FileFreadByte = "file.fread-byte",
    FileMmapByte = "file.mmap-byte",
    FileBuffer = "file.buffer",
    SyscallPollution = "syscall.pollution",
    SwitchRing = "switch.ring",
    SmtInterference = "smt.interference",
    SyscallEntry = "syscall.entry",
    SyscallExit = "syscall.exit",
    SoftirqNetRx = "softirq.net-rx",
    ServerThreads = "server.threads",
    ServerCoroutines = "server.coroutines",
    ServerBatched = "server.batched",
    BatchGetuid = "batch.getuid",
    BatchRead = "batch.read",
    BatchWrite = "batch.write",
    BatchOpenReadClose = "batch.open-read-close",
    BatchDirectRead = "batch.direct-read",
    LookupStat = "lookup.stat",
    LookupOpen = "lookup.open",
    LookupRead = "lookup.read",
    LookupList = "lookup.list",
    StartThread = "start.thread",
    StartFork = "start.fork",
    StartProgram = "start.program",
    // These two come only from lmbench's output.
    CallOpenClose = "call.open-close",
    SwitchLatCtx = "switch.lat-ctx",
}

impl CaseId {
    /// The id with this name, if this release knows one.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|id| id.name() == name)
    }

    /// The part of the name before the dot.
    pub fn family(self) -> &'static str {
        self.name().split_once('.').map_or(self.name(), |(family, _)| family)
    }
}

impl fmt::Display for CaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl From<CaseId> for String {
    fn from(id: CaseId) -> Self {
        id.name().to_owned()
    }
}

impl PartialEq<CaseId> for String {
    fn eq(&self, id: &CaseId) -> bool {
        self == id.name()
    }
}
