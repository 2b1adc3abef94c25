//! Reads a description and checks it. A name is declared before it is used.

use std::collections::HashSet;

use super::Mistake;
use super::description::{ByPass, Code, Conversion, Description, Effects, Kind, Pass, Type, VOID, Variant, camel_case};
use super::scanner::Scanner;

const DEFAULT_COST: u32 = 10;
/// The tables of conversions grow with the square of this.
const MAX_TYPES: usize = 64;
const MAX_PASSES: usize = 16;
const MAX_OPERANDS: usize = 16;
const MAX_VARIANTS: usize = 4096;

/// Rust's keywords, and the name that generated code gives the instruction.
const RESERVED: &str = "abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in instruction let loop macro match mod move mut override priv pub ref return self Self \
    static struct super trait true try type typeof unsafe unsized use virtual where while yield";

pub fn parse(text: &str) -> Result<Description, Mistake> {
    let mut parser = Parser { input: Scanner::new(text), made: Description::default(), names: HashSet::new() };
    while !parser.input.is_done() {
        parser.declaration()?;
    }
    if parser.made.operations.is_empty() {
        return Mistake::new(parser.input.line, "the description has no operation");
    }
    Ok(parser.made)
}

struct Parser<'a> {
    input: Scanner<'a>,
    made: Description,
    /// What is taken, and in which of the generated enums.
    names: HashSet<(&'static str, String)>,
}

