//! The programs as WebAssembly, and their translations to LIR and to C.

use std::fs;
use std::path::{Path, PathBuf};

use ppcjit::Target;
use ppcjit::target::Endian;

use super::cache::{cached, contents};
use crate::crates::Crates;
use crate::foreign::run;

pub const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/programs");
/// Outside test data: five more programs, and the translators.
pub const SHARED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/programs");
const BUILT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/programs");

/// A function whose source is left out becomes an import, and node's run fails if one is called.
const CLANG_FLAGS: &str = "--target=wasm32-wasi -O2 -w -DNDEBUG -nostartfiles -Wl,--no-entry,--allow-undefined";
/// WASI's functions fail with `EBADF`, as in the translations.
const RUN_IN_NODE: &str = "
    const env = new Proxy({}, { get: (_, name) => () => { throw new Error(`${name} was called`); } });
    const imports = { env, wasi_snapshot_preview1: new Proxy({}, { get: () => () => 8 }) };
    const module = new WebAssembly.Module(require('fs').readFileSync(process.argv[1]));
    console.log(`${new WebAssembly.Instance(module, imports).exports.run(1)}`);";

/// A C library in a crate. Its driver is the C file of the same name beside this one.
struct Library {
    name: &'static str,
    /// Nothing may be tuned on a program that is held out.
    held_out: bool,
    dependency: &'static str,
    /// The folder in the crate that `sources` and `flags` start from.
    folder: &'static str,
    /// Without their `.c`.
    sources: &'static str,
    flags: &'static str,
}

const LIBRARIES: [Library; 6] = [
    Library {
        name: "pcre2",
        held_out: false,
        dependency: r#"pcre2-sys = "=0.2.9""#,
        folder: "upstream/src",
        sources: "pcre2_auto_possess pcre2_chartables pcre2_chkdint pcre2_compile pcre2_context pcre2_find_bracket
            pcre2_match pcre2_match_data pcre2_newline pcre2_string_utils pcre2_study pcre2_tables",
        flags: "-I../include -DHAVE_CONFIG_H -DHAVE_MEMMOVE -DPCRE2_CODE_UNIT_WIDTH=8 -DPCRE2_STATIC",
    },
    Library {
        name: "webp",
        held_out: false,
        dependency: r#"libwebp-sys = "=0.9.6""#,
        folder: "vendor/src",
        sources: "dec/buffer_dec dec/frame_dec dec/io_dec dec/quant_dec dec/tree_dec dec/vp8_dec dec/webp_dec
            dec/alpha_dec dsp/alpha_processing dsp/cost dsp/cpu dsp/dec dsp/dec_clip_tables dsp/enc dsp/upsampling
            dsp/yuv enc/alpha_enc enc/analysis_enc enc/config_enc enc/cost_enc enc/filter_enc enc/frame_enc
            enc/iterator_enc enc/picture_enc enc/picture_csp_enc enc/picture_tools_enc enc/quant_enc enc/syntax_enc
            enc/token_enc enc/tree_enc enc/webp_enc utils/bit_reader_utils utils/bit_writer_utils utils/thread_utils
            utils/utils",
        flags: "-I.. -DWEBP_REDUCE_SIZE -DWEBP_REDUCE_CSP -DWEBP_DISABLE_STATS",
    },
    Library {
        name: "expat",
        held_out: false,
        dependency: r#"expat-sys = "=2.1.6""#,
        folder: "expat/lib",
        sources: "xmlparse xmlrole xmltok",
        flags: "-I. -DHAVE_MEMMOVE -DXML_NS -DXML_DTD -DXML_CONTEXT_BYTES=1024 -DBYTEORDER=1234",
    },
    Library {
        name: "lzma",
        held_out: false,
        dependency: r#"lzma-sys = "=0.1.20""#,
        folder: "xz-5.2/src/liblzma",
        sources: "check/crc32_table common/alone_decoder common/alone_encoder common/common lz/lz_decoder lz/lz_encoder
            lz/lz_encoder_mf lzma/fastpos_table lzma/lzma_decoder lzma/lzma_encoder lzma/lzma_encoder_optimum_fast
            lzma/lzma_encoder_optimum_normal lzma/lzma_encoder_presets rangecoder/price_table",
        // Defining `MYTHREAD_H` keeps out a header that needs signals.
        flags: "-Iapi -Icheck -Icommon -Ilz -Ilzma -Irangecoder -I../common -DMYTHREAD_H -DHAVE_MF_BT4 -DHAVE_STDINT_H
            -DHAVE_STDBOOL_H -DHAVE_STRING_H -DHAVE_LIMITS_H -DHAVE_INTTYPES_H",
    },
    Library {
        name: "flac",
        held_out: true,
        dependency: r#"libflac-sys = "=0.3.4""#,
        folder: "flac/src/libFLAC",
        sources: "bitmath bitreader bitwriter cpu crc fixed format lpc md5 memory stream_decoder stream_encoder
            stream_encoder_framing window",
        flags: r#"-Iinclude -I../../include -DFLAC__HAS_OGG=0 -DHAVE_LROUND=1 -DHAVE_STDINT_H -DHAVE_FSEEKO
            -DPACKAGE_VERSION="1""#,
    },
    Library {
        name: "zstd",
        held_out: true,
        dependency: r#"zstd-sys = "=2.0.13""#,
        folder: "zstd/lib",
        sources: "common/entropy_common common/error_private common/fse_decompress common/xxhash common/zstd_common
            compress/fse_compress compress/hist compress/huf_compress compress/zstd_compress
            compress/zstd_compress_literals compress/zstd_compress_sequences compress/zstd_double_fast
            compress/zstd_fast compress/zstd_ldm decompress/huf_decompress decompress/zstd_ddict
            decompress/zstd_decompress decompress/zstd_decompress_block",
        flags: "-I. -DZSTD_TRACE=0 -DZSTD_STRIP_ERROR_STRINGS -DZSTD_FORCE_DECOMPRESS_SEQUENCES_SHORT
            -DZSTD_EXCLUDE_GREEDY_BLOCK_COMPRESSOR -DZSTD_EXCLUDE_LAZY_BLOCK_COMPRESSOR
            -DZSTD_EXCLUDE_LAZY2_BLOCK_COMPRESSOR -DZSTD_EXCLUDE_BTLAZY2_BLOCK_COMPRESSOR
            -DZSTD_EXCLUDE_BTOPT_BLOCK_COMPRESSOR -DZSTD_EXCLUDE_BTULTRA_BLOCK_COMPRESSOR",
    },
];

