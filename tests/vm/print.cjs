// Runs scripts under node as the VM would: in the global scope, with `print`. Each of several gets a scope of its own.
const { readFileSync } = require("node:fs");
const { runInNewContext, runInThisContext } = require("node:vm");

const print = (...values) => console.log(values.map(String).join(" "));
const sources = process.argv.slice(2).map((path) => readFileSync(path, "utf8"));
if (sources.length === 1) {
    globalThis.print = print;
    runInThisContext(sources[0]);
} else {
    sources.forEach((source) => runInNewContext(source, { print }));
}
