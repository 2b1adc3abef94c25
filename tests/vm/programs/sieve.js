// The sieve of Eratosthenes, on an array of booleans and on packed bits.
var rounds = 1;

function plain(limit) {
    var isPrime = new Array(limit + 1), count = 0, i, k;
    for (i = 2; i <= limit; i++) isPrime[i] = true;
    for (i = 2; i <= limit; i++) {
        if (!isPrime[i]) continue;
        for (k = i + i; k <= limit; k += i) isPrime[k] = false;
        count++;
    }
    return count;
}

function packed(limit) {
    var words = new Int32Array(limit + 32 >> 5), count = 0;
    for (var i = 2; i <= limit; i++) {
        if (words[i >> 5] & 1 << (i & 31)) continue;
        for (var k = i + i; k <= limit; k += i) words[k >> 5] |= 1 << (k & 31);
        count++;
    }
    return count;
}

var total = 0;
for (var round = 0; round < rounds; round++) total += plain(10000 + round % 100) + packed(10000);
print(total);
