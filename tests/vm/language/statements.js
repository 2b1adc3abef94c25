// Control flow, scopes and exceptions.
function attempt(f) { try { return f(); } catch (error) { return error.name + ": " + error.message; } }

outer: for (var i = 0, seen = ""; i < 4; i++) {
    inner: do {
        for (var j in [5, 6, 7]) {
            if (j == i) continue outer;
            if (i === 3) break inner;
            seen += i + j + " ";
        }
    } while (false);
    block: { if (i) break block; seen += "never"; }
    seen += "end";
}
print(seen);

function dense(x) {
    var path = "";
    switch (x) {
    case -1: path += "m";
    case 0: path += "0"; break;
    default: path += "d";
    case 1: case 2: path += "12"; break;
    case 4: return "four";
    case 2: return "again";
    case 5: case 6: case 7: case 8: path += "high";
    }
    return path;
}
function sparse(x) { switch (x) { case "1": return "text"; case 1: return "one"; case NaN: return "nan"; case null: return "null"; case 1e9: return "big"; } }
[-2, -1, 0, -0, 1, 2, 3, 4, 4.5, 8, 9, "1", null, true, NaN, 1e9, 2.5 * 2].forEach(function (x) { print(dense(x), sparse(x)); });

function leave(how) {
    var log = [];
    for (var turn = 0; turn < 2; turn++) {
        try {
            try {
                if (how === "break") break;
                if (how === "continue") continue;
                if (how === "return") return log;
                if (how === "throw") throw turn;
            } finally { log.push("inner"); }
            log.push("after");
        } catch (thrown) { log.push("caught " + thrown); } finally { log.push("outer"); }
    }
    return log.concat("end");
}
["fall", "break", "continue", "return", "throw"].forEach(function (how) { print(leave(how)); });
print((function () { try { return 1; } finally { return 2; } })(), (function () { var x = 1; try { return x; } finally { x = 2; } })());
print((function () { for (;;) { try { throw 1; } finally { break; } } return "swallowed"; })());
print((function () { var e = 1; try { throw 2; } catch (e) { var e = 3; } return e; })());

var makers = [];
for (let k = 0; k < 3; k++) { let twice = 2 * k; makers.push(function () { return k++ + twice; }); }
for (const key in { a: 1, b: 2 }) makers.push(function () { return key; });
for (var shared = 0; shared < 2; shared++) try { throw shared; } catch (caught) { makers.push(function () { return caught + ":" + shared; }); }
print(makers.map(function (f) { return f() + "/" + f(); }));
for (let k = 0; k < 2; k++) { let fresh; print(fresh); fresh = k; }

print(attempt(function () { early; let early; }), attempt(function () { f(); const c = 1; function f() { return c; } }));
print(attempt(function () { const c = 1; c++; }), attempt(function () { x = 1; let x; }), attempt(function () { return typeof late; }));
print(attempt(function () { switch (1) { case 0: let y = 1; case 1: return y; } }), attempt(function () { "use strict"; undeclared = 1; }));
let late = 1;
const fixed = 2;
print(attempt(function () { fixed = 3; }), typeof nowhere, attempt(function () { return nowhere; }), (function () { made = 4; return made; })(), delete made, typeof made);
print(typeof hoisted, typeof inBlock);
function hoisted() {}
{ print(inBlock()); function inBlock() { return "block"; } }
print(inBlock(), (function self(n) { self = 0; return n ? self(n - 1) + 1 : 0; })(3));
print(attempt(function runaway() { runaway(); }), attempt(function () { var o = { toString: function () { return "" + o; } }; return "" + o; }));
print(attempt(function () { var o = {}; o.missing(); }), attempt(function () { new Math.floor(); }), attempt(function () { undefined.x = 1; }));
