//! The emulator: its limits, and the serial ports that carry everything out of the guest.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{self, Path};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::io::Errno;
use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};

use super::arch::Traits;
use super::kernel::Kernel;

pub const DEFAULT_SMP: &str = "2";
const DISK: &str = "disk";
const DISK_BYTES: u64 = 512 << 20;
const POLL: Duration = Duration::from_millis(20);

/// The files behind ttyS1 to ttyS3.
const PORTS: [&str; 3] = ["stdout", "stderr", "report"];

const KERNEL_ARGUMENTS: &[&str] = &[
    // The console shows warnings and worse, and the log loses nothing.
    "loglevel=5 log_buf_len=1M printk.devkmsg=on",
    // A broken kernel ends the run at once.
    "oops=panic panic=-1",
    // Self-tests of ciphers are slow under emulation.
    "cryptomgr.notests",
];

#[derive(PartialEq)]
pub struct Machine {
    pub append: String,
    pub smp: String,
    pub cpu: String,
    /// Whether each CPU has a thread of the host. Otherwise they take turns on one.
    pub parallel: bool,
    /// Whether it has an empty disk, which lasts for the boot.
    pub disk: bool,
    pub memory_mib: u32,
    pub timeout: Duration,
}

/// What a guest left behind.
#[derive(Default)]
pub struct Outcome {
    /// The limit on time, if the guest ran into it.
    pub timed_out: Option<Duration>,
    pub console: String,
    /// From `init.sh`: `status N` for each job, the kernel log, then `end`.
    pub report: String,
}

/// Ends the emulator on every way out.
struct Emulator(Child);

impl Drop for Emulator {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Runs a guest to its end, with the ports' files in `folder`, and relays its output.
pub fn run(machine: &Machine, kernel: &Kernel, initramfs: &Path, folder: &Path) -> Result<Outcome> {
    let Traits { qemu, qemu_package, .. } = kernel.arch.traits();
    let open = |name| File::create(folder.join(name)).and_then(|_| File::open(folder.join(name)));
    let (mut stdout, mut stderr) = (open("stdout")?, open("stderr")?);
    if machine.disk {
        File::create(folder.join(DISK))?.set_len(DISK_BYTES)?;
    }
    let child = command(machine, kernel, initramfs)?.current_dir(folder).spawn();
    let mut emulator =
        Emulator(child.with_context(|| format!("cannot start {qemu}: install {qemu_package}"))?);
    let start = Instant::now();
    let timed_out = loop {
        let status = emulator.0.try_wait()?;
        io::copy(&mut stdout, &mut io::stdout())?;
        io::stdout().flush()?;
        io::copy(&mut stderr, &mut io::stderr())?;
        if let Some(status) = status {
            ensure!(status.success(), "{qemu} failed: {status}");
            break None;
        }
        if start.elapsed() > machine.timeout {
            break Some(machine.timeout);
        }
        std::thread::sleep(POLL);
    };
    drop(emulator);
    if machine.disk {
        fs::remove_file(folder.join(DISK))?;
    }
    let read = |name| {
        let bytes = fs::read(folder.join(name)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    };
    Ok(Outcome { timed_out, console: read("console"), report: read("report") })
}

fn command(machine: &Machine, kernel: &Kernel, initramfs: &Path) -> Result<Command> {
    let Traits { qemu, board, ports, kernel_arguments, .. } = kernel.arch.traits();
    let mut command = Command::new(qemu);
    let threads = if machine.parallel { "multi" } else { "single" };
    command.args([
        "-accel",
        &format!("tcg,tb-size=256,thread={threads}"),
        "-nic",
        "none",
        "-display",
        "none",
    ]);
    command.args(["-nodefaults", "-no-user-config", "-no-reboot"]).stdin(Stdio::null());
    command.args(["-cpu", &machine.cpu, "-smp", &machine.smp]);
    command.arg("-m").arg(machine.memory_mib.to_string());
    command.arg("-kernel").arg(path::absolute(&kernel.image)?).arg("-initrd").arg(initramfs);
    command
        .arg("-append")
        .arg([kernel_arguments, &*KERNEL_ARGUMENTS.join(" "), &machine.append].join(" "));
    command.args(["-chardev", "file,id=console,path=console"]).args(board.split(' '));
    for (name, device) in PORTS.iter().zip(ports) {
        command.arg("-chardev").arg(format!("file,id={name},path={name}"));
        command.arg("-device").arg(format!("{device},chardev={name}"));
    }
    if machine.disk {
        // Debian's cloud kernels have this driver built in, and not virtio's.
        command.arg("-drive").arg(format!("if=none,id=disk,format=raw,cache=unsafe,file={DISK}"));
        command.args(["-device", "nvme,drive=disk,serial=ktoll"]);
    }
    let parent = getpid();
    let die_with_parent = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // The parent may have died before the request was made.
        if getppid() == Some(parent) { Ok(()) } else { Err(Errno::SRCH.into()) }
    };
    // SAFETY: the closure makes two system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(die_with_parent) };
    Ok(command)
}
