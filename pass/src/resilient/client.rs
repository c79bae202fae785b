//! Writes a client's list of things to look up, and the empty pages that the shim fills.
//!
//! ```text
//!   | offset table: 3 words a method | vtables, each part with room to grow | up to a page's end |
//! ```

use super::records::{Field, NULL, Records, number, trap};
use crate::llvm::Value;
use crate::lower::{largest_page, link_resilient};
use itertools::{Itertools, chain};
use relvt_abi::program::{self, ClassId};
use relvt_abi::resilient::client::{Binding, Bindings, BuiltPart, BuiltTable, Entry, Position};
use relvt_abi::resilient::{CLASS_SYMBOL, GROWTH};

const ENTRY_WORDS: usize = 3;
const PREFIX_WORDS: usize = 2;

fn part_words(part: &BuiltPart) -> usize {
    PREFIX_WORDS + part.slots + if part.provider.is_some() { GROWTH } else { 0 }
}

pub fn write(records: &Records, bindings: &Bindings) {
    let module = records.module;
    let (word, page) = (module.pointer_size() as usize, largest_page(module));
    let parts = || bindings.tables.iter().flat_map(|it| &it.parts);
    let words = ENTRY_WORDS * bindings.methods.len() + parts().map(part_words).sum::<usize>();
    let bytes = (words * word).next_multiple_of(page as usize);
    let region = module.add_variable("relvt.resilient", module.int(8).array(bytes), page);

    let mut next = 0;
    let mut methods = Vec::new();
    for binding in &bindings.methods {
        let entry = module.address(region, next * word);
        module.define_symbol(&binding.entry, module.ptr().array(ENTRY_WORDS), entry, false);
        methods.extend(method(records, binding, entry));
        next += ENTRY_WORDS;
    }
    let (mut described, mut symbols) = (Vec::new(), Vec::new());
    for table in &bindings.tables {
        let size = module.ptr().array(table.parts.iter().map(part_words).sum());
        symbols
            .extend(table.symbol.iter().map(|it| (it, size, module.address(region, next * word))));
        for built in &table.parts {
            let point = module.address(region, (next + PREFIX_WORDS) * word);
            module.define_symbol(&built.point, module.int(8).array(0), point, false);
            described.extend(part(records, table, built, point));
            next += part_words(built);
        }
    }
    for ((name, exported), size, start) in symbols {
        module.define_symbol(name, size, start, *exported);
    }

    let has_copies = bindings.tables.iter().any(|it| it.symbol.is_none());
    let counts = [bytes, bindings.methods.len(), parts().count(), has_copies.into()].map(number);
    let lists = [records.list(methods), records.list(described)];
    let all =
        records.add("relvt.bindings", &chain!([Field::To(region)], counts, lists).collect_vec());
    link_resilient(module);
    module.replace_symbol("relvt_bindings", all);
    // Its resolver runs as the module is relocated, before the constructors of any module.
    let early = module
        .add_ifunc("relvt.bind_early", module.function("relvt_bind").expect("the shim defines it"));
    module.retain(&[module.add_constant("relvt.bound", early, module.pointer_size())]);
}

fn provider<'m>(records: &Records<'_, 'm>, provider: Option<(ClassId, i64)>) -> Vec<Field<'m>> {
    let Some((class, offset)) = provider else { return vec![NULL; 4] };
    let symbol = format!("{CLASS_SYMBOL}{}", records.program.classes[class].name);
    let described = records.module.import_variable(&symbol, records.module.int(8).array(0));
    let name = records.text(&records.class_name(class));
    chain!(records.through_pointer(described), [number(offset), name]).collect()
}

fn position<'m>(records: &Records<'_, 'm>, position: &Position) -> [Field<'m>; 2] {
    match position {
        Position::Key(key) => [records.text(key), NULL],
        Position::After(slots) => [NULL, number(*slots)],
    }
}

fn method<'m>(records: &Records<'_, 'm>, binding: &Binding, entry: Value<'m>) -> Vec<Field<'m>> {
    let trap = records.stops.function("'", &binding.label, "' is no longer in its library\n");
    let found_at =
        chain!(provider(records, Some((binding.class, 0))), position(records, &binding.position));
    found_at.chain([entry, trap].map(Field::To)).collect()
}

fn part<'m>(
    records: &Records<'_, 'm>,
    table: &BuiltTable,
    part: &BuiltPart,
    point: Value<'m>,
) -> Vec<Field<'m>> {
    let Records { module, program, .. } = *records;
    let functions = part.entries.iter().flat_map(|Entry { position: at, function, overrides }| {
        let target = match function {
            Ok(id) => {
                let symbol = &program.symbols[*id];
                let is_local = symbol.linkage != program::Linkage::Outside && symbol.binds_locally;
                records.function(*id, is_local)
            }
            Err(label) => {
                let why = "' needs a thunk, now that its library overrides it too\n\
                 >>> rebuild the client\n";
                trap(records.stops.function("'", label, why))
            }
        };
        chain!(position(records, at), target, [number(*overrides)])
    });
    let type_info =
        table.type_info.iter().map(|it| module.import_variable(it, module.int(8).array(0)));
    let type_info = type_info.map(|it| records.through_pointer(it)).next().unwrap_or([NULL; 2]);
    let own = part.entries.iter().filter_map(|it| match it.position {
        Position::After(slots) => Some(slots + 1),
        Position::Key(_) => None,
    });
    let room = part_words(part) - PREFIX_WORDS - own.max().unwrap_or(0);
    chain!(
        provider(records, part.provider),
        [Field::To(point), number(room), number(-part.offset)],
        type_info,
        [number(part.entries.len()), records.list(functions)]
    )
    .collect()
}
