//! The files of a ThinLTO link: the names of the plan's modules, and lld's record of how it
//! resolved each symbol.

use crate::protocol::PlanFile;
use itertools::Itertools;
use relvt_abi::digest;
use relvt_abi::fragment::{Resolution, Resolutions};
use relvt_abi::marker::Query;
use relvt_abi::symbols::{FRAGMENT_TAG, WRAPPER_PREFIX};

/// The reads are split by class, so that a change reaches few of the modules that import them. The
/// names are fixed, so that a build system can list them in advance.
pub const READ_MODULES: usize = 16;
pub const TABLES_MODULE: &str = "tables.o";
/// A link that goes on to write its output may also get the plan's data as machine code, and a
/// script.
pub const IMAGE_OBJECT: &str = "image.o";
pub const DISCARD_SCRIPT: &str = "discard.lds";

/// Starts a line of `.comment`. A module's name and its digest follow.
pub const PLAN_STAMP: &str = "relvt plan: ";

pub fn read_module(index: usize) -> String {
    format!("reads{index}.o")
}

/// The module that defines a marker. Those of internal classes lie apart, because an edit can give
/// such a class a new name.
pub fn shard(query: &Query) -> usize {
    const HALF: u64 = READ_MODULES as u64 / 2;
    let (subject, is_internal) = query.subject();
    let index = (digest([subject.as_bytes()]) >> 32) % HALF + if is_internal { HALF } else { 0 };
    usize::try_from(index).expect("it is small")
}

/// Parses what `--save-temps=resolution` writes: a line `-r=FILE,SYMBOL,FLAGS` for each symbol of
/// each bitcode file, after a line with the file's name.
pub fn parse_resolutions(text: &str) -> Resolutions {
    let mut all = Resolutions::default();
    let mut lines = text.lines();
    while let Some(file) = lines.next() {
        let prefix = format!("-r={file},");
        let own = lines.take_while_ref(|line| line.starts_with(&prefix));
        let symbols = own.filter_map(|line| line[prefix.len()..].rsplit_once(',')).collect_vec();
        let fragment = symbols.iter().find_map(|it| it.0.strip_prefix(FRAGMENT_TAG)?.parse().ok());
        for (symbol, flags) in symbols {
            let known: &mut Resolution = all.entry(symbol.to_owned()).or_default();
            if flags.contains('p') {
                (known.in_bitcode, known.fragment) = (true, fragment);
            }
            known.files += 1;
            known.binds_locally |= flags.contains('l');
            known.seen_outside |= flags.contains(['x', 'r']);
            known.redefined |= flags.contains('r');
        }
    }
    all
}

/// ThinLTO emits a wrapper that it has exported. Should one be called after all, the link fails.
pub fn discard_script() -> PlanFile {
    let script = format!(
        "OVERWRITE_SECTIONS {{ /DISCARD/ : {{ *(.text*.{0}* .ltext.{0}*) }} }}\n",
        WRAPPER_PREFIX
    );
    PlanFile { name: DISCARD_SCRIPT.to_owned(), bytes: script.into() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_symbol_has_the_flags_of_all_its_files() {
        let all = super::parse_resolutions("a,b.o\n-r=a,b.o,f,l\n-r=a,b.o,g,x\nc.o\n-r=c.o,f,pl\n");
        let flags = |name: &str| (all[name].in_bitcode, all[name].seen_outside);
        assert_eq!((all.len(), flags("f"), flags("g")), (2, (true, false), (false, true)));
    }
}
