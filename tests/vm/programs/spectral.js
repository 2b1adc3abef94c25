// The spectral norm of an infinite matrix, by the power method.
var rounds = 1;

function entry(i, j) { return 1 / ((i + j) * (i + j + 1) / 2 + i + 1); }

function multiply(from, to, isTransposed) {
    for (var i = 0; i < from.length; i++) {
        var sum = 0;
        for (var j = 0; j < from.length; j++) sum += from[j] * (isTransposed ? entry(j, i) : entry(i, j));
        to[i] = sum;
    }
}

function norm(n) {
    var u = [], v = [], w = [], uv = 0, vv = 0, i;
    for (i = 0; i < n; i++) u[i] = 1, v[i] = w[i] = 0;
    for (i = 0; i < 5; i++) {
        multiply(u, w, false); multiply(w, v, true);
        multiply(v, w, false); multiply(w, u, true);
    }
    for (i = 0; i < n; i++) uv += u[i] * v[i], vv += v[i] * v[i];
    return Math.sqrt(uv / vv);
}

var total = 0;
for (var round = 0; round < rounds; round++) total += norm(30);
print(total.toFixed(9));
