//! Pins each behaviour of Unicorn that the engine relies on.

mod ppc;
mod x86;

use super::*;

const RETURNED: Stop = Stop::Stub(0);

fn fault(pc: u64, cause: impl Into<Fault>) -> Stop {
    Stop::Fault { pc, cause: cause.into() }
}

fn counts(engine: &Emulator) -> [u64; 4] {
    let Counters { instructions, loads, stores, branches } = engine.counters().unwrap();
    [instructions, loads, stores, branches]
}

impl super::Emulator {
    fn put_code(&mut self, address: u64, bytes: &[u8]) {
        self.write_code(address, bytes);
        self.flush_code(address..address + bytes.len() as u64);
    }
}
