//! Labels each vtable with its class and its address points.
//!
//! Clang's `!type` metadata has the address points, but gives an internal class only an anonymous
//! id, and does not say whose table it is. A label also shows that the table came from marked code.

use super::facts::Facts;
use super::omit::is_omitted;
use crate::llvm::{Module, Value};
use relvt_abi::wire;

use itertools::Itertools;
use relvt_abi::facts::{ClassName, Label, Use, UseKind};
use rustc_hash::{FxHashMap, FxHashSet};

pub type TypeInfos<'m> = FxHashMap<Value<'m>, ClassName>;

/// Returns the class of each type_info that the tables lead to.
pub fn label<'m>(module: Module<'m>, facts: &mut Facts<'m>) -> TypeInfos<'m> {
    let mut type_infos = TypeInfos::default();
    let mut copies = Vec::new();
    let is_table = |it: &Value| it.name_starts_with("_ZTV") || it.name_starts_with("_ZTC");
    for table in module.variables().filter(is_table) {
        if table.is_declaration() {
            let class = table.name().strip_prefix("_ZTV").map(ClassName::external);
            class.inspect(|class| note_comparison(table, class, facts));
            continue;
        }
        // Both come with type tests, and a plain `-flto` build has neither.
        module.detach(table, "vcall_visibility");
        copies.extend(table.is_copy().then_some(table));

        let points = module.attachments(table, "type").into_iter().filter_map(|tuple| {
            let [offset, type_id] = tuple.elements()[..] else { return None };
            Some((offset.integer()?, facts.class_of(type_id)?))
        });
        let points = points.sorted().dedup().collect_vec();
        let Some(class) = most_derived(&points, facts).filter(|_| !is_omitted("table")) else {
            facts.refuse("a vtable without type metadata");
            continue;
        };
        // Not by folding a load, which LLVM refuses for a table that can be interposed.
        let words =
            table.initializer().into_iter().flat_map(Value::elements).flat_map(Value::elements);
        let index =
            usize::try_from(points[0].0).map_or(0, |it| it / module.pointer_size() as usize);
        let type_info = words.take(index).last();
        follow_bases(type_info.filter(|it| it.is_variable()), &class, facts, &mut type_infos);
        note_comparison(table, &class, facts);
        facts.mention(&class);
        module.attach(table, super::LABEL, wire::encode_label(&Label { class, points }));
    }
    module.stop_keeping(&copies);
    type_infos
}

/// A cast to a final class compares the vptr, so that table can share its address with no other.
fn note_comparison(table: Value, class: &ClassName, facts: &mut Facts) {
    let points = table.users().into_iter().filter(|it| it.is_constant());
    if points.flat_map(Value::users).any(Value::is_comparison) {
        facts.unit.uses.push(Use { class: class.clone(), kind: UseKind::Compared });
    }
}

/// Among the classes at the first address point, the one that is no base of another.
fn most_derived(points: &[(i64, ClassName)], facts: &Facts) -> Option<ClassName> {
    let first = points.first()?.0;
    let sharing = points.iter().take_while(|it| it.0 == first).map(|it| &it.1);
    let mut bases = FxHashSet::default();
    for class in sharing.clone().filter_map(|name| facts.class(name)) {
        bases.extend(class.bases.iter().map(|base| &base.name));
        bases.extend(class.virtual_bases.iter().map(|base| &base.name));
    }
    sharing.filter(|name| !bases.contains(name)).exactly_one().ok().cloned()
}

/// A type_info lists those of its direct bases in the order of declaration, as the facts do.
fn follow_bases<'m>(
    type_info: Option<Value<'m>>,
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
            let bases = fields.elements().filter(|it| it.name_starts_with("_ZTI"));
            pending.extend(bases.zip(class.bases.iter().map(|base| &base.name)));
        }
    }
}
