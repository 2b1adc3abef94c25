// Array.prototype. Each method works on anything that has a length.

(/** @param {Intrinsics} vm */ function (vm) {
    "use strict";
    var TypeError = globalThis.TypeError, Object = globalThis.Object, String = globalThis.String;
    var Array = globalThis.Array, Math = globalThis.Math;
    var callable = vm.callable, integer = vm.integer, position = vm.position;
    var joinDense = vm.joinDense, sliceDense = vm.sliceDense, spliceDense = vm.spliceDense, appendDense = vm.appendDense;

    /** @param {any} value @returns {any} */
    function object(value) {
        if (value === null || value === undefined) throw new TypeError("an Array method was called on " + value);
        return typeof value === "object" ? value : Object(value);
    }

    /** @param {any} list */
    function lengthOf(list) {
        var length = list.length;
        return length === (length | 0) && length >= 0 ? length : Math.max(integer(length), 0);
    }

    /** Copies elements and holes. The two ranges may overlap.
     * @param {any} from @param {number} start @param {any} to @param {number} place @param {number} count */
    function copy(from, start, to, place, count) {
        for (var step = 0; step < count; step++) {
            var index = from === to && place > start ? count - 1 - step : step;
            if (start + index in from) to[place + index] = from[start + index];
            else delete to[place + index];
        }
    }

    /** @param {any} list @param {number} start @param {number} count */
    function part(list, start, count) {
        var result = new Array(count);
        copy(list, start, result, 0, count);
        return result;
    }

    /** Puts `items` from `first` on in place of `count` elements.
     * @param {any} list @param {number} start @param {number} count @param {IArguments} items @param {number} first */
    function replace(list, start, count, items, first) {
        var length = lengthOf(list), added = Math.max(items.length - first, 0), end = length - count + added;
        if (added !== count) copy(list, start + count, list, start + added, length - start - count);
        if (!Array.isArray(list)) for (var stale = end; stale < length; stale++) delete list[stale];
        for (var index = 0; index < added; index++) list[start + index] = items[first + index];
        return list.length = end;
    }

    /** @param {any} list @param {any} combine @param {IArguments} given @param {number} step */
    function fold(list, combine, given, step) {
        var length = lengthOf(list), index = step > 0 ? 0 : length - 1, total = given[1], hasTotal = given.length > 1;
        for (callable(combine); index >= 0 && index < length; index += step) {
            if (!(index in list)) continue;
            total = hasTotal ? combine(total, list[index], index, list) : list[index];
            hasTotal = true;
        }
        if (!hasTotal) throw new TypeError("Reduce of empty array with no initial value");
        return total;
    }

    /** @param {any} a @param {any} b */
    function asText(a, b) {
        a = String(a);
        b = String(b);
        return a < b ? -1 : a > b ? 1 : 0;
    }

    /** A stable merge sort, which gives `items` or another array.
     * @param {any[]} items @param {(a: any, b: any) => number} compare */
    function sorted(items, compare) {
        var length = items.length, RUN = 4, spare = new Array(length);
        for (var next = 1; next < length; next++) {
            var item = items[next], place = next;
            for (; place % RUN !== 0 && compare(item, items[place - 1]) < 0; place--) items[place] = items[place - 1];
            items[place] = item;
        }
        for (var width = RUN; width < length; width *= 2) {
            for (var out = 0; out < length;) {
                var left = out, middle = Math.min(out + width, length), right = middle, end = Math.min(middle + width, length);
                while (out < end) {
                    var takesRight = left === middle || right < end && compare(items[right], items[left]) < 0;
                    spare[out++] = takesRight ? items[right++] : items[left++];
                }
            }
            var merged = spare;
            spare = items;
            items = merged;
        }
        return items;
    }

    /** The arrays that are being joined, so that one that holds itself ends.
     * @type {any[]} */
    var joining = [];

    vm.define(Array.prototype, {
        toString: function () { return typeof this.join === "function" ? this.join() : Object.prototype.toString.call(this); },
        toLocaleString: function () {
            return part(object(this), 0, lengthOf(this)).map(function (item) {
                return item === null || item === undefined ? "" : item.toLocaleString();
            }).join();
        },
        join: function (separator) {
            var list = object(this), length = lengthOf(list), gap = separator === undefined ? "," : String(separator), text = "";
            var quick = joinDense(list, gap);
            if (quick !== undefined) return quick;
            if (joining.indexOf(list) >= 0) return "";
            joining.push(list);
            try {
                for (var index = 0; index < length; index++) {
                    var item = list[index];
                    if (index > 0) text += gap;
                    if (item !== null && item !== undefined) text += String(item);
                }
            } finally {
                joining.pop();
            }
            return text;
        },
        concat: function () {
            /** @type {any[]} */
            var result = [];
            for (var index = -1; index < arguments.length; index++) {
                var item = index < 0 ? object(this) : arguments[index], end = result.length;
                if (!Array.isArray(item)) {
                    result.push(item);
                } else if (!appendDense(result, item)) {
                    copy(item, 0, result, end, item.length);
                    result.length = end + item.length;
                }
            }
            return result;
        },
        slice: function (from, to) {
            var quick = sliceDense(this, from, to);
            if (quick) return quick;
            var list = object(this), length = lengthOf(list), start = position(from, length, 0);
            return part(list, start, Math.max(position(to, length, length) - start, 0));
        },
        splice: function (from, howMany) {
            var quick = spliceDense(this, arguments);
            if (quick) return quick;
            var list = object(this), length = lengthOf(list), start = position(from, length, 0);
            var count = Math.min(arguments.length === 1 ? length : Math.max(integer(howMany), 0), length - start);
            var removed = part(list, start, count);
            replace(list, start, count, arguments, 2);
            return removed;
        },
        shift: function () {
            var list = object(this), length = lengthOf(list), first = length > 0 ? list[0] : undefined;
            if (length > 0 && vm.shiftDense(list)) return first;
            replace(list, 0, Math.min(length, 1), arguments, Infinity);
            return first;
        },
        unshift: function (first) {
            var isDone = arguments.length === 1 && spliceDense(this, [0, 0, first]);
            return isDone ? this.length : replace(object(this), 0, 0, arguments, 0);
        },
        reverse: function () {
            var list = object(this);
            for (var low = 0, high = lengthOf(list) - 1; low < high; low++, high--) {
                var hasLow = low in list, item = list[low];
                if (high in list) list[low] = list[high];
                else delete list[low];
                if (hasLow) list[high] = item;
                else delete list[high];
            }
            return list;
        },
        sort: function (compare) {
            var list = object(this), length = lengthOf(list), items = [], present = 0, index;
            compare = compare === undefined ? asText : callable(compare);
            for (index = 0; index < length; index++) {
                if (index in list) present++;
                if (list[index] !== undefined) items.push(list[index]);
            }
            items = sorted(items, compare);
            for (index = 0; index < present; index++) list[index] = items[index];
            for (; index < length; index++) delete list[index];
            return list;
        },
        fill: function (value, from, to) {
            var list = object(this), length = lengthOf(list), end = position(to, length, length);
            for (var index = position(from, length, 0); index < end; index++) list[index] = value;
            return list;
        },
        indexOf: function (sought, from) {
            var list = object(this), length = lengthOf(list);
            for (var index = position(from, length, 0); index < length; index++) {
                if (list[index] === sought && index in list) return index;
            }
            return -1;
        },
        lastIndexOf: function (sought, from) {
            var list = object(this), length = lengthOf(list), start = arguments.length > 1 ? integer(from) : length;
            for (var index = start < 0 ? length + start : Math.min(start, length - 1); index >= 0; index--) {
                if (list[index] === sought && index in list) return index;
            }
            return -1;
        },
        forEach: function (visit, self) {
            var list = object(this), length = lengthOf(list);
            callable(visit);
            for (var index = 0; index < length; index++) if (index in list) visit.call(self, list[index], index, list);
        },
        every: function (test, self) {
            var list = object(this), length = lengthOf(list);
            callable(test);
            for (var index = 0; index < length; index++) if (index in list && !test.call(self, list[index], index, list)) return false;
            return true;
        },
        some: function (test, self) {
            var list = object(this), length = lengthOf(list);
            callable(test);
            for (var index = 0; index < length; index++) if (index in list && test.call(self, list[index], index, list)) return true;
            return false;
        },
        map: function (change, self) {
            var list = object(this), length = lengthOf(list), result = new Array(length);
            callable(change);
            for (var index = 0; index < length; index++) if (index in list) result[index] = change.call(self, list[index], index, list);
            return result;
        },
        filter: function (test, self) {
            var list = object(this), length = lengthOf(list), result = [];
            callable(test);
            for (var index = 0; index < length; index++) {
                var item = list[index];
                if (index in list && test.call(self, item, index, list)) result.push(item);
            }
            return result;
        },
        reduce: function (combine) { return fold(object(this), combine, arguments, 1); },
        reduceRight: function (combine) { return fold(object(this), combine, arguments, -1); }
    });
})($vm);
