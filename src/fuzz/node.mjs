// Runs each ES module that comes on standard input, and answers with what it printed. Each is one line, with a tab
// for a newline.
import { createInterface } from "node:readline";

/** @param {string} source */
async function transcript(source) {
  const { main, default: machine } = await import(`data:text/javascript;base64,${btoa(source)}`);
  let printed = "";
  machine.print = (/** @type {string} */ line) => (printed += `${line}\n`);
  machine.externs.address_of = (/** @type {number} */ number) => machine.addressOf(`f${number}`);
  try {
    const result = main();
    return printed + (machine.describe(result, "i") ?? "");
  } catch (error) {
    if (!(error instanceof Error && error instanceof machine.Fault)) throw error;
    return printed + error.message;
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const answer = await transcript(line.replaceAll("\t", "\n")).catch((error) => `${error}`);
  console.log(answer.replaceAll("\n", "\t"));
}
