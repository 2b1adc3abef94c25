//! `inline`: puts the bodies of a module's small functions in place of calls to them.
//!
//! It runs before every other pass, and what it makes stands for the client's function from then on.

use alloc::vec::Vec;
use core::cmp::Reverse;
use core::mem;

use hashbrown::{HashMap, HashSet};

use super::flow::Flow;
use crate::entity::{IdVec, Span, sort};
use crate::lir::{
    Access, Block, Builder, Callee, Convention, Datum, Edge, Flags, Function, Inst, Module, Op, Region, Shape,
    Simplify, Type, Value,
};

/// The largest body that is inlined.
const MAX_SIZE: usize = 64;
/// About what a call costs. A body may be this large for each time that its call runs in one run of the caller.
const CALL_COST: f32 = 10.0;
/// A body this small is no larger than the call, however rare that is.
const MIN_SIZE: f32 = 4.0;
/// What a constant argument is expected to fold away.
const CONSTANT_BONUS: f32 = 4.0;
/// A function may gain this many instructions, and half as many as it had.
const BUDGET: usize = 256;
/// How deep callees of callees go.
const MAX_DEPTH: usize = 4;
/// A body's slots join its caller's frame, which may recurse.
const MAX_SLOT_BYTES: u64 = 256;

/// Whether a module's exits may be linked once it is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linking {
    /// They may, so no function that has an exit is inlined.
    Open,
    /// [`Module::links`] has all the links there will be.
    Closed,
}

/// A function that may be inlined.
struct Body<'m> {
    function: &'m Function,
    flow: Flow,
    size: usize,
    /// `const` and regions hold for one run of the body. Its loops need them, so it keeps them, between barriers that
    /// hide them from all other code. A body with no loop drops them instead.
    is_fenced: bool,
}

impl<'m> Body<'m> {
    fn new(function: &'m Function, may_exit: bool) -> Option<Body<'m>> {
        // Its frame, its constants and what it puts back in pinned registers are its own.
        if function.attributes.is_some() || function.signature.convention == Convention::C && function.may_change_pins()
        {
            return None;
        }
        let mut flow = Flow::default();
        flow.compute(function);
        let live = flow.cfg.rpo().iter().flat_map(|&block| function.body(block));
        let (mut size, mut has_const, mut has_region, mut writes_anywhere) = (0, false, false, false);
        for inst in live.filter(|&value| flow.uses.is_live(value)).map(|value| &function.insts[value]) {
            match inst.op {
                op if op.is_exit() && !may_exit => return None,
                Op::Call | Op::TailCall => {
                    let callee = &function.callees[inst.callee()];
                    if callee.name() == Some(function.name()) {
                        return None;
                    }
                    writes_anywhere |= inst.op == Op::Call && callee.writes.contains(&Region::ANY);
                }
                // These mostly come to nothing.
                Op::Jump | Op::Return => continue,
                _ if function.stays_within_slot(inst) => continue,
                _ if inst.footprint().is_some() => {
                    let is_anywhere = inst.access().region == Region::ANY;
                    has_const |= inst.flags.contains(Flags::CONST);
                    has_region |= !is_anywhere;
                    writes_anywhere |= is_anywhere && matches!(inst.op.shape(), Shape::Store(_));
                }
                _ => {}
            }
            size += 1 + if inst.op == Op::Switch { function.edges.len() / 2 } else { 0 };
        }
        flow.add_loops(function);
        let is_fenced = flow.loops.all().len() > 0 && (has_const || has_region);
        // A region stands in for `const`, and is no defence against such a write.
        let loses_const = is_fenced && has_const && writes_anywhere;
        let slot_bytes: u64 = function.insts.iter().filter(|inst| inst.op == Op::Slot).map(|inst| inst.imm).sum();
        let body = Body { function, flow, size: size.max(1), is_fenced };
        (size <= MAX_SIZE && slot_bytes <= MAX_SLOT_BYTES && !loses_const).then_some(body)
    }

    /// What stands in the caller for one of its regions.
    fn region(&self, out: &mut Builder, region: Region) -> Region {
        match usize::from(region.0).checked_sub(1).filter(|_| self.is_fenced) {
            Some(index) => out.region(&self.function.regions[index]),
            None => Region::ANY,
        }
    }

    fn access(&self, out: &mut Builder, access: Access) -> Access {
        let is_const = self.is_fenced && access.flags.contains(Flags::CONST);
        let region = if is_const { out.region("const") } else { self.region(out, access.region) };
        Access { region, flags: access.flags - Flags::CONST, ..access }
    }

    /// Declares its callees after the caller's, and gives the first one's number.
    fn declare_callees(&self, out: &mut Builder) -> u32 {
        let first = out.function().callees.len() as u32;
        for callee in self.function.callees.iter() {
            let [reads, writes]: [Vec<_>; 2] =
                [&callee.reads, &callee.writes].map(|all| all.iter().map(|&region| self.region(out, region)).collect());
            out.declare(callee.clone().reading(&reads).writing(&writes));
        }
        first
    }

    fn fence(&self, out: &mut Builder) {
        if self.is_fenced {
            out.barrier();
        }
    }
}

/// Inlines among the functions of one module.
pub(crate) struct Inliner<'m> {
    bodies: HashMap<&'m str, Body<'m>>,
    /// Where the callees of each body start among those of the function at hand.
    first_callees: HashMap<&'m str, u32>,
    latest: Function,
    flow: Flow,
    out: Builder,
    chosen: IdVec<Value, bool>,
    outer: Copier,
    inner: Copier,
}

