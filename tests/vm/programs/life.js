// Conway's Life on a torus.
var rounds = 1;

var Life = (function () {
    var WIDTH = 32, HEIGHT = 24, cells = new Uint8Array(WIDTH * HEIGHT), next = new Uint8Array(WIDTH * HEIGHT);

    function at(x, y) { return cells[(y + HEIGHT) % HEIGHT * WIDTH + (x + WIDTH) % WIDTH]; }

    function neighbours(x, y) {
        var count = -at(x, y);
        for (var dy = -1; dy <= 1; dy++) count += at(x - 1, y + dy) + at(x, y + dy) + at(x + 1, y + dy);
        return count;
    }

    return {
        sow: function (seed) { for (var i = 0; i < cells.length; i++) cells[i] = (seed = seed * 75 % 65537) % 3 === 0; },
        step: function () {
            var alive = 0, old = cells;
            for (var y = 0; y < HEIGHT; y++) {
                for (var x = 0; x < WIDTH; x++) {
                    var count = neighbours(x, y);
                    alive += next[y * WIDTH + x] = count === 3 || count === 2 && at(x, y) ? 1 : 0;
                }
            }
            cells = next;
            next = old;
            return alive;
        }
    };
})();

var total = 0;
for (var round = 0; round < rounds; round++) {
    Life.sow(round % 1000 + 1);
    for (var generation = 0; generation < 3; generation++) total += Life.step();
}
print(total);
