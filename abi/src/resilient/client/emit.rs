//! Defines a client's list of things to look up, and the empty pages that the shim fills.
//!
//! ```text
//!   | offset table: 3 words a method | type_info: 3 words each | vtables, with room to grow |
//! ```

use super::{Binding, Bindings, BuiltPart, BuiltTable, Entry, Position, Through};
use crate::emit::{Address, Base, Contents, Emitter, Function, Scope};
use crate::program::{ClassId, Linkage};
use crate::resilient::records::{self, Item, NULL, number};
use crate::resilient::{GROWTH, library};
use crate::symbols::{self, For, itanium, shim};
use itertools::chain;

/// The shim's `OffsetEntry`, and a `__si_class_type_info`.
const ENTRY_WORDS: usize = 3;
const TYPE_INFO_WORDS: usize = 3;
const PREFIX_WORDS: usize = 2;

fn part_words(part: &BuiltPart) -> usize {
    PREFIX_WORDS + part.slots + if part.provider.is_some() { GROWTH } else { 0 }
}

pub fn emit(emitter: &mut Emitter, bindings: &Bindings) {
    let program = emitter.link.program;
    for &(class, table) in &bindings.imported_tables {
        let point = 2 * i64::from(emitter.word());
        let library = Base::Import(symbols::exported_table(&program.classes[class].name));
        emitter.move_point(table, point, Address::from(library).plus(point));
    }
    let (word, page) = (emitter.word() as usize, emitter.largest_page());
    let mut used = 0;
    let mut take = |words: usize| {
        used += words * word;
        Address::data(symbols::RESILIENT_REGION).plus(used - words * word)
    };

    let mut methods = Vec::new();
    for binding in &bindings.methods {
        let found = method(emitter, binding);
        match binding.through {
            Through::Slot(marker) => {
                let (name, entry) =
                    (For::Offset.of(&program.symbols[marker].name), take(ENTRY_WORDS));
                emitter.alias(&name, Scope::Link, entry.clone(), ENTRY_WORDS * word);
                emitter.resolve_at_load(marker);
                methods.extend(chain(found, [Item::To(entry)]));
            }
            Through::Symbol(function) => {
                let name = emitter.redefine(function);
                let record = records::add(emitter, &For::Offset.of(name), Scope::Link, found);
                emitter.function(name.to_owned(), Function::Method(record));
            }
        }
    }
    let method_count =
        bindings.methods.iter().filter(|it| matches!(it.through, Through::Slot(_))).count();

    let mut type_infos = Vec::new();
    for &(class, symbol) in &bindings.type_infos {
        let (name, storage) = (emitter.redefine(symbol), take(TYPE_INFO_WORDS));
        emitter.alias(name, Scope::Link, storage.clone(), TYPE_INFO_WORDS * word);
        let library = Base::Import(symbols::exported_type_info(&program.classes[class].name));
        let kind = library::kind(emitter, itanium::SINGLE_TYPE_INFO);
        type_infos.extend(chain(
            records::through_pointer(emitter, library),
            records::through_pointer(emitter, kind),
        ));
        type_infos.push(Item::To(storage));
    }

    let mut parts = Vec::new();
    for table in &bindings.tables {
        let words = table.parts.iter().map(part_words).sum();
        let (start, mut standard, mut next) = (take(words), 0, 0);
        for (index, built) in table.parts.iter().enumerate() {
            let point = start.clone().plus((next + PREFIX_WORDS) * word);
            parts.extend(part(emitter, table, built, point.clone()));
            // The first stays with the symbol, which the loader may bind to another module's table.
            if index > 0 || !table.is_own {
                let name = symbols::point(&program.symbols[table.symbol].name, index);
                let point = emitter.alias(&name, Scope::Link, point, 0);
                let offset =
                    i64::try_from((standard + PREFIX_WORDS) * word).expect("it is in memory");
                emitter.move_point(table.symbol, offset, point);
            }
            (standard, next) = (standard + PREFIX_WORDS + built.slots, next + part_words(built));
        }
        if table.is_own {
            let name = emitter.redefine(table.symbol);
            emitter.alias(
                name,
                if table.is_exported { Scope::Program } else { Scope::Link },
                start,
                words * word,
            );
        }
    }
    if bindings.is_empty() {
        return;
    }

    let bytes = used.max(1).next_multiple_of(page as usize);
    let region =
        emitter.add(symbols::RESILIENT_REGION, Scope::Plan, page, Contents::Storage(bytes));
    let part_count = bindings.tables.iter().map(|it| it.parts.len()).sum();
    let has_copies = bindings.tables.iter().any(|it| !it.is_own);
    let counts =
        [bytes, method_count, bindings.type_infos.len(), part_count, has_copies.into()].map(number);
    let lists = [methods, type_infos, parts].map(|it| records::list(emitter, it));
    records::add(
        emitter,
        shim::BINDINGS,
        Scope::Link,
        chain!([Item::To(region)], counts, lists).collect(),
    );
}

fn provider(emitter: &mut Emitter, provider: Option<(ClassId, i64)>) -> Vec<Item> {
    let Some((class, offset)) = provider else { return vec![NULL; 4] };
    let described = Base::Import(symbols::description(&emitter.link.program.classes[class].name));
    let name = Item::To(emitter.text(&emitter.class_name(class)));
    chain(records::through_pointer(emitter, described), [number(offset), name]).collect()
}

fn position(emitter: &mut Emitter, position: &Position) -> [Item; 2] {
    match position {
        Position::Key(key) => [Item::To(emitter.text(key)), NULL],
        Position::After(slots) => [NULL, number(*slots)],
    }
}

fn method(emitter: &mut Emitter, binding: &Binding) -> Vec<Item> {
    let trap = Item::To(emitter.stop("'", &binding.label, "' is no longer in its library\n"));
    chain!(
        provider(emitter, Some((binding.class, 0))),
        position(emitter, &binding.position),
        [trap]
    )
    .collect()
}

fn part(emitter: &mut Emitter, table: &BuiltTable, part: &BuiltPart, point: Address) -> Vec<Item> {
    let program = emitter.link.program;
    let mut functions = Vec::new();
    for Entry { position: at, function, overrides } in &part.entries {
        let target = match function {
            Ok(id) => {
                let symbol = &program.symbols[*id];
                records::function(
                    emitter,
                    *id,
                    symbol.linkage != Linkage::Outside && symbol.binds_locally,
                )
            }
            Err(label) => {
                let why = "' needs a thunk, now that its library overrides it too\n>>> rebuild the client\n";
                records::trap(emitter, label, why)
            }
        };
        functions.extend(chain!(position(emitter, at), target, [number(*overrides)]));
    }
    let type_info =
        table.type_info.clone().map_or([NULL; 2], |it| records::through_pointer(emitter, it));
    let own = part.entries.iter().filter_map(|it| match it.position {
        Position::After(slots) => Some(slots + 1),
        Position::Key(_) => None,
    });
    let room = part_words(part) - PREFIX_WORDS - own.max().unwrap_or(0);
    chain!(
        provider(emitter, part.provider),
        [Item::To(point), number(room), number(-part.offset)],
        type_info,
        [number(part.entries.len()), records::list(emitter, functions)]
    )
    .collect()
}
