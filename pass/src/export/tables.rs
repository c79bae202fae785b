//! Lets another module replace an object's vtables.
//!
//! A table becomes weak, so that the plan's definition wins. In a thin object it also loses the
//! promise that all definitions are equal, so that no backend reads the standard one. What it
//! points to gets a name that the plan can use.

use crate::collect::Handles;
use crate::llvm::{Linkage, Module, Value};
use crate::mark::LABEL;
use itertools::Itertools;
use relvt_abi::program::{Doubt, Program};
use relvt_abi::verdict::Reason;

/// On each table that was opened: the suffix that its internal symbols got.
const REPLACEABLE: &str = "relvt.replaceable";

/// With no `suffix`, a table that needs an internal symbol shared stays as it is.
pub fn open(module: Module, suffix: Option<&str>, thin: bool) {
    let labelled = module.variables().filter(|&it| !module.attachments(it, LABEL).is_empty());
    for table in labelled.filter(|it| !it.is_declaration() && !is_runtime(*it)).collect_vec() {
        if table.is_copy() {
            table.drop_initializer();
            continue;
        }
        let internal = needed(table).filter(|it| it.is_local()).unique().collect_vec();
        if suffix.is_none() && !internal.is_empty() {
            continue;
        }
        for global in internal {
            global.rename(&format!("{}{}", global.name(), suffix.unwrap_or_default()));
            global.share(Linkage::External);
        }
        let kept = table.linkage() != Linkage::Repeatable { kept: false };
        table.set_linkage(if thin {
            Linkage::Replaceable { kept }
        } else {
            Linkage::Repeatable { kept }
        });
        module.attach(table, REPLACEABLE, suffix.unwrap_or_default().to_owned());
    }
}

/// In the code for full LTO, where the plan's tables have won.
pub fn forget_copies(module: Module) {
    let copies =
        module.variables().filter(|it| it.is_copy() && !module.attachments(*it, LABEL).is_empty());
    copies.for_each(Value::drop_initializer);
}

/// Gives the internal symbols their names back, in a link that has only full LTO.
pub fn restore(module: Module) {
    for table in module.variables().filter(|it| !it.is_declaration()) {
        let attached = module.attachments(table, REPLACEABLE).pop();
        let Some(suffix) = attached.and_then(|it| it.elements()[0].text()) else { continue };
        for global in needed(table).filter(|it| it.is_local() && !suffix.is_empty()) {
            global.name().into_owned().strip_suffix(suffix).inspect(|name| global.rename(name));
        }
    }
}

/// The plan cannot replace a table that was not opened.
pub fn doubt_fixed<'m>(module: Module<'m>, handles: &Handles<'m>, program: &mut Program) {
    for table in &program.tables {
        let global = handles.symbols[table.symbol];
        if module.attachments(global, REPLACEABLE).is_empty() && !is_runtime(global) {
            let (class, symbol) = (Some(table.class), table.symbol);
            program.doubts.push(Doubt { class, reason: Reason::NotUnderstood, symbol });
        }
    }
}

/// Such a class never converts, and its table is better left where the optimiser can read it.
fn is_runtime(table: Value) -> bool {
    ["_ZTVNSt", "_ZTVSt"].iter().any(|it| table.name_starts_with(it))
}

/// The table, its functions, and the type_info objects and names that it leads to.
fn needed(table: Value) -> impl Iterator<Item = Value> {
    let words = table.initializer().into_iter().flat_map(Value::elements).flat_map(Value::elements);
    let mut found = words.filter(|it| it.is_global()).chain([table]).unique().collect_vec();
    let mut at = 0;
    while let Some(next) = found.get(at).copied() {
        for field in next.initializer().into_iter().flat_map(Value::elements) {
            if field.is_global() && !found.contains(&field) {
                found.push(field);
            }
        }
        at += 1;
    }
    found.into_iter()
}
