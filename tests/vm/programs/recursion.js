// Ackermann, Fibonacci and Takeuchi.
var rounds = 1;

function ackermann(m, n) {
    if (m === 0) return n + 1;
    return ackermann(m - 1, n === 0 ? 1 : ackermann(m, n - 1));
}

function fibonacci(n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function takeuchi(x, y, z) {
    return y >= x ? z : takeuchi(takeuchi(x - 1, y, z), takeuchi(y - 1, z, x), takeuchi(z - 1, x, y));
}

var total = 0;
for (var round = 0; round < rounds; round++) total += ackermann(3, 4) + fibonacci(19) + takeuchi(14, 9, 4);
print(total);
