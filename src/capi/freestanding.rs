//! What a program with no operating system and no C library supplies.

use core::alloc::{GlobalAlloc, Layout};
use core::ffi::{CStr, c_char, c_void};
use core::fmt::{self, Write};
use core::panic::PanicInfo;

unsafe extern "C" {
    /// The client of a freestanding library defines this. It gives `size` bytes aligned to `alignment`, or null.
    fn ppcjit_client_allocate(size: usize, alignment: usize) -> *mut c_void;
    /// The client of a freestanding library defines this. It takes back a block of `size` bytes.
    fn ppcjit_client_release(block: *mut c_void, size: usize);
    /// The client of a freestanding library defines this. It is called after a failed allocation or a call that nothing
    /// serves, and must not return. The session cannot be used again.
    fn ppcjit_client_abort(message: *const c_char) -> !;
}

pub fn abort(message: &CStr) -> ! {
    // SAFETY: the client's promise.
    unsafe { ppcjit_client_abort(message.as_ptr()) }
}

struct Client;

#[global_allocator]
static ALLOCATOR: Client = Client;

// SAFETY: the client's promise.
unsafe impl GlobalAlloc for Client {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the client's promise.
        let block = unsafe { ppcjit_client_allocate(layout.size(), layout.align()) };
        if block.is_null() { abort(c"memory allocation failed") } else { block.cast() }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `alloc`.
        unsafe { ppcjit_client_release(block.cast(), layout.size()) }
    }
}

/// The start of a message, which needs no heap. Its last byte stays zero.
struct Message {
    bytes: [u8; 256],
    len: usize,
}

impl Write for Message {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let taken = text.len().min(self.bytes.len() - 1 - self.len);
        self.bytes[self.len..][..taken].copy_from_slice(&text.as_bytes()[..taken]);
        self.len += taken;
        Ok(())
    }
}

#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    let mut message = Message { bytes: [0; 256], len: 0 };
    write!(message, "{}", info.message()).ok();
    // SAFETY: the message ends in a zero byte.
    unsafe { ppcjit_client_abort(message.bytes.as_ptr().cast()) }
}
