//! What an archive held before its damage.

use std::io::{self, Read};

use crate::source::files::error::ReadError;

/// Ends where the data is damaged, so that a reader that looks far ahead still gets to what came before.
pub struct UntilDamage<R> {
    reader: R,
    is_damaged: bool,
}

impl<R> UntilDamage<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, is_damaged: false }
    }

    pub fn check(&self) -> Result<(), ReadError> {
        if self.is_damaged { Err(ReadError::Damaged) } else { Ok(()) }
    }
}

impl<R: Read> Read for UntilDamage<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_damaged {
            return Ok(0);
        }
        self.reader.read(buffer).or_else(|error| {
            self.is_damaged = matches!(error.get_ref().and_then(|it| it.downcast_ref()), Some(ReadError::Damaged));
            if self.is_damaged { Ok(0) } else { Err(error) }
        })
    }
}
