//! `swap`: exchanges independent neighbours, to part results from their uses.

use crate::codegen::assembly::Body;
use crate::options::Pass;
use crate::ppc::Assembler;
use crate::ppc::dependence::Footprint;
use crate::ppc::disassemble::spell;

/// Every CPU starts at least this many instructions a cycle, so even a one-cycle result is late for its neighbour.
const ISSUE_WIDTH: i32 = 2;
/// How many instructions on each side of a pair have a say.
const REACH: usize = 2;
/// A power of two with room for a pair and both its sides.
const WINDOW: usize = 8;

/// The footprints around the current pair. A swap exchanges only their entries in `order`.
struct Window<'a> {
    footprints: &'a mut [Footprint; WINDOW],
    /// By item index.
    order: [u8; WINDOW],
}

impl Window<'_> {
    #[inline(always)]
    fn at(&self, index: usize) -> &Footprint {
        &self.footprints[usize::from(self.order[index % WINDOW]) % WINDOW]
    }

    /// Whether the stalls cost less once the items at `index` and after it have changed places. There are `count` items.
    #[inline(never)]
    fn gains(&self, index: usize, count: usize) -> bool {
        let (first, second, mut gain) = (self.at(index), self.at(index + 1), 0);
        for distance in 1..REACH + 1 {
            if index >= distance {
                let before = self.at(index - distance);
                gain += stall(before, first, distance) - stall(before, second, distance);
            }
            if index + 1 + distance < count {
                let after = self.at(index + 1 + distance);
                gain += stall(second, after, distance) - stall(first, after, distance);
            }
        }
        gain > 0
    }
}

/// The issue slots that `user` waits for `producer`, from `distance` instructions away. It is also the worth of
/// parting them by one more, so the longest stall is eased first.
#[inline(always)]
fn stall(producer: &Footprint, user: &Footprint, distance: usize) -> i32 {
    if producer.feeds(user) { (i32::from(producer.latency_to(user)) * ISSUE_WIDTH - distance as i32).max(0) } else { 0 }
}

/// One pass forward. An instruction rises at most one place, but may sink for as long as that helps.
#[inline(never)]
pub(super) fn run(assembler: &mut Assembler) {
    let (cpu, annotate, end) =
        (assembler.target().cpu().spec(), assembler.options().annotates(), assembler.rare_start());
    let (items, notes) = (&mut assembler.items[..end], &mut assembler.notes);
    let mut window = Window { footprints: &mut [Footprint::BARRIER; WINDOW], order: [0, 1, 2, 3, 4, 5, 6, 7] };
    for ahead in 0..items.len() + REACH {
        if let Some(item) = items.get(ahead) {
            window.footprints[usize::from(window.order[ahead % WINDOW]) % WINDOW] =
                Footprint::of(&item.body, &cpu.pipeline);
        }
        let Some(index) = ahead.checked_sub(REACH + 1) else { continue };
        let (first, second) = (window.at(index), window.at(index + 1));
        if !first.is_barrier()
            && !second.is_barrier()
            && first.is_independent_of(second)
            && window.gains(index, items.len())
        {
            if annotate && let Body::Inst(passed, _) = items[index].body {
                let (passed, _) = spell(passed, cpu.hints);
                notes.add(items[index + 1].id, Pass::Swap, format_args!("moved above {passed}"));
            }
            items.swap(index, index + 1);
            window.order.swap(index % WINDOW, (index + 1) % WINDOW);
        }
    }
}
