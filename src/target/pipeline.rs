//! Each CPU's pipeline, as the timing model, the scheduler and the optimiser's costs all read it.
//!
//! `docs/timing.md` says where each number is from, and how near the model comes to real hardware.

/// What an instruction asks of a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Work {
    Simple,
    Rotate,
    /// An arithmetic shift to the right.
    SignedShift,
    /// A rotate into part of a 32-bit register.
    Insert,
    /// An addition that reads the carry.
    Carry,
    Compare,
    /// By a signed factor that fits 8, 16, 24 or 32 bits.
    Multiply8,
    Multiply16,
    Multiply24,
    Multiply,
    /// By an unsigned one of 32 bits.
    UnsignedMultiply,
    Divide,
    /// Of 64 bits.
    WideMultiply,
    WideDivide,
    Load,
    /// One that extends the sign.
    SignedLoad,
    FloatLoad,
    Store,
    FloatStore,
    Float,
    DoubleMultiply,
    SingleDivide,
    DoubleDivide,
    FloatCompare,
    VectorLoad,
    VectorStore,
    /// Vector logic, and integer arithmetic but for the products and sums across lanes that are `VectorComplex`.
    VectorSimple,
    VectorComplex,
    VectorPermute,
    VectorFloat,
    /// A vector comparison, minimum or maximum of numbers.
    VectorFloatCompare,
    /// Between a GPR and a vector register.
    VectorMove,
    CrLogic,
    /// A move to LR or CTR.
    ToBranchUnit,
    FromBranchUnit,
    /// A move to or from the whole CR or the XER.
    Special,
    Branch,
}

const KINDS_OF_WORK: usize = Work::Branch as usize + 1;

#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "std"), expect(dead_code, reason = "the timing model reads the rest"))]
pub(crate) struct Cost {
    /// The units that can do it, as bits that index `Pipeline::units`.
    pub units: u16,
    /// Cycles from its issue to that of a user of its result.
    pub latency: u8,
    /// Cycles until its unit can start another.
    pub busy: u8,
    /// The dispatch slots that it takes.
    pub slots: u8,
    /// It does not issue until all before it have completed.
    pub serialises: bool,
}

const fn on(units: u16, latency: u8) -> Cost {
    Cost { units, latency, busy: 1, slots: 1, serialises: false }
}

impl Cost {
    const fn busy(self, busy: u8) -> Cost {
        Cost { busy, ..self }
    }

    const fn unpipelined(self) -> Cost {
        self.busy(self.latency)
    }

    const fn slots(self, slots: u8) -> Cost {
        Cost { slots, ..self }
    }

    const fn serialising(self) -> Cost {
        Cost { serialises: true, ..self }
    }
}

/// How instructions get from dispatch to their units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Issue {
    /// Each unit takes its own in order.
    InOrder {
        /// How many instructions can wait at each unit.
        stations: [u8; 11],
        /// The units whose instructions can also wait in a shared issue queue, rather than hold up dispatch.
        queued: u16,
    },
    /// Whichever is ready goes first.
    OutOfOrder {
        /// The units that each dispatch slot feeds, if that is fixed.
        slot_units: &'static [u16],
        /// The units, if any, of which a store takes one for its data: from a GPR, and from an FPR.
        store_data: [u16; 2],
    },
}

/// A set-associative instruction cache.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "std"), expect(dead_code, reason = "the timing model alone reads it"))]
pub(crate) struct CacheShape {
    pub kib: u8,
    pub ways: u8,
    /// The bytes in a line, as a power of two.
    pub line_bits: u8,
    /// The cycles that a miss adds, if the next level has the line.
    pub miss: u8,
}

