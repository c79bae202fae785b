//! Gives names to addresses, and takes in the code of other modules.

use super::{Linkage, Module, Type, Value, c_string};
use itertools::Itertools;
use llvm_sys::core::*;
use rustc_hash::FxHashSet;

impl<'m> Module<'m> {
    /// A symbol for the `ty` at `address`, which other programs see and can interpose.
    pub fn export_alias(self, name: &str, ty: Type<'m>, address: Value<'m>) -> Value<'m> {
        Value::of(ffi!(LLVMAddAlias2(self.0, ty.0, 0, address.0, c_string(name).as_ptr())))
    }

    /// An internal symbol for the `ty` at `address`.
    pub fn add_alias(self, name: &str, ty: Type<'m>, address: Value<'m>) -> Value<'m> {
        let alias = self.export_alias(name, ty, address);
        alias.set_linkage(Linkage::Internal);
        alias
    }

    /// An internal function whose address the loader gets by calling `resolver`.
    pub fn add_ifunc(self, name: &str, resolver: Value<'m>) -> Value<'m> {
        let (start, ty) = (name.as_ptr().cast(), self.void().function(&[]));
        let ifunc =
            Value::of(ffi!(LLVMAddGlobalIFunc(self.0, start, name.len(), ty.0, 0, resolver.0)));
        ifunc.set_linkage(Linkage::Internal);
        ifunc
    }

    /// Gives `global` a name, and the uses of the variable that had it.
    pub fn replace_symbol(self, name: &str, global: Value<'m>) {
        if let Some(old) = self.variable(name) {
            old.replace_uses(global);
            old.erase_variable();
        }
        global.rename(name);
    }

    /// Makes `name` stand for the `ty` at `address`, in this module and in the link's others.
    pub fn define_symbol(self, name: &str, ty: Type<'m>, address: Value<'m>, exported: bool) {
        let alias = self.export_alias("", ty, address);
        self.replace_symbol(name, alias);
        if !exported {
            alias.share(Linkage::External);
        }
    }

    /// A constant of another library, whose address is null if none has it.
    pub fn import_if_present(self, name: &str) -> Value<'m> {
        self.variable(name).unwrap_or_else(|| {
            let variable = self.import_variable(name, self.int(8).array(0));
            variable.set_linkage(Linkage::Optional);
            variable
        })
    }

    /// Reads bitcode into a module beside this one, with this one's target and no flags.
    fn parse(self, bitcode: &[u8]) -> Self {
        let (start, length) = (bitcode.as_ptr().cast(), bitcode.len());
        let buffer =
            ffi!(LLVMCreateMemoryBufferWithMemoryRange(start, length, c"relvt".as_ptr(), 0));
        let mut raw = std::ptr::null_mut();
        ffi!(llvm_sys::bit_reader::LLVMParseBitcodeInContext2(self.context(), buffer, &mut raw));
        ffi!(LLVMDisposeMemoryBuffer(buffer));
        let other = Self::of(raw);
        ffi!(LLVMSetTarget(other.0, LLVMGetTarget(self.0)));
        ffi!(LLVMSetDataLayout(other.0, LLVMGetDataLayoutStr(self.0)));
        other.set_flags(Vec::new());
        other
    }

    fn absorb(self, other: Self) {
        let failed = ffi!(llvm_sys::linker::LLVMLinkModules2(self.0, other.0));
        assert_eq!(failed, 0, "relvt's own code links into any module");
    }

    /// Adds bitcode that was built for another processor with the same pointer size. Its functions
    /// become internal.
    pub fn link_portable(self, bitcode: &[u8]) {
        let other = self.parse(bitcode);
        let mut defined = Vec::new();
        for function in other.functions() {
            for name in ["target-cpu", "target-features", "tune-cpu", "min-legal-vector-width"] {
                function.remove_text_attribute(name);
            }
            if !function.is_declaration() && !function.is_local() {
                defined.push(function.name().into_owned());
            }
        }
        self.absorb(other);
        defined
            .iter()
            .filter_map(|name| self.function(name))
            .for_each(|it| it.set_linkage(Linkage::Internal));
    }

    /// Adds internal copies of some functions of the bitcode, and of the inline functions that they
    /// call. Anything else that they name is this module's, even if LTO has made it internal.
    pub fn link_functions(self, bitcode: &[u8], wanted: &[&str]) -> Vec<Value<'m>> {
        let other = self.parse(bitcode);
        for function in other.functions().filter(|it| !it.is_declaration() && !it.is_copy()) {
            function.leave_comdat();
            function.set_linkage(Linkage::Internal);
        }
        let names = wanted.iter().map(|it| format!("relvt.spare.{it}")).collect_vec();
        for (old, new) in wanted.iter().zip(&names) {
            let function = other.function(old).expect("its symbol table has it");
            function.rename(new);
            function.set_linkage(Linkage::External);
        }
        let named = other.globals().filter(|it| !it.is_local()).map(|it| it.name().into_owned());
        let named: FxHashSet<String> = named.collect();
        let opened =
            self.globals().filter(|it| it.is_local() && named.contains(&*it.name())).collect_vec();
        opened.iter().for_each(|it| it.set_linkage(Linkage::External));
        self.absorb(other);
        let linked = names.iter().map(|it| self.function(it).expect("it was linked")).collect_vec();
        opened.iter().chain(&linked).for_each(|it| it.set_linkage(Linkage::Internal));
        linked
    }
}
