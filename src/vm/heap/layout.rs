//! Where everything is, for the interpreter and the recorder alike. All offsets are in bytes.

pub const ARENA_BYTES: u32 = if usize::BITS > 32 { 1 << 30 } else { 1 << 28 };
pub const VALUE_BYTES: u32 = 8;

/// The start and the end of the free run that cells are being cut from.
pub const CURSOR: u32 = 8;
pub const LIMIT: u32 = 12;
/// The frame and the instruction at which compiled code goes on, when it cannot know them in advance.
pub const NEXT_FRAME: u32 = 16;
pub const NEXT_PC: u32 = 20;
/// Holds `undefined`, for a property cache to point at when the property is missing.
pub const ABSENT: u32 = 24;

pub const GLOBALS: u32 = 32;
pub const MAX_GLOBALS: u32 = 1 << 16;

/// The only empty string, and after it the only string of each character below 256.
pub const EMPTY_STRING: u32 = GLOBALS + MAX_GLOBALS * VALUE_BYTES;
pub const CHARACTERS: u32 = EMPTY_STRING + CHARACTER_BYTES;
pub const CHARACTER_BYTES: u32 = 32;

pub const STACK: u32 = 1 << 20;
/// A frame starts below this. The room after it is for the largest frame, and those that a trace inlines.
pub const STACK_LIMIT: u32 = STACK + (8 << 20);
/// For each instruction, the address of the compiled code that goes on from it. The heap follows.
pub const ENTRIES: u32 = STACK_LIMIT + (2 << 20);
pub const ENTRY_BYTES: u32 = 8;

pub const fn global(number: u32) -> u32 {
    GLOBALS + number * VALUE_BYTES
}

pub const fn character(unit: u32) -> u32 {
    CHARACTERS + unit * CHARACTER_BYTES
}

/// The registers that every frame starts with. A caller fills them, at the top of its own frame.
pub mod frame {
    /// No value: the instruction to return to, above the distance back to the caller's frame.
    pub const LINK: u32 = 0;
    pub const THIS: u32 = 1;
    /// The result replaces it.
    pub const CALLEE: u32 = 2;
    pub const ARGUMENTS: u32 = 3;
    pub const MAX_REGISTERS: u32 = u16::MAX as u32;
}

pub mod values {
    pub const CAPACITY: u32 = 0;
    /// The scope around a scope.
    pub const PARENT: u32 = 4;
    pub const FIRST: u32 = 8;

    /// Also the size of a cell of `index` values.
    pub const fn at(index: u32) -> u32 {
        FIRST + index * super::VALUE_BYTES
    }
}

/// A string's units are in the host's byte order. They follow it or lie in another string, unless it is a rope.
pub mod string {
    pub const LENGTH: u32 = 0;
    /// Zero in a rope.
    pub const UNITS: u32 = 4;
    /// A rope's first half, or the string that holds the units.
    pub const LEFT: u32 = 8;
    /// A rope's second half, or the interned string with the same units, once that is known.
    pub const RIGHT: u32 = 12;
    pub const BYTES: u32 = 16;
}

pub mod object {
    pub const SHAPE: u32 = 0;
    /// The properties that do not fit in the object.
    pub const OVERFLOW: u32 = 4;
    pub const ELEMENTS: u32 = 8;
    /// How many elements are in use. Each is writable, or a hole.
    pub const COUNT: u32 = 12;
    /// A plain object's first properties. Other classes have the fields below instead.
    pub const INLINE: u32 = 16;
    pub const SPECIAL_BYTES: u32 = 32;

    /// Of an array, a typed array or a buffer.
    pub const LENGTH: u32 = 16;
    /// A typed array's or a buffer's first byte.
    pub const DATA: u32 = 20;
    pub const BUFFER: u32 = 24;

    /// A function's index among the program's, or among the natives.
    pub const CODE: u32 = 16;
    pub const SCOPE: u32 = 20;
    pub const ENTRY: u32 = 24;
    /// The fewest arguments with which a call may go straight to `ENTRY`.
    pub const ARITY: u32 = 28;

    /// What a wrapper or a date holds.
    pub const PRIMITIVE: u32 = 16;
}
