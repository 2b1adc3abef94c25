// CRC-32, Adler-32, FNV-1a and a multiplicative hash, over bytes.
var rounds = 1;

const table = new Uint32Array(256);
for (let n = 0; n < 256; n++) {
    let c = n;
    for (let k = 0; k < 8; k++) c = c & 1 ? 0xedb88320 ^ c >>> 1 : c >>> 1;
    table[n] = c;
}

const hashes = [
    function (bytes) {
        let crc = 0xffffffff;
        for (let i = 0; i < bytes.length; i++) crc = table[(crc ^ bytes[i]) & 255] ^ crc >>> 8;
        return ~crc >>> 0;
    },
    function (bytes) {
        let a = 1, b = 0;
        for (let i = 0; i < bytes.length; i++) b = (b + (a = (a + bytes[i]) % 65521)) % 65521;
        return b * 65536 + a;
    },
    function (bytes) {
        let hash = 2166136261;
        for (let i = 0; i < bytes.length; i++) {
            hash ^= bytes[i];
            hash += (hash << 1) + (hash << 4) + (hash << 7) + (hash << 8) + (hash << 24);
        }
        return hash >>> 0;
    },
    function (bytes) {
        let hash = 5381;
        for (let i = 0; i < bytes.length; i++) hash = hash * 33 + bytes[i] >>> 0;
        return hash;
    }
];

const bytes = new Uint8Array(4096);
let seed = 1, total = 0;
for (let round = 0; round < rounds; round++) {
    for (let i = 0; i < bytes.length; i++) bytes[i] = (seed = seed * 16807 % 2147483647) >> 8;
    for (let i = 0; i < hashes.length; i++) total = (total + hashes[i](bytes)) % 4294967296;
}
print(total);
