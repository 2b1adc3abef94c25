// Properties, their order and their attributes, and the caches that find them.
function attempt(f) { try { return f(); } catch (error) { return error.name; } }
function keys(o) { var all = []; for (var key in o) all.push(key); return all.join(); }

var o = { b: 1, 2: "two", a: 2, 1: "one", "-1": 3, "01": 4, 1.5: 5, b: 6 };
o[4294967295] = o[4294967294] = o[null] = 7;
print(keys(o), o[1], o["2"], o[-1], o[1.5], o.b, "a" in o, 3 in o, "toString" in o, o.hasOwnProperty("toString"));
delete o.b; delete o[1]; o.b = 8;
print(keys(o), keys(null), keys("ab"), keys(5), keys(Object.create({ x: 1, y: 2 }, { y: { value: 3 }, z: { value: 4, enumerable: true } })));
var shrinking = { a: 1, b: 2, c: 3 }, visited = "";
for (var key in shrinking) { visited += key; delete shrinking.b; shrinking.d = 1; }
for (shrinking.last in { p: 1, q: 2 });
print(visited, shrinking.last);

var table = {}, i;
for (i = 0; i < 300; i++) table["k" + i] = i;
for (i = 0; i < 290; i++) delete table["k" + i];
print(keys(table), table.k295, table.k5);

var fixed = Object.defineProperty({}, "p", { value: 1 }), heir = Object.create(fixed);
fixed.p = heir.p = 2;
print(fixed.p, heir.p, delete fixed.p, attempt(function () { "use strict"; fixed.p = 3; }), attempt(function () { Object.defineProperty(fixed, "p", { value: 4 }); }));
console.log(Object.getOwnPropertyDescriptor(fixed, "p"), Object.getOwnPropertyDescriptor([1], "length"), Object.getOwnPropertyNames([1]));
["preventExtensions", "seal", "freeze"].forEach(function (how) {
    [{ 0: 1, a: 1 }, [1]].forEach(function (it) {
        Object[how](it);
        it[0] = it[1] = it.a = it.b = 2;
        print(it[0], it[1], it.a, it.b, Object.isExtensible(it), Object.isSealed(it), Object.isFrozen(it), delete it[0], attempt(function () { return it.push(1); }));
    });
});

// One site sees a property move about the chain.
var root = { v: "root" }, middle = Object.create(root), leaf = Object.create(middle), seen = [];
var changes = [function () { middle.v = "middle"; }, function () { leaf.v = "leaf"; }, function () { delete leaf.v; }, function () { delete middle.v; },
    function () { root.v = 1; }, function () { delete root.v; }, function () { Object.prototype.v = "all"; }, function () { Object.setPrototypeOf(middle, { v: "other" }); }];
for (i = 0; i < 900; i++) {
    if (seen[seen.length - 1] !== leaf.v) seen.push(leaf.v);
    if (i % 100 === 99 && changes.length) changes.shift()();
}
delete Object.prototype.v;
print(seen, leaf.__proto__ === middle, Object.getPrototypeOf(Object.create(null)), attempt(function () { root.__proto__ = Object.create(root); }));
print([1, "s", true, null, undefined, [], {}, Math.abs, new Date(), new Int8Array(1)].map(function (x) { return Object.prototype.toString.call(x); }));
globalThis.viaObject = 1;
print(viaObject, this.i, "o" in this, typeof Object(1), Object("s").length);

function message(f) { try { return f(); } catch (error) { return error.message; } }
function Frozen() { this.a = 1; Object.freeze(this); }
[function () { Object.freeze([1]).push(2); }, function () { Object.seal([1]).pop(); }, function () { return Object.preventExtensions([1, 2]).pop(); },
    function () { "use strict"; new Frozen().a = 2; }, function () { "use strict"; delete new Frozen().a; }, function () { "use strict"; "s".a = 1; },
    function () { return {} instanceof 1; }, function () { return {} instanceof {}; }, function () { (1).toString(1); }
].forEach(function (f) { print(message(f)); });
