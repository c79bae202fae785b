//! Writes the functions that the plan's data and markers lead to, and that are not inlined.

use super::{Flavour, Writer, casts, shim, stubs};
use crate::llvm::Linkage::*;
use crate::llvm::{Builder, Ir, Module, Type};
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use relvt_abi::dispatch::Processor;
use relvt_abi::emit::{Answer, Base, Function, ShimFile};
use relvt_abi::symbols::{self, For, shim as names};

impl Writer<'_> {
    pub fn functions(&self, module: &mut Module) -> Result<()> {
        let definitions = &self.decisions.definitions;
        let files = ShimFile::needed(self.link, self.decisions);
        let has_ifuncs = files.contains(&ShimFile::Resilient)
            || definitions.functions.values().any(|it| matches!(it, Function::Method(_)));
        anyhow::ensure!(
            !(has_ifuncs && module.edit(|ir| ir.triple()).contains("-musl")),
            "a client of resilient classes needs indirect functions (STT_GNU_IFUNC), which musl's \
             loader does not have\n>>> link the library without --relvt-resilient"
        );
        // Only full LTO sees the tables.
        anyhow::ensure!(
            !has_ifuncs || self.sees_tables || crate::llvm::version() > 18,
            "a client of resilient classes needs indirect functions, on which the ThinLTO of LLVM 18 \
             crashes\n>>> compile the client with -flto=full, or use a later LLVM"
        );
        self.spares(module)?;
        module.edit(|ir| {
            definitions.functions.iter().for_each(|(name, it)| self.function(ir, name, it));
            self.searches(ir);
            for (&stub, processor) in
                self.stubs.iter().cartesian_product(Processor::of(&ir.triple()))
            {
                let defined = stubs::define(
                    ir,
                    processor,
                    &Flavour::default(),
                    stub,
                    self.link.program.has_debug_types(),
                );
                defined.set_hidden(LLVMExternalLinkage);
            }
        });
        files.iter().for_each(|&it| shim::link_support(module, it));
        if files.contains(&ShimFile::Resilient) {
            // Its resolver runs as the module is relocated, before the constructors of any module.
            module.edit(|ir| {
                let early = ir.add_ifunc(
                    &symbols::private("bind", 0),
                    ir.function(names::BIND).expect("the shim defines it"),
                );
                early.set_linkage(LLVMInternalLinkage);
                let holder = ir.add_variable(&symbols::private("bound", 0), *early);
                holder.set_constant(true);
                ir.retain(*holder);
            });
        }
        Ok(())
    }

    fn function(&self, ir: Ir, name: &str, function: &Function) {
        let void = ir.void().function(&[], false);
        let (callee, arguments) = match function {
            Function::Spare(..) => return,
            Function::Assembly(text) => {
                super::carry_assembly(ir, name, text, self.features.as_deref());
                return ir.global(name).expect("it was just made").set_hidden(LLVMExternalLinkage);
            }
            Function::Trap(handler) => {
                (self.address(ir, &Base::Far(*handler).into()).name(), Vec::new())
            }
            Function::Stop(texts) => {
                let texts = texts.iter().map(|text| {
                    let variable =
                        ir.add_variable("", ir.byte_array(&[text.as_bytes(), &[0]].concat()));
                    variable.set_linkage(LLVMPrivateLinkage);
                    variable.set_constant(true);
                    variable.set_unnamed_addr(true);
                    variable.value()
                });
                (names::STOP.to_owned(), texts.collect())
            }
            Function::Method(record) => {
                let (resolver, builder) =
                    start(ir, &For::Resolver.of(name), ir.ptr().function(&[], false));
                builder.ret(
                    builder
                        .call_named(ir.ptr(), names::FIND_METHOD, &[*self.address(ir, record)])
                        .value(),
                );
                return take_name(ir, name, ir.add_ifunc("", resolver));
            }
        };
        let (defined, builder) = start(ir, name, void);
        defined.add_attributes(&["cold", "minsize", "optsize"]);
        builder.call_named(ir.void(), &callee, &arguments).add_attributes(&["noinline"]);
        builder.unreachable();
    }

    fn searches(&self, ir: Ir) {
        for query in &self.queries {
            let Answer::Cast(lookup, cast) = self.oracle.answer(query) else { continue };
            if casts::is_search(cast) {
                let (search, builder) = start(
                    ir,
                    &For::Search.of(&query.symbol()),
                    ir.ptr().function(&[ir.ptr()], false),
                );
                search.add_attributes(&["nounwind", "noinline"]);
                self.cast(&builder, search.parameters()[0], &lookup, cast);
            }
        }
    }

    /// Takes from the units' spare code the functions that a resilient library lends, and the inline
    /// functions that those call.
    fn spares(&self, module: &mut Module) -> Result<()> {
        let wanted =
            self.decisions.definitions.functions.iter().filter_map(|(name, it)| match it {
                Function::Spare(unit, original) => Some((*unit, (original, name))),
                _ => None,
            });
        for (unit, names) in wanted.into_group_map().into_iter().sorted() {
            let mut spare = module
                .parse(&BASE64_STANDARD.decode(&self.link.program.units[unit].spare)?, false)?;
            spare.edit(|ir| {
                for function in ir.functions().filter(|it| it.is_defined()) {
                    function.leave_comdat();
                    function.set_linkage(LLVMInternalLinkage);
                }
                for (original, name) in names {
                    let function = ir.function(original).expect("its symbol table has it");
                    function.set_name(name);
                    function.set_hidden(LLVMExternalLinkage);
                }
            });
            module.link(spare);
        }
        Ok(())
    }
}

/// Starts a hidden function, which the module may have declared already.
fn start<'m>(ir: Ir<'m>, name: &str, ty: Type<'m>) -> (crate::llvm::Function<'m>, Builder<'m>) {
    let function = ir.add_function("", ty);
    take_name(ir, name, *function);
    (function, Builder::body(ir, function))
}

fn take_name<'m>(ir: Ir<'m>, name: &str, global: crate::llvm::GlobalValue<'m>) {
    ir.take_name(global, name);
    global.set_hidden(LLVMExternalLinkage);
}
