//! Prints many small files, like `cat FILE...`.
//!
//! One run opens, reads and closes 64 files. Only a large one takes calls of its own.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ktoll_batch::kind::{Data, Descriptor};
use ktoll_batch::{Batch, Builder, Call, OpenFlags, PathSlot};

const FILES_A_RUN: usize = 64;
const SMALL_BYTES: usize = 32 * 1024;

struct Chain {
    path: PathSlot,
    open: Call<Descriptor>,
    text: Call<Data>,
    /// A read of one more byte. Only a count of 0 proves the end of a file.
    more: Call<Data>,
}

impl Chain {
    fn new(b: &mut Builder) -> Self {
        let (path, buffer, byte) = (b.path(""), b.buffer(SMALL_BYTES), b.buffer(1));
        let open = b.open(path, OpenFlags::READ);
        let (text, more) = (b.read(open, buffer), b.read(open, byte));
        b.close(open);
        Self { path, open, text, more }
    }

    fn print(&self, batch: &Batch, name: &Path, out: &mut impl Write) -> io::Result<()> {
        let text = batch.get(self.text)?;
        out.write_all(text)?;
        if !batch.get(self.more)?.is_empty() {
            let mut file = File::open(name)?;
            file.seek(SeekFrom::Start(text.len() as u64))?;
            io::copy(&mut file, out)?;
        }
        Ok(())
    }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut b = Builder::new();
    let chains: Vec<_> = (0..FILES_A_RUN).map(|_| Chain::new(&mut b)).collect();
    let mut batch = b.build()?;

    let names: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let (mut out, mut status) = (BufWriter::new(io::stdout().lock()), ExitCode::SUCCESS);
    for names in names.chunks(FILES_A_RUN) {
        for (index, chain) in chains.iter().enumerate() {
            batch.set_enabled(chain.open, index < names.len());
        }
        for (name, chain) in names.iter().zip(&chains) {
            batch.set_path(chain.path, name)?;
        }
        batch.run();
        for (name, chain) in names.iter().zip(&chains) {
            match chain.print(&batch, name, &mut out) {
                Ok(()) => {}
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(status),
                Err(error) => {
                    eprintln!("read_files: {}: {error}", name.display());
                    status = ExitCode::FAILURE;
                }
            }
        }
    }
    out.flush()?;
    Ok(status)
}
