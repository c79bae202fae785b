//! Writes the plan's constants, and the symbols within them.

use super::Writer;
use super::image::carry_assembly;
use crate::llvm::Linkage::*;
use crate::llvm::{Constant, GlobalValue, Ir};
use itertools::Itertools;
use relvt_abi::emit::{Base, Contents, Field, Scope, assembly};
use relvt_abi::symbols;

/// LLVM remakes a whole aggregate when one field changes, and moving a block changes every field.
const FIELDS_IN_A_GROUP: usize = 64;

impl Writer<'_> {
    /// The module must not refer to any of this yet.
    pub fn data(&self, ir: Ir) {
        let definitions = &self.decisions.definitions;
        let variables = definitions.data.iter().map(|data| {
            let value = match &data.contents {
                Contents::Fields(fields) => grouped(ir, fields, |it| blank(ir, it)),
                Contents::Text(text) => ir.byte_array(&[text.as_bytes(), &[0]].concat()),
                Contents::Bytes(bytes) => ir.byte_array(bytes),
                Contents::Storage(bytes) => ir.int(8).array(*bytes).zero(),
            };
            let variable = ir.add_variable(&data.name, value);
            variable.set_alignment(data.alignment);
            data.section.inspect(|it| variable.set_section(it));
            (!matches!(data.contents, Contents::Storage(_))).then(|| variable.set_constant(true));
            set_scope(ir, *variable, data.scope);
            variable
        });
        let variables = variables.collect_vec();
        for alias in &definitions.aliases {
            // ThinLTO cannot summarise an alias that has no object behind it.
            if alias.address.base == Base::Zero {
                ir.add_assembly(&assembly::number(&alias.name, alias.address.offset));
                continue;
            }
            let ty = ir.int(8).array(alias.bytes);
            set_scope(
                ir,
                ir.add_alias(&alias.name, ty, self.address(ir, &alias.address)),
                alias.scope,
            );
        }
        for (data, variable) in definitions.data.iter().zip(variables) {
            let Contents::Fields(fields) = &data.contents else { continue };
            variable.set_initializer(Some(grouped(ir, fields, |field| match field {
                Field::Pointer(to) => self.address(ir, to),
                Field::Distance { from, to } => {
                    ir.distance(ir.address(Some(**variable), (*from).into()), self.address(ir, to))
                }
                number => blank(ir, number),
            })));
        }

        let exported = definitions
            .blocks
            .iter_enumerated()
            .filter(|(_, it)| it.tables.iter().any(|it| it.exported_as.is_some()));
        let kept = definitions.exports.iter().map(|(_, data)| data.clone());
        kept.chain(exported.map(|(id, _)| symbols::block(id)))
            .filter_map(|it| ir.global(&it))
            .for_each(|it| ir.keep(it));
        let text = assembly::for_data(self.link.program, definitions, &ir.triple());
        carry_assembly(ir, symbols::EXPORT_CARRIER, &text, self.features.as_deref());
    }
}

pub(super) fn grouped<'m, T>(
    ir: Ir<'m>,
    fields: &[T],
    value: impl Fn(&T) -> Constant<'m>,
) -> Constant<'m> {
    let groups =
        fields.chunks(FIELDS_IN_A_GROUP).map(|it| ir.packed(&it.iter().map(&value).collect_vec()));
    ir.packed(&groups.collect_vec())
}

/// A number, or else a zero of the field's type.
fn blank<'m>(ir: Ir<'m>, field: &Field) -> Constant<'m> {
    match *field {
        Field::Int32(value) => ir.int(32).integer(value),
        Field::Int64(value) => ir.int(64).integer(value),
        Field::Pointer(_) => ir.ptr().zero(),
        Field::Distance { .. } => ir.int(32).zero(),
    }
}

fn set_scope<'m>(ir: Ir<'m>, global: GlobalValue<'m>, scope: Scope) {
    match scope {
        Scope::Plan => global.set_linkage(LLVMInternalLinkage),
        Scope::Link => global.set_hidden(LLVMExternalLinkage),
        Scope::Output => {
            global.set_hidden(LLVMExternalLinkage);
            ir.retain(global);
        }
        Scope::Program | Scope::Everywhere => {
            global.set_linkage(if scope == Scope::Program {
                LLVMExternalLinkage
            } else {
                LLVMWeakODRLinkage
            });
            global.set_dso_local(false);
        }
    }
}
