//! Prints functions as text that reads back to the same behaviour.
//!
//! The text has no block parameters, so each is passed through a slot. It also wants a definition above its uses, so
//! constants come first and blocks in reverse postorder. Unreachable blocks are left out.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::fmt::{self, Display, Formatter, Write};

use hashbrown::HashSet;

use super::call::abi_word;
use super::lexer::is_word_char;
use crate::entity::Id;
use crate::lir::cfg::Cfg;
use crate::lir::{
    Access, Block, Builtin, CType, Case, Convention, Datum, Edge, Flags, Function, GlobalUse, Initial, Inst,
    Likelihood, Module, Op, Region, Shape, StackLimit, Trap, Value,
};

/// One fragment, after an `.extern` for each function that it needs. With `{:#}`, a line `; tag N` comes before each
/// instruction whose tag is not that of the one before.
impl Display for Function {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write_program(out, core::slice::from_ref(self), &Module::default())
    }
}

impl Display for Module {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write_program(out, &self.functions, self)
    }
}

fn write_program(out: &mut Formatter<'_>, functions: &[Function], module: &Module) -> fmt::Result {
    let mut known: HashSet<&str> = functions.iter().map(Function::name).collect();
    for callee in module.externs.iter().chain(functions.iter().flat_map(|function| function.callees.iter())) {
        if let Some(name) = callee.name().filter(|name| Builtin::from_name(name).is_none() && known.insert(name)) {
            writeln!(
                out,
                ".extern {}{}",
                Word(name),
                callee.declared.as_ref().unwrap_or(&callee.signature).flattened()
            )?;
        }
    }
    for global in &module.globals {
        match &global.initial {
            Initial::Function(function) => writeln!(out, ".global {} = {}", Word(&global.name), Word(function))?,
            Initial::Data(bytes) => super::data::write(out, Word(&global.name), bytes)?,
        }
    }
    let links: BTreeMap<_, _> = module.links.iter().map(|link| ((link.from, link.exit, link.case), link.to)).collect();
    let mut patches = Vec::new();
    for (index, function) in functions.iter().enumerate() {
        let mut cfg = Cfg::default();
        cfg.compute(function);
        Printer { out, function, tag: 0 }.fragment(cfg.rpo())?;
        for exit in cfg.rpo().iter().flat_map(|&block| function.body(block)) {
            let Inst { op, imm, .. } = function.insts[exit];
            let (first, last) = match op {
                Op::Guard | Op::Exit => (None, None),
                Op::ExitTable => (Some(Case::Index(0)), Some(Case::Default)),
                _ => continue,
            };
            for (&(.., case), &to) in links.range((index, imm as u32, first)..=(index, imm as u32, last)) {
                patches.extend(functions.get(to).map(|to| (function.name(), exit, case, to.name())));
            }
        }
    }
    patches.iter().try_for_each(|(from, exit, case, to)| match case {
        None => writeln!(out, ".patch {}.{exit} -> {}", Word(from), Word(to)),
        Some(case) => writeln!(out, ".patch {}.{exit}[{case}] -> {}", Word(from), Word(to)),
    })
}

/// A client's name for something, with whatever a word cannot hold spelled as `$` and its code.
struct Word<'a>(&'a str);

impl Display for Word<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return out.write_char('$');
        }
        self.0
            .chars()
            .try_for_each(|c| if is_word_char(c) { out.write_char(c) } else { write!(out, "${:x}", c as u32) })
    }
}

struct Printer<'a, 'f> {
    out: &'a mut Formatter<'f>,
    function: &'a Function,
    tag: u64,
}

impl Printer<'_, '_> {
    fn fragment(&mut self, order: &[Block]) -> fmt::Result {
        let function = self.function;
        writeln!(self.out, ".begin {}{}", Word(&function.name), function.signature.flattened())?;
        function.insts.ids().try_for_each(|value| self.floating(value))?;
        if let Some(StackLimit { pin, offset }) = function.stack_limit() {
            let base = pin.map_or("arg 0".into(), |pin| alloc::format!("getpinp {pin}"));
            writeln!(self.out, "    limit.base = {base}\n    stacklimit limit.base {offset}")?;
        }
        for (position, &block) in order.iter().enumerate() {
            if block != Function::ENTRY {
                writeln!(self.out, "{block}:{}", if function.blocks[block].cold { " ; cold" } else { "" })?;
                for param in function.params(block) {
                    writeln!(self.out, "    {param} = ld{} {param}.slot 0", function.type_of(param))?;
                }
            }
            function.body(block).try_for_each(|value| self.instruction(value, block))?;
            self.edges(block, order.get(position + 1).copied())?;
        }
        writeln!(self.out, ".end")
    }

