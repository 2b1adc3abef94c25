//! The `icemaker` command.

use std::path::Path;

use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output::print;

pub fn icemaker(file: &Path) -> Result<Status, Failure> {
    let input = Input::read(file)?;
    let rust = ppcjit::icemaker::generate(&input.text);
    print(&rust.map_err(|mistake| input.on_line(Status::BadInput, &mistake.cause, mistake.line))?)?;
    Ok(Status::Done)
}
