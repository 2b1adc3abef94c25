//! Which proposals a module may use, and naming the one that it may not.

use wasmparser::{BinaryReaderError, Parser, Validator, WasmFeatures};

use crate::wasm::{Error, Result};

const SUPPORTED: WasmFeatures = WasmFeatures::WASM2.union(WasmFeatures::TAIL_CALL).union(WasmFeatures::EXCEPTIONS);

/// A proposal comes before any that it builds on.
const REFUSED: [(WasmFeatures, &str); 15] = [
    (WasmFeatures::RELAXED_SIMD, "relaxed-simd"),
    (WasmFeatures::SHARED_EVERYTHING_THREADS, "shared-everything-threads"),
    (WasmFeatures::THREADS, "threads"),
    (WasmFeatures::MULTI_MEMORY, "multi-memory"),
    (WasmFeatures::MEMORY64, "memory64"),
    (WasmFeatures::EXTENDED_CONST, "extended-const"),
    (WasmFeatures::CUSTOM_DESCRIPTORS, "custom-descriptors"),
    (WasmFeatures::STACK_SWITCHING, "stack-switching"),
    (WasmFeatures::GC, "gc"),
    (WasmFeatures::FUNCTION_REFERENCES, "function-references"),
    (WasmFeatures::MEMORY_CONTROL, "memory-control"),
    (WasmFeatures::CUSTOM_PAGE_SIZES, "custom-page-sizes"),
    (WasmFeatures::LEGACY_EXCEPTIONS, "legacy-exceptions"),
    (WasmFeatures::WIDE_ARITHMETIC, "wide-arithmetic"),
    (WasmFeatures::COMPACT_IMPORTS, "compact-import-section"),
];

pub(super) fn validate(binary: &[u8]) -> Result<()> {
    if Parser::is_component(binary) {
        return Err(Error::Unsupported { proposal: "component-model", offset: 4 });
    }
    let Some(error) = first_error(binary, SUPPORTED) else { return Ok(()) };
    let fails_there = |features| first_error(binary, features).is_some_and(|other| other.offset() == error.offset());
    let mut features = REFUSED.iter().fold(SUPPORTED, |all, proposal| all | proposal.0);
    if fails_there(features) {
        return Err(error.into());
    }
    // The proposal at fault is the one whose loss brings the error back.
    let needed = REFUSED.iter().find(|proposal| {
        features.remove(proposal.0);
        fails_there(features)
    });
    Err(needed.map_or(error.clone().into(), |&(_, proposal)| Error::Unsupported { proposal, offset: error.offset() }))
}

fn first_error(binary: &[u8], features: WasmFeatures) -> Option<BinaryReaderError> {
    Validator::new_with_features(features).validate_all(binary).err()
}
