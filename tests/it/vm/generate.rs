//! Random scripts. Each is a hot loop, in which variables, elements and properties change type midway.

const INTEGERS: &[&str] =
    &["0", "1", "2", "3", "-1", "7", "31", "255", "-100", "65537", "1103515245", "2147483647", "-2147483648"];
const DOUBLES: &[&str] =
    &["0.5", "-2.5", "-0", "1e-3", "2147483648", "4294967295", "9007199254740991", "1e19", "NaN", "Infinity"];
const OTHERS: &[&str] =
    &["true", "false", "null", "undefined", "''", "'7'", "'a'", "'a longer piece of text'", "boxed"];
const OPERATORS: &[&str] = &[
    "+", "+", "+", "-", "-", "*", "*", "/", "%", "%", "&", "|", "^", "<<", ">>", ">>>", "<", "<=", ">", ">=", "==",
    "!=", "===", "!==", "&&", "||",
];
const ASSIGNMENTS: &[&str] = &["=", "=", "=", "+=", "-=", "*=", "%=", "^=", ">>>="];
const TYPED: &[&str] = &["Int8", "Uint8", "Uint8Clamped", "Int16", "Uint16", "Int32", "Uint32", "Float32", "Float64"];

/// `#` is an expression, `@` a place, `?` a small index, and `$` some statements.
const EXPRESSIONS: &[&str] = &[
    "(-(#))",
    "(~#)",
    "(!#)",
    "(+(#))",
    "(typeof #)",
    "(@++)",
    "(--@)",
    "(# | 0)",
    "(# >>> 0)",
    "((# * #) % #)",
    "((# + # + #) | 0)",
    "Math.floor(#)",
    "Math.ceil(#)",
    "Math.round(#)",
    "Math.trunc(#)",
    "Math.abs(#)",
    "Math.sqrt(#)",
    "Math.fround(#)",
    "Math.min(#, #)",
    "Math.max(#, #)",
    "Math.imul(#, #)",
    "Math.clz32(#)",
    "Math.floor(# / 3)",
    "text.charCodeAt(?)",
    "text[?]",
    "list.length",
    "list.pop()",
    "(? in list)",
    "list[#]",
    "[#, #][?]",
    "({ p: #, q: # }).p",
    "new Thing(#).twice()",
    "String.fromCharCode(65 + ?)",
    "(things[? % 3] instanceof Thing)",
    "things[? % 3].p",
    "(function (x) { return x - a; })(#)",
];
const CALLS: &[&str] =
    &["one(#, #)", "one(#)", "one.call(null, #, #, #)", "many(#, #)", "down(?, #)", "callees[? % 3](#, #)"];
const STATEMENTS: &[&str] = &[
    "if (#) { $ }",
    "if (#) { $ } else { $ }",
    "if (i % 5 < ?) { $ } else { $ }",
    "for (let k = 0; k < (i & 3); k++) { $ if (#) break; }",
    "switch (?) { case 0: $ case 1: break; case 2: $ break; case 3: case 4: case 5: note(1); case 7: case 8: break; default: $ }",
    "switch (#) { case 0: $ break; case 1: case 2: case 3: $ }",
    "try { $ if (i % 7 === ?) throw #; } catch (e) { note(e); } finally { $ }",
    "if (list.length < 12) list.push(cap(#));",
    "note(#);",
    "{ const saved = a; a = #; $ note(a); a = saved; }",
    "{ const held = b; b = c; c = held; }",
    "thing = things[? % 3];",
];

const PRELUDE: &str = "var hash = 0, text = 'sample', boxed = { valueOf: function () { return 3; } };
function note(x) {
    var words = x === 0 ? String(1 / x) : typeof x + x;
    for (var at = 0; at < words.length; at++) hash = hash * 31 + words.charCodeAt(at) | 0;
}
function cap(x) { return typeof x === 'string' && x.length > 30 ? x.length : x; }
function Thing(p) { this.p = p; }
Thing.prototype.twice = function () { return this.p + this.p; };
function many() { return one.apply(this, arguments) + arguments.length; }
var things = [new Thing(1), { q: 2, p: 0.5 }, new Thing(3)], thing = things[0], list = [1, 2, 3, 4, 5, 6];
";