#[derive(Debug)]
#[cfg_attr(not(feature = "std"), expect(dead_code, reason = "the timing model reads the rest"))]
pub(crate) struct Pipeline {
    pub units: &'static [&'static str],
    pub cache: CacheShape,
    pub fetch_width: u8,
    /// How many instructions fetching can run ahead of dispatch.
    pub fetch_queue: u8,
    pub dispatch_width: u8,
    pub completion_width: u8,
    /// The most instructions between dispatch and completion, or with `groups` the most of those.
    pub window: u8,
    /// The rename registers for GPRs.
    pub renames: u8,
    /// Cycles from a completion until an instruction that takes over its entry or rename register can issue.
    pub reuse: u8,
    /// What is dispatched together is a group, and shares an entry. A branch ends a group, and some work must begin one.
    pub groups: bool,
    /// The compiler orders instructions for it, rather than leave that to the CPU.
    pub is_scheduled: bool,
    /// A branch that is not taken needs an entry in the window, besides its dispatch slot.
    pub keeps_branches: bool,
    pub issue: Issue,
    /// The cycles that a serialising instruction loses before it starts, and before its result can be used.
    pub serial_start: u8,
    pub serial_result: u8,
    /// Cycles from a store's having its data until it can complete.
    pub data_to_store: u8,
    /// A multiply by a narrow value in a register is as fast as by a narrow constant.
    pub multiplies_early: bool,
    /// The floating-point unit rests for a cycle after starting this many in a row, unless that is zero.
    pub float_burst: u8,
    /// The dispatch slots that an update form adds, and likewise the record form of a rotate or multiply.
    pub extra_slots: u8,
    /// Cycles that a branch waits for a CR field, beyond the latency of what sets it.
    pub to_branch: u8,
    /// Cycles in which nothing is fetched, after a branch that was rightly predicted taken.
    pub taken: u8,
    /// The same after a branch to LR or CTR.
    pub taken_indirect: u8,
    /// Cycles from a wrong guess being found to the next dispatch.
    pub mispredict: u8,
    /// The entries in the branch history table, as a power of two.
    pub history_bits: u8,
    /// It predicts returns with a stack.
    pub predicts_returns: bool,
    /// It predicts `bctr` as going where it last went.
    pub predicts_targets: bool,
    /// Cycles from a store's issue until a load can have its bytes.
    pub store_to_load: u8,
    /// What it costs when that load is in the store's own group.
    pub flush: u8,
    costs: [Cost; KINDS_OF_WORK],
}

impl Pipeline {
    #[inline(always)]
    pub const fn cost(&self, work: Work) -> Cost {
        self.costs[work as usize]
    }

    #[inline(always)]
    pub const fn latency(&self, work: Work) -> u8 {
        self.cost(work).latency
    }
}

/// A table of costs, from a function's worth of `match` arms.
macro_rules! costs {
    ($($($work:ident)|+ => $cost:expr,)*) => {{
        let mut costs = [on(0, 0); KINDS_OF_WORK];
        // This stops compiling if some kind of work has no row.
        let _ = |work: Work| match work { $($(Work::$work)|+ => (),)* };
        $($(costs[Work::$work as usize] = $cost;)+)*
        costs
    }};
}

pub(super) const PPC_750: Pipeline = {
    let [iu2, iu1, sru, lsu, fpu, bpu] = [1, 2, 4, 8, 16, 32];
    Pipeline {
        units: &["IU2", "IU1", "SRU", "LSU", "FPU", "BPU"],
        cache: CacheShape { kib: 32, ways: 8, line_bits: 5, miss: 8 },
        fetch_width: 4,
        fetch_queue: 6,
        dispatch_width: 2,
        completion_width: 2,
        window: 6,
        renames: 6,
        reuse: 1,
        groups: false,
        is_scheduled: true,
        keeps_branches: false,
        issue: Issue::InOrder { stations: [1, 1, 1, 2, 1, 1, 1, 1, 0, 0, 0], queued: 0 },
        serial_start: 0,
        serial_result: 1,
        data_to_store: 1,
        multiplies_early: true,
        float_burst: 0,
        extra_slots: 0,
        to_branch: 1,
        taken: 0,
        taken_indirect: 1,
        mispredict: 4,
        history_bits: 9,
        predicts_returns: false,
        predicts_targets: false,
        store_to_load: 4,
        flush: 0,
        costs: costs! {
            Simple | Rotate | SignedShift | Insert | Compare => on(iu1 | iu2, 1),
            Carry => on(iu1 | iu2, 1).serialising(),
            Multiply8 => on(iu1, 2).unpipelined(),
            Multiply16 => on(iu1, 3).unpipelined(),
            Multiply24 => on(iu1, 4).unpipelined(),
            Multiply | WideMultiply => on(iu1, 5).unpipelined(),
            UnsignedMultiply => on(iu1, 6).unpipelined(),
            Divide | WideDivide => on(iu1, 19).unpipelined(),
            Load | SignedLoad | FloatLoad | Store | FloatStore => on(lsu, 2),
            Float => on(fpu, 3),
            DoubleMultiply => on(fpu, 4).busy(2),
            SingleDivide => on(fpu, 17).unpipelined(),
            DoubleDivide => on(fpu, 31).unpipelined(),
            FloatCompare => on(fpu, 1),
            VectorLoad | VectorStore => on(lsu, 2),
            // It has no vector unit.
            VectorSimple | VectorComplex | VectorPermute | VectorFloat | VectorFloatCompare | VectorMove => on(fpu, 3),
            CrLogic => on(sru, 2).unpipelined().serialising(),
            ToBranchUnit => on(sru, 2).unpipelined(),
            FromBranchUnit => on(sru, 3).busy(2).serialising(),
            Special => on(iu1, 2).serialising(),
            Branch => on(bpu, 1).slots(0),
        },
    }
};

