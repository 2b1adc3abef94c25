//! The instructions that code leaves to the host. Their operands name things by their indices in the store.

use super::Runtime;
use super::context::CALLED;
use crate::Target;
use crate::jit::Reply;
use crate::lir::{Datum, Signature, Type};
use crate::wasm::{Result, Trap, Val, ValType};

macro_rules! intrinsics {
    ($($(#[$doc:meta])* $intrinsic:ident $name:literal $params:literal $($result:ident)?,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Intrinsic {
            $($(#[$doc])* $intrinsic,)*
        }

        impl Intrinsic {
            pub const ALL: &[Intrinsic] = &[$(Intrinsic::$intrinsic),*];

            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            pub fn signature(self, target: Target) -> Signature {
                let (params, result) = [$(($params, None$(.or(Some(Type::$result)))?)),*][self as usize];
                let ty = |letter| if letter == 'p' { Type::pointer(target) } else { Type::I32 };
                Signature::new(&Vec::from_iter(params.chars().map(ty)), result)
            }
        }
    };
}

intrinsics! {
    /// What a function's record has for its code, until that is compiled.
    Resolve "resolve" "",
    MemoryGrow "memory.grow" "ii" I32,
    MemoryInit "memory.init" "iiiiii",
    DataDrop "data.drop" "ii",
    /// These two take addresses that have been checked.
    LongCopy "memory.copy.long" "pppi",
    LongFill "memory.fill.long" "pipi",
    TableGrow "table.grow" "iii" I32,
    TableFill "table.fill" "iiii",
    TableCopy "table.copy" "iiiii",
    TableInit "table.init" "iiiiii",
    ElemDrop "elem.drop" "ii",
    Throw "throw" "i",
    ThrowRef "throw_ref" "i",
    /// Passes on an exception that a function has no handler for.
    Rethrow "rethrow" "",
    /// Gives a reference to the exception that has just been caught.
    Caught "caught" "" I32,
}

impl Runtime<'_> {
    /// Gives the address at which code calls `intrinsic`.
    pub(super) fn define_intrinsic(&mut self, intrinsic: Intrinsic) -> Result<u64> {
        let (name, target) = (intrinsic.name(), self.target);
        let known = self.jit.address_of(name);
        Ok(known.map_or_else(|| self.jit.declare(name, intrinsic.signature(target), intrinsic as u32), Ok)?)
    }

    pub(super) fn run_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Datum]) -> Result<Reply> {
        let word = |index: usize| args[index].bits() as u64;
        let (int, index) = (|index| word(index) as u32, |index| word(index) as usize);
        let size_or_failure = |size: Option<u32>| Ok(Reply::Return(Some(size.map_or(-1, |size| size as i32).into())));
        match intrinsic {
            Intrinsic::Resolve => return self.define_func(self.referent(self.load_u32(CALLED))).map(Reply::Forward),
            Intrinsic::MemoryGrow => return size_or_failure(self.grow_memory(index(1), int(0))),
            Intrinsic::MemoryInit => {
                self.init_memory(&self.instances[index(3)].clone(), index(4), index(5), [0, 1, 2].map(int))?;
            }
            Intrinsic::DataDrop => self.instances[index(0)].dropped_data[index(1)].set(true),
            Intrinsic::LongCopy => {
                let memory = self.memories[index(3)];
                let [to, from] = [0, 1].map(|operand| (word(operand) - memory.address()) as usize);
                memory.bytes_mut(self.jit).copy_within(from..from + index(2), to);
            }
            Intrinsic::LongFill => {
                let to = word(0) - self.memories[index(3)].address();
                self.memory_at(index(3), to, word(2))?.fill(int(1) as u8);
            }
            Intrinsic::TableGrow => return size_or_failure(self.grow_table(index(2), int(1), int(0))),
            Intrinsic::TableFill => self.write_table(index(3), int(0), (0..int(2)).map(|_| int(1)))?,
            Intrinsic::TableCopy => {
                let references = self.read_table(index(4), int(1), int(2))?;
                self.write_table(index(3), int(0), references.into_iter())?;
            }
            Intrinsic::TableInit => {
                self.init_table(&self.instances[index(3)].clone(), index(4), index(5), [0, 1, 2].map(int))?;
            }
            Intrinsic::ElemDrop => self.instances[index(0)].dropped_elements[index(1)].set(true),
            Intrinsic::Throw => return self.throw_new(int(0)),
            Intrinsic::ThrowRef => match self.lift(ValType::ExnRef, args[0]) {
                Val::ExnRef(Some(exception)) => return self.throw(exception),
                _ => return Err(Trap::NullReference.into()),
            },
            Intrinsic::Rethrow => return self.throw(self.thrown.clone().expect("one has been thrown")),
            Intrinsic::Caught => return Ok(Reply::Return(Some(self.lower(&Val::ExnRef(self.thrown.clone()))?))),
        }
        Ok(Reply::Return(None))
    }
}
