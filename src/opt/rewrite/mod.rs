//! Re-emits a function through the builder, with a pass's changes.
//!
//! Blocks go in the dominator tree's preorder. So a definition comes before its uses, and when a block starts all the
//! edges into it are known, except those that close cycles. A new block is made only then, and the edges wait until then
//! to be pointed at it. That lets the rewriter drop the blocks that folding has cut off and the parameters that always
//! get the same value, join a block to its only predecessor, and send edges past a block that has come out empty.

mod context;

use alloc::vec::Vec;
use core::mem::take;

use context::ValueMap;
pub(crate) use context::{Context, Image, Split, Transform};

use super::flow::Flow;
use crate::entity::{Id, IdVec, Span};
use crate::lir::{Block, Builder, Edge, Function, Op, Shape, Simplify, Type, Value};

/// Stands in `Walk::values` for a parameter that its edges do not agree on.
const DISPUTED: Value = Value(u32::MAX);

/// Holds the new function, and the working memory for the next.
pub(crate) struct Rewriter {
    out: Builder,
    map: ValueMap,
    walk: Walk,
}

#[derive(Default)]
struct Walk {
    blocks: IdVec<Block, BlockState>,
    /// For each new edge that is in an `Arrivals`.
    links: Vec<Link>,
    /// The newest block, and the edges that will lead to it unless it comes out empty.
    newest: Option<(Block, Arrivals)>,
    types: Vec<Type>,
    values: Vec<Value>,
}

#[derive(Clone, Copy, Default)]
struct BlockState {
    arrivals: Arrivals,
    /// The new block, if an edge that closes a cycle may yet lead to it.
    head: Option<Block>,
    /// Once it has been emitted, a new block that dominates whatever it leads to.
    tail: Option<Block>,
}

/// New edges that wait for their block, as a linked list.
#[derive(Clone, Copy, Default)]
struct Arrivals {
    first: u32,
    last: u32,
    count: u32,
}

#[derive(Clone, Copy)]
struct Link {
    from: Block,
    next: u32,
}

impl Default for Rewriter {
    fn default() -> Rewriter {
        let (map, walk) = Default::default();
        Rewriter { out: Builder::idle(), map, walk }
    }
}

impl Rewriter {
    /// The new function keeps tags, notes, coldness, likelihoods, and the ids of callees and regions.
    pub fn run(
        &mut self,
        source: &Function,
        flow: &Flow,
        simplify: Simplify,
        keeps_guards: bool,
        transform: &mut dyn Transform,
    ) -> &mut Function {
        let Rewriter { out, map, walk } = self;
        out.restart(source, simplify);
        map.reset(source, transform.split());
        walk.blocks.reset(source.blocks.len(), BlockState::default());

        let cx = &mut Context { source, flow, block: Function::ENTRY, out, map };
        transform.begin(cx);
        walk.start_entry(cx, transform);
        for &block in flow.dominators.preorder() {
            cx.block = block;
            transform.approach(cx, block);
            if block == Function::ENTRY || walk.start(cx, transform, block) {
                walk.emit_body(cx, transform, block, keeps_guards);
                walk.end(cx, transform, block);
            }
        }
        for (value, note) in &source.notes {
            out.function_mut().notes.extend(map.get(*value).first().map(|&new| (new, note.clone())));
        }
        out.function_mut()
    }
}

impl Walk {
    fn start_entry(&mut self, cx: &mut Context<'_>, transform: &mut dyn Transform) {
        let (source, new) = (cx.source, cx.out.function_mut());
        if let Some(split) = transform.split_in_signatures() {
            new.signature.split(|ty| split.of(ty));
            new.callees.ids().for_each(|callee| new.callees[callee].edit().signature.split(|ty| split.of(ty)));
        }
        self.types.clone_from(&new.signature.params);
        cx.out.set_tag(source.tag(Value(0)));
        let entry = cx.out.block_with_params(&self.types);
        cx.out.start(entry);
        if source.blocks[Function::ENTRY].cold {
            cx.out.mark_cold();
        }
        self.values.clear();
        self.values.extend(cx.out.function().params(entry));
        transform.arguments(cx, &self.values);
        transform.enter(cx, Function::ENTRY, &[]);
        for (value, inst) in source.insts.ids().zip(source.insts.iter()) {
            if matches!(inst.op, Op::Const | Op::Slot) && cx.flow.uses.is_live(value) {
                cx.out.set_tag(source.tag(value));
                transform.instruction(cx, value);
            }
        }
    }