/// The 750 with AltiVec, a longer completion queue, and a multiplier that takes doubles in one pass. The three parts of
/// its vector ALU take one instruction a cycle between them.
pub(super) const PPC_7400: Pipeline = {
    let ([vpu, valu], mut costs) = ([64, 128], PPC_750.costs);
    costs[Work::DoubleMultiply as usize] = costs[Work::Float as usize];
    costs[Work::VectorSimple as usize] = on(valu, 1);
    costs[Work::VectorFloatCompare as usize] = on(valu, 1);
    costs[Work::VectorComplex as usize] = on(valu, 3);
    costs[Work::VectorFloat as usize] = on(valu, 4);
    costs[Work::VectorPermute as usize] = on(vpu, 1);
    let units = &["IU2", "IU1", "SRU", "LSU", "FPU", "BPU", "VPU", "VALU"];
    Pipeline { units, window: 8, float_burst: 3, costs, ..PPC_750 }
};

pub(super) const PPC_7450: Pipeline = {
    let [iu1, iu2, lsu, fpu, bpu] = [0b111, 8, 16, 32, 64];
    let [vpu, viu1, viu2, vfpu] = [128, 256, 512, 1024];
    Pipeline {
        units: &["IU1a", "IU1b", "IU1c", "IU2", "LSU", "FPU", "BPU", "VPU", "VIU1", "VIU2", "VFPU"],
        cache: CacheShape { miss: 9, ..PPC_750.cache },
        fetch_width: 4,
        fetch_queue: 12,
        dispatch_width: 3,
        completion_width: 3,
        window: 16,
        renames: 16,
        reuse: 3,
        groups: false,
        is_scheduled: true,
        keeps_branches: true,
        issue: Issue::InOrder { stations: [1, 1, 1, 2, 2, 4, 1, 2, 2, 2, 2], queued: iu1 | iu2 | lsu },
        serial_start: 1,
        serial_result: 0,
        data_to_store: 2,
        multiplies_early: true,
        float_burst: 4,
        extra_slots: 0,
        to_branch: 1,
        taken: 1,
        taken_indirect: 2,
        mispredict: 6,
        history_bits: 11,
        predicts_returns: true,
        predicts_targets: false,
        store_to_load: 6,
        flush: 0,
        costs: costs! {
            Simple | Rotate | Insert | Compare => on(iu1, 1),
            SignedShift => on(iu1, 2).unpipelined(),
            Carry => on(iu1, 1).serialising(),
            Multiply8 | Multiply16 => on(iu2, 3),
            Multiply24 | Multiply | UnsignedMultiply | WideMultiply => on(iu2, 4).busy(2),
            Divide | WideDivide => on(iu2, 23).unpipelined(),
            Load | SignedLoad | Store => on(lsu, 3),
            FloatLoad => on(lsu, 4),
            FloatStore => on(lsu, 3).busy(3),
            Float | DoubleMultiply => on(fpu, 5),
            SingleDivide => on(fpu, 21).unpipelined(),
            DoubleDivide => on(fpu, 35).unpipelined(),
            FloatCompare => on(fpu, 4),
            VectorLoad | VectorStore => on(lsu, 3),
            VectorSimple | VectorMove => on(viu1, 1),
            VectorComplex => on(viu2, 4),
            VectorPermute => on(vpu, 2),
            VectorFloat => on(vfpu, 4),
            VectorFloatCompare => on(vfpu, 2),
            CrLogic => on(iu2, 1).serialising(),
            ToBranchUnit => on(iu2, 2).unpipelined().serialising(),
            FromBranchUnit => on(iu2, 3).busy(2).serialising(),
            Special => on(iu2, 2).serialising(),
            Branch => on(bpu, 1).slots(0),
        },
    }
};

