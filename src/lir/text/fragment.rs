//! Builds one fragment's function, a statement at a time.

use alloc::vec::Vec;

use hashbrown::HashMap;

use super::NewBuilder;
use super::error::{Parsed, problem};
use super::lexer::Tokens;
use super::opcode::Opcode;
use super::outline::{Exit, Fragment, Outline, Statement};
use super::scope::{Definition, Scope};
use super::signatures::{Interface, param_index};
use crate::lir::{Access, Block, Builder, CalleeId, Function, Likelihood, Op, Shape, Signature, Type, Value, limits};
use crate::target::Target;

pub(super) fn build<'a>(
    outline: &Outline<'a>,
    interfaces: &[Interface],
    index: usize,
    target: Target,
    new_builder: NewBuilder,
) -> Parsed<'a, Function> {
    let fragment = &outline.fragments[index];
    let mut reader = Reader {
        outline,
        interfaces,
        index,
        target,
        builder: new_builder(&fragment.symbol, interfaces[index].signature.clone(), target),
        scope: Scope::new(&fragment.statements),
        callees: HashMap::new(),
        divisions: HashMap::new(),
        carries: HashMap::new(),
        carry: None,
        mnemonic: fragment.at,
        line: 0,
        operands: Tokens::default(),
    };
    fragment.statements.iter().try_for_each(|statement| reader.statement(statement))?;
    let Reader { mut builder, scope, .. } = reader;
    if builder.is_open() {
        builder.set_tag(fragment.last_line.into());
        builder.exit(fragment.last_line, &[]);
    }
    if builder.error().is_none() {
        scope.check(builder.function())?;
    }
    builder.finish().map_err(|error| {
        let statement = fragment.statements.iter().find(|statement| u64::from(statement.line) == error.tag);
        problem!(statement.map_or(fragment.at, |statement| statement.mnemonic), "{}", error.cause)
    })
}

/// A linked exit hands on the fragment's own arguments.
fn passed_on(builder: &mut Builder, exit: Exit) -> Vec<Value> {
    let count = if exit.linked { builder.function().signature().params().len() } else { 0 };
    (0..count).map(|index| builder.arg(index)).collect()
}

pub(super) struct Reader<'o, 'a> {
    pub outline: &'o Outline<'a>,
    pub interfaces: &'o [Interface],
    /// Which fragment this is.
    pub index: usize,
    pub target: Target,
    pub builder: Builder,
    scope: Scope<'o, 'a>,
    pub callees: HashMap<&'a str, CalleeId>,
    /// The operands of each named `divi`, which folding may have left no trace of.
    divisions: HashMap<&'a str, Tokens<'a>>,
    /// The carry out of each named statement that has one.
    carries: HashMap<&'a str, Value>,
    // The statement being read.
    carry: Option<Value>,
    pub mnemonic: &'a str,
    line: u32,
    pub operands: Tokens<'a>,
}

