//! Waits for a child's answer, and tells a slow child from a stuck one.

use std::io::{BufRead, ErrorKind};
use std::time::Duration;

use super::child::Child;

/// The socket's timeout. Waits are counted in naps, so that Ctrl-Z or a stall takes only one.
pub const NAP: Duration = Duration::from_millis(250);
/// Loading eBPF programs on a busy emulator takes a good part of this. A task that spins for a
/// stopped partner takes all of it.
const MOST_NAPS_AT_WORK: u32 = 480;

/// Reads to the end of a line or of the stream, or says how long it waited in vain.
///
/// Only the naps that `child` sleeps through count towards `naps`.
pub fn read_line(
    socket: &mut impl BufRead,
    child: &Child,
    naps: u32,
    line: &mut Vec<u8>,
) -> Result<(), Duration> {
    let (mut asleep, mut at_work) = (0, 0);
    while socket.read_until(b'\n', line).is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
        *(if child.is_at_work() { &mut at_work } else { &mut asleep }) += 1;
        if asleep >= naps || at_work >= MOST_NAPS_AT_WORK {
            return Err(NAP * (asleep + at_work));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{self, BufReader, Read};

    use super::*;
    use crate::os::permits::Permits;

    /// Times out so many times, and then ends.
    struct Late(u32);

    impl Read for Late {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            let Some(left) = self.0.checked_sub(1) else { return Ok(0) };
            self.0 = left;
            Err(ErrorKind::WouldBlock.into())
        }
    }

    fn wait(child: &Child, late_by: u32) -> Result<(), Duration> {
        read_line(&mut BufReader::new(Late(late_by)), child, 20, &mut Vec::new())
    }

    fn forever(step: fn()) -> Child {
        let permits = Permits { prctl: true, ..Permits::default() };
        Child::fork(permits, || {
            loop {
                step()
            }
        })
        .unwrap()
    }

    #[test]
    fn a_child_at_work_gets_longer_but_not_for_ever() {
        let child = forever(std::hint::spin_loop);
        assert_eq!(wait(&child, 100), Ok(()));
        assert_eq!(wait(&child, 1000), Err(Duration::from_secs(120)));
    }

    #[test]
    fn a_sleeping_child_gets_only_its_naps() {
        let child = forever(|| std::thread::sleep(Duration::from_secs(3600)));
        let mut looks = (0..12_000).map(|_| std::thread::sleep(Duration::from_millis(5)));
        assert!(looks.any(|()| !child.is_at_work()), "it never slept");
        assert_eq!(wait(&child, 19), Ok(()));
        assert_eq!(wait(&child, 100), Err(Duration::from_secs(5)));
    }
}
