//! A `node` process that runs one translated program after another.

use alloc::string::String;
use core::time::Duration;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;

pub(super) struct Node {
    process: Child,
    input: ChildStdin,
    answers: Receiver<io::Result<String>>,
    /// It never forgets a module.
    pub programs: u32,
}

impl Node {
    pub fn start() -> io::Result<Node> {
        let mut command = Command::new("node");
        command.args(["--input-type=module", "--eval", include_str!("node.mjs")]);
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut process = started.map_err(|error| io::Error::other(alloc::format!("cannot start `node`: {error}")))?;
        let (input, output) = process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        let (sender, answers) = channel();
        thread::spawn(move || BufReader::new(output).lines().try_for_each(|line| sender.send(line)));
        Ok(Node { process, input, answers, programs: 0 })
    }

    /// What the `main` of an ES module prints, and then how it ends.
    pub fn run(&mut self, module: &str, limit: Duration) -> io::Result<String> {
        self.programs += 1;
        writeln!(self.input, "{}", module.replace('\n', "\t"))?;
        Ok(self.answers.recv_timeout(limit).map_err(io::Error::other)??.replace('\t', "\n"))
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // It may be in an endless loop, or gone already.
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
