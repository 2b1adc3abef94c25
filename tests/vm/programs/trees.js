// Builds and drops binary trees, beside one that stays.
var rounds = 1;

function Tree(left, right, item) {
    this.left = left;
    this.right = right;
    this.item = item;
}

Tree.prototype.check = function () {
    return this.left === null ? this.item : this.item + this.left.check() - this.right.check();
};

function grow(item, depth) {
    if (depth === 0) return new Tree(null, null, item);
    return new Tree(grow(2 * item - 1, depth - 1), grow(2 * item, depth - 1), item);
}

var old = grow(0, 8), total = 0;
for (var round = 0; round < rounds; round++) {
    for (var depth = 4; depth <= 8; depth += 2) {
        for (var i = 1; i <= 1 << 10 - depth; i++) total += grow(i, depth).check();
    }
}
print(total, old.check());
