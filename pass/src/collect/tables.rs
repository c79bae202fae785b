//! Reads each vtable, and checks that code refers to it only by its address points.

use super::Handles;
use crate::llvm::{Module, Value};
use crate::mark::{LABEL, class_of_type_id};
use itertools::Itertools;
use relvt_abi::facts::{ClassName, Label};
use relvt_abi::program::{ClassId, Doubt, Linkage, Part, PartId, Program, SymbolId, TableId};
use relvt_abi::verdict::Reason;
use relvt_abi::wire;
use rustc_hash::FxHashMap;
use std::ops::Range;

#[derive(Default)]
pub struct TableUses<'m> {
    /// The values that stand for an address point.
    pub points: Vec<(PartId, Value<'m>)>,
    /// Loads of virtual-base offsets straight from a table, each with its result.
    pub loads: Vec<(TableId, Value<'m>, Value<'m>)>,
}

/// Where a part lies in its standard table, in bytes.
struct Extent {
    part: PartId,
    offsets: Range<i64>,
    point: i64,
}

pub fn read<'m>(module: Module<'m>, handles: &Handles<'m>, program: &mut Program) -> TableUses<'m> {
    let mut reader = Reader { module, handles, program, uses: TableUses::default() };
    let mut unlabelled = Vec::new();
    for (symbol, &global) in handles.symbols.iter_enumerated().filter(|it| it.1.is_variable()) {
        let outside = reader.program.symbols[symbol].linkage == Linkage::Outside;
        let label = module.attachments(global, LABEL).first().map(|it| it.elements());
        match label.and_then(|it| wire::decode_label(it.first()?.text()?).ok()).filter(|_| !outside)
        {
            Some(label) => reader.table(symbol, &label),
            None if global.name_starts_with("_ZTV") || global.name_starts_with("_ZTC") => {
                unlabelled.push(symbol);
            }
            None if global.name_starts_with("_ZTT") && outside => unlabelled.push(symbol),
            None => {}
        }
    }
    reader.doubt_unlabelled(&unlabelled);
    reader.uses
}

struct Reader<'a, 'm> {
    module: Module<'m>,
    handles: &'a Handles<'m>,
    program: &'a mut Program,
    uses: TableUses<'m>,
}

impl<'m> Reader<'_, 'm> {
    fn table(&mut self, symbol: SymbolId, label: &Label) {
        let global = self.handles.symbols[symbol];
        let class = self.program.add_class(&label.class);
        let construction = global.name_starts_with("_ZTC");
        let table = self.program.add_table(symbol, class, construction);
        let extents = self.parts(table, global, label);
        if extents.and_then(|it| self.follow_uses(table, global, &it)).is_none() {
            for (_, name) in &label.points {
                let class = self.program.add_class(name);
                self.doubt(class, Reason::NotUnderstood, symbol);
            }
        }
    }

    /// A table is a struct with an array of pointers for each part.
    fn parts(&mut self, table: TableId, global: Value<'m>, label: &Label) -> Option<Vec<Extent>> {
        let word = i64::from(self.program.pointer_size);
        let mut points = label.points.chunk_by(|a, b| a.0 == b.0);
        let (mut extents, mut start) = (Vec::new(), 0);
        for array in global.initializer()?.elements() {
            (array.ty() == self.module.ptr().array(array.ty().array_length()?)).then_some(())?;
            let words = array.elements().collect_vec();
            let classes = points.next()?;
            let point = classes[0].0;
            let (prefix, slots) =
                words.split_at_checked(usize::try_from((point - start) / word).ok()?)?;
            let [offsets @ .., top, type_info] = prefix else { return None };
            let part = Part {
                table,
                classes: classes.iter().map(|(_, name)| self.program.add_class(name)).collect(),
                offsets: offsets.iter().map(|it| it.integer()).collect::<Option<_>>()?,
                top: top.integer()?,
                type_info: self.symbol(*type_info)?,
                slots: slots.iter().map(|&it| self.slot(it)).collect::<Option<_>>()?,
                referenced: false,
            };
            let part = self.program.add_part(part);
            extents.push(Extent { part, offsets: start..point - 2 * word, point });
            start += i64::try_from(words.len()).ok()? * word;
        }
        points.next().is_none().then_some(extents)
    }

    /// A word that is a symbol or null.
    fn symbol(&self, word: Value<'m>) -> Option<Option<SymbolId>> {
        match word.integer() {
            Some(0) => Some(None),
            _ => self.handles.ids.get(&word).copied().map(Some),
        }
    }

    fn slot(&mut self, word: Value<'m>) -> Option<Option<SymbolId>> {
        let target = self.symbol(word)?;
        let function = if word.is_alias() { word.operand(0) } else { word };
        // A declaration has a made-up type where a parameter's class is incomplete.
        if let Some(target) =
            target.filter(|_| function.is_function() && !function.is_declaration())
        {
            let signature = &mut self.program.symbols[target].signature;
            signature.get_or_insert_with(|| function.value_type().structure());
        }
        Some(target)
    }

    fn follow_uses(&mut self, table: TableId, global: Value<'m>, extents: &[Extent]) -> Option<()> {
        let mut pending = vec![(global, 0, 0)];
        while let Some((address, offset, depth)) = pending.pop() {
            let mut escapes = false;
            for user in address.users() {
                if let Some((_, step)) = self.module.split_offset(user) {
                    pending.push((user, offset + step, depth + 1));
                } else if user.is_load() {
                    let word = user.ty() == self.module.intptr();
                    extents.iter().find(|it| word && it.offsets.contains(&offset))?;
                    self.uses.loads.push((
                        table,
                        user,
                        self.module.fold_load(global, offset, user.ty())?,
                    ));
                } else {
                    escapes = true;
                }
            }
            if escapes {
                let part = extents.iter().find(|it| it.point == offset && depth == 1)?.part;
                self.program.parts[part].referenced = true;
                self.uses.points.push((part, address));
            }
        }
        Some(())
    }

    /// Such a table comes from outside the LTO unit, or from bitcode that was not marked.
    fn doubt_unlabelled(&mut self, symbols: &[SymbolId]) {
        let classes = self.program.classes.iter_enumerated();
        let by_name: FxHashMap<String, Vec<ClassId>> = classes
            .map(|(id, it)| (it.name.mangled().into_owned(), id))
            .into_group_map()
            .into_iter()
            .collect();
        for &symbol in symbols {
            let global = self.handles.symbols[symbol];
            // LLVM may have put a suffix after any dot, and an ABI tag can hold dots too.
            let symbol_name = global.name();
            let ends = symbol_name.match_indices('.').map(|it| it.0).chain([symbol_name.len()]);
            let own = ends.map(|end| ClassName::external(&symbol_name[4..end]));
            let tuples = self.module.attachments(global, "type").into_iter();
            let typed = tuples.filter_map(|it| class_of_type_id(it.elements().get(1)?.text()?));
            for name in own.chain(typed) {
                for &class in by_name.get(&*name.mangled()).into_iter().flatten() {
                    self.doubt(class, Reason::VtableOutside, symbol);
                }
            }
        }
    }

    fn doubt(&mut self, class: ClassId, reason: Reason, symbol: SymbolId) {
        self.program.doubts.push(Doubt { class: Some(class), reason, symbol });
    }
}
