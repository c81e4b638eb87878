//! One host's connection: moves bytes between ssh and the dialogue, and keeps the time.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use ktoll_record::Record;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio};

use crate::dialogue::{Dialogue, Stage};
use crate::ssh::Ssh;
use crate::{Failure, Job, Target};

/// How often to look whether ssh has ended. A master connection may keep its pipes open.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
/// ssh's own time limit comes first, as it can tell a dead host from a hung one.
const LOGIN_GRACE: Duration = Duration::from_secs(2);
/// How much of the end of stderr is kept.
const COMPLAINT_BYTES: usize = 4096;
const PIPE_BYTES: usize = 64 << 10;

pub(crate) fn measure(target: &Target, job: &Job, script: &str) -> Result<Record, Failure> {
    let mut ssh = Ssh::start(target, job).map_err(Failure::local)?;
    let mut input = nonblocking(ssh.0.stdin.take())?;
    let mut output = nonblocking(ssh.0.stdout.take())?;
    let mut errors = nonblocking(ssh.0.stderr.take())?;
    let mut dialogue = Dialogue::new(&job.payload);
    let mut complaints = Vec::new();
    let mut unsent = script.as_bytes();
    let mut progress = Instant::now();
    let mut buffer = vec![0; PIPE_BYTES];
    loop {
        // Asked before reading, so that nothing written before the end is missed.
        let has_ended = ssh.has_ended();
        let stage = dialogue.stage;

        let heard = read(&mut output, &mut buffer)?;
        if let Some(file) = dialogue.hear(&buffer[..heard])? {
            (unsent, progress) = (file, Instant::now());
        }
        let complained = read(&mut errors, &mut buffer)?;
        complaints.extend(&buffer[..complained]);
        complaints.drain(..complaints.len().saturating_sub(COMPLAINT_BYTES));
        let sent = write(&mut input, &mut unsent);
        if dialogue.stage != stage || stage == Stage::Copying && sent > 0 {
            progress = Instant::now();
        }

        let limit = match dialogue.stage {
            Stage::LoggingIn => job.patience + LOGIN_GRACE,
            Stage::Measuring => job.allowance,
            Stage::Copying | Stage::Over => job.patience,
        };
        let is_late = progress.elapsed() > limit;
        if has_ended && heard + complained == 0 || is_late && dialogue.stage == Stage::Over {
            return dialogue.outcome(target, ssh.status(), &String::from_utf8_lossy(&complaints));
        }
        if is_late {
            return Err(Failure::hung(dialogue.stage, limit, target));
        }
        if heard + complained + sent == 0 {
            let mut awaited =
                vec![PollFd::new(&output, PollFlags::IN), PollFd::new(&errors, PollFlags::IN)];
            awaited.extend((!unsent.is_empty()).then(|| PollFd::new(&input, PollFlags::OUT)));
            match poll(&mut awaited, Some(&TICK)) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(Failure::local(error.into())),
            }
        }
    }
}

fn nonblocking<Pipe: AsFd>(pipe: Option<Pipe>) -> Result<Pipe, Failure> {
    let pipe = pipe.expect("ssh was started with pipes");
    ioctl_fionbio(&pipe, true).map_err(|error| Failure::local(error.into()))?;
    Ok(pipe)
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

fn read(pipe: &mut impl Read, buffer: &mut [u8]) -> Result<usize, Failure> {
    match pipe.read(buffer) {
        Err(error) if is_transient(&error) => Ok(0),
        result => result.map_err(Failure::local),
    }
}

/// Sends as much as the pipe takes. If it is closed, ssh's status and messages will say why.
fn write(pipe: &mut impl Write, unsent: &mut &[u8]) -> usize {
    match pipe.write(unsent) {
        Ok(sent) => {
            *unsent = &unsent[sent..];
            return sent;
        }
        Err(error) if is_transient(&error) => {}
        Err(_) => *unsent = &[],
    }
    0
}
