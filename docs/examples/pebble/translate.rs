//! Translates Pebble to LIR as it is parsed.

use ppcjit::Target;
use ppcjit::lir::{Builder, Callee, Function, Likelihood, Op, Signature, Type, Value, Variable};

use super::Result;
use super::tokens::Tokens;

/// From the loosest to the tightest.
const OPERATORS: [&[(&str, Op)]; 3] = [
    &[("==", Op::Eq), ("<", Op::Lt), (">", Op::Gt)],
    &[("+", Op::Add), ("-", Op::Sub)],
    &[("*", Op::Mul), ("/", Op::Div), ("%", Op::Rem)],
];

fn signature(arity: usize) -> Signature {
    Signature::new(&vec![Type::I32; arity], Some(Type::I32))
}

/// Translates the next function in `tokens`.
pub fn function(tokens: &mut Tokens, target: Target) -> Result<Function> {
    tokens.expect("fn")?;
    let (name, mut params) = (tokens.name()?, Vec::new());
    while tokens.more_items(params.len())? {
        params.push(tokens.name()?);
    }

    let b = Builder::new(name, signature(params.len()), target);
    let mut body = Body { b, tokens, scope: Vec::new() };
    for (index, param) in params.into_iter().enumerate() {
        let value = body.b.arg(index);
        body.declare(param, value);
    }
    body.block()?;
    let zero = body.b.constant(0);
    body.b.ret(zero);
    Ok(body.b.finish()?)
}

struct Body<'t, 's> {
    b: Builder,
    tokens: &'t mut Tokens<'s>,
    scope: Vec<(&'s str, Variable)>,
}

impl<'s> Body<'_, 's> {
    fn declare(&mut self, name: &'s str, value: Value) {
        let variable = self.b.variable(Type::I32);
        self.b.set(variable, value);
        self.scope.push((name, variable));
    }

    fn variable(&self, name: &str) -> Result<Variable> {
        match self.scope.iter().rfind(|entry| entry.0 == name) {
            Some(&(_, variable)) => Ok(variable),
            None => self.tokens.fail(format!("unknown variable `{name}`")),
        }
    }

    fn block(&mut self) -> Result<()> {
        let outer = self.scope.len();
        self.tokens.expect("{")?;
        while !self.tokens.accept("}") {
            self.statement()?;
        }
        self.scope.truncate(outer);
        Ok(())
    }

    fn statement(&mut self) -> Result<()> {
        match self.tokens.name()? {
            "if" => return self.guarded_block(|_| {}),
            "while" => {
                let top = self.b.block();
                self.b.start(top);
                return self.guarded_block(|b| b.jump(top));
            }
            "return" => {
                let value = self.expression(0)?;
                self.b.ret(value);
                // Whatever follows needs a block to go in, although nothing leads there.
                let unreachable = self.b.block();
                self.b.start(unreachable);
            }
            "let" => {
                let name = self.tokens.name()?;
                self.tokens.expect("=")?;
                let value = self.expression(0)?;
                self.declare(name, value);
            }
            name if self.tokens.accept("=") => {
                let (variable, value) = (self.variable(name)?, self.expression(0)?);
                self.b.set(variable, value);
            }
            name => _ = self.call(name)?,
        }
        self.tokens.expect(";")
    }

    /// A condition, and a block that runs if it holds. `end` adds to that block.
    fn guarded_block(&mut self, end: impl FnOnce(&mut Builder)) -> Result<()> {
        let condition = self.expression(0)?;
        let (then, after) = (self.b.block(), self.b.block());
        self.b.branch(condition, then, after, Likelihood::Unknown);
        self.b.start(then);
        self.block()?;
        end(&mut self.b);
        self.b.start(after);
        Ok(())
    }

    fn expression(&mut self, level: usize) -> Result<Value> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.expression(level + 1)?;
        while let Some(&(_, op)) = operators.iter().find(|operator| self.tokens.accept(operator.0)) {
            let right = self.expression(level + 1)?;
            self.b.set_tag(self.tokens.line);
            left = self.b.binary(op, left, right);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Value> {
        if self.tokens.accept("(") {
            let value = self.expression(0)?;
            return self.tokens.expect(")").map(|()| value);
        }
        if let Ok(number) = self.tokens.peek().parse::<i32>() {
            self.tokens.take();
            return Ok(self.b.constant(number));
        }
        match self.tokens.name()? {
            name if self.tokens.peek() == "(" => self.call(name),
            name => self.variable(name).map(|variable| self.b.get(variable)),
        }
    }

    fn call(&mut self, name: &str) -> Result<Value> {
        let mut args = Vec::new();
        while self.tokens.more_items(args.len())? {
            args.push(self.expression(0)?);
        }
        self.b.set_tag(self.tokens.line);
        let callee = self.b.declare(Callee::named(name, signature(args.len())));
        Ok(self.b.call(callee, &args).expect("the signature has a result"))
    }
}