pub(super) const PPC_970: Pipeline = {
    let [fxu0, fxu1, lsu, fpu, cru, bru] = [1, 2, 0b1100, 0b11_0000, 64, 128];
    let (fxu, [vperm, valu]) = (fxu0 | fxu1, [256, 512]);
    Pipeline {
        units: &["FXU0", "FXU1", "LSU0", "LSU1", "FPU0", "FPU1", "CRU", "BRU", "VPERM", "VALU"],
        cache: CacheShape { kib: 64, ways: 1, line_bits: 7, miss: 12 },
        fetch_width: 8,
        fetch_queue: 32,
        dispatch_width: 4,
        completion_width: 5,
        window: 20,
        renames: 48,
        reuse: 6,
        groups: true,
        is_scheduled: false,
        keeps_branches: false,
        // The outer slots feed the first unit of each pair, and the inner slots the second.
        issue: Issue::OutOfOrder { slot_units: &[0b01_0101, 0b10_1010, 0b10_1010, 0b01_0101], store_data: [fxu, fpu] },
        serial_start: 0,
        serial_result: 0,
        data_to_store: 2,
        multiplies_early: false,
        float_burst: 0,
        extra_slots: 1,
        to_branch: 1,
        taken: 2,
        taken_indirect: 2,
        mispredict: 12,
        history_bits: 14,
        predicts_returns: true,
        predicts_targets: true,
        store_to_load: 12,
        flush: 20,
        costs: costs! {
            Simple | Rotate | SignedShift | Carry | Compare => on(fxu, 2),
            Insert => on(fxu, 4).slots(2),
            Multiply8 | Multiply16 => on(fxu, 4).busy(3),
            Multiply24 | Multiply | UnsignedMultiply => on(fxu, 5).busy(4),
            Divide => on(fxu1, 36).busy(35).slots(2),
            WideMultiply => on(fxu, 7).busy(6),
            WideDivide => on(fxu1, 68).busy(67).slots(2),
            Load | Store | FloatStore => on(lsu, 4),
            SignedLoad => on(lsu, 5).slots(2),
            FloatLoad => on(lsu, 6),
            Float | DoubleMultiply => on(fpu, 6),
            SingleDivide | DoubleDivide => on(fpu, 33).busy(28),
            FloatCompare => on(fpu, 4),
            VectorLoad => on(lsu, 5),
            VectorStore => on(lsu, 4),
            VectorSimple | VectorMove => on(valu, 2),
            VectorComplex => on(valu, 5),
            VectorFloat | VectorFloatCompare => on(valu, 8),
            VectorPermute => on(vperm, 2),
            CrLogic => on(cru, 2),
            ToBranchUnit | FromBranchUnit => on(fxu0, 3),
            Special => on(cru, 6).slots(8),
            Branch => on(bru, 1).slots(0),
        },
    }
};

pub(super) const POWER8: Pipeline = {
    let [fxu, lsu, lu, vsu, cru, bru] = [0b11, 0b1100, 0b11_0000, 0b1100_0000, 256, 512];
    Pipeline {
        units: &["FXU0", "FXU1", "LSU0", "LSU1", "LU0", "LU1", "VSU0", "VSU1", "CRU", "BRU"],
        cache: CacheShape { kib: 32, ways: 8, line_bits: 7, miss: 12 },
        fetch_queue: 64,
        dispatch_width: 6,
        completion_width: 8,
        window: 28,
        renames: 92,
        is_scheduled: true,
        issue: Issue::OutOfOrder { slot_units: &[], store_data: [lu, vsu] },
        mispredict: 16,
        store_to_load: 5,
        flush: 0,
        costs: costs! {
            Simple => on(fxu | lsu | lu, 2),
            Rotate | SignedShift | Insert | Carry | Compare => on(fxu, 2),
            Multiply8 | Multiply16 | Multiply24 | Multiply | UnsignedMultiply | WideMultiply => on(fxu, 4),
            Divide => on(fxu, 37).unpipelined(),
            WideDivide => on(fxu, 68).unpipelined(),
            Load => on(lsu | lu, 3),
            SignedLoad => on(lsu | lu, 3).slots(2),
            FloatLoad => on(lu, 5),
            Store | FloatStore => on(lsu, 3),
            Float | DoubleMultiply => on(vsu, 6),
            SingleDivide => on(vsu, 27),
            DoubleDivide => on(vsu, 33),
            FloatCompare | VectorComplex => on(vsu, 7),
            VectorLoad => on(lu, 5),
            VectorStore => on(lsu, 3),
            VectorSimple | VectorPermute | VectorFloatCompare => on(vsu, 2),
            VectorFloat => on(vsu, 6),
            VectorMove => on(vsu, 5),
            CrLogic => on(cru, 2),
            ToBranchUnit => on(fxu, 5),
            FromBranchUnit => on(cru, 5),
            Special => on(cru, 5).slots(6),
            Branch => on(bru, 1).slots(0),
        },
        ..PPC_970
    }
};

