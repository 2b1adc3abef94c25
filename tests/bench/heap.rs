//! An allocator that counts what each thread asks of it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// Growing a block counts as one.
    pub allocations: usize,
    bytes: isize,
    /// The most that was held at once, used or not.
    pub most_bytes: isize,
}

const NONE: Usage = Usage { allocations: 0, bytes: 0, most_bytes: 0 };

thread_local! {
    static USAGE: Cell<Usage> = const { Cell::new(NONE) };
}

/// What `work` does to the heap, on this thread.
pub fn watch(work: impl FnOnce()) -> Usage {
    USAGE.set(NONE);
    work();
    USAGE.get()
}

fn record(old_size: usize, new_size: usize) {
    let Usage { allocations, bytes, most_bytes } = USAGE.get();
    let (allocations, bytes) = (allocations + usize::from(new_size > 0), bytes + new_size as isize - old_size as isize);
    USAGE.set(Usage { allocations, bytes, most_bytes: most_bytes.max(bytes) });
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: each call goes to the system's allocator as it is, and `record` allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        record(0, layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        record(0, layout.size());
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        record(layout.size(), new_size);
        unsafe { System.realloc(block, layout, new_size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        record(layout.size(), 0);
        unsafe { System.dealloc(block, layout) }
    }
}
