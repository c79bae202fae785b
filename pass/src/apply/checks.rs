//! Makes the checks of `-fsanitize=cfi` accept the converted tables of the right classes.
//!
//! LLVM tests a vptr against the standard tables that have the check's type id. A converted table has
//! left those, so each check also calls a function that tests for its new address. That function gets
//! its body last, when the tables have their places in the image.

use crate::llvm::{
    Builder, Call, Function, Ir, Linkage, Memory, Metadata, Module, Predicate, Value,
};
use crate::mark::{TYPE_TEST, names_type};
use crate::standard;
use anyhow::{Result, bail};
use itertools::Itertools;
use llvm_sys::LLVMOpcode::{LLVMAnd, LLVMLShr, LLVMOr, LLVMShl, LLVMSub};
use relvt_abi::emit::{BitSet, Definitions, POINT_ALIGNMENT_BITS, Point};
use relvt_abi::plan::BlockId;
use relvt_abi::symbols::{self, IMAGE, INLINED};
use rustc_hash::FxHashMap;

/// For each function that is still to be defined, the address points that it accepts.
pub struct Checks(Vec<Vec<(BlockId, i64)>>);

fn all(ir: Ir<'_>) -> Vec<Call<'_>> {
    let tests = ir.function(TYPE_TEST).into_iter().flat_map(|it| it.calls());
    tests.filter(|&it| names_type(it)).collect()
}

fn name(index: usize) -> String {
    symbols::private("check", index)
}

impl Checks {
    /// Runs while the standard tables are still there, since they have the type ids.
    pub fn extend(ir: Ir, definitions: &Definitions) -> Result<Self> {
        let (checks, mut sets) = (all(ir), Vec::new());
        if checks.is_empty() {
            return Ok(Self(sets));
        }
        let (members, mut functions) = (moved_members(ir, definitions), FxHashMap::default());
        for check in checks {
            let (vptr, type_id) = (check.arguments()[0], check.arguments()[1]);
            let Some(points) = members.get(&type_id.as_metadata()) else { continue };
            let function = match functions.get(&type_id) {
                Some(&known) => known,
                None => {
                    sets.push(points.iter().map(in_block).try_collect()?);
                    *functions.entry(type_id).or_insert(declare(ir, sets.len() - 1))
                }
            };
            let builder = Builder::before(ir, *check);
            let standard = builder.call_named(ir.int(1), TYPE_TEST, &[vptr, type_id]).value();
            let converted = builder.call(function.value_type(), function.value(), &[vptr]).value();
            ir.replace(*check, builder.binary(LLVMOr, converted, standard));
        }
        Ok(Self(sets))
    }

    /// `starts` has the offset in the image of each block that the optimiser has left.
    pub fn define(self, module: &mut Module, starts: &[(BlockId, u32)]) {
        if self.0.is_empty() {
            return;
        }
        let starts: FxHashMap<_, _> = starts.iter().copied().collect();
        module.edit(|ir| {
            for (index, points) in self.0.iter().enumerate() {
                let Some(function) = ir.function(&name(index)) else { continue };
                let left =
                    points.iter().filter_map(|(it, at)| Some(i64::from(*starts.get(it)?) + at));
                function.set_linkage(Linkage::LLVMInternalLinkage);
                standard::make_transparent(function);
                let builder = Builder::body(ir, function);
                match BitSet::new(&left.collect_vec(), ir.pointer_size()) {
                    Some(set) => test_membership(&builder, function.parameters()[0], &set),
                    None => builder.ret(*ir.int(1).zero()),
                }
            }
        });
        module.inline_calls(INLINED);
    }
}

/// For each type id, the name of each table that has it and has moved, and the new address point.
fn moved_members<'m>(
    ir: Ir<'m>,
    definitions: &Definitions,
) -> FxHashMap<Metadata<'m>, Vec<(String, Point)>> {
    let (moved, mut members) = (definitions.moved_points(), FxHashMap::<_, Vec<_>>::default());
    for table in ir.variables() {
        let name = table.name();
        for tuple in ir.attachments(table, "type") {
            let [offset, type_id] = tuple.elements()[..] else { continue };
            if let Some(&point) = offset.integer().and_then(|it| moved.get(&(&*name, it))) {
                members.entry(type_id).or_default().push((name.clone(), point));
            }
        }
    }
    members
}

fn in_block((table, point): &(String, Point)) -> Result<(BlockId, i64)> {
    match *point {
        Point::InBlock(block, offset) => Ok((block, offset)),
        Point::Elsewhere => bail!(
            "-fsanitize=cfi cannot check the {}, which has no fixed address in this module\n\
             >>> name its class in --relvt-keep, or in --keep for a product",
            crate::llvm::demangle(table)
        ),
    }
}

fn declare(ir: Ir<'_>, index: usize) -> Function<'_> {
    let function = ir.add_function(&name(index), ir.int(1).function(&[ir.ptr()], false));
    function.set_hidden(Linkage::LLVMExternalLinkage);
    function.add_attributes(&["nounwind", "willreturn", "nosync", "nofree", "nocallback"]);
    function.set_memory(Memory::None);
    function
}

/// As in LLVM's own lowering, a rotation turns an address that is not aligned into a large index.
fn test_membership<'m>(builder: &Builder<'m>, vptr: Value<'m>, set: &BitSet) {
    let ir = builder.ir;
    let (number, bits) = (|it: i64| *ir.intptr().integer(it), 8 * i64::from(ir.pointer_size()));
    let image = ir.variable(IMAGE).expect("it has the blocks that are left");
    let first = *ir.address(Some(**image), set.first);
    if set.last == 0 {
        return builder.ret(builder.compare(vptr, Predicate::LLVMIntEQ, first));
    }
    let apply = |value, opcode, operand| builder.binary(opcode, value, number(operand));
    let offset = builder.binary(LLVMSub, builder.pointer_cast(vptr), builder.pointer_cast(first));
    let low = i64::from(POINT_ALIGNMENT_BITS);
    let index =
        builder.binary(LLVMOr, apply(offset, LLVMLShr, low), apply(offset, LLVMShl, bits - low));
    let test_bit = || {
        let word = if set.last < bits {
            let value = set.bytes.iter().rev().fold(0, |word, &it| word << 8 | i64::from(it));
            number(value)
        } else {
            let words = ir.add_variable("", ir.byte_array(&set.bytes));
            words.set_linkage(Linkage::LLVMPrivateLinkage);
            words.set_constant(true);
            words.set_alignment(ir.pointer_size());
            let at = apply(apply(index, LLVMAnd, -bits), LLVMLShr, 3);
            *builder.load(ir.intptr(), builder.offset(words.value(), at))
        };
        let bit =
            apply(builder.binary(LLVMLShr, word, apply(index, LLVMAnd, bits - 1)), LLVMAnd, 1);
        builder.ret(builder.compare(bit, Predicate::LLVMIntNE, number(0)));
    };
    let is_within = builder.compare(index, Predicate::LLVMIntULE, number(set.last));
    builder.branch(is_within, test_bit, || builder.ret(*ir.int(1).zero()));
}
