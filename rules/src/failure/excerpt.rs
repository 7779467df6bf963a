//! Output of any length, kept in bounded memory.

use std::collections::VecDeque;
use std::fmt::{self, Display};
use std::io::{self, Write};

/// Keeps the start of a stream and, mostly, its end, where tools put their verdict.
#[derive(Debug)]
pub struct Excerpt {
    limit: usize,
    start: Vec<u8>,
    end: VecDeque<u8>,
    omitted: u64,
}

impl Excerpt {
    pub fn new(limit: usize) -> Self {
        Self { limit, start: Vec::new(), end: VecDeque::new(), omitted: 0 }
    }
}

impl Write for Excerpt {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let start_limit = self.limit / 4;
        let (start, rest) = bytes.split_at(bytes.len().min(start_limit - self.start.len()));
        self.start.extend(start);
        self.end.extend(rest);
        let excess = self.end.len().saturating_sub(self.limit - start_limit);
        self.end.drain(..excess);
        self.omitted += excess as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = self.start.clone();
        if self.omitted > 0 {
            bytes.extend(format!("\n[{} bytes left out]\n", self.omitted).bytes());
        }
        bytes.extend(&self.end);
        f.write_str(&String::from_utf8_lossy(&bytes))
    }
}

/// At most the last `limit` bytes of a text, from the start of a line where there is one.
pub fn tail(text: &str, limit: usize) -> &str {
    let text = text.trim_end();
    if text.len() <= limit {
        return text;
    }
    let end = &text[text.ceil_char_boundary(text.len() - limit)..];
    end.split_once('\n').map(|(_, lines)| lines).filter(|lines| lines.len() >= limit / 2).unwrap_or(end)
}
