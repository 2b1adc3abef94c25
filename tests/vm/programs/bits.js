// Counts and reverses bits in several ways.
var rounds = 1;

function byLoop(x) {
    var count = 0;
    for (var mask = 1; mask < 0x100; mask <<= 1) if (x & mask) count++;
    return count;
}

function byHalves(x) {
    x -= x >>> 1 & 0x55555555;
    x = (x & 0x33333333) + (x >>> 2 & 0x33333333);
    x = x + (x >>> 4) & 0x0f0f0f0f;
    x += x >>> 8;
    return x + (x >>> 16) & 63;
}

function reversed(x) {
    var result = 0;
    for (var bit = 0; bit < 32; bit++, x >>>= 1) result = result << 1 | x & 1;
    return result >>> 0;
}

var total = 0;
for (var round = 0; round < rounds; round++) {
    for (var i = 0; i < 2000; i++) total = (total + byLoop(i) + byHalves(reversed(i * 40503 + round))) % 1000003;
}
print(total);
