//! Loads a compiled eBPF object, and attaches its programs.

use std::io::Read;
use std::os::fd::AsFd;

use aya::maps::{Map, MapError};
use aya::programs::tp_btf::BtfTracePointLink;
use aya::programs::{BtfTracePoint, Iter, Program};
use aya::{Btf, Ebpf, EbpfLoader};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::error::{ProbeError, check_requirements, failed};
use crate::sys;

/// Nothing is pinned, so all of it leaves the kernel with its descriptors.
pub struct Object {
    ebpf: Ebpf,
}

impl Object {
    /// Loads every program. `on_x` and `on_x__again` are for the tracepoint `x`; others visit tasks.
    pub fn load<'a>(
        bytes: &[u8],
        configure: impl FnOnce(&mut EbpfLoader<'a>),
    ) -> Result<Self, ProbeError> {
        check_requirements()?;
        let _limit = UnlimitedLocking::begin();
        let mut loader = EbpfLoader::new();
        configure(&mut loader);
        let mut ebpf = loader.load(bytes).map_err(failed("create the eBPF maps"))?;
        // The loader lends nobody its copy of the BTF. Dropping it first keeps just one in memory.
        drop(loader);
        let btf = Btf::from_sys_fs().map_err(failed("read the kernel's BTF"))?;
        for (name, program) in ebpf.programs_mut() {
            match program {
                Program::BtfTracePoint(program) => {
                    program.load(name.trim_start_matches("on_").trim_end_matches("__again"), &btf)
                }
                Program::Iter(program) => program.load("task", &btf),
                _ => Ok(()),
            }
            .map_err(failed(&format!("load the eBPF program {name}")))?;
        }
        Ok(Self { ebpf })
    }

    /// Attaches the programs that are for tracepoints.
    pub fn attach(&mut self) -> Result<(), ProbeError> {
        for (name, program) in self.ebpf.programs_mut() {
            if let Ok(program) = <&mut BtfTracePoint>::try_from(program) {
                program.attach().map_err(failed(&format!("attach the eBPF program {name}")))?;
            }
        }
        Ok(())
    }

    /// Attaches the same programs until their links are dropped.
    pub fn attach_while_held(&mut self) -> Result<Vec<BtfTracePointLink>, ProbeError> {
        let mut links = Vec::new();
        for (name, program) in self.ebpf.programs_mut() {
            if let Ok(program) = <&mut BtfTracePoint>::try_from(program) {
                let link = program.attach().and_then(|id| program.take_link(id));
                links.push(link.map_err(failed(&format!("attach the eBPF program {name}")))?);
            }
        }
        Ok(links)
    }

    /// Runs a program once for each task.
    pub fn visit_tasks(&mut self, name: &str) -> Result<(), ProbeError> {
        const ACTION: &str = "visit the tasks";
        let program = self.ebpf.program_mut(name).ok_or_else(|| missing(name))?;
        let program: &mut Iter = program.try_into().map_err(failed(ACTION))?;
        let link = program.attach().and_then(|id| program.take_link(id)).map_err(failed(ACTION))?;
        let mut output = link.into_file().map_err(failed(ACTION))?;
        output.read_to_end(&mut Vec::new()).map(drop).map_err(failed(ACTION))
    }

    /// Takes a map. Its type checks the sizes of keys and values.
    pub fn map<T: TryFrom<Map, Error = MapError>>(&mut self, name: &str) -> Result<T, ProbeError> {
        let map = self.ebpf.take_map(name).ok_or_else(|| missing(name))?;
        map.try_into().map_err(failed(&format!("use the eBPF map {name}")))
    }

    /// How often the kernel skipped one of the programs.
    pub fn skipped_runs(&self) -> Result<u64, ProbeError> {
        let loaded = self.ebpf.programs().filter_map(|(_, program)| program.fd().ok());
        let skipped = loaded.map(|program| sys::skipped_runs(program.as_fd()));
        skipped.sum::<Result<_, _>>().map_err(failed("ask about an eBPF program"))
    }
}

fn missing(name: &str) -> ProbeError {
    let cause = format!("the compiled eBPF object has no {name}");
    ProbeError { cause, remedy: "Rebuild it with cargo xtask generate" }
}

/// Linux 5.10 charges maps to the limit on locked memory. A command must not inherit the change.
struct UnlimitedLocking(Rlimit);

impl UnlimitedLocking {
    fn begin() -> Self {
        let before = getrlimit(Resource::Memlock);
        let _ = setrlimit(Resource::Memlock, Rlimit { current: None, maximum: None });
        Self(before)
    }
}

impl Drop for UnlimitedLocking {
    fn drop(&mut self) {
        let _ = setrlimit(Resource::Memlock, self.0);
    }
}
