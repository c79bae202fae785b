//! Compiles a few functions on the side, as the link will compile its own.

use super::{Module, bytes};
use llvm_sys::core::*;
use llvm_sys::target_machine::LLVMCodeGenFileType::LLVMObjectFile;
use llvm_sys::target_machine::LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault;
use llvm_sys::target_machine::*;
use std::ptr::null_mut;

impl<'m> Module<'m> {
    /// Has `fill` write a new module with this one's target and flags, and returns its object file.
    pub fn emit_beside(self, fill: impl FnOnce(Module<'m>)) -> Vec<u8> {
        let scratch =
            Self::of(ffi!(LLVMModuleCreateWithNameInContext(c"relvt".as_ptr(), self.context())));
        let triple = ffi!(LLVMGetTarget(self.0));
        ffi!(LLVMSetTarget(scratch.0, triple));
        ffi!(LLVMSetDataLayout(scratch.0, LLVMGetDataLayoutStr(self.0)));
        // The call graph's profile names this module's functions.
        scratch.set_flags(self.flags_except("CG Profile"));
        fill(scratch);

        let model = match self.flag("Code Model") {
            Some(3) => LLVMCodeModel::LLVMCodeModelMedium,
            Some(4) => LLVMCodeModel::LLVMCodeModelLarge,
            _ => LLVMCodeModel::LLVMCodeModelDefault,
        };
        let relocation = match self.flag("PIC Level").unwrap_or(0) {
            0 => LLVMRelocMode::LLVMRelocStatic,
            _ => LLVMRelocMode::LLVMRelocPIC,
        };
        let (mut target, mut error, mut buffer) = (null_mut(), null_mut(), null_mut());
        let unknown = ffi!(LLVMGetTargetFromTriple(triple, &mut target, &mut error));
        assert_eq!(unknown, 0, "lld knows the target that it links for");
        // Each function names its own processor and features.
        let (none, level) = (c"".as_ptr(), LLVMCodeGenLevelDefault);
        let machine =
            ffi!(LLVMCreateTargetMachine(target, triple, none, none, level, relocation, model));
        let failed = ffi!(LLVMTargetMachineEmitToMemoryBuffer(
            machine,
            scratch.0,
            LLVMObjectFile,
            &mut error,
            &mut buffer
        ));
        assert_eq!(failed, 0, "the target can write object files");
        let object =
            bytes(ffi!(LLVMGetBufferStart(buffer)), ffi!(LLVMGetBufferSize(buffer))).to_vec();
        ffi!(LLVMDisposeMemoryBuffer(buffer));
        ffi!(LLVMDisposeTargetMachine(machine));
        ffi!(LLVMDisposeModule(scratch.0));
        object
    }
}
