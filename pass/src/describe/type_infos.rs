//! Reads the type_info of each class.
//!
//! ```text
//!   __class_type_info       vptr, name
//!   __si_class_type_info    vptr, name, base
//!   __vmi_class_type_info   vptr, name, flags, count, then a base and its offset for each
//! ```

use super::Reader;
use crate::llvm::{Constant, GlobalVariable};
use itertools::Itertools;
use relvt_abi::program::{Bases, TypeInfo};
use relvt_abi::symbols::itanium::{CLASS_TYPE_INFO, SEVERAL_TYPE_INFO, SINGLE_TYPE_INFO};

impl<'m> Reader<'m> {
    pub(super) fn type_infos(&mut self) {
        let all = self.ir.variables().filter(|it| it.name_starts_with("_ZTI"));
        self.program.type_infos =
            all.filter_map(|it| Some((self.ids[&*it], self.type_info(it)?))).collect();
    }

    fn type_info(&self, variable: GlobalVariable<'m>) -> Option<TypeInfo> {
        let fields = variable.initializer()?.elements().collect_vec();
        let [vptr, name, rest @ ..] = &fields[..] else { return None };
        let symbol = |it: &Constant<'m>| Some(self.ids[&it.as_global()?]);
        let number = |it: &Constant| i32::try_from(it.as_integer()?).ok();
        let bases = match (&*self.ir.split_offset(**vptr)?.0.name(), rest) {
            (CLASS_TYPE_INFO, []) => Bases::None,
            (SINGLE_TYPE_INFO, [base]) => Bases::Single(symbol(base)?),
            (SEVERAL_TYPE_INFO, [flags, _count, bases @ ..]) => {
                let bases =
                    bases.iter().tuples().map(|(base, place)| symbol(base).zip(number(place)));
                Bases::Several { flags: number(flags)?, bases: bases.collect::<Option<_>>()? }
            }
            _ => return None,
        };
        Some(TypeInfo { name: symbol(name)?, bases })
    }
}
