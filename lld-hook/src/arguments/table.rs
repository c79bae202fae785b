//! Every option of lld's ELF linker, from version 18 to 22.
//!
//! All are needed, though relvt asks about few. lld takes the longest name that fits, so only the
//! whole table can say that `-omagic` names an output, that `-export-dynamic` is not `-e` with a
//! value, and that the word after `-rpath` is no input.

/// What an argument means to relvt. The spellings of one option share an id, and so do options
/// that relvt treats alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Id {
    Input,
    /// An option that lld does not have.
    Unknown,
    /// The last argument, where it lacks its value.
    Incomplete,
    /// An option that relvt only passes on.
    Other,

    /// lld prints an answer, and does not link.
    Query,
    /// `-v`, which is a query if there is no input.
    ShowVersion,
    RspQuoting,

    Library,
    Script,
    /// Any other file that lld reads.
    ReadFile,
    Format,
    StartLib,
    EndLib,
    Sysroot,
    Chroot,
    RemapInputs,
    RemapInputsFile,
    FatLto,
    NoFatLto,

    Output,
    Soname,
    StripAll,
    Emulation,
    Relocatable,
    Shared,
    Pie,
    NoPie,
    ExportDynamic,
    NoExportDynamic,
    ExportSymbol,
    ExportList,
    VersionScript,
    ExcludeLibs,
    FatalWarnings,
    NoFatalWarnings,
    NoWarnings,
    EmitRelocs,
    PackDynRelocs,
    Omagic,
    NoOmagic,
    OrphanHandling,
    Keyword,

    DependencyFile,
    Reproduce,
    /// It makes lld print or write something more, and has no effect on the output.
    Diagnostic,

    LoadPlugin,
    LtoLevel,
    LtoPasses,
    /// Clang passes it when the link itself has `-flto=thin`.
    ThinLto,
    IndexOnly,
    Distributor,
    SuffixReplace,
    /// lld writes files beside each bitcode module.
    SaveBeside,
    EmitAsm,
    /// lld ends after LTO.
    StopAfterLto,
    /// It says how LTO's backends run, and has no effect on which symbols they get.
    Backend,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Flag,
    /// `-namevalue`
    Joined,
    /// `-name value`
    Separate,
    /// `-namevalue` or `-name value`
    JoinedOrSeparate,
    /// `-name=value` or `-name value`
    EqualsOrSeparate,
}

use Kind::*;

