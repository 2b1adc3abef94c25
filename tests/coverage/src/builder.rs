//! Reads bytes as calls of the builder's methods. Most suit their operands, so that many functions verify.

use arbitrary::{Result, Unstructured};
use ppcjit::lir::{
    Access, Block, Builder, Callee, CalleeId, Convention, Datum, Likelihood, Module, Op, Region, Shape, Signature,
    Type, Value, Variable,
};

use crate::pipeline::Setting;

const NAMES: [&str; 6] = ["f", "g", "h", "malloc", "", "a \"b\"\0\n\u{e9}"];

pub fn build(bytes: &[u8]) {
    let mut input = Unstructured::new(bytes);
    let (setting, mut module) = (Setting::numbered(input.arbitrary::<u16>().unwrap_or(0).into()), Module::default());
    // What one function made stays among the choices of the next, to which it is foreign.
    let mut made = Made::default();
    for name in &NAMES[..3] {
        let Ok(signature) = signature(&mut input) else { break };
        let new = if setting.folds { Builder::new } else { Builder::plain };
        let b = new(name, signature.clone(), setting.target);
        let (pointer, foreign) = (Type::pointer(setting.target), std::mem::take(&mut made));
        let mut client = Client { input: &mut input, b, signature, pointer, own: &mut made, foreign };
        if client.fill().is_ok() {
            module.functions.extend(client.b.finish());
        }
        if input.is_empty() {
            break;
        }
    }
    setting.exercise(&module, None);
}

fn types(input: &mut Unstructured<'_>) -> Result<Vec<Type>> {
    (0..*input.choose(&[0, 1, 2, 3, 20])?).map(|_| input.choose(Type::ALL).copied()).collect()
}

fn signature(input: &mut Unstructured<'_>) -> Result<Signature> {
    let (params, result) = (types(input)?, Type::ALL.get(input.int_in_range(0..=Type::ALL.len())?));
    Ok(Signature::new(&params, result.copied()).with_convention(*input.choose(Convention::ALL)?))
}

#[derive(Default)]
struct Made {
    values: Vec<Value>,
    variables: Vec<(Variable, Type)>,
    blocks: Vec<(Block, Vec<Type>)>,
    /// How many of those have been started.
    started: usize,
    /// Each with the types that a call passes.
    callees: Vec<(CalleeId, Vec<Type>)>,
    regions: Vec<Region>,
}

struct Client<'a, 'b> {
    input: &'a mut Unstructured<'b>,
    b: Builder,
    signature: Signature,
    pointer: Type,
    own: &'a mut Made,
    foreign: Made,
}

impl Client<'_, '_> {
    fn fill(&mut self) -> Result<()> {
        self.own.values.extend((0..self.signature.params().len()).map(|index| self.b.arg(index)));
        while !self.input.is_empty() && self.input.arbitrary::<u8>()? != 0xff {
            if !self.b.is_open() && !self.errs()? {
                self.start_next()?;
            }
            let value = self.step()?;
            self.own.values.extend(value);
        }
        while self.own.started < self.own.blocks.len() {
            self.start_next()?;
        }
        if self.b.is_open() { self.ret() } else { Ok(()) }
    }

    /// Whether to choose with no regard for the rules.
    fn errs(&mut self) -> Result<bool> {
        Ok(self.input.arbitrary::<u8>()? == 0xee)
    }

    /// One of the things in `list`, which is rarely another function's.
    fn any<T: Clone>(&mut self, list: fn(&Made) -> &Vec<T>) -> Result<Option<T>> {
        let made = if self.errs()? { &self.foreign } else { &*self.own };
        Ok(self.input.choose(list(made)).ok().cloned())
    }

    fn value(&mut self, ty: Type) -> Result<Value> {
        if self.errs()?
            && let Some(value) = self.any(|made| &made.values)?
        {
            return Ok(value);
        }
        let mut suitable = self.own.values.iter().rev().filter(|&&value| self.b.type_of(value) == Some(ty));
        match suitable.nth(self.input.int_in_range(0..=7)?) {
            Some(&value) => Ok(value),
            None => {
                let bits = if self.input.arbitrary()? { self.input.arbitrary()? } else { self.small()? as u128 };
                Ok(self.b.constant(Datum::from_bits(ty, bits)))
            }
        }
    }

