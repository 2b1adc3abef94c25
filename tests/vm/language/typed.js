// Typed arrays: conversions, shared buffers and byte order.
function attempt(f) { try { return f(); } catch (error) { return error.name; } }
var inputs = [0, -0, 1.5, 2.5, -1, 127, 128, 255, 256, 300.7, 32768, 65537, 2147483648, 4294967297, -1e10, 1e30, NaN, Infinity, "7", true, null, undefined];
[Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array, Uint32Array, Float32Array, Float64Array].forEach(function (Type) {
    var list = new Type(inputs.length), sum = 0;
    for (var turn = 0; turn < 5; turn++) for (var i = 0; i < inputs.length; i++) { list[i] = inputs[i]; sum += list[i] || 0; }
    list[-1] = list[100] = list[0.5] = 9;
    print(Type.name, Type.BYTES_PER_ELEMENT, list.join(" "), sum, list[100], list[-1], list.byteLength, new Uint8Array(list.buffer, 0, 16).join(""));
    print(new Type([3, 20, 1]).sort(), list.subarray(2, 5), list.slice(4, 6).map(function (x) { return x / 2; }), list.indexOf(127), Object.keys(new Type(2)));
});
var buffer = new ArrayBuffer(16), words = new Int32Array(buffer), doubles = new Float64Array(buffer), view = new DataView(buffer, 4);
for (var i = 0, nans = 0; i < 200; i++) {
    words[0] = i; words[1] = -1 - i % 10;
    if (typeof doubles[0] === "number" && doubles[0] !== doubles[0]) nans++;
}
view.setUint16(0, 0x1234); view.setFloat32(4, 1.5, true);
words.set(words.subarray(1, 3), 2);
print(nans, words, view.getUint8(0), view.getInt16(0, true), words.subarray(1).byteOffset, buffer.slice(4, 8).byteLength, words.buffer === buffer);
print(attempt(function () { return new Int32Array(buffer, 1); }), attempt(function () { return new Int8Array(-1); }), attempt(function () { words.set([1], 4); }), attempt(function () { return Int8Array(1); }));
print([words, view, buffer, [], null].map(ArrayBuffer.isView));