impl<'m> Inliner<'m> {
    pub fn new(module: &'m Module, linking: Linking) -> Inliner<'m> {
        let callees = module.functions.iter().flat_map(|function| function.callees.iter());
        let mut called: HashSet<_> = callees.filter_map(Callee::name).collect();
        let linked: HashSet<_> = module.links.iter().map(|link| link.from).collect();
        // A name means the last function that has it.
        let functions = module.functions.iter().enumerate().rev().filter(|entry| called.remove(entry.1.name()));
        let bodies = functions.filter(|entry| entry.1.insts.len() <= 16 * MAX_SIZE).filter_map(|(index, function)| {
            Some((function.name(), Body::new(function, linking == Linking::Closed && !linked.contains(&index))?))
        });
        let (first_callees, flow, chosen, outer, inner) = Default::default();
        let (latest, out) = (Function::empty(), Builder::idle());
        Inliner { bodies: bodies.collect(), first_callees, latest, flow, out, chosen, outer, inner }
    }

    /// `function` with calls inlined, or itself if none is worth it.
    pub fn run<'a>(&'a mut self, function: &'a Function) -> &'a Function {
        let (mut source, mut budget) = (Some(function), BUDGET + function.insts.len() / 2);
        let mut latest = mem::replace(&mut self.latest, Function::empty());
        self.first_callees.clear();
        for _ in 0..MAX_DEPTH {
            let caller = source.unwrap_or(&latest);
            if !self.choose(caller, &mut budget) {
                break;
            }
            self.expand(caller);
            mem::swap(&mut latest, self.out.function_mut());
            source = None;
            tracing::debug!(pass = "inline", function = latest.name(), instructions = latest.insts.len());
            tracing::trace!("after inline:\n{latest}");
        }
        self.latest = latest;
        source.unwrap_or(&self.latest)
    }

    /// Spends the budget on the calls that run most often for their size, and says whether it chose any.
    fn choose(&mut self, caller: &Function, budget: &mut usize) -> bool {
        let body = |inst: &Inst| {
            let callee = caller.callees.get(inst.callee()).filter(|callee| inst.op == Op::Call && callee.returns)?;
            let body = self.bodies.get(callee.name().filter(|&name| name != caller.name())?)?;
            (body.function.signature == callee.signature).then_some(body)
        };
        if !caller.insts.iter().any(|inst| body(inst).is_some()) {
            return false;
        }
        self.flow.compute(caller);
        self.flow.add_loops(caller);
        self.flow.add_frequencies(caller);
        let mut sites = Vec::new();
        for &block in self.flow.cfg.rpo() {
            let frequency = if caller.blocks[block].cold { 0.0 } else { self.flow.frequencies.of(block) };
            for (call, body) in caller.body(block).filter_map(|call| Some((call, body(&caller.insts[call])?))) {
                // What a constant saves is little beside a loop.
                let folds = |&&arg: &&Value| caller.insts[arg].op == Op::Const && !body.flow.has_loops();
                let (size, constants) = (body.size, caller.operands(call).iter().filter(folds).count());
                // Outside a loop, the caller itself may be what runs often.
                let runs = if frequency > 0.1 { frequency.max(1.0) } else { 0.0 };
                if size as f32 <= MIN_SIZE.max(runs * (CALL_COST + CONSTANT_BONUS * constants as f32)) {
                    sites.push((Reverse((frequency / size as f32).to_bits()), size, call));
                }
            }
        }
        sort(&mut sites);
        self.chosen.reset(caller.insts.len(), false);
        let before = *budget;
        for (_, size, call) in sites {
            if let Some(left) = budget.checked_sub(size) {
                (*budget, self.chosen[call]) = (left, true);
            }
        }
        *budget < before
    }

    fn expand(&mut self, caller: &Function) {
        let Inliner { bodies, first_callees, flow, out, chosen, outer, inner, .. } = self;
        out.restart(caller, Simplify::NONE);
        outer.begin(out, caller, flow);
        for &block in flow.cfg.rpo() {
            let cold = caller.blocks[block].cold;
            start(out, outer.blocks[block], cold);
            for value in caller.body(block).filter(|&value| flow.uses.is_live(value)) {
                let inst = outer.translate(out, caller, value);
                outer.values[value] = if chosen[value] {
                    let body = &bodies[caller.callees[inst.callee()].name().unwrap_or_default()];
                    let first = *first_callees.entry(body.function.name()).or_insert_with(|| body.declare_callees(out));
                    inner.splice(out, body, inst, first, cold)
                } else {
                    outer.add(out, caller, flow, block, inst)
                };
            }
        }
    }
}

fn start(out: &mut Builder, block: Block, cold: bool) {
    out.start_unrelated(block);
    out.function_mut().blocks[block].cold = cold;
}

/// Copies what is live in one function into another.
#[derive(Default)]
struct Copier {
    values: IdVec<Value, Value>,
    blocks: IdVec<Block, Block>,
    types: Vec<Type>,
}

impl Copier {
    /// Makes the blocks, their parameters, the constants and the slots.
    fn begin(&mut self, out: &mut Builder, source: &Function, flow: &Flow) {
        self.values.reset(source.insts.len(), Value(0));
        self.blocks.reset(source.blocks.len(), Function::ENTRY);
        out.set_tag(source.tag(Value(0)));
        for &block in flow.cfg.rpo() {
            let params = source.params(block).filter(|&param| block == Function::ENTRY || flow.uses.is_live(param));
            self.types.clear();
            self.types.extend(params.clone().map(|param| source.type_of(param)));
            self.blocks[block] = out.block_with_params(&self.types);
            params.zip(out.function().params(self.blocks[block])).for_each(|(old, new)| self.values[old] = new);
        }
        for value in source.insts.ids().filter(|&value| flow.uses.is_live(value)) {
            out.set_tag(source.tag(value));
            self.values[value] = match (source.constant(value), &source.insts[value]) {
                (Some(datum), _) => out.constant(datum),
                (None, Inst { op: Op::Slot, imm, .. }) => out.slot(*imm as u32),
                _ => continue,
            };
        }
    }