impl Parser<'_> {
    fn declaration(&mut self) -> Result<(), Mistake> {
        let line = self.input.line;
        if self.input.accept("pass") {
            return self.pass(line);
        }
        if self.made.passes.is_empty() {
            return self.input.expected("`pass`, since a description starts with its main loop");
        }
        if self.made.types.is_empty() {
            self.claim("type", "Void", line)?;
            let (name, kind) = ("void".into(), Kind::Immediate);
            self.made.types.push(Type { name, kind, reads: self.no_code(), writes: self.no_code() });
        }
        if self.input.accept("type") {
            self.ty(line)
        } else if self.input.accept("conversion") {
            self.conversion(line)
        } else if self.input.accept("operation") {
            self.operation(line)
        } else {
            self.input.expected("`type`, `conversion` or `operation`")
        }
    }

    fn no_code(&self) -> ByPass {
        vec![None; self.made.passes.len()]
    }

    fn claim(&mut self, what: &'static str, name: &str, line: usize) -> Result<(), Mistake> {
        check_name(name, line)?;
        match self.names.insert((what, name.into())) {
            true => Ok(()),
            false => Mistake::new(line, format!("the {what} `{name}` is declared twice")),
        }
    }

    fn pass(&mut self, line: usize) -> Result<(), Mistake> {
        if !self.made.types.is_empty() {
            return Mistake::new(line, "passes come before everything else");
        }
        check_room(self.made.passes.len(), MAX_PASSES, "passes", line)?;
        let name = self.input.name("the pass's name")?;
        self.claim("pass", name, line)?;
        let template = self.input.code()?;
        if template.text.matches("$dispatch").count() != 1 {
            return Mistake::new(template.line, format!("the pass `{name}` needs exactly one `$dispatch`"));
        }
        let otherwise = self.input.accept("otherwise").then(|| self.input.code()).transpose()?;
        self.made.passes.push(Pass { name: name.into(), template, otherwise });
        Ok(())
    }

    fn accept_pass(&mut self) -> Option<usize> {
        self.made.passes.iter().position(|pass| self.input.accept(&pass.name))
    }

    fn ty(&mut self, line: usize) -> Result<(), Mistake> {
        check_room(self.made.types.len() - 1, MAX_TYPES, "types", line)?;
        let name = self.input.name("the type's name")?.to_owned();
        self.claim("type", &camel_case(&name), line)?;
        let kinds = [Kind::Register, Kind::Registers, Kind::Immediate, Kind::Label, Kind::Table];
        let mut ty = match kinds.into_iter().find(|kind| self.input.accept(&format!("{kind:?}").to_lowercase())) {
            Some(kind) => Type { name, kind, reads: self.no_code(), writes: self.no_code() },
            None if self.input.accept("like") => {
                let model = self.operand_type()?;
                Type { name, ..self.made.types[model].clone() }
            }
            None => return self.input.expected("`register`, `registers`, `immediate`, `label`, `table` or `like`"),
        };
        if self.input.accept("{") {
            while !self.input.accept("}") {
                let Some(pass) = self.accept_pass() else { return self.input.expected("a pass's name or `}`") };
                for (word, codes) in [("reads", &mut ty.reads), ("writes", &mut ty.writes)] {
                    if self.input.accept(word) {
                        codes[pass] = Some(self.input.code()?);
                    }
                }
            }
        }
        self.made.types.push(ty);
        Ok(())
    }

    fn known_type(&mut self) -> Result<usize, Mistake> {
        let (line, name) = (self.input.line, self.input.name("a type")?);
        let found = self.made.types.iter().position(|ty| ty.name == name);
        found.map_or_else(|| Mistake::new(line, format!("unknown type `{name}`")), Ok)
    }

    fn operand_type(&mut self) -> Result<usize, Mistake> {
        let line = self.input.line;
        match self.known_type()? {
            VOID => Mistake::new(line, "only a result can be `void`"),
            ty => Ok(ty),
        }
    }

    fn cost(&mut self, default: u32) -> Result<u32, Mistake> {
        if self.input.accept("costs") { self.input.number().map(u32::from) } else { Ok(default) }
    }

    fn effects(&mut self) -> Effects {
        let mut effects = Effects::default();
        loop {
            match () {
                () if self.input.accept("ends") => effects.ends = true,
                () if self.input.accept("throws") => effects.throws = true,
                () => return effects,
            }
        }
    }

    fn conversion(&mut self, line: usize) -> Result<(), Mistake> {
        let is_free = self.made.types.iter().any(|ty| ty.name == self.input.peek());
        let conversion = if is_free { self.free_conversion(line)? } else { self.converting_instruction(line)? };
        let ends = (conversion.from, conversion.to);
        if ends.0 == ends.1 || self.made.conversions.iter().any(|known| (known.from, known.to) == ends) {
            let (from, to) = (&self.made.types[ends.0].name, &self.made.types[ends.1].name);
            return Mistake::new(line, format!("there is already a way from `{from}` to `{to}`"));
        }
        self.made.conversions.push(conversion);
        Ok(())
    }

    fn free_conversion(&mut self, line: usize) -> Result<Conversion, Mistake> {
        let from = self.operand_type()?;
        self.input.expect("->")?;
        let to = self.operand_type()?;
        if self.made.types[from].kind != self.made.types[to].kind {
            return Mistake::new(line, "a conversion between two kinds of operand needs a name and a body");
        }
        Ok(Conversion { from, to, cost: self.cost(0)?, coerces: false, variant: None })
    }

    fn converting_instruction(&mut self, line: usize) -> Result<Conversion, Mistake> {
        let name = self.input.name("a type, or the conversion's name")?;
        if self.input.is_at("->") {
            return Mistake::new(line, format!("unknown type `{name}`"));
        }
        let (coerces, effects) = (self.input.accept("coerces"), self.effects());
        let variant = Variant { effects, ..self.variant(name, line)? };
        let (&[(from, _)], to @ 1..) = (&variant.operands[..], variant.result) else {
            return Mistake::new(line, "a conversion has one operand and a result");
        };
        let conversion = Conversion { from, to, cost: variant.cost, coerces, variant: Some(self.made.variants.len()) };
        self.add(variant).map(|()| conversion)
    }

    fn operation(&mut self, line: usize) -> Result<(), Mistake> {
        let name = self.input.name("the operation's name")?;
        self.claim("operation", name, line)?;
        let (operation, effects) = (Some(self.made.operations.len()), self.effects());
        self.made.operations.push(name.into());
        self.input.expect("{")?;
        let mut shared = self.no_code();
        self.bodies(&mut shared)?;
        let first = self.made.variants.len();
        loop {
            let (line, is_overload) = (self.input.line, self.made.variants.len() > first);
            if is_overload && self.input.accept("}") {
                return Ok(());
            }
            if !self.input.accept(if is_overload { "overload" } else { "impl" }) {
                return self.input.expected(if is_overload { "`overload` or `}`" } else { "`impl`" });
            }
            let mut variant = Variant { operation, effects, ..self.variant(name, line)? };
            for (own, shared) in variant.bodies.iter_mut().zip(&shared) {
                *own = own.take().or_else(|| shared.clone());
            }
            if is_overload {
                let generic = &self.made.variants[first];
                if variant.operands.len() != generic.operands.len()
                    || (variant.result == VOID) != (generic.result == VOID)
                {
                    return Mistake::new(line, "an overload has as many operands and results as its `impl`");
                }
                let mut types = variant.operands.iter().zip(&generic.operands);
                let Some(last) = types.rposition(|(ours, theirs)| ours.0 != theirs.0) else {
                    return Mistake::new(line, "this overload takes the same types as its `impl`");
                };
                let named = &variant.operands[..=last];
                variant.name.extend(named.iter().map(|&(ty, _)| camel_case(&self.made.types[ty].name)));
            }
            self.add(variant)?;
        }
    }

    /// From the result's type to the last body.
    fn variant(&mut self, name: &str, line: usize) -> Result<Variant, Mistake> {
        let (result, mut operands) = (self.known_type()?, Vec::<(usize, String)>::new());
        self.input.expect("(")?;
        while !self.input.accept(")") {
            if !operands.is_empty() && !self.input.accept(",") {
                return self.input.expected("`,` or `)`");
            }
            check_room(operands.len(), MAX_OPERANDS, "operands", line)?;
            let (ty, name) = (self.operand_type()?, self.input.name("the operand's name")?);
            check_name(name, line)?;
            if operands.iter().any(|known| known.1 == name) {
                return Mistake::new(line, format!("the operand `{name}` is declared twice"));
            }
            operands.push((ty, name.into()));
        }
        let (cost, mut bodies) = (self.cost(DEFAULT_COST)?, self.no_code());
        bodies[0] = self.input.is_at("[[").then(|| self.input.code()).transpose()?;
        self.bodies(&mut bodies)?;
        let (name, effects) = (name.into(), Effects::default());
        Ok(Variant { name, line, operation: None, result, operands, cost, effects, bodies })
    }

    fn bodies(&mut self, bodies: &mut ByPass) -> Result<(), Mistake> {
        while let Some(pass) = self.accept_pass() {
            if let Some(Code { line, .. }) = bodies[pass].replace(self.input.code()?) {
                return Mistake::new(line, format!("there is a second body for `{}`", self.made.passes[pass].name));
            }
        }
        Ok(())
    }

    fn add(&mut self, variant: Variant) -> Result<(), Mistake> {
        let Variant { name, line, .. } = &variant;
        check_room(self.made.variants.len(), MAX_VARIANTS, "opcodes", *line)?;
        self.claim("opcode", name, *line)?;
        let (result, has_result) = (&self.made.types[variant.result], variant.result != VOID);
        if has_result && result.kind != Kind::Register {
            return Mistake::new(*line, format!("a result goes in a register, which `{}` is not", result.name));
        }
        for ((pass, body), write) in self.made.passes.iter().zip(&variant.bodies).zip(&result.writes) {
            let (line, cause) = match body {
                None if pass.otherwise.is_none() => (*line, format!("`{name}` has no body for `{}`", pass.name)),
                Some(body) if body.text.contains("$$") != has_result => {
                    let cause = if has_result { "never sets its result, `$$`" } else { "is `void`, so it has no `$$`" };
                    (body.line, format!("`{name}` {cause}"))
                }
                Some(_) if has_result && write.is_none() => {
                    (*line, format!("the type `{}` does not say how `{}` writes it", result.name, pass.name))
                }
                _ => continue,
            };
            return Mistake::new(line, cause);
        }
        self.made.variants.push(variant);
        Ok(())
    }
}

fn check_name(name: &str, line: usize) -> Result<(), Mistake> {
    match RESERVED.split_whitespace().any(|word| word == name) {
        true => Mistake::new(line, format!("`{name}` is reserved in the generated Rust")),
        false => Ok(()),
    }
}

fn check_room(count: usize, limit: usize, what: &str, line: usize) -> Result<(), Mistake> {
    if count < limit { Ok(()) } else { Mistake::new(line, format!("the limit is {limit} {what}")) }
}
