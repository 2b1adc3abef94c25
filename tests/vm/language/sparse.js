// Indices that lie far apart take no room between them, however they come.
var doubling = {}, rising = [], rows = [], i, sum = 0;
for (i = 1; i < 4e9; i *= 2) doubling[i] = i;
for (i = 1; i < 4e9; i = Math.ceil(i * 1.5)) rising[i] = 1;
for (i = 0; i < 300; i++) (rows[i] = [])[900000 + i] = i;
print(Object.keys(doubling).length, doubling[1 << 30], Object.keys(rising), rising.length, rows[299].length, rows[7][900007]);

// They become ordinary elements again once there are enough.
var backward = [], scattered = {}, named = [];
named.name = "n";
for (i = 1499; i >= 0; i--) backward[i] = named[i] = scattered[i * 7 % 1500] = i;
backward.push(5);
backward.tag = scattered.tag = 1;
for (i = 0; i < 1502; i++) sum += (backward[i] | 0) + (named[i] | 0) + (scattered[i] | 0);
print(sum, backward.length, backward.pop(), Object.keys(backward).slice(-2), Object.keys(scattered).slice(-2), named.name);

var queue = { name: "queue" }, head = 0;
for (i = 0; i < 3000; i++) {
    queue[i] = i;
    if (i > 2) delete queue[head++];
}
print(Object.keys(queue), queue[2998], queue[5]);
