//! Reads a script, which is a program with a call of the builder on each line.
//!
//! A script has the statements that the generator writes in LIR text, and those for what only the builder can express.
//! `docs/fuzzing.md` lists them. Spaces part all of its words.

use alloc::boxed::Box;
use alloc::format;
use alloc::vec::Vec;
use core::error::Error;
use core::iter::Peekable;
use core::str::SplitAsciiWhitespace;
use std::sync::LazyLock;

use hashbrown::{HashMap, HashSet};

use super::config::Mode;
use crate::lir::{
    Access, Block, Builder, Builtin, CType, Callee, CalleeId, Case, Convention, Datum, Lanes, Likelihood, Link, Module,
    Op, Shape, Signature, Type, Value, Variable, VectorOp,
};
use crate::{OptLevel, Target};

/// A script's first line.
pub(super) const HEADING: &str = ".script";

type Read<T> = Result<T, Box<dyn Error>>;
type Words<'a> = Peekable<SplitAsciiWhitespace<'a>>;
type Lines<'l, 'a> = &'l mut dyn Iterator<Item = (u64, &'a str)>;

/// Each mnemonic's operation, and its type unless that is a pointer's.
static FORMS: LazyLock<HashMap<alloc::string::String, (Op, Option<Type>)>> = LazyLock::new(|| {
    let mut forms = HashMap::new();
    for &op in Op::ALL {
        for &(ty, mnemonic) in op.forms() {
            forms.insert(mnemonic.into(), (op, Some(ty)));
            forms.extend(mnemonic.strip_suffix('q').map(|stem| (format!("{stem}p"), (op, None))));
        }
    }
    forms
});

/// Whether `source` is one of the fuzzer's scripts, rather than LIR text.
pub fn is_script(source: &str) -> bool {
    lines(source).next().is_some_and(|(_, line)| line == HEADING)
}

fn lines(source: &str) -> impl Iterator<Item = (u64, &str)> {
    (1..).zip(source.lines().map(str::trim_ascii)).filter(|(_, line)| !line.is_empty() && !line.starts_with(';'))
}

pub(super) fn build(source: &str, target: Target, mode: Mode) -> Read<Module> {
    let patched = lines(source).filter_map(|(_, line)| line.strip_prefix(".patch ")?.split(['.', '[', ' ']).nth(1));
    let mut reader = Reader {
        target,
        words: "".split_ascii_whitespace().peekable(),
        line: 0,
        patched: patched.collect(),
        module: Module::default(),
        signatures: HashMap::new(),
        exits: HashMap::new(),
        own: Signature::default(),
        names: HashMap::new(),
    };
    let lines = &mut lines(source).skip(1);
    reader.directives(lines, mode).map_err(|error| format!("line {}: {error}", reader.line))?;
    Ok(reader.module)
}

#[derive(Clone, Copy)]
enum Named {
    Value(Value),
    /// A `divi`, with its operands for `modi`.
    Quotient(Value, [Value; 2]),
    /// A result, and its carry out.
    Carrying(Value, Value),
    Variable(Variable),
    /// With how many parameters it has.
    Block(Block, usize),
}

struct Reader<'a> {
    target: Target,
    /// The rest of the line at hand.
    words: Words<'a>,
    line: u64,
    /// The guards that a `.patch` names.
    patched: HashSet<&'a str>,
    module: Module,
    signatures: HashMap<&'a str, Signature>,
    /// Each named guard's fragment and number.
    exits: HashMap<&'a str, (usize, u32)>,
    // The fragment at hand.
    own: Signature,
    names: HashMap<&'a str, Named>,
}

