//! All that depends on the architecture: which build of an eBPF object is embedded.

#[cfg(target_arch = "x86_64")]
macro_rules! object {
    ($name:literal) => {
        aya::include_bytes_aligned!(concat!("../bpf/", $name, ".x86_64.o"))
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! object {
    ($name:literal) => {
        aya::include_bytes_aligned!(concat!("../bpf/", $name, ".aarch64.o"))
    };
}

pub(crate) use object;
