//! The two servers. Each sends back what it reads, until its connections close.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::thread;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::experiment::{Outcome, Unavailable};

/// More than a request, as a short read is how tokio learns that nothing is left.
const BUFFER_BYTES: usize = 256;
const STACK_BYTES: usize = 256 << 10;

/// Starts serving non-blocking connections, on the calling thread's CPUs.
pub type Server = fn(Vec<TcpStream>) -> Outcome<()>;

pub fn with_threads(connections: Vec<TcpStream>) -> Outcome<()> {
    connections.into_iter().try_for_each(|mut connection| {
        connection.set_nonblocking(false).map_err(|error| Unavailable::failed("ioctl", error))?;
        spawn(move || {
            let mut buffer = [0; BUFFER_BYTES];
            while let length @ 1.. = connection.read(&mut buffer)? {
                connection.write_all(&buffer[..length])?;
            }
            Ok(())
        })
    })
}

pub fn with_coroutines(connections: Vec<TcpStream>) -> Outcome<()> {
    let failed = |error| Unavailable::failed("starting tokio", error);
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_io().build().map_err(failed)?;
    let tasks = {
        let _inside = runtime.enter();
        let task =
            |connection| Ok(tokio::spawn(echo(tokio::net::TcpStream::from_std(connection)?)));
        connections.into_iter().map(task).collect::<io::Result<Vec<_>>>().map_err(failed)?
    };
    spawn(move || tasks.into_iter().try_for_each(|task| runtime.block_on(task)?))
}

async fn echo(mut connection: tokio::net::TcpStream) -> io::Result<()> {
    let mut buffer = [0; BUFFER_BYTES];
    while let length @ 1.. = connection.read(&mut buffer).await? {
        connection.write_all(&buffer[..length]).await?;
    }
    Ok(())
}

/// An error ends the thread and closes its connections, which the client then reports.
fn spawn(serve: impl FnOnce() -> io::Result<()> + Send + 'static) -> Outcome<()> {
    let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(serve);
    thread.map(drop).map_err(|error| Unavailable::failed("starting a thread", error))
}
