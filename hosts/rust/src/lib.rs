//! Pulls records from libculvert under Tokio. Its log goes to the `log` crate.

mod ffi;

use std::ffi::{c_char, c_int, c_void, CStr, CString};
use std::sync::Arc;
use std::{fmt, ptr, slice};

use log::Level;
use tokio::task::{spawn_blocking, JoinHandle};

/// Holds culvert's message, with secrets masked.
#[derive(Debug)]
pub enum Error {
    /// A mistake in the pipeline or in a setting, found before any request.
    BadConfig(String),
    /// The run failed, or a record was lost.
    Failed(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Error::BadConfig(message) | Error::Failed(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for Error {}

/// As `culvert_option`.
#[derive(Clone, Copy)]
pub enum Setting {
    Variable = 1,
    SecretsFile = 2,
    To = 3,
    NodeLabel = 5,
    RelationLabel = 6,
    Once = 7,
}

struct Handle(*mut c_void);

// SAFETY: any thread may acknowledge, cancel or ask for the error, and Pipeline has at most one
// pull under way.
unsafe impl Send for Handle {}
unsafe impl Sync for Handle {}

impl Handle {
    fn check(&self, status: c_int) -> Result<c_int, Error> {
        // SAFETY: the text is never NULL, and lasts as long as the handle.
        let message = || unsafe { CStr::from_ptr(ffi::culvert_error(self.0)) }.to_string_lossy();
        match status {
            ffi::OK | ffi::CHECKPOINT | ffi::END => Ok(status),
            ffi::BAD_CONFIG => Err(Error::BadConfig(message().into())),
            _ => Err(Error::Failed(message().into())),
        }
    }

    fn pull(&self) -> Result<Option<Batch<'static>>, Error> {
        let (mut first, mut count) = (ptr::null(), 0);
        // SAFETY: Pipeline::pull shortens the records' lifetime to end before the next pull.
        unsafe {
            let status = ffi::culvert_pull(self.0, ffi::FOREVER, &mut first, &mut count);
            Ok((self.check(status)? != ffi::END).then(|| Batch {
                records: match count {
                    0 => &[],
                    _ => slice::from_raw_parts(first.cast(), count),
                },
                is_checkpoint: status == ffi::CHECKPOINT,
            }))
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: this is the last reference.
        unsafe { ffi::culvert_close(self.0) }
    }
}

/// JSON, or raw text.
#[repr(transparent)]
pub struct Record(ffi::Record);

// SAFETY: nothing writes to a record while it is borrowed.
unsafe impl Sync for Record {}

impl Record {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the bytes last as long as the record.
        unsafe { slice::from_raw_parts(self.0.data, self.0.size) }
    }
}

pub struct Batch<'a> {
    pub records: &'a [Record],
    /// No more come until these and all earlier records are durable and [`Pipeline::ack`] is called.
    pub is_checkpoint: bool,
}

/// Dropping it cancels the run.
pub struct Pipeline {
    handle: Arc<Handle>,
    pulling: Option<JoinHandle<Result<Option<Batch<'static>>, Error>>>,
}

const LEVELS: [Level; 4] = [Level::Error, Level::Warn, Level::Info, Level::Debug];

unsafe extern "C" fn forward_log(_: *mut c_void, level: c_int, message: *const c_char) {
    let level = LEVELS.get(level as usize).unwrap_or(&Level::Debug);
    log::log!(*level, "{}", CStr::from_ptr(message).to_string_lossy());
}

fn c_string(text: &str) -> Result<CString, Error> {
    CString::new(text).map_err(|_| Error::BadConfig("a setting holds a NUL character".into()))
}

impl Pipeline {
    /// Checks and compiles it. Nothing is requested before the first pull.
    pub fn load(name: &str, text: &[u8], settings: &[(Setting, String)]) -> Result<Self, Error> {
        let detail = LEVELS.iter().rposition(|level| log::log_enabled!(*level));
        let detail = detail.unwrap_or(0) as c_int;
        // SAFETY: the library copies what it is given.
        unsafe {
            let handle = Arc::new(Handle(ffi::culvert_new()));
            ffi::culvert_set_log(handle.0, detail, forward_log, ptr::null_mut());
            for (setting, value) in settings {
                ffi::culvert_set(handle.0, *setting as c_int, c_string(value)?.as_ptr());
            }
            let name = c_string(name)?;
            let status = ffi::culvert_load(handle.0, name.as_ptr(), text.as_ptr(), text.len());
            handle.check(status)?;
            Ok(Pipeline {
                handle,
                pulling: None,
            })
        }
    }

    /// The next records, or None once all have arrived. Dropping the future loses none.
    pub async fn pull(&mut self) -> Result<Option<Batch<'_>>, Error> {
        let handle = self.handle.clone();
        let start = || spawn_blocking(move || handle.pull());
        let pulled = self.pulling.get_or_insert_with(start).await;
        self.pulling = None;
        pulled.map_err(|stopped| Error::Failed(stopped.to_string()))?
    }

    /// Answers a checkpoint. If the run has failed meanwhile, the next pull says so.
    pub fn ack(&self) {
        // SAFETY: the handle is open.
        unsafe { ffi::culvert_ack(self.handle.0) };
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: the handle is open. A pull that is under way returns, and then closes it.
        unsafe { ffi::culvert_cancel(self.handle.0) }
    }
}
