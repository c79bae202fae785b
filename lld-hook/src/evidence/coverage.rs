//! Checks that every byte of a file's code is accounted for.
//!
//! A library can hold one C file that has debug information, and beside it C++ that has none. Six
//! bytes are enough for a virtual call, so each gap between the ranges that DWARF calls C is looked
//! at. It may hold only padding, or what the linker and the start files add to every library.

use super::dwarf::{address_of, is_code};
use anyhow::Result;
use gimli::{BaseAddresses, CieOrFde, EhFrame, RunTimeEndian, UnwindSection};
use itertools::Itertools;
use object::{Architecture, Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolKind};
use std::ops::Range;

/// The PLT, and the prologues and epilogues of `crti.o` and `crtn.o`.
const LINKERS_SECTIONS: [&str; 6] = [".plt", ".plt.got", ".plt.sec", ".iplt", ".init", ".fini"];

/// The functions of the start files, and of the static part of the C library.
const START_FUNCTIONS: &str = "deregister_tm_clones register_tm_clones __do_global_dtors_aux \
    frame_dummy __do_init __do_fini call_weak_fn load_gp _start __wrap_main \
    _dl_relocate_static_pie __libc_csu_init __libc_csu_fini __stack_chk_fail_local \
    atexit at_quick_exit __pthread_atfork \
    __x86.get_pc_thunk.ax __x86.get_pc_thunk.bx __x86.get_pc_thunk.cx __x86.get_pc_thunk.dx \
    __x86.get_pc_thunk.si __x86.get_pc_thunk.di __x86.get_pc_thunk.bp";

/// None of those is longer, on any target.
const LONGEST_START_FUNCTION: u64 = 256;

#[derive(Debug)]
pub(super) enum Coverage {
    NoCode,
    Whole,
    Lacks {
        /// A function or a section.
        place: String,
        /// Whether it is a function that other files can call, and no helper of the compiler's.
        global: bool,
    },
}

struct Function {
    name: String,
    start: u64,
    size: u64,
    global: bool,
}

impl Coverage {
    /// `c_code` is in the addresses of [`address_of`].
    pub fn of(file: &object::File, c_code: &[Range<u64>]) -> Result<Self> {
        let linked = file.kind() != ObjectKind::Relocatable;
        let mut sections = Vec::new();
        for section in file.sections().filter(|it| is_code(it) && it.size() != 0) {
            let start = address_of(file, &section);
            sections.push((start..start.saturating_add(section.size()), section));
        }
        let functions = functions(file);
        if sections.is_empty() && functions.is_empty() {
            return Ok(Self::NoCode);
        }

        // The linker leaves the range of a function that it drops, at some address near zero.
        let is_real = |it: &&Range<u64>| {
            sections.iter().any(|(all, _)| all.contains(&it.start) && it.end <= all.end)
        };
        let mut known = match linked {
            true => c_code.iter().filter(is_real).cloned().collect_vec(),
            false => c_code.to_vec(),
        };
        if linked && !known.is_empty() {
            known.extend(start_functions(file, &functions));
        }
        let is_linkers = |name: &str| linked && LINKERS_SECTIONS.contains(&name);
        let linkers = sections.iter().filter(|(_, it)| it.name().is_ok_and(is_linkers));
        known.extend(linkers.map(|(range, _)| range.clone()));
        let known = join(known);

        let is_known = |at: u64| {
            known.get(known.partition_point(|it| it.end <= at)).is_some_and(|it| it.contains(&at))
        };
        let unknown = functions.iter().filter(|it| !is_known(it.start));
        if let Some(function) = unknown.min_by_key(|it| !it.global) {
            return Ok(Self::Lacks { place: function.name.clone(), global: function.global });
        }
        for (range, section) in &sections {
            let data = section.data()?;
            let bytes = |gap: Range<u64>| {
                data.get(
                    usize::try_from(gap.start - range.start).ok()?
                        ..usize::try_from(gap.end - range.start).ok()?,
                )
            };
            if !gaps(range, &known)
                .all(|gap| bytes(gap).is_some_and(|it| is_padding(it, file.architecture())))
            {
                let place = format!("all of {}", String::from_utf8_lossy(section.name_bytes()?));
                return Ok(Self::Lacks { place, global: false });
            }
        }
        Ok(Self::Whole)
    }
}

