// Base64 there and back, a character at a time.
var rounds = 1;

var DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", VALUES = [];
for (var digit = 0; digit < 64; digit++) VALUES[DIGITS.charCodeAt(digit)] = digit;

function encode(text) {
    var result = "";
    for (var i = 0; i < text.length; i += 3) {
        var bits = text.charCodeAt(i) << 16 | text.charCodeAt(i + 1) << 8 | text.charCodeAt(i + 2);
        result += DIGITS[bits >> 18] + DIGITS[bits >> 12 & 63];
        result += i + 1 < text.length ? DIGITS.charAt(bits >> 6 & 63) : "=";
        result += i + 2 < text.length ? DIGITS.charAt(bits & 63) : "=";
    }
    return result;
}

function decode(text) {
    var result = "", bits = 0, count = 0;
    for (var i = 0; i < text.length && text.charAt(i) !== "="; i++) {
        bits = bits << 6 & 0xffff | VALUES[text.charCodeAt(i)];
        if ((count += 6) >= 8) result += String.fromCharCode(bits >> (count -= 8) & 255);
    }
    return result;
}

var text = "";
for (var i = 0; i < 4000; i++) text += String.fromCharCode(32 + i * i % 95);
for (var round = 0; round < rounds; round++) if (decode(encode(text)) !== text) throw new Error("changed");
print(encode(text).slice(-40));
