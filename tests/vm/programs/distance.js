// The edit distance between strands of DNA.
var rounds = 1;

function strand(length, seed) {
    var text = "";
    while (text.length < length) text += "acgt".charAt((seed = seed * 75 % 65537) >> 4 & 3);
    return text;
}

function distance(a, b) {
    var row = [], i, j;
    for (j = 0; j <= b.length; j++) row[j] = j;
    for (i = 1; i <= a.length; i++) {
        var diagonal = row[0]++;
        for (j = 1; j <= b.length; j++) {
            var replaced = diagonal + (a[i - 1] === b[j - 1] ? 0 : 1);
            diagonal = row[j];
            row[j] = Math.min(replaced, Math.min(diagonal, row[j - 1]) + 1);
        }
    }
    return row[b.length];
}

var total = 0;
for (var round = 0; round < rounds; round++) total += distance(strand(120, round % 999 + 1), strand(130, round % 777 + 5));
print(total);
