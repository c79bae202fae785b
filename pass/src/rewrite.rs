//! Applies [`Rewrites`] to a module: the merged one, or one of a ThinLTO backend.

use crate::llvm::{Builder, Module, Value};
use itertools::Itertools;
use relvt_abi::rewrites::{Point, Rewrites};
use rustc_hash::FxHashMap;

pub fn apply(module: Module, rewrites: &Rewrites) {
    for variable in module.variables().collect_vec() {
        let name = variable.name().into_owned();
        let defined = !variable.is_declaration() && !variable.is_copy();
        if let Some(points) = rewrites.points.get(&name) {
            move_points(variable, points);
        }
        if let Some(import) = rewrites.imports.get(&name) {
            variable.replace_uses(module.import_variable(import, variable.value_type()));
            if defined && !variable.is_local() {
                variable.share(variable.linkage()); // So that it interposes nothing.
            }
        }
    }
    for (name, entry) in &rewrites.calls {
        module.function(name).inspect(|&function| call_through(function, entry));
    }
}

/// A step of its own, because some of these constants are written after [`apply`].
pub fn export(module: Module, rewrites: &Rewrites) {
    for (name, alias) in &rewrites.exports {
        if let Some(variable) =
            module.variable(name).filter(|it| !it.is_declaration() && !it.is_copy())
        {
            module.export_alias(alias, variable.value_type(), variable);
        }
    }
}

fn move_points(table: Value, points: &[(i64, Point)]) {
    let module = table.module();
    for address in table.users() {
        let offset = module.split_offset(address).map(|it| it.1);
        if let Some((_, point)) = points.iter().find(|it| Some(it.0) == offset) {
            address.replace_uses(match point {
                Point::Symbol(name) => module.declare_variable(name, module.int(8).array(0)),
                Point::Number(number) => module.number_as_pointer(*number),
            });
        }
    }
}

/// The third word of an entry of the offset table is its function.
fn call_through(function: Value, entry: &str) {
    let module = function.module();
    let entry = module.declare_variable(entry, module.ptr().array(3));
    let mut loaded = FxHashMap::default();
    for user in function.users().into_iter().unique().filter(|it| it.is_instruction()) {
        // At the start of the caller, so that it is there for a `phi` too.
        let address = *loaded.entry(user.function()).or_insert_with_key(|caller| {
            let builder = Builder::before(caller.instructions().next().expect("it holds the use"));
            builder.load_fixed(module.ptr(), module.address(entry, 2 * module.pointer_size()))
        });
        user.operands().positions(|it| it == function).for_each(|at| user.set_operand(at, address));
    }
}