/// Its slots are counted in halves, since an instruction that is `restricted` also takes half of a shared one.
///
/// The floating-point dividers are not real units. They stand for the rule that a divide holds up only other divides.
pub(super) const POWER9: Pipeline = {
    let [vsu, lsu, float_divider, divider, bru] = [0xf, 0xf0, 0xf00, 0x3000, 0x4000];
    let [plain, restricted, cracked, all] = [2, 3, 4, 12];
    Pipeline {
        units: &[
            "VSU0", "VSU1", "VSU2", "VSU3", "LSU0", "LSU1", "LSU2", "LSU3", "FDIV0", "FDIV1", "FDIV2", "FDIV3", "DIV0",
            "DIV1", "BRU",
        ],
        dispatch_width: all,
        completion_width: 16,
        window: 128,
        groups: false,
        issue: Issue::OutOfOrder { slot_units: &[], store_data: [0, 0] },
        extra_slots: plain,
        to_branch: 0,
        store_to_load: 6,
        costs: costs! {
            Simple | Carry | Compare | CrLogic => on(vsu, 2).slots(plain),
            Rotate | SignedShift | Insert => on(vsu, 2).slots(restricted),
            Multiply8 | Multiply16 | Multiply24 | Multiply | UnsignedMultiply | WideMultiply => {
                on(vsu, 5).busy(2).slots(restricted)
            },
            Divide => on(divider, 16).busy(8).slots(cracked),
            WideDivide => on(divider, 24).busy(8).slots(cracked),
            Load => on(lsu, 4).slots(plain),
            SignedLoad => on(lsu, 6).slots(cracked),
            FloatLoad => on(lsu, 4).slots(restricted),
            Store | FloatStore => on(lsu, 1).slots(restricted),
            Float | DoubleMultiply => on(vsu, 5).slots(restricted),
            SingleDivide => on(float_divider, 22).busy(8).slots(restricted),
            DoubleDivide => on(float_divider, 27).busy(8).slots(restricted),
            FloatCompare => on(vsu, 3).slots(restricted),
            // A vector takes a pair of slices, which is modelled as one slice for two cycles.
            VectorLoad => on(lsu, 5).busy(2).slots(plain),
            VectorStore => on(lsu, 1).busy(2).slots(cracked),
            VectorSimple => on(vsu, 2).busy(2).slots(plain),
            VectorPermute | VectorFloatCompare => on(vsu, 3).busy(2).slots(plain),
            VectorComplex | VectorFloat => on(vsu, 7).busy(2).slots(plain),
            VectorMove => on(vsu, 2).slots(plain),
            ToBranchUnit => on(vsu, 5).slots(plain),
            FromBranchUnit => on(bru, 6).slots(plain),
            Special => on(vsu, 6).slots(all),
            Branch => on(bru, 2).slots(0),
        },
        ..POWER8
    }
};

/// Only its latencies and its cost of a wrong guess are used, since x86 code is neither modelled nor scheduled.
pub(super) const X86: Pipeline = Pipeline {
    mispredict: 12,
    costs: costs! {
        Simple | Rotate | SignedShift | Insert | Carry | Compare => on(1, 1),
        CrLogic | ToBranchUnit | FromBranchUnit | Special | Branch => on(1, 1),
        Multiply8 | Multiply16 | Multiply24 | Multiply | UnsignedMultiply | WideMultiply | FloatCompare => on(1, 3),
        Load | SignedLoad | Store | FloatStore | Float | DoubleMultiply => on(1, 4),
        FloatLoad | VectorLoad => on(1, 5),
        VectorSimple | VectorPermute => on(1, 1),
        VectorStore | VectorComplex | VectorFloat | VectorFloatCompare | VectorMove => on(1, 4),
        SingleDivide | DoubleDivide => on(1, 14),
        Divide | WideDivide => on(1, 26),
    },
    ..PPC_970
};
