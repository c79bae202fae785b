//! What lld will do, given its arguments. Each answer follows `lld/ELF/Driver.cpp`.

use super::{Argument, Arguments, Id};
use crate::files::Format;
use bstr::ByteSlice;
use relvt_abi::evidence::{Backends, Output};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

impl Arguments {
    /// False if lld will only print its help, its version, or a complaint about its arguments.
    pub fn links(&self) -> bool {
        let asks_version = self.has(&[Id::ShowVersion]) && !self.has(&[Id::Input]);
        self.has(&[Id::Input, Id::Library, Id::Script])
            && !(asks_version || self.has(&[Id::Query, Id::Incomplete]))
    }

    /// False if lld ends after LTO, and leaves an older output as it is.
    pub fn writes_output(&self) -> bool {
        !self.has(&[Id::IndexOnly, Id::EmitAsm, Id::StopAfterLto])
    }

    pub fn output_kind(&self) -> Output {
        match (self.has(&[Id::Relocatable]), self.has(&[Id::Shared])) {
            (true, _) => Output::Relocatable,
            (false, true) => Output::SharedLibrary,
            (false, false) => Output::Executable,
        }
    }

    /// The last of `on` and `off`, if that is `on`.
    pub fn enabled(&self, on: Id, off: Id) -> Option<&Argument> {
        self.last(&[on, off]).filter(|it| it.id == on)
    }

    /// Whether `-z on` is given, with no `-z off` after it.
    pub fn has_keyword(&self, on: &str, off: &str) -> bool {
        let mut keywords = self.all(&[Id::Keyword]).map(Argument::value);
        keywords.rfind(|&it| it == on || it == off).is_some_and(|it| it == on)
    }

    /// Whether the user has said how segments lie in pages.
    pub fn places_segments(&self) -> bool {
        let mut keywords = self.all(&[Id::Keyword]).map(|it| it.value().to_string_lossy());
        keywords.any(|it| it.contains("separate-") || it.contains("page-size="))
    }

    pub fn has_fatal_warnings(&self) -> bool {
        self.enabled(Id::FatalWarnings, Id::NoFatalWarnings).is_some()
            && !self.has(&[Id::NoWarnings])
    }

    pub fn packs_relocations(&self) -> bool {
        self.has_keyword("pack-relative-relocs", "nopack-relative-relocs")
            || self.value(Id::PackDynRelocs).is_some_and(|it| it == "relr" || it == "android+relr")
    }

    /// Whether ThinLTO's backends run outside lld.
    pub fn is_distributed(&self) -> bool {
        self.has(&[Id::IndexOnly]) || self.value(Id::Distributor).is_some_and(|it| !it.is_empty())
    }

    pub fn backends(&self) -> Backends {
        if self.is_distributed() || self.value(Id::LtoPasses).is_some_and(|it| !it.is_empty()) {
            Backends::Elsewhere
        } else if self.value(Id::LtoLevel).is_some_and(|it| it == "0") {
            Backends::Unoptimised
        } else {
            Backends::Optimising
        }
    }

    /// Whether each bitcode module must be a file in a real directory: for another process to
    /// read, or for lld to write beside.
    pub fn needs_modules_on_disk(&self) -> bool {
        self.is_distributed() || self.has(&[Id::SaveBeside, Id::EmitAsm])
    }

    /// The inputs that come under `-b binary`, where lld takes a file as mere bytes.
    pub(crate) fn embedded_files(&self) -> Vec<&Path> {
        let (mut embedded, mut binary) = (Vec::new(), false);
        for argument in self.all(&[Id::Format, Id::Input]) {
            match argument.id {
                Id::Format => binary = argument.value() == "binary",
                _ => embedded.extend(binary.then(|| Path::new(argument.value()))),
            }
        }
        embedded
    }

    /// The arguments whose value is a file that lld reads.
    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut Argument> {
        let ids = [
            Id::Input,
            Id::Script,
            Id::ReadFile,
            Id::ExportList,
            Id::VersionScript,
            Id::RemapInputsFile,
        ];
        self.0.iter_mut().filter(move |it| ids.contains(&it.id))
    }

    /// The arguments for a run that resolves symbols as the real link will, but prints nothing,
    /// writes nothing, and starts any ThinLTO backend in its own process. It names no output.
    pub fn rehearsal(&self) -> Self {
        let loud = [Id::ShowVersion, Id::Diagnostic, Id::DependencyFile, Id::SaveBeside];
        let backends =
            [Id::IndexOnly, Id::Distributor, Id::SuffixReplace, Id::Backend, Id::LtoPasses];
        let outputs = [Id::Output, Id::EmitAsm, Id::StopAfterLto];
        let left_out = [&loud[..], &backends, &outputs].concat();
        let mut kept =
            Self(self.0.iter().filter(|it| !left_out.contains(&it.id)).cloned().collect());
        if let Some((old, new)) =
            self.value(Id::SuffixReplace).and_then(|it| it.as_bytes().split_once_str(";"))
        {
            kept.use_whole_objects(old, new);
        }
        kept.add(["--no-warnings"]);
        kept
    }

    /// A distributed build can give lld only the summary of each object. The facts are in the whole
    /// object, whose name has another suffix.
    fn use_whole_objects(&mut self, old: &[u8], new: &[u8]) {
        for input in self.0.iter_mut().filter(|it| it.id == Id::Input) {
            if let Some(stem) = input.value().as_bytes().strip_suffix(old)
                && Format::of_file(input.value().as_ref()) == Format::Bitcode
            {
                input.set_value(OsStr::from_bytes(&[stem, new].concat()));
            }
        }
    }
}
