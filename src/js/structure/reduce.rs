//! Makes a graph reducible. A cycle with several entries gets a dispatcher, a new block through which they are all reached.

use alloc::vec;
use alloc::vec::Vec;

use super::MAX_DEPTH;
use crate::entity::{Id, IdVec, Span};
use crate::lir::cfg::{Cfg, Dominators, Loops};
use crate::lir::{Block, BlockData, Edge, Function};

/// The blocks and edges of `function` with no instructions, and then the dispatchers. An edge keeps its index, and may
/// now lead to the dispatcher of its target. Gives nothing if cycles nest too deeply.
pub(super) fn reducible(function: &Function) -> Option<Function> {
    let mut graph = Function { blocks: function.blocks.clone(), edges: function.edges.clone(), ..Function::empty() };
    let (mut cfg, mut dominators, mut loops) = (Cfg::default(), Dominators::default(), Loops::default());
    cfg.compute(function);
    loops.compute(&cfg);
    if cfg.rpo().iter().any(|&block| loops.depth(block) as usize > MAX_DEPTH) {
        return None;
    } else if !loops.all().any(|of| loops.is_irreducible(of)) {
        return Some(graph);
    }
    dominators.compute(&cfg);
    let mut search = Search::default();
    search.marks.reset(function.blocks.len(), Mark::Outside);
    let mut regions = vec![(cfg.rpo().to_vec(), 0)];
    while let Some((region, depth)) = regions.pop() {
        if depth > MAX_DEPTH {
            return None;
        }
        for mut cycle in search.cycles(&graph, &region) {
            cycle.sort_unstable();
            let is_outside = |pred: Block| cycle.binary_search(&pred).is_err();
            let is_entry = |&block: &Block| cfg.preds(block).iter().any(|&(pred, _)| is_outside(pred));
            let entries = Vec::from_iter(cycle.iter().copied().filter(is_entry));
            if let [header] = entries[..] {
                cycle.retain(|&block| block != header);
            } else {
                let dispatcher = add_dispatcher(&mut graph, &entries);
                // A loop that an entry heads stays as it is.
                for &entry in &entries {
                    for &(pred, index) in cfg.preds(entry).iter().filter(|way| !dominators.dominates(entry, way.0)) {
                        graph.edges[function.blocks[pred].edges.start as usize + index].to = dispatcher;
                    }
                }
            }
            regions.push((cycle, depth + 1));
        }
    }
    Some(graph)
}

fn add_dispatcher(graph: &mut Function, entries: &[Block]) -> Block {
    let body = graph.blocks[entries[0]].body;
    let edges = Span::append(&mut graph.edges, entries.iter().map(|&to| Edge { to, args: Span::default() }));
    graph.blocks.push(BlockData { body, edges, ..BlockData::default() })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Outside,
    Unseen,
    /// At this place on the stack.
    Waiting(usize),
}

/// Gabow's search for strongly connected components.
#[derive(Default)]
struct Search {
    marks: IdVec<Block, Mark>,
    stack: Vec<Block>,
    /// Where on the stack each component that is still open starts.
    starts: Vec<usize>,
    path: Vec<(Block, usize)>,
}

impl Search {
    /// The components within `region` that have more than one block.
    fn cycles(&mut self, graph: &Function, region: &[Block]) -> Vec<Vec<Block>> {
        let mut cycles = Vec::new();
        region.iter().for_each(|&block| self.marks[block] = Mark::Unseen);
        for &root in region {
            self.reach(root);
            while let Some((block, edge)) = self.path.pop() {
                if let Some(next) = graph.edges(block).get(edge) {
                    self.path.push((block, edge + 1));
                    if next.to.index() < self.marks.len() {
                        self.reach(next.to);
                    }
                } else if let Some(start) = self.starts.pop_if(|start| self.marks[block] == Mark::Waiting(*start)) {
                    let component = self.stack.split_off(start);
                    component.iter().for_each(|&member| self.marks[member] = Mark::Outside);
                    cycles.extend((component.len() > 1).then_some(component));
                }
            }
        }
        cycles
    }

    fn reach(&mut self, block: Block) {
        match self.marks[block] {
            Mark::Outside => {}
            Mark::Waiting(place) => self.starts.truncate(self.starts.partition_point(|&start| start <= place)),
            Mark::Unseen => {
                self.marks[block] = Mark::Waiting(self.stack.len());
                self.starts.push(self.stack.len());
                self.stack.push(block);
                self.path.push((block, 0));
            }
        }
    }
}
