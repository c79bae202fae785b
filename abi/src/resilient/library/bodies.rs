//! Finds the function for each slot of a class that the library describes.

use super::{Body, Export, ExportedPart, ExportedSlot, Library};
use crate::facts::Slot;
use crate::program::ClassId;
use crate::resilient::{shape, spare};

impl Library<'_> {
    pub(super) fn export(&self, class: ClassId) -> Export {
        let parts = shape::parts(self.program, class).into_iter().map(|(offset, view)| {
            let slots = shape::slots(self.program, view).into_iter().zip((0..).map(Slot));
            let slots = slots.map(|(it, slot)| ExportedSlot {
                label: format!("{}::{}", self.name(class), it.display(self.demangle)),
                body: if it.is_destructor() && !self.tables.contains_key(&class) {
                    Body::Unknown
                } else {
                    self.body(class, offset, slot)
                },
                key: it.key,
            });
            ExportedPart { offset, slots: slots.collect() }
        });
        Export { class, parts: parts.collect() }
    }

    /// The final overrider. A class with no table has no thunks, or it would have been refused.
    fn body(&self, class: ClassId, offset: i64, slot: Slot) -> Body {
        let program = self.program;
        if let Some(&table) = self.tables.get(&class) {
            let mut parts = program.tables[table].parts.iter().map(|&it| &program.parts[it]);
            let target = parts.find(|it| it.top == -offset).and_then(|it| it.target(slot));
            return target
                .filter(|&it| !program.symbols[it].is_trap())
                .map_or(Body::Pure, Body::Own);
        }
        if !self.is_ours(class) {
            return Body::Unknown;
        }
        match self.facts(class).functions.iter().find(|it| offset == 0 && it.slot == slot) {
            Some(function) => function.symbol.as_ref().map_or(Body::Pure, |symbol| {
                let own = self.symbols.get(&**symbol).filter(|&&it| self.defines(it));
                // Spare code would call another library's classes by their old slots.
                let spare = self
                    .spares
                    .iter()
                    .find(|it| self.provided.is_empty() && spare::defines(&it.1, symbol));
                own.map(|&it| Body::Own(it))
                    .or(spare.map(|it| Body::Spare(it.0, symbol.clone())))
                    .unwrap_or(Body::Unknown)
            }),
            None => shape::dynamic_bases(program, class)
                .filter(|it| it.0 <= offset)
                .max_by_key(|it| it.0)
                .map_or(Body::Unknown, |(at, base)| self.body(base, offset - at, slot)),
        }
    }
}
