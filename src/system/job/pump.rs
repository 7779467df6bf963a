//! Moves a child's input and output without ever blocking on it.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio, ioctl_fionread};

type Sinks<'a> = Vec<&'a mut dyn Write>;

#[derive(Default)]
pub struct Pump<'a> {
    input: Option<(PipeWriter, &'a [u8])>,
    outputs: Vec<(PipeReader, Sinks<'a>)>,
}

impl<'a> Pump<'a> {
    /// The child's end of a pipe that delivers `input` and then closes.
    pub fn feed(&mut self, input: &'a [u8]) -> io::Result<PipeReader> {
        let (theirs, ours) = io::pipe()?;
        ioctl_fionbio(&ours, true)?;
        self.input = Some((ours, input));
        Ok(theirs)
    }

    /// The child's end of a pipe whose content goes to each of `sinks`.
    pub fn collect(&mut self, sinks: Sinks<'a>) -> io::Result<PipeWriter> {
        let (ours, theirs) = io::pipe()?;
        self.outputs.push((ours, sinks));
        Ok(theirs)
    }

    /// Moves what becomes ready within `wait`, and tells whether `notice` has closed.
    pub fn turn(&mut self, notice: &PipeReader, wait: Duration) -> io::Result<bool> {
        let mut watched = vec![PollFd::new(notice, PollFlags::IN)];
        watched.extend(self.outputs.iter().map(|(pipe, _)| PollFd::new(pipe, PollFlags::IN)));
        watched.extend(self.input.iter().map(|(pipe, _)| PollFd::new(pipe, PollFlags::OUT)));
        match poll(&mut watched, Timespec::try_from(wait).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let ready: Vec<bool> = watched.iter().map(|pipe| !pipe.revents().is_empty()).collect();

        let mut readable = ready[1..].iter();
        // A pipe that is ready and empty has been closed.
        self.outputs.retain_mut(|(pipe, sinks)| readable.next() != Some(&true) || forward(pipe, sinks) > 0);
        self.input.take_if(|(pipe, rest)| match pipe.write(rest) {
            Ok(written) => {
                *rest = &rest[written..];
                rest.is_empty()
            }
            Err(error) => error.kind() != ErrorKind::WouldBlock,
        });
        Ok(ready[0])
    }

    pub fn is_closed(&self) -> bool {
        self.outputs.is_empty()
    }

    /// Takes what has been written so far. It waits for no end of file: a process that left the group may
    /// keep the pipe open for ever.
    pub fn drain(self) {
        for (pipe, mut sinks) in self.outputs {
            forward(&pipe, &mut sinks);
        }
    }
}

/// Copies the bytes that wait in `pipe`, and counts them. A sink that fails gets no more.
fn forward(pipe: &PipeReader, sinks: &mut Sinks<'_>) -> usize {
    let waiting = ioctl_fionread(pipe).unwrap_or(0);
    let mut bytes = Vec::with_capacity(waiting as usize);
    let _ = pipe.take(waiting).read_to_end(&mut bytes);
    sinks.retain_mut(|sink| sink.write_all(&bytes).and_then(|()| sink.flush()).is_ok());
    bytes.len()
}
