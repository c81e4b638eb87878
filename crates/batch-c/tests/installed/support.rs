//! Installs the library once, and compiles programs against it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

/// The prefix that the library is told, under [`STAGE`].
pub const PREFIX: &str = "opt/ktoll";

pub static STAGE: LazyLock<PathBuf> = LazyLock::new(|| {
    let stage = Path::new(env!("CARGO_TARGET_TMPDIR")).join("c-library");
    let _ = fs::remove_dir_all(&stage);
    // `scripts/test` names the one that it has built, which saves building another.
    let mut install = env::var_os("KTOLL_XTASK").map_or_else(|| cargo(&["xtask"]), outside_cargo);
    install.args(["c-library", "--debug", "--prefix", &format!("/{PREFIX}")]);
    output(install.arg("--destdir").arg(&stage));
    stage
});

#[derive(Clone, Copy, Debug)]
pub enum Link {
    Shared,
    /// Only this library is static.
    Static,
    AllStatic,
}

pub fn cargo(args: &[&str]) -> Command {
    let mut cargo = outside_cargo(env!("CARGO"));
    cargo.args(args);
    cargo
}

/// What cargo tells a test about its package would make build scripts run again.
fn outside_cargo(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    let inherited = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in
        inherited.filter(|it| it.starts_with("CARGO_PKG_") || it.starts_with("CARGO_MANIFEST_"))
    {
        command.env_remove(name);
    }
    command
}

pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

pub fn lib() -> PathBuf {
    STAGE.join(PREFIX).join("lib")
}

pub fn pkg_config(args: &[&str]) -> Vec<String> {
    let mut command = Command::new("pkg-config");
    command
        .env("PKG_CONFIG_LIBDIR", lib().join("pkgconfig"))
        .env("PKG_CONFIG_SYSROOT_DIR", &*STAGE);
    output(command.args(args).arg("ktoll-batch")).split_whitespace().map(String::from).collect()
}

pub fn compile(source: impl AsRef<Path>, link: Link) -> PathBuf {
    let source = source.as_ref();
    let program = STAGE.join(format!("{}-{link:?}", source.file_stem().unwrap().display()));
    let mut cc = Command::new("cc");
    cc.args(["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-o"]).arg(&program).arg(source);
    cc.args(pkg_config(&["--cflags"]));
    let static_libs = pkg_config(&["--static", "--libs"]);
    match link {
        Link::Shared => {
            cc.args(pkg_config(&["--libs"])).args(["-Xlinker", "-rpath"]).arg("-Xlinker").arg(lib())
        }
        Link::Static => cc.arg("-Wl,-Bstatic").args(static_libs).arg("-Wl,-Bdynamic"),
        Link::AllStatic => cc.args(["-static", "-Wl,--fatal-warnings"]).args(static_libs),
    };
    output(&mut cc);
    program
}
