//! A description that has been read and checked. Types and passes are referred to by their index.

/// The type of no value, which every description has first.
pub const VOID: usize = 0;

#[derive(Default)]
pub struct Description {
    pub passes: Vec<Pass>,
    pub types: Vec<Type>,
    pub operations: Vec<String>,
    /// In the order of their opcodes.
    pub variants: Vec<Variant>,
    pub conversions: Vec<Conversion>,
}

/// Some Rust, and the line that it starts on.
#[derive(Clone)]
pub struct Code {
    pub text: String,
    pub line: usize,
}

/// A piece of code for each pass that has one.
pub type ByPass = Vec<Option<Code>>;

/// A function that looks at an instruction, such as the main loop.
pub struct Pass {
    pub name: String,
    pub template: Code,
    /// The body of each variant that has none for this pass.
    pub otherwise: Option<Code>,
}

/// What an operand's bits stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Register,
    Registers,
    Immediate,
    Label,
    Table,
}

#[derive(Clone)]
pub struct Type {
    pub name: String,
    pub kind: Kind,
    pub reads: ByPass,
    pub writes: ByPass,
}

/// One opcode.
pub struct Variant {
    pub name: String,
    pub line: usize,
    /// A conversion belongs to none.
    pub operation: Option<usize>,
    pub result: usize,
    /// Each one's type and name.
    pub operands: Vec<(usize, String)>,
    pub cost: u32,
    pub effects: Effects,
    pub bodies: ByPass,
}

#[derive(Clone, Copy, Default)]
pub struct Effects {
    pub ends: bool,
    pub throws: bool,
}

pub struct Conversion {
    pub from: usize,
    pub to: usize,
    pub cost: u32,
    /// Whether it may change the value, so that only an `impl` may ask for it.
    pub coerces: bool,
    /// There is none if the bits stay as they are.
    pub variant: Option<usize>,
}

/// `long_name` as `LongName`.
pub fn camel_case(name: &str) -> String {
    name.split('_').filter(|word| !word.is_empty()).map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}
