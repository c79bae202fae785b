//! Every name that relvt gives a symbol or a section.
//!
//! Objects and libraries that users keep hold many of these, so a name never changes its meaning.
//! The names of markers, which carry a meaning of their own, are built in [`crate::marker`].

use crate::dispatch::Stub;
use crate::facts::ClassName;
use crate::plan::BlockId;

/// No C or C++ identifier has a dot, so no symbol of the user's starts so.
pub const PREFIX: &str = "relvt.";

/// The read-only section that holds every converted table.
pub const TABLES_SECTION: &str = "relvt_vtables";
/// The same, in a link whose script decides where each section goes.
pub const TABLES_IN_RODATA: &str = ".rodata.relvt_vtables";
/// The large code model would put zeroed storage in `.lbss`, out of reach of a 32-bit distance.
pub const STORAGE_SECTION: &str = ".bss.relvt";

// In each object file.

pub const STAMP_PREFIX: &str = "relvt.unit.";
/// Defined by each object that was marked for ThinLTO.
pub const THIN_OBJECT: &str = "relvt.thin";
/// The constant that holds such an object's fragment.
pub const FRAGMENT: &str = "relvt.fragment";
/// Starts the name of a symbol that such an object defines. The digest of its fragment follows.
pub const FRAGMENT_TAG: &str = "relvt.fragment.";
/// Starts the name of the function that calls a marker if the link has a plan.
pub const WRAPPER_PREFIX: &str = "relvt_or_standard.";

/// Defined by an object that was compiled with ThinLTO and control-flow integrity, and so not marked.
pub const THIN_CFI: &str = "relvt.split_for_cfi";
/// The attribute of each function of a marked file that has checks of control-flow integrity.
pub const CHECKS_MARKED: &str = "relvt-checks";

/// The attribute of each wrapper of a marker, and of each marker that the plan defines.
pub const INLINED: &str = "relvt-marker";

/// The symbol that shows, in a bitcode file's symbol table, that all of its code was marked. It
/// names the source file, because a file merged from several has a new source name and so loses it.
pub fn stamp(source: &str) -> String {
    format!("{STAMP_PREFIX}{:016x}", crate::digest([source.as_bytes()]))
}

/// The name by which other modules know a symbol that is internal to the object `id`. LLVM makes
/// the same suffix for the same purpose, so tools know to ignore it.
pub fn promoted(name: &str, id: u64) -> String {
    format!("{name}.llvm.{id}")
}

/// The name that such a symbol has in its source.
pub fn unpromoted(name: &str) -> &str {
    name.rsplit_once(".llvm.")
        .filter(|(_, id)| id.parse::<u64>().is_ok())
        .map_or(name, |(name, _)| name)
}

/// Defined by an object that cannot be in one link with a copy of itself.
pub fn only_once(id: u64) -> String {
    format!("relvt.object_linked_twice.{id}")
}

// In the plan.

/// Defined beside the tables of a ThinLTO link.
pub const THIN_TABLES: &str = "relvt.plan";
pub const IMAGE: &str = "relvt.tables";
pub const SECTION_CARRIER: &str = "relvt.sections";
pub const EXPORT_CARRIER: &str = "relvt.exports";
/// Holds on to symbols that nothing refers to yet.
pub const HOLDER: &str = "relvt.unused";
pub const DECOYS: &str = "relvt.decoys";
pub const RESILIENT_REGION: &str = "relvt.resilient";

/// Something that only the plan's own data refers to. `index` tells it from the others.
pub fn private(kind: &str, index: usize) -> String {
    format!("{PREFIX}{kind}.{index}")
}

pub fn block(block: BlockId) -> String {
    private("block", block.index())
}

/// What code refers to in place of a block that the optimiser is not to see.
pub fn stand_in(block: BlockId) -> String {
    private("stand_in", block.index())
}

/// The address point of part `index` of a table. Its name stays while other tables come and go.
pub fn point(table: &str, index: usize) -> String {
    format!("{PREFIX}point.{index}.{table}")
}

pub fn stub(Stub { index, after_result }: Stub) -> String {
    format!("{PREFIX}dispatch.{}{}", index.0, if after_result { ".sret" } else { "" })
}

/// Shows that a module of the plan is in the link, in this version.
pub fn anchor(module: &str, version: u64) -> String {
    format!("{THIN_TABLES}.{module}.{version:016x}")
}

/// What the plan defines for one of the program's symbols, or for a marker.
#[derive(Clone, Copy)]
pub enum For {
    /// A function that jumps to the runtime's handler for a pure or deleted slot.
    Trap,
    /// A function that jumps to one that only the loader knows.
    Forward,
    /// A VTT as distances.
    RelativeVtt,
    /// The search that answers a cast.
    Search,
    /// The functions that a call of a mapped class can reach.
    Column,
    /// The entry of the offset table for a call of a resilient class.
    Offset,
    /// The function that tells the loader where a resilient class's method is now.
    Resolver,
    /// A copy of an inline function, for a resilient library to lend.
    Spare,
    /// What the shim builds it from, for the other ThinLTO modules.
    Record,
}

