//! The names and versions of the host, kernel, distribution and C library.

use std::ffi::CStr;

use rustix::system::{Uname, uname};

use crate::root::{Root, field};

pub(crate) fn host_name(root: &Root) -> Option<String> {
    uts_name(root, "hostname", Uname::nodename)
}

pub(crate) fn kernel(root: &Root) -> Option<String> {
    uts_name(root, "osrelease", Uname::release)
}

pub(crate) fn architecture(root: &Root) -> Option<String> {
    uts_name(root, "arch", Uname::machine)
}

fn uts_name(root: &Root, file: &str, part: fn(&Uname) -> &CStr) -> Option<String> {
    root.text(format!("proc/sys/kernel/{file}"))
        .or_else(|| root.ask(|| Some(part(&uname()).to_string_lossy().into_owned())))
        .filter(|name| !name.is_empty())
}

pub(crate) fn distribution(root: &Root) -> Option<String> {
    let release = root.text("etc/os-release").or_else(|| root.text("usr/lib/os-release"))?;
    let value = |key| field(&release, key, '=').map(unquote).filter(|value| !value.is_empty());
    value("PRETTY_NAME").or_else(|| {
        let name = value("NAME")?;
        Some(value("VERSION_ID").map_or(name.clone(), |version| format!("{name} {version}")))
    })
}

fn unquote(value: &str) -> String {
    let within = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    if let Some(literal) = within('\'') {
        return literal.to_owned();
    }
    let mut chars = within('"').unwrap_or(value).chars();
    std::iter::from_fn(|| chars.next().and_then(|c| if c == '\\' { chars.next() } else { Some(c) }))
        .collect()
}

pub(crate) fn libc(root: &Root) -> Option<String> {
    root.ask(linked_libc)
}

#[cfg(target_env = "gnu")]
#[allow(unsafe_code)]
fn linked_libc() -> Option<String> {
    // SAFETY: glibc returns a static, NUL-terminated string.
    let version = unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) };
    Some(format!("glibc {}", version.to_str().ok()?))
}

/// musl has no way to ask for its version.
#[cfg(not(target_env = "gnu"))]
fn linked_libc() -> Option<String> {
    cfg!(target_env = "musl").then(|| "musl".to_owned())
}
