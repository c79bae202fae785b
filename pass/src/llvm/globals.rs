//! Global values: their linkage, and the contents of variables and functions.

use super::Linkage::{self, *};
use super::{
    Constant, Function, GlobalValue, GlobalVariable, Instruction, Type, Value, Visibility,
};
use super::{bridge, c_string, list};
use llvm_sys::LLVMUnnamedAddr::{LLVMGlobalUnnamedAddr, LLVMNoUnnamedAddr};
use llvm_sys::core::*;

impl<'m> GlobalValue<'m> {
    pub fn set_name(self, name: &str) {
        // SAFETY: LLVM copies that many bytes, and nothing borrows the old name.
        unsafe { LLVMSetValueName2(self.raw(), name.as_ptr().cast(), name.len()) }
    }

    pub fn value_type(self) -> Type<'m> {
        // SAFETY: every global has one.
        unsafe { Type::new(LLVMGlobalGetValueType(self.raw())) }
    }

    pub fn is_declaration(self) -> bool {
        // SAFETY: this asks about any global.
        unsafe { LLVMIsDeclaration(self.raw()) != 0 }
    }

    /// Whether this module gives the linker a definition, and not only the optimiser.
    pub fn is_defined(self) -> bool {
        !self.is_declaration() && self.linkage() != LLVMAvailableExternallyLinkage
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), LLVMInternalLinkage | LLVMPrivateLinkage)
    }

    pub fn linkage(self) -> Linkage {
        // SAFETY: every global has one.
        unsafe { LLVMGetLinkage(self.raw()) }
    }

    pub fn visibility(self) -> Visibility {
        // SAFETY: every global has one.
        unsafe { LLVMGetVisibility(self.raw()) }
    }

    /// A local linkage also resets the visibility.
    pub fn set_linkage(self, linkage: Linkage) {
        // SAFETY: any global takes any linkage. The verifier judges whether it suits.
        unsafe { LLVMSetLinkage(self.raw(), linkage) }
    }

    /// Gives it a linkage that the link's other files see, and no other program does.
    pub fn set_hidden(self, linkage: Linkage) {
        self.set_linkage(linkage);
        assert!(!self.is_local());
        // SAFETY: a global that is not local takes any visibility.
        unsafe { LLVMSetVisibility(self.raw(), Visibility::LLVMHiddenVisibility) }
    }

    pub fn is_dso_local(self) -> bool {
        // SAFETY: the bridge takes any global.
        unsafe { bridge::relvt_is_dso_local(self.raw()) }
    }

    pub fn set_dso_local(self, is_local: bool) {
        // SAFETY: the bridge takes any global.
        unsafe { bridge::relvt_set_dso_local(self.raw(), is_local) }
    }

    /// Whether lld may leave it out of the dynamic symbols, since every user has its own copy.
    pub fn can_be_omitted_from_symbol_table(self) -> bool {
        // SAFETY: the bridge takes any global.
        unsafe { bridge::relvt_can_be_omitted(self.raw()) }
    }

    /// An address within the output that calls this function, wherever the loader finds it.
    pub fn dso_local_equivalent(self) -> Constant<'m> {
        // SAFETY: the bridge takes any global, and gives a constant.
        unsafe { Constant::new(bridge::relvt_dso_local_equivalent(self.raw())) }
    }

    pub fn has_unnamed_addr(self) -> bool {
        // SAFETY: this asks about any global.
        unsafe { LLVMGetUnnamedAddress(self.raw()) == LLVMGlobalUnnamedAddr }
    }

    pub fn set_unnamed_addr(self, unnamed: bool) {
        // SAFETY: any global takes this.
        unsafe {
            LLVMSetUnnamedAddress(
                self.raw(),
                if unnamed { LLVMGlobalUnnamedAddr } else { LLVMNoUnnamedAddr },
            )
        }
    }

    /// Whether it is a function or a variable. Only those have a section, an alignment or a comdat.
    pub(super) fn is_object(self) -> bool {
        self.as_function().is_some() || self.as_variable().is_some()
    }

    pub fn leave_comdat(self) {
        // SAFETY: it is a global object, and null stands for no comdat.
        self.is_object()
            .then(|| unsafe { llvm_sys::comdat::LLVMSetComdat(self.raw(), std::ptr::null_mut()) });
    }

    pub fn set_alignment(self, bytes: u32) {
        assert!(self.is_object() && bytes.is_power_of_two());
        // SAFETY: it is a global object, and that is an alignment.
        unsafe { LLVMSetAlignment(self.raw(), bytes) }
    }
}

