//! Reads the type_info of each class.
//!
//! ```text
//!   __class_type_info       vptr, name
//!   __si_class_type_info    vptr, name, base
//!   __vmi_class_type_info   vptr, name, flags, count, then a base and its offset for each
//! ```

use super::Handles;
use crate::llvm::{Module, Value};
use itertools::Itertools;
use relvt_abi::program::{Bases, Program, TypeInfo};

pub fn read<'m>(module: Module<'m>, handles: &Handles<'m>, program: &mut Program) {
    let all = handles.symbols.iter_enumerated().filter(|(_, it)| it.name_starts_with("_ZTI"));
    program.type_infos =
        all.filter_map(|(id, &it)| Some((id, parse(module, handles, it)?))).collect();
}

fn parse<'m>(module: Module<'m>, handles: &Handles<'m>, global: Value<'m>) -> Option<TypeInfo> {
    let fields = global.initializer()?.elements().collect_vec();
    let [vptr, name, rest @ ..] = &fields[..] else { return None };
    let symbol = |it: &Value<'m>| handles.ids.get(it).copied();
    let number = |it: &Value| i32::try_from(it.integer()?).ok();
    let kind = module.split_offset(*vptr)?.0.name();
    let bases = match (kind.strip_prefix("_ZTVN10__cxxabiv1")?, rest) {
        ("17__class_type_infoE", []) => Bases::None,
        ("20__si_class_type_infoE", [base]) => Bases::Single(symbol(base)?),
        ("21__vmi_class_type_infoE", [flags, _count, bases @ ..]) => {
            let bases = bases.iter().tuples().map(|(base, place)| symbol(base).zip(number(place)));
            Bases::Several { flags: number(flags)?, bases: bases.collect::<Option<_>>()? }
        }
        _ => return None,
    };
    Some(TypeInfo { name: symbol(name)?, bases })
}
