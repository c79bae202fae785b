//! Finds the classes of default visibility that the link hides all the same, by a version script or
//! by `--exclude-libs`.

use crate::decide::Link;
use crate::program::{ClassId, Linkage, SymbolId};
use rustc_hash::FxHashMap;

pub(super) struct Hiding<'a> {
    link: Link<'a>,
    symbols: FxHashMap<&'a str, SymbolId>,
}

impl<'a> Hiding<'a> {
    pub fn of(link: Link<'a>) -> Self {
        let symbols = link.evidence.hides_symbols.then(|| link.program.symbols_by_name());
        Self { link, symbols: symbols.unwrap_or_default() }
    }

    pub fn hides(&self, class: ClassId) -> bool {
        let Link { program, evidence, demangle, .. } = self.link;
        let Some(facts) = program.facts(class).filter(|_| evidence.hides_symbols) else {
            return false;
        };
        let names = ["_ZTV", "_ZTI"].map(|it| facts.name.symbol(it));
        let [table, type_info] =
            names.each_ref().map(|it| self.symbols.get(&**it).map(|&it| &program.symbols[it]));
        if [table, type_info].iter().flatten().any(|it| it.linkage != Linkage::Local) {
            return false;
        }
        // lld would have exported these, had nothing hidden them. An inline vtable proves nothing,
        // because lld leaves that out by itself.
        let has_witness = type_info.is_some() || (table.is_some() && facts.has_key_function);
        let is_listed = |listed: &crate::options::Globs| {
            let class = program.class_name(class, demangle);
            let functions = facts.functions.iter().filter_map(|it| it.symbol.clone());
            let texts = [
                format!("{class}::f()"),
                format!("vtable for {class}"),
                format!("typeinfo for {class}"),
            ];
            texts
                .into_iter()
                .chain(names.clone())
                .chain(functions)
                .any(|it| listed.match_whole(&it))
        };
        (has_witness && evidence.exports_all)
            || evidence.only_exports.as_ref().is_some_and(|it| !is_listed(it))
    }
}