impl<'m> GlobalVariable<'m> {
    pub fn has_section(self) -> bool {
        // SAFETY: the name is null, or has at least the NUL that ends it.
        unsafe { LLVMGetSection(self.raw()).as_ref().is_some_and(|&it| it != 0) }
    }

    pub fn set_section(self, name: &str) {
        // SAFETY: LLVM copies the name.
        unsafe { LLVMSetSection(self.raw(), c_string(name).as_ptr()) }
    }

    pub fn initializer(self) -> Option<Constant<'m>> {
        // SAFETY: a variable has a constant here, or null.
        unsafe { Value::maybe(LLVMGetInitializer(self.raw())) }?.as_constant()
    }

    /// `None` leaves a declaration.
    pub fn set_initializer(self, value: Option<Constant<'m>>) {
        assert!(value.is_none_or(|it| it.ty() == self.value_type()));
        // SAFETY: the value has the variable's type, and the old one is not freed.
        unsafe { LLVMSetInitializer(self.raw(), value.map_or(std::ptr::null_mut(), |it| it.raw())) }
        if value.is_none() {
            self.set_linkage(LLVMExternalLinkage);
            self.leave_comdat();
        }
    }

    /// AddressSanitizer would otherwise give it another type, with padding.
    pub fn exempt_from_sanitizers(self) {
        // SAFETY: the bridge takes any variable.
        unsafe { bridge::relvt_exempt_from_sanitizers(self.raw()) }
    }

    /// Whether it is constant, and the same for every thread.
    pub fn is_constant(self) -> bool {
        // SAFETY: both ask about any variable.
        unsafe { LLVMIsGlobalConstant(self.raw()) != 0 && LLVMIsThreadLocal(self.raw()) == 0 }
    }

    /// Tells debuggers that it now lies `offset` bytes into `whole`.
    pub fn move_debug_info(self, whole: Self, offset: u32) {
        // SAFETY: the bridge takes any two variables.
        unsafe { bridge::relvt_move_debug_info(self.raw(), whole.raw(), offset) }
    }

    pub fn set_constant(self, is_constant: bool) {
        // SAFETY: any variable takes this.
        unsafe { LLVMSetGlobalConstant(self.raw(), is_constant.into()) }
    }
}

impl<'m> Function<'m> {
    pub fn parameters(self) -> Vec<Value<'m>> {
        // SAFETY: each index is below the count.
        unsafe {
            (0..LLVMCountParams(self.raw()))
                .map(|at| Value::new(LLVMGetParam(self.raw(), at)))
                .collect()
        }
    }

    pub fn first_instruction(self) -> Instruction<'m> {
        assert!(!self.is_declaration());
        // SAFETY: a function with a body has a block. Were that empty, `new` would panic.
        unsafe { Instruction::new(LLVMGetFirstInstruction(LLVMGetFirstBasicBlock(self.raw()))) }
    }

    pub fn instructions(self) -> Vec<Instruction<'m>> {
        // SAFETY: a function has a list of blocks, and each block a list of instructions.
        unsafe {
            let blocks =
                list(LLVMGetFirstBasicBlock(self.raw()), LLVMGetNextBasicBlock).into_iter();
            let all =
                blocks.flat_map(|it| list(LLVMGetFirstInstruction(it), LLVMGetNextInstruction));
            all.map(|it| Instruction::new(it)).collect()
        }
    }

    /// Says that it is line 1 of a file that need not exist.
    pub fn set_debug_line(self, file: &str) {
        assert!(!self.is_declaration());
        // SAFETY: the function has a body, and LLVM copies the name.
        unsafe { bridge::relvt_give_line(self.raw(), c_string(file).as_ptr()) }
    }
}
