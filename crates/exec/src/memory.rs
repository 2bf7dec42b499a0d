//! A released function that no longer has anything to do.

/// Does nothing. It stays so that programs which call it still compile.
#[doc(hidden)]
pub fn release_program_pages() {}
