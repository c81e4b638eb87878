//! Drives the probes of `bpf/trace.c`.

use std::os::fd::{AsFd, BorrowedFd};

use aya::maps::{Array, CgroupArray, HashMap, IterableMap, MapData, Queue, RingBuf};

use crate::calibration::{Calibration, SLICES, Trials};
use crate::error::{ProbeError, failed};
use crate::object::Object;
use crate::wire::{self, Control, RowKey, RowValue, Shapes, Sweep};
use crate::{Abi, Event, Row, Shape, sys};

const OBJECT: &[u8] = crate::arch::object!("trace");

/// The most threads that are traced at once.
pub const MOST_THREADS: u32 = 16_384;
/// A CPU holds a span of free slots while it takes one, so there are more spans than CPUs.
const SLOTS_A_SPAN: u32 = 16;
/// More CPUs fill a map of rows faster. A row takes about 750 bytes, and there are two maps.
const ROWS_A_CPU: u32 = 2048;
const FEWEST_ROWS: u32 = 8192;
const MOST_ROWS: u32 = 24_576;

/// Attached probes, which trace nothing until they are told whom to follow.
pub struct SyscallProbes {
    object: Object,
    control: Control,
    control_map: Array<MapData, Control>,
    gauges: Array<MapData, u64>,
    /// The probes fill one while the other is drained.
    rows: [HashMap<MapData, RowKey, RowValue>; 2],
    events: RingBuf<MapData>,
    calibration: Calibration,
}

impl SyscallProbes {
    /// Loads, attaches and calibrates. `shape` describes each call.
    pub fn attach(shape: fn(Abi, u32) -> Shape, stacks: bool) -> Result<Self, ProbeError> {
        let table = |abi| std::array::from_fn(|number| shape(abi, number as u32));
        let shapes = Shapes([Abi::Native, Abi::Compat].map(table));
        let cpus = aya::util::online_cpus().map_or(1, |cpus| cpus.len() as u32);
        let row_limit = (cpus * ROWS_A_CPU).clamp(FEWEST_ROWS, MOST_ROWS);
        let mut object = Object::load(OBJECT, |loader| {
            loader.override_global("shapes", &shapes, true);
            for map in ["threads", "slots", "free_slots"] {
                loader.map_max_entries(map, MOST_THREADS);
            }
            loader.map_max_entries("rows_0", row_limit).map_max_entries("rows_1", row_limit);
        })?;
        let mut free_slots: Queue<MapData, [u32; 2]> = object.map("free_slots")?;
        (0..MOST_THREADS)
            .step_by(SLOTS_A_SPAN as usize)
            .try_for_each(|first| free_slots.push([first, SLOTS_A_SPAN], 0))
            .map_err(failed("make room for threads"))?;
        let mut probes = Self {
            control: Control { row_limit, ..Control::default() },
            control_map: object.map("control")?,
            gauges: object.map("gauges")?,
            rows: [object.map("rows_0")?, object.map("rows_1")?],
            events: object.map("events")?,
            calibration: Calibration::default(),
            object,
        };
        probes.calibrate()?;
        probes.control.takes_stacks = stacks.into();
        Ok(probes)
    }

    /// What the probes cost.
    pub fn calibration(&self) -> Calibration {
        self.calibration
    }

    /// Follows a process from its next `execve` on, and all that it starts.
    pub fn follow_from_exec(&mut self, pid: u32) -> Result<(), ProbeError> {
        self.sweep(Sweep::AdoptAtExec, pid)
    }

    /// Follows a process's threads from now on, and all that they start.
    pub fn follow_process(&mut self, pid: u32) -> Result<(), ProbeError> {
        // The second pass finds threads that the first one's had yet to be followed to start.
        self.sweep(Sweep::AdoptProcess, pid)?;
        self.sweep(Sweep::AdoptProcess, pid)
    }

