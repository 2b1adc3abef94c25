//! A valid module, decoded but for the bodies of its functions.

mod decode;
mod text;
mod validate;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub(super) use text::write_function;
use wasmparser::{BinaryReader, ExternalKind, FunctionBody, Name, NameSectionReader};

use super::{Engine, Error, ExternType, FuncType, GlobalType, MemoryType, Result, TableType, Val};

/// A valid module. It belongs to no store, and its clones share their memory.
#[derive(Clone)]
pub struct Module(pub(super) Arc<Sections>);

/// In each list of types the imports come first.
#[derive(Default)]
pub(super) struct Sections {
    pub bytes: Vec<u8>,
    pub types: Vec<FuncType>,
    pub imports: Vec<ImportType>,
    /// Indices into `types`.
    pub funcs: Vec<u32>,
    pub tables: Vec<TableType>,
    pub memories: Vec<MemoryType>,
    pub globals: Vec<GlobalType>,
    pub tags: Vec<FuncType>,
    /// The first value of each global that is not imported.
    pub initialisers: Vec<Constant>,
    pub exports: Vec<ExportType>,
    pub exports_by_name: HashMap<String, usize>,
    pub start: Option<u32>,
    pub elements: Vec<Segment<Vec<Constant>>>,
    pub data: Vec<Segment<Range<usize>>>,
    /// Where the body of each function that is not imported is.
    pub bodies: Vec<Range<usize>>,
    pub name_section: Range<usize>,
    names: OnceLock<HashMap<u32, Range<usize>>>,
}

/// A constant expression.
#[derive(Clone)]
pub(super) enum Constant {
    Value(Val),
    Global(u32),
    Func(u32),
}

pub(super) struct Segment<T> {
    pub items: T,
    pub mode: Mode,
}

pub(super) enum Mode {
    Passive,
    Declared,
    /// It goes into the table or memory with this index, at this offset.
    Active(u32, Constant),
}

/// Something that a module needs.
#[derive(Clone, Debug)]
pub struct ImportType {
    module: String,
    name: String,
    ty: ExternType,
}

impl ImportType {
    /// The module that it is wanted from.
    pub fn module(&self) -> &str {
        &self.module
    }

    /// Its name there.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it must be.
    pub fn ty(&self) -> &ExternType {
        &self.ty
    }
}

impl fmt::Display for ImportType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}::{}`", self.module.escape_debug(), self.name.escape_debug())
    }
}

/// Something that a module offers.
#[derive(Clone, Debug)]
pub struct ExportType {
    name: String,
    ty: ExternType,
    name_at: Range<usize>,
    pub(super) kind: ExternalKind,
    pub(super) index: u32,
}

impl ExportType {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it is.
    pub fn ty(&self) -> &ExternType {
        &self.ty
    }
}

impl Module {
    /// Validates and decodes a module in the binary or the text format. Nothing is compiled yet.
    pub fn new(engine: &Engine, source: impl AsRef<[u8]>) -> Result<Module> {
        let source = source.as_ref();
        check_size(engine, source)?;
        let text = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
        Module::from_binary(engine, wat::parse_bytes(text).map_err(|error| Error::Text(error.to_string()))?)
    }

    /// The same for the binary format alone.
    pub fn from_binary(engine: &Engine, binary: impl AsRef<[u8]> + Into<Vec<u8>>) -> Result<Module> {
        check_size(engine, binary.as_ref())?;
        validate::validate(binary.as_ref())?;
        let sections = decode::decode(binary.as_ref())?;
        Ok(Module(Arc::new(Sections { bytes: binary.into(), ..sections })))
    }

    /// What it needs, in the order that [`Instance::new`](super::Instance::new) takes them.
    pub fn imports(&self) -> impl ExactSizeIterator<Item = &ImportType> {
        self.0.imports.iter()
    }

    /// What it offers.
    pub fn exports(&self) -> impl ExactSizeIterator<Item = &ExportType> {
        self.0.exports.iter()
    }

    /// The type of the export called `name`.
    pub fn get_export(&self, name: &str) -> Option<&ExternType> {
        self.0.export(name).map(ExportType::ty)
    }

    /// The indices of the functions that have a body.
    pub fn functions(&self) -> Range<u32> {
        (self.0.funcs.len() - self.0.bodies.len()) as u32..self.0.funcs.len() as u32
    }

    /// The size of the body of the function at `index`, in bytes.
    pub fn function_size(&self, index: u32) -> Option<usize> {
        self.functions().contains(&index).then(|| self.body(index).range().len())
    }

    /// The name of the function at `index`: from the name section, or else as it is exported.
    pub fn function_name(&self, index: u32) -> Option<&str> {
        let name = self.0.names.get_or_init(|| self.0.read_names()).get(&index)?;
        str::from_utf8(&self.0.bytes[name.clone()]).ok()
    }

    pub(super) fn body(&self, index: u32) -> FunctionBody<'_> {
        let range = &self.0.bodies[(index - self.functions().start) as usize];
        FunctionBody::new(BinaryReader::new(&self.0.bytes[range.clone()], range.start))
    }

    pub(super) fn func_type(&self, index: u32) -> &FuncType {
        &self.0.types[self.0.funcs[index as usize] as usize]
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("imports", &self.0.imports).field("exports", &self.0.exports).finish()
    }
}

fn check_size(engine: &Engine, source: &[u8]) -> Result<()> {
    let most = engine.config.module_bytes;
    if source.len() > most { Err(Error::Limit(format!("the module has more than {most} bytes"))) } else { Ok(()) }
}

impl Sections {
    pub fn export(&self, name: &str) -> Option<&ExportType> {
        self.exports_by_name.get(name).map(|&index| &self.exports[index])
    }

    /// Where each function's name is in the binary. A fault in the name section only ends it, as the specification asks.
    fn read_names(&self) -> HashMap<u32, Range<usize>> {
        let mut names = HashMap::new();
        for export in self.exports.iter().rev().filter(|export| export.kind == ExternalKind::Func) {
            names.insert(export.index, export.name_at.clone());
        }
        let reader = BinaryReader::new(&self.bytes[self.name_section.clone()], self.name_section.start);
        for subsection in NameSectionReader::new(reader).map_while(Result::ok) {
            if let Name::Function(all) = subsection {
                names.extend(all.into_iter().map_while(Result::ok).map(|it| (it.index, span(&self.bytes, it.name))));
            }
        }
        names
    }
}

/// Where `part` is in `whole`.
fn span(whole: &[u8], part: impl AsRef<[u8]>) -> Range<usize> {
    let start = part.as_ref().as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.as_ref().len()
}
