//! Labels each vtable with its class and its address points.
//!
//! Clang's `!type` metadata has the address points, but gives an internal class only an anonymous
//! id, and does not say whose table it is. A label also shows that the table came from marked code.

use super::facts::TypeIds;
use super::omit::is_omitted;
use crate::llvm::{GlobalVariable, Ir, Value};
use itertools::Itertools;
use llvm_sys::LLVMOpcode::LLVMICmp;
use relvt_abi::facts::{ClassName, Label, Use, UseKind};
use relvt_abi::front_end::Facts;
use relvt_abi::symbols::{itanium, metadata::LABEL};
use relvt_abi::wire;
use rustc_hash::FxHashMap;

pub type TypeInfos<'m> = FxHashMap<GlobalVariable<'m>, ClassName>;

/// Returns the class of each type_info that the tables lead to.
pub fn label<'m>(ir: Ir<'m>, facts: &mut Facts, type_ids: &TypeIds<'m>) -> TypeInfos<'m> {
    let mut type_infos = TypeInfos::default();
    for table in ir.variables().filter(|it| itanium::is_table(&it.name())) {
        if table.is_declaration() {
            let class = table.name().strip_prefix("_ZTV").map(ClassName::external);
            class.inspect(|class| note_comparison(table, class, facts));
            continue;
        }
        // Both come with type tests, and a plain `-flto` build has neither.
        ir.set_attachment(table, "vcall_visibility", None);
        (!table.is_defined()).then(|| ir.release(*table));

        let points = ir.attachments(table, "type").into_iter().filter_map(|tuple| {
            let [offset, type_id] = tuple.elements()[..] else { return None };
            Some((offset.integer()?, type_ids.class_of(type_id)?))
        });
        let points = points.sorted().dedup().collect_vec();
        let Some(class) = facts.most_derived(&points).filter(|_| !is_omitted("table")) else {
            facts.refuse("a vtable without type metadata");
            continue;
        };
        // Not by folding a load, which LLVM refuses for a table that can be interposed.
        let words = table
            .initializer()
            .into_iter()
            .flat_map(|it| it.elements())
            .flat_map(|it| it.elements());
        let index = usize::try_from(points[0].0).map_or(0, |it| it / ir.pointer_size() as usize);
        let type_info = words.take(index).last();
        follow_bases(type_info.and_then(|it| it.as_variable()), &class, facts, &mut type_infos);
        note_comparison(table, &class, facts);
        facts.mention(&class);
        ir.set_attachment(table, LABEL, Some(&wire::encode_label(&Label { class, points })));
    }
    type_infos
}

/// A cast to a final class compares the vptr, so that table can share its address with no other.
fn note_comparison(table: GlobalVariable, class: &ClassName, facts: &mut Facts) {
    let points = table.users().into_iter().filter(|it| it.as_constant().is_some());
    if points.flat_map(Value::users).any(|it| it.opcode() == Some(LLVMICmp)) {
        facts.unit.uses.push(Use { class: class.clone(), kind: UseKind::Compared });
    }
}

/// A type_info lists those of its direct bases in the order of declaration, as the facts do.
fn follow_bases<'m>(
    type_info: Option<GlobalVariable<'m>>,
    class: &ClassName,
    facts: &Facts,
    found: &mut TypeInfos<'m>,
) {
    let mut pending = Vec::from_iter(type_info.zip(Some(class)));
    while let Some((type_info, name)) = pending.pop() {
        if found.insert(type_info, name.clone()).is_some() {
            continue;
        }
        if let Some((fields, class)) = type_info.initializer().zip(facts.class(name)) {
            let bases = fields
                .elements()
                .filter(|it| it.name_starts_with("_ZTI"))
                .filter_map(|it| it.as_variable());
            pending.extend(bases.zip(class.bases.iter().map(|base| &base.name)));
        }
    }
}
