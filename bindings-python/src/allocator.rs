//! Large blocks come from mimalloc, which keeps them mapped, so that a scan does not fault in each
//! column afresh. Small ones stay with the system, since mimalloc would keep megabytes for each thread.

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;
use txnstore_server::Counting;

/// From this size on, glibc gives a freed block back to the kernel.
const LARGE_BYTES: usize = 128 << 10;

struct BySize;

#[global_allocator]
static ALLOCATOR: Counting<BySize> = Counting(BySize);

fn owner(size: usize) -> &'static dyn GlobalAlloc {
    if size >= LARGE_BYTES { &MiMalloc } else { &System }
}

// SAFETY: a block's size is given with it every time, so it always goes back to its owner.
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { owner(layout.size()).alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { owner(layout.size()).alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { owner(layout.size()).dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that `size` makes a layout, and a new block overlaps no other.
        unsafe {
            if (layout.size() >= LARGE_BYTES) == (size >= LARGE_BYTES) {
                return owner(size).realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
