//! Bitcode files, and the other things for which the bridge hands back bytes.

use super::bridge::{self, Piece, Sink};
use super::{bytes, c_string};
use anyhow::{Result, bail};
use relvt_abi::evidence::OutsideSymbol;
use relvt_abi::symbols::{STAMP_PREFIX, unpromoted};
use relvt_lld_hook::evidence::Bitcode;
use std::ffi::{c_char, c_void};

type Pieces = Vec<(Piece, Vec<u8>)>;

pub(super) fn gather(produce: impl FnOnce(Sink, *mut c_void)) -> Pieces {
    extern "C" fn sink(state: *mut c_void, start: *const c_char, length: usize, piece: Piece) {
        // SAFETY: `state` is the vector below, and the bridge's bytes last for this call.
        unsafe { (*state.cast::<Pieces>()).push((piece, bytes(start, length).to_vec())) }
    }
    let mut pieces = Pieces::new();
    produce(sink, (&raw mut pieces).cast());
    pieces
}

/// A name whose text would be vast stays as it is.
pub fn demangle(name: &str) -> String {
    let name = unpromoted(name);
    // SAFETY: the bridge reads that many bytes, and calls the sink before it returns.
    let mut pieces = gather(|sink, state| unsafe {
        bridge::relvt_demangle(name.as_ptr().cast(), name.len(), sink, state)
    });
    pieces.pop().map_or(name.to_owned(), |(_, text)| String::from_utf8_lossy(&text).into_owned())
}

pub fn read_bitcode(data: &[u8]) -> Result<Bitcode> {
    let (start, length, mut file) = (data.as_ptr().cast(), data.len(), Bitcode::default());
    // SAFETY: the bridge reads that many bytes, and calls the sink before it returns.
    let read = |sink, state| unsafe { bridge::relvt_read_bitcode(start, length, sink, state) };
    for (piece, text) in gather(read) {
        let text = String::from_utf8_lossy(&text).into_owned();
        match piece {
            Piece::Failure => bail!(text),
            Piece::Source => file.source = text,
            Piece::Thin => file.thin = true,
            Piece::Used => file.used.push(text),
            _ => file.symbols.push(OutsideSymbol { name: text, defined: piece == Piece::Defined }),
        }
    }
    // Reading the functions is slow, and these symbols already say what the file is.
    if !file.symbols.iter().any(|it| it.name.starts_with("_Z") || it.name.starts_with(STAMP_PREFIX))
    {
        // SAFETY: as for the symbols above.
        let found = gather(|sink, state| unsafe {
            bridge::relvt_read_languages(start, length, sink, state)
        });
        file.languages = Some(
            found.into_iter().map(|(_, it)| it.try_into().map_or(0, u16::from_ne_bytes)).collect(),
        );
    }
    Ok(file)
}

/// The bytes of one constant in a bitcode file. No function is read.
pub fn read_constant(data: &[u8], name: &str) -> Option<Vec<u8>> {
    let (start, length, name) = (data.as_ptr().cast(), data.len(), c_string(name));
    // SAFETY: the bridge reads that many bytes, and calls the sink before it returns.
    let mut found = gather(|sink, state| unsafe {
        bridge::relvt_read_constant(start, length, name.as_ptr(), sink, state)
    });
    found.pop().map(|(_, bytes)| bytes)
}
