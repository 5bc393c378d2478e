//! Large blocks come from mimalloc, which keeps them mapped, so that a scan does not fault in each
//! column afresh. Small ones stay with the system, since mimalloc would keep megabytes for each thread.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mimalloc::MiMalloc;
use txnstore_server::Counting;

/// From this size on, glibc gives a freed block back to the kernel.
const LARGE_BYTES: usize = 128 << 10;

struct BySize;

#[global_allocator]
static ALLOCATOR: Counting<BySize> = Counting(BySize);

/// How many blocks mimalloc has out, or [`SYSTEM_ONLY`].
static LARGE_BLOCKS: AtomicUsize = AtomicUsize::new(0);
const SYSTEM_ONLY: usize = usize::MAX;

/// What mimalloc keeps for each thread would be beyond a server's limits on memory. It has no effect while a large
/// block is out, as none is when the command starts.
pub fn use_only_the_system() {
    let _ = LARGE_BLOCKS.compare_exchange(0, SYSTEM_ONLY, Relaxed, Relaxed);
}

/// `step` is 1 for a new block, -1 for one that is freed, and 0 for one that stays.
fn owner(size: usize, step: isize) -> &'static dyn GlobalAlloc {
    let count = |blocks: usize| (blocks != SYSTEM_ONLY).then(|| blocks.wrapping_add_signed(step));
    if size >= LARGE_BYTES && LARGE_BLOCKS.fetch_update(Relaxed, Relaxed, count).is_ok() { &MiMalloc } else { &System }
}

// SAFETY: a block's size is given with it every time, and the owner of a size changes only while it has no block out.
// So a block always goes back to its owner.
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { owner(layout.size(), 1).alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { owner(layout.size(), 1).alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { owner(layout.size(), -1).dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that `size` makes a layout, and a new block overlaps no other.
        unsafe {
            if (layout.size() >= LARGE_BYTES) == (size >= LARGE_BYTES) {
                return owner(size, 0).realloc(block, layout, size);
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
