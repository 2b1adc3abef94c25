// Strings of UTF-16 units, and their methods.
var texts = ["", "a", "hello, wide world", "  \t padded\n", "Stra\u00dfe \u03a3\u0391\u03a3", "\ud83d\ude00 and \ud800"];
function units(text) { return typeof text !== "string" ? text : text.split("").map(function (c) { return c < "\x7f" && c >= " " ? c : "<" + c.charCodeAt(0) + ">"; }).join(""); }
var positions = [undefined, -20, -3, 0, 1.9, 4, 100, NaN];
texts.forEach(function (text) {
    print(text.length, units(text.toUpperCase()), units(text.toLowerCase()), units(text.trim()), units(text.concat(1, null)));
    positions.forEach(function (a) {
        print(units(text.charAt(a)), text.charCodeAt(a), units(text[a]), text.indexOf("o", a), text.lastIndexOf("o", a), text.indexOf("", a));
        print(positions.map(function (b) { return [text.slice(a, b), text.substring(a, b), text.substr(a, b)].map(units).join("|"); }).join("/"));
    });
    print([text.split(), text.split(" "), text.split("", 2), text.split("o", 1), text.split(text)].map(function (parts) { return parts.length + ":" + parts.map(units); }));
});
print("a-b-c".replace("-", "[$&$$$`$'$1]"), "a-b".replace("-", function (match, at) { return at + match; }), "abc".replace("x", "y"), "ab".repeat(3));
print(units(String.fromCharCode(65, 65601, 0x3b1)), "a".localeCompare("B"), "b".localeCompare("a"), "a".localeCompare("a"), "Z" < "a", "\uffff" > "\ud83d\ude00");

var left = "", right = "", names = {};
for (var i = 0; i < 3000; i++) { left += i % 10; right = (2999 - i) % 10 + right; }
names[left] = "found";
print(left === right, names[right], left.length, left.substring(1500, 1530).substring(5, 25), "ab" + "c" === "a" + "bc", "x".charAt(0) === String.fromCharCode(120));
var boxed = new String("box");
boxed[0] = "f"; boxed.extra = 1;
String.prototype.shout = function () { return this + "!"; };
print(boxed[0], boxed.length, Object.keys(boxed), boxed == "box", boxed === "box", "hey".shout(), "hey".missing);
