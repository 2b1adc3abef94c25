//! Prints the figures in `docs/performance.md`. Name sections to run only those: `./dev bench kernels`.

mod calls;
mod clock;
mod console;
mod crates;
mod cycles;
mod foreign;
mod gcc;
mod hardware;
#[cfg(all(feature = "native", target_os = "linux", target_arch = "x86_64"))]
mod js;
mod kernels;
mod lazy_calls;
mod links;
mod live;
mod mca;
#[cfg(all(feature = "native", target_os = "linux", target_arch = "x86_64"))]
mod model_speed;
#[cfg(all(feature = "native", target_os = "linux", target_arch = "x86_64"))]
mod native;
mod peepholes;
mod power;
mod process;
#[cfg(all(feature = "cli", target_os = "linux", target_arch = "x86_64"))]
mod programs;
mod recompiler;
#[cfg(all(feature = "native", target_os = "linux", target_arch = "x86_64"))]
mod scaling;
#[cfg(all(feature = "native", target_os = "linux", target_arch = "x86_64"))]
mod shapes;
mod table;
mod toy;
#[cfg(all(feature = "cli", target_os = "linux", target_arch = "x86_64"))]
mod vm;

const SECTIONS: &[(&str, fn())] = &[
    #[cfg(all(feature = "cli", target_os = "linux", target_arch = "x86_64"))]
    ("programs", programs::report),
    #[cfg(all(feature = "cli", target_os = "linux", target_arch = "x86_64"))]
    ("passes", programs::report_passes),
    #[cfg(all(feature = "cli", target_os = "linux", target_arch = "x86_64"))]
    ("wasm", programs::wasm::report_costs),
    #[cfg(all(feature = "cli", target_os = "linux", target_arch = "x86_64"))]
    ("wasm-peers", programs::wasm::report_peers),
    #[cfg(all(feature = "cli", target_os = "linux", target_arch = "x86_64"))]
    ("vectors", programs::vectors::report),
    ("kernels", kernels::report),
    #[cfg(all(feature = "native", target_os = "linux", target_arch = "x86_64"))]
    ("native", native::report),
    ("power", power::report),
    #[cfg(all(feature = "native", target_os = "linux", target_arch = "x86_64"))]
    ("js", js::report),
    ("cycles", cycles::report),
    ("peepholes", peepholes::report),
    ("hardware", hardware::report),
    ("mca", mca::report),
    #[cfg(all(feature = "native", target_os = "linux", target_arch = "x86_64"))]
    ("model-speed", model_speed::report),
    #[cfg(all(feature = "native", target_os = "linux", target_arch = "x86_64"))]
    ("scaling", scaling::report),
    ("calls", calls::report),
    ("live", live::report),
    ("links", links::report),
    ("lazy-calls", lazy_calls::report),
    ("recompiler", recompiler::report),
    ("console", console::report),
    #[cfg(all(feature = "cli", target_os = "linux", target_arch = "x86_64"))]
    ("vm", vm::report),
];

/// These take so long that they run only when they are named.
const SLOW: [&str; 1] = ["passes"];

fn main() {
    // Cargo adds `--bench`.
    let is_name = |arg: &String| !arg.starts_with('-') && Some(arg) != peepholes::folder().as_ref();
    let wanted: Vec<String> = std::env::args().skip(1).filter(is_name).collect();
    if let Some(unknown) = wanted.iter().find(|name| SECTIONS.iter().all(|section| section.0 != *name)) {
        let names: Vec<&str> = SECTIONS.iter().map(|section| section.0).collect();
        eprintln!("there is no section `{unknown}`; choose from {}", names.join(", "));
        std::process::exit(2);
    }
    for (name, report) in SECTIONS {
        if wanted.is_empty() && !SLOW.contains(name) || wanted.iter().any(|wanted| wanted == name) {
            report();
        }
    }
}

#[allow(unsafe_code, reason = "it runs code natively")]
fn native_jit<'a>() -> Result<ppcjit::jit::Jit<'a>, ppcjit::runtime::Fault> {
    // SAFETY: the benchmarks' programs touch only their own memory.
    unsafe { ppcjit::jit::Jit::native() }
}
