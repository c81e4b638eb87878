//! Where one address space keeps its code.

use std::time::{Duration, Instant};

use crate::Sample;
use crate::maps::{self, Mapping};
use crate::modules::{Location, ModuleId, Modules};

/// A program that is starting loads libraries in quick succession, so this many readings of its
/// mappings are never put off.
const PROMPT_READINGS: u32 = 16;
/// After that, reading them takes at most one part in this many of the time.
const REST_FACTOR: u32 = 50;
/// A library can be unloaded and another take its addresses, which only a new reading shows.
const SHELF_LIFE: Duration = Duration::from_millis(100);

pub(crate) struct Image {
    /// The executable mappings. A module is opened when a frame first falls in it.
    code: Vec<(Mapping, Option<ModuleId>)>,
    jit: Option<ModuleId>,
    readings: u32,
    read_at: Instant,
    rest: Duration,
}

impl Image {
    pub(crate) fn new() -> Self {
        Self {
            code: Vec::new(),
            jit: None,
            readings: 0,
            read_at: Instant::now(),
            rest: Duration::ZERO,
        }
    }

    pub(crate) fn read_at(&self) -> Instant {
        self.read_at
    }

    pub(crate) fn refresh_if_old(&mut self, sample: &Sample, modules: &mut Modules) {
        if self.read_at.elapsed() > SHELF_LIFE.max(self.rest) {
            self.refresh(sample, modules);
        }
    }

    /// The module and offset of an address, if it is in executable memory.
    pub(crate) fn locate(
        &mut self,
        address: u64,
        sample: &Sample,
        modules: &mut Modules,
    ) -> Option<Location> {
        let index = self.find(address).or_else(|| {
            if self.readings < PROMPT_READINGS || self.read_at.elapsed() > self.rest {
                self.refresh(sample, modules);
            }
            self.find(address)
        })?;
        let (mapping, opened) = &mut self.code[index];
        if mapping.inode == 0 && !mapping.is_vdso() {
            self.jit = self.jit.or_else(|| modules.add_jit(sample.pid));
            return Some(Location { module: self.jit?, offset: address });
        }
        *opened = opened.or_else(|| modules.open(sample.pid, mapping));
        let module = (*opened)?;
        let in_file = (address - mapping.range.start).checked_add(mapping.file_offset)?;
        let offset = match modules.get(module).binary() {
            Some(binary) => binary.address_of(in_file)?,
            None => in_file,
        };
        Some(Location { module, offset })
    }

    fn find(&self, address: u64) -> Option<usize> {
        let index = self.code.partition_point(|(mapping, _)| mapping.range.end <= address);
        self.code.get(index)?.0.range.contains(&address).then_some(index)
    }

    fn refresh(&mut self, sample: &Sample, modules: &mut Modules) {
        let started = Instant::now();
        let (mut holds_code, mut holds_stack) = (false, false);
        let mut code = Vec::new();
        for mapping in maps::read(&maps::process_directory(sample.pid)) {
            holds_stack |= mapping.range.contains(&sample.registers.sp);
            if mapping.executable {
                holds_code |= mapping.range.contains(&sample.registers.ip.wrapping_sub(1));
                code.push((mapping, None));
            }
        }
        // A late sample may find that the process has ended, or become another program.
        if holds_code && holds_stack {
            self.code = code;
            if let Some(jit) = self.jit {
                modules.look_for_perf_map(jit, sample.pid);
            }
        }
        self.readings = self.readings.saturating_add(1);
        self.read_at = Instant::now();
        self.rest = (self.read_at - started) * REST_FACTOR;
    }
}