    fn emit_body(&mut self, cx: &mut Context<'_>, transform: &mut dyn Transform, block: Block, keeps_guards: bool) {
        let (source, uses) = (cx.source, &cx.flow.uses);
        let body = source.blocks[block].body;
        for (value, node) in
            (body.start..).map(Value).zip(&source.insts.nodes()[body.start as usize..body.end as usize - 1])
        {
            let op = node.inst.op;
            // A call keeps all its parts, since their places say which they are.
            if (uses.is_live(value) && !op.is_floating()) || op == Op::CallPart {
                cx.out.set_tag(source.tags[node.tag]);
                if op == Op::Guard && !keeps_guards {
                    self.expand_guard(cx, value);
                } else {
                    transform.instruction(cx, value);
                }
            }
        }
    }

    /// Makes a guard a branch. The block after it is then the newest, so that it is bypassed if it only jumps.
    fn expand_guard(&mut self, cx: &mut Context<'_>, guard: Value) {
        let (guard, from) = (cx.translate(guard), cx.out.current_block());
        cx.out.expand_guard(&guard, |out, exit| _ = out.end(exit, []));
        let (next, new) = (cx.out.current_block(), cx.out.function_mut());
        let mut edges = new.blocks[from].edges.range();
        let Some(edge) = edges.find(|&edge| next != from && new.edges[edge].to == next) else { return };
        self.links.resize(new.edges.len(), Link { from, next: 0 });
        self.links[edge].from = from;
        let onward = Arrivals { first: edge as u32, last: edge as u32, count: 1 };
        if let Some((earlier, arrivals)) = self.newest.replace((next, onward)) {
            self.point(new, arrivals, earlier);
        }
    }

    /// Opens a new block for `block` and defines its parameters, unless it can no longer be reached.
    fn start(&mut self, cx: &mut Context<'_>, transform: &mut dyn Transform, block: Block) -> bool {
        let (source, arrivals) = (cx.source, self.blocks[block].arrivals);
        let Some(dominator) = cx.flow.dominators.idom(block).and_then(|idom| self.blocks[idom].tail) else {
            return false;
        };
        let mut late_preds = late_preds(cx, block);
        let has_preheader = transform.has_preheader(block);
        let is_header = !has_preheader && late_preds.clone().next().is_some();
        if arrivals.count == 0 && late_preds.all(|pred| cx.flow.dominators.dominates(block, pred)) {
            return false;
        }

        self.values.clear();
        if is_header {
            self.list_types(cx, transform, block);
            self.values.resize(self.types.len(), DISPUTED);
        } else {
            self.drop_agreed_args(cx.out.function_mut(), arrivals);
        }

        cx.out.set_tag(source.tag(Value(source.blocks[block].body.start)));
        let only_pred = (arrivals.count == 1 && !is_header).then(|| self.links[arrivals.first as usize].from);
        let cold = source.blocks[block].cold;
        let joins =
            only_pred.is_some_and(|pred| (!cold || cx.out.function().blocks[pred].cold) && cx.out.take_back_jump(pred));
        if !joins {
            let new = cx.out.block_with_params(&self.types);
            cx.out.start_below(new, dominator, only_pred);
            cx.out.function_mut().blocks[new].cold = cold;
            self.blocks[block].head = is_header.then_some(new);
            self.newest = Some((new, arrivals));
        }

        if !self.types.is_empty() {
            let params = cx.out.function().params(cx.out.current_block());
            self.values
                .iter_mut()
                .filter(|value| **value == DISPUTED)
                .zip(params)
                .for_each(|(value, param)| *value = param);
        }
        let extra = if self.values.is_empty() { &[] } else { cx.define_params(&self.values) };
        if has_preheader {
            self.start_after_preheader(cx, transform, block);
        } else {
            transform.enter(cx, block, extra);
        }
        true
    }

