//! Reads the converted tables out of a linked file, and names what their words lead to.
//!
//! ```text
//! vtable for Circle
//!       -8 0                    words that are plain numbers: offsets, answers of casts, holes
//!       typeinfo for Circle
//!   [0] Circle::area()          a slot, with its index from the address point
//! ```

use itertools::Itertools;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, Segment};
use relvt_abi::{slot_map, symbols::TABLES_SECTION};
use std::collections::HashMap;
use std::ffi::CStr;

/// With no `classes`, all tables, in the order of their addresses.
pub fn describe(file: &object::File, classes: &[&str]) -> String {
    let section = file.section_by_name(TABLES_SECTION).expect("no table was converted");
    let map = file.section_by_name(slot_map::SECTION).expect("the slot map is missing");
    let mut points = HashMap::new();
    for run in slot_map::decode(map.data().unwrap()).unwrap() {
        let address = |offset: u32| section.address() + u64::from(offset);
        points.extend((0..run.count).map(|it| (address(run.first + 4 * it), address(run.point))));
    }
    let reader = Reader { file, points };

    let tables = file.symbols().filter(|it| it.section_index() == Some(section.index()));
    let tables = tables.map(|it| (it.address(), it.name().unwrap(), it.size()));
    let spelled = |name: &str, class: &&str| name.contains(&format!("{}{class}", class.len()));
    let wanted = |name| classes.is_empty() || classes.iter().any(|class| spelled(name, class));
    let tables = tables.filter(|&(_, name, size)| size > 0 && wanted(name)).sorted().collect_vec();
    assert!(!tables.is_empty(), "no converted table belongs to any of {classes:?}");

    let mut text = String::new();
    for same in tables.chunk_by(|a, b| a.0 == b.0) {
        let (start, _, size) = same[0];
        text += &format!("{}\n", same.iter().map(|it| it.1).join(" = "));
        let words = (start..start + size).step_by(4).map(|at| reader.word(at)).collect_vec();
        for line in words.chunk_by(|a, b| matches!((a, b), (Word::Number(_), Word::Number(_)))) {
            text += &match &line[0] {
                Word::Slot(index, target) => format!("  [{index}] {target}\n"),
                Word::TypeInfo(target) => format!("      {target}\n"),
                Word::Number(_) => format!("      {}\n", line.iter().filter_map(number).join(" ")),
            };
        }
    }
    text
}

enum Word {
    Slot(u64, String),
    TypeInfo(String),
    Number(i32),
}

fn number(word: &Word) -> Option<String> {
    match *word {
        Word::Number(relvt_abi::plan::NO_ANSWER) => Some("null".to_owned()),
        Word::Number(value) => Some(value.to_string()),
        _ => None,
    }
}

struct Reader<'a> {
    file: &'a object::File<'a>,
    /// The address point of each slot, by the slot's address.
    points: HashMap<u64, u64>,
}

impl<'a> Reader<'a> {
    fn word(&self, at: u64) -> Word {
        let value = self.number(at);
        let from = |base: u64| base.wrapping_add_signed(value.into());
        if let Some(&point) = self.points.get(&at) {
            let target = self.symbol(from(point), "").expect("a slot leads to no symbol");
            return Word::Slot((at - point) / 4, target.to_owned());
        }
        // The type_info word comes just before the address point.
        let standard = self.symbol(from(at + 4), "_ZTI").map(str::to_owned);
        let made = || Some(format!("record of \"{}\"", self.record(from(at + 4))?));
        standard.or_else(made).map_or(Word::Number(value), Word::TypeInfo)
    }

    /// A record's address has its low bit set, and its second word leads to the type's name.
    fn record(&self, tagged: u64) -> Option<&str> {
        let record = tagged.wrapping_sub(1);
        self.symbol(record, "relvt.type_info_record")?;
        let name = self.bytes(record.wrapping_add_signed(self.number(record + 4).into()));
        CStr::from_bytes_until_nul(name).ok()?.to_str().ok()
    }

    fn number(&self, at: u64) -> i32 {
        i32::from_le_bytes(*self.bytes(at).first_chunk().unwrap())
    }

    /// From `at` to the end of its segment.
    fn bytes(&self, at: u64) -> &[u8] {
        let rest = |it: Segment<'a, 'a>| {
            it.data_range(at, (it.address() + it.size()).checked_sub(at)?).ok()?
        };
        self.file.segments().find_map(rest).expect("the address is not in the file")
    }

    fn symbol(&self, address: u64, prefix: &str) -> Option<&str> {
        let here = self.file.symbols().filter(|it| it.is_definition() && it.address() == address);
        here.filter_map(|it| it.name().ok()).filter(|name| name.starts_with(prefix)).min()
    }
}
