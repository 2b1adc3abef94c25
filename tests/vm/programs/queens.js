// Counts the ways to place seven queens, by backtracking.
var rounds = 1;

function solutions(n) {
    var columns = [], rising = [], falling = [];
    function place(row) {
        if (row === n) return 1;
        var found = 0;
        for (var column = 0; column < n; column++) {
            if (columns[column] || rising[row + column] || falling[row - column + n]) continue;
            columns[column] = rising[row + column] = falling[row - column + n] = true;
            found += place(row + 1);
            columns[column] = rising[row + column] = falling[row - column + n] = false;
        }
        return found;
    }
    return place(0);
}

var total = 0;
for (var round = 0; round < rounds * 4; round++) total += solutions(7);
print(total);
