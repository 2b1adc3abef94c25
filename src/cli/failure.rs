//! How a command fails.

use std::process::ExitCode;

use annotate_snippets::{Group, Level, Renderer};

use crate::output::say;

/// The exit status. clap gives 2 for bad usage.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Done,
    /// Also for results that differ, and for files that cannot be read or written.
    BadInput,
    /// The program faulted, trapped or timed out.
    Stopped,
    /// The program chose this status.
    Exited(u8),
}

impl Status {
    pub fn code(self) -> u8 {
        match self {
            Status::Done => 0,
            Status::BadInput => 1,
            Status::Stopped => 3,
            Status::Exited(code) => code,
        }
    }
}

pub struct Failure {
    pub status: Status,
    /// With colours, which are dropped unless they go to a terminal.
    pub message: String,
}

impl Failure {
    pub fn report(self) -> Status {
        say(self.message);
        self.status
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Failure {
        let title = Level::ERROR.primary_title(format!("{error:#}"));
        Failure { status: Status::BadInput, message: Renderer::styled().render(&[Group::with_title(title)]) }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> ExitCode {
        ExitCode::from(status.code())
    }
}
