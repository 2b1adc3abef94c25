// What translated code needs. Each paragraph defines one name, and a translation includes only those that it uses.

const MEMORY_BYTES = 512 << 20;

/** The addresses from null up that fault. */
const NULL_BYTES = 0x10000;

/** The address space, which is little-endian. The stack comes first, and then the heap. */
const memory = new DataView(new ArrayBuffer(NULL_BYTES + MEMORY_BYTES));

/** What loads and stores use. An address near null is a negative index, so the engine's bounds check faults on it. */
const mapped = new DataView(memory.buffer, NULL_BYTES);

/** Why a program stopped. */
class Fault extends Error {
  /** @param {string} cause @param {number} [line] @param {number} [code] */
  constructor(cause, line, code) {
    super(cause);
    this.line = line;
    this.code = code;
  }
}

/** @param {string} cause @param {number} [line] @param {number} [code] @returns {never} */
function trap(cause, line, code) {
  throw new Fault(cause, line, code);
}

/** What the embedder can replace: where lines are printed, and the `.extern` functions. */
const host = {
  /** @type {(line: string) => void} */
  print: (line) => console.log(line),
  /** @type {Record<string, Function | undefined>} */
  externs: Object.create(null),
};

let stackTop = NULL_BYTES + MEMORY_BYTES / 8;

/** @param {number} bytes */
function pushFrame(bytes) {
  if (bytes > stackTop - NULL_BYTES) trap("stack overflow");
  return (stackTop -= bytes);
}

/** An array that keeps a NaN's bits. V8 quietens one that is put in a literal of numbers. @template T @param {T[]} items */
function boxed(...items) {
  return items;
}

/** A float4, boxed only if it may hold a NaN. @param {number} x @param {number} y @param {number} z @param {number} w */
function vector(x, y, z, w) {
  return Number.isNaN(x + y + z + w) ? boxed(x, y, z, w) : [x, y, z, w];
}

/** The nearest single. A NaN is left as it is. @param {number} x */
function toSingle(x) {
  return Number.isNaN(x) ? x : Math.fround(x);
}

/** A fragment left by an exit that is not linked. */
class Exit {
  /** @param {number} number @param {unknown[]} [values] @param {number | "default"} [which] */
  constructor(number, values = [], which = undefined) {
    this.number = number;
    this.values = values;
    this.case = which;
  }
}

/** A link or a tail call, which the caller makes so that the stack does not grow. */
class Jump {
  /** @param {Function} to @param {unknown[]} [args] */
  constructor(to, args = []) {
    this.to = to;
    this.args = args;
  }
}

/** @param {unknown} result */
function follow(result) {
  while (result instanceof Jump) result = result.to(...result.args);
  return result;
}

/** What a call gives. For an exit that is `instead`, or else its number. @param {unknown} result @param {unknown} [instead] */
function settle(result, instead) {
  const last = follow(result);
  return last instanceof Exit ? (instead ?? last.number | 0) : last;
}

/** @typedef {{ name: string, code: Function, signature: string }} Routine */
/** @type {Routine[]} All that has an address. */
const routines = [];

/** Addresses of functions are negative, and so outside memory. */
const FIRST_ROUTINE = -0x10000000;

/** @param {string} name */
function addressOf(name) {
  const index = routines.findIndex((routine) => routine.name === name);
  return index < 0 ? 0 : FIRST_ROUTINE + 4 * index;
}

/** @param {number} address @returns {Routine | undefined} */
function routineAt(address) {
  return routines[(address - FIRST_ROUTINE) / 4];
}

/** @param {number} address @param {number} line */
function functionAt(address, line) {
  return (routineAt(address) ?? trap(`no function is at address 0x${(address >>> 0).toString(16)}`, line)).code;
}

/** @type {Map<string, number>} */
const globals = new Map();

/** The types of the parameters in a signature such as `(i d) i`, and of the result. @param {string} signature */
function typesOf(signature) {
  const [params, result] = signature.slice(1).split(")");
  return { params: params.split(" ").filter(Boolean), result: result.trim() };
}

/** @param {string} type @param {any} value */
function coerce(type, value = type === "f4" ? [0, 0, 0, 0] : 0) {
  if (type === "f4") return vector(toSingle(value[0]), toSingle(value[1]), toSingle(value[2]), toSingle(value[3]));
  if (type === "v128") return BigInt.asUintN(128, BigInt(value));
  return type === "q" ? BigInt.asIntN(64, BigInt(value)) : type === "i" ? value | 0 : type === "f" ? toSingle(value) : +value;
}

