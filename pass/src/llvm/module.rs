//! A module between edits, when no handle into it exists.

use super::ir::Queue;
use super::{Ir, bitcode::gather, bridge, c_string};
use anyhow::{Result, ensure};
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMModuleRef;
use std::cell::RefCell;
use std::marker::PhantomData;

/// `'c` is the hook's call, for which the host keeps the context.
pub struct Module<'c> {
    raw: LLVMModuleRef,
    /// False for the host's own module.
    is_owned: bool,
    context: PhantomData<&'c ()>,
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: the module is ours, and no handle outlives an edit.
        self.is_owned.then(|| unsafe { LLVMDisposeModule(self.raw) });
    }
}

impl<'c> Module<'c> {
    /// # Safety
    /// Nothing else may use `raw` for `'c`.
    pub(super) unsafe fn borrowed(raw: LLVMModuleRef) -> Self {
        Self { raw, is_owned: false, context: PhantomData }
    }

    /// Runs `step`, and then makes the changes that it has queued.
    pub fn edit<T>(&mut self, step: impl for<'m> FnOnce(Ir<'m>) -> T) -> T {
        let queue = RefCell::new(Queue::default());
        let result = step(Ir { raw: self.raw, queue: &queue, brand: PhantomData });
        let Queue { instructions, released, compiler_used, used, replacements, erased } =
            queue.into_inner();
        let lists =
            [&instructions, &released, &compiler_used, &used, replacements.as_flattened(), &erased];
        let lists = lists.map(|it| bridge::Values { start: it.as_ptr(), length: it.len() });
        // SAFETY: every handle died with `step`, and the bridge follows each value that it remakes.
        let unused = unsafe { bridge::relvt_finish_edit(self.raw, &lists) };
        assert!(unused, "an erased value is still in use");
        result
    }

    /// Constants stay among a global's users after their own last user has gone.
    pub fn remove_dead_constants(&mut self) {
        // SAFETY: no handle to one of them exists outside an edit.
        unsafe { bridge::relvt_remove_dead_constants(self.raw) }
    }

    /// Inlines each call of the functions that have `attribute`.
    pub fn inline_calls(&mut self, attribute: &str) {
        // SAFETY: no handle to the calls that this frees exists outside an edit.
        unsafe { bridge::relvt_inline_calls(self.raw, c_string(attribute).as_ptr()) }
    }

    /// A new module with this one's target, and those of its flags that are `wanted`.
    pub fn sibling(&mut self, name: &str, wanted: fn(&str) -> bool) -> Self {
        // SAFETY: the new module is made in this one's context, and LLVM copies each text.
        let raw = unsafe {
            let raw = LLVMModuleCreateWithNameInContext(
                c_string(name).as_ptr(),
                LLVMGetModuleContext(self.raw),
            );
            LLVMSetTarget(raw, LLVMGetTarget(self.raw));
            LLVMSetDataLayout(raw, LLVMGetDataLayoutStr(self.raw));
            raw
        };
        let queue = RefCell::default();
        // Flags are nodes of the context, which both modules share.
        let [from, to] = [self.raw, raw].map(|raw| Ir { raw, queue: &queue, brand: PhantomData });
        to.set_flags(from.flags(wanted));
        Self { raw, is_owned: true, context: PhantomData }
    }

    /// Reads bitcode into a module of this one's context. With `only_header`, no global of it stays.
    pub fn parse(&self, bitcode: &[u8], only_header: bool) -> Result<Self> {
        // SAFETY: the bridge reads that many bytes, keeps none of them, and gives a module or null.
        let raw = unsafe {
            bridge::relvt_parse(self.raw, bitcode.as_ptr().cast(), bitcode.len(), only_header)
        };
        ensure!(!raw.is_null(), "LLVM cannot read this bitcode");
        Ok(Self { raw, is_owned: true, context: PhantomData })
    }

    /// Moves `other` into this module, as if it had been built for the same target with no flags.
    pub fn link(&mut self, mut other: Self) {
        assert!(other.is_owned);
        other.edit(|ir| ir.set_flags(Vec::new()));
        other.is_owned = false;
        // SAFETY: both are of one context with no handles into them, and LLVM takes over `other`.
        let failed = unsafe {
            LLVMSetTarget(other.raw, LLVMGetTarget(self.raw));
            LLVMSetDataLayout(other.raw, LLVMGetDataLayoutStr(self.raw));
            llvm_sys::linker::LLVMLinkModules2(self.raw, other.raw)
        };
        assert_eq!(failed, 0, "relvt's own code links into any module");
    }

    /// As ThinLTO takes it: with a summary, and a hash for the cache.
    pub fn thin_bitcode(&mut self) -> Vec<u8> {
        // SAFETY: no handle into the module exists, and the bridge calls the sink before it returns.
        gather(|sink, state| unsafe { bridge::relvt_write_thin(self.raw, sink, state) }).remove(0).1
    }

    /// Compiles it, with no optimisation of the IR.
    pub fn into_object(self) -> Vec<u8> {
        // SAFETY: no handle into the module exists, and the bridge calls the sink before it returns.
        let mut written =
            gather(|sink, state| unsafe { bridge::relvt_write_object(self.raw, sink, state) });
        written.pop().expect("lld can compile for the target that it links for").1
    }
}

const FLAGS: &str = "llvm.module.flags";

impl<'m> Ir<'m> {
    pub fn flags(self, wanted: impl Fn(&str) -> bool) -> Vec<super::Metadata<'m>> {
        let mut flags = self.named_metadata(FLAGS);
        flags.retain(|flag| flag.elements()[1].text().is_some_and(&wanted));
        flags
    }

    pub fn set_flags(self, flags: Vec<super::Metadata<'m>>) {
        self.erase_named_metadata(FLAGS);
        flags.into_iter().for_each(|it| self.add_named_metadata(FLAGS, it));
    }
}
