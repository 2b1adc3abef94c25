// Every operator on every pair of awkward values.
var values = [0, -0, 1, -1, 2, 31, 32, 0.5, -1.5, 2147483647, -2147483648, 4294967295, 4294967296, 1e21, NaN, Infinity, -Infinity,
    true, false, null, undefined, "", " ", "0", "1", "-0", " 12 ", "0x1f", "1e3", "a", "b", "ab", "Infinity", "1.", ".5", "+", "1_0",
    [], [7], [1, 2], {}, new Number(3), new String("x"), new Boolean(false), { valueOf: function () { return 4; } },
    { toString: function () { return "5"; } }];

function show(x) { return x === 0 && 1 / x < 0 ? "-0" : typeof x === "string" ? '"' + x + '"' : String(x); }

values.forEach(function (a) {
    print([+a, -a, ~a, !a, typeof a, void a, Number(a), String(a), Boolean(a), isNaN(a), isFinite(a), parseInt(a), parseFloat(a)].map(show));
    var up = a, down = a;
    print(show(up++), show(up), show(--down));
    values.forEach(function (b) {
        var jumps = (a < b ? "<" : "") + (a > b ? ">" : "") + (a <= b ? "l" : "") + (a >= b ? "g" : "") + (a == b ? "=" : "") + (a !== b ? "!" : "");
        print([a + b, a - b, a * b, a / b, a % b, a & b, a | b, a ^ b, a << b, a >> b, a >>> b].map(show).join(" "),
            jumps, a < b, a >= b, a != b, a === b, show(a && b), show(a || b));
    });
});
