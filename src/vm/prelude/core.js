// The parts of Object, Function, String, Number and Error that need no Rust.

(/** @param {Intrinsics} vm */ function (vm) {
    "use strict";
    var WRITABLE = 1, ENUMERABLE = 2, CONFIGURABLE = 4;
    var TypeError = globalThis.TypeError, RangeError = globalThis.RangeError, Object = globalThis.Object;
    var String = globalThis.String, Math = globalThis.Math;
    var attributes = vm.attributes, put = vm.put, create = vm.create, keys = Object.keys;

    vm.define = function (owner, methods) {
        for (var name in methods) put(owner, name, methods[name], WRITABLE | CONFIGURABLE);
    };
    vm.callable = function (value) {
        if (typeof value !== "function") throw new TypeError(String(value) + " is not a function");
        return value;
    };
    vm.integer = function (value) {
        return Math.trunc(+value) || 0;
    };
    // An index that counts from the end if it is negative.
    vm.position = function (value, length, missing) {
        if (value === undefined) return missing;
        var index = vm.integer(value);
        return index < 0 ? Math.max(length + index, 0) : Math.min(index, length);
    };

    /** @param {any} value */
    function isObject(value) {
        return typeof value === "object" ? value !== null : typeof value === "function";
    }

    /** @param {any} object @param {number} flags */
    function isRestricted(object, flags) {
        return !isObject(object) || !Object.isExtensible(object) && Object.getOwnPropertyNames(object).every(function (key) {
            return (attributes(object, key) & flags) === 0;
        });
    }

    /** @param {string} what @returns {() => never} */
    function refusal(what) {
        return function () {
            throw new TypeError(what + " not supported");
        };
    }
    var noRegularExpressions = refusal("regular expressions are");

    vm.define(globalThis, {
        isNaN: function (value) { value = +value; return value !== value; },
        isFinite: function (value) { value = +value; return value - value === 0; },
        eval: refusal("`eval` is"),
        RegExp: noRegularExpressions
    });

    vm.define(Object, {
        create: function (prototype, properties) {
            return properties === undefined ? create(prototype) : Object.defineProperties(create(prototype), properties);
        },
        defineProperty: function (object, key, wanted) {
            if (!isObject(object)) throw new TypeError("Object.defineProperty called on non-object");
            if (!isObject(wanted)) throw new TypeError("Property description must be an object");
            if ("get" in wanted || "set" in wanted) refusal("accessors (getters and setters) are")();
            key = String(key);
            var old = attributes(object, key), flags = Math.max(old, 0);
            var value = "value" in wanted ? wanted.value : old < 0 ? undefined : object[key];
            ["writable", "enumerable", "configurable"].forEach(function (name, bit) {
                if (name in wanted) flags = wanted[name] ? flags | 1 << bit : flags & ~(1 << bit);
            });
            if (old < 0 && !Object.isExtensible(object)) {
                throw new TypeError("Cannot define property " + key + ", object is not extensible");
            }
            var changes = old & WRITABLE ? (flags | WRITABLE) !== old : flags !== old || !Object.is(value, object[key]);
            if (old >= 0 && !(old & CONFIGURABLE) && changes) throw new TypeError("Cannot redefine property: " + key);
            put(object, key, value, flags);
            return object;
        },
        defineProperties: function (object, properties) {
            keys(properties).forEach(function (key) { Object.defineProperty(object, key, properties[key]); });
            return object;
        },
        getOwnPropertyDescriptor: function (object, key) {
            var flags = attributes(object, key);
            return flags < 0 ? undefined : {
                value: object[key],
                writable: (flags & WRITABLE) !== 0,
                enumerable: (flags & ENUMERABLE) !== 0,
                configurable: (flags & CONFIGURABLE) !== 0
            };
        },
        is: function (a, b) { return a === b ? a !== 0 || 1 / a === 1 / b : a !== a && b !== b; },
        isSealed: function (object) { return isRestricted(object, CONFIGURABLE); },
        isFrozen: function (object) { return isRestricted(object, CONFIGURABLE | WRITABLE); }
    });

    vm.define(Object.prototype, {
        isPrototypeOf: function (value) {
            while (isObject(value)) {
                value = Object.getPrototypeOf(value);
                if (value === this) return true;
            }
            return false;
        },
        propertyIsEnumerable: function (key) { return (Math.max(attributes(this, key), 0) & ENUMERABLE) !== 0; },
        toLocaleString: function () { return this.toString(); }
    });

    var slice = /** @param {any} list @param {number} start */ function (list, start) {
        var rest = [];
        for (var index = start; index < list.length; index++) rest.push(list[index]);
        return rest;
    };

    vm.define(Function.prototype, {
        bind: function (self) {
            var target = vm.callable(this), first = slice(arguments, 1);
            /** @this {any} @returns {any} */
            function bound() {
                var all = first.length === 0 ? arguments : first.concat(slice(arguments, 0));
                // Only `new` gives it a `this` that has just been made.
                var isNew = isObject(this) && Object.getPrototypeOf(this) === target.prototype && keys(this).length === 0;
                return target.apply(isNew ? this : self, all);
            }
            put(bound, "prototype", target.prototype, 0);
            put(bound, "length", Math.max(target.length - first.length, 0), CONFIGURABLE);
            put(bound, "name", "bound " + target.name, CONFIGURABLE);
            return bound;
        }
    });

    vm.define(Error.prototype, {
        toString: function () {
            var name = this.name === undefined ? "Error" : String(this.name);
            var message = this.message === undefined ? "" : String(this.message);
            return name && message ? name + ": " + message : name + message;
        }
    });

    /** @param {any} value */
    function text(value) {
        if (value === null || value === undefined) throw new TypeError("a String method was called on " + value);
        return String(value);
    }

    /** What `replace` puts in for a match, by the `$` patterns in `template`.
     * @param {string} template @param {string} before @param {string} match @param {string} after */
    function expand(template, before, match, after) {
        var result = "";
        for (var at = 0; at < template.length; at++) {
            var which = template[at] === "$" && at + 1 < template.length ? "$&`'".indexOf(template[at + 1]) : -1;
            result += which < 0 ? template[at] : ["$", match, before, after][which];
            if (which >= 0) at++;
        }
        return result;
    }

    vm.define(String.prototype, {
        concat: function () { return text(this) + slice(arguments, 0).map(String).join(""); },
        match: noRegularExpressions,
        search: noRegularExpressions,
        toLocaleLowerCase: function () { return text(this).toLowerCase(); },
        toLocaleUpperCase: function () { return text(this).toUpperCase(); },
        // As in English: the alphabet first, and then small letters before capitals.
        localeCompare: function (other) {
            var a = text(this), b = String(other), x = a.toLowerCase(), y = b.toLowerCase();
            return x < y ? -1 : x > y ? 1 : a > b ? -1 : a < b ? 1 : 0;
        },
        repeat: function (count) {
            var piece = text(this), result = "";
            count = vm.integer(count);
            if (count < 0 || count === Infinity) throw new RangeError("Invalid count value: " + count);
            for (; count > 0; count = Math.floor(count / 2)) {
                if (count % 2) result += piece;
                if (count > 1) piece += piece;
            }
            return result;
        },
        replace: function (sought, replacement) {
            var whole = text(this), match = String(sought), at = whole.indexOf(match);
            if (at < 0) return whole;
            var before = whole.slice(0, at), after = whole.slice(at + match.length);
            var isComputed = typeof replacement === "function";
            return before + (isComputed ? String(replacement(match, at, whole)) : expand(String(replacement), before, match, after)) + after;
        }
    });

    vm.define(Number.prototype, {
        // As in English.
        toLocaleString: function () {
            var x = +this;
            if (x - x !== 0) return x !== x ? "NaN" : x < 0 ? "-\u221e" : "\u221e";
            var digits = Math.abs(x).toFixed(3), whole = digits.slice(0, -4), rest = String(+digits.slice(-4)).slice(1);
            for (; whole.length > 3; whole = whole.slice(0, -3)) rest = "," + whole.slice(-3) + rest;
            return (x < 0 || 1 / x < 0 ? "-" : "") + whole + rest;
        }
    });
})($vm);