impl<'a> Reader<'a> {
    fn advance(&mut self, lines: Lines<'_, 'a>) -> Read<Option<&'a str>> {
        if let Some(word) = self.words.next() {
            return Err(format!("unexpected `{word}`").into());
        }
        let Some((line, text)) = lines.next() else { return Ok(None) };
        (self.line, self.words) = (line, text.split_ascii_whitespace().peekable());
        Ok(self.words.next())
    }

    fn directives(&mut self, lines: Lines<'_, 'a>, mode: Mode) -> Read<()> {
        let mut builder = match mode {
            Mode::Plain => Builder::plain("", Signature::default(), self.target),
            Mode::Folding | Mode::Quick => Builder::new("", Signature::default(), self.target),
        };
        if mode == Mode::Quick {
            builder.set_level(OptLevel::O0);
        }
        while let Some(directive) = self.advance(lines)? {
            match directive {
                ".extern" => {
                    let (name, signature) = self.declaration()?;
                    self.module.externs.push(Callee::named(name, signature));
                }
                ".begin" => {
                    let name;
                    (name, self.own) = self.declaration()?;
                    self.names.clear();
                    builder.reset(name, self.own.clone(), self.target);
                    self.statements(&mut builder, lines, ".end")?;
                    if builder.is_open() {
                        builder.exit(0, &[]);
                    }
                    self.module.functions.push(builder.verify()?.clone());
                }
                ".patch" => self.patch()?,
                _ => return Err(format!("unknown directive `{directive}`").into()),
            }
        }
        Ok(())
    }

    /// `NAME SIGNATURE [trace]`
    fn declaration(&mut self) -> Read<(&'a str, Signature)> {
        let (name, signature) = (self.word()?, self.signature()?);
        let signature = signature.with_convention(if self.eat("trace") { Convention::Trace } else { Convention::C });
        self.signatures.insert(name, signature.clone());
        Ok((name, signature))
    }

    /// `( TYPE... ) [TYPE]`
    fn signature(&mut self) -> Read<Signature> {
        let (mut params, target) = (Vec::new(), self.target);
        self.expect("(")?;
        while !self.eat(")") {
            params.push(CType::named(self.word()?, target)?);
        }
        let result = self.words.peek().and_then(|word| CType::named(word, target).ok());
        let signature = Signature::of_c(&params, result.inspect(|_| _ = self.words.next()));
        let further = core::iter::from_fn(|| self.words.peek()?.parse().ok().inspect(|_| _ = self.words.next()));
        Ok(signature.with_further_results(&Vec::from_iter(further), target))
    }

    /// `FRAGMENT.GUARD[CASE] -> FRAGMENT`
    fn patch(&mut self) -> Read<()> {
        let mut path = self.word()?.split(['.', '[', ']']).skip(1);
        let &(from, exit) = path.next().and_then(|guard| self.exits.get(guard)).ok_or("there is no such guard")?;
        let case = |case: &str| if case == "default" { Ok(Case::Default) } else { case.parse().map(Case::Index) };
        let (case, (), name) = (path.next().map(case).transpose()?, self.expect("->")?, self.word()?);
        let to = self.module.functions.iter().position(|function| function.name() == name);
        self.module.links.push(Link::new(from, exit, case, to.ok_or("there is no such fragment")?));
        Ok(())
    }

    /// Builds the lines up to `last`. Those of a guard keep its tag, or they could not become one instruction with it.
    fn statements(&mut self, b: &mut Builder, lines: Lines<'_, 'a>, last: &str) -> Read<()> {
        loop {
            let first = self.advance(lines)?.ok_or_else(|| format!("`{last}` is missing"))?;
            if first == last {
                return Ok(());
            }
            if last == ".end" {
                b.set_tag(self.line);
            }
            let (name, opcode) = match first.strip_suffix(':') {
                Some(label) => (label, "label"),
                None if self.eat("=") => (first, self.word()?),
                None => ("", first),
            };
            if opcode == "label" {
                let (block, _) = self.block(b, name)?;
                b.start(block);
                continue;
            }
            if !b.is_open() {
                let unreachable = b.block();
                b.start(unreachable);
            }
            if opcode == "guard" {
                let (condition, mut cold) = (self.value()?, Ok(()));
                b.guard(condition, |b| cold = self.statements(b, lines, "rejoin"));
                cold?;
            } else if let Some(named) = self.statement(b, name, opcode)? {
                self.names.insert(name, named);
            }
        }
    }

    /// Gives what `name` then stands for.
    fn statement(&mut self, b: &mut Builder, name: &'a str, opcode: &str) -> Read<Option<Named>> {
        Ok(Some(match opcode {
            "var" => {
                let value = self.value()?;
                let variable = b.variable(b.type_of(value).ok_or("the operand has no type")?);
                b.set(variable, value);
                Named::Variable(variable)
            }
            "block" => {
                let types = self.words.by_ref().map(str::parse).collect::<Result<Vec<Type>, _>>()?;
                Named::Block(b.block_with_params(&types), types.len())
            }
            _ if opcode.contains('.') => {
                let (op, lanes) = VectorOp::named(opcode).ok_or_else(|| format!("unknown opcode `{opcode}`"))?;
                let operands = op.operands(lanes).map(|_| self.value()).collect::<Read<Vec<_>>>()?;
                Named::Value(b.vector(op, lanes, &operands))
            }
            _ if opcode.starts_with("div") && self.form(opcode)? == (Op::Div, Type::I32) => {
                let [x, y] = self.values()?;
                Named::Quotient(b.binary(Op::Div, x, y), [x, y])
            }
            _ if opcode.starts_with("addc") || opcode.starts_with("subb") => {
                let (result, carry) = b.carrying(self.form(opcode)?.0, self.value()?, self.value()?, self.value()?);
                Named::Carrying(result, carry)
            }
            "cout" => match self.named()? {
                Named::Carrying(_, carry) => Named::Value(carry),
                _ => return Err("the operand has no carry".into()),
            },
            _ if self.effect(b, name, opcode)? => return Ok(None),
            _ => return Ok(self.expression(b, name, opcode)?.map(Named::Value)),
        }))
    }

    /// Builds a statement that has no result and no row of its own in the opcode table, and says whether it is one.
    fn effect(&mut self, b: &mut Builder, name: &'a str, opcode: &str) -> Read<bool> {
        match opcode {
            "set" => b.set(self.variable()?, self.value()?),
            "ret" => b.ret_all(&self.list()?),
            "stacklimit" => b.check_stack(self.value()?, self.word()?.parse()?),
            "putg" => b.put_global(self.word()?, self.value()?),
            "xt" | "xf" => {
                let (condition, (number, values)) = (self.value()?, self.exit(b, name)?);
                (if opcode == "xt" { Builder::exit_if } else { Builder::exit_unless })(b, condition, number, &values);
            }
            "jf" => {
                let (condition, (to, args), next) = (self.value()?, self.destination(b)?, b.block());
                let opposite = match self.likelihood() {
                    Likelihood::Likely => Likelihood::Unlikely,
                    Likelihood::Unlikely => Likelihood::Likely,
                    other => other,
                };
                b.branch(condition, next, to.with(&args), opposite);
                b.start(next);
            }
            "branch" => {
                let (condition, yes, no) = (self.value()?, self.destination(b)?, self.destination(b)?);
                b.branch(condition, yes.0.with(&yes.1), no.0.with(&no.1), self.likelihood());
            }
            "std2f" => {
                let single = b.unary(Op::ToF32, self.value()?);
                let (base, access) = self.address(b)?;
                b.store(Op::Store, single, base, access);
            }
            "regfence" => {}
            _ if opcode.starts_with("live") => drop(self.value()?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn expression(&mut self, b: &mut Builder, name: &'a str, opcode: &str) -> Read<Option<Value>> {
        let is_narrow = self.target.word_bytes() == 4;
        Ok(Some(match opcode {
            "get" => b.get(self.variable()?),
            "arg" => b.arg(self.word()?.parse()?),
            "parami" | "paramq" | "paramp" => (b.arg(self.word()?.parse()?), self.expect("0")?).0,
            "param" => {
                let label = self.word()?;
                let (block, _) = self.block(b, label)?;
                b.param(block, self.word()?.parse()?)
            }
            "result" => b.result(self.word()?.parse()?),
            "getg" => b.get_global(self.word()?),
            "i2p" | "p2i" if is_narrow => self.value()?,
            "i2p" => b.unary(Op::ToI64, self.value()?),
            "p2i" => b.unary(Op::ToI32, self.value()?),
            "ui2p" => b.pointer_sized(self.value()?),
            "modi" => match self.named()? {
                Named::Quotient(_, [x, y]) => b.binary(Op::Rem, x, y),
                _ => return Err("the operand must name a `divi`".into()),
            },
            "ldf2d" => {
                let (base, access) = self.address(b)?;
                let single = b.load(Op::Load, Type::F32, base, access);
                b.unary(Op::ToF64, single)
            }
            _ if opcode.contains("call") => return self.call(b, opcode),
            _ if opcode.contains("xov") => {
                let ((op, _), [x, y]) = (self.form(&opcode.replace("xov", "jov"))?, self.values()?);
                let (number, values) = self.exit(b, name)?;
                b.guard_overflow(op, x, y, |b| b.exit(number, &values))
            }
            _ => return self.operation(b, name, self.form(opcode)?),
        }))
    }

    fn form(&self, opcode: &str) -> Read<(Op, Type)> {
        let &(op, ty) = FORMS.get(opcode).ok_or_else(|| format!("unknown opcode `{opcode}`"))?;
        Ok((op, ty.unwrap_or(Type::pointer(self.target))))
    }

    fn operation(&mut self, b: &mut Builder, name: &'a str, (op, ty): (Op, Type)) -> Read<Option<Value>> {
        Ok(Some(match (op, op.shape()) {
            (Op::Const, _) => b.constant(self.literal(ty)?),
            (Op::Slot, _) => b.slot(self.word()?.parse()?),
            (Op::GetRounding, _) => b.rounding(),
            (_, Shape::Unary | Shape::Convert(_) | Shape::DynamicUnary | Shape::DynamicConvert(_)) => {
                b.unary(op, self.value()?)
            }
            (_, Shape::Binary | Shape::Shift | Shape::Compare | Shape::Join(_) | Shape::DynamicBinary) => {
                b.binary(op, self.value()?, self.value()?)
            }
            (Op::AtomicLoad, _) => b.atomic_load(ty, self.value()?, self.word()?.parse()?),
            (Op::AtomicCompareExchange, _) => {
                b.compare_exchange(self.value()?, self.value()?, self.value()?, self.word()?.parse()?)
            }
            (_, Shape::Atomic(_)) => b.atomic_update(op, self.value()?, self.value()?, self.word()?.parse()?),
            (_, Shape::Ternary) => b.mul_add(self.value()?, self.value()?, self.value()?),
            (_, Shape::Select) => b.select(self.value()?, self.value()?, self.value()?),
            (_, Shape::Overflow) => {
                let ([x, y], (to, args)) = (self.values()?, self.destination(b)?);
                b.jump_on_overflow(op, x, y, to.with(&args), self.likelihood())
            }
            (Op::GetPin, _) => b.pin(self.word()?.parse()?),
            (Op::Patchable, _) => b.patchable(self.word()?.parse()?, self.literal(ty)?),
            (_, Shape::Load(_)) => match (self.address(b)?, self.fault_label(b)?) {
                ((base, access), Some((to, args))) => b.load_or(op, ty, base, access, to.with(&args)),
                ((base, access), None) => b.load(op, ty, base, access),
            },
            _ => return self.action(b, name, op).map(|()| None),
        }))
    }

    fn action(&mut self, b: &mut Builder, name: &'a str, op: Op) -> Read<()> {
        match op {
            Op::Barrier => b.barrier(),
            Op::SetRounding => b.set_rounding(self.value()?),
            Op::Fence => b.fence(self.word()?.parse()?),
            Op::AtomicStore => b.atomic_store(self.value()?, self.value()?, self.word()?.parse()?),
            Op::SetPin => b.set_pin(self.word()?.parse()?, self.value()?),
            Op::Trap if self.words.peek().is_none() => b.trap(),
            Op::Trap => b.trap_with(self.word()?.parse()?),
            Op::TrapIf => b.trap_if(self.value()?, self.word()?.parse()?),
            Op::TrapUnless => b.trap_unless(self.value()?, self.word()?.parse()?),
            Op::Return => b.ret(self.value()?),
            Op::Exit => self.exit(b, name).map(|(number, values)| b.exit(number, &values))?,
            Op::ExitTable => {
                let (index, count, (number, values)) = (self.value()?, self.word()?.parse()?, self.exit(b, name)?);
                b.exit_table(number, index, count, &values);
            }
            Op::Jump => self.destination(b).map(|(to, args)| b.jump(to.with(&args)))?,
            Op::Branch => {
                let (condition, (to, args)) = (self.value()?, self.destination(b)?);
                b.jump_if(condition, to.with(&args), self.likelihood());
            }
            Op::Switch => {
                let (index, (default, _), mut cases) = (self.value()?, self.destination(b)?, Vec::new());
                while self.words.peek().is_some() {
                    cases.push(self.destination(b)?.0);
                }
                b.switch(index, default, &cases);
            }
            _ => {
                let (value, (base, access)) = (self.value()?, self.address(b)?);
                match self.fault_label(b)? {
                    Some((to, args)) => b.store_or(op, value, base, access, to.with(&args)),
                    None => b.store(op, value, base, access),
                }
            }
        }
        Ok(())
    }

    fn literal(&mut self, ty: Type) -> Read<Datum> {
        Ok(match ty {
            Type::I32 => Datum::I32(self.word()?.parse()?),
            Type::I64 => Datum::I64(self.word()?.parse()?),
            Type::F32 => Datum::F32(self.word()?.parse()?),
            Type::F64 => Datum::F64(self.word()?.parse()?),
            Type::F32x4 => {
                let mut lane = || Read::Ok(self.word()?.parse()?);
                Datum::F32x4([lane()?, lane()?, lane()?, lane()?])
            }
            Type::V128 => {
                self.expect("i64x2")?;
                let halves: [i64; 2] = [self.word()?.parse()?, self.word()?.parse()?];
                Lanes::I64.build(|half| halves[half] as u64).into()
            }
        })
    }

    /// `BASE OFFSET [@REGION] [QUALIFIER...]`
    fn address(&mut self, b: &mut Builder) -> Read<(Value, Access)> {
        let (base, mut access) = (self.value()?, Access::at(self.word()?.parse()?));
        while let Some(word) = self.words.next_if(|&word| word != "else") {
            access = match word.strip_prefix('@') {
                Some(region) => access.within(b.region(region)),
                None => access.qualified(word).ok_or_else(|| format!("unknown qualifier `{word}`"))?,
            };
        }
        Ok((base, access))
    }

    fn fault_label(&mut self, b: &mut Builder) -> Read<Option<(Block, Vec<Value>)>> {
        self.eat("else").then(|| self.destination(b)).transpose()
    }

    /// `as NUMBER [with VALUE...]`. As in text, a linked exit that states no values passes the fragment's arguments.
    fn exit(&mut self, b: &mut Builder, name: &'a str) -> Read<(u32, Vec<Value>)> {
        let ((), number) = (self.expect("as")?, self.word()?.parse()?);
        self.exits.insert(name, (self.module.functions.len(), number));
        if self.eat("with") || !self.patched.contains(name) {
            return Ok((number, self.list()?));
        }
        Ok((number, (0..self.own.params().len()).map(|index| b.arg(index)).collect()))
    }

    /// `CALLEE [SIGNATURE] ABI VALUE... [reads @REGION...] [writes @REGION...]`
    fn call(&mut self, b: &mut Builder, opcode: &str) -> Read<Option<Value>> {
        let address = opcode.starts_with('i').then(|| self.value()).transpose()?;
        let name = if address.is_some() { "" } else { self.word()? };
        let stated = (self.words.peek() == Some(&"(")).then(|| self.signature()).transpose()?;
        let convention = if self.word()? == "trace" { Convention::Trace } else { Convention::C };
        let args = self.list()?;
        let implied = || {
            let params = Vec::from_iter(args.iter().filter_map(|&arg| b.type_of(arg)).map(CType::Plain));
            let result = match opcode.split_once("call").map_or("", |(_, ty)| ty) {
                "" => self.own.c_result(),
                ty => CType::named(ty, self.target).ok(),
            };
            stated.unwrap_or_else(|| Signature::of_c(&params, result)).with_convention(convention)
        };
        let callee = if address.is_some() {
            Callee::indirect(implied())
        } else if opcode.starts_with('g') {
            Callee::global(name, implied())
        } else {
            let builtin = || name.parse().ok().map(|builtin: Builtin| builtin.signature(self.target));
            Callee::named(name, self.signatures.get(name).cloned().or_else(builtin).ok_or("there is no such function")?)
        };
        let (callee, args) = (self.declare(b, callee), Vec::from_iter(address.into_iter().chain(args)));
        if opcode.ends_with("tailcall") {
            b.tail_call(callee, &args);
            return Ok(None);
        }
        Ok(b.call(callee, &args))
    }

    fn declare(&mut self, b: &mut Builder, mut callee: Callee) -> CalleeId {
        for (word, promise) in [("reads", Callee::reading as fn(_, &[_]) -> _), ("writes", Callee::writing)] {
            if self.eat(word) {
                let names = core::iter::from_fn(|| self.words.next_if(|word| word.starts_with('@')));
                callee = promise(callee, &Vec::from_iter(names.map(|name| b.region(&name[1..]))));
            }
        }
        b.declare(callee)
    }

    /// A label, and a value for each of its parameters.
    fn destination(&mut self, b: &mut Builder) -> Read<(Block, Vec<Value>)> {
        let label = self.word()?;
        let (block, params) = self.block(b, label)?;
        Ok((block, (0..params).map(|_| self.value()).collect::<Read<_>>()?))
    }

    fn block(&mut self, b: &mut Builder, label: &'a str) -> Read<(Block, usize)> {
        match *self.names.entry(label).or_insert_with(|| Named::Block(b.block(), 0)) {
            Named::Block(block, params) => Ok((block, params)),
            _ => Err(format!("`{label}` is not a label").into()),
        }
    }

    fn likelihood(&mut self) -> Likelihood {
        let words = [("likely", Likelihood::Likely), ("unlikely", Likelihood::Unlikely)];
        words.into_iter().find(|(word, _)| self.eat(word)).map_or(Likelihood::Unknown, |(_, likelihood)| likelihood)
    }

    /// The values up to the end of the line, or up to a callee's effects.
    fn list(&mut self) -> Read<Vec<Value>> {
        let mut values = Vec::new();
        while !matches!(self.words.peek(), None | Some(&("reads" | "writes"))) {
            values.push(self.value()?);
        }
        Ok(values)
    }

    fn values(&mut self) -> Read<[Value; 2]> {
        Ok([self.value()?, self.value()?])
    }

    fn value(&mut self) -> Read<Value> {
        match self.named()? {
            Named::Value(value) | Named::Quotient(value, _) | Named::Carrying(value, _) => Ok(value),
            _ => Err("an operand is not a value".into()),
        }
    }

    fn variable(&mut self) -> Read<Variable> {
        if let Named::Variable(variable) = self.named()? { Ok(variable) } else { Err("a variable is missing".into()) }
    }

    fn named(&mut self) -> Read<Named> {
        let name = self.word()?;
        Ok(*self.names.get(name).ok_or_else(|| format!("`{name}` is not defined"))?)
    }

    fn word(&mut self) -> Read<&'a str> {
        Ok(self.words.next().ok_or("the line ends too soon")?)
    }

    fn eat(&mut self, word: &str) -> bool {
        self.words.next_if_eq(&word).is_some()
    }

    fn expect(&mut self, word: &str) -> Read<()> {
        if self.eat(word) { Ok(()) } else { Err(format!("expected `{word}`").into()) }
    }
}
