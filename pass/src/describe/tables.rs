//! Reads each vtable and VTT, and each reference into a vtable.

use super::Reader;
use crate::llvm::{Constant, GlobalVariable, Value};
use crate::prepare;
use itertools::Itertools;
use relvt_abi::facts::{ClassName, Label};
use relvt_abi::program::{Part, Reference, ReferenceKind, SymbolId, TableId, Vtt};
use relvt_abi::symbols::{itanium, metadata::LABEL};
use relvt_abi::verdict::Reason;
use relvt_abi::wire;

impl<'m> Reader<'m> {
    pub(super) fn tables(&mut self, in_constants: ReferenceKind) {
        let mut unlabelled = Vec::new();
        for variable in self.ir.variables().filter(|it| it.name_starts_with("_ZT")) {
            let (symbol, name) = (self.ids[&*variable], variable.name());
            let label =
                self.ir.attachments(variable, LABEL).pop().filter(|_| variable.is_defined());
            if name.starts_with("_ZTT") {
                let entries = self.vtt_entries(variable).unwrap_or_default();
                unlabelled.extend(entries.is_empty().then_some(variable));
                let has_other_uses = prepare::has_other_uses(self.ir, variable);
                self.program.vtts.push(Vtt { symbol, name, entries, has_other_uses });
            } else if itanium::is_table(&name) {
                match label.and_then(|it| wire::decode_label(it.first_text()?).ok()) {
                    Some(label) => self.table(symbol, variable, &label),
                    None => unlabelled.push(variable),
                }
                self.references(symbol, variable.value(), 0, in_constants);
            }
        }
        self.doubt_unlabelled(&unlabelled);
    }

    fn vtt_entries(&self, vtt: GlobalVariable<'m>) -> Option<Vec<(SymbolId, i64)>> {
        let entries = vtt
            .initializer()
            .filter(|_| vtt.is_defined())?
            .elements()
            .map(|it| self.ir.split_offset(*it));
        entries
            .map(|it| it.and_then(|(table, offset)| Some((self.ids[&table.as_global()?], offset))))
            .collect()
    }

    fn table(&mut self, symbol: SymbolId, variable: GlobalVariable<'m>, label: &Label) {
        let class = self.program.add_class(&label.class);
        let table = self.program.add_table(symbol, class, variable.name_starts_with("_ZTC"));
        if self.parts(table, variable, label).is_none() {
            for (_, name) in &label.points {
                let class = Some(self.program.add_class(name));
                self.program.doubt(class, Reason::NotUnderstood, symbol);
            }
        }
    }

    /// A table is a struct with an array of pointers for each part.
    fn parts(&mut self, table: TableId, variable: GlobalVariable<'m>, label: &Label) -> Option<()> {
        let word = i64::from(self.program.pointer_size);
        let (mut points, mut start) = (label.points.chunk_by(|a, b| a.0 == b.0), 0);
        for array in variable.initializer()?.elements() {
            (array.ty() == self.ir.ptr().array(array.ty().array_length()?)).then_some(())?;
            let (words, classes) = (array.elements().collect_vec(), points.next()?);
            let (prefix, slots) =
                words.split_at_checked(usize::try_from((classes[0].0 - start) / word).ok()?)?;
            let [offsets @ .., top, type_info] = prefix else { return None };
            let part = Part {
                table,
                classes: classes.iter().map(|(_, name)| self.program.add_class(name)).collect(),
                offsets: offsets.iter().map(|it| it.as_integer()).collect::<Option<_>>()?,
                top: top.as_integer()?,
                type_info: self.symbol_or_null(*type_info)?,
                slots: slots.iter().map(|&it| self.symbol_or_null(it)).collect::<Option<_>>()?,
            };
            self.program.add_part(part);
            start += i64::try_from(words.len()).ok()? * word;
        }
        points.next().is_none().then_some(())
    }

    fn symbol_or_null(&self, word: Constant<'m>) -> Option<Option<SymbolId>> {
        if word.as_integer() == Some(0) {
            Some(None)
        } else {
            Some(Some(self.ids[&word.as_global()?]))
        }
    }

    /// `address` lies `offset` bytes into `table`. The proof judges whether each use is a known one.
    fn references(
        &mut self,
        table: SymbolId,
        address: Value<'m>,
        offset: i64,
        in_constants: ReferenceKind,
    ) {
        let mut kinds = Vec::new();
        for user in address.users() {
            let is_vtt = |it: &Value| {
                it.as_variable().is_some_and(|it| it.name_starts_with("_ZTT") && it.is_defined())
            };
            match (user.as_instruction(), self.ir.split_offset(user)) {
                (Some(it), _) => kinds.push(if it.is_load() {
                    ReferenceKind::Load
                } else {
                    ReferenceKind::Point
                }),
                (None, Some((_, step))) => {
                    self.references(table, user, offset + step, in_constants)
                }
                (None, None) if user.as_global().is_none() && user.users().iter().all(is_vtt) => {}
                (None, None) => kinds.push(in_constants),
            }
        }
        let references =
            kinds.into_iter().unique().map(|kind| Reference { table, offset: Some(offset), kind });
        self.program.references.extend(references);
    }

    /// Such a table comes from outside the LTO unit, or from bitcode that was not marked.
    fn doubt_unlabelled(&mut self, variables: &[GlobalVariable<'m>]) {
        let classes = self.program.classes.iter_enumerated();
        let by_name = classes.map(|(id, it)| (it.name.mangled().into_owned(), id)).into_group_map();
        for &variable in variables {
            // LLVM may have put a suffix after any dot, and an ABI tag can hold dots too.
            let (name, symbol) = (variable.name(), self.ids[&*variable]);
            let ends = name.match_indices('.').map(|(at, _)| at).chain([name.len()]);
            let own = ends.map(|end| ClassName::external(&name["_ZTV".len()..end]));
            let tuples = self.ir.attachments(variable, "type").into_iter();
            let typed =
                tuples.filter_map(|it| ClassName::of_type_id(it.elements().get(1)?.text()?));
            for &class in own.chain(typed).filter_map(|it| by_name.get(&*it.mangled())).flatten() {
                self.program.doubt(Some(class), Reason::VtableOutside, symbol);
            }
        }
    }
}
