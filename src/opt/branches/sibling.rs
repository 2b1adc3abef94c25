//! `sibling-calls`: makes a tail call of a call whose result is returned at once.

use alloc::vec::Vec;

use hashbrown::HashMap;

use crate::entity::Span;
use crate::lir::{Block, Builder, Callee, Convention, Function, Inst, Module, Op, Type, Value};
use crate::opt::flow::Flow;
use crate::opt::stage::{Edit, Plan, Subject};

/// How many times a module is searched for functions whose callees have all been found to be closed.
const MAX_SWEEPS: usize = 4;

/// The functions of a module that have no exit and call only others like them, and so are on no cycle of calls. Nothing can
/// tell a tail call of one from a call: it cannot recurse without end, nor leave for the client past its caller.
pub(crate) struct ClosedFunctions<'m>(HashMap<&'m str, (&'m Function, bool)>);

impl<'m> ClosedFunctions<'m> {
    pub fn new(module: &'m Module) -> ClosedFunctions<'m> {
        // A name means the last function that has it.
        let mut all = ClosedFunctions(module.functions.iter().map(|it| (it.name(), (it, false))).collect());
        for function in (0..MAX_SWEEPS).flat_map(|_| &module.functions) {
            let named = all.0[function.name()].0;
            if named.exits.is_empty()
                && named.attributes.is_none()
                && named.callees.iter().all(|callee| all.contains(callee))
            {
                all.0.insert(named.name(), (named, true));
            }
        }
        all
    }

    fn contains(&self, callee: &Callee) -> bool {
        let found = callee.name().and_then(|name| self.0.get(name));
        found.is_some_and(|&(function, is_closed)| is_closed && function.signature == callee.signature)
    }
}

#[derive(Default)]
pub(in crate::opt) struct SiblingCaller {
    /// Which of the function's callees are closed. Empty outside a module.
    closed: Vec<bool>,
    calls: Vec<(Block, Value)>,
}

impl SiblingCaller {
    pub fn prepare(&mut self, subject: Option<(&Function, &ClosedFunctions<'_>)>) {
        self.closed.clear();
        if let Some((function, closed)) = subject {
            self.closed.extend(function.callees.iter().map(|callee| closed.contains(callee)));
        }
    }

    fn suits(&self, Subject { function, target, .. }: Subject<'_>, call: &Inst) -> bool {
        let (callee, own) = (&function.callees[call.callee()], &function.signature);
        // A pair of registers may have to skip one.
        let words = |ty: &Type| if ty.bytes() > target.word_bytes() { 3 } else { 1 };
        self.closed.get(call.callee().0 as usize) == Some(&true)
            && callee.returns
            && (callee.signature.convention, own.convention) == (Convention::C, Convention::C)
            && callee.signature.has_results_of(own)
            && !callee.signature.params.iter().chain(&own.results).any(|ty| ty.is_vector())
            && callee.signature.params.iter().map(words).sum::<usize>() <= Convention::C.integer_registers(target)
    }
}

impl Plan for SiblingCaller {
    fn plan(&mut self, subject: Subject<'_>) -> bool {
        let Subject { function, flow, .. } = subject;
        self.calls.clear();
        // The callee might be given the address of a slot, or read a pinned register that leaving puts back.
        if function.slots.len() > 0 || function.attributes.is_some() || !self.closed.contains(&true) {
            return false;
        }
        // A tail call comes after the epilogue has put the pinned registers back.
        if subject.target.pins() > 0 && function.may_change_pins() {
            return false;
        }
        for &block in flow.cfg.rpo() {
            if let Some((call, inst)) = flow.uses.live(function, block).nth_back(1)
                && inst.op == Op::Call
                && self.suits(subject, inst)
                && returns_at_once(subject, block, call)
            {
                self.calls.push((block, call));
            }
        }
        !self.calls.is_empty()
    }
}

/// Whether the end of `block` returns `result` or nothing, itself or by a jump.
fn returns_at_once(Subject { function, flow, .. }: Subject<'_>, block: Block, result: Value) -> bool {
    let (mut end, mut results) = (function.terminator(block), None);
    if let (Op::Jump, &[edge]) = (function.insts[end].op, function.edges(block)) {
        end = flow.uses.live(function, edge.to).next().map_or(end, |first| first.0);
        results = Some(function.params(edge.to).zip(function.args(edge)));
    }
    let is_result =
        |&value: &Value| value == result || results.clone().is_some_and(|mut it| it.any(|it| it == (value, &result)));
    function.insts[end].op == Op::Return && function.operands(end).iter().all(is_result)
}

impl Edit for SiblingCaller {
    fn edit(&mut self, out: &mut Builder, _: &Flow) {
        let function = out.function_mut();
        for &(block, call) in &self.calls {
            let (end, node) = (function.terminator(block), *function.insts.node(call));
            function.insts[end] = Inst::with_list(Op::TailCall, None, node.inst.list(), node.inst.imm);
            function.insts.node_mut(end).tag = node.tag;
            function.blocks[block].edges = Span::default();
            // A constant belongs to no block, which takes the call out of this one.
            function.insts[call] = Inst::new(Op::Const, node.inst.ty, &[]);
        }
    }
}
