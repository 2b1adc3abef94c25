// Runs a script under node as the VM would: in the global scope, with `print`.
globalThis.print = (...values) => console.log(values.map(String).join(" "));
require("node:vm").runInThisContext(require("node:fs").readFileSync(process.argv[2], "utf8"));
