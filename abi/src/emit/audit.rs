//! Audit mode: gives each address point a decoy, as `runtime/audit.cpp` describes.

use super::{Address, Contents, Emitter, Field, Scope};
use crate::symbols::{self, shim};
use itertools::Itertools;

impl Emitter<'_> {
    pub(super) fn decoys(&mut self) {
        let (program, plan, word) = (self.link.program, self.plan, self.word() as usize);
        let placed =
            program.parts.iter_enumerated().filter_map(|(id, it)| Some((id, it, plan.places[id]?)));
        let placed = placed.collect_vec();
        let page = self.largest_page();
        let pages =
            |words: Option<usize>| (words.unwrap_or(0) * word).next_multiple_of(page as usize);
        let head = pages(placed.iter().map(|(_, part, _)| part.offsets.len()).max());
        let stride = head + pages(placed.iter().map(|(_, part, _)| 2 + part.slots.len() + 1).max());
        let area =
            self.add(symbols::DECOYS, Scope::Link, page, Contents::Storage(stride * placed.len()));

        let tabled = program.tables.iter().map(|table| table.class);
        let classes = tabled.chain(program.reads.iter().filter_map(|read| read.marker.class()));
        for class in classes.unique().filter(|&it| self.proof.converts(it)) {
            let name = symbols::class_text(&program.classes[class].name);
            self.add(&name, Scope::Link, 1, Contents::Text(self.class_name(class)));
        }

        let mut entries = Vec::new();
        for (index, &(id, part, place)) in placed.iter().enumerate() {
            let (table, open) =
                (&program.tables[part.table], if part.offsets.is_empty() { 0 } else { head });
            let decoy = area.clone().plus(index * stride + open + 2 * word);
            self.move_point(table.symbol, program.standard_point(id), decoy);
            let name = Address::data(&symbols::class_text(&program.classes[table.class].name));
            entries.extend([Field::Pointer(self.point(place)), Field::Pointer(name)]);
            entries.push(Field::word(part.offsets.len() * word));
        }
        let entries = self.add_private("audit_entries", self.word(), Contents::Fields(entries));
        let [count, stride, head] = [placed.len(), stride, head].map(Field::word);
        let fields = vec![Field::Pointer(area), count, stride, head, Field::Pointer(entries)];
        self.add(shim::AUDIT, Scope::Link, self.word(), Contents::Fields(fields));
    }
}
