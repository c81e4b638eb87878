//! The numbers of the signals that strace names.

/// From 1 up, as on x86 and Arm.
const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT \
    CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS RTMIN";
const RTMIN: i32 = 32;

/// Reads `SIGSEGV` or `SIGRT_2`.
pub fn number(name: &str) -> Option<i32> {
    let name = name.strip_prefix("SIG")?;
    match name.strip_prefix("RT_") {
        Some(offset) => Some(RTMIN + i32::from(offset.parse::<u8>().ok()?)),
        None => (1..).zip(NAMES.split(' ')).find_map(|(number, it)| (it == name).then_some(number)),
    }
}
