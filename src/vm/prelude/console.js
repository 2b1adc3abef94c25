// console.log, which lays values out as node does.

(/** @param {Intrinsics} vm */ function (vm) {
    "use strict";
    var Object = globalThis.Object, String = globalThis.String, Array = globalThis.Array, Math = globalThis.Math;
    var everything = /** @type {any} */ (globalThis), print = everything.print, classOf = Object.prototype.toString;
    var parseInt = globalThis.parseInt, parseFloat = globalThis.parseFloat;
    var WIDTH = 80, MAX_DEPTH = 2, MAX_ITEMS = 100;

    /** @param {string} text */
    function quoted(text) {
        var quote = text.indexOf("'") < 0 ? "'" : text.indexOf('"') < 0 ? '"' : text.indexOf("`") < 0 ? "`" : "'";
        return quote + text.split("").map(function (unit) {
            var code = unit.charCodeAt(0), known = "\b\t\n\f\r\\".indexOf(unit);
            if (known >= 0 || unit === quote) return "\\" + (known >= 0 ? "btnfr\\"[known] : unit);
            return code < 32 || code >= 127 && code < 160 ? "\\x" + (256 + code).toString(16).slice(1).toUpperCase() : unit;
        }).join("") + quote;
    }

    /** A string that is too wide is quoted a line at a time.
     * @param {string} text @param {number} indent */
    function linesOf(text, indent) {
        if (text.length <= WIDTH - indent - 4) return quoted(text);
        var lines = text.split("\n"), last = /** @type {string} */ (lines.pop());
        lines = lines.map(function (line) { return line + "\n"; }).concat(last || []);
        return lines.map(quoted).join(" +\n" + " ".repeat(indent + 2));
    }

    /** @param {string} key */
    function isWord(key) {
        return key !== "" && key.split("").every(function (c, index) {
            return c === "_" || c >= "a" && c <= "z" || c >= "A" && c <= "Z" || index > 0 && c >= "0" && c <= "9";
        });
    }

    /** @param {number} count @param {string} noun */
    function counted(count, noun) {
        return count + " " + noun + (count === 1 ? "" : "s");
    }

    /** Puts many short items in columns, and gives the rows.
     * @param {string[]} items @param {number} count How many of them may be. @param {number} indent @param {boolean} areNumbers */
    function rowsOf(items, count, indent, areNumbers) {
        var total = 0, widest = 0, rows = [], index;
        for (index = 0; index < count; index++) {
            total += items[index].length + 2;
            widest = Math.max(widest, items[index].length + 2);
        }
        if (widest * 3 + indent >= WIDTH || total / widest <= 5 && widest > 8) return items;
        var cell = Math.max(widest - 3 - Math.sqrt(widest - total / items.length), 1);
        var columns = Math.min(Math.round(Math.sqrt(2.5 * cell * count) / cell), Math.floor((WIDTH - indent) / widest), 12);
        if (columns <= 1) return items;
        var widths = new Array(columns).fill(0);
        for (index = 0; index < count; index++) widths[index % columns] = Math.max(widths[index % columns], items[index].length);
        for (var first = 0; first < count; first += columns) {
            var row = "", end = Math.min(first + columns, count);
            for (index = first; index < end; index++) {
                var padding = " ".repeat(widths[index - first] - items[index].length), isLast = index === end - 1;
                row += (areNumbers ? padding : "") + items[index] + (isLast ? "" : areNumbers ? ", " : ", " + padding);
            }
            rows.push(row);
        }
        return rows.concat(items.slice(count));
    }

    /** @param {any} list @param {(value: any) => string} show */
    function itemsOf(list, show) {
        var items = [], index = 0;
        while (index < list.length && items.length < MAX_ITEMS) {
            var start = index;
            while (index < list.length && !(index in list)) index++;
            items.push(index > start ? "<" + counted(index - start, "empty item") + ">" : show(list[index++]));
        }
        return index < list.length ? items.concat("... " + counted(list.length - index, "more item")) : items;
    }

    /** The name of the nearest constructor that `value` is an instance of.
     * @param {any} value */
    function makerOf(value) {
        for (var link = value; link !== null; link = Object.getPrototypeOf(link)) {
            var maker = vm.attributes(link, "constructor") >= 0 && link.constructor;
            if (typeof maker === "function" && maker.name !== "" && value instanceof maker) return maker.name;
        }
        return "[Object: null prototype]";
    }

    /** @param {any} value @param {any[]} path The objects around it. @param {any[]} circular Those found inside themselves.
     * @returns {string} */
    function inspect(value, path, circular) {
        if (typeof value === "string") return linesOf(value, 2 * path.length);
        if (Object(value) !== value) return Object.is(value, -0) ? "-0" : String(value);
        if (path.indexOf(value) >= 0) {
            if (circular.indexOf(value) < 0) circular.push(value);
            return "[Circular *" + (circular.indexOf(value) + 1) + "]";
        }
        var kind = classOf.call(value).slice(8, -1), maker = makerOf(value), indent = 2 * path.length;
        var isList = kind.slice(-5) === "Array", isSimple = !isList && kind !== "Object" && kind !== "Arguments";
        var keys = Object.keys(value).filter(function (key) { return !isList && kind !== "String" || String(+key >>> 0) !== key; });
        var title = kind === "Arguments" ? "[Arguments]" : maker === kind && (kind === "Array" || kind === "Object") ? "" : maker;
        if (isList && title === maker) title += "(" + value.length + ")";
        if (kind === "Function") title = "[Function" + (value.name ? ": " + value.name : " (anonymous)") + "]";
        if (kind === "Error") title = path.length > 0 ? "[" + value + "]" : String(value);
        if (kind === "Number" || kind === "String" || kind === "Boolean") title = "[" + kind + ": " + inspect(value.valueOf(), [], []) + "]";
        if (isSimple && keys.length === 0) return title;

        var open = (title && title + " ") + (isList ? "[" : "{"), close = isList ? "]" : "}";
        if (keys.length === 0 && !(isList && value.length > 0)) return open + close;
        if (path.length > MAX_DEPTH) return maker[0] === "[" ? maker : "[" + maker + "]";
        var inner = path.concat([value]), show = /** @param {any} item */ function (item) { return inspect(item, inner, circular); };
        var items = isList ? itemsOf(value, show) : [], listed = items.length;
        items = items.concat(keys.map(function (key) { return (isWord(key) ? key : quoted(key)) + ": " + show(value[key]); }));
        if (circular.indexOf(value) >= 0) open = "<ref *" + (circular.indexOf(value) + 1) + "> " + open;

        var lines = items, areNumbers = items.every(function (_, index) { return typeof value[index] === "number"; });
        if (isList && items.length > 6) lines = rowsOf(items, items.length - +(listed > MAX_ITEMS), indent, areNumbers);
        var line = items.join(", "), fits = line.length + open.length + indent + 12 <= WIDTH;
        if (lines === items && fits && line.indexOf("\n") < 0) return open + " " + line + " " + close;
        var margin = "\n" + " ".repeat(indent);
        return open + margin + "  " + lines.join("," + margin + "  ") + margin + close;
    }

    /** @param {any} value */
    function word(value) {
        return typeof value === "string" ? value : inspect(value, [], []);
    }

    /** @type {Methods} */
    var FORMATS = {
        c: function () { return ""; },
        s: function (value) {
            var method = typeof value === "object" && value !== null && value.toString;
            return typeof method === "function" && String(method).indexOf("[native code]") < 0 ? String(value) : word(value);
        },
        d: function (value) { return word(+value); },
        i: function (value) { return word(parseInt(value)); },
        f: function (value) { return word(parseFloat(value)); },
        o: function (value) { return inspect(value, [], []); },
        O: function (value) { return inspect(value, [], []); }
    };

    /** Fills the `%` directives of `template` from the start of `values`, and removes those that it uses.
     * @param {string} template @param {any[]} values */
    function format(template, values) {
        var text = "";
        for (var at = 0; at < template.length; at++) {
            var letter = template[at] === "%" ? template.charAt(at + 1) : "";
            var isDirective = values.length > 0 && vm.attributes(FORMATS, letter) >= 0;
            text += isDirective ? FORMATS[letter](values.shift()) : template[at];
            if (isDirective || letter === "%") at++;
        }
        return text;
    }

    everything.console = {
        log: function () {
            var values = Array.prototype.slice.call(arguments);
            var first = values.length > 1 && typeof values[0] === "string" ? [format(values.shift(), values)] : [];
            print(first.concat(values.map(word)).join(" "));
        }
    };
})($vm);
