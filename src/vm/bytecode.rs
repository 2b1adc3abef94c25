//! What Icemaker generates from `javascript.vm`: the instructions, their selection, the main loop and the recorder's.

use byteorder::ByteOrder;

use super::frames::{Called, Window};
use super::globals::History;
use super::heap::layout::frame::{CALLEE, LINK};
use super::heap::layout::{self, object};
use super::heap::{Tag, Value};
use super::machine::{Machine, Pause, Result, Stop};
use super::object::{Attributes, Class, Key};
use super::operators::{Arithmetic, Relation, exact_int};
use super::program::Place;
use super::realm::ErrorKind;
use super::trace::Recorder;
use crate::lir::Op;

include!(concat!(env!("OUT_DIR"), "/javascript.rs"));
