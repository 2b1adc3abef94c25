//! Shapes on which a quadratic pass would never finish, or a recursive one overflow its stack.

use alloc::vec::Vec;

use super::{count, simplified};
use crate::Target;
use crate::lir::Likelihood::Unknown;
use crate::lir::cfg::{Cfg, Loops};
use crate::lir::{Block, Builder, Function, Op, Signature, Type, Value, Variable};

const N: usize = 50_000;

/// Builds with an argument and `N` variables that hold it, returns their sum, and optimises.
fn optimise(body: impl FnOnce(&mut Builder, Value, &[Variable])) -> Function {
    let mut b = Builder::plain("f", Signature::new(&[Type::I32], Some(Type::I32)), Target::PPC32);
    let x = b.arg(0);
    let variables: Vec<Variable> = (0..N).map(|_| b.variable(Type::I32)).collect();
    variables.iter().for_each(|&variable| b.set(variable, x));
    body(&mut b, x, &variables);
    let sum = variables.iter().fold(x, |sum, &variable| {
        let value = b.get(variable);
        b.add(sum, value)
    });
    b.ret(sum);
    let function = simplified(&b.finish().unwrap());
    let mut cfg = Cfg::default();
    cfg.compute(&function);
    Loops::default().compute(&cfg);
    function
}

fn blocks(b: &mut Builder) -> Vec<Block> {
    (0..N).map(|_| b.block()).collect()
}

fn increment(b: &mut Builder, variable: Variable) -> Value {
    let before = b.get(variable);
    let after = b.binary_imm(Op::Add, before, 1);
    b.set(variable, after);
    after
}

#[test]
fn many_variables_across_many_guards() {
    let function = optimise(|b, x, variables| {
        for &variable in variables {
            let value = b.load(Op::Load, Type::I32, x, 0);
            b.store(Op::Store, value, x, 4);
            b.guard(value, |b| _ = increment(b, variable));
        }
    });
    assert_eq!((count(&function, Op::Slot), count(&function, Op::Param)), (0, N + 1));
}

#[test]
fn a_deep_nest_of_counted_loops() {
    let function = optimise(|b, x, _| {
        let levels: Vec<_> = (0..N).map(|_| (b.variable(Type::I32), b.block(), b.block())).collect();
        for &(counter, head, exit) in &levels {
            b.set(counter, x);
            b.start(head);
            let done = increment(b, counter);
            b.jump_if(done, exit, Unknown);
        }
        for &(_, head, exit) in levels.iter().rev() {
            b.jump(head);
            b.start(exit);
        }
    });
    assert_eq!((count(&function, Op::Slot), count(&function, Op::Param)), (0, N + 1));
}

#[test]
fn a_deep_nest_of_conditions_that_end_together() {
    let function = optimise(|b, x, _| {
        let ends = blocks(b);
        ends.iter().for_each(|&end| b.jump_if(x, end, Unknown));
        ends.iter().rev().for_each(|&end| b.start(end));
    });
    assert_eq!(count(&function, Op::Jump), 0);
}

#[test]
fn variables_that_would_need_too_many_arguments_stay_in_memory() {
    let function = optimise(|b, _, variables| {
        let join = b.block();
        for &variable in variables {
            let value = increment(b, variable);
            b.jump_if(value, join, Unknown);
        }
        b.start(join);
    });
    assert!(count(&function, Op::Slot) > 0 && function.lists.len() < 200 * N);
}

#[test]
fn a_deep_irreducible_nest() {
    let function = optimise(|b, x, variables| {
        let (heads, inside) = (blocks(b), b.block());
        (0..N).for_each(|_| b.jump_if(x, inside, Unknown));
        b.jump(heads[0]);
        heads.iter().for_each(|&head| b.start(head));
        b.start(inside);
        for (&head, &variable) in heads.iter().rev().zip(variables) {
            let value = increment(b, variable);
            b.jump_if(value, head, Unknown);
        }
    });
    assert_eq!(count(&function, Op::Branch), 2 * N);
}
