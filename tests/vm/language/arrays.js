// Holes, lengths and the methods of arrays.
function attempt(f) { try { return f(); } catch (error) { return error.name; } }
function show(list) { return Object.keys(list).map(function (key) { return key + "=" + list[key]; }).join(" ") + " #" + list.length; }

var holey = [1, , 3, , ], far = [];
far[3e9] = "far"; far[2] = "near";
print(show(holey), 1 in holey, holey[1], holey.indexOf(undefined), show(far), show(new Array(3)), show(Array(1, 2)), show(new Array("3")));
far.length = 3; holey.length = 6; holey[-1] = holey[0.5] = 0;
print(show(far), show(holey), attempt(function () { far.length = -1; }), attempt(function () { return new Array(1.5); }));

var samples = [[], [3], [3, 1, 2], [5, , undefined, 10, , 1], [12, 11, 10, 9, 8, 7, 6, 5, 4, 3, , 1, 0], { length: 3, 0: "a", 2: "c" }];
var calls = [["push", 7, 8], ["pop"], ["shift"], ["unshift", 7, 8], ["reverse"], ["sort"], ["sort", function (a, b) { return b - a || 0; }], ["join", "-"],
    ["slice"], ["slice", 1, -1], ["slice", -2], ["splice", 1], ["splice", 1, 1], ["splice", -1, 0, 7, 8], ["splice", 0, 2, 7], ["splice"], ["splice", 2, 99, 7], ["splice", undefined, -1], ["unshift", 7], ["slice", 9, "2"], ["indexOf", 1], ["indexOf", 3, -1],
    ["lastIndexOf", 3], ["lastIndexOf", 1, -2], ["fill", 0, 1], ["map", function (x, i) { return x + i; }], ["filter", function (x) { return x > 2; }],
    ["every", function (x) { return x > 0; }], ["some", function (x) { return x === undefined; }], ["reduce", function (a, b) { return a + "," + b; }],
    ["reduceRight", function (a, b, i) { return a + i; }, ""], ["forEach", null]];
samples.forEach(function (sample) {
    calls.forEach(function (call) {
        var list = Array.isArray(sample) ? sample.concat() : { length: 3, 0: "a", 2: "c" };
        var result = attempt(function () { return Array.prototype[call[0]].apply(list, call.slice(1)); });
        print(call[0], typeof result === "object" ? show(result) : result, "|", show(list));
    });
});
var cyclic = [1, [2, [3]], null];
cyclic.push(cyclic);
print(cyclic, show([1].concat(2, [3, , 4], [[5]])));

var stable = [], queue = [], total = 0, i;
for (i = 0; i < 100; i++) stable.push({ key: i * 7 % 5, at: i });
print(stable.sort(function (a, b) { return a.key - b.key; }).map(function (x) { return x.at; }));
for (i = 0; i < 500; i++) { queue.push(i, [i]); total += +queue.shift(); }
print(total, queue.length);

var scattered = { name: "s" }, backward = [];
for (i = 0; i < 3000; i++) scattered[5000 + i * 7919 % 6007] = i;
for (i = 1100000; i > 1000000; i -= 3) backward[i] = i;
print(Object.keys(scattered).slice(-3), scattered[5000], scattered[4999], scattered[6912], backward.length, backward[1099997], 7 in backward);

// A hole reads through to the prototype, even in a loop that is already hot.
var gaps = [1, , 3];
for (i = 0, total = ""; i < 400; i++) {
    if (i === 300) Array.prototype[1] = Object.prototype[5] = "inherited";
    if (gaps[1] !== undefined || gaps[5] !== undefined) total += ".";
}
print(total.length);