    fn floating(&mut self, value: Value) -> fmt::Result {
        let (out, Inst { op, ty, imm, .. }) = (&mut self.out, self.function.insts[value]);
        match (op, self.function.constant(value)) {
            (_, Some(Datum::I32(x))) => writeln!(out, "    {value} = immi {x}"),
            (_, Some(Datum::I64(x))) => writeln!(out, "    {value} = immq {x}"),
            (_, Some(Datum::F32(x))) if x.is_nan() => {
                writeln!(out, "    {value}.bits = immi {:#x}\n    {value} = iasf {value}.bits", x.to_bits())
            }
            (_, Some(Datum::F32(x))) => writeln!(out, "    {value} = immf {x:?}"),
            (_, Some(Datum::F64(x))) if !x.is_nan() => writeln!(out, "    {value} = immd {x:?}"),
            (_, Some(Datum::F64(x))) => {
                writeln!(out, "    {value}.low = immi {:#x}", imm as u32)?;
                writeln!(out, "    {value}.high = immi {:#x}", imm >> 32)?;
                writeln!(out, "    {value} = ii2d {value}.low {value}.high ; {x}")
            }
            (_, Some(Datum::F32x4(lanes))) if lanes.iter().any(|lane| lane.is_nan()) => {
                writeln!(out, "    {value}.slot = allocp 16")?;
                for (lane, offset) in lanes.into_iter().zip((0..).step_by(4)) {
                    writeln!(out, "    {value}.{offset} = immi {:#x} ; {lane:?}", lane.to_bits())?;
                    writeln!(out, "    sti {value}.{offset} {value}.slot {offset}")?;
                }
                writeln!(out, "    {value} = ldf4 {value}.slot 0")
            }
            (_, Some(Datum::F32x4([x, y, z, w]))) => writeln!(out, "    {value} = immf4 {x:?} {y:?} {z:?} {w:?}"),
            (_, Some(Datum::V128([a, b, c, d]))) => {
                writeln!(out, "    {value} = immv128 i32x4 {a:#x} {b:#x} {c:#x} {d:#x}")
            }
            (Op::Slot, _) => writeln!(out, "    {value} = allocp {imm}"),
            (Op::Param, _) if Block(imm as u32) == Function::ENTRY => {
                let first = self.function.blocks[Function::ENTRY].params.range().start;
                writeln!(out, "    {value} = arg {}", value.index() - first)
            }
            (Op::Param, _) => writeln!(out, "    {value}.slot = allocp {}", ty.bytes()),
            _ => Ok(()),
        }
    }

    /// Prints all but a plain jump, which `edges` does, and a recovery, which its access does.
    fn instruction(&mut self, value: Value, block: Block) -> fmt::Result {
        let (function, inst) = (self.function, &self.function.insts[value]);
        let mnemonic = inst.vector_form().map_or(inst.op.mnemonic(inst.ty), |(op, lanes)| op.mnemonic(lanes));
        let operands = function.operands(value);
        if matches!(inst.op, Op::Jump | Op::Recover) {
            return Ok(());
        }
        if self.out.alternate() && core::mem::replace(&mut self.tag, function.tag(value)) != self.tag {
            writeln!(self.out, "; tag {}", self.tag)?;
        }
        self.out.write_str("    ")?;
        if inst.result.is_some() || inst.op.is_exit() {
            write!(self.out, "{value} = ")?;
        }
        match (inst.op, operands, mnemonic) {
            (Op::Call | Op::TailCall, ..) => return self.call(inst, operands),
            (Op::Return, [], _) => self.out.write_str("ret")?,
            (Op::Return, [result, ..], _) => write!(self.out, "ret{}", function.type_of(*result))?,
            (Op::Exit, [], _) => write!(self.out, "x as {}", inst.imm)?,
            (Op::Exit, ..) => write!(self.out, "x as {} ; passes", inst.imm)?,
            (Op::Guard | Op::ExitTable, [first, values @ ..], _) => {
                match inst.cases() {
                    Some(count) => write!(self.out, "xtbl {first} {count}")?,
                    None => write!(self.out, "{} {first}", if inst.exits_if_set() { "xt" } else { "xf" })?,
                }
                write!(self.out, " as {}", inst.imm as u32)?;
                self.out.write_str(if values.is_empty() { "" } else { " ; passes" })?;
                self.values(values)?;
                return writeln!(self.out);
            }
            (Op::GetPin | Op::SetPin, _, Some(mnemonic)) => write!(self.out, "{mnemonic} {}", inst.imm)?,
            (Op::Patchable, _, Some(mnemonic)) => {
                let (number, first) = function.patchable_constants()[inst.imm as usize];
                write!(self.out, "{mnemonic} {number} {:#x}", first.bits())?;
            }
            (_, _, Some(mnemonic)) => self.out.write_str(mnemonic)?,
            // Only the compiler makes these, and only its log shows them.
            (op, _, None) => write!(self.out, "{op:?}")?,
        }
        self.values(operands)?;
        match inst.op.shape() {
            Shape::Load(_) | Shape::Store(_) if inst.flags.contains(Flags::RECOVERS) => {
                self.access(inst)?;
                self.out.write_str(" else")?;
                self.destinations(inst, block)?;
            }
            Shape::Load(_) | Shape::Store(_) => self.access(inst)?,
            Shape::Branch | Shape::Overflow => self.destinations(inst, block)?,
            _ if inst.op.is_ordered() => write!(self.out, " {}", inst.memory_order())?,
            shape if shape == Shape::Check || inst.op == Op::Trap => {
                if let Trap::Code(code) = inst.trap() {
                    write!(self.out, " {code}")?;
                }
            }
            _ => {}
        }
        writeln!(self.out)
    }

