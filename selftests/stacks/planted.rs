// SPDX-License-Identifier: GPL-2.0
// As planted.c, with Rust's own allocator calls.
use std::alloc::{alloc, dealloc, Layout};
use std::ptr::{null_mut, read_volatile, write_volatile};

trait Leak {
    fn leak_records(&mut self);
}

struct Shop<T>(*mut T);

#[inline(always)]
unsafe fn make_record(size: usize) -> *mut u8 {
    alloc(Layout::from_size_align_unchecked(size, 8)) /* inlined */
}

impl<T> Leak for Shop<T> {
    #[inline(never)]
    fn leak_records(&mut self) {
        for _ in 0..128 {
            unsafe { write_volatile(&mut self.0, make_record(65536).cast()) } /* leak */
        }
    }
}

#[inline(never)]
unsafe fn read_freed() -> u8 {
    let record = read_volatile(&make_record(48)); /* allocated */
    dealloc(record, Layout::from_size_align_unchecked(48, 8)); /* freed */
    read_volatile(record.add(16)) /* accessed */
}

fn main() {
    if std::env::args().len() > 1 {
        std::process::exit(unsafe { read_freed() } as i32);
    }
    Shop::<u32>(null_mut()).leak_records(); /* caller */
    std::process::exit(0);
}
