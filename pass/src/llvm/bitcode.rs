//! Bitcode files, and the other things for which the bridge hands back bytes.

use super::bridge::{self, TextSink, tag};
use super::{Module, bytes, c_string, take_buffer};
use anyhow::{Result, bail};
use relvt_abi::evidence::OutsideSymbol;
use relvt_abi::marker::STAMP_PREFIX;
use relvt_lld_hook::evidence::Bitcode;
use std::ffi::{c_char, c_void};

type Pieces = Vec<(i32, Vec<u8>)>;

fn gather(produce: impl FnOnce(TextSink, *mut c_void)) -> Pieces {
    extern "C" fn sink(state: *mut c_void, start: *const c_char, length: usize, tag: i32) {
        ffi!(&mut *state.cast::<Pieces>()).push((tag, bytes(start, length).to_vec()));
    }
    let mut pieces = Pieces::new();
    produce(sink, (&raw mut pieces).cast());
    pieces
}

pub fn demangle(name: &str) -> String {
    let (start, length) = (name.as_ptr().cast(), name.len());
    let pieces = gather(|sink, state| ffi!(bridge::relvt_demangle(start, length, sink, state)));
    String::from_utf8_lossy(&pieces[0].1).into_owned()
}

pub fn read_bitcode(data: &[u8]) -> Result<Bitcode> {
    let (start, length) = (data.as_ptr().cast(), data.len());
    let mut file = Bitcode::default();
    for (tag, text) in gather(|sink, it| ffi!(bridge::relvt_read_bitcode(start, length, sink, it)))
    {
        let text = String::from_utf8_lossy(&text).into_owned();
        match tag {
            tag::FAILURE => bail!(text),
            tag::SOURCE => file.source = text,
            tag::THIN => file.thin = true,
            tag::USED => file.used.push(text),
            _ => file.symbols.push(OutsideSymbol { name: text, defined: tag == tag::DEFINED }),
        }
    }
    // Reading the functions is slow, and these symbols already say what the file is.
    let tells = |name: &str| name.starts_with("_Z") || name.starts_with(STAMP_PREFIX);
    if !file.symbols.iter().any(|it| tells(&it.name)) {
        let tags = gather(|sink, it| ffi!(bridge::relvt_read_languages(start, length, sink, it)));
        file.languages =
            Some(tags.iter().map(|(tag, _)| u16::try_from(*tag).unwrap_or(0)).collect());
    }
    Ok(file)
}

/// The bytes of one constant in a bitcode file. No function is read.
pub fn read_constant(data: &[u8], name: &str) -> Option<Vec<u8>> {
    let (start, length, name) = (data.as_ptr().cast(), data.len(), c_string(name));
    let read = |sink, it| ffi!(bridge::relvt_read_constant(start, length, name.as_ptr(), sink, it));
    gather(read).pop().map(|(_, bytes)| bytes)
}

impl Module<'_> {
    pub fn to_bitcode(self) -> Vec<u8> {
        take_buffer(ffi!(llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(self.0)))
    }

    pub fn to_thin_bitcode(self) -> Vec<u8> {
        gather(|sink, state| ffi!(bridge::relvt_write_thin(self.0, sink, state))).remove(0).1
    }
}
