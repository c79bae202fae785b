//! Reads the link's inputs, to learn who else could touch which class.

mod dwarf;
mod language;
mod needed;

mod toolchain;
pub mod trace;

use crate::arguments::Arguments;
use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use relvt_abi::evidence::{Evidence, Input, InputKind, Language, Output, OutsideSymbol};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use toolchain::Toolchain;
use trace::Loaded;

/// A bitcode file's symbol table, which takes LLVM to read.
#[derive(Default)]
pub struct Bitcode {
    pub source: String,
    pub thin: bool,
    pub symbols: Vec<OutsideSymbol>,
    /// The symbols that stay whatever refers to them.
    pub used: Vec<String>,
}

pub type ReadBitcode<'a> = &'a dyn Fn(&[u8]) -> Result<Bitcode>;

/// `linker` is the lld that was started with `arguments`.
pub fn gather(linker: &Path, arguments: &Arguments, read_bitcode: ReadBitcode) -> Evidence {
    let output = match arguments.last_of(&["-r", "--relocatable", "--shared", "--Bshareable"]) {
        Some("-r" | "--relocatable") => Output::Relocatable,
        Some(_) => Output::SharedLibrary,
        None => Output::Executable,
    };
    let everything = arguments.last_of(&["-E", "--export-dynamic", "--no-export-dynamic"]);
    let some = ["--export-dynamic-symbol", "--export-dynamic-symbol-list", "--dynamic-list"];
    // A sanitizer exports only its own runtime's functions.
    let own = arguments.0.iter().filter(|it| !toolchain::is_sanitizer_list(it)).cloned();
    let export_option = everything
        .filter(|&it| it != "--no-export-dynamic")
        .or(Arguments(own.collect()).last_of(&some));
    let pie = arguments.last_of(&["--pie", "--pic-executable", "--no-pie", "--no-pic-executable"]);
    let inputs = match trace::run(linker, arguments) {
        Ok(trace) => read_all(&trace.loaded, arguments, read_bitcode),
        Err(error) => {
            vec![unreadable(Input { name: "the link's inputs".into(), ..Input::default() }, &error)]
        }
    };
    Evidence {
        output,
        position_independent: output != Output::Executable
            || pie.is_some_and(|it| !it.starts_with("--no-")),
        packed_relocations: arguments.contains("pack-relative-relocs")
            || arguments.contains("relr"),
        emits_relocations: arguments.last_of(&["-q", "--emit-relocs"]).is_some(),
        export_option: export_option.map(str::to_owned),
        inputs,
    }
}

fn unreadable(input: Input, error: &anyhow::Error) -> Input {
    Input { kind: InputKind::Unreadable(format!("{error:#}")), language: Language::Cxx, ..input }
}

fn read_all(loaded: &[Loaded], arguments: &Arguments, read_bitcode: ReadBitcode) -> Vec<Input> {
    let toolchain = Toolchain::of(loaded, arguments);
    let data = arguments.embedded_files();
    let linked = loaded.iter().map(|it| toolchain::stem(&it.path)).collect_vec();
    let loaded = loaded.iter().filter(|it| !toolchain.is_runtime(&it.path));
    let loaded = loaded.filter(|it| !data.contains(&it.path.as_os_str()));
    let fat = arguments.last_of(&["--fat-lto-objects", "--no-fat-lto-objects"])
        == Some("--fat-lto-objects");
    let by_file = loaded.clone().unique().into_group_map_by(|it| &it.path);
    let mut inputs = Vec::new();
    for path in loaded.map(|it| &it.path).unique() {
        let reader =
            Reader { path, system: toolchain.is_system(path), linked: &linked, fat, read_bitcode };
        let found = reader.file(&by_file[path]);
        inputs.extend(found.unwrap_or_else(|error| vec![unreadable(reader.blank(None), &error)]));
    }
    inputs
}

struct Reader<'a> {
    path: &'a Path,
    system: bool,
    /// The stems of all the files that the link loads.
    linked: &'a [String],
    /// Whether lld takes the bitcode of a fat object, and not its machine code.
    fat: bool,
    read_bitcode: ReadBitcode<'a>,
}

