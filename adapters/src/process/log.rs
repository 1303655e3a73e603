//! The end of what a child wrote for people.

use std::io::{self, PipeReader, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How many bytes are kept, at least.
const SIZE: usize = 64 << 10;

/// A child's latest messages. A thread reads them, so that the child never blocks.
#[derive(Default)]
pub(super) struct Log {
    tail: Mutex<Tail>,
    ended: Condvar,
}

#[derive(Default)]
pub(super) struct Tail {
    pub bytes: Vec<u8>,
    /// More may come.
    pub open: bool,
}

impl Log {
    /// Takes in all that comes through `pipe` from now on.
    pub fn follow(self: Arc<Self>, mut pipe: PipeReader) -> io::Result<()> {
        self.lock().open = true;
        let fill = move || {
            // A pipe that fails has ended too.
            let _ = io::copy(&mut pipe, &mut &*self);
            self.lock().open = false;
            self.ended.notify_all();
        };
        std::thread::Builder::new().spawn(fill).map(drop)
    }

    pub fn lock(&self) -> MutexGuard<'_, Tail> {
        self.tail.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn wait_for_end(&self, limit: Duration) {
        drop(self.ended.wait_timeout_while(self.lock(), limit, |tail| tail.open));
    }
}

impl Write for &Log {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        let bytes = &mut self.lock().bytes;
        if bytes.len() > 2 * SIZE {
            bytes.drain(..SIZE);
        }
        bytes.write(chunk)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
