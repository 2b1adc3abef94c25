// Calls, `this`, `arguments`, `new` and prototypes.
function sloppy(a, b) { arguments[0] = "x"; b = "y"; return [a, arguments[1], arguments.length, arguments.callee === sloppy].join(); }
function strict(a) { "use strict"; arguments[0] = "x"; return [a, typeof this, this].join(); }
function captured(a) { var all = arguments; return function (v) { a = v; return all[0]; }; }
print(sloppy(1, 2, 3), sloppy(1), sloppy(), strict(1), strict.call(5, 2), captured(1)(9));
print((function () { return this === globalThis; })(), (function () { return typeof this; }).call("s"));

function sum() { for (var total = 0, i = 0; i < arguments.length; i++) total += arguments[i]; return total; }
function forward() { return sum.apply(null, arguments); }
print(forward(1, 2, 3), sum.apply(null), sum.apply(null, { length: 2, 0: 4, 1: 5 }), sum.call.call(sum, null, 6, 7), Math.max.apply(null, [1, 9, 3]));
print((function () { return Array.prototype.slice.call(arguments, 1); })(1, 2, 3), (function (a, a) { return a; })(1, 2));

function Point(x, y) { this.x = x; this.y = y; }
Point.prototype.toString = function () { return "(" + this.x + ", " + this.y + ")"; };
function Pixel(x, y, colour) { Point.call(this, x, y); this.colour = colour; }
Pixel.prototype = Object.create(Point.prototype, { constructor: { value: Pixel } });
var pixel = new Pixel(1, 2, "red"), OnAxis = Point.bind(null, 0);
print(pixel, pixel instanceof Point, pixel instanceof Pixel, {} instanceof Point, pixel.constructor.name, Point.prototype.isPrototypeOf(pixel));
print(new OnAxis(5), new OnAxis(5) instanceof Point, OnAxis.length, pixel.toString.bind(new Point(7, 8))(), sum.bind(null, 1, 2)(3));
print(new function () { this.a = 1; return 5; }().a, new function () { this.a = 1; return { a: 2 }; }().a);

var anonymous = function (a, b) { return a + b; };
print(anonymous.name, anonymous.length, anonymous, Point.name, typeof Function.prototype, Math.abs.length, Object.keys(Point));

function counter(start) { return function (by) { return function () { return start += by; }; }; }
var make = counter(10), one = make(1), five = make(5);
print(one(), five(), one());

function Custom(message) { this.message = message; }
Custom.prototype = new Error();
Custom.prototype.name = "Custom";
[new Custom("m"), new RangeError("r"), Error(), TypeError("t"), new URIError("u")].forEach(function (error) {
    print(error, error instanceof Error, error.constructor.name, Object.prototype.toString.call(error));
});
print((function () { var arguments; return arguments.length; })(1, 2), (function arguments() { return typeof arguments; })(), (function (arguments) { return arguments; })(7));