/** The embedder's function `name`, whose result becomes a `type`. @param {string} name @param {string} [type] */
function external(name, type) {
  return (/** @type {unknown[]} */ ...args) => {
    const result = (host.externs[name] ?? trap(`unknown function \`${name}\``))(...args);
    return type && coerce(type, result);
  };
}

/** `code`, taking any number of arguments of any kind. @param {Function} code @param {string} signature */
function lenient(code, signature) {
  const { params } = typesOf(signature);
  return (/** @type {unknown[]} */ ...args) => {
    // The arguments are converted in place, where they are boxed.
    params.forEach((type, index) => (args[index] = coerce(type, args[index])));
    return follow(code(...args.slice(0, params.length)));
  };
}

/** @param {string} name @param {string} signature @param {number} line */
function functionIn(name, signature, line) {
  const routine = routineAt(globals.get(name) ?? 0) ?? trap(`global \`${name}\` is not a function`, line);
  if (routine.signature === signature) return routine.code;
  const [called, defined] = [signature, routine.signature].map(typesOf);
  if (called.result !== defined.result || called.params.some((type, index) => type !== (defined.params[index] ?? type))) {
    trap(`global \`${name}\` is called as ${signature}, but holds ${routine.signature}`, line);
  }
  return lenient(routine.code, routine.signature);
}

/** Where bits change their type. */
const scratch = new DataView(new ArrayBuffer(8));

/** @param {number} x */
function bitsOfDouble(x) {
  scratch.setFloat64(0, x);
  return scratch.getBigInt64(0);
}

/** @param {bigint} bits */
function doubleOfBits(bits) {
  scratch.setBigInt64(0, bits);
  return scratch.getFloat64(0);
}

/** @param {number} x */
function highWord(x) {
  scratch.setFloat64(0, x);
  return scratch.getInt32(0);
}

/** @param {number} x */
function lowWord(x) {
  scratch.setFloat64(0, x);
  return scratch.getInt32(4);
}

/** @param {number} low @param {number} high */
function doubleOfWords(low, high) {
  scratch.setInt32(0, high);
  scratch.setInt32(4, low);
  return scratch.getFloat64(0);
}

/** A NaN is narrowed by its bits, since `setFloat32` would quieten it. @param {number} x */
function bitsOfSingle(x) {
  if (Number.isNaN(x)) {
    const high = highWord(x);
    const fraction = ((high << 3) | (lowWord(x) >>> 29)) & 0x7fffff;
    return (high & 0xff800000) | (fraction || 0x400000);
  }
  scratch.setFloat32(0, x);
  return scratch.getInt32(0);
}

/** A NaN is widened by its bits, since `getFloat32` would quieten it. @param {number} bits */
function singleOfBits(bits) {
  if ((bits & 0x7fffffff) > 0x7f800000) return doubleOfWords(bits << 29, (bits >> 3) | 0x70000000);
  scratch.setInt32(0, bits);
  return scratch.getFloat32(0);
}

/** @param {DataView} view @param {number} index */
function loadSingle(view, index) {
  const x = view.getFloat32(index, true);
  return Number.isNaN(x) ? singleOfBits(view.getInt32(index, true)) : x;
}

/** @param {DataView} view @param {number} index @param {number} x */
function storeSingle(view, index, x) {
  if (Number.isNaN(x)) view.setInt32(index, bitsOfSingle(x), true);
  else view.setFloat32(index, x, true);
}

/** @param {number} x @param {number} y */
function copySign(x, y) {
  return highWord(y) < 0 ? -Math.abs(x) : Math.abs(x);
}

/** @param {number} x */
function nearest(x) {
  const up = Math.round(x);
  return up - x === 0.5 && up % 2 !== 0 ? up - 1 : up;
}

/** A finite number times 2^1074, which is whole. @param {number} x */
function scaledUp(x) {
  const bits = bitsOfDouble(Math.abs(x));
  const [field, fraction] = [bits >> 52n, BigInt.asUintN(52, bits)];
  const size = field === 0n ? fraction : (fraction | (1n << 52n)) << (field - 1n);
  return x < 0 ? -size : size;
}

/** `x * y + z`, rounded once to so many `digits`, and to a multiple of 2^`least`. @param {number[]} args */
function multiplyAdd(...[x, y, z, digits, least]) {
  if (x === 0 || y === 0 || !Number.isFinite(x) || !Number.isFinite(y)) return x * y + z;
  if (!Number.isFinite(z)) return z;
  const exact = scaledUp(x) * scaledUp(y) + (scaledUp(z) << 1074n);
  const size = exact < 0n ? -exact : exact;
  const lost = BigInt(Math.max(size.toString(2).length - digits, least + 2148));
  const kept = (size + (1n << (lost - 1n)) - 1n + ((size >> lost) & 1n)) >> lost;
  const unit = lost < 1126n ? doubleOfBits(1n << (lost - 1074n)) : lost > 3171n ? Infinity : doubleOfBits((lost - 1125n) << 52n);
  const result = (exact < 0n ? -Number(kept) : Number(kept)) * unit;
  return digits === 24 ? Math.fround(result) : result;
}

