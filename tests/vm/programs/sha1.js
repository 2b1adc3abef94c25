// SHA-1 of strings, in the style of the old libraries that add in halves.
var rounds = 1;

function add(a, b) {
    var low = (a & 0xffff) + (b & 0xffff);
    return (a >> 16) + (b >> 16) + (low >> 16) << 16 | low & 0xffff;
}

function rotate(x, by) { return x << by | x >>> 32 - by; }

function mix(t, b, c, d) {
    if (t < 20) return add(b & c | ~b & d, 0x5a827999);
    if (t < 40) return add(b ^ c ^ d, 0x6ed9eba1);
    if (t < 60) return add(b & c | b & d | c & d, 0x8f1bbcdc | 0);
    return add(b ^ c ^ d, 0xca62c1d6 | 0);
}

function sha1(text) {
    var words = [], w = new Array(80), state = [0x67452301, -0x10325477, -0x67452302, 0x10325476, -0x3c2d1e10], i;
    for (i = 0; i < text.length; i++) words[i >> 2] |= text.charCodeAt(i) << 24 - i % 4 * 8;
    words[i >> 2] |= 0x80 << 24 - i % 4 * 8;
    words[(i + 8 >> 6 << 4) + 15] = 8 * i;
    for (i = 0; i < words.length; i += 16) {
        var a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
        for (var t = 0; t < 80; t++) {
            w[t] = t < 16 ? words[i + t] | 0 : rotate(w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16], 1);
            var next = add(add(rotate(a, 5), mix(t, b, c, d)), add(e, w[t]));
            e = d; d = c; c = rotate(b, 30); b = a; a = next;
        }
        state = [add(state[0], a), add(state[1], b), add(state[2], c), add(state[3], d), add(state[4], e)];
    }
    return state.map(function (word) { return ("0000000" + (word >>> 0).toString(16)).slice(-8); }).join("");
}

var digest = sha1("abc");
print(digest);
for (var round = 0; round < rounds; round++) digest = sha1(new Array(80).join(digest));
print(digest);
