//! What each thread has allocated. No estimate could tell what a request or an answer takes once it is typed.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// About what an allocator adds to each block.
const OVERHEAD_BYTES: usize = 16;

/// Only a server pays for counting.
static IS_COUNTING: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// It wraps, since a thread may free what another has allocated.
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

/// An allocator that counts for the server's limits on memory. A program that serves must have it as its global one.
pub struct Counting<A>(pub A);

pub(super) fn start() {
    IS_COUNTING.store(true, Relaxed);
}

pub(super) fn allocated() -> usize {
    ALLOCATED.get()
}

/// A moment on this thread.
pub struct Mark(usize);

impl Mark {
    pub fn now() -> Self {
        Self(ALLOCATED.get())
    }

    /// How many more bytes this thread has allocated than freed since then.
    pub fn growth(&self) -> usize {
        ALLOCATED.get().wrapping_sub(self.0).cast_signed().max(0).cast_unsigned()
    }
}

fn count(allocated: usize, freed: usize) {
    if IS_COUNTING.load(Relaxed) {
        ALLOCATED.set(ALLOCATED.get().wrapping_add(allocated).wrapping_sub(freed));
    }
}

// SAFETY: every call is passed on unchanged, and counting allocates nothing.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Counting<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() + OVERHEAD_BYTES, 0);
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() + OVERHEAD_BYTES, 0);
        // SAFETY: as above.
        unsafe { self.0.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(0, layout.size() + OVERHEAD_BYTES);
        // SAFETY: as above.
        unsafe { self.0.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size, layout.size());
        // SAFETY: as above.
        unsafe { self.0.realloc(block, layout, size) }
    }
}