impl<'o, 'a> Reader<'o, 'a> {
    fn statement(&mut self, statement: &Statement<'a>) -> Parsed<'a, ()> {
        let &Statement { line, label, mut name, mnemonic, opcode, operands } = statement;
        (self.mnemonic, self.line, self.operands) = (mnemonic, line, operands);
        self.builder.set_tag(line.into());
        for label in label.into_iter().chain(name.take_if(|_| opcode == Opcode::Label)) {
            let block = self.scope.place_label(label, line, &mut self.builder)?;
            self.builder.start(block);
        }
        if !self.builder.is_open() && !matches!(opcode, Opcode::Live(_) | Opcode::RegFence | Opcode::Label) {
            let unreachable = self.builder.block();
            self.builder.start(unreachable);
        }
        let block = self.builder.current_block();
        let value = self.instruction(opcode)?;
        self.operands.finish()?;
        limits::check_size(self.builder.function()).map_err(|mistake| problem!(mnemonic, "{mistake}"))?;
        if opcode == Opcode::Plain(Op::Div, Type::I32) {
            self.divisions.extend(name.map(|name| (name, operands)));
        }
        self.carries.extend(name.zip(self.carry.take()));
        name.map_or(Ok(()), |name| self.scope.define(name, Definition { value, block, line }))
    }

    /// Reads the operands and builds the instruction. Gives its result.
    fn instruction(&mut self, opcode: Opcode) -> Parsed<'a, Option<Value>> {
        match opcode {
            Opcode::Plain(op, ty) => return self.plain(op, ty),
            Opcode::Vector(op, lanes) => {
                let operands = op.operands(lanes).map(|ty| self.value(ty)).collect::<Parsed<'a, Vec<_>>>()?;
                return Ok(Some(self.builder.vector(op, lanes, &operands)));
            }
            Opcode::Call { result, indirect } => return self.call(result, indirect),
            Opcode::GlobalCall(result) => {
                let (callee, args) = self.through_global(result.map(Into::into))?;
                return Ok(self.builder.call(callee, &args));
            }
            Opcode::GlobalTailCall => {
                let (callee, args) = self.through_global(self.signature().c_result())?;
                self.builder.tail_call(callee, &args);
            }
            Opcode::Address => {
                let global = self.outline.address(self.operands.word("a function")?, self.index)?;
                return Ok(Some(self.builder.get_global(&global.name)));
            }
            Opcode::GetGlobal => return Ok(Some(self.builder.get_global(self.operands.word("a global")?))),
            Opcode::PutGlobal => {
                let (name, word) = (self.operands.word("a global")?, self.value(self.pointer())?);
                self.builder.put_global(name, word);
            }
            Opcode::Modulo => return self.modulo().map(Some),
            Opcode::Identity(ty) => return self.value(ty).map(Some),
            Opcode::Param(ty) => return self.param(ty).map(Some),
            Opcode::Arg => return self.arg().map(Some),
            Opcode::LoadWidened => {
                let single = self.load(Op::Load, Type::F32)?;
                return Ok(Some(self.builder.unary(Op::ToF64, single)));
            }
            Opcode::ExitOnOverflow(op, ty) => {
                let (x, y, exit) = (self.value(ty)?, self.value(ty)?, self.exit());
                return Ok(Some(self.builder.guard_overflow(op, x, y, exit)));
            }
            Opcode::StoreNarrowed => {
                let double = self.value(Type::F64)?;
                let single = self.builder.unary(Op::ToF32, double);
                self.store(Op::Store, single)?;
            }
            Opcode::JumpIf(sense) => {
                let (condition, to, likelihood) = (self.value(Type::I32)?, self.label()?, self.likelihood());
                let next = self.branch(condition, sense, to, likelihood);
                self.builder.start(next);
            }
            Opcode::ExitIf(sense) => {
                let (condition, exit) = (self.value(Type::I32)?, self.fragment().exits[&self.line]);
                let (values, guard) = (passed_on(&mut self.builder, exit), [Builder::exit_unless, Builder::exit_if]);
                guard[usize::from(sense)](&mut self.builder, condition, exit.number, &values);
            }
            Opcode::Return(None) if !self.operands.is_empty() => {
                let mut results = Vec::new();
                while !self.operands.is_empty() {
                    results.push(self.any_value()?.1);
                }
                self.builder.ret_all(&results);
            }
            Opcode::Result => {
                let index = self.operands.integer("a result number", 0..=u32::MAX as usize)?;
                return Ok(Some(self.builder.result(index)));
            }
            Opcode::StackLimit => {
                let base = self.value(self.pointer())?;
                self.builder.check_stack(base, self.operands.integer("an offset", i16::MIN..=i16::MAX)?);
            }
            Opcode::Return(ty) => {
                let result = ty.map(|ty| self.value(ty)).transpose()?;
                self.builder.ret(result);
            }
            Opcode::TailCall { indirect } => self.tail_call(indirect)?,
            Opcode::Live(_) => drop(self.scope.value(self.operands.word("a value")?, None)?),
            Opcode::Label | Opcode::RegFence => {}
        }
        Ok(None)
    }