/** @param {number} x @param {number} least @param {number} most */
function saturate(x, least, most) {
  return Math.min(Math.max(x, least), most) | 0;
}

/** @param {number} x @param {bigint} least @param {bigint} most */
function saturate64(x, least, most) {
  return BigInt.asIntN(64, x <= least ? least : x >= most ? most : BigInt(Math.trunc(x) || 0));
}

/** Bits that a double would round away are kept as one, so that rounding twice does no harm. @param {bigint} x */
function singleOf64(x) {
  const fits = BigInt.asIntN(53, x) === x || (x & 0x7ffn) === 0n;
  return Math.fround(Number(fits ? x : (x & ~0xfffn) | 0x800n));
}

/** @param {number} x @param {number} y @param {number} line */
function checkDivision(x, y, line) {
  if (y === 0) trap("division by zero", line);
  if (y === -1 && x === -0x80000000) trap("division of the most negative integer by -1", line);
}

/** @param {number} x @param {number} y @param {number} line */
function divide(x, y, line) {
  checkDivision(x, y, line);
  return (x / y) | 0;
}

/** @param {number} x @param {number} y @param {number} line */
function remainder(x, y, line) {
  checkDivision(x, y, line);
  return (x % y) | 0;
}

/** @template {number | bigint} T @param {T} y @param {number} line */
function divisor(y, line) {
  return y || trap("division by zero", line);
}

/** @param {number} x @param {number} y */
function safeRemainder(x, y) {
  return (y === 0 ? x : x % y) | 0;
}

/** @param {bigint} x @param {bigint} y @param {number} line */
function divide64(x, y, line) {
  const quotient = x / divisor(y, line);
  return quotient < 1n << 63n ? quotient : trap("division of the most negative integer by -1", line);
}

/** @param {bigint} x @param {bigint} y @param {number} line */
function remainder64(x, y, line) {
  return x - y * divide64(x, y, line);
}

/** @param {bigint} x @param {bigint} y */
function safeDivide64(x, y) {
  return BigInt.asIntN(64, y === 0n ? 0n : x / y);
}

/** @param {bigint} x @param {bigint} y */
function safeRemainder64(x, y) {
  return BigInt.asIntN(64, y === 0n ? x : x % y);
}

let lastCarry = 0;

/** The terms are unsigned. @param {number} x @param {number} y @param {number} carry */
function addCarry(x, y, carry) {
  const sum = x + y + (carry ? 1 : 0);
  lastCarry = sum > 0xffffffff ? 1 : 0;
  return sum | 0;
}

/** @param {number} x @param {number} y @param {number} borrow */
function subtractBorrow(x, y, borrow) {
  const difference = x - y - (borrow ? 1 : 0);
  lastCarry = difference < 0 ? 1 : 0;
  return difference | 0;
}

/** The high word of the product of two words, each signed or unsigned. @param {number} x @param {number} y */
function multiplyHigh(x, y) {
  // With the low word taken off, the rounded product is nearer to the right multiple than to any other.
  return Math.round((x * y - (Math.imul(x, y) >>> 0)) / 0x100000000) | 0;
}

/** @param {number} x @param {number} count */
function rotateLeft(x, count) {
  return (x << count) | (x >>> (32 - count));
}

/** @param {number} x @param {number} count */
function rotateRight(x, count) {
  return (x >>> count) | (x << (32 - count));
}

/** @param {bigint} x @param {number} count */
function rotateLeft64(x, count) {
  const wide = BigInt.asUintN(64, x) << BigInt(count & 63);
  return BigInt.asIntN(64, wide | (wide >> 64n));
}

/** @param {number} x */
function trailingZeros(x) {
  return 32 - Math.clz32(~x & (x - 1));
}

