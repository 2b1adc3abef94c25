// Hot code whose assumptions stop holding.
var i, total = 0;

function callee(n) { return n < 1 ? 0 : 1 + callee(n - 1); }
var original = callee, scale = 1;
for (i = 0; i < 600; i++) {
    total += callee(12) * scale;
    if (i === 300) callee = function (n) { return original(n - 6) * 2; };
    if (i === 450) scale = 0.5;
}
print(total);

function replacesItself(n) {
    if (n === 5 && ++total % 200 === 0) replacesItself = function () { return -1; };
    return n ? replacesItself(n - 1) + 1 : 0;
}
total = 0;
for (var results = 0, i = 0; i < 300; i++) results += replacesItself(20);
print(results);

var changing = [1, 1.5, "s", null, true, undefined, { valueOf: function () { return 2; } }, 2147483647];
function accumulate(start, item) { for (var k = 0; k < 150; k++) start = k < 100 ? start + 1 : start + item; return start; }
changing.forEach(function (start) { print(changing.map(function (item) { return String(accumulate(start, item)).slice(-12); })); });

function thrower(n) { if (n % 37 === 36) throw new RangeError("at " + n); return n; }
function middle(n) { var local = n * 2; try { return thrower(n) + local; } finally { total += local; } }
for (i = total = 0; i < 500; i++) try { total += middle(i); } catch (error) { total -= error.message.length; }
print(total);

var floor = Math.floor;
for (i = total = 0; i < 400; i++) {
    total += Math.floor(i / 3) + Math.round(-i / 4) + Math.ceil(i / 5 - 40) + Math.abs(200 - i) + 1 / Math.round(i / 100 - 2.2) / 1e9 % 1 || 1;
    if (i === 200) Math.floor = function (x) { return floor(x) + 1; };
}
print(total);

var handlers = [];
for (i = 0; i < 12; i++) handlers.push([function (a) { return a; }, function (a, b) { return b; }, function () { return arguments.length; }, Math.abs,
    function (a, b, c) { return c === undefined ? 1 : 0; }, function () { return this.length; }][i % 6]);
var shapes = handlers.map(function (_, n) { var o = {}; o["p" + n] = n; o.v = n; return o; });
for (i = total = 0; i < 2000; i++) total += handlers[i % 12](i, 2) + shapes[i % 12].v;
print(total);

function restores(kept, other, key) {
    for (var k = 0; k < 300; k++) {
        var saved = kept;
        kept = other + k;
        handlers[key];
        other = kept & 7;
        kept = saved;
    }
    return kept;
}
print(restores(1000, 2, "missing"));

function ping(n) { for (var k = 0; k < 1; k++) return pong(n + 1); }
function pong(n) { for (var k = 0; k < 1; k++) return ping(n + 1); }
function deep(n) { return deep(n + 1) + 1; }
[ping, deep].forEach(function (f) { try { f(0); } catch (error) { print(error.name); } });

// Whatever the other operand's bits are, these give a NaN that is still a number.
var bits = new Uint32Array([1, 0]), other = new Float64Array(bits.buffer), kinds = {}, kept = [0, 0];
for (var turn = 0; turn < 400; turn++) {
    bits[1] = 0xc33ffff0 + turn % 16;
    var maybe = turn % 3 ? NaN : 0.5;
    kept[0] = Math.min(other[0], maybe);
    kept[1] = Math.max(maybe, -other[0]);
    kinds[kept] = kept.map(function (x) { return typeof x; });
}
print(Object.keys(kinds).filter(function (key) { return key.indexOf("NaN") >= 0 || kinds[key].join() !== "number,number"; }));