    fn small(&mut self) -> Result<i32> {
        Ok(self.input.arbitrary::<i8>()?.into())
    }

    /// Small more often than not.
    fn number(&mut self) -> Result<i32> {
        if self.input.ratio(3, 4)? { self.small() } else { self.input.arbitrary() }
    }

    fn values(&mut self, types: &[Type]) -> Result<Vec<Value>> {
        let count = types.len().saturating_sub(self.errs()?.into());
        types[..count].iter().map(|&ty| self.value(ty)).collect()
    }

    fn new_block(&mut self, params: Vec<Type>) -> (Block, Vec<Type>) {
        let block = (self.b.block_with_params(&params), params);
        self.own.blocks.push(block.clone());
        block
    }

    fn destination(&mut self) -> Result<(Block, Vec<Value>)> {
        let (block, params) = self.any(|made| &made.blocks)?.unwrap_or_else(|| self.new_block(Vec::new()));
        Ok((block, self.values(&params)?))
    }

    fn start_next(&mut self) -> Result<()> {
        let (block, params) =
            self.own.blocks.get(self.own.started).cloned().unwrap_or_else(|| self.new_block(Vec::new()));
        self.own.started += 1;
        if self.b.is_open() && !params.is_empty() {
            let args = self.values(&params)?;
            self.b.jump(block.with(&args));
        }
        self.b.start(block);
        self.own.values.extend((0..params.len()).map(|index| self.b.param(block, index)));
        Ok(())
    }

    fn likelihood(&mut self) -> Result<Likelihood> {
        self.input.choose(&[Likelihood::Unknown, Likelihood::Likely, Likelihood::Unlikely]).copied()
    }

    fn access(&mut self) -> Result<Access> {
        let access = Access::at(self.number()?).within(self.any(|made| &made.regions)?.unwrap_or(Region::ANY));
        self.input.choose(&[access, access, access.volatile(), access.constant()]).copied()
    }

    fn ret(&mut self) -> Result<()> {
        let result = self.signature.result().map(|ty| self.value(ty)).transpose()?;
        self.b.ret(result);
        Ok(())
    }

    fn step(&mut self) -> Result<Option<Value>> {
        match self.input.int_in_range(0..=19)? {
            0..=7 => return self.operation(),
            8..=10 => return self.storage(),
            11 | 12 => return self.call(),
            13 => self.declare()?,
            14 => {
                let params = types(self.input)?;
                self.new_block(params);
            }
            15 => self.start_next()?,
            16..=18 => self.jump()?,
            _ => self.leave()?,
        }
        Ok(None)
    }

    fn operation(&mut self) -> Result<Option<Value>> {
        let op = *self.input.choose(Op::ALL)?;
        let (shape, ty) = match self.errs()? {
            true => (self.input.choose(Op::ALL)?.shape(), *self.input.choose(Type::ALL)?),
            false => (op.shape(), self.input.choose(op.forms()).map_or(Type::I32, |form| form.0)),
        };
        let x = self.value(ty)?;
        let y = self.value(match shape {
            Shape::Shift => Type::I32,
            Shape::Load(_) | Shape::Store(_) => self.pointer,
            _ => ty,
        })?;
        Ok(Some(match shape {
            Shape::Unary | Shape::Convert(_) => self.b.unary(op, x),
            Shape::Binary | Shape::Shift | Shape::Compare | Shape::Join(_) => self.b.binary(op, x, y),
            Shape::Select => self.value(Type::I32).map(|condition| self.b.select(condition, x, y))?,
            Shape::Load(_) => self.access().map(|access| self.b.load(op, ty, y, access))?,
            Shape::Store(_) => return self.access().map(|access| self.b.store(op, x, y, access)).map(|()| None),
            Shape::Overflow if self.input.arbitrary()? => self.b.guard_overflow(op, x, y, |b| b.exit(0, &[])),
            Shape::Overflow => {
                let ((to, args), likelihood) = (self.destination()?, self.likelihood()?);
                self.b.jump_on_overflow(op, x, y, to.with(&args), likelihood)
            }
            _ => x,
        }))
    }