    /// Follows whatever is in a cgroup v2 or below it, but for this process.
    pub fn follow_cgroup(&mut self, folder: BorrowedFd) -> Result<(), ProbeError> {
        let mut cgroup: CgroupArray<MapData> = self.object.map("cgroup")?;
        cgroup.set(0, folder, 0).map_err(failed("select the cgroup"))?;
        self.control.follows_cgroup = 1;
        self.publish()
    }

    /// Stops following. Each thread that this process can see gets an `Ended` event.
    pub fn release_all(&mut self) -> Result<(), ProbeError> {
        self.control.follows_cgroup = 0;
        self.sweep(Sweep::ReleaseAll, 0)
    }

    /// Readable when events or rows should not wait for the caller's timer.
    pub fn alarm(&self) -> BorrowedFd<'_> {
        self.events.as_fd()
    }

    /// Passes on the events so far, in order.
    pub fn events(&mut self, mut each: impl FnMut(Event)) {
        while let Some(record) = self.events.next() {
            Event::parse(&record).map(&mut each);
        }
    }

    /// Whether it is time to drain the rows.
    pub fn is_filling(&self) -> Result<bool, ProbeError> {
        Ok(self.gauge(self.control.epoch)? >= u64::from(self.control.row_limit / 4))
    }

    /// Turns the probes to the other map, ready for [`Self::drain`]. If any thread may be in a
    /// probe, `busy` must be true, and this takes some milliseconds.
    pub fn turn(&mut self, busy: bool) -> Result<(), ProbeError> {
        self.control.epoch ^= 1;
        self.publish()?;
        if busy {
            sys::wait_for_running_probes();
        }
        Ok(())
    }

    /// Passes on and deletes the rows from before the last turn.
    pub fn drain(&mut self, mut each: impl FnMut(Row)) -> Result<(), ProbeError> {
        let idle = self.control.epoch ^ 1;
        let map = self.rows[idle as usize].map().fd().as_fd();
        sys::drain(map, |key, value| each(Row::new(key, value)))
            .map_err(failed("read the sums"))?;
        self.gauges.set(idle, 0, 0).map_err(failed("reset the count of rows"))
    }

    /// The calls, threads and events that found no room, or that the kernel skipped.
    pub fn lost(&self) -> Result<u64, ProbeError> {
        Ok(self.gauge(wire::LOST)? + self.object.skipped_runs()?)
    }

    /// Finds how far the time between the probes is from an untraced call's, by tracing this thread.
    fn calibrate(&mut self) -> Result<(), ProbeError> {
        let mut trials = Trials::begin().map_err(failed("calibrate the probes"))?;
        self.object.attach()?;
        self.sweep(Sweep::AdoptSelf, 0)?;
        for _ in 0..SLICES {
            trials.run_slice();
            self.turn(false)?;
            self.drain(|row| trials.add(&row))?;
        }
        self.release_all()?;
        self.turn(false)?;
        self.drain(|_| ())?;
        self.events(|_| ());

        self.calibration = trials.finish().ok_or_else(|| ProbeError {
            cause: "the eBPF probes do not see ktoll's own calls".into(),
            remedy: "Run ktoll outside the sandbox or emulator",
        })?;
        self.control.bias_ns = self.calibration.bias.0 as i64;
        self.control.floor_ns = (self.calibration.null_call.0 / 2.0) as i64;
        Ok(())
    }

    fn sweep(&mut self, action: Sweep, pid: u32) -> Result<(), ProbeError> {
        (self.control.sweep, self.control.sweep_pid) = (action as u32, pid);
        self.publish()?;
        self.object.visit_tasks("sweep")
    }

    fn publish(&mut self) -> Result<(), ProbeError> {
        self.control_map.set(0, self.control, 0).map_err(failed("set up the probes"))
    }

    fn gauge(&self, which: u32) -> Result<u64, ProbeError> {
        self.gauges.get(&which, 0).map_err(failed("read the probes' counters"))
    }
}
