//! The part of culvert.h that the adapters use.

use std::ffi::{c_char, c_int, c_void};

pub const OK: c_int = 0;
pub const CHECKPOINT: c_int = 1;
pub const END: c_int = 3;
pub const BAD_CONFIG: c_int = 5;
pub const FOREVER: c_int = -1;

#[repr(C)]
pub struct Record {
    pub data: *const u8,
    pub size: usize,
    pub stream: *const c_char,
    pub is_text: bool,
}

pub type Log = unsafe extern "C" fn(context: *mut c_void, level: c_int, message: *const c_char);

#[link(name = "culvert")]
extern "C" {
    pub fn culvert_new() -> *mut c_void;
    pub fn culvert_set(pipeline: *mut c_void, option: c_int, value: *const c_char);
    pub fn culvert_set_log(pipeline: *mut c_void, detail: c_int, log: Log, context: *mut c_void);
    pub fn culvert_load(
        pipeline: *mut c_void,
        name: *const c_char,
        text: *const u8,
        size: usize,
    ) -> c_int;
    pub fn culvert_pull(
        pipeline: *mut c_void,
        timeout_ms: c_int,
        records: *mut *const Record,
        count: *mut usize,
    ) -> c_int;
    pub fn culvert_ack(pipeline: *mut c_void) -> c_int;
    pub fn culvert_cancel(pipeline: *mut c_void);
    pub fn culvert_error(pipeline: *mut c_void) -> *const c_char;
    pub fn culvert_close(pipeline: *mut c_void);
}