    /// Fills the block that the ways into a loop have come to, and goes on to a new one for the loop's `header`.
    fn start_after_preheader(&mut self, cx: &mut Context<'_>, transform: &mut dyn Transform, header: Block) {
        if let Some((preheader, arrivals)) = self.newest.take() {
            self.point(cx.out.function_mut(), arrivals, preheader);
        }
        transform.preheader(cx, header);
        self.values.clear();
        for param in cx.source.params(header).filter(|&param| cx.flow.uses.is_live(param)) {
            cx.map.append(param, &mut self.values);
        }
        transform.extra_args(cx, header, &mut self.values);
        self.list_types(cx, transform, header);
        let (preheader, new) = (cx.out.current_block(), cx.out.block_with_params(&self.types));
        cx.out.jump(new.with(&self.values));
        cx.out.start_below(new, preheader, None);
        cx.out.function_mut().blocks[new].cold = cx.source.blocks[header].cold;
        self.blocks[header].head = Some(new);
        self.values.clear();
        self.values.extend(cx.out.function().params(new));
        let extra = cx.define_params(&self.values);
        transform.enter(cx, header, extra);
    }

    fn list_types(&mut self, cx: &Context<'_>, transform: &dyn Transform, block: Block) {
        self.types.clear();
        for param in cx.source.params(block).filter(|&param| cx.flow.uses.is_live(param)) {
            let ty = cx.source.type_of(param);
            match cx.map.parts_of(ty) {
                Some(parts) => self.types.extend_from_slice(parts),
                None => self.types.push(ty),
            }
        }
        transform.extra_params(block, &mut self.types);
    }

    /// Lists in `values` the arguments that all the edges agree on, and takes them off the edges. The others are listed
    /// as `DISPUTED`, and their `types` too.
    #[inline]
    fn drop_agreed_args(&mut self, new: &mut Function, arrivals: Arrivals) {
        self.types.clear();
        let first = new.edges[arrivals.first as usize];
        if first.args.is_empty() {
            return;
        }
        new.args(first).iter().for_each(|&arg| self.values.push(arg));
        for edge in arrivals.edges(&self.links).skip(1) {
            for (agreed, &arg) in self.values.iter_mut().zip(new.args(new.edges[edge])) {
                if *agreed != arg {
                    *agreed = DISPUTED;
                }
            }
        }
        for edge in arrivals.edges(&self.links) {
            let args = &mut new.edges[edge].args;
            let all = args.range();
            args.end = args.start;
            for (index, _) in all.zip(&self.values).filter(|arg| *arg.1 == DISPUTED) {
                new.lists[args.end as usize] = new.lists[index];
                args.end += 1;
            }
        }
        new.args(new.edges[arrivals.first as usize]).iter().for_each(|&arg| self.types.push(new.type_of(arg)));
    }

    fn end(&mut self, cx: &mut Context<'_>, transform: &mut dyn Transform, block: Block) {
        let (source, value) = (cx.source, cx.source.terminator(block));
        cx.out.set_tag(source.tag(value));
        // Another copy of the block may have defined it.
        cx.map.forget(value);
        let terminator = transform.terminator(cx, value);
        let first = cx.out.function().edges.len();
        if terminator.op.shape() != Shape::Leave {
            source.edges(block).iter().for_each(|&edge| self.copy_edge(cx, transform, edge));
        }
        let result = cx.out.close(terminator, Span::new(first..cx.out.function().edges.len()));
        if cx.map.get(value).is_empty() {
            cx.define(value, result);
        }

        let from = cx.out.current_block();
        self.blocks[block].tail = Some(from);
        if let Some((newest, arrivals)) = take(&mut self.newest) {
            if newest == from && self.can_bypass(cx, block, arrivals) {
                return self.bypass(cx, block, arrivals);
            }
            self.point(cx.out.function_mut(), arrivals, newest);
        }
        let new = cx.out.function_mut();
        self.links.resize(new.edges.len(), Link { from, next: 0 });
        for edge in first..new.edges.len() {
            self.links[edge].from = from;
            let to = new.edges[edge].to;
            self.send(new, Arrivals { first: edge as u32, last: edge as u32, count: 1 }, to);
        }
    }

