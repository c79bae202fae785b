//! Reads the type tests that are left in a module, and which files have control-flow integrity.

use super::Reader;
use crate::mark::TYPE_TESTS;
use relvt_abi::facts::ClassName;
use relvt_abi::symbols::CHECKS_MARKED;
use relvt_abi::symbols::metadata::{CHECKED_FILES, CHECKED_MEMBERS};
use relvt_abi::verdict::Reason;
use rustc_hash::{FxHashMap, FxHashSet};

impl Reader<'_> {
    pub(super) fn type_tests(&mut self) {
        let (ir, program) = (self.ir, &mut self.program);
        let files = ir.named_metadata(CHECKED_FILES).into_iter();
        program.checked_files = files.filter_map(|it| Some(it.first_text()?.to_owned())).collect();

        let checked_loads = ["llvm.type.checked.load", "llvm.type.checked.load.relative"];
        let intrinsics = TYPE_TESTS.iter().chain(&checked_loads).filter_map(|it| ir.function(it));
        let mut checked = FxHashMap::default();
        for test in intrinsics.flat_map(|it| it.calls()) {
            let Some(type_id) = test.arguments().last().map(|it| it.as_metadata()) else {
                continue;
            };
            let symbol = self.ids[&*test.function()];
            if test.function().text_attribute(CHECKS_MARKED).is_some() {
                checked.entry(type_id).or_insert(symbol);
                continue;
            }
            // Any other belongs to a call that was not marked.
            let name = type_id.text().and_then(ClassName::of_type_id);
            if let Some(class) = name.and_then(|it| program.find_class(&it)) {
                program.doubt(Some(class), Reason::NamedOutside, symbol);
            }
        }

        // The check of a member pointer tests the address of a slot in the standard layout.
        let unnamed: FxHashSet<_> = ir.named_metadata(CHECKED_MEMBERS).into_iter().collect();
        checked.retain(|id, _| {
            unnamed.contains(id) || id.text().is_some_and(|it| it.ends_with(".virtual"))
        });
        if checked.is_empty() {
            return;
        }
        for id in program.tables.indices() {
            let table = &program.tables[id];
            let Some(variable) = self.globals[table.symbol].as_variable() else { continue };
            let tuples = ir.attachments(variable, "type");
            let checker = tuples.iter().find_map(|it| checked.get(it.elements().last()?));
            if let Some(&symbol) = checker {
                program.doubt(Some(table.class), Reason::UnknownRead, symbol);
            }
        }
    }
}
