// Carves a maze with a stack, and solves it with a queue.
var rounds = 1;

var SIDE = 41, STEPS = [-1, 1, -SIDE, SIDE], seed = 3;

function carve() {
    var open = [], stack = [SIDE + 1];
    for (var i = 0; i < SIDE * SIDE; i++) open.push(false);
    open[SIDE + 1] = true;
    while (stack.length > 0) {
        var here = stack[stack.length - 1];
        var ways = STEPS.filter(function (step) {
            var to = here + 2 * step;
            return open[to] === false && to % SIDE % 2 === 1 && Math.floor(to / SIDE) % 2 === 1;
        });
        if (ways.length === 0) {
            stack.pop();
            continue;
        }
        var way = ways[(seed = seed * 75 % 65537) % ways.length];
        open[here + way] = open[here + 2 * way] = true;
        stack.push(here + 2 * way);
    }
    return open;
}

function solve(open) {
    var queue = [{ at: SIDE + 1, steps: 0 }];
    for (;;) {
        var walker = queue.shift();
        if (walker.at === SIDE * SIDE - SIDE - 2) return walker.steps;
        open[walker.at] = false;
        for (var i = 0; i < 4; i++) if (open[walker.at + STEPS[i]]) queue.push({ at: walker.at + STEPS[i], steps: walker.steps + 1 });
    }
}

var total = 0;
for (var round = 0; round < rounds; round++) total += solve(carve());
print(total);
