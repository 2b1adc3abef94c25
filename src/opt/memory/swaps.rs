//! Moves each byte swap back to the load that it undoes, so that the two can be one instruction.
//!
//! The other passes see memory's own bytes, and so may leave a load in one block and its swap beyond a join. The join
//! then gets a parameter for the swapped value.

use alloc::vec::Vec;

use crate::entity::{IdVec, sort_by};
use crate::lir::{Block, Inst, Op, Type, Value};
use crate::opt::rewrite::{Context, Transform};
use crate::opt::stage::{Plan, Subject};

#[derive(Clone, Copy, Default)]
struct State {
    /// How many of its uses would as soon have it swapped.
    willing_uses: u32,
    is_seen: bool,
    /// It is a load that is to be swapped at once.
    is_raised: bool,
}

#[derive(Default)]
pub(in crate::opt) struct SwapRaiser {
    states: IdVec<Value, State>,
    /// The parameters that are to be passed swapped, each with its block and type, in order.
    params: Vec<(Block, Value, Type)>,
    /// What is swapped away from its definition.
    seeds: Vec<Value>,
    /// One seed, and the loads and parameters that it may come from.
    group: Vec<Value>,
}

impl Plan for SwapRaiser {
    fn plan(&mut self, subject: Subject<'_>) -> bool {
        let Subject { function, flow, target, .. } = subject;
        let has_swaps = [Type::I32, Type::I64].into_iter().any(|ty| function.forms.contains(Op::ByteSwap, ty));
        if !has_swaps || !target.traits().reverses {
            return false;
        }
        self.states.reset(function.insts.len(), State::default());
        self.params.clear();
        for (user, inst) in flow.cfg.rpo().iter().flat_map(|&block| flow.uses.live(function, block)) {
            if matches!(inst.op, Op::ByteSwap | Op::Store) {
                let operand = inst.args[0];
                self.states[operand].willing_uses += 1;
                let is_apart = match function.insts[operand].op {
                    Op::Load => operand.0 + 1 != user.0,
                    op => op == Op::Param,
                };
                self.seeds.extend((inst.op == Op::ByteSwap && is_apart).then_some(operand));
            }
        }
        let mut has_work = false;
        while let Some(seed) = self.seeds.pop() {
            if !self.states[seed].is_seen && self.gather(subject, seed) {
                has_work = true;
                for &value in &self.group {
                    match function.insts[value] {
                        Inst { op: Op::Param, ty, .. } => self.params.push((flow.home(value), value, ty)),
                        _ => self.states[value].is_raised = true,
                    }
                }
            }
        }
        sort_by(&mut self.params, |a, b| (a.0, a.1) < (b.0, b.1));
        has_work
    }
}

impl SwapRaiser {
    /// Makes the group of `seed`, and says whether all of it can be kept swapped with no swap left to do.
    fn gather(&mut self, Subject { function, flow, .. }: Subject<'_>, seed: Value) -> bool {
        let is_param = |value: Value| function.insts[value].op == Op::Param;
        self.group.clear();
        self.group.push(seed);
        self.states[seed].is_seen = is_param(seed);
        let (mut next, mut is_free, mut unwilling) = (0, true, 0_i64);
        while let Some(&value) = self.group.get(next) {
            next += 1;
            if !is_param(value) {
                continue;
            }
            let (block, own) = (flow.home(value), self.states[value].willing_uses);
            let (preds, position) = (flow.cfg.preds(block), (value.0 - function.blocks[block].params.start) as usize);
            unwilling += i64::from(flow.uses.count(value)) - i64::from(own);
            is_free &= !preds.is_empty();
            for &(pred, edge) in preds {
                let edges = function.edges(pred);
                // `extra_args` tells edges apart only by their ends.
                is_free &= edges.len() == 1 || edges.len() == 2 && edges[0].to != edges[1].to;
                let arg = function.args(edges[edge])[position];
                match function.insts[arg].op {
                    Op::Load => self.group.push(arg),
                    Op::Param => {
                        unwilling -= 1;
                        let is_new = !core::mem::replace(&mut self.states[arg].is_seen, true);
                        self.group.extend(is_new.then_some(arg));
                    }
                    // A load whose swap is needed anyway would have to be kept both ways.
                    Op::ByteSwap => {
                        is_free &=
                            function.insts[function.insts[arg].args[0]].op != Op::Load || flow.uses.count(arg) == 1
                    }
                    op => is_free &= op == Op::Const,
                }
            }
        }
        is_free && unwilling == 0
    }

    fn params_of(&self, block: Block) -> impl Iterator<Item = (Value, Type)> {
        let own = self.params[self.params.partition_point(|param| param.0 < block)..].iter();
        own.take_while(move |param| param.0 == block).map(|param| (param.1, param.2))
    }
}

impl Transform for SwapRaiser {
    fn extra_params(&self, block: Block, types: &mut Vec<Type>) {
        types.extend(self.params_of(block).map(|(_, ty)| ty));
    }

    fn extra_args(&mut self, cx: &mut Context<'_>, to: Block, args: &mut Vec<Value>) {
        let source = cx.source;
        for (param, _) in self.params_of(to) {
            let edge = source.edges(cx.block).iter().find(|edge| edge.to == to).expect("the edge is being copied");
            let arg = cx.value(source.args(*edge)[(param.0 - source.blocks[to].params.start) as usize]);
            args.push(cx.out.unary(Op::ByteSwap, arg));
        }
    }

    fn enter(&mut self, cx: &mut Context<'_>, block: Block, extra: &[Value]) {
        for ((param, _), &swapped) in self.params_of(block).zip(extra) {
            let plain = cx.out.unary(Op::ByteSwap, swapped);
            cx.define(param, plain);
        }
    }

    /// Later swaps of the load then share this one.
    fn instruction(&mut self, cx: &mut Context<'_>, value: Value) {
        cx.copy(value);
        if self.states[value].is_raised {
            let loaded = cx.value(value);
            cx.out.unary(Op::ByteSwap, loaded);
        }
    }
}
