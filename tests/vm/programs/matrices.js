// Multiplies arrays of arrays, and solves the result by elimination.
var rounds = 1;

(function () {
    "use strict";
    function matrix(n, entry) {
        var rows = [];
        for (var i = 0; i < n; i++) {
            rows.push([]);
            for (var j = 0; j < n; j++) rows[i].push(entry(i, j));
        }
        return rows;
    }

    function product(a, b) {
        return matrix(a.length, function (i, j) {
            var sum = 0;
            for (var k = 0; k < a.length; k++) sum += a[i][k] * b[k][j];
            return sum;
        });
    }

    function logDeterminant(m) {
        var sum = 0;
        for (var pivot = 0; pivot < m.length; pivot++) {
            sum += Math.log(Math.abs(m[pivot][pivot]));
            for (var i = pivot + 1; i < m.length; i++) {
                var factor = m[i][pivot] / m[pivot][pivot];
                for (var j = pivot; j < m.length; j++) m[i][j] -= factor * m[pivot][j];
            }
        }
        return sum;
    }

    var total = 0, a = matrix(24, function (i, j) { return i === j ? 30 : (i * 7 + j * 3) % 11 / 8; });
    for (var round = 0; round < rounds; round++) total += logDeterminant(product(a, a));
    print(total.toPrecision(12));
})();
