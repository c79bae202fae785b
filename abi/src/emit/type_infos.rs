//! Defines the records from which the shim makes a type_info on first use. `runtime/type_info.cpp`
//! describes them.

use super::{Address, Base, Contents, Emitter, Field, Scope};
use crate::program::{Bases, SymbolId};
use crate::symbols;
use rustc_hash::FxHashMap;

/// The name of each record.
pub(super) struct Records(FxHashMap<SymbolId, String>);

impl Records {
    /// An odd address tells the shim that it has found a record, and not a type_info.
    pub fn find(&self, type_info: SymbolId) -> Address {
        self.0.get(&type_info).map_or(Base::Near(type_info).into(), |it| Address::data(it).plus(1))
    }
}

impl Emitter<'_> {
    pub(super) fn type_info_records(&mut self) -> Records {
        let (program, made) = (self.link.program, &self.plan.live.made);
        let names = (0..).map(|index| symbols::private("type_info_record", index));
        let records = Records(made.iter().copied().zip(names).collect());
        let distance = |to| Field::Distance { from: 0, to };
        for &id in made {
            let type_info = &program.type_infos[&id];
            let (kind, rest) = match &type_info.bases {
                Bases::None => (0, Vec::new()),
                Bases::Single(base) => (1, vec![distance(records.find(*base))]),
                Bases::Several { flags, bases } => {
                    let each = bases.iter().flat_map(|&(base, place)| {
                        [distance(records.find(base)), Field::Int32(place)]
                    });
                    (
                        2,
                        [Field::Int32(*flags), Field::int32(bases.len())]
                            .into_iter()
                            .chain(each)
                            .collect(),
                    )
                }
            };
            let bytes = usize::try_from(program.symbols[id].bytes()).expect("it is in memory");
            let storage = self.add_private("made_type_info", self.word(), Contents::Storage(bytes));
            let head = [storage.plus(kind), Base::Near(type_info.name).into()].map(distance);
            let fields = Contents::Fields(head.into_iter().chain(rest).collect());
            self.add(&records.0[&id], Scope::Plan, 4, fields);
        }
        records
    }
}