    fn call(&mut self, inst: &Inst, operands: &[Value]) -> fmt::Result {
        let callee = &self.function.callees[inst.callee()];
        let prefix = match callee.global_use() {
            Some((name, usage @ (GlobalUse::Get | GlobalUse::Put))) => {
                write!(self.out, "{} {}", if usage == GlobalUse::Get { "getg" } else { "putg" }, Word(name))?;
                self.values(operands)?;
                return writeln!(self.out);
            }
            Some((_, GlobalUse::Call)) => "g",
            None if callee.name.is_none() => "i",
            None => "",
        };
        match inst.op {
            Op::TailCall => write!(self.out, "{prefix}tailcall")?,
            _ => write!(self.out, "{prefix}call{}", inst.result.map_or("v", |ty| ty.name()))?,
        }
        if let Some(name) = &callee.name {
            write!(self.out, " {}", Word(name))?;
        }
        let (address, args) = operands.split_at(usize::from(callee.name.is_none()));
        self.values(address)?;
        let signature = &callee.signature;
        let is_plain = signature.has_plain_params() && signature.c_result() == signature.result().map(CType::Plain);
        if !is_plain && !prefix.is_empty() {
            write!(self.out, " {}", signature.flattened().with_convention(Convention::C))?;
        }
        write!(self.out, " {}", abi_word(signature.convention()))?;
        self.values(args)?;
        self.out.write_str(if callee.returns { "\n" } else { "\n    trap\n" })
    }

    fn values(&mut self, values: &[Value]) -> fmt::Result {
        values.iter().try_for_each(|value| write!(self.out, " {value}"))
    }

    fn access(&mut self, inst: &Inst) -> fmt::Result {
        let access = inst.access();
        write!(self.out, " {}", access.offset)?;
        if access.region != Region::ANY {
            write!(self.out, " @{}", Word(&self.function.regions[usize::from(access.region.0) - 1]))?;
        }
        let mut stated = Access::QUALIFIERS.iter().filter(|qualifier| access.flags.contains(qualifier.1));
        stated.try_for_each(|(word, _)| write!(self.out, " {word}"))
    }

    fn destinations(&mut self, inst: &Inst, block: Block) -> fmt::Result {
        for (index, edge) in split_edges(self.function, block).0.iter().enumerate() {
            match edge.args.is_empty() {
                true => write!(self.out, " {}", edge.to)?,
                false => write!(self.out, " {block}.{index}")?,
            }
        }
        self.out.write_str(match inst.likelihood() {
            Likelihood::Unknown => "",
            Likelihood::Likely => " likely",
            Likelihood::Unlikely => " unlikely",
        })
    }

    /// The way on from `block`, and then a stub for each named edge that has arguments to store.
    fn edges(&mut self, block: Block, next: Option<Block>) -> fmt::Result {
        let (named, onward) = split_edges(self.function, block);
        let mut stubs = named.iter().enumerate().filter(|(_, edge)| !edge.args.is_empty()).peekable();
        if let Some(edge) = onward {
            self.follow(edge, next.filter(|_| stubs.peek().is_none()))?;
        }
        stubs.try_for_each(|(index, &edge)| {
            writeln!(self.out, "{block}.{index}:")?;
            self.follow(edge, None)
        })
    }

    fn follow(&mut self, edge: Edge, next: Option<Block>) -> fmt::Result {
        for (param, arg) in self.function.params(edge.to).zip(self.function.args(edge)) {
            writeln!(self.out, "    st{} {arg} {param}.slot 0", self.function.type_of(param))?;
        }
        if next == Some(edge.to) { Ok(()) } else { writeln!(self.out, "    j {}", edge.to) }
    }
}

/// The edges that the terminator of `block` names, and the one that it falls through to.
fn split_edges(function: &Function, block: Block) -> (&[Edge], Option<Edge>) {
    let edges = function.edges(block);
    match edges.split_last() {
        Some((&last, named)) if function.insts[function.terminator(block)].op != Op::Switch => (named, Some(last)),
        _ => (edges, None),
    }
}
