// A table's label names a class that no file describes. No C++ is known to do that, so this is IR.
extern "C" void *ghost;

int main() { SHOW(ghost != nullptr); }

//--- bitcode ghost.ll -Wno-override-module
@_ZTV5Ghost = internal constant { [3 x ptr] } zeroinitializer, !relvt.table !0
@ghost = global ptr getelementptr (i8, ptr @_ZTV5Ghost, i64 16)
@llvm.used = appending global [1 x ptr] [ptr @ghost], section "llvm.metadata"

!0 = !{!"{\22class\22:\225Ghost\22,\22points\22:[[16,\225Ghost\22]]}"}
