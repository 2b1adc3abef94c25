//! The build script. Each job is a function.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=src/build.rs");
    choose_native_engine();
}

fn has_feature(name: &str) -> bool {
    env::var_os(format!("CARGO_FEATURE_{}", name.to_uppercase())).is_some()
}

/// Sets `cfg(native_engine)` if the native engine is wanted and can run on the system that the crate is built for.
fn choose_native_engine() {
    let target = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    let cpu_suits = match &*target("ARCH") {
        "x86_64" => target("POINTER_WIDTH") == "64",
        // An SPE core has no floating-point registers.
        "powerpc" | "powerpc64" => target("ABI") != "spe",
        _ => false,
    };
    println!("cargo::rustc-check-cfg=cfg(native_engine)");
    if has_feature("native") && target("OS") == "linux" && cpu_suits {
        println!("cargo::rustc-cfg=native_engine");
    }
}