    /// Adds an edge that for now names the source's block.
    fn copy_edge(&mut self, cx: &mut Context<'_>, transform: &mut dyn Transform, edge: Edge) {
        self.values.clear();
        // The way into a loop that has a preheader ends there.
        if self.blocks[edge.to].head.is_some() || !transform.has_preheader(edge.to) {
            transform.extra_args(cx, edge.to, &mut self.values);
        }
        let new = cx.out.function_mut();
        let start = new.lists.len();
        if !edge.args.is_empty() {
            for (param, &arg) in cx.source.params(edge.to).zip(cx.source.args(edge)) {
                if cx.flow.uses.is_live(param) {
                    cx.map.append(arg, &mut new.lists);
                }
            }
        }
        self.values.iter().for_each(|&extra| new.lists.push(extra));
        new.edges.push(Edge { to: edge.to, args: Span::new(start..new.lists.len()) });
    }

    /// Whether the newest block, which stands for `block`, only jumps, and its edges can go straight on.
    fn can_bypass(&self, cx: &Context<'_>, block: Block, arrivals: Arrivals) -> bool {
        let (new, empty) = (cx.out.function(), cx.out.current_block());
        let (data, &[edge]) = (new.blocks[empty], new.edges(empty)) else { return false };
        let only_jumps = data.params.is_empty() && new.body(empty).next().is_some_and(|v| new.insts[v].op == Op::Jump);
        if !only_jumps || data.cold || self.blocks[block].head == Some(empty) || empty.index() + 1 != new.blocks.len() {
            return false;
        }
        // The way into a loop keeps a block of its own, for what is done once.
        let enters_loop = self.blocks[edge.to].head.is_none() && late_preds(cx, edge.to).next().is_some();
        // An overflow operation cannot pass its own result.
        let pred = new.terminator(self.links[arrivals.first as usize].from);
        !enters_loop && (edge.args.is_empty() || (arrivals.count == 1 && !new.args(edge).contains(&pred)))
    }

    fn bypass(&mut self, cx: &mut Context<'_>, block: Block, arrivals: Arrivals) {
        let edge = cx.out.function().edges(cx.out.current_block())[0];
        self.blocks[block].tail = Some(cx.out.take_back_block());
        let new = cx.out.function_mut();
        new.edges[arrivals.first as usize].args = edge.args;
        self.send(new, arrivals, edge.to);
    }

    /// Leads new edges to what stands for the source's block `to`, now or when it starts.
    fn send(&mut self, new: &mut Function, edges: Arrivals, to: Block) {
        let BlockState { arrivals, head, .. } = &mut self.blocks[to];
        if let Some(head) = *head {
            self.point(new, edges, head);
        } else if arrivals.count == 0 {
            *arrivals = edges;
        } else {
            self.links[arrivals.last as usize].next = edges.first;
            *arrivals = Arrivals { first: arrivals.first, last: edges.last, count: arrivals.count + edges.count };
        }
    }

    fn point(&self, new: &mut Function, arrivals: Arrivals, to: Block) {
        arrivals.edges(&self.links).for_each(|edge| new.edges[edge].to = to);
    }
}

impl Arrivals {
    fn edges(self, links: &[Link]) -> impl Iterator<Item = usize> {
        let mut next = self.first;
        (0..self.count).map(move |_| {
            let edge = next as usize;
            next = links[edge].next;
            edge
        })
    }
}

/// The predecessors of `block` that close a cycle. Only they can be emitted after it.
fn late_preds<'a>(cx: &Context<'a>, block: Block) -> impl Iterator<Item = Block> + Clone + use<'a> {
    let cfg = &cx.flow.cfg;
    let preds = cfg.preds(block).iter().rev().map(|&(pred, _)| pred);
    preds.take_while(move |&pred| cfg.rpo_index(pred) >= cfg.rpo_index(block))
}
