//! Finds the cgroup that a user names.

use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags, fstatfs};

use crate::ProfileError;

/// Where cgroup v2 is mounted on its own, and beside v1.
const MOUNTS: [&str; 2] = ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"];

/// Opens a cgroup v2, given its folder or its path within the hierarchy.
pub fn open(path: &Path) -> Result<OwnedFd, ProfileError> {
    let within = path.strip_prefix("/").unwrap_or(path);
    let candidates =
        [path.to_owned()].into_iter().chain(MOUNTS.map(|at| Path::new(at).join(within)));
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let mut cause = "there is no such cgroup";
    for folder in candidates.filter_map(|path| rustix::fs::open(path, flags, Mode::empty()).ok()) {
        if fstatfs(&folder).is_ok_and(|about| about.f_type == libc::CGROUP2_SUPER_MAGIC) {
            return Ok(folder);
        }
        cause = "that folder is not a cgroup v2";
    }
    Err(ProfileError::Untraceable {
        subject: format!("the cgroup {path:?}"),
        cause: cause.to_owned(),
        remedy: "Give the path that follows 0:: in /proc/PID/cgroup",
    })
}