fn functions(file: &object::File) -> Vec<Function> {
    let symbols = file.dynamic_symbols().chain(file.symbols());
    let defined = symbols.filter(|it| it.kind() == SymbolKind::Text && !it.is_undefined());
    // On ARM the lowest bit says that the function is Thumb code.
    let mode_bit = u64::from(file.architecture() == Architecture::Arm);
    let functions = defined.map(|symbol| Function {
        name: String::from_utf8_lossy(symbol.name_bytes().unwrap_or_default()).into_owned(),
        start: super::dwarf::value_of(file, &symbol) & !mode_bit,
        size: symbol.size(),
        global: symbol.is_global() && !symbol.name_bytes().is_ok_and(|it| it.starts_with(b"__")),
    });
    functions.collect()
}

/// Most have no size, so each ends where the next function starts, named or not.
fn start_functions(file: &object::File, functions: &[Function]) -> Vec<Range<u64>> {
    let starts =
        functions.iter().map(|it| it.start).chain(unwind_starts(file)).sorted().collect_vec();
    let own = functions.iter().filter(|it| START_FUNCTIONS.split(' ').contains(&&*it.name));
    let ranges = own.map(|&Function { start, size, .. }| {
        let next =
            starts.get(starts.partition_point(|&it| it <= start)).map_or(u64::MAX, |it| it - start);
        start..start.saturating_add(if size != 0 { size } else { next }.min(LONGEST_START_FUNCTION))
    });
    ranges.collect()
}

/// A function that has lost its symbol still has its entry in the unwinder's table.
fn unwind_starts(file: &object::File) -> Vec<u64> {
    let Some(section) = file.section_by_name(".eh_frame") else { return Vec::new() };
    let endian = if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let mut table = EhFrame::new(section.data().unwrap_or_default(), endian);
    table.set_address_size(if file.is_64() { 8 } else { 4 });
    let bases = BaseAddresses::default().set_eh_frame(section.address());
    let (mut entries, mut starts) = (table.entries(&bases), Vec::new());
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(function) = entry {
            starts.extend(function.parse(EhFrame::cie_from_offset).map(|it| it.initial_address()));
        }
    }
    starts
}

/// The same addresses, in ranges that are sorted and apart.
fn join(ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    let sorted = ranges.into_iter().filter(|it| !it.is_empty()).sorted_by_key(|it| it.start);
    let joined = sorted.coalesce(|first, second| match second.start <= first.end {
        true => Ok(first.start..first.end.max(second.end)),
        false => Err((first, second)),
    });
    joined.collect()
}

/// The parts of `whole` that are in none of the joined ranges.
fn gaps(whole: &Range<u64>, joined: &[Range<u64>]) -> impl Iterator<Item = Range<u64>> {
    let inside = &joined[joined.partition_point(|it| it.end <= whole.start)..];
    let inside = &inside[..inside.partition_point(|it| it.start < whole.end)];
    let starts = [whole.start].into_iter().chain(inside.iter().map(|it| it.end));
    let ends = inside.iter().map(|it| it.start).chain([whole.end]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|it| !it.is_empty())
}

/// Zeros, traps, and the instructions that assemblers use to do nothing.
fn is_padding(mut bytes: &[u8], architecture: Architecture) -> bool {
    let fillers: &[&[u8]] = match architecture {
        // The longer forms have these prefixes, and end in zeros.
        Architecture::X86_64 | Architecture::I386 => &[
            b"\xcc",
            b"\x90",
            b"\x66",
            b"\x2e",
            b"\x0f\x1f\x00",
            b"\x0f\x1f\x40",
            b"\x0f\x1f\x44",
            b"\x0f\x1f\x80",
            b"\x0f\x1f\x84",
            b"\x8d\x76",
            b"\x8d\x74\x26",
            b"\x8d\xb6",
            b"\x8d\xb4\x26",
        ],
        Architecture::Aarch64 => &[b"\xd4", b"\x1f\x20\x03\xd5"],
        Architecture::Arm => &[
            b"\xd4",
            b"\x00\xf0\x20\xe3",
            b"\x00\x00\xa0\xe1",
            b"\x00\xbf",
            b"\xc0\x46",
            b"\xaf\xf3\x00\x80",
        ],
        Architecture::Riscv64 => &[b"\x13\x00\x00\x00", b"\x01\x00"],
        _ => &[],
    };
    while let Some(rest) =
        fillers.iter().chain([&&b"\0"[..]]).find_map(|&it| bytes.strip_prefix(it))
    {
        bytes = rest;
    }
    bytes.is_empty()
}
