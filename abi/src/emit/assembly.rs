//! The definitions that LLVM's IR cannot express, as text for the assembler.

use super::{Base, Definitions, Image};
use crate::dispatch::Processor;
use crate::program::{Linkage, Program};
use crate::slot_map;
use crate::symbols::For;
use itertools::Itertools;

/// RISC-V's assembler takes no quotes in a call, so a plain name stays plain.
fn quoted(symbol: &str) -> String {
    if symbol.starts_with("_Z") && symbol.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
    {
        return symbol.to_owned();
    }
    format!("\"{}\"", symbol.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// A symbol whose address is a plain number.
pub fn number(name: &str, value: i64) -> String {
    format!(".globl {0}\n.hidden {0}\n.set {0}, {value}", quoted(name))
}

pub fn size(name: &str, bytes: i64) -> String {
    format!(".size {}, {}\n", quoted(name), bytes.max(0))
}

/// A second name for `data`. lld does not see it before LTO, so no version script hides it.
pub fn export(name: &str, data: &str) -> String {
    format!(".globl {0}\n.set {0}, {1}\n", quoted(name), quoted(data))
}

/// The exported names of the plan's data, and the forwarders that its slots lead to. The optimiser
/// must not see into those: they take any arguments, in any convention.
pub fn for_data(program: &Program, definitions: &Definitions, triple: &str) -> String {
    let exports = definitions.exports.iter().map(|(name, data)| export(name, data));
    let processor = Processor::of(triple).filter(|_| Processor::needs_forwarders(triple));
    let forwarders = definitions.targets().filter_map(|base| match *base {
        Base::Plt(function) => Some((processor?, &program.symbols[function])),
        _ => None,
    });
    let forwarders = forwarders.unique_by(|(_, it)| &it.name).map(|(processor, symbol)| {
        let (target, is_local) = (&symbol.name, symbol.binds_locally && symbol.linkage != Linkage::Outside);
        let (name, body) = (quoted(&For::Forward.of(target)), processor.forwarder_assembly(&quoted(target), is_local));
        format!(
            ".pushsection .text.relvt_forward,\"ax\",%progbits\n.p2align 2\n.globl {name}\n.hidden {name}\n\
             .type {name},%function\n{name}:\n{body}\n.size {name}, .-{name}\n.popsection\n"
        )
    });
    exports.chain(forwarders).collect()
}

/// The sections that are never loaded, with the slot map of `image`.
pub fn unloaded(definitions: &Definitions, image: Option<&Image>) -> String {
    let map = image
        .filter(|it| !it.blocks.is_empty())
        .map(|it| (slot_map::SECTION, slot_map::encode(&it.slots)));
    map.iter().chain(&definitions.unloaded).map(|(name, bytes)| section(name, bytes)).collect()
}

/// Adds to a section that is never loaded.
pub fn section(name: &str, bytes: &[u8]) -> String {
    format!(".pushsection {name},\"\",%progbits\n.byte {}\n.popsection\n", bytes.iter().join(","))
}