    fn storage(&mut self) -> Result<Option<Value>> {
        let name = self.input.choose(&NAMES)?;
        match (self.input.int_in_range(0..=10)?, self.any(|made| &made.variables)?) {
            (0..=2, Some((variable, _))) => return Ok(Some(self.b.get(variable))),
            (3..=5, Some((variable, ty))) => self.value(ty).map(|value| self.b.set(variable, value))?,
            (6, _) => return self.number().map(|bytes| Some(self.b.slot(bytes.unsigned_abs()))),
            (7, _) => self.own.regions.push(self.b.region(name)),
            (8, _) => return Ok(Some(self.b.get_global(name))),
            (9, _) if self.input.arbitrary()? => self.b.barrier(),
            (9, _) => self.value(self.pointer).map(|word| self.b.put_global(name, word))?,
            _ => {
                let ty = *self.input.choose(Type::ALL)?;
                self.own.variables.push((self.b.variable(ty), ty));
            }
        }
        Ok(None)
    }

    fn declare(&mut self) -> Result<()> {
        let signature = if self.input.arbitrary()? { self.signature.clone() } else { signature(self.input)? };
        let (name, mut passed) = (self.input.choose(&NAMES)?, signature.params().to_vec());
        let mut callee = match self.input.int_in_range(0..=2)? {
            0 => Callee::named(name, signature),
            1 => Callee::global(name, signature),
            _ => {
                passed.insert(0, self.pointer);
                Callee::indirect(signature)
            }
        };
        for _ in 0..2 {
            let region = self.any(|made| &made.regions)?;
            callee = match self.input.int_in_range(0..=5)? {
                0 => callee.reading(region.as_slice()),
                1 => callee.writing(region.as_slice()),
                2 => callee.never_returning(),
                3 => callee.variadic(),
                _ => callee,
            };
        }
        self.own.callees.push((self.b.declare(callee), passed));
        Ok(())
    }

    fn call(&mut self) -> Result<Option<Value>> {
        let Some((callee, passed)) = self.any(|made| &made.callees)? else { return Ok(None) };
        let args = self.values(&passed)?;
        if self.input.ratio(7, 8)? {
            return Ok(self.b.call(callee, &args));
        }
        self.b.tail_call(callee, &args);
        Ok(None)
    }

    fn jump(&mut self) -> Result<()> {
        let (condition, likelihood) = (self.value(Type::I32)?, self.likelihood()?);
        let [(to, args), (other, other_args)] = [self.destination()?, self.destination()?];
        match self.input.int_in_range(0..=8)? {
            0..=2 => self.b.jump_if(condition, to.with(&args), likelihood),
            3 => self.b.branch(condition, to.with(&args), other.with(&other_args), likelihood),
            4 => self.b.jump(to.with(&args)),
            5 => self.b.switch(condition, to, &[other, to, other, other, other][..self.input.int_in_range(0..=5)?]),
            6 => self.b.guard(condition, |b| b.exit(self.own.values.len() as u32 + 1, &args)),
            7 => self.b.guard(condition, Builder::barrier),
            _ if self.errs()? => self.b.start(to),
            _ => self.b.mark_cold(),
        }
        Ok(())
    }

    fn leave(&mut self) -> Result<()> {
        let (number, passed) = (self.number()? as u32, types(self.input)?);
        let (values, index) = (self.values(&passed)?, self.value(Type::I32)?);
        match self.input.int_in_range(0..=3)? {
            0 => self.ret()?,
            1 => self.b.exit(number, &values),
            // A long table is only slow, and a negative length is past the limit.
            2 => self.small().map(|count| self.b.exit_table(number, index, count as u32, &values))?,
            _ => self.b.trap(),
        }
        Ok(())
    }
}