impl Reader<'_> {
    fn file(&self, loaded: &[&Loaded]) -> Result<Vec<Input>> {
        ensure!(self.path.is_file(), "it is not a regular file");
        let data = std::fs::read(self.path)?;
        if loaded.iter().all(|it| it.member.is_none()) {
            return Ok(self.input(&data, None).into_iter().collect());
        }
        // lld names a member only by its name, so all members of that name count.
        let archive = ArchiveFile::parse(&*data)?;
        let mut members: HashMap<_, Vec<_>> = HashMap::new();
        for member in archive.members() {
            let member = member?;
            members.entry(String::from_utf8_lossy(member.name())).or_default().push(member);
        }
        let mut inputs = Vec::new();
        for name in loaded.iter().filter_map(|it| it.member.as_deref()) {
            for member in members.get(name).with_context(|| format!("it has no member {name}"))? {
                inputs.extend(match member.is_thin() {
                    true => self.input(
                        &std::fs::read(self.path.with_file_name("").join(name))?,
                        Some(name),
                    ),
                    false => self.input(member.data(&*data)?, Some(name)),
                });
            }
        }
        Ok(inputs)
    }

    fn blank(&self, member: Option<&str>) -> Input {
        let name = self.path.display();
        let path = std::path::absolute(self.path).unwrap_or_else(|_| PathBuf::from(self.path));
        Input {
            name: member.map_or(name.to_string(), |member| format!("{name}({member})")),
            path: path.display().to_string(),
            member: member.map(str::to_owned),
            ..Input::default()
        }
    }

    /// `None` for marked bitcode, which is inside the LTO unit.
    fn input(&self, data: &[u8], member: Option<&str>) -> Option<Input> {
        let embedded = || object::File::parse(data).ok()?.section_by_name(".llvm.lto")?.data().ok();
        let data = self.fat.then(embedded).flatten().unwrap_or(data);
        let found = match data.starts_with(b"BC\xc0\xde") {
            true => self.bitcode(data, self.blank(member)),
            false => self.native(data, self.blank(member)).map(Some),
        };
        found.unwrap_or_else(|error| Some(unreadable(self.blank(member), &error)))
    }

    fn bitcode(&self, data: &[u8], blank: Input) -> Result<Option<Input>> {
        let Bitcode { source, thin, symbols, .. } = (self.read_bitcode)(data)?;
        let stamp = relvt_abi::marker::stamp(&source);
        if !thin && symbols.iter().any(|symbol| symbol.name == stamp) {
            return Ok(None);
        }
        let signs =
            language::Signs { sources: vec![&source], symbols: &symbols, ..Default::default() };
        let kind = if thin { InputKind::ThinLto } else { InputKind::Object };
        Ok(Some(Input {
            kind,
            language: if signs.may_be_cxx() { Language::Cxx } else { Language::NamedC },
            symbols,
            ..blank
        }))
    }

    fn native(&self, data: &[u8], blank: Input) -> Result<Input> {
        let file = object::File::parse(data)?;
        let shared = file.kind() == ObjectKind::Dynamic;
        let mut sources = Vec::new();
        let mut symbols = Vec::new();
        for symbol in file.dynamic_symbols().chain(file.symbols()) {
            let name = String::from_utf8_lossy(symbol.name_bytes()?);
            match symbol.kind() {
                SymbolKind::File => sources.push(name),
                SymbolKind::Section => {}
                _ => symbols.push(OutsideSymbol {
                    name: name.split('@').next().unwrap_or_default().to_owned(),
                    defined: !symbol.is_undefined(),
                }),
            }
        }
        let debug = match dwarf::read(&file).context("its DWARF is damaged") {
            Ok(debug) => debug,
            // Trust can lift this doubt, so the symbols must still count as evidence.
            Err(error) => return Ok(unreadable(Input { symbols, ..blank }, &error)),
        };
        let has = |name| file.section_by_name(name).is_some();
        let needed = if shared { needed::libraries(&file)? } else { Vec::new() };
        let unseen = |it: &String| !self.linked.contains(it) && !toolchain::has_runtime_name(it);
        let signs = language::Signs {
            sources: sources.iter().map(AsRef::as_ref).collect(),
            symbols: &symbols,
            debug_cxx: debug.has_cxx,
            debug_c: debug.has_c,
            needs_cxx_runtime: needed
                .iter()
                .any(|it| it == "libstdc++" || it.starts_with("libc++")),
            needs_unseen: needed.iter().any(unseen),
            no_code: file.sections().all(|it| it.kind() != SectionKind::Text || it.size() == 0),
            no_compiler: !shared
                && ![".comment", ".eh_frame", ".llvm_addrsig"].into_iter().any(has),
            system: self.system,
        };
        let kind = if shared { InputKind::SharedLibrary } else { InputKind::Object };
        Ok(Input {
            kind,
            language: if signs.may_be_cxx() { Language::Cxx } else { Language::NamedC },
            symbols,
            debug_types: debug.types,
            ..blank
        })
    }
}