/// A name that is written without dashes takes one or two.
pub(super) const TABLE: &[(Id, Kind, &str)] = &[
    (Id::Query, Flag, "help version"),
    (Id::ShowVersion, Flag, "-v -V"),
    (Id::RspQuoting, EqualsOrSeparate, "--rsp-quoting"),
    (Id::Library, JoinedOrSeparate, "-l"),
    (Id::Library, EqualsOrSeparate, "library"),
    (Id::Script, JoinedOrSeparate, "-T"),
    (Id::Script, Separate, "-dT"),
    (Id::Script, EqualsOrSeparate, "script --default-script"),
    (
        Id::ReadFile,
        EqualsOrSeparate,
        "call-graph-ordering-file --in-implib --irpgo-profile just-symbols retain-symbols-file
         --symbol-ordering-file",
    ),
    (Id::VersionScript, EqualsOrSeparate, "version-script"),
    (Id::ExcludeLibs, EqualsOrSeparate, "exclude-libs"),
    (Id::FatalWarnings, Flag, "fatal-warnings"),
    (Id::NoFatalWarnings, Flag, "no-fatal-warnings"),
    (Id::NoWarnings, Flag, "-w --no-warnings"),
    (
        Id::ReadFile,
        Joined,
        "--lto-basic-block-sections= --lto-cs-profile-file= plugin-opt=cs-profile-path=
         --lto-sample-profile= plugin-opt=sample-profile=",
    ),
    (Id::Format, Separate, "-b"),
    (Id::Format, EqualsOrSeparate, "format"),
    (Id::StartLib, Flag, "start-lib"),
    (Id::EndLib, Flag, "end-lib"),
    (Id::Sysroot, EqualsOrSeparate, "sysroot"),
    (Id::Chroot, Separate, "--chroot"),
    (Id::RemapInputs, EqualsOrSeparate, "--remap-inputs"),
    (Id::RemapInputsFile, Joined, "--remap-inputs-file="),
    (Id::FatLto, Flag, "--fat-lto-objects"),
    (Id::NoFatLto, Flag, "--no-fat-lto-objects"),
    (Id::Output, JoinedOrSeparate, "-o"),
    (Id::Output, EqualsOrSeparate, "--output"),
    (Id::Soname, JoinedOrSeparate, "-h"),
    (Id::Soname, EqualsOrSeparate, "soname"),
    (Id::StripAll, Flag, "-s strip-all"),
    (Id::Emulation, JoinedOrSeparate, "-m"),
    (Id::Relocatable, Flag, "-r relocatable"),
    (Id::Shared, Flag, "shared Bshareable"),
    (Id::Pie, Flag, "pie pic-executable"),
    (Id::NoPie, Flag, "no-pie"),
    (Id::ExportDynamic, Flag, "-E export-dynamic"),
    (Id::NoExportDynamic, Flag, "no-export-dynamic"),
    (Id::ExportSymbol, EqualsOrSeparate, "--export-dynamic-symbol"),
    (Id::ExportList, EqualsOrSeparate, "dynamic-list --export-dynamic-symbol-list"),
    (Id::EmitRelocs, Flag, "-q emit-relocs"),
    (Id::PackDynRelocs, EqualsOrSeparate, "--pack-dyn-relocs"),
    (Id::Omagic, Flag, "-N --omagic"),
    (Id::NoOmagic, Flag, "no-omagic"),
    (Id::OrphanHandling, EqualsOrSeparate, "orphan-handling"),
    (Id::Keyword, JoinedOrSeparate, "-z"),
    (Id::DependencyFile, EqualsOrSeparate, "--dependency-file"),
    (Id::Reproduce, EqualsOrSeparate, "--reproduce"),
    (
        Id::Diagnostic,
        Flag,
        "--lto-debug-pass-manager plugin-opt=debug-pass-manager --time-trace -t trace verbose
         --vs-diagnostics",
    ),
    (Id::Diagnostic, JoinedOrSeparate, "-y"),
    (Id::Diagnostic, Separate, "--opt-remarks-filename"),
    (Id::Diagnostic, EqualsOrSeparate, "--error-handling-script Map trace-symbol"),
    (
        Id::Diagnostic,
        Joined,
        "plugin-opt=opt-remarks-filename= plugin-opt=stats-file= plugin-opt=time-trace=
         print-archive-stats= --print-gc-sections= --time-trace= --why-extract=",
    ),
    (Id::LoadPlugin, EqualsOrSeparate, "--load-pass-plugin"),
    (Id::LtoLevel, Joined, "--lto-O plugin-opt=O"),
    (Id::LtoPasses, Joined, "--lto-newpm-passes="),
    (Id::ThinLto, Joined, "plugin-opt=thinlto"),
    (Id::IndexOnly, Flag, "--thinlto-index-only plugin-opt=thinlto-index-only"),
    (Id::IndexOnly, Joined, "--thinlto-index-only= plugin-opt=thinlto-index-only="),
    (Id::Distributor, Joined, "--thinlto-distributor="),
    (
        Id::SuffixReplace,
        Joined,
        "--thinlto-object-suffix-replace= plugin-opt=thinlto-object-suffix-replace=",
    ),
    (
        Id::SaveBeside,
        Flag,
        "save-temps plugin-opt=save-temps --thinlto-emit-imports-files
         plugin-opt=thinlto-emit-imports-files --thinlto-emit-index-files",
    ),
    (Id::SaveBeside, Joined, "--save-temps="),
    (Id::EmitAsm, Flag, "--lto-emit-asm plugin-opt=emit-asm"),
    (Id::StopAfterLto, Flag, "--lto-emit-llvm plugin-opt=emit-llvm"),
    (Id::StopAfterLto, Joined, "--thinlto-single-module="),
    (
        Id::Backend,
        Joined,
        "--lto-obj-path= plugin-opt=obj-path= --thinlto-cache-dir=
         --thinlto-jobs= plugin-opt=jobs= --thinlto-prefix-replace=
         plugin-opt=thinlto-prefix-replace= --thinlto-remote-compiler=",
    ),
    (
        Id::Backend,
        EqualsOrSeparate,
        "--thinlto-cache-policy --thinlto-distributor-arg --thinlto-remote-compiler-arg
         --thinlto-remote-compiler-prepend-arg",
    ),
    (Id::Other, JoinedOrSeparate, "-e -G -L -O -R -u"),
    (Id::Other, Separate, "-f -F --opt-remarks-format --opt-remarks-passes"),
    (
        Id::Other,
        EqualsOrSeparate,
        "--android-memtag-mode auxiliary compress-debug-sections --compress-sections defsym
         dynamic-linker entry --error-limit filter fini hash-style --image-base init
         keep-unique library-path --lto-known-safe-vtables mips-got-size mllvm --oformat
         --opt-remarks-hotness-threshold --out-implib plugin print-symbol-order
         rpath rpath-link section-start --shuffle-sections
         sort-section split-stack-adjust-size target2 Tbss Tdata --threads --time-trace-granularity
         Ttext Ttext-segment undefined --undefined-glob unresolved-symbols --warn-backrefs-exclude
         --why-live wrap",
    ),
    (
        Id::Other,
        Joined,
        "--bp-compression-sort= --bp-startup-sort= build-id= --call-graph-profile-sort=
         --color-diagnostics= --lto= --lto-aa-pipeline= --lto-CGO --lto-partitions=
         --package-metadata= plugin-opt= --power10-stubs= --randomize-section-padding=",
    ),
    (
        Id::Other,
        Flag,
        "-( -) -d -g -M -n -S -x -X Bdynamic be8 Bno-symbolic
         --bp-compression-sort-startup-functions Bstatic Bsymbolic Bsymbolic-functions
         Bsymbolic-non-weak Bsymbolic-non-weak-functions build-id call_shared --cmse-implib --cref
         disable-new-dtags disable-verify discard-all discard-locals discard-none dn dy EB EL
         enable-new-dtags --enable-non-contiguous-regions end-group error-unresolved-symbols
         fix-cortex-a53-843419 fix-cortex-a8 --force-group-allocation icf=all icf=none icf=safe
         --ignore-data-address-equality --ignore-function-address-equality long-plt
         --lto-cs-profile-generate --no-add-needed --no-call-graph-profile-sort
         no-copy-dt-needed-entries no-ctors-in-init-array no-dynamic-linker no-keep-memory
         no-undefined no-warn-mismatch noinhibit-exec non_shared nostdlib
         --opt-remarks-with-hotness pic-veneer pop-state print-map print-memory-usage push-state
         secure-plt sort-common start-group static stats strip-debug target1-abs
         target1-rel unique --verbose-bp-section-orderer warn-execstack warn-once
         warn-shared-textrel warn-unresolved-symbols",
    ),
];

/// Flags that relvt only passes on, and that have an opposite: `--name` and `--no-name`.
pub(super) const SWITCHES: &str = "allow-multiple-definition allow-shlib-undefined
    --android-memtag-heap --android-memtag-stack --apply-dynamic-relocs as-needed --branch-to-branch
    --check-dynamic-relocations check-sections --color-diagnostics --debug-names demangle
    --dependent-libraries eh-frame-hdr --execute-only --fortran-common gc-sections
    --gdb-index --gnu-unique --lto-basic-block-address-map --lto-pgo-warn-mismatch
    --lto-unique-basic-block-section-names --lto-validate-all-vtables-have-type-infos
    --lto-whole-program-visibility merge-exidx-entries --mmap-output-file nmagic --optimize-bb-jumps
    --pcrel-optimize --power10-stubs print-gc-sections print-icf-sections --relax --relax-gp
    --rosegment --toc-optimize undefined-version --use-android-relr-tags --warn-backrefs warn-common
    --warn-ifunc-textrel --warn-symbol-ordering whole-archive --xosegment";
