// Formatting, parsing and Math.
function show(x) { return x === 0 && 1 / x < 0 ? "-0" : String(x); }
// Engines differ in its last bit.
function power(x, y) { return Math.pow(x, y) && +Math.pow(x, y).toPrecision(13); }
function attempt(f) { try { return f(); } catch (error) { return error.name; } }

var numbers = [0, -0, 1, -1, 0.5, 1.5, 2.5, -2.5, -0.5, -0.2, 0.05, 0.49999999999999994, 1.005, 1.45, 9.995, 99.5, 0.000001, 1e-7, 123.456,
    1234567.891, 255, 1 / 3, 0.1 + 0.2, 2147483648, 9007199254740993, 1e20, 1e21, 1.5e300, 5e-324, NaN, Infinity, -Infinity];
numbers.forEach(function (x) {
    print(x, x.toFixed(), x.toFixed(1), x.toFixed(2), x.toFixed(20), x.toExponential(), x.toExponential(0), x.toExponential(3));
    print(x.toPrecision(), x.toPrecision(1), x.toPrecision(3), x.toPrecision(21), x.toString(2).slice(0, 70), x.toString(16).slice(0, 30));
    print(Math.abs(x) < 1e20 ? x.toString(36).slice(0, 30) + " " + x.toString(7).slice(0, 30) + " " + x.toLocaleString() : "");
    print("abs acos asin atan ceil cos exp floor log round sin sqrt tan trunc sign fround clz32".split(" ").map(function (name) {
        return show(Math[name](x));
    }).join(" "));
    print(numbers.map(function (y) { return [Math.min(x, y), Math.max(x, y), Math.atan2(x, y), power(x, y), Math.imul(x, y)].map(show); }).join(" "));
});
print(Math.min(), Math.max(), Math.max(1, "3", 2), Math.min(1, NaN, 0), Math.PI, Math.E, Math.SQRT1_2, Math.LOG2E, Number.MIN_VALUE, Number.MAX_VALUE);
print(attempt(function () { return (1).toFixed(101); }), attempt(function () { return (1).toString(1); }), attempt(function () { return (1).toPrecision(0); }));
["12px", " -0x1A", "0b11", "0o17", "1e", "1e+2x", "-.5e-1", "", "\n\u00a0 7", "Infinityx", "-Infinity", "infinity", "z", "123456789012345678901234567890", "010"].forEach(function (text) {
    print(show(Number(text)), show(parseFloat(text)), show(parseInt(text)), parseInt(text, 2), parseInt(text, 16), parseInt(text, 37));
});
for (var i = 1, sum = 0; i < 400; i++) sum += power(i / 7, 1.3) + Math.pow(10, i % 23) % 7 + Math.sin(i * i) + Math.exp(i / 100) + Math.log(i);
print(sum, 010, 0xff, 1e3, Math.random() < 1, typeof Date.now(), new Date() - new Date(0) > 0, new Date(5).getTime());
["sin", "cos", "log", "log10", "tanh"].forEach(function (name) {
    var result = new Float64Array(1), bits = new Int32Array(result.buffer), hash = 0;
    for (var i = 1; i < 1500; i++) {
        result[0] = Math[name](i * i / 997 + 1 / i) + (i % 3 ? 0 : Math[name](1 / i));
        hash = Math.imul(hash, 31) + bits[0] + bits[1] | 0;
    }
    print(name, hash);
});
