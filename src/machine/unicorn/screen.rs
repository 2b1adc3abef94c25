//! Checks each instruction before Unicorn translates it. A wild jump can make an instruction of any constant, and some
//! crash the process: x86's invalid `lock bt eax,eax`, or PowerPC's `mfvtb`.

use core::ops::Range;

use unicorn_engine::{HookType, Prot, uc_error};

use super::Uc;
use super::guest::Guest;
use super::map::PAGE;
use crate::target::Target;

const LONGEST_INSTRUCTION: u64 = 15;

/// Maps `code` as if it could not be run, so that Unicorn asks about each fetch. It fetches only as it translates.
pub(super) fn map_screened(
    uc: &mut Uc,
    code: Range<u64>,
    guest: &'static dyn Guest,
    target: Target,
) -> Result<(), uc_error> {
    uc.mem_map(code.start, code.end - code.start, Prot::READ | Prot::WRITE)?;
    // What has yet to be fetched of the last instruction that was checked.
    let mut rest = 0..0;
    // A fetch across two pages comes again as two aligned ones.
    let mut repeats = 0;
    let screen = uc.add_mem_hook(HookType::MEM_FETCH_PROT, code.start, code.end - 1, move |uc, _, address, size, _| {
        if repeats > 0 && size > 1 {
            repeats -= 1;
            return true;
        }
        if rest.is_empty() || address != rest.start {
            let bytes = &mut [0; LONGEST_INSTRUCTION as usize][..LONGEST_INSTRUCTION.min(code.end - address) as usize];
            let Some(len) = uc.mem_read(address, bytes).ok().and_then(|()| guest.length_if_harmless(bytes, target))
            else {
                uc.get_data_mut().refused = Some(address);
                return false;
            };
            rest = address..address + len;
        }
        rest.start += size as u64;
        repeats = if address % PAGE + size as u64 > PAGE { 2 } else { 0 };
        true
    });
    screen.map(drop)
}
