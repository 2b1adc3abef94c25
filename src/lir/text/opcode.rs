//! What each mnemonic means: those of the opcode table, and the spellings that stand for them.

use alloc::format;
use alloc::string::String;

use hashbrown::HashMap;

use super::error::{Parsed, problem};
use crate::lir::{Lanes, Op, Shape, Type, VectorOp};
use crate::target::Target;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Opcode {
    /// A form from the opcode table, unless another variant covers it.
    Plain(Op, Type),
    Vector(VectorOp, Lanes),
    /// `jt`, `jf`.
    JumpIf(bool),
    /// `xt`, `xf`.
    ExitIf(bool),
    /// `addxovi` and its like.
    ExitOnOverflow(Op, Type),
    Return(Option<Type>),
    Call {
        result: Option<Type>,
        indirect: bool,
    },
    TailCall {
        indirect: bool,
    },
    /// `gcalli` and its like.
    GlobalCall(Option<Type>),
    GlobalTailCall,
    /// `addr`.
    Address,
    GetGlobal,
    PutGlobal,
    /// `modi`, whose operand names a division.
    Modulo,
    /// `ldf2d`.
    LoadWidened,
    /// `std2f`.
    StoreNarrowed,
    /// A conversion between two names for one type.
    Identity(Type),
    /// One of the latest call's several.
    Result,
    StackLimit,
    Param(Type),
    Arg,
    Label,
    Live(Type),
    RegFence,
}

impl Opcode {
    /// Whether it leaves through an exit, which `.patch` may link.
    pub fn is_guard(self) -> bool {
        matches!(self, Opcode::Plain(Op::Exit | Op::ExitTable, _) | Opcode::ExitIf(_) | Opcode::ExitOnOverflow(..))
    }
}

pub(super) struct Mnemonics {
    /// Without the operations on vectors, which would double the table that every text pays for.
    opcodes: HashMap<String, Opcode>,
    target: Target,
}

impl Mnemonics {
    pub fn new(target: Target) -> Mnemonics {
        let mut this = Mnemonics { opcodes: HashMap::new(), target };
        let pointer = Type::pointer(target);
        for &op in Op::ALL {
            for &(ty, mnemonic) in op.forms() {
                let is_pointer_sized =
                    matches!(op, Op::Slot | Op::GetPin | Op::SetPin) || op == Op::Patchable && ty != Type::I32;
                if !is_pointer_sized || ty == pointer {
                    this.add_form(mnemonic, op, ty);
                }
            }
            let stem = |ty: Type| op.mnemonic(ty)?.strip_suffix(ty.name());
            if let Some(stem) = stem(Type::I32).filter(|&narrow| stem(Type::I64) == Some(narrow)) {
                this.add_form(&format!("{stem}p"), op, pointer);
            }
        }
        for &ty in Type::ALL {
            this.add(format!("live{ty}"), Opcode::Live(ty));
        }
        let resize = |op, from| if pointer == Type::I32 { Opcode::Identity(pointer) } else { Opcode::Plain(op, from) };
        let sugar = [
            ("i2p", resize(Op::ToI64, Type::I32)),
            ("ui2p", resize(Op::UToI64, Type::I32)),
            ("p2i", resize(Op::ToI32, Type::I64)),
            ("jf", Opcode::JumpIf(false)),
            ("xt", Opcode::ExitIf(true)),
            ("xf", Opcode::ExitIf(false)),
            ("ret", Opcode::Return(None)),
            ("callv", Opcode::Call { result: None, indirect: false }),
            ("icallv", Opcode::Call { result: None, indirect: true }),
            ("gcallv", Opcode::GlobalCall(None)),
            ("gtailcall", Opcode::GlobalTailCall),
            ("addr", Opcode::Address),
            ("getg", Opcode::GetGlobal),
            ("putg", Opcode::PutGlobal),
            ("modi", Opcode::Modulo),
            ("ldf2d", Opcode::LoadWidened),
            ("std2f", Opcode::StoreNarrowed),
            ("parami", Opcode::Param(Type::I32)),
            ("paramq", Opcode::Param(Type::I64)),
            ("paramp", Opcode::Param(pointer)),
            ("arg", Opcode::Arg),
            ("result", Opcode::Result),
            ("stacklimit", Opcode::StackLimit),
            ("label", Opcode::Label),
            ("livep", Opcode::Live(pointer)),
            ("regfence", Opcode::RegFence),
        ];
        sugar.into_iter().for_each(|(mnemonic, opcode)| this.add(mnemonic, opcode));
        this
    }

    pub fn get<'a>(&self, mnemonic: &'a str) -> Parsed<'a, Opcode> {
        let on_vectors = || VectorOp::named(mnemonic).map(|(op, lanes)| Opcode::Vector(op, lanes));
        let Some(opcode) = self.opcodes.get(mnemonic).copied().or_else(on_vectors) else {
            return Err(problem!(mnemonic, "unknown opcode `{mnemonic}`").suggest(self.available()));
        };
        if self.has(opcode) {
            return Ok(opcode);
        }
        let (arch, bits) = (self.target.arch(), Type::pointer(self.target).bits());
        Err(problem!(mnemonic, "{arch} lacks `{mnemonic}`, since it is a {bits}-bit target").help(match opcode {
            Opcode::Param(_) => "`paramp` is the pointer-sized form, and `arg` takes any declared type",
            _ => "an atomic operation is at most as wide as a pointer",
        }))
    }

    pub fn available(&self) -> impl Iterator<Item = &str> {
        let own = self.opcodes.iter().filter(|(_, opcode)| self.has(**opcode)).map(|(name, _)| &**name);
        own.chain(VectorOp::all_forms().map(|form| -> &str { form.2 }))
    }

    fn has(&self, opcode: Opcode) -> bool {
        match opcode {
            Opcode::Param(ty) => ty == Type::pointer(self.target),
            Opcode::Plain(op, ty) => !(op.is_ordered() && ty.is_pair(self.target)),
            _ => true,
        }
    }

    /// Adds one form of `op`, and the spellings that derive from it.
    fn add_form(&mut self, mnemonic: &str, op: Op, ty: Type) {
        let opcode = match op {
            Op::Branch => Opcode::JumpIf(true),
            Op::Return => Opcode::Return(Some(ty)),
            Op::Call => {
                self.add(format!("g{mnemonic}"), Opcode::GlobalCall(Some(ty)));
                self.add(format!("i{mnemonic}"), Opcode::Call { result: Some(ty), indirect: true });
                Opcode::Call { result: Some(ty), indirect: false }
            }
            Op::TailCall => {
                self.add(format!("i{mnemonic}"), Opcode::TailCall { indirect: true });
                Opcode::TailCall { indirect: false }
            }
            _ => Opcode::Plain(op, ty),
        };
        if op.shape() == Shape::Overflow {
            self.add(mnemonic.replace("jov", "xov"), Opcode::ExitOnOverflow(op, ty));
        }
        self.add(mnemonic, opcode);
    }

    fn add(&mut self, mnemonic: impl Into<String>, opcode: Opcode) {
        let earlier = self.opcodes.insert(mnemonic.into(), opcode);
        debug_assert!(earlier.is_none(), "two opcodes share a mnemonic");
    }
}