/** @param {number} x */
function countOnes(x) {
  x -= (x >>> 1) & 0x55555555;
  x = (x & 0x33333333) + ((x >>> 2) & 0x33333333);
  return Math.imul((x + (x >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** @param {number} x */
function byteSwap(x) {
  return (x << 24) | ((x & 0xff00) << 8) | ((x >>> 8) & 0xff00) | (x >>> 24);
}

/** @param {bigint} x */
function byteSwap64(x) {
  scratch.setBigInt64(0, x);
  return scratch.getBigInt64(0, true);
}

/** @param {bigint} x */
function leadingZeros64(x) {
  scratch.setBigInt64(0, x);
  const high = Math.clz32(scratch.getInt32(0));
  return BigInt(high < 32 ? high : 32 + Math.clz32(scratch.getInt32(4)));
}

/** @param {bigint} x */
function trailingZeros64(x) {
  return 64n - leadingZeros64(~x & (x - 1n));
}

/** @param {bigint} x */
function countOnes64(x) {
  scratch.setBigInt64(0, x);
  return BigInt(countOnes(scratch.getInt32(0)) + countOnes(scratch.getInt32(4)));
}

/** @param {bigint} x @param {bigint} y */
function min64(x, y) {
  return BigInt.asIntN(64, x < y ? x : y);
}

/** @param {bigint} x @param {bigint} y */
function max64(x, y) {
  return BigInt.asIntN(64, x > y ? x : y);
}

/** @param {bigint} x */
function abs64(x) {
  return max64(x, -x);
}

/** Applies `operation` to each lane. @param {(x: number, y: number) => number} operation @param {number[]} x @param {number[]} y */
function lanes(operation, x, y = x) {
  return x.map((lane, index) => Math.fround(operation(lane, y[index])));
}

/** @param {number} x */
function splat(x) {
  return vector(x, x, x, x);
}

/** @param {number[]} x */
function negateLanes(x) {
  return vector(-x[0], -x[1], -x[2], -x[3]);
}

/** @param {number[]} x */
function absLanes(x) {
  return vector(Math.abs(x[0]), Math.abs(x[1]), Math.abs(x[2]), Math.abs(x[3]));
}

/** @param {number[]} x @param {number[]} y */
function sameLanes(x, y) {
  return x.every((lane, index) => lane === y[index]);
}

/** @param {DataView} view @param {number} index */
function loadLanes(view, index) {
  return vector(loadSingle(view, index), loadSingle(view, index + 4), loadSingle(view, index + 8), loadSingle(view, index + 12));
}

/** @param {DataView} view @param {number} index @param {number[]} x */
function storeLanes(view, index, x) {
  for (let lane = 0; lane < 4; lane++) storeSingle(view, index + 4 * lane, x[lane]);
}

/** @param {DataView} view @param {number} index */
function load128(view, index) {
  return view.getBigUint64(index, true) | (view.getBigUint64(index + 8, true) << 64n);
}

/** @param {DataView} view @param {number} index @param {bigint} x */
function store128(view, index, x) {
  view.setBigUint64(index + 8, x >> 64n, true);
  view.setBigUint64(index, x, true);
}

/** @param {bigint} x @param {number} lane */
function wordOf(x, lane) {
  return Number(BigInt.asIntN(32, x >> BigInt(32 * (lane & 3))));
}

/** @param {bigint} x @param {number} word @param {number} lane */
function withWord(x, word, lane) {
  return x ^ (BigInt((wordOf(x, lane) ^ word) >>> 0) << BigInt(32 * (lane & 3)));
}

/** Changes a word, and gives what it was. @param {number} index @param {(...words: number[]) => number} change @param {number[]} operands */
function updateWord(index, change, ...operands) {
  const old = mapped.getInt32(index, true);
  mapped.setInt32(index, change(old, ...operands), true);
  return old;
}

const heap = {
  end: NULL_BYTES + MEMORY_BYTES / 8,
  /** @type {Map<number, number>} The size of each live block. */
  sizes: new Map(),
  /** @type {Map<number, number[]>} The free blocks of each size. */
  spare: new Map(),
};

/** @param {number} bytes */
function malloc(bytes) {
  const step = Math.max(16, 2 ** (29 - Math.clz32(bytes)));
  const size = Math.ceil(Math.max(bytes >>> 0, 1) / step) * step;
  let address = heap.spare.get(size)?.pop();
  if (address === undefined) {
    if (heap.end + size > memory.byteLength) return 0;
    address = heap.end | 0;
    heap.end += size;
  }
  heap.sizes.set(address, size);
  return address;
}

/** @param {number} address */
function free(address) {
  if (address === 0) return;
  const size = heap.sizes.get(address) ?? trap(`free of address 0x${(address >>> 0).toString(16)}, which is not allocated`);
  const spare = heap.spare.get(size) ?? [];
  spare.push(address);
  heap.spare.set(size, spare);
  heap.sizes.delete(address);
}

/** @param {number} address */
function puts(address) {
  let length = 0;
  while (mapped.getUint8(address - NULL_BYTES + length) !== 0) length++;
  host.print(new TextDecoder("utf-8", { ignoreBOM: true }).decode(new Uint8Array(memory.buffer, address, length)));
  return length + 1;
}

/** @param {number} x */
function printi(x) {
  host.print(String(x));
}

/** @param {number} x */
function sin(x) {
  return Math.sin(x);
}

/** @param {(x: number) => number} round @param {number[]} args */
function mixedArithmetic(round, [a, b, c, d, e, f, g, h]) {
  return round(round(round(round(a + round(b * c)) - d) + round(e / f)) - round(g * h));
}

/** @param {number[]} args */
function calld1(...args) {
  return mixedArithmetic(Number, args);
}

/** @param {number[]} args */
function callf1(...args) {
  return mixedArithmetic(Math.fround, args);
}

/** The sum of the arguments at `places` over that of the rest. @param {string} type @param {number[]} places */
function floatsOverIntegers(type, places) {
  const round = type === "d" ? Number : Math.fround;
  return (/** @type {any[]} */ ...args) => {
    const count = round(args.reduce((sum, x, index) => (places.includes(index) ? sum : (sum + x) | 0), 0));
    const ratio = (/** @type {number[]} */ terms) => round(terms.reduce((sum, x) => round(sum + x)) / count);
    const floats = places.map((index) => args[index]);
    return type === "f4" ? [0, 1, 2, 3].map((lane) => ratio(floats.map((x) => x[lane]).reverse())) : ratio(floats);
  };
}

const callid1 = floatsOverIntegers("d", [1, 2, 5]);

const callid2 = floatsOverIntegers("d", [3]);

const callid3 = floatsOverIntegers("d", [2, 4, 5]);

const callif1 = floatsOverIntegers("f", [1, 2, 5]);

const callif2 = floatsOverIntegers("f", [3]);

const callif3 = floatsOverIntegers("f", [2, 4, 5]);

const callif4_1 = floatsOverIntegers("f4", [1, 2, 5]);

const callif4_2 = floatsOverIntegers("f4", [3]);

const callif4_3 = floatsOverIntegers("f4", [2, 4, 5]);

/** @param {number[]} x */
function callf4_sqrt(x) {
  return lanes(Math.sqrt, x);
}

/** @param {any[]} args */
function callf4_mt(...[a, m, b, u, n, c, e, v]) {
  const by = Math.fround(a + e / b + c - Math.imul(m, n));
  return lanes((x, y) => Math.fround(x + y) / by, u, v);
}

/** C's `%g`. @param {number} x */
function percentG(x) {
  const [sign, size] = [highWord(x) < 0 ? "-" : "", Math.abs(x)];
  if (!Number.isFinite(x)) return sign + (Number.isNaN(x) ? "nan" : "inf");
  // C takes a tie to the even digit.
  const isTieDown = /^\d\.\d{4}[02468]50*e/.test(size.toExponential(40));
  const [digits, power] = (isTieDown ? size * (1 - 1e-9) : size).toExponential(5).split("e").map(Number);
  if (power >= -4 && power <= 5) return sign + Number(`${digits}e${power}`);
  return `${sign}${digits}e${power < 0 ? "-" : "+"}${String(Math.abs(power)).padStart(2, "0")}`;
}

/** @param {number} x */
function showSingle(x) {
  return Number.isNaN(x) ? "NAN" : Number.isFinite(x) ? percentG(x) : percentG(x).toUpperCase();
}

/** The line that `ppcjit run` prints for a result of this type. @param {any} result @param {string} type */
function describe(result, type) {
  if (result instanceof Exit) {
    return `Exited block on line: ${result.number}${result.case === undefined ? "" : `, case ${result.case}`}`;
  }
  if (type === "v128") return `Output is: 0x${result.toString(16).padStart(32, "0")}`;
  const show = type === "d" ? percentG : type === "i" || type === "q" ? String : showSingle;
  return type === "" ? undefined : `Output is: ${[result].flat().map(show).join(",")}`;
}

/** Runs a whole program. @param {Function} code @param {string} signature */
function runMain(code, signature) {
  try {
    const line = describe(lenient(code, signature)(), typesOf(signature).result);
    if (line !== undefined) host.print(line);
  } catch (error) {
    if (!(error instanceof Fault || error instanceof RangeError) || typeof process === "undefined") throw error;
    const limit = /stack/.test(error.message) ? "stack overflow" : "invalid memory access";
    const line = error instanceof Fault && error.line ? ` on line ${error.line}` : "";
    console.error("%s", `error: ${error instanceof Fault ? error.message : limit}${line}`);
    process.exitCode = error.message.startsWith("unknown function") ? 1 : 3;
  }
}
