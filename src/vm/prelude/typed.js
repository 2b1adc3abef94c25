// The methods of typed arrays and their buffers, and DataView.

(/** @param {Intrinsics} vm */ function (vm) {
    "use strict";
    var RangeError = globalThis.RangeError, TypeError = globalThis.TypeError, Object = globalThis.Object;
    var ArrayBuffer = globalThis.ArrayBuffer, Uint8Array = globalThis.Uint8Array, Math = globalThis.Math;
    var position = vm.position, everything = /** @type {any} */ (globalThis), generic = /** @type {any} */ (Array.prototype);

    /** @type {Methods} */
    var methods = {
        set: function (source, offset) {
            var start = vm.integer(offset), length = source.length;
            if (start < 0 || start + length > this.length) throw new RangeError("offset is out of bounds");
            if (source.buffer === this.buffer) source = new source.constructor(source);
            for (var index = 0; index < length; index++) this[start + index] = source[index];
        },
        subarray: function (from, to) {
            var start = position(from, this.length, 0), length = Math.max(position(to, this.length, this.length) - start, 0);
            return new this.constructor(this.buffer, this.byteOffset + start * this.BYTES_PER_ELEMENT, length);
        },
        slice: function (from, to) { return new this.constructor(this.subarray(from, to)); },
        copyWithin: function (place, from, to) {
            var start = position(place, this.length, 0);
            this.set(this.subarray(from, to).subarray(0, this.length - start), start);
            return this;
        },
        map: function (change, self) { return new this.constructor(generic.map.call(this, change, self)); },
        filter: function (test, self) { return new this.constructor(generic.filter.call(this, test, self)); },
        sort: function (compare) { return generic.sort.call(this, compare === undefined ? ascending : compare); }
    };
    "every fill forEach indexOf join lastIndexOf reduce reduceRight reverse some toString".split(" ").forEach(function (name) {
        methods[name] = generic[name];
    });
    var typedPrototype = vm.typedPrototype, isPrototypeOf = Object.prototype.isPrototypeOf;
    vm.define(typedPrototype, methods);

    /** -0 comes before 0, and NaN last.
     * @param {number} a @param {number} b */
    function ascending(a, b) {
        return a !== a ? +(b === b) : b !== b ? -1 : a - b || 1 / a - 1 / b;
    }

    vm.define(ArrayBuffer, {
        isView: function (value) { return isPrototypeOf.call(typedPrototype, value) || value instanceof DataView; }
    });
    vm.define(ArrayBuffer.prototype, {
        slice: function (from, to) { return new Uint8Array(this).slice(from, to).buffer; }
    });

    vm.define(globalThis, {
        DataView: function (buffer, offset, length) {
            if (!(buffer instanceof ArrayBuffer)) throw new TypeError("First argument to DataView must be an ArrayBuffer");
            var bytes = new Uint8Array(buffer, offset, length);
            Object.defineProperties(this, {
                buffer: { value: buffer },
                byteOffset: { value: bytes.byteOffset },
                byteLength: { value: bytes.length },
                _bytes: { value: bytes }
            });
        }
    });

    var scratch = new Uint8Array(8);
    "Int8 Uint8 Int16 Uint16 Int32 Uint32 Float32 Float64".split(" ").forEach(function (type) {
        var cell = new everything[type + "Array"](scratch.buffer, 0, 1), size = cell.BYTES_PER_ELEMENT;
        /** @param {any} view @param {any} offset */
        function start(view, offset) {
            offset = vm.integer(offset);
            if (offset < 0 || offset + size > view.byteLength) throw new RangeError("Offset is outside the bounds of the DataView");
            return offset;
        }
        /** @type {Methods} */
        var access = {};
        access["get" + type] = function (offset, isLittle) {
            for (var at = start(this, offset), index = 0; index < size; index++) {
                scratch[isLittle ? index : size - 1 - index] = this._bytes[at + index];
            }
            return cell[0];
        };
        access["set" + type] = function (offset, value, isLittle) {
            var at = start(this, offset);
            cell[0] = value;
            for (var index = 0; index < size; index++) this._bytes[at + index] = scratch[isLittle ? index : size - 1 - index];
        };
        vm.define(DataView.prototype, access);
    });
})($vm);