impl For {
    pub fn of(self, symbol: &str) -> String {
        let kind = match self {
            Self::Trap => "trap",
            Self::Forward => "forward",
            Self::RelativeVtt => "relative",
            Self::Search => "search",
            Self::Column => "column",
            Self::Offset => "offset",
            Self::Resolver => "resolver",
            Self::Spare => "spare",
            Self::Record => "record",
        };
        format!("{PREFIX}{kind}.{symbol}")
    }
}

/// The name of a class, as text for the audit's messages.
pub fn class_text(class: &ClassName) -> String {
    format!("{PREFIX}name.{}", class.as_str().replace('@', "-"))
}

/// No stock module asks for a name that ends so, and demanglers take it for a copy of the original.
const SHARED_SUFFIX: &str = ".relvt";

/// The name under which the converted vtable or VTT of a shared class is exported.
pub fn shared(symbol: &str) -> String {
    format!("{symbol}{SHARED_SUFFIX}")
}

pub fn unshared(symbol: &str) -> Option<&str> {
    symbol.strip_suffix(SHARED_SUFFIX).filter(|it| it.starts_with("_ZT"))
}

// What a resilient library exports for each class.

pub const DESCRIPTION_PREFIX: &str = "relvt.class.";

pub fn description(class: &ClassName) -> String {
    format!("{DESCRIPTION_PREFIX}{class}")
}

pub fn exported_type_info(class: &ClassName) -> String {
    format!("{PREFIX}type_info.{class}")
}

pub fn exported_table(class: &ClassName) -> String {
    format!("{PREFIX}vtable.{class}")
}

/// The names that the plan shares with the C++ in `runtime/` and with `relvt/mapped.h`.
pub mod shim {
    pub const TABLES_START: &str = "relvt_tables_start";
    pub const TABLES_END: &str = "relvt_tables_end";
    pub const MEMBER: &str = "relvt_member";
    pub const OFFSET_TO_TOP: &str = "relvt_offset_to_top";
    pub const TYPE_ID: &str = "relvt_typeid";
    pub const TYPE_ID_OR_MAKE: &str = "relvt_typeid_or_make";
    /// Added to the name of one of those four, for a read that can meet a shared table...
    pub const OR_SHARED: &str = "_or_shared";
    /// ...and for one that can meet no private table.
    pub const IF_SHARED: &str = "_if_shared";
    pub const SHARED_CAST: &str = "relvt_shared_cast";
    pub const NOTE: &str = "relvt_note";
    pub const EXPAND_VTT: &str = "relvt_expand_vtt";
    pub const STOP: &str = "relvt_stop";
    pub const AUDIT: &str = "relvt_audit";
    pub const AUDIT_ANY: &str = "relvt_audit_any";
    pub const AUDIT_CONVERTED: &str = "relvt_audit_converted";
    pub const MAPPED_TABLE: &str = "relvt_mapped_table";
    pub const MAPPED_TABLES: &str = "relvt_mapped_tables";
    pub const MAPPED_STOPS: &str = "relvt_mapped_stops";
    pub const MAPPED_SCHEMA: &str = "relvt_mapped_schema";
    pub const BUILD: &str = "relvt_build";
    pub const BUILD_ALL: &str = "relvt_build_all_pages";
    pub const KERNEL: &str = "relvt_kernel";
    pub const SYSTEM_CALL: &str = "relvt_system_call";
    pub const BINDINGS: &str = "relvt_bindings";
    pub const BIND: &str = "relvt_bind";
    pub const FIND_METHOD: &str = "relvt_find_method";
}

/// The names of the metadata that objects carry.
pub mod metadata {
    /// Named, from the front end to marking: its report.
    pub const FRONT_END: &str = "relvt.frontend";
    /// On each load of a vptr, until marking: the index of its function in that report.
    pub const VPTR: &str = "relvt.vptr";
    /// Named, from marking until the compilation ends: what tells the object from others.
    pub const OBJECT: &str = "relvt.object";
    /// Named: a tuple for each source file, of its unit and then each class. LLVM keeps equal
    /// strings once, so a class costs the link nothing for each file that repeats it.
    pub const UNITS: &str = "relvt.units";
    /// Named: a tuple with the name of each source file in which control-flow integrity checks vptrs.
    pub const CHECKED_FILES: &str = "relvt.checked";
    /// Named: the type ids without a name that checks of member pointers test for.
    pub const CHECKED_MEMBERS: &str = "relvt.checked_members";
    /// On each vtable: its label.
    pub const LABEL: &str = "relvt.table";
}

/// The symbols of the Itanium C++ ABI and its runtime.
pub mod itanium {
    pub const DYNAMIC_CAST: &str = "__dynamic_cast";
    pub const CLASS_TYPE_INFO: &str = "_ZTVN10__cxxabiv117__class_type_infoE";
    pub const SINGLE_TYPE_INFO: &str = "_ZTVN10__cxxabiv120__si_class_type_infoE";
    pub const SEVERAL_TYPE_INFO: &str = "_ZTVN10__cxxabiv121__vmi_class_type_infoE";

    /// A vtable, or a construction vtable.
    pub fn is_table(symbol: &str) -> bool {
        symbol.starts_with("_ZTV") || symbol.starts_with("_ZTC")
    }
}
