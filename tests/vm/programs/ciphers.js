// RC4 and XTEA.
var rounds = 1;

function Stream(key) {
    var s = this.s = [], i, j = 0;
    for (i = 0; i < 256; i++) s[i] = i;
    for (i = 0; i < 256; i++) this.swap(i, j = (j + s[i] + key.charCodeAt(i % key.length)) % 256);
    this.i = this.j = 0;
}

Stream.prototype.swap = function (i, j) {
    var held = this.s[i];
    this.s[i] = this.s[j];
    this.s[j] = held;
};

Stream.prototype.next = function () {
    this.i = this.i + 1 & 255;
    this.j = this.j + this.s[this.i] & 255;
    this.swap(this.i, this.j);
    return this.s[this.s[this.i] + this.s[this.j] & 255];
};

function encipher(block, key) {
    var y = block[0], z = block[1], sum = 0;
    for (var turn = 0; turn < 32; turn++) {
        y = y + ((z << 4 ^ z >>> 5) + z ^ sum + key[sum & 3]) | 0;
        sum = sum + 0x9e3779b9 | 0;
        z = z + ((y << 4 ^ y >>> 5) + y ^ sum + key[sum >>> 11 & 3]) | 0;
    }
    block[0] = y;
    block[1] = z;
}

var block = [1, 2], key = [0, 0, 0, 0];
for (var round = 0; round < rounds; round++) {
    var stream = new Stream("secret " + round);
    for (var i = 0; i < 3200; i++) {
        key[i & 3] = key[i & 3] << 8 | stream.next();
        if (i % 16 === 15) encipher(block, key);
    }
}
print(block.join(" "));
