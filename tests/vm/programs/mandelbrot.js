// The Mandelbrot set, with every variable a global.
var rounds = 1;

var SIZE = 40, total = 0, x, y, re, im, turns;
for (var round = 0; round < rounds; round++) {
    for (y = 0; y < SIZE; y++) {
        for (x = 0; x < SIZE; x++) {
            var cr = 2.5 * x / SIZE - 2, ci = 2.4 * y / SIZE - 1.2;
            for (re = im = turns = 0; turns < 50 && re * re + im * im <= 4; turns++) {
                var next = re * re - im * im + cr;
                im = 2 * re * im + ci;
                re = next;
            }
            total += turns;
        }
    }
}
print(total);