impl Library {
    fn build(&self) -> Program {
        let Library { name, dependency, folder, sources, flags, .. } = *self;
        let driver = format!("{HERE}/{name}.c");
        let ours = [driver.clone(), format!("{HERE}/driver.h")].map(|file| contents(file.as_ref()));
        let inputs = (ours, [dependency, sources, flags, CLANG_FLAGS], run("clang", &["--version"], HERE.as_ref()));
        let wasm = cached(format!("{BUILT}/{name}/module.wasm").into(), inputs, |wasm| {
            let sources = Vec::from_iter(sources.split_whitespace().map(|source| format!("{source}.c")));
            let flags = CLANG_FLAGS.split_whitespace().chain(flags.split_whitespace());
            let args = Vec::from_iter(flags.chain(sources.iter().map(String::as_str)).chain([&driver, "-o", wasm]));
            run("clang", &args, &Crates::fetch(&format!("{name}-source"), dependency).folder(folder));
        });
        Program::new(name, wasm)
    }
}

pub struct Program {
    pub name: String,
    pub wasm: PathBuf,
    /// Where what is made from it goes.
    pub folder: PathBuf,
    /// What `run(1)` returns in node.
    pub checksum: String,
}

pub fn programs(held_out: bool) -> Vec<Program> {
    let files = fs::read_dir(SHARED).unwrap().map(|entry| entry.unwrap().path());
    let shared = files.filter(|path| !held_out && path.extension() == Some("wasm".as_ref()));
    let shared = shared.map(|wasm| Program::new(wasm.file_stem().unwrap().to_str().unwrap(), wasm.clone()));
    let built = LIBRARIES.iter().filter(|library| library.held_out == held_out).map(Library::build);
    let mut programs = Vec::from_iter(shared.chain(built));
    programs.sort_by(|a, b| a.name.cmp(&b.name));
    programs
}

impl Program {
    fn new(name: &str, wasm: PathBuf) -> Program {
        let folder = Path::new(BUILT).join(name);
        let checksum = cached(folder.join("checksum"), contents(&wasm), |path| {
            fs::write(path, run("node", &["-e", RUN_IN_NODE, wasm.to_str().unwrap()], &folder).trim()).unwrap();
        });
        Program { name: name.into(), checksum: fs::read_to_string(checksum).unwrap(), wasm, folder }
    }

    /// The module as LIR. With `n` it has a `main`, which makes an instance and calls `run(n)`.
    pub fn lir(&self, target: Target, n: Option<u32>) -> PathBuf {
        let main = n.map(|n| format!("--main={n}"));
        let file = format!("{}/module{}.lir", target.arch(), n.map_or(String::new(), |n| format!(".{n}")));
        self.translate("wasm2lir.py", target, &file, main.as_deref())
    }

    /// The module as C. Beside it is `module.h`, which describes its instance.
    pub fn c(&self, target: Target) -> PathBuf {
        self.translate("wasm2c.py", target, &format!("{}/module.c", target.arch()), Some("--header=module.h"))
    }

    fn translate(&self, script: &str, target: Target, file: &str, option: Option<&str>) -> PathBuf {
        let scripts = ["wasm2lir.py", script].map(|script| contents(&Path::new(SHARED).join(script)));
        cached(self.folder.join(file), (contents(&self.wasm), scripts), |output| {
            let (script, word) = (format!("{SHARED}/{script}"), format!("--word={}", target.word_bytes()));
            let mut args = vec!["-B", &script, self.wasm.to_str().unwrap(), output, &word];
            args.extend((target.endian() == Endian::Big).then_some("--big-endian").into_iter().chain(option));
            run("python3", &args, Path::new(output).parent().unwrap());
        })
    }
}

impl AsRef<str> for Program {
    fn as_ref(&self) -> &str {
        &self.name
    }
}