    fn translate(&self, out: &mut Builder, source: &Function, value: Value) -> Inst {
        let mut inst = source.insts[value];
        out.set_tag(source.tag(value));
        match inst.op.arity() {
            Some(arity) => inst.args[..arity].iter_mut().for_each(|operand| *operand = self.values[*operand]),
            None => {
                let operands = source.operands(value).iter().map(|&operand| self.values[operand]);
                let list = Span::append(&mut out.function_mut().lists, operands);
                (inst.args[0], inst.args[1]) = (Value(list.start), Value(list.end));
            }
        }
        inst
    }

    /// Adds a translated instruction of `block`, with its edges if it is the last.
    fn add(&self, out: &mut Builder, source: &Function, flow: &Flow, block: Block, inst: Inst) -> Value {
        if !inst.op.shape().ends_block() {
            return out.push(inst);
        }
        let Function { edges, lists, .. } = out.function_mut();
        let copies = source.edges(block).iter().map(|&edge| {
            let passed = source.params(edge.to).zip(source.args(edge)).filter(|pair| flow.uses.is_live(pair.0));
            Edge { to: self.blocks[edge.to], args: Span::append(lists, passed.map(|pair| self.values[*pair.1])) }
        });
        let edges = Span::append(edges, copies);
        out.close(inst, edges)
    }

    /// Emits `body` in place of the translated `call`, and gives what stands for its result.
    fn splice(&mut self, out: &mut Builder, body: &Body<'_>, call: Inst, first_callee: u32, cold: bool) -> Value {
        let Body { function, flow, .. } = body;
        out.function_mut().has_back_edges |= function.has_back_edges;
        body.fence(out);
        // The entry is the next block to be made.
        let entry = Edge { to: Block(out.function().blocks.len() as u32), args: call.list() };
        let edges = Span::append(&mut out.function_mut().edges, [entry]);
        let jump = out.close(Inst::new(Op::Jump, Type::I32, &[]), edges);
        self.begin(out, function, flow);
        let after = out.block_with_params(call.result.as_slice());
        for &block in flow.cfg.rpo() {
            start(out, self.blocks[block], cold || function.blocks[block].cold);
            for value in function.body(block).filter(|&value| flow.uses.is_live(value)) {
                let mut inst = self.translate(out, function, value);
                if matches!(inst.op, Op::Call | Op::TailCall) {
                    inst.imm += u64::from(first_callee);
                } else if inst.footprint().is_some() {
                    inst = inst.with_access(body.access(out, inst.access()));
                }
                // An exit that is not linked gives `calli` its number, and other calls zero.
                let of_exit =
                    |out: &mut Builder| call.result.map(|ty| out.constant(Datum::of_exit(ty, inst.imm as u32)));
                let result = match inst.op {
                    Op::Guard => {
                        out.expand_guard(&inst, |out, _| {
                            let result = of_exit(out);
                            out.jump(after.with(result.as_slice()));
                        });
                        continue;
                    }
                    Op::Return => out.function().operands_of(&inst).first().copied(),
                    Op::TailCall => Some(out.push(Inst::with_list(Op::Call, call.result, inst.list(), inst.imm))),
                    Op::Exit | Op::ExitTable => of_exit(out),
                    _ => {
                        self.values[value] = self.add(out, function, flow, block, inst);
                        continue;
                    }
                };
                out.jump(after.with(result.filter(|_| call.result.is_some()).as_slice()));
            }
        }
        out.set_tag(out.function().tag(jump));
        start(out, after, cold);
        body.fence(out);
        out.function().params(after).next().unwrap_or(jump)
    }
}