    fn plain(&mut self, op: Op, ty: Type) -> Parsed<'a, Option<Value>> {
        if op.is_ordered() {
            return self.atomic(op, ty);
        }
        let shape = op.shape();
        let result = match (op, shape) {
            (Op::Const, _) => self.builder.constant(self.operands.datum(ty)?),
            (Op::Slot, _) => self.builder.slot(self.operands.integer("a size", 0..=i32::MAX as u32)?),
            (Op::GetPin, _) => self.pin().map(|pin| self.builder.pin(pin))?,
            (Op::Patchable, _) => {
                let number = self.operands.integer("the constant's number", 0..=u32::MAX)?;
                self.builder.patchable(number, self.operands.datum(ty)?)
            }
            (Op::GetRounding, _) => self.builder.rounding(),
            (_, Shape::Unary | Shape::Convert(_) | Shape::DynamicUnary | Shape::DynamicConvert(_)) => {
                let x = self.value(ty)?;
                self.builder.unary(op, x)
            }
            (_, Shape::Binary | Shape::Shift | Shape::Compare | Shape::Join(_) | Shape::DynamicBinary) => {
                let (x, y) = (self.value(ty)?, self.value(shape.operand(1, ty, self.pointer()))?);
                self.builder.binary(op, x, y)
            }
            (_, Shape::Ternary) => {
                let (x, y, z) = (self.value(ty)?, self.value(ty)?, self.value(ty)?);
                self.builder.mul_add(x, y, z)
            }
            (_, Shape::Select) => {
                let (condition, x, y) = (self.value(Type::I32)?, self.value(ty)?, self.value(ty)?);
                self.builder.select(condition, x, y)
            }
            (_, Shape::Carrying) => {
                let (x, y, carry) = (self.value(ty)?, self.value(ty)?, self.value(Type::I32)?);
                let (result, carry) = self.builder.carrying(op, x, y, carry);
                self.carry = Some(carry);
                result
            }
            (Op::CarryOut, _) => {
                let (name, ..) = self.any_value()?;
                let wrong = || problem!(name, "the operand of `cout` must name an `addci`, a `subbi` or their like");
                *self.carries.get(name).ok_or_else(wrong)?
            }
            (_, Shape::Overflow) => {
                let (x, y, to, likelihood) = (self.value(ty)?, self.value(ty)?, self.label()?, self.likelihood());
                self.builder.jump_on_overflow(op, x, y, to, likelihood)
            }
            (_, Shape::Load(_)) => self.load(op, ty)?,
            _ => return self.plain_effect(op, ty).map(|()| None),
        };
        Ok(Some(result))
    }

    fn atomic(&mut self, op: Op, ty: Type) -> Parsed<'a, Option<Value>> {
        let (pointer, mut operands) = (self.pointer(), [Value(0); 3]);
        for (index, operand) in operands.iter_mut().enumerate().take(op.arity().unwrap_or(0)) {
            *operand = self.value(op.shape().operand(index, ty, pointer))?;
        }
        let word = self.operands.word("a memory order, such as `seq_cst`")?;
        let order = word.parse().map_err(|unknown| problem!(word, "{unknown}"))?;
        let (b, [address, x, y]) = (&mut self.builder, operands);
        match op {
            Op::Fence => b.fence(order),
            Op::AtomicStore => b.atomic_store(address, x, order),
            Op::AtomicLoad => return Ok(Some(b.atomic_load(ty, address, order))),
            Op::AtomicCompareExchange => return Ok(Some(b.compare_exchange(address, x, y, order))),
            _ => return Ok(Some(b.atomic_update(op, address, x, order))),
        }
        Ok(None)
    }

    fn plain_effect(&mut self, op: Op, ty: Type) -> Parsed<'a, ()> {
        match op {
            Op::SetPin => {
                let (pin, word) = (self.pin()?, self.value(ty)?);
                self.builder.set_pin(pin, word);
            }
            Op::Barrier => self.builder.barrier(),
            Op::SetRounding => self.value(ty).map(|mode| self.builder.set_rounding(mode))?,
            Op::Trap if self.operands.is_empty() => self.builder.trap(),
            Op::Trap => self.trap_code().map(|code| self.builder.trap_with(code))?,
            Op::TrapIf | Op::TrapUnless => {
                let (condition, code) = (self.value(Type::I32)?, self.trap_code()?);
                (if op == Op::TrapIf { Builder::trap_if } else { Builder::trap_unless })(
                    &mut self.builder,
                    condition,
                    code,
                );
            }
            Op::Exit => self.exit()(&mut self.builder),
            Op::ExitTable => {
                let (index, exit) = (self.value(Type::I32)?, self.fragment().exits[&self.line]);
                let count = self.operands.integer("a number of cases", 0..=u32::MAX)?;
                let values = passed_on(&mut self.builder, exit);
                self.builder.exit_table(exit.number, index, count, &values);
            }
            Op::Jump => {
                let to = self.label()?;
                self.builder.jump(to);
            }
            Op::Switch => {
                let (index, default, mut cases) = (self.value(Type::I32)?, self.label()?, Vec::new());
                while !self.operands.is_empty() {
                    cases.push(self.label()?);
                }
                self.builder.switch(index, default, &cases);
            }
            _ => {
                let value = self.value(ty)?;
                self.store(op, value)?;
            }
        }
        Ok(())
    }

    /// Ends the block by going to `to` if the condition's truth is `sense`. Gives the block for the other way.
    fn branch(&mut self, condition: Value, sense: bool, to: Block, likelihood: Likelihood) -> Block {
        let next = self.builder.block();
        match sense {
            true => self.builder.branch(condition, to, next, likelihood),
            false => self.builder.branch(condition, next, to, likelihood.inverted()),
        }
        next
    }

    /// Builds this line's exit.
    fn exit(&self) -> impl FnOnce(&mut Builder) + use<> {
        let exit = self.fragment().exits[&self.line];
        move |builder| {
            let values = passed_on(builder, exit);
            builder.exit(exit.number, &values);
        }
    }

    fn modulo(&mut self) -> Parsed<'a, Value> {
        let (name, ..) = self.any_value()?;
        let Some(&division) = self.divisions.get(name) else {
            return Err(problem!(name, "the operand of `modi` must name a `divi`")
                .help("`remi` takes a dividend and a divisor"));
        };
        let rest = core::mem::replace(&mut self.operands, division);
        let (dividend, divisor) = (self.value(Type::I32)?, self.value(Type::I32)?);
        self.operands = rest;
        Ok(self.builder.binary(Op::Rem, dividend, divisor))
    }

    fn param(&mut self, ty: Type) -> Parsed<'a, Value> {
        let Some(index) = param_index(&mut self.operands)? else {
            // What a callee-saved register held on entry is nothing that a program can rely on.
            return Ok(self.builder.address(0));
        };
        let signature = self.signature();
        if signature.stated_params().get(index) != Some(&ty) {
            return Err(problem!(self.mnemonic, "argument {index} of `{signature}` is not a pointer")
                .help("`arg` reads an argument of any type"));
        }
        Ok(self.builder.arg(index))
    }

    fn arg(&mut self) -> Parsed<'a, Value> {
        let at = self.operands.peek().unwrap_or(self.mnemonic);
        let index = self.operands.integer("an argument number", 0..=u32::MAX as usize)?;
        let (Fragment { name, declared, .. }, signature) = (self.fragment(), self.signature());
        if index < signature.stated_params().len() {
            return Ok(self.builder.arg(index));
        }
        Err(problem!(at, "`{name}{signature}` has no argument {index}").help(match declared {
            Some(_) => "arguments count from 0",
            None => "declare the arguments, as in `.begin name(i d) i`",
        }))
    }

    fn load(&mut self, op: Op, ty: Type) -> Parsed<'a, Value> {
        let (base, access) = (self.value(self.pointer())?, self.access(true)?);
        Ok(match self.fault_label()? {
            Some(on_fault) => self.builder.load_or(op, ty, base, access, on_fault),
            None => self.builder.load(op, ty, base, access),
        })
    }

    fn store(&mut self, op: Op, value: Value) -> Parsed<'a, ()> {
        let (base, access) = (self.value(self.pointer())?, self.access(false)?);
        match self.fault_label()? {
            Some(on_fault) => self.builder.store_or(op, value, base, access, on_fault),
            None => self.builder.store(op, value, base, access),
        }
        Ok(())
    }

    fn fault_label(&mut self) -> Parsed<'a, Option<Block>> {
        self.operands.eat("else").then(|| self.label()).transpose()
    }

    fn pin(&mut self) -> Parsed<'a, u8> {
        let (pin, count) = (self.operands.integer("a pinned register's number", 0..=u8::MAX)?, self.target.pins());
        if usize::from(pin) < count {
            return Ok(pin);
        }
        Err(problem!(self.mnemonic, "there is no pinned register {pin}, since the target has {count}")
            .help("give it more, as `--pins` does"))
    }

    /// `OFFSET [@REGION] [QUALIFIER...]`, with the region and the qualifiers in any order.
    fn access(&mut self, is_load: bool) -> Parsed<'a, Access> {
        let mut access = Access::at(self.operands.integer("an offset", i32::MIN..=i32::MAX)?);
        let mut has_region = false;
        while let Some(token) = self.operands.peek() {
            access = match token {
                "@" if has_region => return Err(problem!(token, "an access has at most one region")),
                "const" if !is_load => return Err(problem!(token, "only a load can be `const`")),
                "@" => {
                    has_region = self.operands.eat("@");
                    access.within(self.builder.region(self.operands.word("a region name")?))
                }
                _ => match access.qualified(token) {
                    Some(qualified) if self.operands.eat(token) => qualified,
                    _ => break,
                },
            };
        }
        Ok(access)
    }

    fn trap_code(&mut self) -> Parsed<'a, u16> {
        self.operands.integer("a trap code", 0..=u16::MAX)
    }

    fn likelihood(&mut self) -> Likelihood {
        if self.operands.eat("likely") {
            Likelihood::Likely
        } else if self.operands.eat("unlikely") {
            Likelihood::Unlikely
        } else {
            Likelihood::Unknown
        }
    }

    fn label(&mut self) -> Parsed<'a, Block> {
        Ok(self.scope.label(self.operands.word("a label")?, &mut self.builder))
    }

    /// Takes an operand, and gives its name, value and type.
    pub fn any_value(&mut self) -> Parsed<'a, (&'a str, Value, Type)> {
        let name = self.operands.word("a value")?;
        let value = self.scope.value(name, Some(self.builder.current_block()))?;
        Ok((name, value, self.builder.function().type_of(value)))
    }

    pub fn value(&mut self, expected: Type) -> Parsed<'a, Value> {
        match self.any_value()? {
            (_, value, found) if found == expected => Ok(value),
            (name, _, found) => {
                Err(problem!(name, "`{name}` has type {found}, but `{}` needs type {expected} here", self.mnemonic))
            }
        }
    }

    fn fragment(&self) -> &'o Fragment<'a> {
        &self.outline.fragments[self.index]
    }

    pub fn signature(&self) -> &'o Signature {
        &self.interfaces[self.index].signature
    }

    pub fn pointer(&self) -> Type {
        Type::pointer(self.target)
    }
}
