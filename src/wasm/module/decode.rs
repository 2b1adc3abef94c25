//! Reading the sections of a valid binary.

use wasmparser::{ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, Operator, Parser, Payload, TypeRef};

use super::{Constant, ExportType, ImportType, Mode, Sections, Segment, span};
use crate::wasm::{ExternType, FuncType, GlobalType, MemoryType, Mutability, Result, TableType, Val, ValType};

pub(super) fn decode(binary: &[u8]) -> Result<Sections> {
    let mut sections = Sections::default();
    Parser::new(0).parse_all(binary).try_for_each(|payload| sections.add(binary, payload?))?;
    Ok(sections)
}

impl Sections {
    fn add(&mut self, binary: &[u8], payload: Payload<'_>) -> Result<()> {
        match payload {
            Payload::TypeSection(types) => {
                for ty in types.into_iter_err_on_gc_types() {
                    let (ty, convert) = (ty?, |ty: &wasmparser::ValType| ValType::of(*ty));
                    self.types.push(FuncType::new(ty.params().iter().map(convert), ty.results().iter().map(convert)));
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let wasmparser::Import { module, name, ty } = import?;
                    let ty = self.declare(ty);
                    self.imports.push(ImportType { module: module.into(), name: name.into(), ty });
                }
            }
            Payload::FunctionSection(funcs) => self.declare_all(funcs, TypeRef::Func)?,
            Payload::TableSection(tables) => self.declare_all(tables, |table| TypeRef::Table(table.ty))?,
            Payload::MemorySection(memories) => self.declare_all(memories, TypeRef::Memory)?,
            Payload::TagSection(tags) => self.declare_all(tags, TypeRef::Tag)?,
            Payload::GlobalSection(globals) => {
                for global in globals {
                    let wasmparser::Global { ty, init_expr } = global?;
                    self.declare(TypeRef::Global(ty));
                    self.initialisers.push(constant(&init_expr)?);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let wasmparser::Export { name, kind, index } = export?;
                    let (ty, name_at) = (self.type_of(kind, index as usize), span(binary, name));
                    self.exports_by_name.insert(name.into(), self.exports.len());
                    self.exports.push(ExportType { name: name.into(), ty, name_at, kind, index });
                }
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(elements) => {
                self.elements = elements.into_iter().map(|segment| element(segment?)).collect::<Result<_>>()?;
            }
            Payload::DataSection(segments) => {
                for segment in segments {
                    let wasmparser::Data { kind, data, .. } = segment?;
                    let mode = match kind {
                        DataKind::Passive => Mode::Passive,
                        DataKind::Active { memory_index, offset_expr } => {
                            Mode::Active(memory_index, constant(&offset_expr)?)
                        }
                    };
                    self.data.push(Segment { items: span(binary, data), mode });
                }
            }
            Payload::CodeSectionEntry(body) => self.bodies.push(body.range()),
            Payload::CustomSection(section) if section.name() == "name" => {
                self.name_section = span(binary, section.data());
            }
            _ => {}
        }
        Ok(())
    }

    fn declare_all<T>(
        &mut self,
        items: impl IntoIterator<Item = wasmparser::Result<T>>,
        ty: impl Fn(T) -> TypeRef,
    ) -> Result<()> {
        Ok(items.into_iter().try_for_each(|item| item.map(|item| _ = self.declare(ty(item))))?)
    }

    /// Gives something of type `ty` the next index of its kind. Validation has kept each size within 32 bits.
    fn declare(&mut self, ty: TypeRef) -> ExternType {
        fn push<T>(list: &mut Vec<T>, item: T) -> usize {
            list.push(item);
            list.len() - 1
        }
        let narrow = |size: u64| size as u32;
        let (kind, index) = match ty {
            TypeRef::Func(ty) | TypeRef::FuncExact(ty) => (ExternalKind::Func, push(&mut self.funcs, ty)),
            TypeRef::Table(ty) => {
                let ty =
                    TableType::new(ValType::of(ty.element_type.into()), narrow(ty.initial), ty.maximum.map(narrow));
                (ExternalKind::Table, push(&mut self.tables, ty))
            }
            TypeRef::Memory(ty) => {
                let ty = MemoryType::new(narrow(ty.initial), ty.maximum.map(narrow));
                (ExternalKind::Memory, push(&mut self.memories, ty))
            }
            TypeRef::Global(ty) => {
                let mutability = if ty.mutable { Mutability::Var } else { Mutability::Const };
                (
                    ExternalKind::Global,
                    push(&mut self.globals, GlobalType::new(ValType::of(ty.content_type), mutability)),
                )
            }
            TypeRef::Tag(ty) => {
                (ExternalKind::Tag, push(&mut self.tags, self.types[ty.func_type_idx as usize].clone()))
            }
        };
        self.type_of(kind, index)
    }

    fn type_of(&self, kind: ExternalKind, index: usize) -> ExternType {
        match kind {
            ExternalKind::Func | ExternalKind::FuncExact => {
                ExternType::Func(self.types[self.funcs[index] as usize].clone())
            }
            ExternalKind::Table => ExternType::Table(self.tables[index]),
            ExternalKind::Memory => ExternType::Memory(self.memories[index]),
            ExternalKind::Global => ExternType::Global(self.globals[index]),
            ExternalKind::Tag => ExternType::Tag(self.tags[index].clone()),
        }
    }
}

fn element(segment: wasmparser::Element<'_>) -> Result<Segment<Vec<Constant>>> {
    let mode = match segment.kind {
        ElementKind::Passive => Mode::Passive,
        ElementKind::Declared => Mode::Declared,
        ElementKind::Active { table_index, offset_expr } => {
            Mode::Active(table_index.unwrap_or(0), constant(&offset_expr)?)
        }
    };
    let items: Result<_> = match segment.items {
        ElementItems::Functions(funcs) => funcs.into_iter().map(|func| Ok(Constant::Func(func?))).collect(),
        ElementItems::Expressions(_, expressions) => expressions.into_iter().map(|it| constant(&it?)).collect(),
    };
    Ok(Segment { items: items?, mode })
}

/// With no `extended-const`, an expression is one instruction.
fn constant(expression: &ConstExpr<'_>) -> Result<Constant> {
    Ok(Constant::Value(match expression.get_operators_reader().read()? {
        Operator::GlobalGet { global_index } => return Ok(Constant::Global(global_index)),
        Operator::RefFunc { function_index } => return Ok(Constant::Func(function_index)),
        Operator::I32Const { value } => Val::I32(value),
        Operator::I64Const { value } => Val::I64(value),
        Operator::F32Const { value } => Val::F32(value.bits()),
        Operator::F64Const { value } => Val::F64(value.bits()),
        Operator::V128Const { value } => Val::V128(value.into()),
        // Code sees every null alike.
        Operator::RefNull { .. } => Val::FuncRef(None),
        other => unreachable!("validation refuses {other:?} in a constant"),
    }))
}
