// Parses formulas into trees of objects, and evaluates them many times.
var rounds = 1;

function Constant(value) { this.value = value; }
Constant.prototype.evaluate = function () { return this.value; };

function Variable(index) { this.index = index; }
Variable.prototype.evaluate = function (values) { return values[this.index]; };

function Operation(symbol, left, right) { this.symbol = symbol; this.left = left; this.right = right; }
Operation.prototype.evaluate = function (values) {
    var a = this.left.evaluate(values), b = this.right.evaluate(values);
    switch (this.symbol) {
    case "+": return a + b;
    case "-": return a - b;
    case "*": return a * b;
    default: return a % b;
    }
};

function parse(text) {
    var at = 0;
    function chain(symbols, operand) {
        var tree = operand();
        while (at < text.length && symbols.indexOf(text[at]) >= 0) tree = new Operation(text[at++], tree, operand());
        return tree;
    }
    function sum() { return chain("+-", function () { return chain("*%", atom); }); }
    function atom() {
        var start = at, first = text[at++];
        if (first === "(") {
            var inner = sum();
            if (text[at++] === ")") return inner;
        } else if (first >= "x") {
            return new Variable(first.charCodeAt(0) - 120);
        } else if (first >= "0" && first <= "9") {
            while (text[at] >= "0" && text[at] <= "9") at++;
            return new Constant(parseInt(text.substring(start, at), 10));
        }
        throw new SyntaxError("unexpected " + first);
    }
    return sum();
}

var FORMULAS = ["(x*x+y*y+z)%97*(x+3)-12", "x*(y+z*(x+17))%1009+(y+1)*(z+2)", "((x+1)*(y+2)+(z+3)*4)%251-x", "x+*2"], total = 0;
for (var round = 0; round < rounds; round++) {
    for (var i = 0; i < FORMULAS.length; i++) {
        try {
            var tree = parse(FORMULAS[i]);
            for (var x = 0; x < 300; x++) total = total + tree.evaluate([x, round % 50, i]) | 0;
        } catch (error) {
            total += error.message.length;
        }
    }
}
print(total);