struct Generator {
    random: fastrand::Rng,
    may_call: bool,
}

pub fn program(seed: u64) -> String {
    let mut g = Generator { random: fastrand::Rng::with_seed(seed), may_call: false };
    let mut text = format!("{PRELUDE}var typed = new {}Array(6);\n", g.pick(TYPED));
    text += &g.fill("var g = %, h = %;\nfunction one(a, b) { var c = a, i = 3; $ return cap(#); }\n", 1);
    text += &g.fill("function down(i, a) { var b = 1, c = a; return i > 0 ? cap(down(i - 1, cap(#)) + c) : a; }\n", 1);
    g.may_call = true;
    let changes = String::from_iter((0..4).map(|_| {
        let (turn, place) = (g.random.u32(70..110), g.place());
        let kind = [INTEGERS, DOUBLES, OTHERS][g.random.usize(..3)];
        format!("if (i === {turn}) {place} = {};\n", g.pick(kind))
    }));
    let body = g.fill("var a = %, b = %, c = %;\nfor (var i = 0; i < 130; i++) {\n$\n$\n", 2) + &changes;
    let body = body + "}\n[a, b, c, g, h, thing.p, list, typed].forEach(note);\n";
    let body = if g.random.u8(..4) == 0 { body } else { format!("(function () {{\n{body}}})();\n") };
    text + "var callees = [one, many, Math.max];\n" + &body + "print(hash);\n"
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    /// A `%` that is followed by a comma or a semicolon is a constant.
    fn fill(&mut self, template: &str, depth: u32) -> String {
        let parts = template.char_indices().map(|(at, c)| match (c, template[at + 1..].chars().next()) {
            ('#', _) => self.expression(depth),
            ('@', _) => self.place(),
            ('$', _) => String::from_iter((0..self.random.u8(1..3)).map(|_| self.statement(depth) + " ")),
            ('%', Some(',' | ';')) => self.constant().into(),
            ('?', _) if !template[..at].ends_with("> 0 ") => {
                self.pick(&["0", "2", "(i % 6)", "(i & 7)", "(i % 10)", "(a & 3)"]).into()
            }
            _ => c.into(),
        });
        parts.collect()
    }

    fn constant(&mut self) -> &'static str {
        let kind = [INTEGERS, INTEGERS, INTEGERS, INTEGERS, INTEGERS, DOUBLES, DOUBLES, OTHERS][self.random.usize(..8)];
        self.pick(kind)
    }

    fn place(&mut self) -> String {
        let place =
            self.pick(&["a", "a", "a", "b", "b", "c", "c", "g", "h", "thing.p", "thing.r", "list[?]", "typed[?]"]);
        self.fill(place, 0)
    }

    fn expression(&mut self, depth: u32) -> String {
        let template = match self.random.u8(..if depth == 0 { 5 } else { 16 }) {
            0 => return format!("({})", self.constant()),
            1 => "i",
            2..5 => "@",
            5..12 => {
                let (left, operator) = (self.expression(depth - 1), self.pick(OPERATORS));
                return format!("({left} {operator} {})", self.expression(depth - 1));
            }
            12 if self.may_call => self.pick(CALLS),
            _ => self.pick(EXPRESSIONS),
        };
        self.fill(template, depth.saturating_sub(1))
    }

    fn statement(&mut self, depth: u32) -> String {
        if depth > 0 && self.random.u8(..5) < 2 {
            let template = self.pick(STATEMENTS);
            return self.fill(template, depth - 1);
        }
        let (place, operator, value) = (self.place(), self.pick(ASSIGNMENTS), self.expression(2));
        // Strings must not double at each turn.
        if value.contains('+') || operator == "+=" {
            format!("{place} {operator} {value}; if (typeof {place} === 'string') {place} = cap({place});")
        } else {
            format!("{place} {operator} {value};")
        }
    }
}
