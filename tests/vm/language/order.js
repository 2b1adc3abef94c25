// The order of evaluation, and variables that change in the middle of an expression.
var log = [];
function note(name, value) { log.push(name); return value; }
function noisy(name, value) { return { valueOf: function () { return note(name, value); }, toString: function () { return note(name + "$", value); } }; }
function report(value) { print(value, log.splice(0).join(" ")); }

report(note("a", noisy("x", 1)) - note("b", noisy("y", 2)));
report(noisy("x", 1) + noisy("y", "2"));
report(noisy("x", 1) > noisy("y", 2));
report(noisy("x", 1) <= noisy("y", 2));
report(noisy("x", 1) << noisy("y", 2));
report(noisy("x", 5) >>> noisy("y", 1));
report(3 * noisy("y", 2));
report(note("o", { k: 1 })[note("k", noisy("key", "k"))]);
report(note("o", {})[note("k", "k")] = note("v", 3));
report(note("f", Math.max)(note("a", 1), noisy("b", 2), note("c", 3)));
report(new (note("F", Array))(note("a", 1), note("b", 2)));
report([note("a", 1), note("b", 2)].concat({ p: note("c", 3), q: note("d", 4) }.q));
report(note("a", 0) && note("b", 1) || note("c", 2) ? note("d", 3) : note("e", 4));

function locals(a, b) {
    var list = [0, 1, 2, 3], i = 0, o = { v: 1 }, p = o, x = 1;
    print(a + (a = 5), a, (b = 2) + b++ + b, b, a++ - a--, a += a *= 2);
    list[i] = i = 2;
    list[i++] = list[i++] + i;
    o.v = o = { v: 7 };
    x = x++ + x;
    print(list, i, typeof p.v, o.v, x, x = [x, x], x = { x: x }.x, x = 0 || x, x = x.length ? x[0] : x);
    a = a && -a;
    b = (b = 10, b + 1) + b;
    print(a, b, i < (i = 0), list[i](i = 1));
}
try { locals(1, 1); } catch (error) { print(error instanceof TypeError); }

function survives() {
    var kept = "old";
    try { kept = missing + 1; } catch (error) { print(error.message); }
    try { kept = [1, null.x]; } catch (error) { print(error.message); }
    return kept;
}
print(survives());
