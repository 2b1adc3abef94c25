//! Keeps what a program prints.

use std::{fmt, io};

use super::SetupError;

const MAX_BYTES: usize = 64 << 20;

/// Takes a compared program's output, as text or as bytes. A write fails once there would be more than 64 MiB.
#[derive(Debug, Default)]
pub struct Capture {
    bytes: Vec<u8>,
    is_full: bool,
}

impl Capture {
    pub(super) fn check(&self) -> Result<(), SetupError> {
        if self.is_full { Err(SetupError::TooMuchOutput(MAX_BYTES)) } else { Ok(()) }
    }

    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into()
    }
}

impl io::Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.is_full |= self.bytes.len() + bytes.len() > MAX_BYTES;
        self.check().map_err(io::Error::other)?;
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl fmt::Write for Capture {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        io::Write::write_all(self, text.as_bytes()).map_err(|_| fmt::Error)
    }
}
