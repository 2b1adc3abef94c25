// The most flips that any ordering of seven pancakes takes.
var rounds = 1;

function fannkuch(n) {
    var order = [], copy = [], counts = [], most = 0, i;
    for (i = 0; i < n; i++) order[i] = copy[i] = i, counts[i] = 0;
    for (var level = 1; level < n;) {
        var flips = 0, first;
        for (i = 0; i < n; i++) copy[i] = order[i];
        for (; (first = copy[0]) !== 0; flips++) {
            for (var low = 0, high = first; low < high; low++, high--) {
                var held = copy[low];
                copy[low] = copy[high];
                copy[high] = held;
            }
        }
        if (flips > most) most = flips;
        for (level = 1; level < n; level++) {
            first = order[0];
            for (i = 0; i < level; i++) order[i] = order[i + 1];
            order[level] = first;
            if (++counts[level] <= level) break;
            counts[level] = 0;
        }
    }
    return most;
}

var total = 0;
for (var round = 0; round < rounds; round++) total += fannkuch(7);
print(total);
